"""Grouping tasks of similar size into padded batches."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import Split
from renyinp.method.tasks import Points, Query

Capacity = Callable[[int, int], int]
"""How many tasks fit in a batch that is padded to so many context points and queries."""


class Batch(NamedTuple):
    """Some splits, in the user's units and in float64. A missing input is NaN."""

    places: np.ndarray
    """The index of each of these splits in the list of all splits."""
    rows: np.ndarray
    """The observations' row of each query, as [splits, queries]."""
    context: Points
    query: Query
    sides: Tensor | None = None
    """The side on which each context value is censored, if the observations have any censored value."""

    def queries(self, part: slice) -> "Batch":
        return self._replace(rows=self.rows[:, part], query=Query(self.query.x[:, part], self.query.mask[:, part]))

    @property
    def real_rows(self) -> np.ndarray:
        return self.rows[self.query.mask.numpy()]


def like_sized(contexts: np.ndarray, queries: np.ndarray, capacity: Capacity) -> Iterator[np.ndarray]:
    """The indices of each batch's tasks, given their sizes. Neighbours in order of size need little padding.

    >>> sizes = np.array([9, 1, 2, 9, 1])
    >>> [batch.tolist() for batch in like_sized(sizes, sizes, lambda context, queries: 10 // queries)]
    [[1, 4, 2], [0], [3]]
    """
    batch: list[int] = []
    longest_query = 0
    # The contexts rise, so the latest task's is the longest of its batch.
    for place in np.lexsort([queries, contexts]).tolist():
        longest_query = max(longest_query, int(queries[place]))
        if batch and len(batch) >= capacity(int(contexts[place]), longest_query):
            yield np.array(batch)
            batch = []
            longest_query = int(queries[place])
        batch.append(place)
    if batch:
        yield np.array(batch)


def batches_of(observations: Observations, splits: Sequence[Split], capacity: Capacity) -> Iterator[Batch]:
    contexts = np.array([len(split.context) for split in splits], int)
    queries = np.array([len(split.query) for split in splits], int)
    for places in like_sized(contexts, queries, capacity):
        known, is_known = _padded([splits[place].context for place in places])
        context = points_at(observations, known, is_known)
        sides = None if observations.sides is None else torch.from_numpy(observations.sides_at(known))
        rows, real = _padded([splits[place].query for place in places])
        x = np.where(real[..., None], observations.x[rows], 0)
        yield Batch(places, rows, context, Query(torch.from_numpy(x), torch.from_numpy(real)), sides=sides)


def points_at(observations: Observations, rows: np.ndarray, real: np.ndarray) -> Points:
    y = observations.y[rows]
    return Points(*map(torch.from_numpy, (observations.x[rows], y, ~np.isnan(y) & real[..., None]))).cleaned()


def _padded(groups: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The groups as the rows of one matrix, and which of its entries are real."""
    counts = np.array([len(group) for group in groups])
    real = np.arange(counts.max()) < counts[:, None]
    rows = np.zeros(real.shape, int)
    rows[real] = np.concatenate(groups)
    return rows, real
