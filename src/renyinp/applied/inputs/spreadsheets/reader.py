"""Reading a file as people save one: any usual separator or a workbook, a title, empty rows."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

import pandas as pd
import pyarrow
import pyarrow.parquet

from renyinp.applied.inputs.spreadsheets.cells import column_key
from renyinp.applied.inputs.spreadsheets.excel import NumberedRows, Percentage, open_sheets
from renyinp.applied.inputs.spreadsheets.limits import MAX_BYTES, MAX_COLUMNS, check_size
from renyinp.errors import InputError, notify

EXCEL = (".xlsx", ".xlsm")
PARQUET = (".parquet", ".pq")
UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".zip", ".7z", ".zst")
_UNPACKERS: dict[str, Callable[..., IO[bytes] | gzip.GzipFile]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_SEPARATORS = ",;\t|"
_LONGEST_HEADER = 100_000
_CELLS_AT_ONCE = 200_000
_HEADER_WITHIN = 100
"""How many lines of titles and notes may stand above the header."""


class Sheet(NamedTuple):
    frame: pd.DataFrame
    """Every cell as it was typed. The index numbers the file's lines."""
    separator: str | None = None
    """The separator of a text file, in which every cell is text. None for any other file."""
    needs_bom: bool = False
    """Whether a text file was anything but plain UTF-8, so that its program may not take a result for UTF-8."""


def read_sheet(path: Path, wanted: Sequence[str], encoding: str = "utf-8") -> Sheet:
    """A file's table. Its sheet, separator and header line are those that show the most of the `wanted` columns."""
    if not path.exists() or path.is_dir():
        raise InputError(f"there is no table at {path}")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of 1 GiB for a table; split it by series")
    keys = {column_key(name) for name in wanted}
    suffix = path.suffix.lower()
    if suffix in PARQUET:
        return Sheet(_read_parquet(path))
    if suffix in EXCEL:
        return Sheet(_read_workbook(path, keys))
    if suffix in UNREAD:
        raise InputError(f"{path} is in a format that can't be read; unpack it, or save it as .xlsx or CSV")
    return _read_delimited(path, keys, encoding)


def _read_delimited(path: Path, wanted: set[str], encoding: str) -> Sheet:
    text, is_plain = _as_utf8(path, encoding)
    lines = io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="")
    top = list(islice(lines, _HEADER_WITHIN))
    likeness = {
        (separator, at): _header_likeness([cell.strip().strip('"') for cell in line.split(separator)], wanted)
        for at, line in enumerate(top)
        for separator in _SEPARATORS
    }
    separator, skipped = max(likeness, key=likeness.__getitem__)
    spaced_quotes = f'{separator} "' in top[skipped]
    width = len(next(csv.reader([top[skipped][:_LONGEST_HEADER]], delimiter=separator), []))
    check_size(_count_lines(text) - skipped - 1, width, path)
    lines.seek(0)
    reader = csv.reader(islice(lines, skipped, None), delimiter=separator, skipinitialspace=spaced_quotes, strict=True)

    def numbered() -> NumberedRows:
        done = skipped
        try:
            for row in reader:
                done = skipped + reader.line_num
                yield done, row
        except csv.Error as error:
            raise InputError(f"{path} can't be read from line {done + 1} on ({error}); check its quotes") from None

    return Sheet(_frame_of(numbered(), path, "string"), separator, not is_plain)


