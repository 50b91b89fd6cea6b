"""Writing a table in the format that its name asks for, so that text stays text."""

import warnings
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from renyinp.atomic import replacing
from renyinp.data.columns import Column
from renyinp.errors import InputError, Notice, counted
from renyinp.tabular.excel import MAX_SHEET_ROWS, write_workbook
from renyinp.tabular.grids import as_typed
from renyinp.tabular.parsing import column_of
from renyinp.tabular.reading import PARQUET, UNREAD
from renyinp.tabular.series import Series

_FORMULA = r"\s*(?:[=@].|[+-](?![0-9.,'\s]*(?:[eE][+-]?[0-9]+)?\s*$))"
"""What a spreadsheet would run. A sign before a number, or alone, is harmless."""
_NUMBER = r"(?:-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,2})?)?"
"""What any reader takes for the number that it is, or for a missing one. `007` is not among them."""


def check_output(path: Path, rows: int = 0) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file name")
    if path.suffix.lower() in (*UNREAD, ".xlsm", ".json", ".png", ".pdf", ".svg", ".gz", ".zip", ".safetensors"):
        raise InputError(f"a table can't be written as {path.suffix}; use .csv, .tsv, .xlsx or .parquet")
    if path.suffix.lower() == ".xlsx" and rows >= MAX_SHEET_ROWS:
        raise InputError(f"a sheet holds at most {MAX_SHEET_ROWS:,} rows; write CSV or Parquet")


def has_typed_cells(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", *PARQUET)


def with_plain_numbers(series: Series, typed_cells: bool) -> pd.DataFrame:
    """The table as typed, but with inputs and outputs such as `1.234,5` spelt as the results are.

    For a format with `typed_cells`, those that are numbers or dates become real ones.
    """
    frame, (_, x, y) = series.frame.copy(), series.columns
    kinds = [*series.kinds, *[Column()] * len(y)]
    for name, values, kind in zip([*x, *y], [*series.x.T, *series.y.T], kinds, strict=True):
        column = column_of(frame, name)
        if not isinstance(column.dtype, pd.StringDtype) or kind.kind not in ("number", "date"):
            continue
        if typed_cells:
            frame[column.name] = as_typed(values, column, kind)
        elif kind.kind == "number":
            # 1.234 looks plain, but beside decimal commas it was read as another number.
            read = column.where(column.str.fullmatch(r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")).astype(float)
            odd = ~np.isclose(read, values, rtol=1e-9, atol=0) & ~column.isin(["", "NA"]).to_numpy()
            frame.loc[odd, column.name] = ["" if np.isnan(value) else repr(value) for value in values[odd].tolist()]
    return frame


def write_table(frame: pd.DataFrame, path: Path, task: str | None, *, escape: bool = True) -> None:
    """Whole or not at all. Excel and Parquet get numbers for columns of plain numbers, but the `task` stays text."""
    suffix = path.suffix.lower()
    with replacing(path) as scratch:
        if suffix == ".xlsx":
            write_workbook(_typed(frame, task), scratch)
        elif suffix in PARQUET:
            if frame.columns.has_duplicates:
                raise InputError(
                    f"Parquet can't hold two columns named {frame.columns[frame.columns.duplicated()][0]!r}"
                )
            _typed(frame, task).to_parquet(scratch, index=False)
        else:
            with scratch.open("w", encoding="utf-8", newline="") as file:
                write_csv(frame, file, escape=escape, separator="\t" if suffix == ".tsv" else ",")


def _typed(frame: pd.DataFrame, task: str | None) -> pd.DataFrame:
    def converted(column: pd.Series) -> pd.Series:
        if not isinstance(column.dtype, pd.StringDtype) or not column.str.fullmatch(_NUMBER).all():
            return column
        return column if task and column.name == column_of(frame, task).name else pd.to_numeric(column)

    return pd.concat([converted(column) for _, column in frame.items()], axis=1)


def write_csv(frame: pd.DataFrame, file: TextIO, *, escape: bool = True, separator: str = ",") -> None:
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
    pd.concat(columns[1:], axis=1).to_csv(
        file, sep=separator, header=list(columns[0]), index=False, lineterminator="\n"
    )
