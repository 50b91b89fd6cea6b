"""What can show that an extreme value is real: its neighbours, season, inputs, or the other series at its place."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import bdtrc

_FAR_OUT = 3
"""A value stands out if it lies this many times the width of the central half beyond it (Tukey's outer fence)."""
_CYCLES = np.array([-2, -1, 1, 2])
_MOVING = 0.1
"""The share of its season by which a peak may move, as Easter's does."""
_RARE = 0.05
_BY_CHANCE = 1e-3
_ALIKE = 5
_HIGH = 0.7
"""Most of the `_ALIKE` rows with the nearest inputs must lie past this quantile of their series."""
_SAMPLE = 50
_NEARLY_ALL = 0.9


class Circumstances(NamedTuple):
    """What is known of each value besides its size."""

    series: np.ndarray
    """The number of each value's series, or of its field."""
    places: np.ndarray
    """Each value's time, or where it lies, as [values, coordinates]."""
    inputs: Callable[[np.ndarray], np.ndarray] | None = None
    """A function from some values' numbers to their further inputs, as [values, inputs]."""
    seasons: Sequence[float] = ()
    """The lengths of time after which a peak may come again."""
    may_stop: bool = True
    """Whether a run of zeros far from all other values is real, as when a shop shuts. On a map it is a fill value."""


class OutlierChecks:
    """The checks that can explain an extreme value, and so keep it."""

    def __init__(
        self,
        values: np.ndarray,
        circumstances: Circumstances,
        scales: Sequence[np.ndarray],
        suspects: np.ndarray,
        trained: Sequence[float],
    ) -> None:
        """`scales` are the groups of values that are compared with one another. A value in no group is missing."""
        self.values = values
        self.circumstances = circumstances
        self.known = np.sort(np.concatenate(scales))
        self.sides = _sides(values, scales, suspects, trained)

    def explain(self, suspects: np.ndarray) -> np.ndarray:
        is_real = self._by_other_series(suspects)
        for at, own in self._by_series(suspects):
            is_real[at] |= self._by_neighbours(suspects[at], own) | self._by_rare_inputs(suspects[at], own)
            for place in at[~is_real[at]]:
                row = suspects[place]
                is_real[place] = self._by_season(row, own, exactly=False) or self._by_like_inputs(row, own)
        return is_real

    def explain_a_repeated_value(self, rows: np.ndarray) -> bool:
        """Whether a season or an input explains a repeated value. Neighbours can't, since a code comes in runs."""
        if len(np.unique(self._place_numbers[rows])) == len(np.unique(self.circumstances.series[rows])) == 1:
            # These are copies of one row, which is judged as a single value is.
            return True
        rows = rows[:: max(1, len(rows) // _SAMPLE)]
        is_real = np.zeros(len(rows), bool)
        for at, own in self._by_series(rows):
            is_real[at] = self._by_rare_inputs(rows[at], own) | [self._by_season(row, own, True) for row in rows[at]]
        return bool(is_real.mean() >= _NEARLY_ALL)

    def _by_series(self, rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each series among some rows: where its rows stand among them, and all its known rows."""
        groups = pd.Series(rows).groupby(self.circumstances.series[rows]).indices
        return [(np.asarray(at), self.known[self._places_of_series[series]]) for series, at in groups.items()]

    @cached_property
    def _places_of_series(self) -> dict:
        return pd.Series(self.known).groupby(self.circumstances.series[self.known]).indices

    @cached_property
    def _place_numbers(self) -> np.ndarray:
        places = pd.DataFrame(self.circumstances.places)
        return places.groupby(list(places), sort=False, dropna=False).ngroup().to_numpy()

    def _by_neighbours(self, rows: np.ndarray, own: np.ndarray) -> np.ndarray:
        """Whether a nearest neighbour stands out too, of two in time or four on a map, or there is no neighbour."""
        places = self.circumstances.places
        # A copy of a row is no evidence.
        own = own[~pd.DataFrame(np.column_stack([places[own], self.values[own]])).duplicated().to_numpy()]
        if len(own) == 1:
            return np.ones(len(rows), bool)
        count = min(1 + 2 * min(places.shape[1], 2), len(own))
        nearest = own[KDTree(places[own]).query(places[rows], count)[1]]
        return (self.sides[nearest] == self.sides[rows, None]).sum(1) > 1

    def _by_other_series(self, rows: np.ndarray) -> np.ndarray:
        """Whether half of the other series stand out at the same time or station, or far more than by chance."""
        places = self._place_numbers
        is_real = np.zeros(len(rows), bool)
        counts = np.bincount(places[self.known])
        for side in (-1, 1):
            at = np.flatnonzero(self.sides[rows] == side)
            standing = self.known[self.sides[self.known] == side]
            # Copies and replicates within one series count once.
            pairs = np.unique(np.column_stack([places[standing], self.circumstances.series[standing]]), axis=0)
            others = counts[places[rows[at]]] - 1
            alike = np.bincount(pairs[:, 0], minlength=len(counts))[places[rows[at]]] - 1
            chance = bdtrc(alike - 1, others, len(standing) / len(self.known))
            is_real[at] = (alike > 0) & ((2 * alike >= others) | (chance < _BY_CHANCE))
        return is_real

    def _by_season(self, row: int, own: np.ndarray, exactly: bool) -> bool:
        """Whether this time stands out in half of the nearest cycles or, `exactly`, in all, and most others don't."""
        since = self.circumstances.places[own, 0] - self.circumstances.places[row, 0]
        stands_out = self.sides[own] == self.sides[row]
        half_a_step = np.abs(since[since != 0]).min(initial=np.inf) / 2
        for season in self.circumstances.seasons:
            is_near = np.abs(since) <= _CYCLES[-1] * season + half_a_step
            if season < 3 * half_a_step or stands_out[is_near].mean() > 0.8:
                continue
            slack = half_a_step if exactly else max(half_a_step, _MOVING * season)
            windows = [np.abs(since - cycles * season) <= slack for cycles in _CYCLES]
            peaks = [stands_out[window].any() for window in windows if window.any()]
            if peaks and np.mean(peaks) >= (1 if exactly else 0.5):
                return True
        return False

    def _by_rare_inputs(self, rows: np.ndarray, own: np.ndarray) -> np.ndarray:
        """Whether an input is further out than beside nearly all ordinary values, as a flag for a promotion is."""
        inputs = self.circumstances.inputs
        ordinary = own[self.sides[own] == 0]
        if inputs is None or not len(ordinary):
            return np.zeros(len(rows), bool)
        low, high = pd.DataFrame(inputs(ordinary)).quantile([_RARE, 1 - _RARE]).to_numpy()
        return ((inputs(rows) < low) | (inputs(rows) > high)).any(1)

    def _by_like_inputs(self, row: int, own: np.ndarray) -> bool:
        """Whether the rows with the nearest inputs lean the same way."""
        if self.circumstances.inputs is None or len(own) <= 2 * _ALIKE:
            return False
        inputs = pd.DataFrame(self.circumstances.inputs(own))
        if (inputs := inputs.loc[:, inputs.std() > 0]).empty:
            return False
        scaled = ((inputs - inputs.mean()) / inputs.std()).fillna(0).to_numpy()
        distance = np.square(scaled - scaled[own == row]).sum(1)[own != row]
        values = self.sides[row] * self.values[own[own != row]]
        alike = values[distance <= np.partition(distance, _ALIKE - 1)[_ALIKE - 1]]
        return bool(np.median(alike) > np.quantile(values, _HIGH))


def _sides(
    values: np.ndarray, scales: Sequence[np.ndarray], suspects: np.ndarray, trained: Sequence[float]
) -> np.ndarray:
    """1 for a value that stands out above the ordinary ones on its scale, −1 for one below, and otherwise 0."""
    sides = np.zeros(len(values), np.int8)
    is_suspect = np.zeros(len(values), bool)
    is_suspect[suspects] = True
    for rows in filter(len, scales):
        low, high = np.quantile(np.append(values[rows[~is_suspect[rows]]], trained), [0.25, 0.75])
        margin = np.where(is_suspect[rows], 0, _FAR_OUT * (high - low))
        sides[rows] = (values[rows] > high + margin).astype(np.int8) - (values[rows] < low - margin)
    return sides
