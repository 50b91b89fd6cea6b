"""Overlapping patches of a large context, whose answers are blended so that no seam shows.

The patches follow from the context alone. So a place gets the same answer whatever else is asked for with it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

WHOLE = 1024
"""A context of up to this many values is one patch, and its answers are exact."""
_OWN = 64
_NEAR = 192
_AROUND = 32
"""A patch is centred on up to `_OWN` values, and reads the `_NEAR` nearest and `_AROUND` more from further out."""
_BLENDED = 3


class Patch(NamedTuple):
    known: Tensor
    asked: Tensor
    weights: Tensor
    """The patch's weight at each of `asked`. A place's weights add up to 1 over the patches."""


def patches(known: np.ndarray, asked: np.ndarray) -> Iterator[Patch]:
    """The patches that answer the `asked` places from the `known` ones. Both have a row of coordinates a place."""
    if len(known) <= WHOLE:
        yield Patch(torch.arange(len(known)), torch.arange(len(asked)), torch.ones(len(asked), dtype=torch.float64))
        return
    centres = np.unique([known[rows].mean(0) for rows in _leaves(known, np.arange(len(known)))], axis=0)
    distance, nearest = KDTree(centres).query(asked, _BLENDED + 1)
    # Each weight falls to 0 just as its patch stops being among the nearest (Franke and Nielson 1980).
    closeness = 1 / (distance + 1e-12)
    weights = (closeness[:, :-1] - closeness[:, -1:] * (1 - 1e-9)) ** 2
    weights = (weights / weights.sum(1, keepdims=True)).ravel()
    nearest = nearest[:, :-1].ravel()
    order = np.argsort(nearest, kind="stable")
    tree = KDTree(known)
    for pairs in np.split(order, np.flatnonzero(np.diff(nearest[order])) + 1):
        if len(pairs) and nearest[pairs[0]] < len(centres):
            around = tree.query(centres[nearest[pairs[0]]], WHOLE)[1]
            rows = np.append(around[:_NEAR], around[_NEAR :: (WHOLE - _NEAR) // _AROUND])
            yield Patch(*map(torch.from_numpy, (rows, pairs // _BLENDED, weights[pairs])))


def _leaves(coordinates: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Halve the places along their longest side, again and again."""
    if len(rows) <= _OWN:
        yield rows
        return
    own = coordinates[rows]
    for half in np.array_split(rows[np.argsort(own[:, np.ptp(own, axis=0).argmax()], kind="stable")], 2):
        yield from _leaves(coordinates, half)
