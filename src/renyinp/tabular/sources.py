"""Tasks from a table's series."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from renyinp.data import TaskSource
from renyinp.data.bank import BankSource
from renyinp.data.sizes import Sizes
from renyinp.data.table import TableData
from renyinp.data.units import Scale, Units
from renyinp.errors import InputError, Notice, counted
from renyinp.streams import generator
from renyinp.tabular.numbers import place
from renyinp.tabular.series import Series

MIN_SERIES = 3
MAX_POINTS = 64
"""A training task takes at most this many of a series' points."""
_HELD_OUT_SHARE = 0.2
_GLITCH_SPANS = 30
"""In widths of an output's central 90%. A long tail, such as rainfall's, stays well within it."""


def without_glitches(series: Series, outputs: list[str]) -> Series:
    """Blank, with a notice, the outputs so far from all others that they would set the scale, such as −9999."""
    y = series.y.copy()
    for name, values in zip(outputs, y.T, strict=True):
        if np.isnan(values).all():
            continue
        low, high = np.nanquantile(values, [0.05, 0.95])
        wild = (high > low) & (abs(values - (low + high) / 2) > _GLITCH_SPANS * (high - low))
        if wild.any():
            first = place(pd.Series(values, series.frame.index, name=name), wild)
            message = f"left out {counted(int(wild.sum()), 'value')} far from all others, in {series.listed(wild)}"
            warnings.warn(f"{message}: {first}", Notice, stacklevel=3)
            values[wild] = np.nan
    return replace(series, y=y)


def describe(series: Series, task: str, x: list[str], y: list[str]) -> TableData:
    """The names, units and task sizes of a table."""
    usable = series.usable()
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
    points = min(MAX_POINTS, int(np.bincount(series.task[rows]).max()))
    return TableData(
        task=task,
        x=tuple(x),
        y=tuple(y),
        scaling=Units(x=_scale(inputs), y=_scale(outputs)),
        x_range=tuple(zip(inputs.min(0).tolist(), inputs.max(0).tolist(), strict=True)),
        fingerprint=series.fingerprint(),
        sizes=Sizes(min_context=0, max_context=points - 1, min_targets=1, max_points=points),
    )


def source_of(series: Series, data: TableData, tasks: np.ndarray) -> TaskSource:
    return BankSource(series.bank(tasks, data.units), data.sizes, data.forecasts)


def training_sources(series: Series, data: TableData, seed: int) -> dict[str, TaskSource]:
    """Whole series are held out for validation: a fifth of them, chosen by the seed."""
    usable = series.usable()
    order = usable[torch.randperm(len(usable), generator=generator(seed, "order")).numpy()]
    held_out = max(1, round(_HELD_OUT_SHARE * len(usable)))
    return {
        "train": source_of(series, data, order[held_out:]),
        "validation": source_of(series, data, order[:held_out]),
    }


def _scale(values: np.ndarray) -> Scale:
    spread = np.nanstd(values, 0)
    return Scale(shift=np.nanmean(values, 0).tolist(), scale=np.where(spread > 0, spread, 1).tolist())
