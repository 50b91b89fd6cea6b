"""How much to widen each output, so that its 90% intervals cover 90% of the values that its network never saw."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from renyinp.distributions import Likelihood
from renyinp.evaluation.comparison import with_targets
from renyinp.metrics.scores import NOMINAL, covered
from renyinp.nn.ensemble import forecast_share, stretched
from renyinp.observations.observations import Observations
from renyinp.prediction.predictor import Predictor
from renyinp.prediction.splits import FORECAST, Split

DRAWS = 4
_LEAST, _MOST = math.log(0.4), math.log(3)
_BISECTIONS = 8
_SERIES_FOR_HALF = 20
"""With so many held-out series, gaps and forecasts go half of the way from a shared stretch to their own."""


class HeldOut(NamedTuple):
    """A member, and splits of the series that it never saw."""

    predictor: Predictor
    splits: list[Split]


class Stretches(NamedTuple):
    gaps: Tensor
    forecasts: Tensor


def calibrate(members: Sequence[HeldOut], observations: Observations, seed: int) -> Stretches:
    values = pd.concat([frame for member in members for frame in _needs(member, observations, seed)])
    by_output = [_log_stretches(values[values.output == output]) for output in range(observations.y.shape[1])]
    return Stretches(*torch.tensor(by_output, dtype=torch.float32).exp().T)


def _needs(member: HeldOut, observations: Observations, seed: int) -> list[pd.DataFrame]:
    """A row for each hidden value, with the log of the stretch that it needs. Each split has the same weight."""
    predictor, frames = member.predictor, []
    for batch, target in with_targets(predictor, observations, member.splits):
        splits = [member.splits[place] for place in batch.places]
        columns = {
            "need": _least_log_stretch(predictor, predictor.particles(batch, DRAWS, seed), target.y),
            "share": forecast_share(*predictor.standardised(batch)),
            "weight": 1 / target.mask.sum(1, keepdim=True).double(),
            "output": torch.arange(target.y.shape[-1]),
            "series": torch.tensor([split.series for split in splits])[:, None, None],
            "is_forecast": torch.tensor([split.kind == FORECAST for split in splits])[:, None, None],
        }
        frames.append(
            pd.DataFrame({name: each.expand_as(target.y)[target.mask].numpy() for name, each in columns.items()})
        )
    return frames


def _least_log_stretch(predictor: Predictor, likelihood: Likelihood, y: Tensor) -> Tensor:
    """By bisection, for each value apart."""
    low, high = torch.full_like(y, _LEAST), torch.full_like(y, _MOST)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        (inside,) = covered(predictor.data.units.y.predictive(stretched(likelihood, middle.exp())), y)
        low, high = low.where(inside > 0, middle), middle.where(inside > 0, high)
    return high


def _log_stretches(values: pd.DataFrame) -> tuple[float, float]:
    """For one output's gaps and its forecasts."""
    series, forecasts, gaps = values.series.nunique(), values[values.is_forecast], values[~values.is_forecast]
    if forecasts.empty or gaps.empty:
        return 0.0, 0.0
    # The same series chose when to stop, which flatters them. More than this made small tables over-cover.
    wanted = NOMINAL + min(0.005, 0.25 / series)
    shared, trust = _quantile(values.need, values.weight, wanted), series / (series + _SERIES_FOR_HALF)
    ahead = shared + trust * (_quantile(forecasts.need, forecasts.weight, wanted) - shared)
    # A random split also hides points after its last known one, and those get the forecasts' stretch.
    own_need = (gaps.need - gaps.share * ahead) / (1 - gaps.share).clip(lower=1e-9)
    within = _quantile(own_need.clip(_LEAST, _MOST), gaps.weight, wanted)
    return shared + trust * (within - shared), ahead


def _quantile(values: pd.Series, weights: pd.Series, level: float) -> float:
    return float(np.quantile(values.to_numpy(), level, weights=weights.to_numpy(), method="inverted_cdf"))
