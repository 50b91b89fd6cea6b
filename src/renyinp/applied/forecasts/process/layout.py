"""How the rows of a table of regular series become a neural process's points."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from renyinp.applied.forecasts.filters.questions import history_of
from renyinp.applied.forecasts.filters.seasons import LEAST_CYCLES
from renyinp.applied.forecasts.process.lgp import LGP
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.steps import DAY, WEEK, YEAR
from renyinp.applied.inputs.observations.timelines import Timeline
from renyinp.applied.jobs.floors import is_an_amount
from renyinp.method.records import Record
from renyinp.training.data import DataConfig

_HARMONICS = 6
_LEAST_MEMORY = 8
_YEARS_FOR_EACH_DAY = 3
"""The day of the year is a label in a daily table of at least so many years."""
_MOST_LEVELS = 256
_ROWS_FOR_A_LEVEL = 60
_FURTHEST = 0.5
"""An input counts as no more than so many stds outside the range of training."""
_HEADROOM = 4
"""How far a series may pass its own range, in the usual stds within a series."""
_MOST_HEADROOM = 2
"""The limit of the headroom, in powers of e, since zeros inflate the stds of a sparse table."""
_RESOLUTION = 0.3
"""A value under this share of the softness is hard to tell from 0."""
_LATEST_VALUES = 12
_LEAST_REACH = 128
_LONGEST_FOLLOWED = 360
"""A context holds four cycles of a season of up to this many steps."""


class Squash(Record):
    """A standardised asinh transform, which is nearly a logarithm for values that are never negative."""

    softness: float
    shift: float
    scale: float
    low: float
    high: float
    """`low` and `high` are the range of training, after the transform."""

    @classmethod
    def of(cls, values: np.ndarray, series: np.ndarray | None = None) -> Self:
        """The transform that standardises the values or, given their `series`, the usual spread within one."""
        is_known = ~np.isnan(values)
        values = values[is_known] if is_known.any() else np.zeros(1)
        sizes = np.abs(values[values != 0]) if values.any() else np.ones(1)
        softness = np.quantile(sizes, 0.02 if values.min() >= 0 else 0.5)
        bent = np.arcsinh(values / softness)
        within = 0 if series is None else pd.Series(bent).groupby(series[is_known]).std().median()
        scale = next(each for each in (within, bent.std(), 1) if each > 1e-9)
        low, high = (np.array([bent.min(), bent.max()]) - bent.mean()) / scale
        return cls(softness=softness, shift=bent.mean(), scale=scale, low=low, high=high)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return (np.arcsinh(values / self.softness) - self.shift) / self.scale

    def held(self, values: np.ndarray) -> np.ndarray:
        return self(values).clip(self.low - _FURTHEST, self.high + _FURTHEST)

    def faintness(self, values: np.ndarray) -> float:
        """How many powers of e the latest values lie below those that this transform can tell from 0."""
        latest = np.abs(values[~np.isnan(values)][-_LATEST_VALUES:])
        return max(0, np.log(_RESOLUTION * self.softness / latest.max())) if latest.any() else 0

    def undone(self, values: np.ndarray, least: np.ndarray, most: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values in the user's units, and how many powers of e each lies beyond its series' squashed range.

        The way back is exponential only where a series has been, with some headroom. Beyond that it flattens.
        """
        headroom = min(_HEADROOM, _MOST_HEADROOM / self.scale)
        within = values.clip(least - headroom, most + headroom)
        bent = within * self.scale + self.shift
        excess = (values - within) * self.scale
        return self.softness * (np.sinh(bent) + np.cosh(bent) * np.arcsinh(excess)), np.abs(excess)


