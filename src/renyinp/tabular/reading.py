"""Reading a file as people save one: any usual separator or a workbook, a title, empty rows."""

import csv
import io
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow
import pyarrow.parquet

from renyinp.errors import InputError, Notice
from renyinp.tabular.excel import opened_sheets
from renyinp.tabular.limits import MAX_BYTES, MAX_CELLS, MAX_COLUMNS, check_size

EXCEL, PARQUET = (".xlsx", ".xlsm"), (".parquet", ".pq")
UNREAD = (".xls", ".xlsb", ".ods", ".numbers")
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 100
"""How many lines of titles and notes may stand above the header."""


def plain(name: object) -> str:
    """A column's name without its letter case and stray spaces."""
    return " ".join(str(name).split()).casefold()


def read_table(path: Path, wanted: Sequence[str], encoding: str = "utf-8") -> pd.DataFrame:
    """Every cell as it was typed. The index holds line numbers, and `attrs["separator"]` a text file's separator.

    The header is the line, and the separator or sheet the one, that show the most of the `wanted` columns.
    """
    if not path.exists() or path.is_dir():
        raise InputError(f"there is no table at {path}")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of 1 GiB for a table; split it by task")
    names, suffix = {plain(name) for name in wanted}, path.suffix.lower()
    if suffix in PARQUET:
        return _parquet(path)
    if suffix in EXCEL:
        return _workbook(path, names)
    if suffix in UNREAD:
        raise InputError(f"{path} is in a format that can't be read; save it as .xlsx or CSV")
    return _delimited(path, names, encoding)


def _delimited(path: Path, wanted: set[str], encoding: str) -> pd.DataFrame:
    text = _text(path, encoding)
    check_size(max(text.count("\n"), text.count("\r")) - _HEADER_WITHIN, 0, path)
    lines = io.StringIO(text, newline="")
    first = list(islice(lines, _HEADER_WITHIN))
    separator, skipped = max(
        ((separator, at) for at in range(len(first)) for separator in _SEPARATORS),
        key=lambda pair: _merit([cell.strip().strip('"') for cell in first[pair[1]].split(pair[0])], wanted),
    )
    spaced_quotes = f'{separator} "' in first[skipped]
    lines.seek(0)
    reader = csv.reader(islice(lines, skipped, None), delimiter=separator, skipinitialspace=spaced_quotes, strict=True)

    def numbered() -> Iterator[tuple[int, list[str]]]:
        done = skipped
        try:
            for row in reader:
                done = skipped + reader.line_num
                yield done, row
        except csv.Error as error:
            raise InputError(f"{path} can't be read from line {done + 1} on ({error}); check its quotes") from None

    frame = _framed(numbered(), path)
    frame.attrs["separator"] = separator
    return frame


def _workbook(path: Path, wanted: set[str]) -> pd.DataFrame:
    with opened_sheets(path) as sheets:
        merits = {
            (name, at): _merit(row, wanted)
            for name, rows in sheets.items()
            for at, row in islice(rows(), _HEADER_WITHIN)
        }
        if not merits or max(merits.values()) == (0, 0):
            raise InputError(f"{path} is empty")
        name, header = max(merits, key=merits.__getitem__)
        if len({other for (other, _), merit in merits.items() if merit[0] == len(wanted)}) > 1:
            warnings.warn(f"several sheets have these columns; only {name!r} was read", Notice, stacklevel=2)
        return _framed(islice(sheets[name](), header - 1, None), path, ragged=True)


def _parquet(path: Path) -> pd.DataFrame:
    try:
        metadata = pyarrow.parquet.read_metadata(path)
        check_size(metadata.num_rows, metadata.num_columns, path)
        frame = pd.read_parquet(path)
    except pyarrow.ArrowException:
        raise InputError(f"{path} is damaged, or is not a Parquet file") from None
    frame = frame.reset_index([name for name in frame.index.names if name is not None and name not in frame])
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _framed(lines: Iterator[tuple[int, list[str]]], path: Path, ragged: bool = False) -> pd.DataFrame:
    """From numbered rows, of which the first is the header. If `ragged`, cells past the header's end are dropped."""
    _, header = next(lines)
    check_size(0, len(header), path)
    rows, numbers, most = [], [], MAX_CELLS // max(1, len(header))
    for number, row in lines:
        if "".join(row).strip() and row != header:
            rows.append(_fitted(row[: len(header)] if ragged else row, len(header), path, number))
            numbers.append(number)
            if len(rows) > most:
                check_size(len(rows), len(header), path)
    frame = pd.DataFrame(rows, pd.Index(numbers, name="line"), header, dtype=object)
    # A spreadsheet saves the empty columns beside a table too.
    return frame.loc[:, [bool(name.strip()) or frame.iloc[:, at].any() for at, name in enumerate(header)]].astype(
        "string"
    )


def _text(path: Path, encoding: str) -> str:
    try:
        text = path.read_bytes().decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}; try utf-8, utf-16 or cp1252") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path} is not {encoding} text; save it as CSV, or name its encoding with --encoding")
    if not text.strip():
        raise InputError(f"{path} is empty")
    return text


def _merit(row: list[str], wanted: set[str]) -> tuple[int, int]:
    cells = {plain(cell) for cell in row[: 2 * MAX_COLUMNS]} - {""}
    return len(wanted & cells), min(len(cells), 2)


def _fitted(row: list[str], columns: int, path: Path, line: int) -> list[str]:
    if len(row) == columns:
        return row
    if "".join(row[columns:]).strip():
        raise InputError(
            f"{path} line {line} has {len(row)} cells, but the header has {columns}; "
            "put quotes around a cell that holds the separator"
        )
    return row[:columns] + [""] * (columns - len(row))
