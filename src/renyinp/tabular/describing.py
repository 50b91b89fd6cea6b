"""What a model keeps of a table: names, ranges, and the units in which its networks see each column."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from renyinp.data.sizes import Sizes
from renyinp.data.table import Ranges, TableData
from renyinp.data.units import Bend, Bounds, Scale, Units
from renyinp.errors import InputError, Notice, check_range, counted, unknown
from renyinp.tabular.numbers import place
from renyinp.tabular.reading import plain
from renyinp.tabular.series import Series

MIN_SERIES = 3
MAX_ENCODED = 256
_CONTEXT, _TARGETS = 48, 16
"""The most of each that a training task has."""
_GLITCH_SPANS = 30
"""In widths of an output's central 90%. A long tail, such as rainfall's, stays well within it."""


def without_glitches(series: Series) -> Series:
    """Blank, with a notice, the outputs so far from all others that they would set the scale, such as −9999."""
    y = series.y.copy()
    for name, values in zip(series.columns[2], y.T, strict=True):
        if np.isnan(values).all():
            continue
        low, high = np.nanquantile(values, [0.05, 0.95])
        wild = (high > low) & (abs(values - (low + high) / 2) > _GLITCH_SPANS * (high - low))
        if wild.any() and not _ends_a_tail(values, wild, (low + high) / 2):
            first = place(pd.Series(values, series.frame.index, name=name), wild)
            message = f"left out {counted(int(wild.sum()), 'value')} far from all others, in {series.listed(wild)}"
            warnings.warn(f"{message}: {first}", Notice, stacklevel=3)
            values[wild] = np.nan
    return replace(series, y=y)


def _ends_a_tail(values: np.ndarray, wild: np.ndarray, middle: float) -> bool:
    """Whether other values lead up to the wild ones, as the largest countries' populations do."""
    distance = abs(values - middle)
    return bool(distance[wild].min() < 3 * np.nanmax(distance[~wild]))


def describe(series: Series, bounds: Mapping[str, Bounds] | None = None) -> TableData:
    """The names, ranges and task sizes of a table, with its outputs standardised and not yet warped."""
    (task, x, y), usable = series.columns, series.usable()
    if len(usable) < MIN_SERIES:
        raise InputError(
            f"fit needs at least {MIN_SERIES} tasks with two or more observed rows each, "
            f"but column {task!r} gives {len(usable)}"
        )
    if (short := ~np.isin(series.task, usable)).any():
        warnings.warn(f"left out {series.listed(short)}: fewer than two observed rows", Notice, stacklevel=3)
    rows = series.usable_rows()
    inputs, outputs = series.x[rows], series.y[rows]
    for name, values in zip(y, outputs.T, strict=True):
        if np.isnan(values).all():
            raise InputError(f"column {name!r} has no values to learn from")
    moments, longest = moments_of(outputs), int(series.lengths.max())
    decades = [None if kind.levels else _decades(values) for kind, values in zip(series.kinds, inputs.T, strict=True)]
    data = TableData(
        task=str(task),
        x=x,
        y=y,
        kinds=series.kinds,
        along=series.axis,
        scaling=Units(
            x=bent(moments_of(inputs), inputs, decades), y=moments.replace(bounds=_bounds(series, bounds or {}))
        ),
        x_range=_ranges(inputs, 0),
        y_range=_ranges(outputs, 2 * np.array(moments.scale)),
        fingerprint=series.fingerprint(),
        forecasts=0.4,
        staggered_length=_staggered_length(series, rows),
        sizes=Sizes(
            min_context=0,
            max_context=min(_CONTEXT, longest - 1),
            min_targets=1,
            max_points=min(_CONTEXT + _TARGETS, longest),
        ),
    )
    check_range("the number of numeric inputs and levels", data.shape[0], 1, MAX_ENCODED)
    return data


def continued(data: TableData, earlier: TableData, digest: str) -> TableData:
    """A table's description in the units of an earlier fit, whose networks know no others."""

    def widest(first: Ranges, second: Ranges) -> list[tuple[float, float]]:
        return [(min(ends), max(ends)) for ends in np.hstack([first, second]).tolist()]

    y = earlier.scaling.y.replace(bounds=data.scaling.y.bounds or earlier.scaling.y.bounds)
    ranges = {"x_range": widest(data.x_range, earlier.x_range), "y_range": widest(data.y_range, earlier.y_range)}
    return data.replace(scaling=earlier.scaling.replace(y=y), start=digest, **ranges)


