"""The cells of a map: those of a user's grid or table, or evenly spaced ones."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from renyinp.applied.inputs.grids.columns import Columns, check_coordinates, unwrapped
from renyinp.applied.inputs.grids.conventions import is_a_projection, masked, projection_of
from renyinp.applied.inputs.grids.coordinates import coordinates_in, numbers_of
from renyinp.applied.inputs.grids.netcdf import named
from renyinp.applied.inputs.grids.survey import Axes
from renyinp.applied.inputs.observations.conversion import values_of
from renyinp.applied.inputs.observations.frames import Table, open_frame
from renyinp.applied.inputs.observations.results import as_typed
from renyinp.applied.inputs.spreadsheets.cells import first_cell
from renyinp.applied.inputs.spreadsheets.limits import MAX_ROWS
from renyinp.applied.inputs.spreadsheets.spelling import Spelling
from renyinp.errors import InputError
from renyinp.training.data.schema import UNSEEN, TableSchema

MAX_CELLS = MAX_ROWS
_MOST_READ = 5 * MAX_CELLS
_CF_UNITS = (
    {"units": "degrees_east", "standard_name": "longitude"},
    {"units": "degrees_north", "standard_name": "latitude"},
)


class Grid(NamedTuple):
    axes: Axes
    inputs: dict[str, np.ndarray]
    """The coordinates, and any further inputs that came with them."""
    is_wanted: np.ndarray

    @classmethod
    def of(cls, axes: Axes, columns: Columns, coordinates: np.ndarray) -> "Grid":
        return cls(axes, dict(zip(columns.space, coordinates.T, strict=True)), np.isfinite(coordinates).all(1))

    def coordinates(self, columns: Columns) -> np.ndarray:
        return np.column_stack([np.empty((len(self.is_wanted), 0)), *(self.inputs[name] for name in columns.space)])


def evenly_spaced(columns: Columns, places: np.ndarray, resolution: float | None, along_a_side: int = 45) -> Grid:
    """A grid at whole multiples of the resolution, over the smallest box that holds the places."""
    if not columns.space:
        raise InputError("a map needs a model with --space; for an experiment, give the rows to predict")
    if resolution is not None and not 0 < resolution < math.inf:
        raise InputError(
            f"the resolution must be a positive number, in the units of the coordinates, not {resolution:g}"
        )
    places = places[:, :2].copy()
    if columns.is_on_sphere:
        places[:, 0] = unwrapped(places[:, 0], places[:, 0])
    step = resolution or float(f"{np.ptp(places, axis=0).max() / along_a_side:.2g}") or 1.0
    with np.errstate(over="ignore", invalid="ignore"):
        first = np.floor(places.min(0) / step + 1e-9)
        last = np.ceil(places.max(0) / step - 1e-9)
        _check_size(np.prod(last - first + 1), "; give a coarser --resolution")
    lines = [
        np.array([float(f"{each:.12g}") for each in step * np.arange(low, high + 1)])
        for low, high in zip(first, last, strict=True)
    ]
    if columns.is_on_sphere:
        lines = [lines[0][lines[0] < lines[0][0] + 360], lines[1][np.abs(lines[1]) <= 90]]
        lines[0] -= 360 * (lines[0][-1] > 360)
    if not all(map(len, lines)) or (resolution is not None and resolution > np.ptp(places, axis=0).max()):
        raise InputError(
            f"a resolution of {step:g} is wider than the whole region; give it in the units of the coordinates"
        )
    coordinates = np.column_stack([each.ravel() for each in np.meshgrid(*lines)])
    attributes = _CF_UNITS if columns.is_on_sphere else ({}, {})
    axes = Axes(
        {name: len(line) for name, line in zip(columns.space[::-1], lines[::-1], strict=True)},
        {name: (name, line, each) for name, line, each in zip(columns.space, lines, attributes, strict=True)},
        pd.DataFrame(coordinates, columns=list(columns.space), copy=False),
    )
    return Grid.of(axes, columns, coordinates)


def like_dataset(dataset: Any, columns: Columns, is_mask: bool = False) -> Grid:
    """A dataset's grid, without cells that are 0 in a mask, or always blank in the output or the only variable."""
    if not columns.space:
        raise InputError("a map needs a model with --space; for an experiment, give the rows to predict")
    along = {dimension for each in coordinates_in(dataset, columns) for dimension in each.dims}
    taken = [each.name for each in coordinates_in(dataset, columns)]
    variables = {name: each for name, each in dataset.items() if set(each.dims) >= along and name not in taken}
    own = {name: each for name, each in variables.items() if all(named(other, [name]) is None for other in columns.x)}
    mask = named("mask", variables)
    others = [name for name in own if name != mask]
    shown = named(columns.y[0], variables) or (others[0] if len(others) == 1 else None)
    axes, coordinates = cells_of(dataset, columns, next(iter(variables.values())).dims if variables else ())
    grid = Grid.of(axes, columns, coordinates)
    for name in columns.x:
        if (found := named(name, dataset.variables)) is not None and set(dataset[found].squeeze().dims) == along:
            grid.inputs[name] = (
                masked(dataset[found]).squeeze().variable.transpose(*axes.sizes).to_numpy().ravel().astype(float)
            )
    if is_mask and mask is None and shown is None:
        found = ", ".join(map(str, dataset)) or "none"
        raise InputError(f"a mask must have one variable, or one named mask, but it has {found}")
    if mask is None and shown is not None and (is_mask or dataset[shown].dtype.kind == "b"):
        mask = shown
        shown = None

    is_wanted = grid.is_wanted
    if mask is not None:
        is_wanted = is_wanted & _ever(dataset[mask], axes, lambda values: values.notnull() & (values != 0))
        if not is_wanted.any():
            raise InputError("the mask has no valid cell; those to keep must be true, or any number but 0")
    # A template that is blank all over says nothing of its cells.
    if shown is not None and (has_a_value := _ever(dataset[shown], axes, lambda values: values.notnull())).any():
        is_wanted = is_wanted & has_a_value
    return grid._replace(is_wanted=is_wanted)


