"""A country's holidays, as further inputs of a series."""

import re
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd

from renyinp.errors import InputError
from renyinp.observations.steps import DAY

_YEARS = range(1950, 2100)
_AROUND = (-1, 0, 1)
_WEEKEND = (2, 3)
"""Days are counted from a Thursday."""
OF_ANY_HOLIDAY = len(_AROUND) + 2
"""So many flags come first."""
_STANDING_IN = re.compile(r" \((observed|estimated)[^)]*\)")


@dataclass(frozen=True)
class Holidays:
    """Each holiday has flags for its step, for those on either side, for a weekend, and for being held on two days.

    So has any holiday, which speaks for one that a series hasn't met. A series in hours has only that kind, as its
    effects are learned from less than a year.
    """

    place: str
    step: float
    """That of the series, in seconds."""
    in_blank_rows: bool = True
    """Without it, a forecast is of ordinary days."""

    def __post_init__(self) -> None:
        days_by_holiday(self.place)

    @cached_property
    def count(self) -> int:
        return self.flags(np.zeros(1)).shape[1]

    def flags(self, local_times: np.ndarray) -> np.ndarray:
        """As [times, flags].

        >>> christmas = pd.Timestamp("2024-12-25 09:00").timestamp()
        >>> Holidays("US", 3600).flags(christmas + DAY * np.arange(-2, 3))[:, :3].tolist()
        [[0, 0, 0], [0, 0, 1], [0, 1, 0], [1, 0, 0], [0, 0, 0]]
        """
        named = list(days_by_holiday(self.place).values())
        calendars = [np.sort(np.concatenate(named)), *(named if self.step > 0.9 * DAY else [])]
        span = max(1, round(self.step / DAY))
        days = np.floor(local_times / DAY)[:, None]
        starts = days + span * np.array(_AROUND)
        is_a_weekend = (span == 1) & np.isin(days % 7, _WEEKEND)
        columns = []
        for calendar in calendars:
            around = calendar.searchsorted(starts + span) > calendar.searchsorted(starts)
            columns += [around, around[:, 1:2] & is_a_weekend, around[:, 1:2] & (around[:, :1] | around[:, 2:])]
        return np.hstack(columns) * 1


@cache
def days_by_holiday(place: str) -> dict[str, np.ndarray]:
    """Counted from 1970. A day off that stands in for a holiday counts as that one. Easter is always among them."""
    import holidays

    country, _, region = place.strip().upper().partition("-")
    countries = holidays.list_supported_countries()
    if country not in countries or (region and region not in countries[country]):
        regions = f"{country} has {', '.join(countries[country]) or 'none'}" if country in countries else "as in DE-BY"
        raise InputError(
            f"--holidays needs a country's code such as US, or that and a region ({regions}); not {place!r}"
        )
    calendar = holidays.country_holidays(country, region or None, _YEARS, language="en_US")
    dates: dict[str, set] = {
        "Easter Sunday": {(pd.Timestamp(year, 1, 1) + pd.offsets.Easter()).date() for year in _YEARS}
    }
    for date in calendar:
        for name in calendar.get_list(date):
            dates.setdefault(_STANDING_IN.sub("", name), set()).add(date)
    # One that was held only once can't be learned, but still counts as a holiday.
    once = {date for own in dates.values() if len(own) == 1 for date in own}
    dates = {name: own for name, own in dates.items() if len(own) > 1} | {"others": once}
    return {name: np.array(sorted(own), "datetime64[D]").astype(int) for name, own in sorted(dates.items())}
