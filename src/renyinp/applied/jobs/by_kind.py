"""The scores of each hidden value, in a table that has counts, levels or censored values."""

import numpy as np
import torch
from torch import Tensor

from renyinp.applied.inputs.observations.observations import Observations
from renyinp.method.distributions.discrete import LevelPredictive
from renyinp.training.data.links import ABOVE, BELOW
from renyinp.training.scores.kinds import NO_LIMITS, Limits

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
