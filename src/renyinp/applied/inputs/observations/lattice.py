"""Whether a series' times lie on a regular step, and on which of its steps each lies."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from renyinp.applied.inputs.observations.opening_hours import with_opening_hours
from renyinp.applied.inputs.observations.steps import DAY, HOUR, WEEK, Step, Times, as_date

TIMES_FOR_AN_OWN_STEP = 3
TOLERANCE = 0.12
"""How far a time may stray from its step, in steps, as a logger's or a meter reader's do."""
_MOVED = 0.3
_MOSTLY = 0.6
"""A holiday or a weekend may move a date this far, where this share of the dates are exactly on their steps."""
_LONG = 200
_SPARSEST = 0.01
"""The least share of its steps that a series' opening hours may be."""
_MICROSECOND = 1e-6
_COMPARED = 9
_YEARS_OF_A_CALENDAR = (-6.1e10, 2.5e11)


class Lattice(NamedTuple):
    step: Step
    places: np.ndarray
    """The step of each time, counted so that the last is 0. Closed steps are counted too."""


class _Fit(NamedTuple):
    lattice: Lattice
    filled: float
    """The share of the open steps that have a time."""
    exact: float
    """The share of the times that are exactly on their steps."""


def lattice_of(times: Times, kind: str) -> Lattice | None:
    """The regular step of sorted times of a column's `kind`. None if they are irregular, repeat, or are sparse.

    >>> times = np.array([1.0, 1.5, 2.0, 3.0])
    >>> lattice_of(Times(times, times), "number").places.tolist()
    [-4, -3, -2, 0]
    """
    if kind == "category" or len(times.absolute) < 2 or np.diff(times.absolute).min() <= 0:
        return None
    least_filled = 0.1 if len(times.absolute) >= _LONG else 0.5 if kind == "number" else 0.25
    fits = []
    for step in _likely_steps(times, kind):
        if (fit := _fit(step, times, kind)) and fit.filled >= least_filled:
            if fit.exact == 1 and fit.filled >= 0.5:
                return fit.lattice
            fits.append(fit)
    if fits:
        return max(fits, key=lambda fit: (fit.filled, fit.exact * (fit.exact >= _MOSTLY))).lattice
    # Mondays and Thursdays are three and four days apart, and never one.
    fit = _fit(longest_step([times], kind), times, kind) if kind == "date" else None
    is_kept_to = fit and (fit.lattice.step.closed or fit.lattice.step.calendar) and fit.filled >= 0.5
    return fit.lattice if fit and is_kept_to else None


def longest_step(series: Sequence[Times], kind: str) -> Step:
    """The longest step on which all the times of some series lie, each from its own start, however sparsely."""
    clocks = [np.unique(times.local) for times in series]
    if kind != "date" or any(np.ptp(times % DAY) for times in clocks):
        microseconds = _common_divisor([times.absolute / _MICROSECOND for times in series])
        on_the_clock = _common_divisor([times / _MICROSECOND for times in clocks])
        return Step(round(max(microseconds, on_the_clock) * _MICROSECOND, 6), on_the_clock > microseconds)
    for calendar in _monthly_calendars(np.unique(np.concatenate(clocks))):
        counts = [Step.on(calendar).count(times[0], times) for times in clocks]
        if not any((each % 1).any() for each in counts):
            return Step.on(calendar, _common_divisor(counts))
    return Step(DAY * _common_divisor([times / DAY for times in clocks]), follows_the_clock=True)


def _likely_steps(times: Times, kind: str) -> Iterator[Step]:
    """The steps that some times may lie on. The commonest come first, since a few dates may suit several."""
    gaps = np.diff(times.absolute)
    if kind == "number":
        steps = (gaps / _shortest(gaps).mean()).round().sum()
        yield Step(float(f"{gaps.sum() / steps:.10g}"))
        return
    length = max(round(float(np.median(_shortest(gaps))), 6), _MICROSECOND)
    if length > WEEK and abs(length / DAY - round(length / DAY)) <= HOUR / DAY:
        length = DAY * round(length / DAY)
    if kind == "duration":
        yield Step(length)
        return
    if length > 3 * WEEK:
        yield from (_multiple_of(calendar, times) for calendar in _monthly_calendars(times.local))
    if (local_gaps := np.diff(times.local)).min() > 0:
        yield Step(max(round(float(np.median(_shortest(local_gaps))), 6), _MICROSECOND), follows_the_clock=True)
    yield Step(length)
    if length > DAY:
        yield from (_multiple_of(calendar, times) for calendar in _other_calendars(times.local))


