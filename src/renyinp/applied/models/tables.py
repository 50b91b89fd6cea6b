"""Reading a user's table for a trained model."""

from dataclasses import replace

import numpy as np

from renyinp.applied.inputs.observations.declarations import Declared
from renyinp.applied.inputs.observations.frames import Table
from renyinp.applied.inputs.observations.holidays import calendar_of
from renyinp.applied.inputs.observations.tables import (
    Names,
    ParsedTable,
    as_names,
    named_columns,
    read_known_table,
    read_new_table,
)
from renyinp.applied.inputs.observations.timetable import with_holidays
from renyinp.applied.inputs.spreadsheets.cells import column_key
from renyinp.applied.inputs.spreadsheets.spelling import Spelling
from renyinp.applied.models.model import TrainedModel
from renyinp.errors import InputError, counted, notify
from renyinp.training.data.schema import UNNAMED_SERIES, TableSchema


def read_table_for(
    model: TrainedModel,
    table: Table,
    task: Names | None = None,
    x: Names = (),
    y: Names = (),
    spelling: Spelling | None = None,
    declared: Declared | None = None,
    holidays: str | None = None,
) -> ParsedTable:
    """The table as the model reads it. A fitted model knows its columns, and a portable one needs them named."""
    spelling = replace(spelling or Spelling(), remembered=model.details.habits)
    if (schema := model.columns) is not None:
        if schema.task == UNNAMED_SERIES and as_names(task):
            schema = schema.replace(task=as_names(task))
        if not names_agree(schema, task, x, y):
            raise InputError(f"this model was fitted to the columns {', '.join(schema.column_names)}; name no others")
        parsed = read_known_table(table, schema, spelling, model.details.varying_inputs)
    else:
        parsed = _read_for_a_portable_model(model, table, task, x, y, spelling, declared or Declared())
    observations = parsed.observations
    if (tuning := model.details.tuning) and tuning.holidays:
        calendar = tuning.calendar or calendar_of(tuning.holidays, joins_days_in_lieu=model.related is None)
        observations = with_holidays(observations, tuning.holidays, calendar)
    observations = with_holidays(observations, holidays)
    if model.related and (given := observations.holidays):
        layout = model.related.layout
        if (given.place, given.count) != (layout.holidays, layout.flags):
            notify("the model was not fitted with these holidays, so it forecasts without its neural process")
    is_one_series = not observations.schema.series_columns and model.own_rows is None
    if is_one_series and 2 * len(np.unique(observations.x, axis=0)) <= len(observations.x):
        notify(f"column {observations.schema.x[0]!r} repeats its values; if these are several series, give --task")
    return replace(parsed, observations=observations)


def names_agree(schema: TableSchema, task: Names | None, x: Names, y: Names) -> bool:
    """Whether the columns that a user has named are the schema's."""
    pairs = (task, schema.series_columns), (x, schema.x), (y, schema.y)
    return all(
        not as_names(given) or [*map(column_key, as_names(given))] == [*map(column_key, own)] for given, own in pairs
    )


def _read_for_a_portable_model(
    model: TrainedModel, table: Table, task: Names | None, x: Names, y: Names, spelling: Spelling, declared: Declared
) -> ParsedTable:
    data = model.run.data
    if not model.network.portable:
        raise InputError(
            f"this model was trained on {data.label}, not on a table; use pretrained, or make one with fit"
        )
    takes_its_inputs = len(as_names(x)) == data.shape[0] or (model.forecaster is not None and as_names(x))
    if not takes_its_inputs or not as_names(y):
        raise InputError(f"this model needs {counted(data.shape[0], 'input column')} as --x, and one or more as --y")
    named = named_columns(task, x, y)
    parsed = read_new_table(table, named, spelling, (), declared, is_for_forecasts=model.forecaster is not None)
    needed = parsed.observations.with_only_its_axis() if model.forecaster else parsed.observations
    schema = needed.schema
    for name, kind, values in zip(schema.x, schema.inputs, needed.x.T, strict=True):
        if kind.levels:
            raise InputError(
                f"this model needs numbers or dates, but column {name!r} holds text such as {kind.levels[0][:60]!r}"
            )
        if np.isnan(values).any():
            raise InputError(f"this model needs every input, but column {name!r} has blanks")
    return parsed
