"""From a column of dates as they were typed to moments."""

import numpy as np
import pandas as pd

from renyinp.errors import InputError, unknown
from renyinp.tabular.numbers import place, tidied

ORDERS = ("dmy", "mdy", "ymd")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR_LAST = r"^([0-9]{1,2})([-/.]) ?([0-9]{1,2})[-/.] ?([0-9]{4}|[0-9]{2})((?:[ t,].*)?)$"
_CLOCK = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?(?: ?[ap]m)?"
COMPACT = "(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])"
LIKE_A_DATE = "|".join(
    [
        _YEAR_LAST.strip("^$").replace("(", "(?:").replace("(?:?:", "(?:"),
        r"[0-9]{4}(?:[-/.][0-9]{1,2}[-/.][0-9]{1,2}(?:[ t].*)?|[-/][0-9]{1,2})",
        r"[0-9]{1,2}[-/][0-9]{4}",
        rf".*\b{_MONTH}\b.*\b[0-9]{{4}}\b.*|[0-9]{{4}}[-/ ]{_MONTH}\b.*|[0-9]{{1,2}}[-/ ]{_MONTH}[-/ ][0-9]{{2}}\b.*",
        _CLOCK,
    ]
)


def to_moments(column: pd.Series, order: str | None) -> pd.Series:
    """In UTC, which a moment with no zone is taken to be in. A time of day alone falls on 1 January 1970."""
    if order not in (None, *ORDERS):
        raise unknown("order of dates", order, ORDERS)
    if pd.api.types.is_datetime64_any_dtype(column):
        return column
    codes, distinct = pd.factorize(tidied(column))
    text = pd.Series(distinct, dtype=str)
    dated = text.str.fullmatch(f"{LIKE_A_DATE}|{COMPACT}")
    iso = text.mask(text.str.fullmatch(_CLOCK), "1970-01-01 " + text).where(dated, "")
    if (year_last := text.str.fullmatch(_YEAR_LAST)).any():
        parts = text[year_last].str.extract(_YEAR_LAST)
        iso[year_last] = _year_first(parts, order or _told_order(column, codes, parts))
    iso = iso.str.upper()
    moments = pd.to_datetime(iso, utc=True, format="ISO8601", errors="coerce").dt.as_unit("us")
    # The free parser would swap a month of 13 with its day.
    if (left := moments.isna() & dated & ~iso.str.match("[0-9]{4}[-/.](?:1[3-9]|[2-9][0-9])")).any():
        moments[left] = pd.to_datetime(iso[left], utc=True, format="mixed", errors="coerce").dt.as_unit("us")
    if (bad := (moments.isna() & (text != "")).to_numpy()[codes]).any():
        raise InputError(f"{place(column, bad)}, which is not a date")
    return moments.iloc[codes].set_axis(column.index)


def to_durations(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "m":
        return column
    text = tidied(column)
    # A bare number has no unit.
    found = pd.to_timedelta(text.where(text.str.contains("[a-z:]")), errors="coerce")
    if (bad := found.isna() & (text != "")).any():
        raise InputError(f"{place(column, bad)}, but the model was fitted to durations, such as '3 days'")
    return found


def _told_order(column: pd.Series, codes: np.ndarray, parts: pd.DataFrame) -> str:
    """The order that some day past the 12th gives away."""

    def first(among: pd.Series) -> str:
        return place(column, pd.Series(codes).isin(parts.index[among]))

    left, middle = parts[0].astype(int), parts[2].astype(int)
    if (short := (parts[1] == "-") & (parts[3].str.len() == 2)).any():
        raise InputError(f"{first(short)}, whose year may come first or last; give --dates dmy, mdy or ymd")
    if (left > 12).any() and (middle > 12).any():
        raise InputError(f"{first(left > 12)} with the day first, but {first(middle > 12)} with the month first")
    if (left > 12).any() or (middle > 12).any() or (left == middle).all():
        return "mdy" if (middle > 12).any() else "dmy"
    raise InputError(f"{first(left != middle)}, whose day or month may come first; give --dates dmy or --dates mdy")


def _year_first(parts: pd.DataFrame, order: str) -> pd.Series:
    named = dict(zip(order, (parts[0], parts[2], parts[3]), strict=True))
    year = named["y"]
    # Two digits are a year from 1969 to 2068, as in C's strptime.
    year = year.where(year.str.len() == 4, (year < "69").map({True: "20", False: "19"}) + year.str.zfill(2))
    return year + "-" + named["m"].str.zfill(2) + "-" + named["d"].str.zfill(2) + parts[4].str.lstrip(",")
