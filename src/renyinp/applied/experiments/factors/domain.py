"""An experiment's space as rows of a model's inputs, each of which is a run that can be made."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np
import pandas as pd
import scipy

from renyinp.applied.experiments.factors.factor_scales import FactorScale
from renyinp.applied.experiments.factors.region import Region
from renyinp.applied.experiments.factors.space import Space
from renyinp.applied.inputs.observations.columns import level_numbers
from renyinp.applied.inputs.spreadsheets.cells import column_key
from renyinp.errors import InputError
from renyinp.training.data.schema import Column, TableSchema

_MOST_LISTED = 200_000
_ENOUGH = 1 / 8
"""If rounding leaves under this share of a spread within the limits, a slow search on the steps adds as many."""
_INWARDS = -0.25, 0.75
"""The range of how far a moved row goes towards another. A row that draws a share below 0 stays on the edge."""
_FINEST = 1e4
"""The number of steps that a free range counts as."""
_AT_EACH_END = 0.05
"""The share of a spread's values that lie at each end of a range, where the best often do."""
_LENGTH = 0.3
"""Runs are alike within about this share of a factor's range."""


@dataclass(frozen=True)
class Domain:
    space: Space
    schema: TableSchema
    """A schema with every level of the space."""
    held: np.ndarray
    """A row of inputs that gives every run its values for the inputs that are not factors."""

    @cached_property
    def scales(self) -> list[FactorScale]:
        scales = []
        for factor in self.space.factors:
            column = self.schema.x.index(factor.name)
            kind = self.schema.inputs[column]
            if bool(factor.levels) != bool(kind.levels):
                holds = "levels, so list them" if kind.levels else "numbers, so list some or give from and to"
                raise InputError(f"the column {factor.name!r} holds {holds}")
            scales.append(FactorScale(factor, column, np.sort(_as_numbers(factor.levels or factor.values, kind))))
        return scales

    @property
    def size(self) -> float:
        """How many runs there are, before any limits."""
        return math.prod(float(scale.count) for scale in self.scales)

    def spread(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Every run, or else about `count` that cover the space evenly."""
        if self.size <= _MOST_LISTED:
            every = np.meshgrid(*(scale.every_setting() for scale in self.scales), indexing="ij")
            settings = np.column_stack([each.ravel() for each in every])
            settings = rng.permutation(settings[self._region.holds(settings)])[:count]
        else:
            sobol = scipy.stats.qmc.Sobol(len(self.scales), seed=rng)
            fractions = sobol.random_base2(math.ceil(math.log2(count)))
            is_a_range = np.array([not len(scale.listed) for scale in self.scales])
            starts = self._settings(fractions + is_a_range * _AT_EACH_END * (2 * fractions - 1))
            settings = self._allowed_near(starts, rng)
            enough = math.ceil(_ENOUGH * count)
            if self.space.limits and len(np.unique(settings, axis=0)) < enough:
                found = (self._region.nearest_on_steps(each, 1 + rng.random(len(each))) for each in starts[:enough])
                settings = self._allowed(np.vstack([settings, *takewhile(len, found)]))
        if not len(settings):
            texts = "; ".join(dict.fromkeys(limit.text for limit in self.space.limits))
            raise InputError(f"no run within the factors' ranges keeps to the limits: {texts}")
        return self._rows(settings)

    def near(self, x: np.ndarray, reach: float, rng: np.random.Generator) -> np.ndarray:
        """A random neighbour of each run in `x`, if one keeps to the limits.

        A number moves with a std of `reach` times its range. On average, one discrete factor is drawn again.
        """
        fractions = self.fractions(x)
        jumps = rng.random(fractions.shape) < [
            (scale.count < 1 / reach or bool(scale.factor.levels)) for scale in self.scales
        ]
        jumps &= rng.random(fractions.shape) < 1 / len(self.scales)
        moved = fractions + reach * rng.normal(size=fractions.shape) * ~self.is_a_category
        return self._rows(self._allowed_near(self._settings(np.where(jumps, rng.random(fractions.shape), moved)), rng))

    def allows(self, x: np.ndarray) -> np.ndarray:
        by_factor = [scale.allows(x[:, scale.column]) for scale in self.scales]
        return np.all(by_factor, 0) & self._region.holds(x[:, [scale.column for scale in self.scales]])

    def fractions(self, x: np.ndarray) -> np.ndarray:
        return np.column_stack([scale.fractions(x[:, scale.column]) for scale in self.scales])

    def gaps(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """How far apart each pair of runs is in each factor, from 0 to 1, as [left, right, factors]."""
        columns = [scale.column for scale in self.scales]
        differs = left[:, None, columns] != right[:, columns]
        return np.where(self.is_a_category, differs, np.abs(self.fractions(left)[:, None] - self.fractions(right)))

    def likeness(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """A kernel from 0 to 1, as [left, right]. Runs are alike by each factor alone as well as by all together."""
        by_factor = np.exp(-((self.gaps(left, right) / _LENGTH) ** 2))
        return (by_factor.mean(-1) + np.sqrt(by_factor.prod(-1))) / 2

    def described(self, x: np.ndarray) -> np.ndarray:
        """The rows, with each blank input that is a property of a level filled in."""
        x = x.copy()
        columns = {column_key(name): at for at, name in enumerate(self.schema.x)}
        for scale in self.scales:
            codes = _as_numbers(scale.factor.levels, self.schema.inputs[scale.column])
            for name, values in scale.factor.descriptions.items():
                if (at := columns.get(column_key(name))) is not None:
                    by_level = pd.Series(_as_numbers(values, self.schema.inputs[at]), codes)
                    x[:, at] = np.where(np.isnan(x[:, at]), by_level.reindex(x[:, scale.column]), x[:, at])
        return x

    def properties_at(self, x: np.ndarray) -> np.ndarray:
        """The numbers that describe each row's levels, and are no inputs. One that isn't known is the others' mean."""
        inputs = {column_key(name) for name in self.schema.x}
        columns = [np.empty((len(x), 0))]
        for scale in self.scales:
            known = self.properties(scale.column).drop(columns=list(inputs), errors="ignore").dropna(axis=1, how="all")
            columns.append(known.reindex(x[:, scale.column]).fillna(known.mean()).to_numpy(float))
        return np.hstack(columns)

    def beyond(self, tried: np.ndarray, x: np.ndarray) -> np.ndarray:
        """For each row, the mean square of how far its levels' properties lie outside those `tried`, in their stds."""
        squares = np.zeros(len(x))
        for scale in filter(lambda scale: scale.factor.descriptions, self.scales):
            known, own = (self.properties(scale.column).reindex(each[:, scale.column]) for each in (tried, x))
            gaps = (own - own.clip(known.min(), known.max(), axis=1)) / known.std().replace(0, np.nan)
            squares += (gaps**2).mean(axis=1).fillna(0).to_numpy()
        return squares

    def properties(self, column: int) -> pd.DataFrame:
        """The numeric properties of an input's levels, with a row for each level, indexed by its number."""
        factor = self.space.factor(self.schema.x[column])
        if factor is None:
            return pd.DataFrame()
        codes = _as_numbers(factor.levels, self.schema.inputs[column])
        numbers = {column_key(name): _as_numbers(values, Column()) for name, values in factor.descriptions.items()}
        return pd.DataFrame(numbers, codes, dtype=float)

    @property
    def is_a_category(self) -> np.ndarray:
        return np.array([bool(scale.factor.levels) for scale in self.scales])

    def _rows(self, settings: np.ndarray) -> np.ndarray:
        settings = np.unique(settings, axis=0)
        x = np.tile(self.held, (len(settings), 1))
        x[:, [scale.column for scale in self.scales]] = settings
        return self.described(x)

    def _settings(self, fractions: np.ndarray) -> np.ndarray:
        return np.column_stack([scale.settings(own) for scale, own in zip(self.scales, fractions.T, strict=True)])

    def _allowed_near(self, starts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Most of the rows, each moved within the limits and rounded."""
        if not self.space.limits:
            return starts
        moved = self._region.nearest(starts, 1 + rng.random(starts.shape))
        if not len(moved):
            return moved
        # A row that was moved lies on the region's edge, so some go on towards another row, and so inside.
        shares = rng.uniform(*_INWARDS, (len(moved), 1)).clip(0) * (moved != starts).any(1, keepdims=True)
        moved = moved + shares * self._region.weights.any(0) * (np.roll(moved, 1, 0) - moved)
        rounded = np.column_stack([scale.nearest(own) for scale, own in zip(self.scales, moved.T, strict=True)])
        # Rounding spoils a fixed sum, so the factors with the finest steps take up what is left.
        sums = Region(self.scales, [limit for limit in self.space.limits if limit.low == limit.high])
        costs = rng.uniform(1, 1.1, starts.shape) / [min(scale.count, _FINEST) for scale in self.scales]
        return self._allowed(sums.nearest(rounded, costs))

    def _allowed(self, settings: np.ndarray) -> np.ndarray:
        """The rows that can be run, without the solver's traces in their last digits."""
        pairs = zip(self.scales, settings.T, strict=True)
        settings = np.column_stack(
            [scale.nearest(own) if scale.count < np.inf else scale.tidy(own) for scale, own in pairs]
        )
        return settings[self._region.holds(settings)]

    @cached_property
    def _region(self) -> Region:
        return Region(self.scales, self.space.limits)


def _as_numbers(settings: tuple, kind: Column) -> np.ndarray:
    cells = pd.Series(settings, dtype=object)
    return level_numbers(cells, kind) if kind.levels else pd.to_numeric(cells, errors="coerce").to_numpy(float)
