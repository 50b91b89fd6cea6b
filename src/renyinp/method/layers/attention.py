"""Attention over a set of points, exact or through Nyström landmarks."""

from functools import partial
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn

from renyinp.method.layers.fast_paths import is_transformed, with_higher_derivatives
from renyinp.method.tasks import Points

_INVERSE_ITERATIONS = 6


class Keys(NamedTuple):
    """Which points may be attended to and, for Nyström attention, how they average into landmarks."""

    mask: Bool[Tensor, "tasks *queries points"]
    """The real points, or for each query those that it may see."""
    pool: Float[Tensor, "tasks landmarks points"] | None = None

    @classmethod
    def of(cls, points: Points, landmarks: int = 0) -> "Keys":
        return cls(points.present, landmark_means(points, landmarks) if landmarks else None)


def attend(
    query: Float[Tensor, "tasks heads queries depth"],
    key: Float[Tensor, "tasks heads points depth"],
    value: Float[Tensor, "tasks heads points width"],
    mask: Bool[Tensor, "tasks points"] | Bool[Tensor, "tasks queries points"],
    scale: float,
) -> Float[Tensor, "tasks heads queries width"]:
    """softmax(scale · query keyᵀ) value over the real points, and 0 where there are none."""
    if key.shape[-2] == 0 or query.shape[-2] == 0:
        return query @ key.mT @ value
    # A query with nothing to see attends to everything, and its result is zeroed: no softmax is over nothing.
    mask = mask[:, None, None] if mask.dim() == 2 else mask[:, None]
    occupied = mask.any(-1, keepdim=True)
    visible = mask | ~occupied
    plainly = partial(_attend_plainly, visible, scale)
    if is_transformed(query, key, value):
        return plainly(query, key, value) * occupied
    attended = nn.functional.scaled_dot_product_attention(query, key, value, visible, scale=scale)
    return with_higher_derivatives(attended, plainly, query, key, value) * occupied


def _attend_plainly(visible: Tensor, scale: float, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    return (scale * query @ key.mT).where(visible, -torch.inf).softmax(-1).to(value.dtype) @ value


class Attention(nn.Module):
    """The projections and heads of multi-head attention. The caller adds the output layer."""

    def __init__(self, width: int, heads: int, *, bias: bool = True, scale: float | None = None) -> None:
        super().__init__()
        self.heads = heads
        self.scale = (width // heads) ** -0.5 if scale is None else scale
        self.query, self.key, self.value = (nn.Linear(width, width, bias=bias) for _ in range(3))

    def forward(
        self,
        projected: Float[Tensor, "tasks queries width"],
        key: Float[Tensor, "tasks points width"],
        value: Float[Tensor, "tasks points width"],
        keys: Keys,
    ) -> Float[Tensor, "tasks queries width"]:
        """Attend to the keys. `projected` is `self.query` of the queries, which some blocks also add to the result."""
        q = self._split(projected)
        k = self._split(self.key(key))
        v = self._split(self.value(value))
        if keys.pool is None:
            attended = attend(q, k, v, keys.mask, self.scale)
        else:
            attended = self._nystrom(q, k, v, keys.pool @ key, keys.mask, keys.pool.sum(-1) > 0)
        return attended.transpose(1, 2).flatten(2)

    def _nystrom(self, q: Tensor, k: Tensor, v: Tensor, landmarks: Tensor, mask: Tensor, used: Tensor) -> Tensor:
        """softmax(q k̃ᵀ) softmax(q̃ k̃ᵀ)⁺ softmax(q̃ kᵀ) v (Xiong et al. 2021).

        Both q̃ and k̃ come from the attended points, so that queries stay independent of each other.
        """
        landmark_q = self._split(self.query(landmarks))
        landmark_k = self._split(self.key(landmarks))
        logits = (self.scale * landmark_q @ landmark_k.mT).where(used[:, None, None], torch.finfo(q.dtype).min)
        kernel = logits.softmax(-1) * used[:, None, :, None]
        summary = pseudo_inverse(kernel) @ attend(landmark_q, k, v, mask, self.scale)
        return attend(q, landmark_k, summary, used, self.scale)

    def _split(self, values: Tensor) -> Tensor:
        return values.unflatten(-1, (self.heads, values.shape[-1] // self.heads)).transpose(1, 2)


def landmark_means(points: Points, landmarks: int) -> Float[Tensor, "tasks landmarks points"]:
    """The weights that average a task's points into equal groups of neighbours in x.

    Groups follow the sorted points, not the given order, so a context stays a set. A task with
    fewer points than landmarks leaves some rows at zero.
    """
    present = points.present
    x, y, mask = points.cleaned()
    columns = torch.cat([(~present)[..., None].to(x.dtype), x, y, mask.to(x.dtype)], -1)
    order = torch.arange(points.slots, device=x.device).expand_as(present)
    for column in reversed(columns.unbind(-1)):
        order = order.gather(-1, column.gather(-1, order).sort(dim=-1, stable=True).indices)
    group = order.sort(-1).indices * landmarks // present.sum(-1, keepdim=True).clamp(min=1)
    member = (group[:, None] == torch.arange(landmarks, device=x.device)[:, None]) & present[:, None]
    return member.to(x.dtype) / member.sum(-1, keepdim=True).clamp(min=1)


def pseudo_inverse(
    kernel: Float[Tensor, "... landmarks landmarks"],
) -> Float[Tensor, "... landmarks landmarks"]:
    """Approximate the pseudo-inverse of a matrix whose rows sum to 1 or 0.

    A few steps of a third-order iteration invert the large singular values and damp the small ones,
    which keeps the product stable, and unlike an SVD it can be captured in a CUDA graph.
    """
    identity = torch.eye(kernel.shape[-1], dtype=kernel.dtype, device=kernel.device)
    inverse = kernel.mT / kernel.sum(-2, keepdim=True).amax(-1, keepdim=True).clamp(min=1)
    for _ in range(_INVERSE_ITERATIONS):
        product = kernel @ inverse
        inverse = inverse @ (13 * identity - product @ (15 * identity - product @ (7 * identity - product))) / 4
    return inverse
