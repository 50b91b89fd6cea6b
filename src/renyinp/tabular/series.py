"""A long table, with a row for each observation, as related series."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from renyinp.data.bank import RaggedBank
from renyinp.data.table import TableData
from renyinp.data.units import Units
from renyinp.errors import InputError, unknown
from renyinp.tabular.numbers import place, to_numbers
from renyinp.tabular.reading import plain, read_table

Table = pd.DataFrame | str | PathLike[str]
Names = str | Sequence[str]
_ONLY = "the series"
"""The one task of a table with no task column."""


def as_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


class _NoColumn(InputError):
    pass


@dataclass(frozen=True)
class Series:
    frame: pd.DataFrame
    """The table as it was given."""
    names: list[str]
    """The tasks, sorted by name, so that the order of the rows decides nothing."""
    task: np.ndarray
    """For each row, its task's place in `names`."""
    x: np.ndarray
    y: np.ndarray

    @property
    def observed(self) -> np.ndarray:
        """The rows with at least one output."""
        return ~np.isnan(self.y).all(1)

    def sorted_rows(self, chosen: np.ndarray) -> np.ndarray:
        """The numbers of the chosen rows, by task and then by value."""
        order = np.lexsort([*self.y.T[::-1], *self.x.T[::-1], self.task])
        return order[chosen[order]]

    def usable(self) -> np.ndarray:
        """The tasks that can be split into a context and a target."""
        return np.flatnonzero(np.bincount(self.task[self.observed], minlength=len(self.names)) >= 2)

    def usable_rows(self) -> np.ndarray:
        return self.sorted_rows(self.observed & np.isin(self.task, self.usable()))

    def listed(self, rows: np.ndarray) -> str:
        """The tasks of some rows, for a message."""
        if self.names == [_ONLY]:
            return _ONLY
        tasks = np.unique(self.task[rows])
        names = ", ".join(repr(self.names[task][:40]) for task in tasks[:5])
        return f"task{'s' * (len(tasks) > 1)} {names}" + f" and {len(tasks) - 5} more" * (len(tasks) > 5)

    def bank(self, tasks: np.ndarray, units: Units) -> RaggedBank:
        rows = self.sorted_rows(self.observed & np.isin(self.task, tasks))
        x, y = (
            units.x.standardise(torch.from_numpy(self.x[rows])),
            units.y.standardise(torch.from_numpy(self.y[rows])),
        )
        return RaggedBank(x.float(), y.float(), torch.from_numpy(np.unique(self.task[rows], return_counts=True)[1]))

    def fingerprint(self) -> str:
        """A hash of the numbers that a model can learn from."""
        rows = self.usable_rows()
        values = np.column_stack(
            [np.unique(self.task[rows], return_inverse=True)[1], self.x[rows], np.nan_to_num(self.y[rows], nan=np.inf)]
        )
        return hashlib.sha256(values.tobytes()).hexdigest()[:16]


def read_series(
    table: Table,
    task: str | None,
    x: Sequence[str],
    y: Sequence[str],
    encoding: str = "utf-8",
    decimal: str | None = None,
) -> Series:
    """With no `task` column, the table is one series."""
    wanted = [*x, *y] if task is None else [task, *x, *y]
    if not x or not y or len({plain(name) for name in wanted}) < len(wanted):
        raise InputError(f"give inputs and outputs, and name no column twice; these were named: {', '.join(wanted)}")
    frame = table if isinstance(table, pd.DataFrame) else read_table(Path(table), wanted, encoding)
    ids = pd.Series(_ONLY, frame.index) if task is None else _column(frame, task)
    columns = [_column(frame, name) for name in (*x, *y)]
    if frame.empty:
        raise InputError("the table has a header but no rows")
    numbers = to_numbers(columns, decimal, frame.attrs.get("separator", ","))
    for column, values in zip(columns[: len(x)], numbers.T, strict=False):
        if np.isnan(values).any():
            raise InputError(f"{place(column, np.isnan(values))}, but every row needs its inputs")
    names = ids.astype(object).where(ids.notna(), "").astype(str).str.strip()
    if (names == "").any():
        raise InputError(f"{place(ids, names == '')}, but every row needs its task")
    codes, sorted_names = pd.factorize(names, sort=True)
    return Series(frame, list(sorted_names), codes, numbers[:, : len(x)], numbers[:, len(x) :])


def read_like(table: Table, data: TableData, encoding: str = "utf-8", decimal: str | None = None) -> Series:
    """A table with the columns that a model was fitted to."""
    try:
        return read_series(table, data.task, data.x, data.y, encoding, decimal)
    except _NoColumn as error:
        needed = ", ".join([data.task, *data.x, *data.y])
        raise InputError(f"the model needs the columns {needed}, of which outputs may be blank: {error}") from None


def _column(frame: pd.DataFrame, name: str) -> pd.Series:
    places = [at for at, column in enumerate(frame.columns) if str(column) == name] or [
        at for at, column in enumerate(frame.columns) if plain(column) == plain(name)
    ]
    if not places:
        raise _NoColumn(str(unknown("column", name, [repr(str(column)[:40]) for column in frame.columns[:50]])))
    if len(places) > 1:
        raise InputError(f"the table has {len(places)} columns named {name!r}; rename all but one")
    return frame.iloc[:, places[0]]
