"""Opening a NetCDF file. This imports xarray, so it is imported only when such a file is given."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import scipy
import xarray
from xarray.core import indexing

from renyinp.applied.inputs.grids.conventions import VALID
from renyinp.errors import InputError


def open_netcdf(path: Path) -> Any:
    """A file as a Dataset whose numbers are read on use, so that limits can be checked first. No file stays open."""
    with _reading(path):
        _check_whole(path)
        with xarray.open_dataset(path, engine="netcdf4", decode_coords="all", decode_timedelta=False) as opened:
            variables = {name: _detached(path, str(name), opened) for name in opened.variables}
            return xarray.Dataset(variables, attrs=opened.attrs).set_coords(list(opened.coords))


class _StoredNumbers(xarray.backends.BackendArray):
    """A variable that netCDF4 reads on use, masking fill values, unwritten cells and values outside a valid range."""

    def __init__(self, path: Path, name: str, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self.path = path.resolve()
        self.name = name
        self.shape = shape
        self.dtype = dtype if dtype.kind == "b" else np.promote_types(dtype, np.float32)

    def __getitem__(self, key: Any) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, self._read)

    def _read(self, key: tuple) -> np.ndarray:
        with _reading(self.path), netCDF4.Dataset(self.path) as file:
            values = np.ma.asarray(file[self.name][key or ...], self.dtype)
        return values.filled(False if self.dtype.kind == "b" else np.nan)


def _detached(path: Path, name: str, opened: Any) -> Any:
    stored = opened.variables[name]
    are_labels = name in opened.indexes or (name in opened.coords and stored.dtype.kind != "f")
    if are_labels or not stored.ndim or stored.dtype.kind not in "biuf":
        return stored.load()
    numbers = indexing.LazilyIndexedArray(_StoredNumbers(path, name, stored.shape, stored.dtype))
    attributes = {key: value for key, value in stored.attrs.items() if key not in VALID}
    return xarray.Variable(stored.dims, numbers, attributes, stored.encoding)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError, OverflowError, AttributeError, KeyError) as error:
        reason = str(error).partition("\n")[0][:200]
        raise InputError(f"{path} is damaged, or can't be read as NetCDF: {reason}") from None


def _check_whole(path: Path) -> None:
    """Refuse a file that was cut short. netCDF4 reads zeros past the end of a classic file, but SciPy notices."""
    with netCDF4.Dataset(path) as file:
        kind = file.file_format
        size = sum(math.prod(each.shape) * np.dtype(each.dtype).itemsize for each in file.variables.values())
    is_cut = kind.startswith("NETCDF3") and size > path.stat().st_size
    if not is_cut and kind in ("NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET"):
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            try:
                scipy.io.netcdf_file(stream, mmap=True).close()
            except (ValueError, TypeError, IndexError):
                is_cut = True
    if is_cut:
        raise InputError(f"{path} is damaged: it ends before its values do; copy or download it again")
