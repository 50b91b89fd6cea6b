"""The step between a series' times: a fixed length, or the days of a pandas offset such as month ends."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from renyinp.errors import InputError

MINUTE = 60
HOUR = 3600
DAY = 86_400
WEEK = 604_800
DAYS_A_YEAR = 365.2425
YEAR = DAYS_A_YEAR * DAY
MONTH = YEAR / 12
MINUTES_OF_A_WEEK = MINUTE * np.arange(WEEK // MINUTE)
"""The start of each minute of a week, in seconds from 1970, which began on a Thursday."""
SAME_DAY = pd.DateOffset(months=1)
"""The calendar that keeps to whichever day of the month a series has, or to the month's end."""
_FIRST_DECADE = 1
_LAST_DECADE = 998


class Times(NamedTuple):
    """Places on an axis. Dates are in seconds, and for any other axis the two are the same."""

    absolute: np.ndarray
    local: np.ndarray
    """The times as the local clock shows them."""


@dataclass(frozen=True)
class Step:
    """A series' step. The methods take and give the times that `among` picks, and `start` is a time of the series.

    >>> friday = np.datetime64("2022-12-30", "s").astype(float)
    >>> Step.on(pd.offsets.BMonthEnd()).after(friday, np.array([1, 4])).astype("datetime64[s]").astype("datetime64[D]")
    array(['2023-01-31', '2023-04-28'], dtype='datetime64[D]')
    """

    length: float
    """The usual length of a step."""
    follows_the_clock: bool = False
    """Whether steps are in local time, so that midnight stays midnight when the clocks change."""
    calendar: pd.offsets.BaseOffset | None = None
    every: int = 1
    """How many of the calendar's days make one step."""
    closed: bytes = b""
    """A flag for each of `MINUTES_OF_A_WEEK`, where an even step passes over some hours or days."""

    @classmethod
    def on(cls, calendar: pd.offsets.BaseOffset, every: int = 1) -> "Step":
        return cls(every * _usual_length(calendar), True, calendar, every)

    def among(self, times: Times) -> np.ndarray:
        return times.local if self.follows_the_clock else times.absolute

    def count(self, start: float, times: np.ndarray) -> np.ndarray:
        """The steps from `start` to each time, unrounded. Closed periods, such as weekends, are counted."""
        if self.calendar is None:
            return (times - start) / self.length
        days, first = self._days(start, times.min(initial=start), times.max(initial=start))
        return (np.interp(times, days, np.arange(len(days))) - first) / self.every

    def after(self, start: float, steps: np.ndarray) -> np.ndarray:
        """The times that are so many open steps after `start`."""
        if self.calendar is not None:
            ends = start + self.length * np.array([steps.min(initial=0), steps.max(initial=0)])
            days, first = self._days(start, *ends)
            if (places := first + self.every * steps).max(initial=0) >= len(days):
                raise InputError("the new rows would pass the year 9990; ask for fewer")
            return days[places.clip(0)]
        if self.closed:
            open_steps, cycle = self._open_steps(start)
            cycles, place = np.divmod(steps, len(open_steps))
            steps = cycles * cycle + open_steps[place]
        return start + steps * self.length

    def until(self, start: float, time: float) -> int:
        """The whole number of open steps from `start` that comes nearest to `time`, or to the last open one before."""
        steps = round(float(self.count(start, np.array([time]))[0]))
        if not self.closed:
            return steps
        open_steps, cycle = self._open_steps(start)
        cycles, place = divmod(steps, cycle)
        return cycles * len(open_steps) + int(open_steps.searchsorted(place, "right")) - 1

    def is_closed(self, times: np.ndarray) -> np.ndarray:
        if not self.closed:
            return np.zeros(len(times), bool)
        return np.frombuffer(self.closed, bool)[(times % WEEK // MINUTE).astype(int)]

    def _open_steps(self, start: float) -> tuple[np.ndarray, int]:
        """Which steps are open until the weekly pattern repeats, and how many that takes. The start always counts."""
        length = round(self.length)
        cycle = WEEK // int(np.gcd(length, WEEK))
        is_open = ~self.is_closed(start + length * np.arange(cycle))
        if is_open[0] or not is_open.any():
            return np.flatnonzero(is_open) if is_open[0] else np.arange(cycle), cycle
        # From a closed start, step 0 is the last open one before it.
        open_steps = np.flatnonzero(is_open)
        return np.append(open_steps[-1] - cycle, open_steps[:-1]), cycle

    def _days(self, start: float, first: float, last: float) -> tuple[np.ndarray, int]:
        """The calendar's days around a span, at the time of day of `start`, and the place of the one nearest to it."""
        calendar = self.calendar
        if calendar == SAME_DAY:
            day = as_date(start)
            calendar = pd.offsets.MonthEnd() if day.is_month_end else pd.DateOffset(months=1, day=day.day)
        decades = (np.array([first / YEAR - 2, last / YEAR + 2]) + 1970) // 10
        days = days_of(calendar, *decades.clip(_FIRST_DECADE, _LAST_DECADE).astype(int).tolist()) + start % DAY
        return days, int(np.abs(days - start).argmin())


def as_date(seconds: float) -> pd.Timestamp:
    return pd.Timestamp(np.datetime64(int(seconds // DAY), "D"))


def is_weekend(times: np.ndarray) -> np.ndarray:
    return ~np.is_busday((times // DAY).astype(np.int64).astype("datetime64[D]"))


@lru_cache(maxsize=4096)
def days_of(calendar: pd.offsets.BaseOffset, first_decade: int, last_decade: int) -> np.ndarray:
    """A calendar's days in some decades, in seconds. It is cached, since pandas lists most one date at a time."""
    if first_decade < last_decade:
        return np.concatenate([days_of(calendar, each, each) for each in range(first_decade, last_decade + 1)])
    start, end = (np.datetime64(f"{10 * each:04}-01-01", "s") for each in (first_decade, first_decade + 1))
    on_it = pd.Timestamp(start) - pd.DateOffset(months=1) + calendar
    days = pd.date_range(on_it, pd.Timestamp(end), freq=calendar, unit="s").to_numpy()
    return days[(days >= start) & (days < end)].astype(float)


def _usual_length(calendar: pd.offsets.BaseOffset) -> float:
    length = float(np.diff(days_of(calendar, 200, 200)).mean())
    half_months = round(2 * length / MONTH)
    return half_months * MONTH / 2 if abs(2 * length / MONTH - half_months) < 0.03 * half_months else length


def named_step(text: str, is_time: bool, column: str) -> Step:
    """The step that a user names, for a column of times or of plain numbers.

    >>> named_step("2 Weeks", True, "date").length / DAY, named_step("BQE", True, "date").length / MONTH
    (14.0, 3.0)
    """
    if not is_time:
        if not 0 < (length := pd.to_numeric(text, errors="coerce")) < np.inf:
            raise InputError(f"column {column!r} holds numbers, so the step must be a number above 0, not {text!r}")
        return Step(float(length))
    count, unit = re.fullmatch(r"\s*([0-9]{0,4})[ -]*(.*?)\s*", text, re.DOTALL).groups()  # type: ignore[union-attr]
    if (size := int(count or 1)) and (step := _step_of_a_unit(unit, size)):
        return step
    names = ", ".join(_UNITS)
    raise InputError(
        f"the step must be one of {names}, several as in '15 minutes', or pandas' name for it, not {text!r}"
    )


_UNITS = {
    "second": pd.offsets.Second(),
    "minute": pd.offsets.Minute(),
    "hour": pd.offsets.Hour(),
    "day": pd.offsets.Day(),
    "business-day": pd.offsets.BDay(),
    "week": pd.offsets.Day(7),
    "month": SAME_DAY,
    "month-end": pd.offsets.MonthEnd(),
    "quarter": 3 * SAME_DAY,
    "year": 12 * SAME_DAY,
}


def _step_of_a_unit(unit: str, size: int) -> Step | None:
    try:
        offset = _UNITS.get(re.sub("[ _]", "-", unit.lower()).removesuffix("s")) or to_offset(unit)
    except (ValueError, TypeError):
        return None
    if offset is None or offset.n < 1 or isinstance(offset, pd.offsets.BusinessHour):
        return None
    if isinstance(offset, pd.offsets.Day):
        return Step(size * offset.n * DAY, follows_the_clock=True)
    if isinstance(offset, pd.offsets.Tick):
        return Step(size * offset.nanos / 1e9) if offset.nanos >= 1000 else None
    if offset == pd.offsets.BDay() and size == 1:
        return Step(DAY, follows_the_clock=True, closed=is_weekend(MINUTES_OF_A_WEEK).tobytes())
    return Step.on(offset.base, size * offset.n)
