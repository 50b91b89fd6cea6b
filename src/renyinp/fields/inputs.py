"""Opening whatever a user gives for fields, and matching it with a model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from renyinp.errors import InputError, counted, notify
from renyinp.fields.arrays import ArraySurvey, columns_of, read_array_survey
from renyinp.fields.covariates import Covariates
from renyinp.fields.grids import Grid
from renyinp.fields.model import FieldModel
from renyinp.fields.netcdf import as_dataset, is_gridded
from renyinp.fields.places import Columns, as_longitude_and_latitude
from renyinp.fields.survey import Survey
from renyinp.fields.tables import TableSurvey, read_table_survey
from renyinp.observations.tables import Names, as_names
from renyinp.spreadsheets.cells import column_key
from renyinp.spreadsheets.spelling import Habits, Spelling

Opened = TableSurvey | ArraySurvey


def named_parts(task: Names | None, space: Names, x: Names, time: str | None, y: Names) -> Columns:
    """A column that is named as both the task and the time, or as both the task and an input, is the time."""
    tasks, inputs = as_names(task), as_names(x)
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


def open_new(data: Any, columns: Columns, spelling: Spelling, covariates: Covariates, categories: Names = ()) -> Opened:
    if is_gridded(data):
        if as_names(categories):
            raise InputError("--category is for a table; a grid's inputs must be numbers")
        dataset = as_dataset(data)
        return read_array_survey(dataset, columns_of(dataset, columns), covariates, keep_lazy=False)
    if not columns.y or not (columns.space or columns.x):
        raise InputError(
            "name the table's columns with --y, and with --space or --x; --task tells several series apart"
        )
    if columns.time and not columns.space:
        raise InputError("--time is for fields, so it needs --space; for series, give the time as --x")
    opened = read_table_survey(data, columns, spelling, covariates, as_names(categories))
    found = opened.survey.columns
    dates = [name for name, kind in zip(found.inputs, found.kinds, strict=True) if kind.kind == "date"]
    if found.space and dates and not found.time:
        timed = columns.replace(x=[name for name in columns.x if name != dates[0]], time=dates[:1])
        return read_table_survey(data, timed, spelling, covariates, as_names(categories))
    if not found.space and as_longitude_and_latitude(found.x):
        notify(
            "the longitude and latitude are taken as any other inputs; for distances on the Earth, give them as --space"
        )
    return opened


def habits_of(opened: Opened) -> Habits:
    return opened.parsed.habits if isinstance(opened, TableSurvey) else Habits()


def never_valid(opened: Opened) -> np.ndarray | None:
    """The cells of a grid that are blank in all of several fields. In a single one, they may be the gaps to fill."""
    if isinstance(opened, TableSurvey) or opened.survey.has_values.sum() < 2:
        return None
    is_blank = np.isfinite(opened.coordinates).all(1)
    for block in opened.survey.blocks:
        is_blank &= np.isnan(block[:, len(opened.survey.columns.inputs) :]).all(1)
    return opened.coordinates[is_blank]


def open_for(
    model: FieldModel, data: Any, given: Columns, spelling: Spelling, covariates: Covariates, keep_lazy: bool = False
) -> Opened:
    """The user may give other names than the model's to the task, the coordinates and the time."""
    description, columns = model.description, model.description.columns
    for own, named in ((columns.x, given.x), (columns.y, given.y)):
        if named and [*map(column_key, named)] != [*map(column_key, own)]:
            raise InputError(f"this model was fitted to {', '.join((*columns.inputs, *columns.y))}; name no others")
    if (given.space and not columns.space) or (given.time and not columns.time):
        raise InputError(f"this model was fitted with no --{'time' if columns.space else 'space'}")
    space = (columns.is_on_sphere and as_longitude_and_latitude(given.space)) or given.space or columns.space
    columns = columns.replace(task=given.task or columns.task, space=space, time=given.time or columns.time)
    if not is_gridded(data):
        return read_table_survey(data, columns, replace(spelling, remembered=description.habits), covariates)
    opened = read_array_survey(as_dataset(data), columns, covariates, keep_lazy)
    for name, trained, found in zip(columns.y, description.units, opened.survey.units, strict=False):
        if trained and found and column_key(trained) != column_key(found):
            raise InputError(
                f"the model has {name!r} in {trained[:40]!r}, not {found[:40]!r}; convert it, or correct its units"
            )
    return opened