class Layout(DataConfig):
    """A process's inputs: time in steps, each number with its lag and mean, the calendar, holidays and labels."""

    name: str = "related-series"
    step: float
    horizon: int
    usual_length: int
    periods: tuple[float, ...]
    """The lengths of the seasons, in steps."""
    frequencies: tuple[float, ...]
    """The frequencies of the waves that the network reads, in the units of the axis."""
    memory: float
    """The steps over which each number has a running mean."""
    outputs: tuple[Squash, ...]
    are_amounts: tuple[bool, ...]
    numbers: dict[int, Squash]
    categories: dict[int, int]
    """How many levels each categorical input has, by the input's index."""
    series_labels: tuple[tuple[str, ...], ...]
    """For each column that names the series, the hashes of its levels that have enough rows."""
    has_days: bool
    holidays: str | None
    flags: int
    fingerprint: str

    listed: ClassVar = False

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    @classmethod
    def of(cls, observations: Observations, timelines: Sequence[Timeline], horizon: int) -> Self:
        """The layout for some timelines, which must all have the same step."""
        schema = observations.schema
        rows = np.concatenate([each.rows for each in timelines])
        longest = max(timelines, key=lambda each: len(each.rows))
        step = longest.lattice.step.length
        periods = history_of(observations, longest, 0).periods
        span = np.ptp(observations.axis[longest.rows])
        is_dated = schema.inputs[schema.along].kind == "date"
        calendar = [cycle for cycle in (DAY, WEEK, YEAR) if 2 * step <= cycle <= span / LEAST_CYCLES]
        further = {at: kind for at, kind in enumerate(schema.inputs) if at != schema.along}
        series = observations.series[rows]
        holidays = observations.holidays
        return cls(
            step=step,
            horizon=horizon,
            usual_length=len(rows) // len(timelines),
            periods=periods,
            frequencies=_frequencies(calendar if is_dated else [period * step for period in periods], step, span),
            memory=max(_LEAST_MEMORY, DAY / step if is_dated else 0),
            outputs=tuple(Squash.of(values, series) for values in observations.y[rows].T),
            are_amounts=is_an_amount(np.fmin.reduce(observations.y[rows])).tolist(),
            numbers={at: Squash.of(observations.x[rows, at]) for at, kind in further.items() if not kind.levels},
            categories={at: min(len(kind.levels), _MOST_LEVELS) for at, kind in further.items() if kind.levels},
            series_labels=_common_labels(observations, np.bincount(series, minlength=len(observations.names))),
            has_days=is_dated and step == DAY and span >= _YEARS_FOR_EACH_DAY * YEAR,
            holidays=holidays.place if holidays else None,
            flags=holidays.count if holidays else 0,
            fingerprint=observations.fingerprint(),
        )

    @property
    def shape(self) -> tuple[int, int]:
        waves = 2 * len(self.frequencies)
        return 1 + 3 * len(self.numbers) + waves + self.flags + len(self.label_sizes), len(self.outputs)

    @property
    def label_sizes(self) -> list[int]:
        of_series = [max(1, len(levels)) for levels in self.series_labels]
        return [366] * self.has_days + [*self.categories.values(), *of_series]

    @property
    def zeros(self) -> np.ndarray:
        """Where each output's 0 lies after its transform."""
        return np.array([squash(np.zeros(())) for squash in self.outputs], np.float32)

    @property
    def reach(self) -> int:
        """How many rows back a context goes."""
        followed = [period for period in self.periods if period <= _LONGEST_FOLLOWED]
        return max(_LEAST_REACH, round(4 * max([self.horizon, *followed])))

    def model(self) -> LGP:
        # A latent variable would double the training time, and adds nothing on long series.
        return LGP(
            latent=0,
            drivers=3 * len(self.numbers),
            labels=tuple(self.label_sizes),
            reads_time=False,
            periods=self.periods,
            reach=self.reach,
            finest=0.7,
        )

    def inputs_of(self, observations: Observations, rows: np.ndarray) -> np.ndarray:
        """The inputs of some sorted rows of one series, in float64 so that time can be measured from any origin."""
        times = observations.times(rows).local
        angles = 2 * np.pi * (times[:, None] * np.array(self.frequencies) % 1)
        flags = observations.further_inputs(rows)[:, -self.flags :] if self.flags else np.empty((len(rows), 0))
        numbers = self._numbers(observations, rows)
        before = np.vstack([numbers[:1], numbers[:-1]])
        lately = pd.DataFrame(numbers).ewm(span=self.memory).mean().to_numpy()
        waves = 0.7 * np.hstack([np.sin(angles), np.cos(angles)])
        labels = self._labels(observations, rows, times)
        return np.column_stack([times / self.step, numbers, before, lately, waves, flags, *labels])

    def values_of(self, observations: Observations, rows: np.ndarray) -> np.ndarray:
        return np.column_stack([squash(y) for squash, y in zip(self.outputs, observations.y[rows].T, strict=True)])

    def novelty(self, observations: Observations, rows: np.ndarray) -> np.ndarray:
        """How many stds each row's numbers lie outside the range of training. A blank counts as one."""
        beyond = np.zeros(len(rows))
        for at, squash in self.numbers.items():
            values = squash(observations.x[rows, at])
            beyond += np.nan_to_num(np.abs(values - values.clip(squash.low, squash.high)), nan=1)
        return beyond

    def has_a_new_label(self, name: str) -> bool:
        pairs = zip(_parts_of(name, len(self.series_labels)), self.series_labels, strict=True)
        return len(self.series_labels) > 1 and any(levels and part not in levels for part, levels in pairs)

    def _numbers(self, observations: Observations, rows: np.ndarray) -> np.ndarray:
        """The transformed numeric inputs. A blank takes the series' last value, or else the table's mean."""
        columns = [squash.held(observations.x[rows, at]) for at, squash in self.numbers.items()]
        numbers = np.reshape(columns, (len(columns), len(rows))).T
        if np.isnan(numbers).any():
            numbers = pd.DataFrame(numbers).ffill().fillna(0).to_numpy()
        return numbers

    def _labels(self, observations: Observations, rows: np.ndarray, times: np.ndarray) -> list[np.ndarray]:
        labels = []
        if self.has_days:
            dates = pd.to_datetime(times, unit="s")
            labels.append(np.asarray(dates.day_of_year + ((dates.month > 2) & ~dates.is_leap_year)))
        for at, count in self.categories.items():
            codes = observations.x[rows, at] + 1
            labels.append(np.where(codes <= count, codes, 0))
        parts = _parts_of(observations.names[observations.series[rows[0]]], len(self.series_labels))
        for part, levels in zip(parts, self.series_labels, strict=True):
            labels.append(np.full(len(rows), levels.index(part) + 1 if part in levels else 0))
        return labels


