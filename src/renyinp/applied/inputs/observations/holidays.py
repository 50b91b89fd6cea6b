"""A country's holidays, as further inputs of a series."""

import re
import warnings
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache, cached_property

import numpy as np
import pandas as pd

from renyinp.applied.inputs.observations.steps import DAY, WEEK, Step, is_weekend
from renyinp.errors import InputError
from renyinp.method.records import Record

OF_ANY_HOLIDAY = 5
"""How many flags a holiday has. The flags for any holiday come first, and then those of each named one."""
ON_A_HOLIDAY = 1
"""The position, among a holiday's flags, of the one for its own step."""
_YEARS = range(1950, 2100)
_REMARK = re.compile(r" \((observed|estimated)[^)]*\)")
_LONGEST_BREAK = 7
"""Days of one holiday, and its days in lieu, lie no further apart."""
_NEARBY = sorted(map(timedelta, range(-_LONGEST_BREAK, _LONGEST_BREAK + 1)), key=abs)
_PERIOD_ENDS = (pd.offsets.MonthEnd, pd.offsets.BMonthEnd, pd.offsets.SemiMonthEnd)


class HolidayCalendar(Record):
    """The holidays of one place. A fitted model keeps it, since the `holidays` package renames and adds to them."""

    days: dict[str, tuple[int, ...]]
    """The sorted days of each holiday, counted from 1970."""
    years: tuple[int, int]
    """The first and the last year in which all the holidays are known."""


