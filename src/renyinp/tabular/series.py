"""A long table, with a row for each observation, as related series."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch

from renyinp.checkpoint.inference import is_new
from renyinp.data.bank import RaggedBank
from renyinp.data.columns import Column
from renyinp.data.units import Units

ONLY = "the series"
"""The one task of a table with no task column."""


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
    columns: tuple[str | None, tuple[str, ...], tuple[str, ...]]
    """The names of the task column, the inputs and the outputs."""
    kinds: tuple[Column, ...]
    axis: int

    @property
    def observed(self) -> np.ndarray:
        """The rows with at least one output."""
        return ~np.isnan(self.y).all(1)

    @cached_property
    def order(self) -> np.ndarray:
        """The numbers of the rows, by task, then along the axis, and then by their other values."""
        return np.lexsort([*self.y.T[::-1], *self.x.T[::-1], self.x[:, self.axis], self.task])

    @cached_property
    def known(self) -> np.ndarray:
        """Those of `order` that have an output. An exact repeat of a row says nothing new, and is left out."""
        rows = self.order[self.observed[self.order]]
        return rows[is_new(np.column_stack([self.task[rows], self.x[rows], self.y[rows]]))]

    @cached_property
    def lengths(self) -> np.ndarray:
        """How many known rows each task has."""
        return np.bincount(self.task[self.known], minlength=len(self.names))

    def usable(self) -> np.ndarray:
        """The tasks that can be split into a context and a target."""
        return np.flatnonzero(self.lengths >= 2)

    def usable_rows(self) -> np.ndarray:
        return self.known[self.lengths[self.task[self.known]] >= 2]

    def listed(self, rows: np.ndarray) -> str:
        """The tasks of some rows, for a message."""
        if self.names == [ONLY]:
            return ONLY
        tasks = np.unique(self.task[rows])
        names = ", ".join(repr(self.names[task][:40]) for task in tasks[:5])
        return f"task{'s' * (len(tasks) > 1)} {names}" + f" and {len(tasks) - 5} more" * (len(tasks) > 5)

    def bank(self, tasks: np.ndarray, units: Units) -> RaggedBank:
        rows = self.known[np.isin(self.task[self.known], tasks)]
        x, y = (
            units.x.standardise(torch.from_numpy(self.x[rows])),
            units.y.standardise(torch.from_numpy(self.y[rows])),
        )
        return RaggedBank(x.float(), y.float(), torch.from_numpy(np.unique(self.task[rows], return_counts=True)[1]))

    def digests(self) -> np.ndarray:
        """For each task, a 64-bit hash of its name and known values, by which a model can tell that it has seen it."""
        values = pd.DataFrame(np.hstack([self.x, self.y])[self.known]).assign(
            name=np.array(self.names, object)[self.task[self.known]]
        )
        totals = np.zeros(len(self.names), np.uint64)
        np.add.at(totals, self.task[self.known], pd.util.hash_pandas_object(values, index=False).to_numpy())
        return totals.view(np.int64)

    def fingerprint(self) -> str:
        """A hash of the numbers that a model can learn from."""
        rows = self.usable_rows()
        values = np.column_stack(
            [np.unique(self.task[rows], return_inverse=True)[1], self.x[rows], np.nan_to_num(self.y[rows], nan=np.inf)]
        )
        return hashlib.sha256(values.tobytes()).hexdigest()[:16]
