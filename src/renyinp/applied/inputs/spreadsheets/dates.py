"""From a column of dates or durations, as they were typed, to seconds."""

import calendar
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from renyinp.applied.inputs.spreadsheets.cells import distinct_cells, first_cell, is_filled, matches, tidy_text
from renyinp.applied.inputs.spreadsheets.compact_dates import compact_seconds, serial_seconds
from renyinp.applied.inputs.spreadsheets.periods import LIKE_A_PERIOD, first_day, packed_months
from renyinp.applied.inputs.spreadsheets.spelling import Habits, Spelling
from renyinp.applied.inputs.spreadsheets.zones import CLOCK, ZONE_NAME, Zones, unix_seconds, without_zones
from renyinp.errors import InputError, notify

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = f"(?:{'|'.join(_MONTHS)})[a-z]*"
_TIME = "(?P<time>(?:[ t,].*)?)"
_THREE_NUMBERS = (
    f"(?P<first>[0-9]{{1,2}})(?P<mark>[-/.]) ?(?P<second>[0-9]{{1,2}})[-/.] ?(?P<third>[0-9]{{4}}|[0-9]{{2}}){_TIME}"
)
_DAY_MONTH_YEAR = f"(?P<day>[0-9]{{1,2}})[-/ ](?P<month>{_MONTH})[-/ ](?P<year>[0-9]{{2}}){_TIME}"
_MONTH_YEAR = f"(?P<month>{_MONTH})[-/ ]'?(?P<year>[0-9]{{2}})"
_FORMS = (
    r"[0-9]{4}(?:[-/.][0-9]{1,2}[-/.][0-9]{1,2}(?:[ t].*)?|[-/][0-9]{1,2})",
    r"[0-9]{1,2}[-/][0-9]{4}",
    rf".*\b{_MONTH}\b.*\b[0-9]{{4}}\b.*|[0-9]{{4}}[-/ ]{_MONTH}\b.*",
    f"{CLOCK}(?: ?(?:z|utc|gmt|[+-]).*)?",
    _THREE_NUMBERS,
    _DAY_MONTH_YEAR,
    _MONTH_YEAR,
    LIKE_A_PERIOD,
)
_UNLIKELY_YEAR = 2050
_PIVOT = 69
"""By the custom of C's strptime, two digits are a year from 1969 to 2068."""
_CLEAR_GAP = 20


class Instants(NamedTuple):
    seconds: np.ndarray
    """Unix times, with NaN for a missing one. A time of day alone falls on 1 January 1970."""
    zones: Zones
    habits: Habits


@dataclass(frozen=True)
class _Distinct:
    """A column, with the number of each cell's text among the distinct ones, which are each read once."""

    column: pd.Series
    codes: np.ndarray

    def first(self, texts: pd.Index) -> str:
        """The column's first cell with one of these texts, for a message."""
        return first_cell(self.column, np.isin(self.codes, texts))


def looks_like_dates(text: pd.Series) -> np.ndarray:
    return np.any([matches(text, form) for form in _FORMS], 0)


def to_moments(column: pd.Series, spelling: Spelling) -> Instants:
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind == "M":
        moments = pd.Series(pd.DatetimeIndex(column))
        seconds = unix_seconds(moments)
        zone = moments.dt.tz
        offsets = unix_seconds(moments.dt.tz_localize(None)) - seconds if zone else np.full(len(column), np.nan)
        return Instants(seconds, Zones(offsets.round(), zone), Habits(year=_typical_year(seconds)))

    # A typed date among other cells becomes its ISO text, which can mean only one thing.
    cells, places = distinct_cells(column)
    codes, texts = pd.factorize(tidy_text(cells))
    codes = codes[places]
    distinct = _Distinct(column, codes)
    text = pd.Series(texts)
    if (named := matches(text, ZONE_NAME)).any():
        raise InputError(f"{distinct.first(text.index[named])}, whose zone has only a name; write it as +01:00 is")
    local, offsets = without_zones(text)
    iso, order = _year_first(local, distinct, spelling)
    seconds = _parsed(iso) - np.nan_to_num(offsets)
    for read in (compact_seconds, serial_seconds):
        if (left := np.isnan(seconds) & is_filled(text)).any():
            seconds[left] = read(text[left])
    if (bad := np.isnan(seconds) & is_filled(text)).any():
        raise InputError(f"{distinct.first(text.index[bad])}, which is not a date such as 2024-03-31 or 31 March 2024")
    # A long column with no zones needs no memory for them.
    zones = Zones(np.broadcast_to(np.nan, len(codes)) if np.isnan(offsets).all() else offsets[codes])
    return Instants(seconds[codes], zones, Habits(dates=order, year=_typical_year(seconds)))


