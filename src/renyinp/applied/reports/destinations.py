"""The table and the picture that a command writes: both, or neither."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from renyinp.applied.inputs.grids.netcdf import is_gridded, write_dataset, xarray
from renyinp.applied.inputs.spreadsheets.writer import check_table_format, has_typed_cells, write_table
from renyinp.errors import InputError
from renyinp.training.atomic import check_output_file, replacing
from renyinp.training.plots.canvas import PendingPicture, Plot, Sheet, check_format


class Destinations:
    """Where a table and a plot go, if anywhere. Both are checked before any work, and neither may be an input."""

    def __init__(self, out: str | PathLike[str] | None, plot: Plot, *inputs: object, maps: bool = False) -> None:
        """Only `maps` may be written as NetCDF."""
        self.out = None if out is None else Path(out)
        self.plot = plot if plot is None or isinstance(plot, Figure) else Path(plot)
        self.is_netcdf = is_gridded(self.out)
        if self.is_netcdf and not maps:
            raise InputError("only a map can be written as NetCDF, so give --like or --resolution, or write a table")
        if self.is_netcdf:
            xarray()
        elif self.out is not None:
            check_table_format(self.out)
        for path, other in ((self.out, self.plot), (self.plot, self.out)):
            if isinstance(path, Path):
                check_output_file(path, other, *inputs)
        if isinstance(self.plot, Path):
            check_format(self.plot)

    @property
    def typed_cells(self) -> bool:
        return self.out is not None and has_typed_cells(self.out)

    def write(self, table: pd.DataFrame, draw: Callable[[Sheet], None], escape: bool = True) -> None:
        self._both(lambda out: write_table(table, out, escape=escape), draw)

    def write_dataset(self, dataset: Any, draw: Callable[[Sheet], None]) -> None:
        self._both(partial(write_dataset, dataset), draw)

    def _both(self, write: Callable[[Path], None], draw: Callable[[Sheet], None]) -> None:
        with ExitStack() as pending:
            if isinstance(self.plot, Path):
                draw(PendingPicture(self.plot, pending.enter_context(replacing(self.plot))))
            elif self.plot is not None:
                draw(self.plot)
            if self.out is not None:
                write(self.out)
