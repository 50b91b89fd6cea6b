"""The units in which a network sees each column."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from renyinp.training.data.schema import TableSchema
from renyinp.training.data.units import Scale, WarpShape


class Asinh(NamedTuple):
    """asinh((value − centre) / width): straight near the centre, and logarithmic far from it."""

    centre: float
    width: float


def standardising(values: np.ndarray) -> Scale:
    """The scale that gives each column a mean of 0 and a std of 1. A constant column is only centred."""
    spread = np.where(np.nanmin(values, 0) < np.nanmax(values, 0), np.nanstd(values, 0), 1)
    return Scale(shift=np.nanmean(values, 0).tolist(), scale=spread.tolist())


def input_scale(x: np.ndarray, schema: TableSchema) -> Scale:
    warps = [None if kind.levels else _logarithm_for(values) for kind, values in zip(schema.inputs, x.T, strict=True)]
    if schema.has_exposure and len(positive := x[x[:, -1] > 0, -1]):
        warps[-1] = Asinh(0, np.quantile(positive, 0.05))
    return with_warps(standardising(x), x, warps)


def with_warps(scale: Scale, values: np.ndarray, warps: Sequence[Asinh | None]) -> Scale:
    """`scale`, with a warp on some columns. Every column still gets a mean of 0 and a std of 1."""
    shifts = list(scale.shift)
    scales = list(scale.scale)
    shapes: list[WarpShape | None] = [None] * len(warps)
    for at, (column, warp) in enumerate(zip(values.T, warps, strict=True)):
        low = np.nanmin(column)
        high = np.nanmax(column)
        if warp is not None and low < high:
            shifts[at], scales[at] = warp
            warped = np.arcsinh((column - warp.centre) / warp.width)
            shapes[at] = WarpShape(low=low, high=high, offset=np.nanmean(warped), gain=np.nanstd(warped))
    return scale.replace(shift=shifts, scale=scales, bends=shapes if any(shapes) else ())


def _logarithm_for(values: np.ndarray) -> Asinh | None:
    """A logarithmic warp if half of an input's values lie in the first tenth of its range, as doubling doses do."""
    distinct = np.unique(values[~np.isnan(values)])
    low, near, middle, high = np.quantile(distinct, [0, 0.1, 0.5, 0.95], method="higher")
    return Asinh(low, near - low) if len(distinct) >= 5 and middle - low < 0.1 * (high - low) else None
