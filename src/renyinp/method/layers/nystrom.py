"""The parts of Nyström attention, whose cost is linear in the number of points."""

import torch
from jaxtyping import Float
from torch import Tensor

from renyinp.method.tasks import Points

_ITERATIONS = 6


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
    for _ in range(_ITERATIONS):
        product = kernel @ inverse
        inverse = inverse @ (13 * identity - product @ (15 * identity - product @ (7 * identity - product))) / 4
    return inverse