def to_durations(column: pd.Series) -> np.ndarray:
    """A column of durations, in seconds."""
    if column.dtype.kind == "m":
        return column.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    text = tidy_text(column)
    # A bare number has no unit.
    with_unit = text.astype(object).where(matches(text, ".*[a-df-z:].*"))
    seconds = pd.to_timedelta(with_unit, errors="coerce").dt.total_seconds().to_numpy(np.float64)
    if (bad := np.isnan(seconds) & is_filled(text)).any():
        raise InputError(f"{first_cell(column, bad)}, but the model was fitted to durations, such as '3 days'")
    return seconds


def _year_first(text: pd.Series, distinct: _Distinct, spelling: Spelling) -> tuple[pd.Series, str | None]:
    """Each date in a form that pandas can't misread, or else empty; and the order of day and month, if it was found."""
    dated = looks_like_dates(text)
    iso = text.where(dated, "").astype(object)
    iso.update(packed_months(text[~dated]))
    iso.update("1970-01-01 " + text[matches(text, CLOCK)])
    iso.update(text[matches(text, LIKE_A_PERIOD)].map(first_day))

    numeric, order = _in_order(_fields(text, _THREE_NUMBERS), distinct, spelling)
    named = _fields(text, _DAY_MONTH_YEAR)
    if spelling.date_order == "ymd":
        named = named.rename(columns={"day": "year", "year": "day"})
    months = _fields(text, _MONTH_YEAR).assign(day="1", time="")
    for fields in (named, months):
        fields["month"] = [str(_MONTHS.index(name[:3]) + 1) for name in fields.month]
    if len(months) and not (spelling.date_order or spelling.remembered.dates):
        _check_months_are_not_days(months, distinct)
    found = [fields for fields in (numeric, named, months) if len(fields)]
    if found:
        fields = pd.concat(found)
        year = _with_centuries(fields.year, distinct, spelling)
        iso.update(year + "-" + fields.month.str.zfill(2) + "-" + fields.day.str.zfill(2) + fields.time.str.lstrip(","))
    return iso, order


def _fields(text: pd.Series, pattern: str) -> pd.DataFrame:
    return text[matches(text, pattern)].astype(object).str.extract(f"^{pattern}$")


def _in_order(fields: pd.DataFrame, distinct: _Distinct, spelling: Spelling) -> tuple[pd.DataFrame, str | None]:
    """Name the three numbers of dates such as 03/04/24. A day past the 12th gives their order away."""
    if fields.empty:
        return fields, spelling.date_order
    order = spelling.date_order
    first = fields["first"].astype(int)
    second = fields["second"].astype(int)
    remembered = spelling.remembered.dates
    short = fields.third.str.len() == 2
    day_first = fields.index[first > 12]
    month_first = fields.index[second > 12]
    if order is None and remembered == "ymd" and short.all():
        order = remembered
    if order is None:
        if (dashed := short & (fields.mark == "-")).any() and remembered is None:
            where = distinct.first(fields.index[dashed])
            raise InputError(f"{where}, whose year may come first or last; give --dates dmy, mdy or ymd")
        if len(day_first) and len(month_first):
            one = distinct.first(day_first)
            other = distinct.first(month_first)
            raise InputError(f"{one} with the day first, but {other} with the month first")
        order = "dmy" if len(day_first) else "mdy" if len(month_first) else None if remembered == "ymd" else remembered
        if order is None and (first != second).any():
            where = distinct.first(fields.index[first != second])
            raise InputError(f"{where}, whose day or month may come first; give --dates dmy or --dates mdy")
    names = [{"d": "day", "m": "month", "y": "year"}[letter] for letter in order or "dmy"]
    return fields.rename(columns=dict(zip(("first", "second", "third"), names, strict=True))), order


