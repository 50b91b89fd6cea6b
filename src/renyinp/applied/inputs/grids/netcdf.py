"""Finding things in an xarray object or a NetCDF file. xarray is imported only when one is given."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from renyinp.applied.inputs.spreadsheets.cells import column_key
from renyinp.errors import InputError, unknown
from renyinp.training.atomic import replacing

SUFFIXES = (".nc", ".nc4", ".cdf", ".netcdf")
UNNAMED = "value"

Gridded = Any
"""An xarray DataArray or Dataset, or the path of a NetCDF file."""


def is_gridded(given: object) -> bool:
    if isinstance(given, str | PathLike):
        return Path(given).suffix.lower() in SUFFIXES
    return any(kind.__module__.startswith("xarray.") for kind in type(given).__mro__)


def xarray() -> Any:
    try:
        import netCDF4  # noqa: F401
        import xarray
    except ModuleNotFoundError:
        raise InputError("NetCDF and xarray need an extra: pip install 'renyinp[xarray]'") from None
    return xarray


def as_dataset(given: Gridded) -> Any:
    """A grid or its path as a Dataset, with fill values, packed integers and calendars decoded."""
    xr = xarray()
    if not is_gridded(given):
        raise InputError(f"a grid must be a NetCDF file (.nc), a DataArray or a Dataset, not {str(given)[:60]!r}")
    if not isinstance(given, str | PathLike):
        dataset = (
            given.to_dataset(name=UNNAMED if given.name is None else given.name)
            if isinstance(given, xr.DataArray)
            else given
        )
        is_packed = any(
            {"_FillValue", "missing_value", "scale_factor", "add_offset"} & each.attrs.keys()
            for each in dataset.values()
        )
        return xr.decode_cf(dataset, decode_timedelta=False) if is_packed else dataset
    if not Path(given).is_file():
        raise InputError(f"there is no file {given}")
    from renyinp.applied.inputs.grids.netcdf_files import open_netcdf

    return open_netcdf(Path(given))


def write_dataset(dataset: Any, path: Path) -> None:
    with replacing(path) as scratch:
        try:
            dataset.to_netcdf(scratch, engine="netcdf4")
        except (ValueError, RuntimeError, TypeError) as error:
            raise InputError(f"{path} can't be written as NetCDF: {str(error).splitlines()[0][:200]}") from None


def named(name: str, names: Iterable[object]) -> Any:
    """The entry of `names` that equals `name`, exactly or else in another letter case, or None."""
    found = [each for each in names if column_key(each) == column_key(name)]
    return name if name in found else next(iter(found), None)


def variable(dataset: Any, name: str) -> Any:
    if (found := named(name, [*dataset.variables, *dataset.dims])) is None:
        raise unknown("variable", name, [repr(str(each)[:40]) for each in list(dataset.variables)[:50]])
    return dataset[found]


def has_dask(dataset: Any) -> bool:
    return any(each.chunks for each in dataset.variables.values())
