"""Choosing which context rows a network reads, when a series has too many."""

import bisect

import numpy as np

from renyinp.applied.inputs.observations.replicates import starts_a_run

MAX_CONTEXT = 20_000
"""The most context rows for a model with no limit of its own."""
_GOLDEN = (5**0.5 - 1) / 2


def chosen_rows(x: np.ndarray, y: np.ndarray, limit: int | None) -> np.ndarray:
    """The indices of at most `limit` rows to read, among a series' known rows sorted along the axis.

    Each output gets rows of its own, evenly spread over those that have it, so a rare output is not thinned away.

    >>> y = np.array([[1, np.nan]] * 8 + [[1, 2]] + [[1, np.nan]] * 3)
    >>> chosen_rows(np.arange(12.0)[:, None], y, limit=4).tolist()
    [2, 5, 8, 11]
    """
    rows = _with_replicates_rotated(x)
    if limit is None or len(rows) <= limit:
        return rows
    having = [np.flatnonzero(column) for column in ~np.isnan(y[rows]).T]

    def union(quota: int) -> np.ndarray:
        return np.unique(np.concatenate([places[_evenly(len(places), quota)] for places in having]))

    # Outputs that are measured together choose the same rows, and then each can have the whole limit.
    if len(kept := union(limit)) > limit:
        quota = bisect.bisect_right(range(1, limit), limit, key=lambda quota: len(union(quota)))
        kept = union(max(1, quota))
    return rows[kept]


def _evenly(count: int, quota: int) -> np.ndarray:
    """The last of each of `quota` equal parts of `count` places, so the latest is always among them."""
    quota = min(count, quota)
    return -(-np.arange(1, quota + 1) * count // max(1, quota)) - 1


def _with_replicates_rotated(x: np.ndarray) -> np.ndarray:
    """The rows' indices, with each group of replicates starting at another member.

    Replicates are sorted by their values. Taking every tenth row of groups of ten would take each group's largest.
    """
    places = np.arange(len(x))
    if (is_first := starts_a_run(x)).all():
        return places
    group = is_first.cumsum() - 1
    firsts = places[is_first]
    first = firsts[group]
    size = np.diff(firsts, append=len(x))[group]
    turn = (group * _GOLDEN % 1 * size).astype(int)
    return first + (places - first + turn) % size
