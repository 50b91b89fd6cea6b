"""The straight line through a context, along its first input."""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn

from renyinp.method.tasks import Points


class TrendLine(NamedTuple):
    """The least-squares line of each output, and the std of its residuals, as [tasks, 1, outputs]."""

    centre: Tensor
    level: Tensor
    slope: Tensor
    spread: Tensor

    def at(self, x: Float[Tensor, "tasks points"]) -> Float[Tensor, "tasks points outputs"]:
        return self.level + self.slope * (x[..., None] - self.centre)


def fit_line(
    x: Float[Tensor, "tasks points"],
    y: Float[Tensor, "tasks points outputs"],
    mask: Bool[Tensor, "tasks points outputs"],
) -> TrendLine:
    """Fit each output's line to standardised x and y. Small constants keep the slope and the spread finite."""
    weight = mask.to(y.dtype) / mask.sum(1, keepdim=True).clamp(min=1)

    def mean(values: Tensor) -> Tensor:
        return (weight * values).sum(1, keepdim=True)

    centre = mean(x[..., None])
    level = mean(y)
    dx = x[..., None] - centre
    dy = y - level
    slope = mean(dx * dy) / (mean(dx * dx) + 1e-3)
    return TrendLine(centre, level, slope, (mean((dy - slope * dx).square()) + 1e-2).sqrt())


class Trend(nn.Module):
    """Gives each token the context's trend line and its residual, and lets a query follow a learned share of it.

    Attention only averages, so by itself it extrapolates a steep trend poorly.
    """

    def __init__(self, outputs: int, width: int) -> None:
        super().__init__()
        self.embed = nn.Linear(4 * outputs, width)
        self.share = nn.Linear(width, outputs)

    def forward(self, known: Points, x: Float[Tensor, "tasks tokens"]) -> tuple[Tensor, Tensor]:
        """An embedding of every token, with the context's first, and the line's height at the queries."""
        line = fit_line(known.x[..., 0], known.y, known.mask)
        height = line.at(x)
        queries = x.shape[1] - known.slots
        residual = nn.functional.pad((known.y - height[:, : known.slots]) * known.mask, (0, 0, 0, queries))
        features = [height.asinh(), residual, residual / line.spread, line.spread.log().expand_as(height)]
        return self.embed(torch.cat(features, -1)), height[:, known.slots :]