def _frequencies(cycles: Sequence[float], step: float, span: float) -> tuple[float, ...]:
    """The cycles' harmonics. With more of them than the table has cycles, shocks would be learned as a season."""
    counts = [min(_HARMONICS, int(cycle / step / 2 + 0.01), round(span / cycle)) for cycle in cycles]
    pairs = zip(cycles, counts, strict=True)
    return tuple(harmonic / cycle for cycle, count in pairs for harmonic in range(1, count + 1))


def _parts_of(name: str, columns: int) -> list[str]:
    """The cells of a series' name, which has slashes between them, hashed since a model may be shared."""
    cells = [*name.split(" / ", columns - 1), *[""] * columns][:columns]
    return [hashlib.sha256(cell.encode(errors="replace")).hexdigest()[:16] for cell in cells]


def _common_labels(observations: Observations, row_counts: np.ndarray) -> tuple[tuple[str, ...], ...]:
    counters = [Counter[str]() for _ in observations.schema.series_columns]
    for name, count in zip(observations.names, row_counts.tolist(), strict=True):
        for counter, part in zip(counters, _parts_of(name, len(counters)), strict=True):
            counter[part] += count
    commonest = (counter.most_common(_MOST_LEVELS) for counter in counters)
    return tuple(tuple(sorted(level for level, count in own if count >= _ROWS_FOR_A_LEVEL)) for own in commonest)
