"""Reading a user's table of stations, or of an experiment's runs, as a `Survey`."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from renyinp.applied.inputs.grids.columns import Columns, as_longitude_and_latitude, check_coordinates
from renyinp.applied.inputs.grids.covariates import Covariates
from renyinp.applied.inputs.grids.survey import MAX_FIELDS, Axes, Survey, field_numbers
from renyinp.applied.inputs.observations.columns import typed_time
from renyinp.applied.inputs.observations.declarations import Declared
from renyinp.applied.inputs.observations.frames import Table, open_frame
from renyinp.applied.inputs.observations.tables import ParsedTable, named_columns, read_known_table, read_new_table
from renyinp.applied.inputs.spreadsheets.cells import first_cell, tidy_text
from renyinp.applied.inputs.spreadsheets.dates import looks_like_dates, to_moments
from renyinp.applied.inputs.spreadsheets.spelling import Spelling
from renyinp.applied.inputs.spreadsheets.zones import Zones
from renyinp.errors import InputError, counted, notify
from renyinp.training.data.schema import UNSEEN, Column


class TableSurvey(NamedTuple):
    survey: Survey
    table: ParsedTable
    """The table as it was read. It has the survey's rows, but not the inputs that come from a grid."""


def read_table_survey(
    table: Table,
    columns: Columns,
    spelling: Spelling,
    covariates: Covariates,
    categories: Collection[str] = (),
    declared: Declared | None = None,
) -> TableSurvey:
    """A table as a survey. If `columns` has no `kinds`, the cells show what each column holds."""
    is_new = not columns.kinds
    source = open_frame(table, [*columns.space, *columns.y], spelling.encoding)
    if is_new and (ordered := as_longitude_and_latitude(columns.space)):
        columns = columns.replace(space=ordered, is_on_sphere=True)
    if not is_new and columns.task and not any(map(source.has, columns.task)):
        notify(f"there is no column {columns.task[0]!r}, so the table is one field; --task names another")
        columns = columns.replace(task=())
    if not is_new and (absent := [name for name in columns.space if not source.has(name)]):
        raise InputError(
            f"the table has no column {absent[0]!r}; if its coordinates have other names, give --space twice"
        )
    gridded = [name for name in columns.x if not source.has(name) and covariates.has(name)]
    own = [at for at, name in enumerate(columns.inputs) if name not in gridded]
    schema = named_columns(columns.task, [columns.inputs[at] for at in own], columns.y)
    if is_new:
        parsed = read_new_table(table, schema, spelling, categories, declared or Declared())
        kinds = dict(zip(own, parsed.observations.schema.inputs, strict=True))
        columns = columns.replace(
            kinds=[kinds.get(at, Column()) for at in range(len(columns.inputs))],
            output_kinds=parsed.observations.schema.output_kinds,
        )
    else:
        parsed = read_known_table(
            table,
            schema.replace(kinds=[columns.kinds[at] for at in own], output_kinds=columns.output_kinds),
            spelling,
            range(len(own)),
        )

    observations = parsed.observations
    x = np.full((len(observations.x), len(columns.inputs)), np.nan)
    x[:, own] = observations.x
    _check_cells(parsed, columns, x)
    check_coordinates(columns, x)
    for name in filter(covariates.has, columns.x):
        # A grid that is only the template of a map need not suit interpolation.
        if name in gridded or covariates.is_regular(name, columns):
            x[:, columns.inputs.index(name)] = covariates.completed(name, columns, x)
    if (left_out := np.isnan(x).any(1)).any():
        names = " or ".join(repr(name) for name, lacks in zip(columns.inputs, np.isnan(x).any(0), strict=True) if lacks)
        notify(f"{counted(int(left_out.sum()), 'row')} with no {names} can be neither used nor predicted")
    return _by_field(parsed, columns, x, spelling)


def _check_cells(parsed: ParsedTable, columns: Columns, x: np.ndarray) -> None:
    for name, kind, values in zip(columns.inputs, columns.kinds, x.T, strict=True):
        if name in columns.space and kind.kind != "number":
            raise InputError(
                f"the coordinate {name!r} must be plain numbers, such as -87.65, but it holds a {kind.kind}"
            )
        if name in columns.time and kind.levels:
            raise InputError(f"the time {name!r} must be dates or numbers; for mere names of fields, use --task")
        if name not in columns.x and np.isnan(values).any():
            raise InputError(f"{first_cell(parsed.source.column(name), np.isnan(values))}, but every row needs one")
        if kind.levels and (values == UNSEEN).any():
            where = first_cell(parsed.source.column(name), values == UNSEEN)
            raise InputError(f"{where}, but the model knows only {', '.join(kind.levels[:10])}")


def _by_field(parsed: ParsedTable, columns: Columns, x: np.ndarray, spelling: Spelling) -> TableSurvey:
    times = columns.times(x)
    field_of = field_numbers(parsed.observations.series, times)
    if field_of.max() >= MAX_FIELDS:
        raise InputError(f"the table has {field_of.max() + 1:,} fields, over the limit of {MAX_FIELDS:,}")
    firsts = np.unique(field_of, return_index=True)[1]
    labels = [parsed.source.column(name).iloc[firsts].reset_index(drop=True) for name in (*columns.task, *columns.time)]
    keys = {str(column.name): _sortable(column, spelling) for column in labels}
    if columns.time:
        is_date = columns.kinds[-1].kind == "date"
        name = str(labels[-1].name)
        keys[name] = pd.to_datetime(times[firsts], unit="s").to_numpy() if is_date else times[firsts]
    order = pd.DataFrame(keys).sort_values(list(keys), kind="stable").index.to_numpy() if keys else np.zeros(1, int)

    dimension = next(iter(keys)) if len(keys) == 1 else "field"
    axes = Axes(
        {dimension: len(firsts)} if keys else {},
        {name: (dimension, key[order]) for name, key in keys.items()},
        pd.DataFrame({column.name: column for column in labels}, range(len(firsts))).iloc[order].reset_index(drop=True),
    )
    zones = zones_of_time(parsed) if columns.time else None
    has_a_zone = zones is not None and not np.isnan(zones.offsets).all()
    observations = replace(parsed.observations, schema=columns.table_schema, x=x, zones=zones if has_a_zone else None)
    firsts = firsts[order]
    survey = Survey(columns, axes, observations, order.argsort()[field_of], observations.series[firsts], times[firsts])
    return TableSurvey(survey, parsed)


def zones_of_time(table: ParsedTable) -> Zones | None:
    """The time zones of a table of fields, whose time is its last input."""
    return table.zones.get(table.observations.x.shape[1] - 1)


def _sortable(column: pd.Series, spelling: Spelling) -> np.ndarray:
    """A field's name as the date or the number that it is, so that day 10 follows day 9 however they are spelt."""
    text = tidy_text(column)
    if typed_time(column) == Column(kind="date") or looks_like_dates(text).all():
        with suppress(InputError):
            return pd.to_datetime(to_moments(column, spelling)[0], unit="s").to_numpy()
    numbers = pd.to_numeric(text, errors="coerce")
    is_numeric = numbers.notna().all() and numbers.nunique() == text.nunique()
    return np.array(numbers.tolist()) if is_numeric else text.to_numpy(object)
