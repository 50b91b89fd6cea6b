"""Finding the two coordinates of a grid, and reading them as the CF conventions describe them."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from renyinp.applied.inputs.grids.columns import Columns, as_longitude_and_latitude
from renyinp.applied.inputs.grids.conventions import masked
from renyinp.applied.inputs.grids.netcdf import named, variable
from renyinp.errors import InputError

_DEGREES = {"longitude": "degrees?_?e(ast)?", "latitude": "degrees?_?n(orth)?"}
_RADIANS = "rad(ian)?s?"
_NO_EAST_OR_NORTH = "k?m|(kilo)?met(er|re)s?|degrees?(_?west|_?south|_w|_s)"


def longitude_and_latitude(
    dataset: Any, among: Iterable[str] | None = None, outputs: Iterable[str] = ()
) -> tuple[str, str] | None:
    """The names of a grid's longitude and latitude, by CF attributes or else by name, on the outputs' dimensions."""
    found = [dataset[name] for output in outputs if (name := named(output, dataset.variables)) is not None]
    dimensions = set(found[0].dims if found else dataset.dims)
    names = tuple(
        name
        for name in map(str, dataset.variables if among is None else among)
        if set(dataset[name].dims) <= dimensions
        and not re.search("bnds|bounds|vertices", name.lower())
        and not _other_meaning(dataset, name)
    )
    by_attributes = [
        [
            name
            for name in names
            if dataset[name].attrs.get("standard_name") == standard or re.fullmatch(units, _units(dataset[name]))
        ]
        for standard, units in _DEGREES.items()
    ]
    if [*map(len, by_attributes)] == [1, 1]:
        return by_attributes[0][0], by_attributes[1][0]
    return as_longitude_and_latitude(names)


def refuse_rotated(dataset: Any) -> None:
    if rotated := [repr(name) for name in map(str, dataset.variables) if _is_rotated(dataset, name)]:
        raise InputError(
            f"the grid's {' and '.join(rotated[:2])} are on a rotated pole; add its true longitude and latitude, "
            "or fit with these as --space, which takes them as a plane"
        )


def coordinates_in(dataset: Any, columns: Columns) -> list[Any]:
    """A dataset's two coordinates for a model's `space`. The file may name its longitude and latitude otherwise."""
    names = columns.space
    own = [named(name, dataset.variables) for name in columns.space]
    if columns.is_on_sphere and (None in own or any(_other_meaning(dataset, name) for name in own)):
        if (true := longitude_and_latitude(dataset, outputs=columns.y)) is None:
            refuse_rotated(dataset)
        names = true or names
    found = [variable(dataset, name) for name in names]
    for each in found:
        if each.dtype.kind not in "iuf":
            raise InputError(f"the coordinate {each.name!r} must be plain numbers")
        if columns.is_on_sphere and _other_meaning(dataset, each.name):
            raise InputError(f"the model needs degrees east and north, but {each.name!r} is in {_units(each)[:40]!r}")
    return _without_time(found)


def numbers_of(coordinate: Any, columns: Columns) -> Any:
    """A coordinate's values as an xarray Variable, in degrees if it is on the sphere."""
    values = masked(coordinate).variable.to_base_variable().astype(float)
    return np.degrees(values) if columns.is_on_sphere and re.fullmatch(_RADIANS, _units(coordinate)) else values


def _units(array: Any) -> str:
    return str(array.attrs.get("units", "")).strip().lower()


def _other_meaning(dataset: Any, name: str) -> bool:
    """Whether a variable is no true longitude or latitude, whatever it is called."""
    return _is_rotated(dataset, name) or bool(re.fullmatch(_NO_EAST_OR_NORTH, _units(dataset[name])))


def _is_rotated(dataset: Any, name: str) -> bool:
    attributes = dataset[name].attrs
    if "standard_name" in attributes:
        return attributes["standard_name"] in ("grid_longitude", "grid_latitude")
    mappings = [each.attrs.get("grid_mapping_name") for each in dataset.variables.values()]
    return (
        "rotated_latitude_longitude" in mappings and name in dataset.dims and bool(re.search("lon|lat", name.lower()))
    )


def _without_time(coordinates: list[Any]) -> list[Any]:
    """Coordinates without a dimension of time. WRF repeats them at every time, which would make all one field."""
    first = coordinates[0]
    for dimension in first.dims if first.ndim > 1 and first.dims == coordinates[1].dims else ():
        is_dated = any(each.dims == (dimension,) and each.dtype.kind == "M" for each in first.coords.values())
        if is_dated or "time" in str(dimension).lower() or (first.ndim > 2 and dimension == first.dims[0]):
            earliest, latest = ([each.isel({dimension: at}, drop=True) for each in coordinates] for at in (0, -1))
            if not all(one.variable.equals(other.variable) for one, other in zip(earliest, latest, strict=True)):
                raise InputError(
                    f"{first.name!r} moves along {dimension}, but a grid must stay put; give its values as a table"
                )
            return earliest
    return coordinates