@dataclass(frozen=True)
class Holidays:
    """Five flags for each holiday: its step, the steps on either side, a weekend, and being held on two steps.

    In months, a holiday belongs to the month where it starts, and the fourth flag moves the share of it that runs on.
    The same flags for any holiday come first, and speak for one that a series hasn't met. A series in hours has only
    those, as its effects are learned from less than a year.
    """

    place: str
    calendar: HolidayCalendar
    steps: list[Step]
    """The step of each series."""
    in_blank_rows: bool = True
    """Whether rows with no output get flags too. If not, a forecast is of ordinary days."""

    @cached_property
    def count(self) -> int:
        return OF_ANY_HOLIDAY * (len(self._days) if any(map(_tells_holidays_apart, self.steps)) else 1)

    def flags(self, series: np.ndarray, local_times: np.ndarray) -> np.ndarray:
        """The flags at some times of one series, as [times, flags]. `series` has its number for each time.

        >>> times = pd.Timestamp("2024-12-25 09:00").timestamp() + DAY * np.arange(-2, 3)
        >>> hourly = Holidays("US", calendar_of("US"), [Step(3600)])
        >>> hourly.flags(np.zeros(5, int), times)[:, :3].astype(int).tolist()
        [[0, 0, 0], [0, 0, 1], [0, 1, 0], [1, 0, 0], [0, 0, 0]]
        """
        step = self.steps[series[0]] if len(series) else Step(DAY)
        edges = _edges(step, local_times)
        flags = np.zeros((len(local_times), self.count // OF_ANY_HOLIDAY, OF_ANY_HOLIDAY))
        for at, days in enumerate(self._days if _tells_holidays_apart(step) else self._days[:1]):
            starts = days[np.diff(days, prepend=-np.inf) > _LONGEST_BREAK] if _is_in_months(step) else days
            after, on, before = (np.diff(starts.searchsorted(edges)) > 0).T
            if _is_in_months(step):
                off_its_step = _shares_within(days, starts, edges) - on
            else:
                follows_a_closed_day = after & ~np.isin(edges[:, 0], days) & bool(step.closed)
                off_its_step = follows_a_closed_day | (on & is_weekend(local_times) & (step.length < 2 * DAY))
            flags[:, at] = np.column_stack([after, on, before, off_its_step, on & (after | before)])
        return flags.reshape(len(local_times), self.count)

    @cached_property
    def _days(self) -> list[np.ndarray]:
        """The days of all holidays together, and then those of each holiday."""
        named = [np.array(days, int) for days in self.calendar.days.values()]
        return [np.unique(np.concatenate(named)), *named]


def _tells_holidays_apart(step: Step) -> bool:
    return step.length > 0.9 * DAY


def _is_in_months(step: Step) -> bool:
    return step.length > 4 * WEEK


def _shares_within(days: np.ndarray, starts: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """For each time, the share of the days of a holiday that fall in its step, up to 1."""
    occasions = starts.searchsorted(days, "right")
    passed = np.append(0, np.cumsum(1 / np.bincount(occasions)[occasions]))[days.searchsorted(edges)]
    return (passed[:, 2] - passed[:, 1]).clip(max=1).round(6)


def _edges(step: Step, times: np.ndarray) -> np.ndarray:
    """The first days of the step before each time, of its own, of the next, and of the one after that.

    A date is the start of its step, but any date of a month stands for that month. A step lasts a day at least.
    """
    if step.calendar is not None:
        is_an_end = isinstance(step.calendar, _PERIOD_ENDS)
        places = step.count(times[0], times).round().astype(int)[:, None] + np.arange(-1, 3)
        dates = step.after(times[0], places - is_an_end).astype("datetime64[s]")
        periods = dates.astype("datetime64[M]" if _is_in_months(step) else "datetime64[D]")
        return (periods + int(is_an_end)).astype("datetime64[D]").astype(int)
    span = max(1, round(step.length / DAY))
    days = (times // DAY).astype(int).astype("datetime64[D]")
    # The closed minutes start on a Thursday, and NumPy's week on a Monday.
    is_open = np.roll(~np.frombuffer(step.closed or bytes(7), bool).reshape(7, -1).all(1), 3).tolist()
    previous = np.busday_offset(days, -span, "forward", is_open)
    following = np.busday_offset(days + span - 1, span, "backward", is_open)
    return np.column_stack([previous, days, days + span, following + 1]).astype(int)


@cache
def calendar_of(place: str, joins_days_in_lieu: bool = True) -> HolidayCalendar:
    """A place's holidays from the `holidays` package, with Easter. Format 4 keeps days in lieu apart, by name."""
    listed, years = _listed(place, observed=True)
    proper = _listed(place, observed=False)[0] if joins_days_in_lieu else listed
    dates = defaultdict(set)
    dates["Easter Sunday"] = {(pd.Timestamp(year, 1, 1) + pd.offsets.Easter()).date() for year in _YEARS}
    for day, names in listed.items():
        for name in names:
            # A day in lieu joins the holiday that it names, or else the nearest.
            nearby = [each for gap in _NEARBY for each in proper.get(day + gap, ())]
            dates[name if name in nearby else min(nearby or [name], key=lambda each: each not in name)].add(day)
    # One that was held only once can't be learned, but still counts as a holiday.
    once = {day for own in dates.values() if len(own) == 1 for day in own}
    named = {name: own for name, own in dates.items() if len(own) > 1} | {"others": once}
    days = {name: np.array(sorted(named[name]), "datetime64[D]").astype(int).tolist() for name in sorted(named)}
    return HolidayCalendar(days=days, years=(min(years, default=0), max(years, default=0)))


def _listed(place: str, observed: bool) -> tuple[dict[date, list[str]], list[int]]:
    """The names of each day's holidays, and the years that the package knows in full."""
    import holidays

    country, _, region = place.partition("-")
    countries = holidays.list_supported_countries()
    regions = {name.upper(): name for name in countries.get(country, ())}
    if country not in countries or (region and region not in regions):
        choices = f"{country} has {', '.join(regions.values()) or 'none'}" if country in countries else "as in DE-BY"
        raise InputError(
            f"--holidays needs a country's code such as US, or that and a region ({choices}); not {place!r}"
        )
    listed: dict[date, list[str]] = {}
    years = []
    for year in _YEARS:
        # The package warns of a year for which it lacks some holidays.
        with warnings.catch_warnings(record=True, action="always") as gaps:
            warnings.simplefilter("ignore", DeprecationWarning)
            own = holidays.country_holidays(country, regions.get(region), year, False, observed, language="en_US")
        listed |= {day: [_REMARK.sub("", name) for name in own.get_list(day)] for day in own}
        years += [year] if own and not gaps else []
    return listed, years
