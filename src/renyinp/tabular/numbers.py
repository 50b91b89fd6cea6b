"""From a column as it was typed to numbers."""

import numpy as np
import pandas as pd

from renyinp.errors import InputError, unknown

MISSING = ["", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", "-", "–", "—", "?", ".", "\\n"]
_GROUPING = {".": ",", ",": "."}


def _pattern(decimal: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{_GROUPING[decimal]} '\u00a0\u202f][0-9]{{3}})+)"
    return rf"[+-]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:e[+-]?[0-9]+)?"


def place(column: pd.Series, bad: "pd.Series[bool] | np.ndarray") -> str:
    """Where the first bad value stands, and what it is."""
    at = int(np.argmax(np.asarray(bad)))
    row = "line" if column.index.name == "line" else "row"
    return f"column {column.name!r} has {str(column.iloc[at])[:60]!r} in {row} {column.index[at]}"


def to_numbers(columns: list[pd.Series], decimal: str | None, separator: str) -> np.ndarray:
    """The columns side by side in float64, with NaN for a missing value."""
    if decimal not in (None, *_GROUPING):
        raise unknown("decimal mark", decimal, ["'.'", "','"])
    typed = {at: tidied(column) for at, column in enumerate(columns) if not pd.api.types.is_numeric_dtype(column)}
    decimal = decimal or _decimal_mark([(columns[at], text) for at, text in typed.items()], separator)
    numbers = [_parsed(column, typed[at], decimal) if at in typed else column for at, column in enumerate(columns)]
    matrix = np.stack([column.to_numpy(np.float64, na_value=np.nan) for column in numbers], 1)
    for column, values in zip(columns, matrix.T, strict=True):
        if (huge := np.abs(values) > 1e100).any():
            raise InputError(f"{place(column, huge)}, but numbers must be finite and below 1e100")
    return matrix


def tidied(column: pd.Series) -> pd.Series:
    """In lower case, with no spaces around it, and empty where it is missing."""
    text = column.astype(object).where(column.notna(), "").astype(str).str.strip().str.lower().str.replace("−", "-")
    return text.where(~text.isin(MISSING), "")


def _decimal_mark(columns: list[tuple[pd.Series, pd.Series]], separator: str) -> str:
    """The mark that the first telling value needs. 1,234 tells nothing, so it leaves the choice to the user."""
    for _, text in columns:
        marked = text[text.str.contains("[.,]")]
        as_point, as_comma = (marked.str.fullmatch(_pattern(mark)) for mark in ".,")
        if (telling := as_point != as_comma).any():
            return "." if as_point[telling].iloc[0] else ","
    for column, text in columns:
        if (unclear := text.str.contains(",") & text.str.fullmatch(_pattern(","))).any():
            if separator == ";":
                return ","
            raise InputError(
                f"{place(column, unclear)}, whose comma may mark decimals or thousands; give --decimal , or --decimal ."
            )
    return "."


def _parsed(column: pd.Series, text: pd.Series, decimal: str) -> pd.Series:
    if (bad := (text != "") & ~text.str.fullmatch(_pattern(decimal))).any():
        other = text[bad].str.fullmatch(_pattern(_GROUPING[decimal])).iloc[0]
        cause = f"but the table's decimal mark is {decimal!r}" if other else "which is not a number"
        raise InputError(f"{place(column, bad)}, {cause}")
    digits = text.str.replace(f"[{_GROUPING[decimal]} '\u00a0\u202f]", "", regex=True).str.replace(",", ".")
    return digits.where(text != "", "nan").astype(np.float64)
