"""Opening whatever a user gives for fields, and matching it with a model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from renyinp.applied.inputs.grids.arrays import ArraySurvey, check_fit_to, columns_of, read_array_survey
from renyinp.applied.inputs.grids.columns import Columns, as_longitude_and_latitude
from renyinp.applied.inputs.grids.conventions import are_one_unit
from renyinp.applied.inputs.grids.covariates import Covariates
from renyinp.applied.inputs.grids.netcdf import as_dataset, is_gridded
from renyinp.applied.inputs.grids.tables import TableSurvey, read_table_survey
from renyinp.applied.inputs.observations.declarations import Declared
from renyinp.applied.inputs.observations.tables import Names, as_names
from renyinp.applied.inputs.spreadsheets.cells import column_key
from renyinp.applied.inputs.spreadsheets.spelling import Habits, Spelling
from renyinp.errors import InputError, notify

Opened = TableSurvey | ArraySurvey


def named_parts(task: Names | None, space: Names, x: Names, time: str | None, y: Names) -> Columns:
    """The columns that a user named. One that is named as the task, and as the time or an input too, is the time."""
    tasks = as_names(task)
    inputs = as_names(x)
    timed = (
        as_names(time)
        or tuple(name for name in inputs if as_names(space) and column_key(name) in map(column_key, tasks))[:1]
    )
    tasks, inputs = (
        tuple(name for name in each if column_key(name) not in map(column_key, timed)) for each in (tasks, inputs)
    )
    if len(as_names(space)) not in (0, 2):
        raise InputError("give --space twice, as in --space lon --space lat; a height or a depth can be an --x")
    return Columns(task=tasks, space=as_names(space), x=inputs, time=timed, y=as_names(y))


def open_new(
    data: Any, columns: Columns, spelling: Spelling, covariates: Covariates, declared: Declared, categories: Names = ()
) -> Opened:
    if is_gridded(data):
        dataset = as_dataset(data)
        check_fit_to(dataset, found := columns_of(dataset, columns))
        return read_array_survey(dataset, found, covariates, keep_lazy=False, declared=declared)
    if not columns.y or not (columns.space or columns.x):
        raise InputError(
            "name the table's columns with --y, and with --space or --x; --task tells several series apart"
        )
    if columns.time and not columns.space:
        raise InputError("--time is for fields, so it needs --space; for series, give the time as --x")
    opened = read_table_survey(data, columns, spelling, covariates, as_names(categories), declared)
    found = opened.survey.columns
    dates = [name for name, kind in zip(found.inputs, found.kinds, strict=True) if kind.kind == "date"]
    if found.space and dates and not found.time:
        timed = columns.replace(x=[name for name in columns.x if name != dates[0]], time=dates[:1])
        return read_table_survey(data, timed, spelling, covariates, as_names(categories), declared)
    if not found.space and as_longitude_and_latitude(found.x):
        notify(
            "the longitude and latitude are taken as any other inputs; for distances on the Earth, give them as --space"
        )
    return opened


def habits_of(opened: Opened) -> Habits:
    return opened.table.habits if isinstance(opened, TableSurvey) else Habits()


def never_valid(opened: Opened) -> np.ndarray | None:
    """The cells of a grid that are blank in all of several fields. A single field's blanks may be gaps to fill."""
    if isinstance(opened, TableSurvey) or opened.survey.has_values.sum() < 2:
        return None
    is_blank = np.isfinite(opened.coordinates).all(1)
    for block in opened.survey.blocks:
        is_blank &= np.isnan(block[:, len(opened.survey.columns.inputs) :]).all(1)
    return opened.coordinates[is_blank]


def open_for(
    columns: Columns,
    units: Sequence[str],
    data: Any,
    given: Columns,
    spelling: Spelling,
    covariates: Covariates,
    keep_lazy: bool = False,
) -> Opened:
    """Open data for a model with these `columns` and `units`. `given` may rename its task, coordinates and time."""
    for own, named in ((columns.x, given.x), (columns.y, given.y)):
        if named and [*map(column_key, named)] != [*map(column_key, own)]:
            raise InputError(f"this model was fitted to {', '.join((*columns.inputs, *columns.y))}; name no others")
    if (given.space and not columns.space) or (given.time and not columns.time):
        raise InputError(f"this model was fitted with no --{'time' if columns.space else 'space'}")
    space = (columns.is_on_sphere and as_longitude_and_latitude(given.space)) or given.space or columns.space
    columns = columns.replace(task=given.task or columns.task, space=space, time=given.time or columns.time)
    if not is_gridded(data):
        return read_table_survey(data, columns, spelling, covariates)
    opened = read_array_survey(as_dataset(data), columns, covariates, keep_lazy)
    for name, trained, found in zip(columns.y, units, opened.survey.units, strict=False):
        if trained and found and not are_one_unit(trained, found):
            raise InputError(
                f"the model has {name!r} in {trained[:40]!r}, not {found[:40]!r}; convert it, or correct its units"
            )
    return opened
