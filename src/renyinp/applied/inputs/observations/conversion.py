"""From columns of cells to `Observations`. Arrays, frames and files all pass through here."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from renyinp.applied.inputs.observations.axes import varies_within_series
from renyinp.applied.inputs.observations.columns import level_numbers
from renyinp.applied.inputs.observations.names import series_of
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.outputs import OutputCells, check_exposure, sides_of
from renyinp.applied.inputs.spreadsheets.cells import first_cell
from renyinp.applied.inputs.spreadsheets.dates import to_durations, to_moments
from renyinp.applied.inputs.spreadsheets.numbers import to_numbers
from renyinp.applied.inputs.spreadsheets.spelling import Habits, Spelling
from renyinp.applied.inputs.spreadsheets.zones import Zones
from renyinp.errors import InputError
from renyinp.training.data.schema import TableSchema

FindAxis = Callable[[np.ndarray, np.ndarray, TableSchema], int]


class ParsedColumns(NamedTuple):
    """Some columns as numbers, with what their cells showed besides."""

    matrix: np.ndarray
    zones: dict[int, Zones]
    """The time zones of each column of dates, by its position."""
    habits: Habits
    sides: np.ndarray | None
    """Which outputs are censored, as in `Observations.sides`."""


def values_of(
    inputs: Sequence[pd.Series],
    outputs: Sequence[OutputCells],
    schema: TableSchema,
    spelling: Spelling,
    separator: str | None = None,
) -> ParsedColumns:
    columns = [*inputs, *(cells.to_parse for cells in outputs)]
    found: dict[int, np.ndarray] = {}
    zones = {}
    habits = Habits()
    for at, (column, kind) in enumerate(zip(inputs, schema.inputs, strict=False)):
        if kind.kind == "category":
            found[at] = level_numbers(column, kind)
        elif kind.kind == "duration":
            found[at] = to_durations(column)
        elif kind.kind == "date":
            found[at], zones[at], shown = to_moments(column, spelling)
            habits = habits.over(shown)
    others = [at for at in range(len(columns)) if at not in found]
    numbers, decimal, out_of_100 = to_numbers([columns[at] for at in others], spelling, separator)
    found |= dict(zip(others, numbers, strict=True))
    found |= {at: cells.checked(found[at]) for at, cells in enumerate(outputs, len(inputs))}
    matrix = np.column_stack([found[at] for at in range(len(columns))])
    habits = habits._replace(decimal=decimal, out_of_100=out_of_100)
    return ParsedColumns(matrix, zones, habits, sides_of(outputs, matrix[:, len(inputs) :]))


def observations_of(
    schema: TableSchema,
    series_columns: Sequence[pd.Series],
    inputs: Sequence[pd.Series],
    values: np.ndarray,
    sides: np.ndarray | None,
    zones: Mapping[int, Zones],
    *,
    find_axis: FindAxis | None = None,
    varying: Collection[int] = (),
) -> Observations:
    """Observations from `values`, the inputs and outputs as numbers. `varying` inputs change within a series."""
    names, series = series_of(series_columns, len(values))
    x, y = np.hsplit(values, [len(schema.x)])
    if find_axis:
        schema = schema.replace(along=find_axis(x, series, schema))
    x = _filled_within_series(x, series, {schema.along, *varying})
    if (blank := np.isnan(x[:, schema.along])).any():
        raise InputError(
            f"{first_cell(inputs[schema.along], blank)}, but every row needs its time or place; "
            "only other inputs may be blank or NaN"
        )
    if schema.has_exposure:
        check_exposure(inputs[-1], x[:, -1], y[:, [output.kind == "count" for output in schema.outputs]])
    origins = np.zeros(len(names))
    if schema.align == "start" and len(x):
        if schema.inputs[schema.along].levels:
            raise InputError("--align needs an input of numbers or dates to measure along")
        origins = pd.Series(x[:, schema.along]).groupby(series).min().to_numpy()
        x[:, schema.along] -= origins[series]
    has_a_zone = schema.along in zones and not np.isnan(zones[schema.along].offsets).all()
    zone = zones[schema.along] if has_a_zone else None
    return Observations(schema, names, series, x, y.copy(), origins, inputs[0].index, sides, zone)


def _filled_within_series(x: np.ndarray, series: np.ndarray, varying: Collection[int]) -> np.ndarray:
    """The inputs, with each constant one copied to its series' blank rows, which merged cells leave."""
    if not np.isnan(x).any():
        return x.copy()
    constant = ~varies_within_series(x, series)
    constant[list(varying)] = False
    return np.where(constant, pd.DataFrame(x).groupby(series).transform("first").to_numpy(), x)
