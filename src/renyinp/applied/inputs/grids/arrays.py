"""Reading a user's DataArray, Dataset or NetCDF file as a `Survey`."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from renyinp.applied.inputs.grids.cells import axes_of, cells_of
from renyinp.applied.inputs.grids.columns import Columns
from renyinp.applied.inputs.grids.conventions import masked
from renyinp.applied.inputs.grids.coordinates import coordinates_in, longitude_and_latitude, refuse_rotated
from renyinp.applied.inputs.grids.covariates import Covariates
from renyinp.applied.inputs.grids.netcdf import UNNAMED, named, variable, xarray
from renyinp.applied.inputs.grids.survey import MAX_FIELDS, MAX_VALUES, Axes, Survey, check_values, names_in
from renyinp.applied.inputs.observations.conversion import values_of
from renyinp.applied.inputs.observations.declarations import Declared, by_output, settled
from renyinp.applied.inputs.observations.observations import ONLY_SERIES, Observations
from renyinp.applied.inputs.observations.output_kinds import output_of
from renyinp.applied.inputs.observations.outputs import OutputCells
from renyinp.applied.inputs.spreadsheets.limits import MAX_CELLS
from renyinp.applied.inputs.spreadsheets.spelling import Spelling
from renyinp.errors import InputError
from renyinp.training.data.schema import Column


class ArraySurvey(NamedTuple):
    survey: Survey
    cells: Axes
    """The grid's cells. Each of the survey's blocks has a row for every cell."""
    coordinates: np.ndarray
    outputs: list[Any]
    """The DataArrays of the outputs, whose attributes the result copies."""


def columns_of(dataset: Any, given: Columns) -> Columns:
    """The `given` columns, completed from a grid: its coordinates, its one variable, and what tells fields apart."""
    space = tuple(str(variable(dataset, name).name) for name in given.space)
    on_sphere = longitude_and_latitude(dataset, space or None, given.y)
    if not (on_sphere or space):
        refuse_rotated(dataset)
        raise InputError(f"name the two coordinates with --space; the grid has {', '.join(map(str, dataset.coords))}")
    columns = given.replace(space=on_sphere or space, is_on_sphere=bool(on_sphere))
    along = {dimension for each in coordinates_in(dataset, columns) for dimension in each.dims}
    if not (outputs := given.y):
        taken = [named(name, dataset.variables) for name in columns.inputs]
        outputs = tuple(str(name) for name, each in dataset.items() if along <= set(each.dims) and name not in taken)
        if len(outputs) != 1:
            raise InputError(
                f"name the variable to predict with --y; there are {', '.join(map(str, dataset)) or 'none'}"
            )
    for name in given.task:
        variable(dataset, name)
    first = variable(dataset, outputs[0])
    timed = [each for name in given.time for each in variable(dataset, name).dims]
    task = [str(each) for each in first.dims if each not in along and each not in timed and first.sizes[each] > 1]
    kinds = [Column()] * (len(columns.inputs) - len(given.time))
    kinds += [Column(kind="number" if variable(dataset, name).dtype.kind in "iuf" else "date") for name in given.time]
    return columns.replace(task=task, y=outputs, kinds=kinds)


def check_fit_to(dataset: Any, columns: Columns) -> None:
    """Refuse a grid with too many values to fit to. They are counted in parts, so that none is copied first."""
    outputs = [variable(dataset, name) for name in columns.y]
    count = 0
    if sum(each.size for each in outputs) <= MAX_VALUES or outputs[0].size > MAX_CELLS:
        return
    for each in outputs:
        rows = max(1, MAX_VALUES // 4 * len(each) // each.size)
        for start in range(0, len(each), rows):
            check_values(count := count + int(masked(each[start : start + rows]).count()))


def read_array_survey(
    dataset: Any, columns: Columns, covariates: Covariates, keep_lazy: bool, declared: Declared | None = None
) -> ArraySurvey:
    """A grid as a survey, with a field for each step off the spatial dimensions. `declared` is for a new fit."""
    if not columns.space or any(kind.levels for kind in columns.kinds):
        raise InputError("this model has no --space, or has a category among its inputs, so give it a table")
    is_only_one = len(columns.y) == len(dataset) == 1 and next(iter(dataset)) == UNNAMED
    outputs = [variable(dataset, UNNAMED if is_only_one else name) for name in columns.y]
    is_lazy = keep_lazy and any(each.chunks for each in outputs)
    if not is_lazy and outputs[0].size * (len(columns.inputs) + len(outputs)) > MAX_CELLS:
        raise InputError(
            f"a grid may have up to {MAX_CELLS:,} numbers with its coordinates; take fewer fields or cells"
        )
    cells, coordinates = cells_of(dataset, columns, outputs[0].dims)
    for each in outputs:
        if (
            each.dtype.kind not in "iuf"
            or not set(cells.sizes) <= set(each.dims)
            or set(each.dims) != set(outputs[0].dims)
        ):
            raise InputError(
                f"{each.name!r} must be numbers along {', '.join(map(str, cells.sizes | outputs[0].sizes))}"
            )
    sizes = {name: size for name, size in outputs[0].sizes.items() if name not in cells.sizes}
    if not 0 < (count := math.prod(sizes.values())) <= MAX_FIELDS:
        raise InputError(f"a grid may have from 1 to {MAX_FIELDS:,} fields, not {count:,}")

    def flat(values: Any) -> Any:
        if extra := set(values.dims) - set(outputs[0].dims):
            raise InputError(f"{values.name!r} varies along {extra.pop()}, but {outputs[0].name!r} doesn't")
        whole = masked(values).variable.set_dims(sizes | cells.sizes)
        return whole.data.reshape(count, len(coordinates)) if is_lazy else whole.to_numpy().reshape(count, -1)

    further = [
        flat(variable(dataset, name))
        if named(name, dataset.variables) is not None or not covariates.has(name)
        else np.broadcast_to(covariates.at(name, columns, coordinates), (count, len(coordinates)))
        for name in columns.x
    ]
    times, runs = _times_and_runs(dataset, columns, sizes)
    parts = [*further, *map(flat, outputs)]
    blocks = []
    for at, time in enumerate(times):
        own = [*coordinates.T, *(part[at] for part in parts)]
        own[columns.covariates.stop : columns.covariates.stop] = [np.full(len(coordinates), time)] * len(columns.time)
        block = np.stack([each.astype(float) for each in own], 1)
        blocks.append(np.where(np.isfinite(block), block, np.nan))
    axes = axes_of(outputs[0], sizes)
    observations, field_of = measured_cells(columns, [] if is_lazy else blocks, declared)
    runs = np.unique(runs, return_inverse=True)[1]
    names = [str(run) for run in range(runs.max() + 1)] if columns.time else names_in(axes)
    observations = observations.regrouped(runs[field_of], names if len(names) > 1 else [ONLY_SERIES])
    columns = columns.replace(output_kinds=observations.schema.output_kinds)
    units = tuple(str(each.attrs.get("units", "")) for each in outputs)
    survey = Survey(columns, axes, observations, field_of, runs, times, units, tuple(blocks))
    return ArraySurvey(survey, cells, coordinates, outputs)


def measured_cells(
    columns: Columns, blocks: Sequence[np.ndarray], declared: Declared | None = None
) -> tuple[Observations, np.ndarray]:
    """The cells of some blocks that have a value, as one series, and the number of each cell's block."""
    inputs = len(columns.inputs)
    parts = [block[np.isfinite(block[:, inputs:]).any(1) & np.isfinite(block[:, :2]).all(1)] for block in blocks]
    x, y = np.hsplit(np.vstack([np.empty((0, inputs + len(columns.y))), *parts]), [inputs])
    cells = [pd.Series(values, name=name) for name, values in zip(columns.y, y.T, strict=True)]
    schema = columns.table_schema
    if declared is not None:
        kinds = by_output(declared.kinds, columns.y)
        schema = schema.replace(output_kinds=[output_of(*each) for each in zip(cells, kinds, strict=True)])
    if len(y) and not all(output.is_plain for output in schema.outputs):
        y = values_of(
            [], [OutputCells.of(*each) for each in zip(cells, schema.outputs, strict=True)], schema, Spelling()
        ).matrix
    observations = Observations.of_numbers(schema, x, y)
    block_of = np.arange(len(parts)).repeat([len(part) for part in parts])
    return observations if declared is None else settled(observations, declared), block_of


