"""Reading the named columns of a user's table."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow

from renyinp.applied.inputs.observations.axes import axis_of
from renyinp.applied.inputs.observations.columns import kind_of
from renyinp.applied.inputs.observations.conversion import FindAxis, observations_of, values_of
from renyinp.applied.inputs.observations.declarations import Declared, settled, with_outputs
from renyinp.applied.inputs.observations.frames import MissingColumn, Table, UserFrame, open_frame
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.outputs import OutputCells
from renyinp.applied.inputs.spreadsheets.cells import column_key
from renyinp.applied.inputs.spreadsheets.spelling import Habits, Spelling
from renyinp.applied.inputs.spreadsheets.totals import series_of_totals
from renyinp.applied.inputs.spreadsheets.zones import Zones
from renyinp.errors import InputError, check_range, notify
from renyinp.training.data.schema import UNNAMED_SERIES, Output, TableSchema

MAX_INPUTS = 64
MAX_OUTPUTS = 32
_ROWS_SEARCHED = 200_000
_TIMES_SEARCHED = 12
"""In a long table, the latest times are enough to show a series of totals."""

Names = str | Sequence[str]


@dataclass(frozen=True)
class ParsedTable:
    """A table's observations, and what it takes to give results back in the user's own terms."""

    observations: Observations
    source: UserFrame
    zones: dict[int, Zones]
    """The time zones of each input of dates, by its position."""
    habits: Habits

    def in_its_dialect(self, result: pd.DataFrame) -> pd.DataFrame:
        """A result that will be written with the table's separator and decimal mark."""
        return self.source.dialect(self.habits).attached_to(result)


def as_names(names: Names | None) -> tuple[str, ...]:
    return () if names is None else (names,) if isinstance(names, str) else tuple(names)


def named_columns(task: Names | None, x: Names, y: Names) -> TableSchema:
    """A schema that says nothing yet of what the columns hold."""
    series_columns = as_names(task)
    inputs = as_names(x)
    outputs = as_names(y)
    names = [*series_columns, *inputs, *outputs]
    if not inputs or not outputs or len({column_key(name) for name in names}) < len(names):
        raise InputError(f"give inputs and outputs, and name no column twice; these were named: {', '.join(names)}")
    check_range("the number of inputs", len(inputs), 1, MAX_INPUTS)
    check_range("the number of outputs", len(outputs), 1, MAX_OUTPUTS)
    return TableSchema(task=series_columns[0] if len(series_columns) == 1 else series_columns, x=inputs, y=outputs)


def read_new_table(
    table: Table,
    named: TableSchema,
    spelling: Spelling | None = None,
    categories: Collection[str] = (),
    declared: Declared | None = None,
    is_for_forecasts: bool = False,
) -> ParsedTable:
    """Find out from the cells what each input holds, and which one the series run along.

    With `declared`, also find out what each output holds. Without it, they are real numbers.
    """
    spelling = spelling or Spelling()
    keys = {column_key(name) for name in categories}
    for name in categories:
        if column_key(name) not in map(column_key, named.x):
            raise InputError(f"the category {name!r} is not an input; give it as --x too")
    if declared and declared.exposure is not None:
        others = [name for name in named.x if column_key(name) != column_key(declared.exposure)]
        if not others:
            raise InputError("give an input besides the exposure, such as the time")
        named = named_columns(named.task, [*others, declared.exposure], named.y).replace(align=named.align)
    flags = declared.flag_columns(named.y) if declared else []
    source = open_frame(table, [*named.column_names, *filter(None, flags)], spelling.encoding)
    _check_columns(source, [*named.column_names, *filter(None, flags)])
    schema = named.replace(kinds=[kind_of(source.column(name), spelling, column_key(name) in keys) for name in named.x])
    find_axis = partial(axis_of, is_for_forecasts=is_for_forecasts)
    if declared is None:
        return _parsed(source, schema, spelling, find_axis)
    parsed = _parsed(source, with_outputs(source, schema, declared, flags), spelling, find_axis)
    return replace(parsed, observations=settled(parsed.observations, declared))


def read_known_table(
    table: Table, schema: TableSchema, spelling: Spelling | None = None, varying: Collection[int] = ()
) -> ParsedTable:
    """Read the columns that a model was fitted to. `varying` are the inputs that changed within its series."""
    spelling = spelling or Spelling()
    source = open_frame(table, schema.column_names, spelling.encoding)
    if schema.task == UNNAMED_SERIES and not source.has(UNNAMED_SERIES):
        schema = schema.replace(task=())
    try:
        _check_columns(source, schema.column_names)
    except MissingColumn as error:
        needed = ", ".join(schema.column_names)
        raise InputError(f"the model needs the columns {needed}, of which outputs may be blank: {error}") from None
    return _parsed(source, schema, spelling, varying=varying)


def _check_columns(source: UserFrame, names: list[str]) -> None:
    for name in names:
        source.column(name)
    if not len(source.frame):
        raise InputError("the table has a header but no rows")


def _parsed(
    source: UserFrame,
    schema: TableSchema,
    spelling: Spelling,
    find_axis: FindAxis | None = None,
    varying: Collection[int] = (),
) -> ParsedTable:
    series_columns, inputs = ([source.column(name) for name in names] for names in (schema.series_columns, schema.x))
    outputs = [
        OutputCells.of(source.column(name), output, _flags_of(source, name, output))
        for name, output in zip(schema.y, schema.outputs, strict=True)
    ]
    values = values_of(inputs, outputs, schema, spelling, source.separator)
    observations = observations_of(
        schema, series_columns, inputs, values.matrix, values.sides, values.zones, find_axis=find_axis, varying=varying
    )
    # Arrow would keep the memory of the text that it has parsed, which on a long table is most of a gigabyte.
    pyarrow.default_memory_pool().release_unused()
    if len(totals := _series_of_totals(observations, series_columns)):
        advice = "for its forecast, give --total series or --by, or a table with it alone"
        notify(f"left out {observations.listed(totals)}: a series of totals only adds up other series; {advice}")
        return _parsed(source.without(np.isin(observations.series, totals)), schema, spelling, find_axis, varying)
    return ParsedTable(observations, source, values.zones, values.habits)


def _series_of_totals(observations: Observations, series_columns: list[pd.Series]) -> np.ndarray:
    """The series that add up all the others, or all that share one of their names, as a region's stores do."""
    rows = observations.known
    if len(observations.names) < 3 or not len(rows):
        return rows[:0]
    if len(rows) > _ROWS_SEARCHED:
        distinct = np.unique(observations.axis[rows])
        rows = rows[
            np.isin(
                observations.axis[rows], distinct[-max(_TIMES_SEARCHED, len(distinct) * _ROWS_SEARCHED // len(rows)) :]
            )
        ]
    names = [pd.factorize(column.iloc[rows])[0] for column in series_columns]
    groupings = [[], *(names[:at] + names[at + 1 :] for at in range(len(names)) if len(names) > 1)]
    times = observations.times(rows).absolute
    for values, output in zip(observations.y[rows].T, observations.schema.outputs, strict=True):
        has = ~np.isnan(values)
        for grouping in groupings if has.any() and not output.levels else ():
            keys = [key[has] for key in (times, *grouping)]
            if len(found := series_of_totals(values[has], observations.series[rows][has], keys)):
                return found
    return rows[:0]


def _flags_of(source: UserFrame, name: str, output: Output) -> pd.Series | None:
    if output.flags and not source.has(output.flags):
        notify(f"there is no column {output.flags!r}, so only cells such as <50 are censored in {name!r}")
    return source.column(output.flags) if output.flags and source.has(output.flags) else None
