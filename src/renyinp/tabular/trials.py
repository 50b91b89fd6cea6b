"""Hiding points of whole series, so that methods can be tried on them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from renyinp.tabular.series import Series
from renyinp.tasks import Points, Tasks

CONTEXT = 10
_GAPS, _FORECASTS = 7, 3
_TARGETS = 64
"""A long series is scored on a random sample of its hidden points, which leaves each mean unbiased."""
_VALUES_A_BATCH = 4096


class Trials(NamedTuple):
    """Ten splits of each series: seven at random, and three that forecast from its first points."""

    tasks: Tasks
    """In the user's units, in float64."""
    labels: pd.DataFrame
    """For each split: its `task`, its `kind`, and the size of its `context`."""

    def batches(self) -> Iterator[tuple[np.ndarray, Tasks]]:
        """Trimmed batches of like size, each with its splits' positions."""
        context, target = self.tasks
        order = (target.extent * (context.slots + 1) + context.extent).argsort(stable=True)
        values = (context.slots + target.slots) * target.y.shape[-1]
        for index in order.split(max(1, _VALUES_A_BATCH // values)):
            yield index.numpy(), self.tasks.select(index).trimmed()


def draw_trials(series: Series, tasks: np.ndarray, seed: int, context: int = CONTEXT) -> Trials:
    """Each split has from 1 to `context` known points, and leaves at least one target."""
    rng, starts = np.random.default_rng(abs(seed)), series.lengths.cumsum() - series.lengths
    known, hidden, labels = [], [], []
    for task in tasks:
        rows = series.known[starts[task] : starts[task] + series.lengths[task]]
        for kind in ["gaps"] * _GAPS + ["forecast"] * _FORECASTS:
            size = rng.integers(1, min(context, len(rows) - 1), endpoint=True)
            given, others = np.split(rows if kind == "forecast" else rng.permutation(rows), [size])
            known.append(given)
            hidden.append(rng.permutation(others)[:_TARGETS])
            labels.append((task, kind, size))
    return Trials(
        Tasks(_points(series, known), _points(series, hidden)),
        pd.DataFrame(labels, columns=["task", "kind", "context"]),
    )


def _points(series: Series, groups: list[np.ndarray]) -> Points:
    counts = np.array([len(rows) for rows in groups])
    real = np.arange(counts.max()) < counts[:, None]
    rows = np.zeros(real.shape, int)
    rows[real] = np.concatenate(groups)
    y = series.y[rows]
    return Points(*map(torch.from_numpy, (series.x[rows], np.nan_to_num(y), ~np.isnan(y) & real[..., None])))
