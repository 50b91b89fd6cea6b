"""A distribution as its quantiles at fixed normal scores. Two forecasts are blended by averaging these."""

import math
from statistics import NormalDist

import torch
from jaxtyping import Float
from torch import Tensor

from renyinp.method.distributions import Mixture

QuantileGrid = Float[Tensor, "quantiles *values"]

_GAP = 0.5
_CENTRES = torch.arange(-7, 8, dtype=torch.float64) * _GAP
_BLUR = 0.3
"""A standard normal is a mixture of Gaussians of this width, one at each of the scores."""
SCORES = _CENTRES * math.sqrt(1 - _BLUR**2)
MIDDLE = len(SCORES) // 2
OUTER = 2
"""How many quantiles lie beyond the 99% quantile."""


def grid_of(mixture: Mixture) -> QuantileGrid:
    return torch.stack([mixture.quantile(NormalDist().cdf(score)) for score in SCORES.tolist()]).double()


def mixture_of(grid: QuantileGrid) -> Mixture:
    """A Gaussian mixture with about these quantiles. It is exact for a Gaussian, but for the far tails.

    >>> mixture = mixture_of(3 + 2 * SCORES)
    >>> round(mixture.mean.item(), 2), round(mixture.std.item(), 2)
    (3.0, 2.0)
    """
    slopes = torch.gradient(grid, spacing=(SCORES[1] - SCORES[0]).item(), dim=0)[0]
    log_weights = (-_CENTRES.square() / 2).log_softmax(0).view(-1, *[1] * (grid.dim() - 1))
    least = 1e-9 * grid.abs().amax(0) + 1e-150
    return Mixture(grid, (_BLUR * slopes).maximum(least), log_weights.expand_as(grid))


def stretched(grid: QuantileGrid, stretch: Tensor | float) -> QuantileGrid:
    return grid[MIDDLE] + stretch * (grid - grid[MIDDLE])


def with_straight_tails(grid: QuantileGrid) -> QuantileGrid:
    """The grid with no outer gap wider than that at the 97% quantile, since a heavy tail gives a wild mean."""
    gaps = grid.diff(dim=0)
    gaps[:OUTER] = gaps[:OUTER].minimum(gaps[OUTER])
    gaps[-OUTER:] = gaps[-OUTER:].minimum(gaps[-OUTER - 1])
    below = grid[MIDDLE] - gaps[:MIDDLE].flip(0).cumsum(0).flip(0)
    return torch.cat([below, grid[MIDDLE, None], grid[MIDDLE] + gaps[MIDDLE:].cumsum(0)])


def moved(draws: Tensor, source: QuantileGrid, destination: QuantileGrid) -> Tensor:
    """The draws moved from one distribution to another, each keeping its rank."""
    draws, source, destination = (part.double().movedim(0, -1).contiguous() for part in (draws, source, destination))
    above = torch.searchsorted(source, draws).clamp(1, len(SCORES) - 1)
    low = source.gather(-1, above - 1)
    share = ((draws - low) / (source.gather(-1, above) - low).clamp(min=1e-300)).clamp(-2, 3)
    return destination.gather(-1, above - 1).lerp(destination.gather(-1, above), share).movedim(-1, 0)
