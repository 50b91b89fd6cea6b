"""The table and the picture that a command writes: both, or neither."""

from collections.abc import Callable
from contextlib import ExitStack
from os import PathLike
from pathlib import Path

import pandas as pd

from renyinp.atomic import check_output_file, replacing
from renyinp.report.canvas import check_format
from renyinp.spreadsheets.writer import check_table_format, has_typed_cells, write_table


class Destinations:
    """Either may be absent. They are checked at once, before any work, and neither may be one of the `inputs`."""

    def __init__(self, out: str | PathLike[str] | None, plot: str | PathLike[str] | None, *inputs: object) -> None:
        self.out, self.plot = (None if path is None else Path(path) for path in (out, plot))
        for path, check in ((self.out, check_table_format), (self.plot, check_format)):
            if path is not None:
                check_output_file(path, *inputs)
                check(path)

    @property
    def typed_cells(self) -> bool:
        return self.out is not None and has_typed_cells(self.out)

    def write(self, table: pd.DataFrame, draw: Callable[[Path, Path], None], escape: bool = True) -> None:
        """`draw` is given the picture's path, and the scratch file that stands for it until the table is written."""
        with ExitStack() as pending:
            if self.plot is not None:
                draw(self.plot, pending.enter_context(replacing(self.plot)))
            if self.out is not None:
                write_table(table, self.out, escape=escape)
