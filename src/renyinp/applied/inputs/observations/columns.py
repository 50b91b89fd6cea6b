"""Telling what an input column holds: numbers, dates, durations or a category."""

import numpy as np
import pandas as pd

from renyinp.applied.inputs.observations.names import note_near_twins
from renyinp.applied.inputs.spreadsheets.cells import first_cell, is_filled, matches, tidy_name, tidy_text
from renyinp.applied.inputs.spreadsheets.compact_dates import COMPACT_DATE, are_serial_dates, serial_seconds
from renyinp.applied.inputs.spreadsheets.dates import looks_like_dates
from renyinp.applied.inputs.spreadsheets.numbers import LIKE_A_NUMBER
from renyinp.applied.inputs.spreadsheets.periods import packed_months, packed_period
from renyinp.applied.inputs.spreadsheets.spelling import NO_DATES, Spelling
from renyinp.errors import InputError, notify
from renyinp.training.data.schema import Column

MAX_LEVELS = 100
_SAMPLE = 2000
_PERIOD_EXAMPLES = {"week": "2020-W05", "quarter": "2020Q1"}


def kind_of(column: pd.Series, spelling: Spelling, is_category: bool = False) -> Column:
    """What most of a column's values are. A stray `<0.5` is then reported, and makes no category of the column."""
    if is_category or isinstance(column.dtype, pd.CategoricalDtype):
        return _category(column)
    if typed := typed_time(column):
        return typed
    filled = column.dropna()
    text = tidy_text(filled.iloc[:: max(1, len(filled) // _SAMPLE)])
    text = text[is_filled(text)]
    if text.empty:
        return Column()
    if looks_like_dates(text).mean() >= 0.5:
        return Column(kind="date")
    if column.dtype.kind in "iuf" or matches(text, LIKE_A_NUMBER).mean() >= 0.5:
        return Column(kind="date" if spelling.dates != NO_DATES and _numbers_are_dates(column) else "number")
    if (with_digits := matches(text, ".*[0-9].*")).mean() > 0.5 and not _are_names(text):
        found = f"column {column.name!r} has text such as {text[with_digits].iloc[0][:60]!r}"
        notify(f"{found}, so it is a category with no order; write plain numbers or dates, or give --category")
    return _category(column)


def _are_names(text: pd.Series) -> bool:
    """Whether digits are only parts of names, which differ in their letters too and have no number as a word.

    >>> [_are_names(pd.Series(each)) for each in (["2-butanol", "K2CO3"], ["5mg", "10mg"], ["3. Mai", "1. Juni"])]
    [True, False, False]
    """
    wordings = text.str.replace(r"[\W0-9]", "", regex=True).nunique()
    has_a_number = matches(text, r"(.* )?[0-9][-0-9.,:/]*( .*)?")
    return bool(2 * wordings > text.nunique() and has_a_number.mean() <= 0.5)


def typed_time(column: pd.Series) -> Column | None:
    """The kind of a column whose own type is that of dates or durations."""
    if column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype):
        return Column(kind="date")
    return Column(kind="duration") if column.dtype.kind == "m" else None


def could_be_dates(column: pd.Series, spelling: Spelling) -> bool:
    """Whether bare numbers are all like 20240325, 202403 or 45360, and so no Unix times."""
    text = _distinct_text(column)
    # A time of day alone is counted from the start of 1970, where Unix times are as small as serial dates.
    are_serials = spelling.remembered.year != 1970 and not np.isnan(serial_seconds(text)).any()
    return len(text) > 0 and bool(
        matches(text, COMPACT_DATE).all() or len(packed_months(text)) == len(text) or are_serials
    )


def level_numbers(column: pd.Series, kind: Column) -> np.ndarray:
    """Each cell's place among the levels, or −1 for a new level. Only an empty cell is missing: `none` is a level."""
    codes, distinct = pd.factorize(column)
    labels = level_labels(pd.Series(distinct, dtype=object))
    places = pd.Index(kind.levels, dtype=object).get_indexer(pd.Index(labels))
    return np.append(np.where(labels == "", np.nan, places), np.nan)[codes]


def level_labels(values: pd.Series) -> pd.Series:
    """Levels as they are compared: without letter case or stray spaces, and 2.0 as 2.

    >>> level_labels(pd.Series([" Low  dose", 2.0, "2"])).tolist()
    ['low dose', '2', '2']
    """
    text = pd.Series([tidy_name(value) for value in values], dtype=object).str.normalize("NFKC").str.lower()
    return text.str.replace(r"^(-?[0-9]+)\.0$", r"\1", regex=True)


def _category(column: pd.Series) -> Column:
    levels = sorted(set(level_labels(pd.Series(column.dropna().unique()))) - {""})
    if not 0 < len(levels) <= MAX_LEVELS:
        raise InputError(
            f"{first_cell(column, column.notna().to_numpy())}, so it is read as a category, "
            f"but it has {len(levels):,} levels and must have from 1 to {MAX_LEVELS}"
        )
    note_near_twins(levels, column, "levels")
    return Column(kind="category", levels=tuple(levels))


def _numbers_are_dates(column: pd.Series) -> bool:
    """Whether bare numbers are dates. As numbers, 202012 and 202101 would be 89 months apart."""
    text = _distinct_text(column)
    if text.empty or matches(text, COMPACT_DATE).all():
        return not text.empty
    found = f"column {column.name!r} has numbers such as {text.iloc[0]}"
    if are_serial_dates(text, column.name):
        notify(f"{found}, which are read as a spreadsheet's dates; if they are only numbers, give --dates none")
        return True
    if (period := packed_period(text)) is None:
        return False
    if period != "month":
        advice = f"write them as {_PERIOD_EXAMPLES[period]} is or, if they are only numbers, give --dates none"
        raise InputError(f"{found}, which look like the {period}s of years; {advice}")
    notify(f"{found}, which are read as months; if they are only numbers, give --dates none")
    return True


def _distinct_text(column: pd.Series) -> pd.Series:
    """The first of a column's distinct values as text, which are enough to tell its form."""
    text = tidy_text(pd.Series(column.dropna().unique()[:_SAMPLE]))
    return text[is_filled(text)]
