"""Stand-ins for the inputs that training rows lack, by predictive mean matching.

A row takes the value of a similar row that has one. The outputs count towards similarity: a typical value in every gap
would hide the input's effect. Only training sees these. Predictions and held-out scores treat a gap as unknown.
"""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from renyinp.applied.fitting.scales import standardising
from renyinp.applied.inputs.observations.axes import varies_within_series
from renyinp.applied.inputs.observations.observations import Observations

_DONORS = 3


def imputed_inputs(observations: Observations, seed: int) -> np.ndarray:
    """The observations' `x`, with a value in every gap of the usable rows."""
    x = observations.x.copy()
    rows = observations.usable_rows
    if not np.isnan(x[rows]).any():
        return x
    series = np.unique(observations.series[rows], return_inverse=True)[1]
    firsts = np.unique(series, return_index=True)[1]
    rng = np.random.default_rng(abs(seed))
    varies = varies_within_series(x[rows], series)
    inputs = [
        _encoded(values, len(kind.levels)) for values, kind in zip(x[rows].T, observations.schema.inputs, strict=True)
    ]
    outputs = [_encoded(values, 0) for values in observations.y[rows].T]
    for at in np.flatnonzero(np.isnan(x[rows]).any(0)):
        others = np.hstack([*inputs[:at], *inputs[at + 1 :], *outputs])
        own = inputs[at]
        means = pd.DataFrame(np.hstack([others, own])).groupby(series).mean().to_numpy()
        if varies[at]:
            x[rows, at] = _matched(x[rows, at], own, np.hstack([others, means[series]]), rng)
        else:
            # An input that is the same throughout a series gets one value for all its rows.
            x[rows, at] = _matched(x[rows[firsts], at], own[firsts], means[:, : others.shape[1]], rng)[series]
    return x


def _encoded(values: np.ndarray, levels: int) -> np.ndarray:
    """A standardised column, or one for each level. A missing value stays NaN."""
    if levels:
        return np.where(np.isnan(values)[:, None], np.nan, values[:, None] == np.arange(levels))
    scale = standardising(values[:, None])
    return (values[:, None] - scale.shift) / scale.scale


def _matched(values: np.ndarray, encoded: np.ndarray, features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`values`, with each gap filled from one of the rows whose ridge regression on `features` is nearest its own."""
    known = ~np.isnan(values)
    design = np.column_stack([np.ones(len(values)), np.nan_to_num(features)])
    gram = design[known].T @ design[known] + np.eye(design.shape[1])
    expected = design @ np.linalg.solve(gram, design[known].T @ encoded[known])
    ranks = list(range(1, min(_DONORS, known.sum()) + 1))
    nearest = KDTree(expected[known]).query(expected[~known], ranks)[1]
    filled = values.copy()
    filled[~known] = values[known][nearest[np.arange(len(nearest)), rng.integers(len(ranks), size=len(nearest))]]
    return filled
