"""The type that tables and grids both become: some fields, each a block of rows."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from renyinp.errors import InputError
from renyinp.fields.conventions import Projection
from renyinp.fields.places import Columns, Places, Scales

MAX_VALUES = 5_000_000
"""In a fit."""
NEIGHBOURS_IN_TIME = 2
"""To either side."""


class Axes(NamedTuple):
    """How a result lays out its fields, or its cells: as xarray's dimensions, and as the rows of a table."""

    sizes: dict[str, int]
    coordinates: dict[str, Any]
    """As xarray takes them."""
    frame: pd.DataFrame
    projection: Projection | None = None


@dataclass(frozen=True)
class Survey:
    """The fields are in their natural order, such as that of time."""

    columns: Columns
    axes: Axes
    blocks: list[Any]
    """Arrays of rows, with the inputs and then the outputs, and NaN where one is missing. They may be Dask's."""
    runs: np.ndarray
    """With a time, only fields of one run inform each other."""
    times: np.ndarray
    has_values: np.ndarray
    units: tuple[str, ...] = ()
    """Those of the outputs, where a grid states them."""

    @cached_property
    def names(self) -> list[str]:
        frame = self.axes.frame.astype(str)
        return [" / ".join(row) for row in frame.to_numpy().tolist()]

    @property
    def is_lazy(self) -> bool:
        return not isinstance(self.blocks[0], np.ndarray)

    def informing(self, field: int, past_only: bool = False) -> list[int]:
        """The field itself and, with a time, the nearest ones that have values."""
        if not self.columns.time:
            return [field]
        others, times = self._in_time.get(self.runs[field], (np.empty(0, int), np.empty(0)))
        before, after = (times.searchsorted(self.times[field], side) for side in ("left", "right"))
        later = others[after : after + NEIGHBOURS_IN_TIME * (not past_only)]
        return [field, *others[max(0, before - NEIGHBOURS_IN_TIME) : before], *later]

    @cached_property
    def _in_time(self) -> dict[Any, tuple[np.ndarray, np.ndarray]]:
        """For each run, its fields that have values, and their times."""
        fields = pd.DataFrame({"run": self.runs, "time": self.times})[self.has_values].sort_values("time")
        return {run: (own.index.to_numpy(), own.time.to_numpy()) for run, own in fields.groupby("run")}

    def rows(self) -> np.ndarray:
        return np.concatenate([np.asarray(block) for block in self.blocks])

    def measured_rows(self) -> np.ndarray:
        """Those that have every input, and at least one output."""
        rows, inputs = self.rows(), len(self.columns.inputs)
        return rows[np.isfinite(rows[:, inputs:]).any(1) & np.isfinite(rows[:, :inputs]).all(1)]


class Values(NamedTuple):
    """The known values of one output, in all the fields of a survey."""

    places: Places
    values: Tensor
    fields: np.ndarray
    """Sorted."""

    @classmethod
    def of(cls, blocks: list[np.ndarray], output: int, columns: Columns, scales: Scales) -> "Values":
        parts = [known_rows(np.asarray(block), output, columns) for block in blocks]
        rows, fields = np.concatenate(parts), np.repeat(np.arange(len(parts)), [*map(len, parts)])
        return cls(scales.places(columns, rows), torch.from_numpy(rows[:, -1].copy()), fields)

    def of_field(self, field: int) -> np.ndarray:
        return np.arange(*self.fields.searchsorted([field, field + 1]))


def check_values(count: int) -> None:
    if count > MAX_VALUES:
        raise InputError(f"a fit to fields takes up to {MAX_VALUES:,} values, and these are more; coarsen or thin them")


def digest_of(block: np.ndarray, columns: Columns) -> str:
    """A hash of a field's known values, by which a model knows it again."""
    parts = (known_rows(np.asarray(block), at, columns) for at in range(len(columns.y)))
    return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()[:12]


def known_rows(block: np.ndarray, output: int, columns: Columns) -> np.ndarray:
    """The inputs and one output. They are sorted, and a pasted row counts once, so that neither decides anything."""
    rows = block[:, [*range(len(columns.inputs)), len(columns.inputs) + output]]
    rows = rows[~np.isnan(rows).any(1)]
    rows = rows[np.lexsort(rows.T[::-1])]
    return rows[np.append(True, (np.diff(rows, axis=0) != 0).any(1))[: len(rows)]]
