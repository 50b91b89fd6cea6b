"""Reading a delimited file as text, as people save one: any usual separator, a title, empty rows."""

import csv
import io
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import pandas as pd

from renyinp.errors import InputError

MAX_BYTES = 2**30
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 100
"""How many lines of titles and notes may stand above the header."""


def plain(name: object) -> str:
    """A column's name without its letter case and stray spaces."""
    return " ".join(str(name).split()).casefold()


def read_table(path: Path, wanted: Sequence[str], encoding: str = "utf-8") -> pd.DataFrame:
    """Every cell as it was typed. The index holds line numbers, and `attrs["separator"]` the separator.

    The header is the line, and the separator the one, that show the most of the `wanted` columns.
    """
    lines = io.StringIO(_text(path, encoding), newline="")
    first = list(islice(lines, _HEADER_WITHIN))
    separator, skipped = _find_header(first, {plain(name) for name in wanted})
    spaced_quotes = f'{separator} "' in first[skipped]
    lines.seek(0)
    reader = csv.reader(islice(lines, skipped, None), delimiter=separator, skipinitialspace=spaced_quotes, strict=True)
    rows, numbers = [], []
    try:
        header = next(reader)
        for row in reader:
            if "".join(row).strip() and row != header:
                rows.append(_fitted(row, len(header), path, skipped + reader.line_num))
                numbers.append(skipped + reader.line_num)
    except csv.Error as error:
        start = (numbers[-1] if numbers else skipped + 1) + 1
        raise InputError(f"{path} can't be read from line {start} on ({error}); check its quotes") from None
    frame = pd.DataFrame(rows, pd.Index(numbers, name="line"), header, dtype=object)
    # A spreadsheet saves the empty columns beside a table too.
    frame = frame.loc[:, [bool(name.strip()) or frame.iloc[:, at].any() for at, name in enumerate(header)]]
    frame.attrs["separator"] = separator
    return frame


def _text(path: Path, encoding: str) -> str:
    if not path.exists() or path.is_dir():
        raise InputError(f"there is no table at {path}")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of 1 GiB for a table; split it by task")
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


def _find_header(lines: list[str], wanted: set[str]) -> tuple[str, int]:
    def merit(candidate: tuple[str, int]) -> tuple[int, int]:
        separator, at = candidate
        cells = {plain(cell.strip().strip('"')) for cell in lines[at].split(separator)} - {""}
        found = len(wanted & cells)
        return found, min(len(cells), 2)

    return max(((separator, at) for at in range(len(lines)) for separator in _SEPARATORS), key=merit)


def _fitted(row: list[str], columns: int, path: Path, line: int) -> list[str]:
    if len(row) == columns:
        return row
    if "".join(row[columns:]).strip():
        raise InputError(
            f"{path} line {line} has {len(row)} cells, but the header has {columns}; "
            "put quotes around a cell that holds the separator"
        )
    return row[:columns] + [""] * (columns - len(row))
