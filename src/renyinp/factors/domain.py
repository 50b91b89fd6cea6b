"""A space as rows of a model's inputs. Every row that it gives can be run."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import scipy

from renyinp.data.schema import Column, TableSchema
from renyinp.errors import InputError
from renyinp.factors.dials import Dial, tidy
from renyinp.factors.space import Space
from renyinp.observations.columns import level_numbers
from renyinp.spreadsheets.cells import column_key

_MOST_LISTED = 200_000
_PROJECTIONS = 60
_SLACK = 1e-9
_AT_EACH_END = 0.05
"""The share of a spread's values that lie at each end of a range, where the best often do."""


@dataclass(frozen=True)
class Domain:
    space: Space
    schema: TableSchema
    """It has every level of the space."""
    held: np.ndarray
    """A row of inputs, of which those that are no factors are kept."""

    @cached_property
    def dials(self) -> list[Dial]:
        dials = []
        for factor in self.space.factors:
            column = self.schema.x.index(factor.name)
            kind = self.schema.inputs[column]
            if bool(factor.levels) != bool(kind.levels):
                holds = "levels, so list them" if kind.levels else "numbers, so list some or give from and to"
                raise InputError(f"the column {factor.name!r} holds {holds}")
            dials.append(Dial(factor, column, np.sort(_as_numbers(factor.levels or factor.values, kind))))
        return dials

    @property
    def size(self) -> float:
        """How many runs there are, before any limits."""
        return math.prod(float(dial.count) for dial in self.dials)

    def spread(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Every run, or else about `count` that cover the space evenly."""
        if self.size <= _MOST_LISTED:
            every = np.meshgrid(*(dial.every_setting() for dial in self.dials), indexing="ij")
            settings = np.column_stack([each.ravel() for each in every])
            settings = rng.permutation(settings[self._keep_the_limits(settings)])[:count]
        else:
            sobol = scipy.stats.qmc.Sobol(len(self.dials), seed=rng)
            turns = sobol.random_base2(math.ceil(math.log2(count)))
            is_a_range = np.array([not len(dial.listed) for dial in self.dials])
            settings = self._allowed_near(turns + is_a_range * _AT_EACH_END * (2 * turns - 1))
        if not len(settings):
            texts = "; ".join(dict.fromkeys(limit.text for limit in self.space.limits))
            raise InputError(f"no run within the factors' ranges keeps to the limits: {texts}")
        return self._rows(settings)

    def near(self, x: np.ndarray, reach: float, rng: np.random.Generator) -> np.ndarray:
        """About one run for each of `x`. A number moves by about `reach` of its range, and about one level changes."""
        turns = self.turns(x)
        jumps = rng.random(turns.shape) < [(dial.count < 1 / reach or bool(dial.factor.levels)) for dial in self.dials]
        jumps &= rng.random(turns.shape) < 1 / len(self.dials)
        moved = turns + reach * rng.normal(size=turns.shape) * ~self.is_a_category
        return self._rows(self._allowed_near(np.where(jumps, rng.random(turns.shape), moved)))

    def allows(self, x: np.ndarray) -> np.ndarray:
        return self._is_allowed(x[:, [dial.column for dial in self.dials]])

    def turns(self, x: np.ndarray) -> np.ndarray:
        return np.column_stack([dial.turns(x[:, dial.column]) for dial in self.dials])

    def gaps(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """How far apart each pair of runs is in each factor, from 0 to 1, as [left, right, factors]."""
        columns = [dial.column for dial in self.dials]
        differs = left[:, None, columns] != right[:, columns]
        return np.where(self.is_a_category, differs, np.abs(self.turns(left)[:, None] - self.turns(right)))

    def described(self, x: np.ndarray) -> np.ndarray:
        """With each blank input that is a property of a level filled in."""
        x = x.copy()
        columns = {column_key(name): at for at, name in enumerate(self.schema.x)}
        for dial in self.dials:
            codes = _as_numbers(dial.factor.levels, self.schema.inputs[dial.column])
            for name, values in dial.factor.descriptions.items():
                if (at := columns.get(column_key(name))) is not None:
                    by_level = pd.Series(_as_numbers(values, self.schema.inputs[at]), codes)
                    x[:, at] = np.where(np.isnan(x[:, at]), by_level.reindex(x[:, dial.column]), x[:, at])
        return x

    def properties_at(self, x: np.ndarray) -> np.ndarray:
        """The numbers that describe each row's levels, and are no inputs. One that isn't known is the others' mean."""
        inputs = {column_key(name) for name in self.schema.x}
        columns = [np.empty((len(x), 0))]
        for dial in self.dials:
            known = self.properties(dial.column).drop(columns=list(inputs), errors="ignore").dropna(axis=1, how="all")
            columns.append(known.reindex(x[:, dial.column]).fillna(known.mean()).to_numpy(float))
        return np.hstack(columns)

    def properties(self, column: int) -> pd.DataFrame:
        """Those of an input's levels that are numbers, with a row for each level by its own number."""
        factor = self.space.factor(self.schema.x[column])
        if factor is None:
            return pd.DataFrame()
        codes = _as_numbers(factor.levels, self.schema.inputs[column])
        numbers = {column_key(name): _as_numbers(values, Column()) for name, values in factor.descriptions.items()}
        return pd.DataFrame(numbers, codes, dtype=float)

    @property
    def is_a_category(self) -> np.ndarray:
        return np.array([bool(dial.factor.levels) for dial in self.dials])

    def _rows(self, settings: np.ndarray) -> np.ndarray:
        settings = np.unique(settings, axis=0)
        x = np.tile(self.held, (len(settings), 1))
        x[:, [dial.column for dial in self.dials]] = settings
        return self.described(x)

    def _allowed_near(self, turns: np.ndarray) -> np.ndarray:
        settings = np.column_stack([dial.settings(own) for dial, own in zip(self.dials, turns.T, strict=True)])
        if self.space.limits:
            pulled = self._pulled_within_the_limits(settings)
            settings = np.column_stack([dial.nearest(own) for dial, own in zip(self.dials, pulled.T, strict=True)])
            settings = self._with_exact_sums(settings)
        return settings[self._is_allowed(settings)]

    def _pulled_within_the_limits(self, settings: np.ndarray) -> np.ndarray:
        """By projecting on each limit in turn, and on the ranges. A factor gives way in proportion to its range."""
        least, most = np.array([dial.ends for dial in self.dials]).T
        for _ in range(_PROJECTIONS):
            for weights, low, high in zip(*self._limits, strict=True):
                totals = settings @ weights
                direction = weights * (most - least) ** 2
                settings = settings + np.outer(totals.clip(low, high) - totals, direction / (weights @ direction or 1))
            settings = settings.clip(least, most)
        return settings

    def _with_exact_sums(self, settings: np.ndarray) -> np.ndarray:
        """Rounding spoils a fixed sum, so one factor of each takes up what is left: the one with the finest steps."""
        weights, low, high = self._limits
        if not (is_fixed := low == high).any():
            return settings
        weights = weights[is_fixed]
        fineness = np.minimum([dial.count for dial in self.dials], 1e4)
        takers = scipy.linalg.qr(weights * fineness, pivoting=True)[2][: np.linalg.matrix_rank(weights)]
        settings = settings.copy()
        settings[:, takers] += (low[is_fixed] - settings @ weights.T) @ np.linalg.pinv(weights[:, takers]).T
        return np.column_stack([tidy(own) if at in takers else own for at, own in enumerate(settings.T)])

    def _is_allowed(self, settings: np.ndarray) -> np.ndarray:
        by_dial = [dial.allows(own) for dial, own in zip(self.dials, settings.T, strict=True)]
        return np.all(by_dial, 0) & self._keep_the_limits(settings)

    def _keep_the_limits(self, settings: np.ndarray) -> np.ndarray:
        weights, low, high = self._limits
        totals = settings @ weights.T
        slack = _SLACK * np.abs(settings) @ np.abs(weights).T
        return ((low - slack <= totals) & (totals <= high + slack)).all(1)

    @cached_property
    def _limits(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The weights as [limits, factors], and the two ends."""
        limits = self.space.limits
        weights = [[limit.weights.get(dial.factor.name, 0) for dial in self.dials] for limit in limits]
        low = np.array([-np.inf if limit.low is None else limit.low for limit in limits])
        high = np.array([np.inf if limit.high is None else limit.high for limit in limits])
        return np.reshape(weights, (len(limits), len(self.dials))).astype(float), low, high


def _as_numbers(settings: tuple, kind: Column) -> np.ndarray:
    cells = pd.Series(settings, dtype=object)
    return level_numbers(cells, kind) if kind.levels else pd.to_numeric(cells, errors="coerce").to_numpy(float)