def _read_workbook(path: Path, wanted: set[str]) -> pd.DataFrame:
    with open_sheets(path) as sheets:
        likeness = {
            (name, line): _header_likeness(row, wanted)
            for name, rows in sheets.items()
            for line, row in islice(rows(), _HEADER_WITHIN)
        }
        if not likeness or max(likeness.values()) == (0, 0):
            raise InputError(f"{path} is empty")
        name, header_line = max(likeness, key=likeness.__getitem__)
        if len({other for (other, _), (found, _) in likeness.items() if found == len(wanted)}) > 1:
            notify(f"several sheets have these columns; only {name!r} was read")
        frame = _frame_of(islice(sheets[name](), header_line - 1, None), path, "object", drop_margin=True)
    # A column whose cells are all of one type takes that type. A mixed one keeps each cell as it is.
    typed = frame.where(frame != "", None).convert_dtypes()
    for at, (_, column) in enumerate(frame.items()):
        if Percentage in set(map(type, column)):
            typed.isetitem(at, column.where(column != "", None).array)
    return typed


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        with path.open("rb") as file:
            metadata = pyarrow.parquet.read_metadata(file)
            check_size(metadata.num_rows, metadata.num_columns, path)
            frame = pyarrow.parquet.read_table(file).to_pandas()
    except pyarrow.ArrowException:
        raise InputError(f"{path} is damaged, or is not a Parquet file") from None
    frame = frame.reset_index([name for name in frame.index.names if name is not None and name not in frame])
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _unpacked(path: Path) -> bytes:
    if (unpacker := _UNPACKERS.get(path.suffix.lower())) is None:
        return path.read_bytes()
    with path.open("rb") as packed:
        try:
            data = unpacker(packed).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error, lzma.LZMAError):
            raise InputError(f"{path} is damaged, or is not a {path.suffix} file") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} unpacks to over the limit of 1 GiB for a table; split it by series")
    return data


def _count_lines(text: bytes) -> int:
    ending = b"\n" if b"\n" in text else b"\r"
    return text.count(ending) + (not text.endswith(ending))


def _as_utf8(path: Path, encoding: str) -> tuple[bytes, bool]:
    """The text, and whether it was plain UTF-8. A file that declares UTF-8, as a result may, is taken at its word."""
    data = _unpacked(path)
    try:
        codec = codecs.lookup("utf-8-sig" if data.startswith(codecs.BOM_UTF8) else encoding).name
        text = data.decode(codec).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}; try utf-8, utf-16 or cp1252") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path} is not {encoding} text; save it as CSV, or name its encoding with --encoding")
    if not text or text.isspace():
        raise InputError(f"{path} is empty")
    return text.encode(errors="replace"), codec == "utf-8"


def _header_likeness(row: list[Any], wanted: set[str]) -> tuple[int, int]:
    """How many of the wanted names a row has, and then whether it has more cells than a title would."""
    keys = {column_key(cell) for cell in row[: 2 * MAX_COLUMNS]} - {""}
    return len(wanted & keys), min(len(keys), 2)


def _full_rows(lines: NumberedRows, header: list[Any], path: Path, drop_margin: bool) -> NumberedRows:
    width = len(header)
    for number, row in lines:
        if _is_blank(row) or row == header:
            continue
        if len(row) != width:
            if not drop_margin and not _is_blank(row[width:]):
                raise InputError(
                    f"{path} line {number} has {len(row)} cells, but the header has {width}; "
                    "put quotes around a cell that holds the separator"
                )
            row = row[:width] + [""] * (width - len(row))
        yield number, row


def _frame_of(
    lines: NumberedRows, path: Path, dtype: Literal["string", "object"], drop_margin: bool = False
) -> pd.DataFrame:
    """A frame from rows that start with the header. `drop_margin` drops notes to the right of the table."""
    _, header = next(lines)
    width = len(header)
    check_size(0, width, path)
    rows = _full_rows(lines, header, path, drop_margin)
    parts: list[pd.DataFrame] = []
    # As Python's lists, a long table would take ten times the memory, so it is packed a part at a time.
    while (part := dict(islice(rows, _CELLS_AT_ONCE // max(1, width)))) or not parts:
        cells = pd.DataFrame(
            list(part.values()), pd.Index(list(part), dtype=int, name="line"), range(width), dtype=object
        )
        parts.append(cells.astype(dtype))
        check_size(sum(map(len, parts)), width, path)
    names = [str(name) for name in header]
    frame = pd.concat(parts).set_axis(names, axis=1)
    if len(frame) and frame.index[-1] - frame.index[0] == len(frame) - 1:
        frame.index = pd.RangeIndex(frame.index[0], frame.index[-1] + 1, name="line")
    # A spreadsheet saves the empty columns beside a table too.
    return frame.loc[:, [bool(name.strip()) or (frame.iloc[:, at] != "").any() for at, name in enumerate(names)]]


def _is_blank(cells: list[Any]) -> bool:
    return not any(str(cell).strip() for cell in cells)
