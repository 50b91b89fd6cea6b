"""Evenly spaced rows for each task, so that nobody has to type blank ones."""

from dataclasses import replace

import numpy as np
import pandas as pd

from renyinp.data.columns import Column
from renyinp.data.table import TableData
from renyinp.errors import InputError, check_range
from renyinp.tabular.limits import MAX_ROWS, check_size
from renyinp.tabular.parsing import column_of
from renyinp.tabular.series import Series


def grid_of(series: Series, points: int, trained: TableData | None, tasks: int | None = None) -> Series:
    """`points` rows for each of the first `tasks`, along the axis, over its own rows and the range of training.

    Where the series of training lay at different places, the grid is as long as the longest of them instead.
    Each other input keeps the value of the task's last row up to there.
    """
    (task, inputs, outputs), axis = series.columns, series.axis
    count = len(series.names[:tasks])
    check_range("grid", points, 2, MAX_ROWS)
    check_size(points * count, len(inputs) + 4 * len(outputs), "the grid")
    if series.kinds[axis].levels:
        raise InputError("a grid or a plot needs an input of numbers or dates to run along")
    along, sizes = series.x[series.order, axis], np.bincount(series.task)[:count]
    starts = sizes.cumsum() - sizes
    low, high = along[starts], along[starts + sizes - 1]
    if trained is not None and trained.staggered_length:
        high = high.clip(min=low + trained.staggered_length)
    elif trained is not None:
        low, high = low.clip(max=trained.x_range[axis][0]), high.clip(min=trained.x_range[axis][1])
    places = np.linspace(low, high, points, axis=1)
    if series.kinds[axis].kind == "date" and (high - low).min() > 60 * points:
        places = places.round()
    before = [
        start + (along[start : start + size].searchsorted(at, "right") - 1).clip(0)
        for start, size, at in zip(starts, sizes, places, strict=True)
    ]
    rows = series.order[np.concatenate(before)]
    x = series.x[rows]
    x[:, axis] = places.flatten()

    columns = [] if task is None else [column_of(series.frame, task).iloc[rows].reset_index(drop=True)]
    for at, (name, kind) in enumerate(zip(inputs, series.kinds, strict=True)):
        typed = column_of(series.frame, name)
        if kind.levels:
            # A level may have been typed in only one of its task's rows.
            typed = (
                typed.where(typed.astype(str).str.strip() != "")
                .groupby(series.task)
                .transform(lambda cells: cells.ffill().bfill())
            )
        values = typed.iloc[rows].array if kind.levels else as_typed(x[:, at], typed, kind)
        columns.append(pd.Series(values, name=typed.name))
    blank = np.full((len(rows), len(outputs)), np.nan)
    return replace(series, frame=pd.concat(columns, axis=1), task=series.task[rows], x=x, y=blank)


def as_typed(numbers: np.ndarray, like: pd.Series, kind: Column) -> np.ndarray | pd.Index:
    """An input's numbers as the moments or durations that they stand for."""
    if kind.kind == "duration":
        return pd.to_timedelta(numbers, unit="s")
    if kind.kind == "number":
        return numbers
    moments = pd.to_datetime((numbers * 1e3).round().astype("datetime64[ms]"), utc=True)
    return moments.tz_convert(getattr(like.dtype, "tz", None))
