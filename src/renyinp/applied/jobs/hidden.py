"""Predictions of rows whose values are known, beside those values."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import Split
from renyinp.applied.jobs.panel import Panel
from renyinp.method.distributions import Predictive


class Hidden(NamedTuple):
    """Predictions of some hidden rows, beside their true values. Tensors are [rows, outputs]."""

    rows: np.ndarray
    places: np.ndarray
    """The index of the split that each row belongs to."""
    predictive: Predictive
    y: Tensor
    sides: Tensor
    mask: Tensor
    """Which values are both known and answered."""


def hidden_values(
    panel: Panel, observations: Observations, splits: Sequence[Split], particles: int | None, seed: int
) -> Iterator[Hidden]:
    for route in panel.routes(observations, splits):
        for prediction in panel.predictions(observations, route):
            for at, predictive, _ in prediction.to_judge(observations.y[prediction.rows]).marginals(particles, seed):
                rows = prediction.rows[at]
                y = torch.from_numpy(observations.y[rows])
                mask = ~y.isnan() & torch.from_numpy(prediction.is_answered[at])
                yield Hidden(
                    rows,
                    prediction.places[at],
                    predictive,
                    y.nan_to_num(),
                    torch.from_numpy(observations.sides_at(rows)),
                    mask,
                )
