"""From columns as they were typed to numbers."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import product
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from renyinp.applied.inputs.spreadsheets.cells import (
    column_key,
    distinct_cells,
    first_cell,
    is_filled,
    matches,
    tidy_text,
)
from renyinp.applied.inputs.spreadsheets.excel import Percentage
from renyinp.applied.inputs.spreadsheets.spelling import Spelling, usual_decimal
from renyinp.errors import InputError, notify

_OTHER_MARK = {".": ",", ",": "."}
_MARK_NAME = {".": "point", ",": "comma"}
_MOST_AS_A_FRACTION = 1.5
_LARGEST = 1e100
_UNIT = "[$€£¥₹%]"
LIKE_A_NUMBER = rf"[<>~≤≥(]? ?[+-]?{_UNIT}? ?[+-]?[.,]?[0-9][0-9.,' ]*(?:e[+-]?[0-9]+)? ?{_UNIT}?\)?"
"""A cell that is meant as a number. It matches some that can't be read, which get an error and make no category."""


class NotANumber(InputError):
    pass


class Numbers(NamedTuple):
    columns: list[np.ndarray]
    """The columns in float64, with NaN for a missing value."""
    decimal: str | None
    """The table's decimal mark, if anything showed it."""
    out_of_100: tuple[str, ...]
    """The columns in which 45% is 45, as in `Habits.out_of_100`."""


class _Cells(NamedTuple):
    """A column, taken apart."""

    column: pd.Series
    typed: np.ndarray
    """The cells that a workbook or a frame already holds as numbers, and NaN for the others. They are never parsed."""
    text: pd.Series
    """The other cells, without a currency or a percent sign."""
    has_fractions: bool = False
    """Whether the column has percentages that are read as fractions, as a spreadsheet holds them."""
    divisor: int = 1


def to_numbers(columns: Sequence[pd.Series], spelling: Spelling, separator: str | None = None) -> Numbers:
    """A table's columns as numbers, with one decimal mark for all. A text file's `separator` hints at the mark."""
    distinct = [distinct_cells(column) for column in columns]
    wholes = [spelling.remembered.whole_of(column.name) for column in columns]
    parts = [
        _without_unit(_taken_apart(column, whole), whole) for (column, _), whole in zip(distinct, wholes, strict=True)
    ]
    with_text = [cells for cells in parts if len(cells.text)]
    decimal = spelling.decimal or _mark_shown(with_text) or _mark_assumed(with_text, spelling, separator)
    numbers = [_parsed(cells, decimal or ".") if len(cells.text) else cells.typed for cells in parts]
    numbers = [values[places] for values, (_, places) in zip(numbers, distinct, strict=True)]
    for column, values in zip(columns, numbers, strict=True):
        if (huge := np.abs(values) > _LARGEST).any():
            raise InputError(f"{first_cell(column, huge)}, but numbers must be finite and below 1e100")
    out_of_100 = tuple(
        column_key(cells.column.name)
        for cells, values in zip(parts, numbers, strict=True)
        if not cells.has_fractions and _are_too_large_for_fractions(values)
    )
    return Numbers(numbers, decimal, out_of_100)


def numbers_among(columns: Sequence[pd.Series], separator: str | None) -> np.ndarray:
    """Cells as numbers without units, as [rows, columns]. Any other cell is NaN, with no error or note."""
    none = pd.Series(np.nan, range(len(columns[0])))
    distinct = [distinct_cells(column if column.dtype.kind in "iufO" else none) for column in columns]
    parts = [_taken_apart(column, 1) for column, _ in distinct]
    parts = [cells._replace(text=cells.text.str.replace(f" ?{_UNIT} ?", "", regex=True)) for cells in parts]
    decimal = _mark_shown([cells for cells in parts if len(cells.text)]) or usual_decimal(separator)
    numbers = np.column_stack(
        [
            _parsed(cells._replace(text=cells.text.where(matches(cells.text, _pattern(decimal)), "")), decimal)[places]
            if len(cells.text)
            else cells.typed
            for cells, (_, places) in zip(parts, distinct, strict=True)
        ]
    )
    return np.where(np.abs(numbers) <= _LARGEST, numbers, np.nan)


def _are_too_large_for_fractions(values: np.ndarray) -> bool:
    """Whether a quarter of the nonzero values are too large. A single typo or code then decides nothing."""
    sizes = np.abs(values)
    return bool(4 * (sizes > _MOST_AS_A_FRACTION).sum() > (sizes > 0).sum())


def _pattern(decimal: str) -> str:
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{_OTHER_MARK[decimal]} '][0-9]{{3}})+)"
    return f"[+-]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:e[+-]?[0-9]+)?"


