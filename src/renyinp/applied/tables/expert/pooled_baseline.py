"""The pooled GP that a fitted model is compared with."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from renyinp.applied.tables.networks.pooled import PooledGP
from renyinp.applied.tables.networks.pooled_alone import PooledAlone
from renyinp.method.distributions import Gaussian
from renyinp.method.streams import seeded_weights
from renyinp.method.tasks import Points
from renyinp.training.data.units import Scale, Units

_PLAIN = ("shift", "scale")


class Baseline(nn.Module):
    """An equal mixture of one Gaussian pooled GP for each fold, in the model's own units, and so with its warp.

    Files before format 5 have a `plain` scale of y, with no warp, to which their GPs were fitted.
    """

    def __init__(self, gps: Sequence[PooledGP], plain: Scale | None = None) -> None:
        super().__init__()
        self.gps = nn.ModuleList(gps).eval()
        self.plain = plain

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Tensor], folds: int, inputs: int, outputs: int) -> "Baseline":
        weights = dict(tensors)
        plain = {name: weights.pop(name).tolist() for name in _PLAIN if name in weights}
        with seeded_weights(0):
            baseline = cls(
                [PooledGP(inputs, outputs) for _ in range(folds)], Scale.model_validate(plain) if plain else None
            )
        baseline.load_state_dict(weights)
        return baseline

    def tensors(self) -> dict[str, Tensor]:
        if self.plain is None:
            return self.state_dict()
        plain = {name: torch.tensor(getattr(self.plain, name), dtype=torch.float64) for name in _PLAIN}
        return self.state_dict() | plain

    def of_fold(self, fold: int) -> "Baseline":
        return Baseline([self.gps[fold]], self.plain)  # type: ignore[list-item]

    def as_members(self) -> list[PooledAlone]:
        """The members of a model that gave way to this baseline."""
        return [PooledAlone(gp).eval() for gp in self.gps]  # type: ignore[arg-type]

    def forward(self, context: Points, x: Tensor) -> Gaussian:
        """The prediction at `x`, with a particle for each fold. Arguments and result are in `baseline_units`."""
        each = [gp.posterior(context, x).given for gp in self.gps]  # type: ignore[operator]
        return Gaussian.stack(each).map(lambda part: part[:, :, context.slots :])


def baseline_units(units: Units, plain: Scale | None) -> Units:
    """A model's units, but with any `plain` shift and scale for its real outputs. Other kinds keep their own."""
    if plain is None:
        return units
    if not units.links:
        return units.replace(y=plain.replace(bounds=units.y.bounds))
    is_real = [link.kind == "real" for link in units.links]

    def chosen(of_plain: Sequence, of_model: Sequence) -> list:
        return [of_plain[at] if at < len(is_real) and is_real[at] else own for at, own in enumerate(of_model)]

    y = units.y
    shift = chosen(plain.shift, y.shift)
    scale = chosen(plain.scale, y.scale)
    bends = chosen([None] * len(is_real), y.bends)
    return units.replace(y=y.replace(shift=shift, scale=scale, bends=bends))