def _ever(array: Any, axes: Axes, holds: Callable[[Any], Any]) -> np.ndarray:
    """For each cell, whether something `holds` in any field. Of very many fields, evenly spread ones are read."""
    others = [name for name in array.dims if name not in axes.sizes]
    if others:
        longest = max(others, key=array.sizes.__getitem__)
        array = array.isel({longest: slice(None, None, math.ceil(array.size / _MOST_READ))})
    return holds(masked(array)).any(others).transpose(*axes.sizes).to_numpy().ravel()


def like_table(table: Table, columns: Columns, spelling: Spelling) -> Grid:
    """A grid with a place for each row of a table, which has the coordinates or an experiment's inputs."""
    needed = columns.space or columns.x
    source = open_frame(table, list(needed), spelling.encoding)
    names = [name for name in (*columns.space, *columns.x) if name in needed or source.has(name)]
    cells = [source.column(name) for name in names]
    kinds = [columns.kinds[columns.inputs.index(name)] for name in names]
    if not len(source.frame):
        raise InputError("the table of places has a header but no rows")
    values = values_of(
        cells, [], TableSchema(task=(), x=tuple(names), y=(), kinds=tuple(kinds)), spelling, source.separator
    ).matrix
    for column, kind, numbers in zip(cells, kinds, values.T, strict=True):
        if np.isnan(numbers).any():
            raise InputError(f"in the places, {first_cell(column, np.isnan(numbers))}, but every row needs one")
        if kind.levels and (is_new := numbers == UNSEEN).any():
            advice = "to predict at it, give pretrained a row with that level and a blank output"
            raise InputError(f"in the places, {first_cell(column, is_new)}, which is a new level; {advice}")
    check_coordinates(columns, values)
    inputs = dict(zip(names, values.T, strict=True))
    frame = source.frame.reset_index(drop=True)
    numbers = {
        str(column.name): as_typed(each, column)
        for column, kind, each in zip(cells, kinds, values.T, strict=True)
        if kind.kind == "number"
    }
    axes = Axes(
        {"place": len(frame)}, {name: ("place", each) for name, each in numbers.items()}, frame.assign(**numbers)
    )
    return Grid(axes, inputs, np.ones(len(frame), bool))


def cells_of(dataset: Any, columns: Columns, order: Sequence[str]) -> tuple[Axes, np.ndarray]:
    """A dataset's cells and their coordinates, whether it is a regular grid, a curved one, or a list of stations."""
    coordinates = coordinates_in(dataset, columns)
    along = [dimension for each in coordinates[::-1] for dimension in each.dims]
    sizes = {name: dataset.sizes[name] for name in (*order, *along) if name in along}
    _check_size(math.prod(sizes.values()))
    values = np.column_stack([numbers_of(each, columns).set_dims(sizes).to_numpy().ravel() for each in coordinates])
    for each, is_blank in zip(coordinates, np.isnan(values).all(0), strict=True):
        if is_blank:
            raise InputError(f"the coordinate {each.name!r} has no valid value; name two others with --space")
    check_coordinates(columns, values)
    of_their_own = {each.name: each.variable for each in coordinates if each.name not in dataset.dims}
    axes = axes_of(dataset.drop_vars(list(of_their_own)).assign_coords(of_their_own), sizes, scalars=False)
    as_given = {each.name: each.variable.set_dims(sizes).to_numpy().ravel().astype(float) for each in coordinates}
    return axes._replace(frame=pd.DataFrame(as_given, copy=False), projection=projection_of(dataset)), values


def axes_of(array: Any, sizes: dict[str, int], scalars: bool = True) -> Axes:
    """The coordinates of a DataArray or a Dataset that lie along some of its dimensions."""
    coordinates = {
        name: each.variable.copy(deep=False) if each.chunks else each.variable.compute()
        for name, each in array.coords.items()
        if set(each.dims) <= set(sizes) and (scalars or each.ndim) and not is_a_projection(each)
    }
    for each in coordinates.values():
        # The result has no variable of bounds for them to name.
        each.attrs, each.encoding = (
            {key: value for key, value in part.items() if key != "bounds"} for part in (each.attrs, each.encoding)
        )
    labels = {
        name: array[name].variable.set_dims(sizes).to_numpy().ravel()
        for name in sizes
        if scalars and (sizes[name] > 1 or len(sizes) == 1)
    }
    return Axes(sizes, coordinates, pd.DataFrame(labels, range(math.prod(sizes.values()) if scalars else 0)))


def _check_size(cells: float, advice: str = "") -> None:
    if not 0 < cells <= MAX_CELLS:
        raise InputError(f"a map must have from 1 to {MAX_CELLS:,} cells, not {cells:,.0f}{advice}"[:300])
