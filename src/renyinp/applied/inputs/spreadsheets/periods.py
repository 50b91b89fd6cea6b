"""Months, quarters and weeks, as text such as 2020Q1 or numbers such as 202012. Each stands for its first day."""

import datetime
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

_YEAR = "(?P<year>[12][0-9]{3})"
_QUARTERS = [re.compile(f"{_YEAR}[-/: ]?q(?P<part>[1-4])"), re.compile(f"q(?P<part>[1-4])[-/ ]?{_YEAR}")]
_MONTH = re.compile(f"{_YEAR}[-: ]?m(?P<part>0?[1-9]|1[0-2])")
_WEEK = re.compile(f"{_YEAR}[- ]?w(?P<part>[0-5][0-9])")
LIKE_A_PERIOD = "|".join(re.sub(r"\?P<\w+>", "?:", each.pattern) for each in (*_QUARTERS, _MONTH, _WEEK))

_LEAST_SHARE = 1 / 12
"""Numbers that only happen to look like periods are scattered, and fill less than this of the time that they span."""


def first_day(period: str) -> str:
    """The first day of a quarter, a month or a week, in ISO form.

    >>> [first_day(period) for period in ("2020q2", "q2 2020", "2020m04", "2020-w15")]
    ['2020-04-01', '2020-04-01', '2020-04-01', '2020-04-06']
    """
    if week := _WEEK.fullmatch(period):
        try:
            return datetime.date.fromisocalendar(int(week["year"]), int(week["part"]), 1).isoformat()
        except ValueError:
            return period
    if month := _MONTH.fullmatch(period):
        return f"{month['year']}-{int(month['part']):02}-01"
    quarter = next(found for pattern in _QUARTERS if (found := pattern.fullmatch(period)))
    return f"{quarter['year']}-{3 * int(quarter['part']) - 2:02}-01"


class Packing(NamedTuple):
    """A way to write a period as one number: 202012, 2020.12 and 12.2020 are each a year and a part of it."""

    period: str
    parts_a_year: int
    decimals: int
    tail_digits: int
    """How many digits the second number takes, be it the part or the year."""
    year_first: bool = True

    def unpacked(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The years, the parts, and which of the numbers are such periods at all."""
        scaled = np.nan_to_num(numbers).clip(0, 1e9) * 10**self.decimals
        head, tail = np.divmod(scaled.round().astype(np.int64), 10**self.tail_digits)
        year, part = (head, tail) if self.year_first else (tail, head)
        exact = np.abs(scaled - scaled.round()) < 1e-4
        return year, part, exact & (year >= 1900) & (year < 2100) & (part >= 1) & (part <= self.parts_a_year)

    def explains(self, numbers: np.ndarray) -> bool:
        """Whether distinct numbers all have this form, and too neatly for chance."""
        year, part, fits = self.unpacked(numbers)
        # 1.2 and 2.2 would be the first two months of the year 2000.
        if not fits.all() or len(set(part)) < 2 or (year % 100 == 0).all():
            return False
        counts = year * self.parts_a_year + part
        share = len(counts) / (np.ptp(counts) + 1)
        years = len(set(year))
        if self.period != "month":
            return years > 1 and len(set(part)) > 2 and share >= 0.5
        # Within one year, 2020.01 and 2020.02 may as well be measurements.
        return share >= _LEAST_SHARE and (years > 1 or not (self.decimals and self.year_first))


_MONTHS = Packing("month", 12, 0, 2), Packing("month", 12, 2, 2), Packing("month", 12, 4, 4, year_first=False)
_OTHERS = Packing("week", 53, 0, 2), Packing("quarter", 4, 0, 1), Packing("quarter", 4, 1, 1)


def packed_period(text: pd.Series) -> str | None:
    """The period, "month", "week" or "quarter", that a column of bare numbers seems to count, if any."""
    numbers = np.unique(_bare_numbers(text))
    return next((packing.period for packing in (*_MONTHS, *_OTHERS) if packing.explains(numbers)), None)


def packed_months(text: pd.Series) -> pd.Series:
    """The first days of those cells that are months as bare numbers, and of no others."""
    numbers = _bare_numbers(text)
    found: dict[int, str] = {}
    for packing in _MONTHS:
        year, month, fits = packing.unpacked(numbers)
        found |= {text.index[at]: f"{year[at]}-{month[at]:02}-01" for at in np.flatnonzero(fits).tolist()}
    return pd.Series(found, dtype=text.dtype)


def _bare_numbers(text: pd.Series) -> np.ndarray:
    return pd.to_numeric(text.astype(object), errors="coerce").to_numpy(np.float64)
