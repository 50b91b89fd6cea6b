"""What the CF conventions say of a variable: which of its values are missing, its units, and its projection."""

import re
from typing import Any, NamedTuple

import numpy as np

from renyinp.errors import InputError

VALID = ("valid_min", "valid_max", "valid_range")
_NEVER_WRITTEN = 9.9e36
_DEGREES = re.compile(r"(?:degrees?|deg|°)?[\s_]*([cfk])(?:elsius|ahrenheit|elvin)?")


class Projection(NamedTuple):
    attribute: str
    """The `grid_mapping` of the variables that lie on it."""
    variables: dict[str, Any]


def masked(array: Any) -> Any:
    """A user's DataArray without the missing values that xarray leaves in, as netCDF4 would have read it."""
    if array.dtype.kind not in "iuf":
        return array
    stored = np.dtype(array.encoding.get("dtype", array.dtype))
    scale = array.encoding.get("scale_factor", 1)
    offset = array.encoding.get("add_offset", 0)

    def unpacked(limit: Any) -> np.ndarray:
        # Against the conventions, some files give the limits of packed whole numbers in the variable's own units.
        is_packed = np.asarray(limit).dtype.kind != "f" or stored.kind == "f"
        return np.asarray(limit, float) * (scale if is_packed else 1) + (offset if is_packed else 0)

    ends = [array.attrs.get("valid_min", -np.inf), array.attrs.get("valid_max", np.inf)]
    try:
        first, last = (
            unpacked(end) if np.isfinite(end) else end * scale for end in array.attrs.get("valid_range", ends)
        )
    except (TypeError, ValueError):
        raise InputError(f"the valid range of {array.name!r} must be a least and a greatest number") from None
    rounding = abs(scale) / 2 if stored.kind != "f" else 0
    is_valid = (array >= min(first, last) - rounding) & (array <= max(first, last) + rounding)
    if stored.kind == "f":
        is_valid &= array < _NEVER_WRITTEN
    elif "dtype" in array.encoding and "_FillValue" not in array.encoding and stored.itemsize > 1:
        import netCDF4

        is_valid &= abs(array - unpacked(netCDF4.default_fillvals[stored.str[1:]])) > rounding
    return array.where(is_valid)


def are_one_unit(first: str, second: str) -> bool:
    """Whether two units mean the same in UDUNITS or, where it knows neither, are spelt alike.

    >>> are_one_unit("m/s", "m s-1"), are_one_unit("deg C", "°C"), are_one_unit("mg", "Mg")
    (True, True, False)
    """
    try:
        import cf_units
    except ModuleNotFoundError:
        raise InputError("comparing a grid's units needs an extra: pip install 'renyinp[xarray]'") from None

    def meaning(spelt: str) -> Any:
        # To UDUNITS, C is a coulomb and F a farad, which no map means.
        if temperature := _DEGREES.fullmatch(spelt.strip().lower()):
            spelt = f"deg{temperature[1].upper()}"
        with cf_units.suppress_errors():
            return cf_units.Unit(spelt.replace("**", "^"))

    try:
        return bool(meaning(first) == meaning(second))
    except ValueError:
        return first.casefold().split() == second.casefold().split()


def is_a_projection(variable: Any) -> bool:
    return not variable.ndim and bool({"grid_mapping_name", "crs_wkt"} & variable.attrs.keys())


def projection_of(dataset: Any) -> Projection | None:
    variables = {str(name): each for name, each in dataset.variables.items() if is_a_projection(each)}
    named = [(each.attrs | each.encoding).get("grid_mapping") for each in dataset.variables.values()]
    return Projection(next(filter(None, named), next(iter(variables))), variables) if variables else None
