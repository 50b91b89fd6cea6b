"""Excel workbooks, read as the text that they show and written so that text stays text."""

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

from renyinp.errors import InputError, Notice
from renyinp.tabular.limits import MAX_BYTES

MAX_SHEET_ROWS, MAX_CELL_TEXT = 1_048_576, 32_767
_UNCALCULATED = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
Rows = Callable[[], Iterator[tuple[int, list[str]]]]


@contextmanager
def opened_sheets(path: Path) -> Iterator[dict[str, Rows]]:
    """For each sheet, a function that gives its numbered rows."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to over the limit of 1 GiB for a table; split it by task")
            sheets = (name for name in archive.namelist() if name.startswith("xl/worksheets/"))
            if any(_UNCALCULATED.search(archive.read(name)) for name in sheets):
                message = f"{path} has formulas with no stored result, which are read as empty"
                warnings.warn(f"{message}; open it in a spreadsheet and save it", Notice, stacklevel=2)
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            yield {sheet.title: partial(_rows, sheet) for sheet in book.worksheets}
    except (zipfile.BadZipFile, KeyError, ParseError):
        raise InputError(f"{path} is damaged, locked by a password, or not an Excel workbook") from None


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    # The size that a sheet declares is often wrong.
    sheet.reset_dimensions()
    for number, cells in enumerate(sheet.iter_rows(), 1):
        row = [_shown(cell) for cell in cells]
        while row and not row[-1]:
            row.pop()
        yield number, row


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if type(value) is int and re.fullmatch("0+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value)


def write_workbook(frame: pd.DataFrame, path: Path) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("predictions")

    def cell(value: Any) -> Any:
        if pd.isna(value) is True or value == "":
            return None
        if isinstance(value, datetime.datetime):
            return value.replace(tzinfo=None)
        if isinstance(value, int | float | datetime.date):
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", str(value))[:MAX_CELL_TEXT])
        text.data_type = "s"
        return text

    sheet.append([cell(str(name)) for name in frame.columns])
    for row in frame.astype(object).itertuples(index=False):
        sheet.append([cell(value) for value in row])
    book.save(path)
