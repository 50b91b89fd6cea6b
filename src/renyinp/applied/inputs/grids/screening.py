"""Codes and typos in fields, whose neighbours lie in space."""

from dataclasses import dataclass, field

import numpy as np

from renyinp.applied.inputs.grids.columns import Columns
from renyinp.applied.inputs.grids.survey import field_numbers
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.screening import Screening
from renyinp.applied.inputs.outliers import Circumstances
from renyinp.training.data.schema import TableSchema


@dataclass(frozen=True)
class FieldScreening(Screening):
    columns: Columns = field(kw_only=True)
    runs: np.ndarray | None = None
    """Where each station is a series of its own: the number of each station's sequence of fields."""

    def _says_where(self, schema: TableSchema, at: int) -> bool:
        return schema.x[at] not in self.columns.x

    def _named(self, observations: Observations, output: int, rows: np.ndarray) -> list[str]:
        """Some values for a message, by their coordinates, since a grid has no line numbers."""
        if not self.columns.space:
            return super()._named(observations, output, rows)
        name = observations.schema.y[output]
        values = observations.y[rows, output]
        places = observations.x[rows]
        return [f"{name!r} is {value:g} at ({x[0]:g}, {x[1]:g})" for value, x in zip(values, places, strict=True)]

    def _circumstances(self, observations: Observations) -> tuple[np.ndarray, Circumstances]:
        """The rows that can be judged, and their circumstances. An experiment's run lies near runs with like inputs."""
        columns = self.columns
        series = observations.series if self.runs is None else self.runs[observations.series]
        fields = field_numbers(series, columns.times(observations.x))
        rows = np.flatnonzero(np.isfinite(observations.x).all(1) & np.isfinite(observations.y).any(1))
        rows = rows[fields[rows].argsort(kind="stable")]
        x = observations.x[rows]
        if not columns.space:
            inputs = columns.encoded(x)
            return rows, Circumstances(fields[rows], inputs / inputs.std(0).clip(1e-300) if len(x) else inputs)
        further = (lambda at: columns.encoded(x[at])) if columns.x else None
        return rows, Circumstances(fields[rows], columns.positions(x), further, may_stop=False)
