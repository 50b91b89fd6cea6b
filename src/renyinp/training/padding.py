"""Choosing the few shapes to which a GPU pads its batches. A CUDA graph replays one shape only."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

_ALIGNMENT = 4
"""Padded lengths are multiples of this, since a GPU's fastest products need rows of a multiple of 16 bytes."""


class Shape(NamedTuple):
    """The padded numbers of context and target points."""

    context: int
    target: int

    def holds(self, other: "Shape") -> bool:
        return self.context >= other.context and self.target >= other.target


def covering(shapes: Iterable[Shape]) -> Shape:
    """The least shape that holds all of these."""
    return Shape(*map(max, zip(*shapes, strict=True)))


def padded_shapes(extents: Sequence[Shape], largest: Shape, count: int) -> list[Shape]:
    """At most `count` shapes that waste little on batches of these extents, from the smallest up.

    A batch takes the first shape that holds it, or else `largest`. Each shape in turn is replaced by the best one
    beside the others, until none changes.

    >>> padded_shapes([Shape(3, 40), Shape(7, 38), Shape(41, 5)], Shape(46, 46), 2)
    [Shape(context=8, target=40), Shape(context=44, target=8)]
    """
    needed = -(-np.array(extents) // _ALIGNMENT) * _ALIGNMENT
    candidates = np.array([(context, target) for context in set(needed[:, 0]) for target in set(needed[:, 1])])
    unserved = 2 * max(sum(largest), needed.sum(1).max())
    # A row for each candidate, and a column for each batch. A batch that no shape holds counts double.
    costs = np.where((candidates[:, None] >= needed).all(-1), candidates.sum(1, keepdims=True), unserved)

    def total(rows: list[int]) -> int:
        return costs[rows].min(0).sum()

    # The search starts from shapes that each cover a band of context sizes.
    bands = np.array_split(needed[needed[:, 0].argsort()], min(count, len(needed)))
    chosen = [int((candidates == band.max(0)).all(1).argmax()) for band in bands]
    best = np.inf
    while total(chosen) < best:
        best = total(chosen)
        for place in range(len(chosen)):
            others = costs[chosen[:place] + chosen[place + 1 :]].min(0, initial=unserved)
            chosen[place] = int(np.minimum(costs, others).sum(1).argmin())
    return sorted({Shape(*candidates[row].tolist()) for row in chosen}, key=lambda shape: (sum(shape), shape))