@dataclass(frozen=True)
class Situation:
    """A model, and the fields that it is asked about."""

    model: FieldModel
    survey: Survey
    own_rows: np.ndarray
    """The model's rows that count as the field's own."""

    @classmethod
    def of(cls, model: FieldModel, survey: Survey) -> "Situation":
        """A model of a single field keeps its rows, unless it is given other fields, or new values at its stations."""
        own, inputs = model.own_rows, len(survey.columns.inputs)
        if len(own) and len(survey.blocks) > 1:
            own = own[:0]
        if len(own):
            rows = survey.rows()
            rows = rows[np.isfinite(rows[:, inputs:]).any(1) & np.isfinite(rows[:, :inputs]).all(1)]
            fresh = rows[~_are_among(np.nan_to_num(rows, nan=1e300), np.nan_to_num(own, nan=1e300))]
            if survey.columns.space and 2 * _are_among(fresh[:, :2], own[:, :2]).sum() > len(fresh):
                notify("these are new values at the model's own places, so they are taken as another field")
                own = own[:0]
            elif len(fresh):
                notify(f"the model's own {len(own):,} rows and {counted(len(fresh), 'new one')} are taken together")
        return cls(model, survey, own)

    def known(self, field: int) -> list[Any]:
        return [self.own_rows, *(self.survey.blocks[each] for each in self.survey.informing(field))]

    def stations(self) -> np.ndarray:
        """The inputs of the rows that have a value, in any field."""
        rows, inputs = np.vstack([self.own_rows, self.survey.rows()]), len(self.survey.columns.inputs)
        return rows[np.isfinite(rows[:, inputs:]).any(1) & np.isfinite(rows[:, :inputs]).all(1), :inputs]

    def without_blanks(self, grid: Grid, of_the_same_cells: bool = True) -> Grid:
        """Without the cells that never had a value in training or, on another grid, that lie nearest to one."""
        model, columns = self.model, self.survey.columns
        if not len(model.blanks):
            return grid
        asked = columns.positions(np.nan_to_num(grid.coordinates(columns)))
        to_blank = KDTree(columns.positions(model.blanks)).query(asked)[0]
        stations = model.processes[0].climate.stations.numpy() * model.description.scales.radius
        valid = stations + model.description.scales.centre if len(stations) else columns.positions(model.outline)
        limit = 1e-5 * model.description.scales.radius if of_the_same_cells else KDTree(valid).query(asked)[0]
        if (is_blank := grid.is_wanted & (to_blank < limit)).any():
            notify(f"{counted(int(is_blank.sum()), 'cell')} with no value in training stay blank; --like picks others")
        return grid._replace(is_wanted=grid.is_wanted & ~is_blank)

    def inputs_at(self, grid: Grid, covariates: Covariates) -> np.ndarray:
        """The coordinates and further inputs of the cells, with NaN for those that aren't wanted."""
        columns, parts = self.survey.columns, []
        for name in (*columns.space, *columns.x):
            if name not in grid.inputs and not covariates.has(name):
                raise InputError(
                    f"a map needs {name!r} at every cell; give a grid that has it as --like or --covariates"
                )
            parts.append(
                grid.inputs[name] if name in grid.inputs else covariates.at(name, columns, grid.coordinates(columns))
            )
        x = np.where(grid.is_wanted[:, None], np.column_stack(parts), np.nan)
        if np.isnan(x).any(1).all():
            raise InputError("the grid has no valid cell")
        return x


def _are_among(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    known = {row.tobytes() for row in others + 0.0}
    return np.array([row.tobytes() in known for row in rows + 0.0], bool)