def _fit(step: Step, times: Times, kind: str) -> _Fit | None:
    own = step.among(times)
    counts = step.count(own[-1], own)
    gaps = np.diff(counts).round()
    if gaps.min() < 1 or gaps.mean() > 1 / _SPARSEST:
        return None
    places = np.append(-gaps[::-1].cumsum()[::-1], 0).astype(np.int64)
    strays = counts - places
    off = np.abs(strays if step.calendar else strays - np.median(strays))
    exact = float((off * step.length < 2 * _MICROSECOND).mean())
    is_near = np.abs(np.diff(strays)).max() <= TOLERANCE and (step.calendar is None or off.max() <= _MOVED)
    if not (is_near or (kind == "date" and exact >= _MOSTLY and off.max() <= _MOVED and step.length >= WEEK)):
        return None

    steps = -int(places[0])
    if kind == "date" and step.follows_the_clock and step.calendar is None:
        step = with_opening_hours(step, own[-1], places) if steps > len(gaps) else step
        if not step.closed and not _keeps_to_the_clock(step.length, times):
            return None
        steps = -step.until(own[-1], own[0]) if step.closed else steps
    return _Fit(Lattice(step, places), len(gaps) / max(steps, len(gaps)), exact)


def _keeps_to_the_clock(length: float, times: Times) -> bool:
    """Whether a step follows local time. Days do, and shifts that start at midnight or kept to changed clocks."""
    has_changed = np.ptp(times.local - times.absolute) > 1
    is_a_shift = length > HOUR and DAY % length == 0 and (has_changed or times.local[-1] % length == 0)
    return bool(length % DAY == 0 or is_a_shift)


def _monthly_calendars(times: np.ndarray) -> list[pd.offsets.BaseOffset]:
    """The pandas offsets for a month's first day, its last, and the latest date's day, if any date is on them."""
    if times[0] < _YEARS_OF_A_CALENDAR[0] or times[-1] > _YEARS_OF_A_CALENDAR[1]:
        return []
    dates = [as_date(time) for time in times[-_COMPARED:]]
    # February cuts the 30th short.
    day = max(date.day for date in dates) if dates[-1].is_month_end else dates[-1].day
    calendars = [pd.offsets.MonthBegin(), pd.offsets.MonthEnd(), pd.DateOffset(months=1, day=day)]
    return [each for each in calendars if any(map(each.is_on_offset, dates))]


def _other_calendars(times: np.ndarray) -> list[pd.offsets.BaseOffset]:
    """The pandas offsets that fit most of the latest dates."""
    if times[0] < _YEARS_OF_A_CALENDAR[0] or times[-1] > _YEARS_OF_A_CALENDAR[1]:
        return []
    offsets = pd.offsets
    dates = [as_date(time) for time in times[-_COMPARED:]]
    calendars: list[pd.offsets.BaseOffset] = [offsets.BMonthEnd(), offsets.BMonthBegin()]
    for day in sorted({date.day for date in dates if 1 < date.day < 28}):
        calendars += [offsets.SemiMonthEnd(day_of_month=day), offsets.SemiMonthBegin(day_of_month=day)]
    for weekday in sorted({date.weekday() for date in dates}):
        calendars += [offsets.WeekOfMonth(week=week, weekday=weekday) for week in range(4)]
        calendars += [offsets.LastWeekOfMonth(weekday=weekday)]  # type: ignore[arg-type]
    if not (np.diff(times) % WEEK).any() and np.diff(times).min() >= 13 * WEEK:
        weekday = dates[-1].weekday()
        calendars += [offsets.Easter()]
        calendars += [offsets.FY5253(weekday=weekday, startingMonth=month) for month in range(1, 13)]
        calendars += [
            offsets.FY5253Quarter(weekday=weekday, startingMonth=month, qtr_with_extra_week=quarter, variation=rule)  # type: ignore[call-arg]
            for month, quarter, rule in product(range(1, 13), (4, 1), ("nearest", "last"))
        ]
    return [each for each in [*calendars, offsets.BDay()] if 2 * sum(map(each.is_on_offset, dates)) > len(dates)]


def _multiple_of(calendar: pd.offsets.BaseOffset, times: Times) -> Step:
    """The multiple of a calendar's step that the times keep to, as a quarter is three months."""
    gaps = np.diff(Step.on(calendar).count(times.local[-1], times.local))
    return Step.on(calendar, max(1, round(np.median(_shortest(gaps)))))


def _shortest(gaps: np.ndarray) -> np.ndarray:
    """The gaps that are one step long. A holiday or a change of the clocks may leave a few that are shorter."""
    least = np.quantile(gaps, 0.25, method="lower")
    least = gaps.min() if gaps.min() < 0.6 * least else least
    return gaps[gaps <= (1 + 2 * TOLERANCE) * least]


def _common_divisor(series: Sequence[np.ndarray]) -> int:
    gaps = np.concatenate([np.diff(values.round().astype(np.int64)) for values in series])
    return int(np.gcd.reduce(gaps)) or 1
