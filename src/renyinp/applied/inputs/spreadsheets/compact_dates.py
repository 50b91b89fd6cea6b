"""Days and hours that are typed as bare numbers: 20240309, 2024030915, or a spreadsheet's 45360.625."""

import re

import numpy as np
import pandas as pd

from renyinp.applied.inputs.spreadsheets.cells import column_key, matches

_DAY = "(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])"
COMPACT_DATE = rf"{_DAY}(?:(?:[01][0-9]|2[0-4])(?:[0-5][0-9]){{0,2}})?(?:\.0)?"
"""A day, and perhaps its hour, minute and second. Hour 24 is the day's end."""
_SERIAL = r"[0-9]{5}(?:[.,][0-9]+)?"
_SERIAL_OF_1970 = 25_569
_SERIALS = (18_264, 73_051)
"""A spreadsheet counts days from 30 December 1899. These are the years 1950 to 2099."""
_NAME_OF_DATES = re.compile(r".*(?:(?<![a-z])date|date(?![a-z])|datum|fecha).*|day|week|month")


def compact_seconds(text: pd.Series) -> np.ndarray:
    """The Unix times of those cells that are a `COMPACT_DATE`, and NaN for the others."""
    seconds = np.full(len(text), np.nan)
    is_compact = matches(text, COMPACT_DATE)
    if is_compact.any():
        digits = text[is_compact].astype(object).str.removesuffix(".0").str.ljust(14, "0")
        days = pd.to_datetime(digits.str[:8], format="%Y%m%d", errors="coerce") - pd.Timestamp(0)
        clock = sum(unit * digits.str[at : at + 2].astype(int) for at, unit in ((8, 3600), (10, 60), (12, 1)))
        seconds[is_compact] = days.dt.total_seconds() + clock
    return seconds


def serial_seconds(text: pd.Series) -> np.ndarray:
    """The Unix times of those cells that could be a spreadsheet's serial dates, and NaN for the others."""
    days = text.where(matches(text, _SERIAL), "nan").astype(object).str.replace(",", ".").to_numpy(float)
    seconds = (days - _SERIAL_OF_1970) * 86_400
    # Four decimals of a day miss a whole minute by up to five seconds.
    minutes = (seconds / 60).round() * 60
    seconds = minutes if np.nanmax(np.abs(minutes - seconds), initial=0) < 5 else seconds.round()
    return np.where((days >= _SERIALS[0]) & (days < _SERIALS[1]), seconds, np.nan)


def are_serial_dates(text: pd.Series, name: object) -> bool:
    """Whether numbers are a spreadsheet's dates. Any might be, so the column's name or their spacing must say so."""
    seconds = serial_seconds(text)
    if np.isnan(seconds).any():
        return False
    if _NAME_OF_DATES.fullmatch(column_key(name)):
        return True
    dates = pd.to_datetime(seconds, unit="s")
    are_months = dates.is_month_start.all() or dates.is_month_end.all()
    # A step of an hour is 0.041667, which no other measure has.
    gaps = np.diff(np.sort(seconds))
    are_hours = len(gaps) > 0 and np.median(gaps) in (60, 300, 600, 900, 1800, 3600, 7200) and not (seconds % 60).any()
    return len(dates) >= 6 and bool(are_months or are_hours)