def _taken_apart(column: pd.Series, whole: int) -> _Cells:
    """A column as its typed numbers and its text. `whole` is what 100% is in this column."""
    if column.dtype.kind in "biuf":
        return _Cells(column, column.to_numpy(np.float64, na_value=np.nan), pd.Series([], dtype=object))
    typed = np.full(len(column), np.nan)
    is_typed = is_percentage = np.zeros(len(column), bool)
    if not isinstance(column.dtype, pd.StringDtype):
        values = column.to_numpy(object)
        is_typed = np.array([isinstance(value, Real | Decimal | np.bool_) for value in values], bool)
        typed[is_typed] = values[is_typed]
        is_percentage = np.array([isinstance(value, Percentage) for value in values], bool)
    if whole != 1:
        typed[is_percentage] = (whole * typed[is_percentage]).round(12)
    text = tidy_text(column).where(~is_typed, "")
    # Accountants write a negative amount in brackets.
    text = text.str.replace(r"^\((.*[0-9].*)\)$", r"-\1", regex=True)
    has_fractions = whole == 1 and bool(is_percentage.any())
    return _Cells(column, typed, text, has_fractions)


def _without_unit(cells: _Cells, whole: int) -> _Cells:
    """The cells without currency or percent signs. 12% is 0.12, as in a spreadsheet, unless `whole` is 100."""
    column, text = cells.column, cells.text
    if text.empty:
        return cells
    marked = matches(text, f"[+-]?{_UNIT} ?[+-]?[0-9.,][0-9.,' ]*|[+-]?[0-9.,][0-9.,' ]*{_UNIT}")
    if not marked.any():
        return cells
    units = text.where(marked, "").str.replace("[-+0-9.,' ]", "", regex=True)
    unit = units[marked].iloc[0]
    # Beside 12%, a bare 12 may be 12% or 1200%. A bare amount of money, or a bare 0, is clear enough.
    as_fractions = unit == "%" and whole == 1
    needs_the_unit = is_filled(text) & (text != "0").to_numpy(bool) if as_fractions else marked
    if (others := needs_the_unit & (units != unit).to_numpy(bool) & matches(text, LIKE_A_NUMBER)).any():
        raise InputError(f"{first_cell(column, marked)}, but {first_cell(column, others)}; write all in one unit")
    cells = cells._replace(text=text.str.replace(f" ?{_UNIT} ?", "", regex=True).where(marked, text))
    if not as_fractions:
        return cells
    notify(f"column {column.name!r} has percentages, which are read and predicted as fractions: 12% is 0.12")
    return cells._replace(has_fractions=True, divisor=100)


def _mark_shown(parts: list[_Cells]) -> str | None:
    """The decimal mark of the first cell that settles it. 1,5 does, and 1,500 doesn't."""
    for cells in parts:
        marked = cells.text[matches(cells.text, ".*[.,].*")]
        as_point = matches(marked, _pattern("."))
        as_comma = matches(marked, _pattern(","))
        if (telling := as_point != as_comma).any():
            return "." if as_point[telling][0] else ","
    return None


def _mark_assumed(parts: list[_Cells], spelling: Spelling, separator: str | None) -> str | None:
    """The decimal mark where every cell that has one is like 1.020, which may be about one or a thousand.

    The mark is the remembered one or else the usual one: a comma beside semicolons, and otherwise a point.
    """
    usual = usual_decimal(separator)
    remembered = spelling.remembered.decimal
    assumed = None
    for cells, mark in product(parts, ",."):
        unclear = matches(cells.text, f"[+-]?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}")
        if not unclear.any():
            continue
        where = first_cell(cells.column, unclear)
        assumed = remembered or usual
        # Beside 950 and 990, 1.020 looks like a thousand and twenty, whatever is usual.
        beside_hundreds = bool(matches(cells.text, "[+-]?[1-9][0-9]{2}").any())
        is_ambiguous = beside_hundreds if mark == assumed else remembered is None
        if is_ambiguous:
            cause = f"whose {_MARK_NAME[mark]} may mark decimals or thousands"
            raise InputError(f"{where}, {cause}; give --decimal , or --decimal .")
        if assumed != usual and separator in (",", ";"):
            notify(
                f"{where}, read with the decimal {_MARK_NAME[assumed]} of the model's table; --decimal overrules that"
            )
    return assumed


def _parsed(cells: _Cells, decimal: str) -> np.ndarray:
    column, typed, text, _, divisor = cells
    filled = is_filled(text)
    if (bad := filled & ~matches(text, _pattern(decimal))).any():
        has_other_mark = matches(text[bad], _pattern(_OTHER_MARK[decimal]))[0]
        if has_other_mark:
            raise InputError(f"{first_cell(column, bad)}, but the table's decimal mark is {decimal!r}")
        raise NotANumber(f"{first_cell(column, bad)}, which is not a number")
    digits = text[filled].str.replace(f"[{_OTHER_MARK[decimal]} ']", "", regex=True).str.replace(",", ".")
    values = typed.copy()
    values[filled] = digits.to_numpy(object).astype(np.float64) / divisor
    return values
