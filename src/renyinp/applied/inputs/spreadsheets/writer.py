"""Writing a table in the format that its name asks for, so that text stays text."""

import csv
from pathlib import Path
from typing import NamedTuple, TextIO

import pandas as pd
import pyarrow
import pyarrow.parquet

from renyinp.applied.inputs.spreadsheets.excel import MAX_SHEET_ROWS, write_workbook
from renyinp.applied.inputs.spreadsheets.reader import PARQUET
from renyinp.applied.inputs.spreadsheets.spelling import USUAL_SEPARATOR
from renyinp.errors import InputError, counted, notify, printable
from renyinp.training.atomic import replacing

_FORMULA = r"(?s)\s*(?:[=@].|[+-](?![0-9.,'\s]*(?:[eE][+-]?[0-9]+)?\s*$))"
"""What a spreadsheet would run. A sign before a number, or alone, is harmless."""


class Dialect(NamedTuple):
    """How a user's table was saved, and so how a result is written as text, for the same spreadsheet to open."""

    separator: str = ","
    decimal: str = "."
    needs_bom: bool = False
    """Whether a byte order mark must say that the text is UTF-8."""

    @classmethod
    def of(cls, result: pd.DataFrame) -> "Dialect":
        return cls(*result.attrs.get("dialect", ()))

    def attached_to(self, result: pd.DataFrame) -> pd.DataFrame:
        """The same frame, whose `attrs` take the dialect to whatever writes it."""
        if self != Dialect.of(result):
            result.attrs["dialect"] = self
        return result


def check_table_format(path: Path, rows: int = 0) -> None:
    if path.suffix.lower() not in ("", ".csv", ".tsv", ".txt", ".xlsx", *PARQUET):
        raise InputError(f"a table can't be written as {path.suffix}; use .csv, .tsv, .xlsx or .parquet")
    if path.suffix.lower() == ".xlsx" and rows >= MAX_SHEET_ROWS:
        raise InputError(f"a sheet holds at most {MAX_SHEET_ROWS:,} rows; write CSV or Parquet")


def has_typed_cells(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", *PARQUET)


def write_table(frame: pd.DataFrame, path: Path, *, escape: bool = True) -> None:
    """Write a table in the format of the path's suffix. The file is written whole or not at all."""
    suffix = path.suffix.lower()
    with replacing(path) as scratch:
        if suffix == ".xlsx":
            write_workbook(frame, scratch)
        elif suffix in PARQUET:
            _write_parquet(frame, scratch)
        else:
            with scratch.open("w", encoding="utf-8", newline="") as file:
                write_csv(frame, file, escape=escape, suffix=suffix)


def write_csv(frame: pd.DataFrame, file: TextIO, *, escape: bool = True, suffix: str = "") -> None:
    """Write a frame as text in its own dialect, except that a file's `suffix` decides for or against tabs.

    With `escape`, a cell that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    separator, decimal, needs_bom = Dialect.of(frame)
    if suffix == ".tsv":
        separator = "\t"
    elif suffix == ".csv" and separator == "\t":
        separator = USUAL_SEPARATOR[decimal]

    def spelt(cell: object) -> str:
        is_number = isinstance(cell, float) and decimal == ","
        return str(cell).removesuffix(".0").replace(".", ",") if is_number else str(cell)

    columns = [frame.columns.to_series(), *(column for _, column in frame.items())]
    escaped = 0
    has_return = False
    for at, column in enumerate(columns):
        if column.dtype.kind in "biumM" or (column.dtype.kind == "f" and decimal == "."):
            continue
        text = column.astype(object).where(column.notna(), "").map(spelt).astype(object)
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
    if needs_bom and not file.isatty():
        file.write("\ufeff")
    table.to_csv(file, sep=separator, header=list(header), index=False, lineterminator="\n", quoting=quoting)  # type: ignore[call-overload]


def _write_parquet(frame: pd.DataFrame, path: Path) -> None:
    if frame.columns.has_duplicates:
        raise InputError(f"Parquet can't hold two columns named {frame.columns[frame.columns.duplicated()][0]!r}")
    # A workbook's column may mix numbers with text, and Parquet's can't.
    mixed = [name for name, column in frame.items() if pd.api.types.infer_dtype(column) in ("mixed", "mixed-integer")]
    table = pyarrow.Table.from_pandas(frame.astype(dict.fromkeys(mixed, "string")), preserve_index=False)
    with path.open("wb") as file:
        pyarrow.parquet.write_table(table, file)
