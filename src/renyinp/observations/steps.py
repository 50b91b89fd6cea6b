"""The step by which a series of dates goes on: hours, days, business days, months or their ends."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from renyinp.observations.lattice import DAY, MONTH

TIMES_FOR_AN_OWN_STEP = 3
_LEAST_BUSINESS_DAYS, _LEAST_WEEKS = 8, 6


class Step(NamedTuple):
    """Times are in seconds: on the local clock if the step `follows_the_clock`, and otherwise in UTC."""

    unit: Literal["millisecond", "day", "business day", "month"]
    size: int = 1
    day_of_month: int = 0
    """Counted from 0, or 30 for a month's end. A shorter month gives its last day. −1 keeps the start's day."""
    open_days: str = "1111100"
    """Which are business days, from Monday."""

    @property
    def follows_the_clock(self) -> bool:
        """Midnight stays midnight when the clocks change, but an hour stays an hour."""
        return self.unit != "millisecond"

    @property
    def seconds(self) -> float:
        """Its usual length."""
        return self.size * {"millisecond": 1e-3, "day": DAY, "business day": DAY, "month": MONTH}[self.unit]

    def after(self, start: float, steps: np.ndarray) -> np.ndarray:
        """The times that are so many steps after one of the series' own."""
        if self.unit == "millisecond":
            return start + steps * self.size / 1000
        day = _days(np.array(start))
        if self.unit == "day":
            days = day + steps * self.size
        elif self.unit == "business day":
            days = np.busday_offset(day, steps, roll="forward", weekmask=self.open_days)
        else:
            month = day.astype("datetime64[M]")
            own_day = 30 if day == _in_month(month, 30) else int((day - month).astype(int))
            days = _in_month(month + steps * self.size, own_day if self.day_of_month < 0 else self.day_of_month)
        return days.astype(np.int64) * DAY + start % DAY

    def steps_between(self, start: float, time: float) -> int:
        """The whole number of steps from `start` that comes nearest to `time`."""
        if self.unit == "business day":
            return int(
                np.busday_count(_days(np.array(start)), _days(np.array(time - start % DAY + DAY / 2)), self.open_days)
            )
        return round((time - start) / self.seconds)


def step_of(local: Sequence[np.ndarray], utc: Sequence[np.ndarray]) -> Step:
    """The longest step on which all of some series lie, each from its own start. Their times are sorted.

    >>> ends = np.array(["2024-01-31", "2024-02-29", "2024-04-30"], "datetime64[s]").astype(float)
    >>> step = step_of([ends], [ends])
    >>> str(step.after(ends[-1], np.array(1)).astype("datetime64[s]"))
    '2024-05-31T00:00:00'
    """
    days = [_days(times) for times in local]
    has_a_gap = any(times[0] < times[-1] for times in utc)
    if not all(np.ptp(times % DAY) == 0 for times in local):
        return Step("millisecond", _common_divisor([(1000 * times).round() for times in utc]))
    every_day = np.concatenate(days)
    months = every_day.astype("datetime64[M]")
    latest = int((every_day - months).astype(int).max())
    for day_of_month in (30, latest) if has_a_gap else (0, 30):
        if (every_day == _in_month(months, day_of_month)).all():
            return Step("month", _common_divisor([each.astype("datetime64[M]") for each in days]), day_of_month)
    size = _common_divisor(days)
    # A few dates may all be weekdays by chance.
    if size == 1 and np.is_busday(every_day).all() and len(np.unique(every_day)) >= _LEAST_BUSINESS_DAYS:
        return Step("business day")
    weekdays = np.bincount((np.unique(every_day).astype(np.int64) + 3) % 7, minlength=7)
    if size == 1 and weekdays.min() == 0 and weekdays[weekdays > 0].min() >= _LEAST_WEEKS:
        return Step("business day", open_days="".join(str(int(count > 0)) for count in weekdays))
    return Step("day", size)


def _days(seconds: np.ndarray) -> np.ndarray:
    return (seconds // DAY).astype(np.int64).astype("datetime64[D]")


def _in_month(months: np.ndarray, day_of_month: int) -> np.ndarray:
    return np.minimum(months.astype("datetime64[D]") + day_of_month, (months + 1).astype("datetime64[D]") - 1)


def _common_divisor(series: Sequence[np.ndarray]) -> int:
    gaps = np.concatenate([np.diff(values.astype(np.int64)) for values in series])
    return int(np.gcd.reduce(gaps)) or 1
