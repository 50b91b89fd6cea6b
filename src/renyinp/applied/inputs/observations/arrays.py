"""The arrays of one series as `Observations`."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from torch import Tensor

from renyinp.applied.inputs.observations.columns import could_be_dates, typed_time
from renyinp.applied.inputs.observations.conversion import ParsedColumns, observations_of, values_of
from renyinp.applied.inputs.observations.frames import to_pandas
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.outputs import OutputCells
from renyinp.applied.inputs.spreadsheets.spelling import Habits, Spelling
from renyinp.applied.inputs.spreadsheets.zones import Zones
from renyinp.errors import InputError
from renyinp.training.data.schema import Column, TableSchema


def read_arrays(
    context_x: ArrayLike,
    context_y: ArrayLike,
    x: ArrayLike,
    schema: TableSchema,
    spelling: Spelling,
    varying: Collection[int] = (),
) -> tuple[Observations, np.ndarray]:
    """Observations of the known points and then the queries, and the queries' rows. A schema may name no outputs."""
    known_y = columns_of("context_y", context_y, schema.y)
    known_x = columns_of("context_x", context_x, schema.x)
    asked_x = columns_of("x", x, schema.x)
    known = len(known_x[0])
    asked = len(asked_x[0])
    if known != len(known_y[0]):
        raise InputError(f"context_x has {known} rows, but context_y has {len(known_y[0])}")
    schema = schema.replace(task=(), y=[str(column.name) for column in known_y])
    if not schema.kinds and all(typed := [typed_time(column) for column in known_x]):
        schema = schema.replace(kinds=typed)
    try:
        parts = [_input_values(columns, schema, spelling) for columns in (known_x, asked_x)]
        inputs = np.vstack([part.matrix for part in parts])
        cells = [OutputCells.of(column, output) for column, output in zip(known_y, schema.outputs, strict=True)]
        given = values_of([], cells, schema, spelling)
        outputs = np.vstack([given.matrix, np.full((asked, len(known_y)), np.nan)])
        sides = None if given.sides is None else np.pad(given.sides, ((0, asked), (0, 0)))
        columns = [pd.Series(values, name=name) for values, name in zip(inputs.T, schema.x, strict=True)]
        values = np.hstack([inputs, outputs])
        zones = _zones_of(parts, schema.along)
        observations = observations_of(schema, [], columns, values, sides, zones, varying=varying)
    except InputError as error:
        raise InputError(f"the arrays must hold finite numbers, or the dates and levels of training: {error}") from None
    return observations, known + np.arange(asked)


def columns_of(argument: str, values: Any, names: tuple[str, ...]) -> list[pd.Series]:
    """An array's columns: by name if it is a frame that has the `names`, and otherwise by position."""
    values = values.detach().cpu().double().numpy() if isinstance(values, Tensor) else to_pandas(values)
    if names and isinstance(values, pd.DataFrame) and set(names) <= set(values.columns):
        values = values[list(names)]
    try:
        frame = pd.DataFrame(
            values if isinstance(values, pd.DataFrame | pd.Series | pd.Index | list) else np.atleast_1d(values)
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"{argument} must be a table of numbers, with a row for each point: {error}") from None
    names = names or tuple(f"y{at + 1}" for at in range(max(1, frame.shape[1])))
    if frame.empty:
        return [pd.Series([], dtype=float, name=name) for name in names]
    if frame.shape[1] != len(names):
        raise InputError(
            f"{argument} must have a row for each point and {len(names)} column(s), not the shape {frame.shape}"
        )
    return [frame.iloc[:, at].rename(name) for at, name in enumerate(names)]


def _zones_of(parts: list[ParsedColumns], axis: int) -> dict[int, Zones]:
    """The time zones of the axis, if every part gave it as dates."""
    if not all(axis in part.zones for part in parts):
        return {}
    offsets = np.concatenate([part.zones[axis].offsets for part in parts])
    return {} if np.isnan(offsets).any() else {axis: parts[0].zones[axis]._replace(offsets=offsets)}


def _input_values(columns: list[pd.Series], schema: TableSchema, spelling: Spelling) -> ParsedColumns:
    if not len(columns[0]):
        return ParsedColumns(np.empty((0, len(columns))), {}, Habits(), None)
    kinds = [_kind_in_an_array(column, kind, spelling) for column, kind in zip(columns, schema.inputs, strict=True)]
    return values_of(columns, [], schema.replace(kinds=kinds), spelling)


def _kind_in_an_array(column: pd.Series, kind: Column, spelling: Spelling) -> Column:
    """How to read an array's column. A tensor can't hold dates, so a Unix time may stand for a date, and back."""
    if kind.kind == "number":
        return typed_time(column) or kind
    if kind.kind == "date" and column.dtype.kind in "iuf" and not could_be_dates(column, spelling):
        return Column()
    return kind
