"""The table and the picture that a command writes: both, or neither."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from renyinp.atomic import check_output_file, replacing
from renyinp.errors import InputError
from renyinp.fields.netcdf import is_gridded, write_dataset, xarray
from renyinp.report.canvas import check_format
from renyinp.spreadsheets.writer import check_table_format, has_typed_cells, write_table


class Destinations:
    """Either may be absent. They are checked at once, before any work, and neither may be one of the `inputs`."""

    def __init__(
        self, out: str | PathLike[str] | None, plot: str | PathLike[str] | None, *inputs: object, maps: bool = False
    ) -> None:
        """Only `maps` may be written as NetCDF."""
        self.out, self.plot = (None if path is None else Path(path) for path in (out, plot))
        self.is_netcdf = is_gridded(self.out)
        if self.is_netcdf and not maps:
            raise InputError("only a map can be written as NetCDF; use .csv, .tsv, .xlsx or .parquet")
        if self.is_netcdf:
            xarray()
        for path, check in ((self.out, check_table_format), (self.plot, check_format)):
            if path is not None:
                check_output_file(path, *inputs)
                check(path)

    @property
    def typed_cells(self) -> bool:
        return self.out is not None and has_typed_cells(self.out)

    def write(self, table: pd.DataFrame, draw: Callable[[Path, Path], None], escape: bool = True) -> None:
        """`draw` is given the picture's path, and the scratch file that stands for it until the table is written."""
        self._both(lambda out: write_table(table, out, escape=escape), draw)

    def write_dataset(self, dataset: Any, draw: Callable[[Path, Path], None]) -> None:
        self._both(partial(write_dataset, dataset), draw)

    def _both(self, write: Callable[[Path], None], draw: Callable[[Path, Path], None]) -> None:
        with ExitStack() as pending:
            if self.plot is not None:
                draw(self.plot, pending.enter_context(replacing(self.plot)))
            if self.out is not None:
                write(self.out)
