"""The scores of each hidden value, in a table that has counts, levels or censored values."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from renyinp.data.links import ABOVE, BELOW
from renyinp.distributions import Predictive
from renyinp.distributions.discrete import CountPredictive, LevelPredictive
from renyinp.distributions.linked import parts_of
from renyinp.metrics.kinds import NO_LIMITS, Limits, log_likelihood_of, log_tails, loss_of, share_covered
from renyinp.observations.observations import Observations

BINS = 10
"""Of equal width, into which probabilities fall for their reliability."""
_LIMITS_KEPT = 0.9


def scoring_limits(observations: Observations) -> list[Limits]:
    """For each output, the range within which nearly every value is known, since few limits lie inside it.

    Scoring only the exact values would favour a model that never expects a censored one.
    """
    if observations.sides is None:
        return [NO_LIMITS] * observations.y.shape[1]
    found = []
    for values, sides, output in zip(observations.y.T, observations.sides.T, observations.schema.outputs, strict=True):
        # A count that is below 5 is at most 4.
        values = values + sides * (output.kind == "count")
        lower = values[sides == BELOW]
        upper = values[sides == ABOVE]
        floor = float(np.quantile(lower, _LIMITS_KEPT, method="higher")) if len(lower) else -np.inf
        ceiling = float(np.quantile(upper, 1 - _LIMITS_KEPT, method="lower")) if len(upper) else np.inf
        found.append((floor, ceiling if ceiling > floor else np.inf))
    return found


def scores_by_output(
    predictive: Predictive, y: Tensor, sides: Tensor, mask: Tensor, limits: Sequence[Limits], widths: Sequence[float]
) -> dict[str, tuple[Tensor, Tensor]]:
    """Each score of each value, with a mask of the values that have one."""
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


def reliability_shares(predictive: LevelPredictive, y: Tensor) -> dict[str, Tensor]:
    """For each value and bin: the share of its probabilities there, and their part of the mean and of what happened.

    Those of a binary output are of its second level, and any other's are of all its levels.
    """
    first = int(len(predictive.levels) == 2)
    chances = predictive.probabilities[:, first:]
    happened = (predictive.levels == y)[:, first:].double()
    bins = (chances * BINS).long().clamp(0, BINS - 1)
    shares: dict[str, Tensor] = {}
    for name, values in {"share": torch.ones_like(chances), "predicted": chances, "happened": happened}.items():
        totals = chances.new_zeros(len(chances), BINS).scatter_add(1, bins, values.double() / chances.shape[1])
        shares |= {f"{name}_{number}": total for number, total in enumerate(totals.T)}
    return shares
