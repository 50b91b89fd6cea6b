"""Writing a table in the format that its name asks for, so that text stays text."""

import csv
from pathlib import Path
from typing import TextIO

import pandas as pd
import pyarrow
import pyarrow.parquet

from renyinp.atomic import replacing
from renyinp.errors import InputError, counted, notify, printable
from renyinp.spreadsheets.excel import MAX_SHEET_ROWS, write_workbook
from renyinp.spreadsheets.reader import PARQUET, UNREAD

_FORMULA = r"(?s)\s*(?:[=@].|[+-](?![0-9.,'\s]*(?:[eE][+-]?[0-9]+)?\s*$))"
"""What a spreadsheet would run. A sign before a number, or alone, is harmless."""


def check_table_format(path: Path, rows: int = 0) -> None:
    if path.suffix.lower() in (*UNREAD, ".xlsm", ".json", ".png", ".pdf", ".svg", ".gz", ".bz2", ".xz", ".safetensors"):
        raise InputError(f"a table can't be written as {path.suffix}; use .csv, .tsv, .xlsx or .parquet")
    if path.suffix.lower() == ".xlsx" and rows >= MAX_SHEET_ROWS:
        raise InputError(f"a sheet holds at most {MAX_SHEET_ROWS:,} rows; write CSV or Parquet")


def has_typed_cells(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", *PARQUET)


def write_table(frame: pd.DataFrame, path: Path, *, escape: bool = True) -> None:
    """Whole or not at all."""
    suffix = path.suffix.lower()
    with replacing(path) as scratch:
        if suffix == ".xlsx":
            write_workbook(frame, scratch)
        elif suffix in PARQUET:
            _write_parquet(frame, scratch)
        else:
            with scratch.open("w", encoding="utf-8", newline="") as file:
                write_csv(frame, file, escape=escape, separator="\t" if suffix == ".tsv" else ",")


def write_csv(frame: pd.DataFrame, file: TextIO, *, escape: bool = True, separator: str = ",") -> None:
    """With `escape`, a cell that a spreadsheet would run as a formula gets a leading apostrophe."""
    columns = [frame.columns.to_series(), *(column for _, column in frame.items())]
    escaped = 0
    has_return = False
    for at, column in enumerate(columns):
        if column.dtype.kind in "biufmM":
            continue
        text = column.astype(object).where(column.notna(), "").map(str).astype(object)
        has_return |= bool(text.str.contains("\r", regex=False).any())
        if escape:
            formula = text.str.match(_FORMULA)
            text = text.mask(formula, "'" + text)
            escaped = escaped + int(formula.sum())
        columns[at] = text.map(printable) if file.isatty() else text
    if escaped:
        message = f"{counted(escaped, 'cell')} that a spreadsheet would run as a formula got a leading apostrophe"
        notify(f"{message}; --no-escape leaves them as they are")
    # Python quotes only the line ending that it writes, but a bare carriage return would start a new row too.
    quoting = csv.QUOTE_NONNUMERIC if has_return else csv.QUOTE_MINIMAL
    header, *body = columns
    table = pd.concat([column.reset_index(drop=True) for column in body], axis=1)
    table.to_csv(file, sep=separator, header=list(header), index=False, lineterminator="\n", quoting=quoting)  # type: ignore[call-overload]


def _write_parquet(frame: pd.DataFrame, path: Path) -> None:
    if frame.columns.has_duplicates:
        raise InputError(f"Parquet can't hold two columns named {frame.columns[frame.columns.duplicated()][0]!r}")
    # A workbook's column may mix numbers with text, and Parquet's can't.
    mixed = [name for name, column in frame.items() if pd.api.types.infer_dtype(column) in ("mixed", "mixed-integer")]
    table = pyarrow.Table.from_pandas(frame.astype(dict.fromkeys(mixed, "string")), preserve_index=False)
    with path.open("wb") as file:
        pyarrow.parquet.write_table(table, file)
