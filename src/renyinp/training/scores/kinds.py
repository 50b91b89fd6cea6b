"""Scores of counts, levels and censored values, for one output's distribution at a time."""

from collections.abc import Sequence

import torch
from torch import Tensor

from renyinp.method.distributions import Predictive
from renyinp.method.distributions.discrete import SUMMED_COUNTS, CountPredictive, LevelPredictive
from renyinp.method.distributions.linked import parts_of
from renyinp.training.data.links import ABOVE, BELOW
from renyinp.training.scores.crps import by_quadrature, crps

Limits = tuple[float, float]
NO_LIMITS = -torch.inf, torch.inf


def loss_of(predictive: Predictive, y: Tensor, limits: Limits = NO_LIMITS) -> Tensor:
    """The CRPS, which for counts and grades is the ranked probability score, and for yes or no the Brier score.

    A category has no order, and gets the Brier score that is summed over its levels.
    Given `limits`, the values are first clipped to them, so that a censored value has a CRPS too.
    """
    if isinstance(predictive, LevelPredictive):
        errors = predictive.probabilities - (predictive.levels == y).double()
        return (errors.cumsum(-1) if predictive.is_ordered else errors).square().sum(-1, keepdim=True)
    if limits != NO_LIMITS:
        return by_quadrature(predictive, y.clamp(*limits), lambda z: predictive.restore(z).clamp(*limits))
    if not isinstance(predictive, CountPredictive):
        return crps(predictive, y)
    counts = torch.arange(SUMMED_COUNTS).to(y).view(-1, *[1] * y.dim())
    of_small = (predictive.small_counts_exceeded - (y > counts).double()).square().sum(0)
    return of_small + crps(predictive.large_counts, y.clamp(min=SUMMED_COUNTS))


def log_likelihood_of(predictive: Predictive, y: Tensor, sides: Tensor) -> Tensor:
    """The log-likelihood of each value. A censored value gets the log probability of its side of the limit."""
    exact = predictive.log_prob(y)
    if not sides.any():
        return exact
    return predictive.log_below(y).where(sides < 0, predictive.log_above(y).where(sides > 0, exact))


def log_tails(predictive: Predictive, y: Tensor, sides: Tensor) -> tuple[Tensor, Tensor]:
    """The log probabilities of all that is less than each observation, and of all that is greater."""
    below = predictive.log_below(y)
    above = predictive.log_above(y)
    if not sides.any():
        return below, above
    never = torch.full_like(below, -torch.inf)
    at_most, at_least = ((-tail.clamp(max=0).expm1()).log() for tail in (above, below))
    return (
        never.where(sides < 0, at_most.where(sides > 0, below)),
        never.where(sides > 0, at_least.where(sides < 0, above)),
    )


def share_covered(below: Tensor, above: Tensor, width: float) -> Tensor:
    """How much of an observation lies in the central interval, given the probabilities beyond it on each side.

    A count or a censored value spans a range of the cdf, and an interval may hold only part of that. Counted so,
    a calibrated interval covers exactly its nominal share (Czado, Gneiting and Held 2009).

    >>> share_covered(torch.tensor([0.0, 0.5]), torch.tensor([0.5, 0.5]), width=0.9)
    tensor([0.9000, 1.0000])
    """
    tail = (1 - width) / 2
    own = 1 - below - above
    inside = 1 - below.clamp(min=tail) - above.clamp(min=tail)
    return (inside / own).clamp(0, 1).where(own > 1e-6, ((below >= tail) & (above >= tail)).to(own))


def scores_by_output(
    predictive: Predictive, y: Tensor, sides: Tensor, mask: Tensor, limits: Sequence[Limits], widths: Sequence[float]
) -> dict[str, tuple[Tensor, Tensor]]:
    """The scores of every value by name, each with a mask of the values that have one."""
    columns = zip(parts_of(predictive), y.split(1, -1), sides.split(1, -1), limits, strict=True)
    found = [_scores(*column, widths) for column in columns]
    return {
        name: (
            torch.cat([each[name][0] for each in found], -1),
            torch.cat([each[name][1] for each in found], -1) & mask,
        )
        for name in found[0]
    }


def _scores(
    predictive: Predictive, y: Tensor, sides: Tensor, limits: Limits, widths: Sequence[float]
) -> dict[str, tuple[Tensor, Tensor]]:
    is_count = isinstance(predictive, CountPredictive)
    everywhere = torch.ones_like(sides, dtype=torch.bool)
    nearest = y + sides * is_count
    is_known = ~((sides == BELOW) & (nearest > limits[0]) | (sides == ABOVE) & (nearest < limits[1]))
    has_levels = isinstance(predictive, LevelPredictive)
    has_order = not isinstance(predictive, LevelPredictive) or predictive.is_ordered
    below, above = (tail.exp() for tail in log_tails(predictive, y, sides))
    return {
        "crps": (loss_of(predictive, nearest, limits), is_known),
        "ll": (log_likelihood_of(predictive, y, sides), everywhere),
        "squared_error": ((predictive.mean - y).square(), (sides == 0) & has_order),
        **{f"within_{width}": (share_covered(below, above, width), everywhere & (not has_levels)) for width in widths},
    }