def _times_and_runs(dataset: Any, columns: Columns, sizes: dict[str, int]) -> tuple[np.ndarray, np.ndarray]:
    """Each field's time and the number of its series. A date is in seconds from 1970, in its own calendar."""
    count = math.prod(sizes.values())
    if not columns.time:
        return np.zeros(count), np.arange(count)
    time = variable(dataset, columns.time[0])
    if not set(time.dims) <= set(sizes) or (time.dtype.kind in "iuf") != (columns.kinds[-1].kind == "number"):
        raise InputError(f"the time {time.name!r} must be one {columns.kinds[-1].kind} for each field")
    values = time.variable.set_dims(sizes).to_numpy().ravel()
    try:
        if values.dtype.kind not in "iuf":
            dates = xarray().CFTimeIndex(values) if values.dtype.kind == "O" else pd.DatetimeIndex(values).as_unit("us")
            values = dates.asi8 / 1e6
    except (TypeError, ValueError):
        raise InputError(f"the time {time.name!r} must be dates or numbers") from None
    others = [np.zeros(size, int) if name in time.dims else np.arange(size) for name, size in sizes.items()]
    runs = np.ravel_multi_index(np.ix_(*others), tuple(sizes.values())).ravel() if sizes else np.zeros(1, int)
    return values.astype(float), runs
