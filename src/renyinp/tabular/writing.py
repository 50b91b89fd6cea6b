"""Writing a table as CSV in which text stays text."""

import warnings
from typing import TextIO

import pandas as pd

from renyinp.errors import Notice, counted

_FORMULA = r"\s*(?:[=@].|[+-](?![0-9.,'\s]*(?:[eE][+-]?[0-9]+)?\s*$))"
"""What a spreadsheet would run. A sign before a number, or alone, is harmless."""


def write_csv(frame: pd.DataFrame, file: TextIO, *, escape: bool = True) -> None:
    """With `escape`, a cell that a spreadsheet would run as a formula gets a leading apostrophe."""
    columns, escaped = [frame.columns.to_series(), *(column for _, column in frame.items())], 0
    for at, column in enumerate(columns):
        if escape and not pd.api.types.is_numeric_dtype(column):
            text = column.astype(str)
            formula = text.str.match(f"(?s){_FORMULA}")
            columns[at], escaped = column.where(~formula, "'" + text), escaped + int(formula.sum())
    if escaped:
        message = f"{counted(escaped, 'cell')} that a spreadsheet would run as a formula got a leading apostrophe"
        warnings.warn(f"{message}; --no-escape leaves them as they are", Notice, stacklevel=2)
    pd.concat(columns[1:], axis=1).to_csv(file, header=list(columns[0]), index=False, lineterminator="\n")
