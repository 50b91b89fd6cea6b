"""`Survey`: a set of fields, whether they came from a table or from a grid."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from renyinp.applied.inputs.grids.columns import Columns
from renyinp.applied.inputs.grids.conventions import Projection
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.replicates import starts_a_run
from renyinp.errors import InputError, some_of

MAX_VALUES = 5_000_000
"""The most values that a fit to fields takes."""
MAX_FIELDS = 100_000
_NEIGHBOURS_IN_TIME = 2
"""How many fields before one, and how many after it, inform it."""


class Axes(NamedTuple):
    """How a result lays out its fields, or its cells: as xarray's dimensions, and as the rows of a table."""

    sizes: dict[str, int]
    coordinates: dict[str, Any]
    """The coordinates, in the form that xarray takes."""
    frame: pd.DataFrame
    projection: Projection | None = None


@dataclass(frozen=True)
class Survey:
    """A set of fields in their natural order, such as that of time. A field is the values over space at one time."""

    columns: Columns
    axes: Axes
    observations: Observations
    """A table's rows, or those cells of a grid that have a value. A lazy grid has none until it is computed."""
    field_of: np.ndarray
    """The number of each row's field."""
    runs: np.ndarray
    """The number of each field's series. With a time, the fields of one series inform each other."""
    times: np.ndarray
    units: tuple[str, ...] = ()
    """The units of the outputs, where a grid states them."""
    blocks: tuple[Any, ...] = ()
    """For each field of a grid, an array of the inputs and outputs of all its cells. It may be a Dask array."""

    @cached_property
    def names(self) -> list[str]:
        return names_in(self.axes)

    @property
    def is_lazy(self) -> bool:
        return bool(self.blocks) and not isinstance(self.blocks[0], np.ndarray)

    @cached_property
    def measured(self) -> np.ndarray:
        """The rows that have every input and some output, by field."""
        known = self.observations.known
        known = known[np.isfinite(self.observations.x[known]).all(1)]
        return known[self.field_of[known].argsort(kind="stable")]

    @cached_property
    def measured_by_field(self) -> list[np.ndarray]:
        counts = np.bincount(self.field_of[self.measured], minlength=len(self.times))
        return np.split(self.measured, counts.cumsum()[:-1])

    @cached_property
    def has_values(self) -> np.ndarray:
        return np.array([self.is_lazy or len(rows) > 0 for rows in self.measured_by_field])

    def informing(self, field: int, past_only: bool = False) -> list[int]:
        """The fields that a prediction of `field` reads: itself and, with a time, the nearest ones that have values."""
        if not self.columns.time or self.runs[field] not in self._in_time:
            return [field]
        others, times = self._in_time[self.runs[field]]
        before, after = neighbours_in_time(times, self.times[field])
        return [field, *others[before], *([] if past_only else others[after])]

    def known_for(self, field: int) -> Observations:
        """The measured rows of the fields that inform one, as a single series."""
        known = self.observations.select(
            np.concatenate([self.measured_by_field[each] for each in self.informing(field)])
        )
        return replace(known, zones=None).regrouped(np.zeros_like(known.series), [known.names[self.runs[field]]])

    def digests(self, after: float = -np.inf) -> list[str]:
        fields = zip(self.measured_by_field, self.times, strict=True)
        return [digest_of(self.observations, rows) for rows, time in fields if len(rows) and time > after]

    def listed(self, fields: np.ndarray) -> str:
        """Some fields' names, for a message."""
        return "the field" if self.names == [""] else f"field {some_of([self.names[at] for at in fields])}"

    @cached_property
    def _in_time(self) -> dict[Any, tuple[np.ndarray, np.ndarray]]:
        """For each series, its fields that have values, and their times."""
        fields = pd.DataFrame({"run": self.runs, "time": self.times})[self.has_values].sort_values("time")
        return {run: (own.index.to_numpy(), own.time.to_numpy()) for run, own in fields.groupby("run")}


def names_in(axes: Axes) -> list[str]:
    return [" / ".join(row) for row in axes.frame.astype(str).to_numpy().tolist()]


def neighbours_in_time(times: np.ndarray, time: float) -> tuple[slice, slice]:
    """The slices of some distinct, sorted times that lie just before `time`, and just after it."""
    before, after = (int(times.searchsorted(time, side)) for side in ("left", "right"))
    return slice(max(0, before - _NEIGHBOURS_IN_TIME), before), slice(after, after + _NEIGHBOURS_IN_TIME)


def field_numbers(series: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The number of each row's field. The numbers rise by series, and then by time."""
    return pd.DataFrame({"series": series, "time": times}).groupby(["series", "time"]).ngroup().to_numpy()


def check_values(count: int) -> None:
    if count > MAX_VALUES:
        raise InputError(f"a fit to fields takes up to {MAX_VALUES:,} values, and these are more; coarsen or thin them")


def digest_of(observations: Observations, rows: np.ndarray) -> str:
    """A hash of a field's known values, by which a model knows it again. Their order and copies don't matter."""
    digest = hashlib.sha256()
    for values in observations.y[rows].T:
        known = np.column_stack([observations.x[rows], values])
        known = known[~np.isnan(known).any(1)]
        known = known[np.lexsort(known.T[::-1])]
        digest.update(known[starts_a_run(known)].tobytes())
    return digest.hexdigest()[:12]


def survey_of_runs(runs: Observations) -> Survey:
    """The runs of one experiment, as a single field."""
    schema = runs.schema
    columns = Columns(x=schema.x, y=schema.y, kinds=schema.inputs, output_kinds=schema.output_kinds)
    axes = Axes({}, {}, pd.DataFrame(index=range(1)))
    return Survey(columns, axes, runs, np.zeros(len(runs.x), int), np.zeros(1, int), np.zeros(1))
