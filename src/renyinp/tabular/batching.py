"""A table's tasks as padded batches for a network."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from renyinp.checkpoint import TrainedModel
from renyinp.checkpoint.inference import rows_at_once, thinned
from renyinp.tabular.series import Series
from renyinp.tasks import Points, Query


def batches(model: TrainedModel, series: Series, asked: Series) -> Iterator[tuple[Tensor, Points, Query]]:
    """For tasks of like size: the numbers of their rows in `asked`, their context in `series`, and their query."""
    units, known, tasks = model.run.data.units, series.known, len(series.names)
    place = np.arange(len(known)) - (series.lengths.cumsum() - series.lengths)[series.task[known]]
    known = known[thinned(place, series.lengths[series.task[known]], model.network)]
    known_counts, asked_counts = (
        np.bincount(series.task[known], minlength=tasks),
        np.bincount(asked.task, minlength=tasks),
    )
    known_starts, asked_starts = known_counts.cumsum() - known_counts, asked_counts.cumsum() - asked_counts
    sizes = np.maximum(known_counts, asked_counts)
    left = np.lexsort([-asked_counts, -known_counts, -np.log2(sizes.clip(1)).round()])
    left = left[asked_counts[left] > 0]
    while len(left):
        # As many tasks as pad to no more than one chunk of rows.
        rows, context = (np.maximum.accumulate(each[left[:2048]]) for each in (sizes, known_counts))
        fitting = np.arange(1, len(rows) + 1) * rows <= rows_at_once(model.network, int(context[-1]))
        batch, left = np.split(left, [max(1, fitting.sum())])
        given, real = _padded(known, known_starts[batch], known_counts[batch])
        x, y = (
            units.x.standardise(torch.from_numpy(series.x[given])),
            units.y.standardise(torch.from_numpy(series.y[given])),
        )
        numbers, wanted = _padded(asked.order, asked_starts[batch], asked_counts[batch])
        query = Query(units.x.standardise(torch.from_numpy(asked.x[numbers])), wanted)
        yield torch.from_numpy(numbers), Points(x, y, ~y.isnan() & real[..., None]).cleaned(), query


def _padded(rows: np.ndarray, starts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, Tensor]:
    """From rows sorted by task, a padded row of them for each task, and which entries are real."""
    slot = np.arange(counts.max())
    real = slot < counts[:, None]
    return rows[(starts[:, None] + slot) * real], torch.from_numpy(real)
