"""Excel workbooks. A cell's type is kept in both directions, so a number is never parsed and text never runs."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import pandas as pd

from renyinp.applied.inputs.spreadsheets.limits import MAX_BYTES
from renyinp.errors import InputError, notify

MAX_SHEET_ROWS = 1_048_576
MAX_CELL_TEXT = 32_767
_UNCALCULATED = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^<]*</f>(?:<v ?/>|<v></v>)?</c>')

NumberedRows = Iterator[tuple[int, list[Any]]]
"""Rows with their line numbers. An empty cell is an empty string."""


class Percentage(float):
    """A number that its cell shows a hundred times as large, with a percent sign."""


@contextmanager
def open_sheets(path: Path) -> Iterator[dict[str, Callable[[], NumberedRows]]]:
    """For each sheet, a function that reads its rows."""
    import openpyxl

    try:
        _inspect_archive(path)
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            yield {sheet.title: partial(_rows, sheet) for sheet in book.worksheets}
    except (zipfile.BadZipFile, KeyError, ParseError):
        raise InputError(f"{path} is damaged, locked by a password, or not an Excel workbook") from None


def _inspect_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise InputError(f"{path} unpacks to over the limit of 1 GiB for a table; split it by series")
        sheets = (name for name in archive.namelist() if name.startswith("xl/worksheets/"))
        if any(_UNCALCULATED.search(archive.read(name)) for name in sheets):
            problem = f"{path} has formulas with no stored result, which are read as empty"
            notify(f"{problem}; open it in a spreadsheet and save it")


def _rows(sheet: Any) -> NumberedRows:
    # The size that a sheet declares is often wrong.
    sheet.reset_dimensions()
    for number, cells in enumerate(sheet.iter_rows(), 1):
        row = [_value(cell) for cell in cells]
        while row and row[-1] == "":
            row.pop()
        yield number, row


def _value(cell: Any) -> Any:
    # A number that is shown as 007 is a name, and not the same one as 7.
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    if type(cell.value) in (int, float) and cell.number_format.endswith("0%"):
        return Percentage(cell.value)
    return "" if cell.value is None else cell.value


def write_workbook(frame: pd.DataFrame, path: Path) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("predictions")

    def cell(value: Any) -> Any:
        if pd.isna(value) is True or (isinstance(value, str) and not value):
            return None
        # A workbook's dates have no zone, so a moment that has one is written as text.
        has_zone = getattr(value, "tzinfo", None) is not None
        if isinstance(value, int | float | datetime.date | datetime.time | datetime.timedelta) and not has_zone:
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", str(value))[:MAX_CELL_TEXT])
        text.data_type = "s"
        return text

    sheet.append([cell(str(name)) for name in frame.columns])
    for row in frame.astype(object).itertuples(index=False):
        sheet.append([cell(value) for value in row])
    book.save(path)
