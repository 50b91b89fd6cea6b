"""SOAP (Vyas et al. 2024): Adam in the eigenvectors of each layer's gradient covariances, for a whole stack at once.

For a layer's gradient G, let U and V hold the eigenvectors of the running means of G Gᵀ and Gᵀ G. Adam then runs on
Uᵀ G V, and its step is turned back. A bias is one more column of its layer. Any other weight gets plain Adam.
"""

from collections import defaultdict
from collections.abc import Mapping

import torch
from torch import Tensor

from renyinp.training.adam import Adam

BETAS = (0.95, 0.99)
BASIS_STEPS = 40
"""How many steps each basis is kept for."""
_WIDEST = 1024
"""The widest layer that SOAP rotates. A wider one's covariances would cost more than they save."""
_NEGLIGIBLE = 1e-30


class _Side:
    """The gradient covariance and its basis, [runs, layers, size, size], for the rows or the columns of like layers."""

    def __init__(self, like: Tensor, size: int) -> None:
        self.covariance = like.new_zeros(*like.shape[:2], size, size)
        self.basis = torch.eye(size, dtype=like.dtype, device=like.device).expand_as(self.covariance).clone()

    def learn(self, gradient: Tensor) -> None:
        """Update the running covariance, from a `gradient` that has this side's axis first."""
        layers = gradient.flatten(0, 1)
        self.covariance.flatten(0, 1).baddbmm_(layers, layers.mT, beta=BETAS[1], alpha=1 - BETAS[1])

    def find_basis(self) -> None:
        self.basis.copy_(torch.linalg.eigh(self.covariance.double()).eigenvectors.flip(-1))

    def refine_basis(self) -> Tensor:
        """Take a step of power iteration, with the strongest directions first, and return their earlier indices."""
        # A unit that has died would leave subnormal numbers, which a CPU is slow at.
        self.covariance.masked_fill_(self.covariance.abs() < _NEGLIGIBLE, 0)
        stretched = self.covariance @ self.basis
        order = (self.basis * stretched).sum(-2).argsort(dim=-1, descending=True, stable=True)
        self.basis.copy_(torch.linalg.qr(stretched.take_along_dim(order[..., None, :], -1)).Q)
        return order


class Soap:
    """The SOAP optimiser. `update` works in place, so a CUDA graph can replay it; `between_steps` renews the bases."""

    def __init__(self, weights: Tensor, shapes: Mapping[str, torch.Size]) -> None:
        """`weights` has a row for each run, which holds parameters of these names and shapes, end to end."""
        self.weights = weights
        self._layers = _layers_by_shape(shapes)
        # The optimiser's own order has the layers of one shape together, and then all other weights.
        in_layers = torch.cat([torch.zeros(0, dtype=torch.int64), *(places.flatten() for places in self._layers)])
        is_other = torch.ones(weights.shape[1], dtype=torch.bool).index_fill_(0, in_layers, False)
        self._order = torch.cat([in_layers, is_other.nonzero()[:, 0]]).to(weights.device).expand_as(weights)
        self._back = self._order.argsort()
        self._change = torch.zeros_like(weights)
        self._adam = Adam(self._change, BETAS)
        self._sides = [(_Side(each, each.shape[2]), _Side(each, each.shape[3])) for each in self._matrices(weights)]

    @property
    def state(self) -> dict[str, Tensor]:
        state = self._adam.state
        for at, sides in enumerate(self._sides):
            for name, side in zip(("rows", "columns"), sides, strict=True):
                state |= {f"soap.{at}.{name}.covariance": side.covariance, f"soap.{at}.{name}.basis": side.basis}
        return state

    def update(self, gradient: Tensor, learning_rate: Tensor) -> None:
        gradient = gradient.gather(1, self._order)
        for layers, (rows, columns) in zip(self._matrices(gradient), self._sides, strict=True):
            rows.learn(layers)
            columns.learn(layers.mT)
        self._into_the_bases(gradient)
        self._change.zero_()
        self._adam.update(gradient, learning_rate)
        self._out_of_the_bases(self._change)
        self.weights += self._change.gather(1, self._back)

    def between_steps(self, done: int) -> None:
        """Renew the bases when they are due. The first gradient gives the first ones, and Adam restarts in them."""
        if done == 1:
            for rows, columns in self._sides:
                rows.find_basis()
                columns.find_basis()
            for tensor in self._adam.state.values():
                tensor.zero_()
        elif done % BASIS_STEPS == 1:
            self._out_of_the_bases(self._adam.first_moment)
            for squares, (rows, columns) in zip(self._matrices(self._adam.second_moment), self._sides, strict=True):
                squares.copy_(squares.take_along_dim(rows.refine_basis()[..., None], -2))
                squares.copy_(squares.take_along_dim(columns.refine_basis()[..., None, :], -1))
            self._into_the_bases(self._adam.first_moment)

    def _into_the_bases(self, values: Tensor) -> None:
        for layers, (rows, columns) in zip(self._matrices(values), self._sides, strict=True):
            layers.copy_(rows.basis.mT @ layers @ columns.basis)

    def _out_of_the_bases(self, values: Tensor) -> None:
        for layers, (rows, columns) in zip(self._matrices(values), self._sides, strict=True):
            layers.copy_(rows.basis @ layers @ columns.basis.mT)

    def _matrices(self, values: Tensor) -> list[Tensor]:
        """Views of values in the optimiser's order: for each shape, [runs, layers, rows, columns]."""
        sizes = [places.numel() for places in self._layers]
        parts = values[:, : sum(sizes)].split(sizes, 1) if sizes else ()
        return [part.unflatten(1, places.shape) for part, places in zip(parts, self._layers, strict=True)]


def _layers_by_shape(shapes: Mapping[str, torch.Size]) -> list[Tensor]:
    """For each shape, where its layers' weights stand in a run's row, as [layers, rows, columns]."""
    sizes = [shape.numel() for shape in shapes.values()]
    places = dict(zip(shapes, torch.arange(sum(sizes)).split(sizes), strict=True))
    by_shape = defaultdict(list)
    for name, shape in shapes.items():
        if len(shape) < 2 or not shape.numel():
            continue
        layer = places[name].view(shape[0], -1)
        bias = name.removesuffix("weight") + "bias"
        if shapes.get(bias) == shape[:1]:
            layer = torch.column_stack([layer, places[bias]])
        if max(layer.shape) <= _WIDEST:
            by_shape[layer.shape].append(layer)
    return [torch.stack(layers) for layers in by_shape.values()]