def _check_months_are_not_days(fields: pd.DataFrame, distinct: _Distinct) -> None:
    """Refuse Jan-20 as a month if the column fills a run of days better than a run of months."""
    month, number = (fields[name].astype(int).to_numpy() for name in ("month", "year"))
    if ((number < 1) | (number > [calendar.monthrange(2000, each)[1] for each in month.tolist()])).any():
        return
    if _span(31 * month + number, 31 * 12) < np.ptp(12 * number + month):
        raise InputError(
            f"{distinct.first(fields.index)}, which may be a month of a year or a day of a month; "
            "write its year in full or, if it is a month, give --dates mdy"
        )


def _span(positions: np.ndarray, cycle: int) -> int:
    """The shortest stretch of a circle that holds all the positions."""
    ordered = np.unique(positions)
    return cycle - int(np.diff(ordered, append=ordered[0] + cycle).max())


def _with_centuries(year: pd.Series, distinct: _Distinct, spelling: Spelling) -> pd.Series:
    short = year[year.str.len() < 4]
    near = spelling.remembered.year
    if short.empty:
        return year
    full = _full_years(short.astype(int).to_numpy(), near)
    if full is None:
        raise InputError(f"{distinct.first(short.index)}, whose century can't be told; write years with four digits")
    if near is None and full.max() >= _UNLIKELY_YEAR:
        notify(f"{distinct.first(short.index[full == full.max()])}, read as {full.max()}; if not so, write four digits")
    return year.mask(year.str.len() < 4, pd.Series(full, short.index).astype(str))


def _parsed(iso: pd.Series) -> np.ndarray:
    upper = iso.str.upper()
    seconds = unix_seconds(pd.to_datetime(upper, utc=True, format="ISO8601", errors="coerce"))
    # The free parser, which reads names of months, would swap a month of 13 with its day.
    left = np.isnan(seconds) & is_filled(iso) & ~matches(iso, "[0-9]{4}[-/.](?:1[3-9]|[2-9][0-9]).*")
    if left.any():
        seconds[left] = unix_seconds(pd.to_datetime(upper[left], utc=True, format="mixed", errors="coerce"))
    return seconds


def _typical_year(seconds: np.ndarray) -> int | None:
    known = seconds[~np.isnan(seconds)]
    return 1970 + int((known.min() + known.max()) / 2 // (365.25 * 86_400)) if len(known) else None


def _full_years(years: np.ndarray, near: int | None) -> np.ndarray | None:
    """Two-digit years in full, close together and around `near` if given. None if their century is ambiguous.

    >>> [_full_years(np.array(years), None).tolist() for years in ([68, 69], [99, 0], [20, 24])]
    [[1968, 1969], [1999, 2000], [2020, 2024]]
    """
    first = _first_year(np.unique(years)) if near is None else near - 50
    return None if first is None else first + (years - first) % 100


def _first_year(years: np.ndarray) -> int | None:
    """The first of the hundred years that some lie in: 1969, or after their widest gap if that would split them."""
    before = years[years < _PIVOT]
    after = years[years >= _PIVOT]
    if not len(before) or not len(after) or after.min() - before.max() >= _CLEAR_GAP:
        return 1900 + _PIVOT
    gaps = (years - np.roll(years, 1)) % 100
    second, widest = np.sort(gaps)[-2:]
    return 1900 + int(years[gaps.argmax()]) if widest >= max(_CLEAR_GAP / 2, 2 * second) else None