def bent(scale: Scale, values: np.ndarray, shapes: Sequence[tuple[float, float] | None]) -> Scale:
    """`scale`, with a warp of the given centre and width on some columns, each still of mean 0 and std 1."""
    shifts, scales = list(scale.shift), list(scale.scale)
    bends: list[Bend | None] = []
    for at, (column, shape) in enumerate(zip(values.T, shapes, strict=True)):
        if shape is None or np.nanmin(column) == np.nanmax(column):
            bends.append(None)
            continue
        shifts[at], scales[at] = shape
        warped = np.arcsinh((column - shape[0]) / shape[1])
        bends.append(
            Bend(low=np.nanmin(column), high=np.nanmax(column), offset=np.nanmean(warped), gain=np.nanstd(warped))
        )
    return scale.replace(shift=shifts, scale=scales, bends=bends if any(bends) else ())


def warped(data: TableData, series: Series, centre: torch.Tensor, width: torch.Tensor) -> TableData:
    """`data` with a warp on each output, given in its standardised units."""
    scale = data.scaling.y
    # Rounded, so that the last digits of a sum, which vary with the threads, don't make another run of this fit.
    shapes = [
        (shift + unit * round(middle, 2), unit * float(f"{spread:.2g}"))
        for shift, unit, middle, spread in zip(scale.shift, scale.scale, centre.tolist(), width.tolist(), strict=True)
    ]
    return data.replace(scaling=data.scaling.replace(y=bent(scale, series.y[series.usable_rows()], shapes)))


def _staggered_length(series: Series, rows: np.ndarray) -> float:
    along = pd.Series(series.x[rows, series.axis])
    by_task = along.groupby(series.task[rows])
    longest = float((by_task.max() - by_task.min()).max())
    if series.kinds[series.axis].levels or not 0 < 2 * longest < along.max() - along.min():
        return 0.0
    warnings.warn(
        f"the series lie at different values of {series.columns[1][series.axis]!r}; if what they share is their course "
        "from a start, such as a patient's first visit, give the time since then as the first --x",
        Notice,
        stacklevel=4,
    )
    return longest


def _decades(values: np.ndarray) -> tuple[float, float] | None:
    """The centre and width of a logarithm, for an input with half of its values in the first tenth of its range."""
    distinct = np.unique(values)
    low, near, middle, high = np.quantile(distinct, [0, 0.1, 0.5, 0.95], method="higher")
    return (low, near - low) if len(distinct) >= 5 and middle - low < 0.1 * (high - low) else None


def _bounds(series: Series, given: Mapping[str, Bounds]) -> list[Bounds]:
    names = series.columns[2]
    by_name = {plain(name): ends for name, ends in given.items()}
    for name in given:
        if plain(name) not in map(plain, names):
            raise unknown("output to bound", name, names)
    bounds = []
    for name, values in zip(names, series.y.T, strict=True):
        try:
            floor, ceiling = by_name.get(plain(name), (None, None))
            low, high = -np.inf if floor is None else float(floor), np.inf if ceiling is None else float(ceiling)
        except (TypeError, ValueError):
            raise InputError(f"the bounds of {name!r} must be a pair of numbers, of which one may be None") from None
        if not low < high:
            raise InputError(f"the lower bound of {name!r} must be below the upper, but they are {low:g} and {high:g}")
        if (outside := (values < low) | (values > high)).any():
            where = place(pd.Series(values, series.frame.index, name=name), outside)
            raise InputError(f"{where}, outside its bounds of {low:g} to {high:g}")
        bounds.append((low if np.isfinite(low) else None, high if np.isfinite(high) else None))
    return bounds if given else []


def moments_of(values: np.ndarray) -> Scale:
    spread = np.where(np.nanmin(values, 0) < np.nanmax(values, 0), np.nanstd(values, 0), 1)
    return Scale(shift=np.nanmean(values, 0).tolist(), scale=spread.tolist())


def _ranges(values: np.ndarray, margin: np.ndarray | float) -> Ranges:
    return tuple(zip((np.nanmin(values, 0) - margin).tolist(), (np.nanmax(values, 0) + margin).tolist(), strict=True))
