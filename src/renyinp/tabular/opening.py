"""Reading a table for a trained model, and saying where its answers can't be trusted."""

import warnings

import numpy as np
import pandas as pd

from renyinp.checkpoint import TrainedModel
from renyinp.checkpoint.inference import NO_UNIT
from renyinp.data.table import TableData
from renyinp.errors import InputError, Notice, counted
from renyinp.tabular.limits import MAX_CONTEXT
from renyinp.tabular.parsing import Spelling, Table, read_like, read_series
from renyinp.tabular.series import Series


def read_for(
    model: TrainedModel, table: Table, task: str | None, x: list[str], y: list[str], spelling: Spelling
) -> Series:
    """A fitted model knows its columns. A portable one is told them."""
    data = model.run.data
    if isinstance(data, TableData):
        if task not in (None, data.task) or x not in ([], list(data.x)) or y not in ([], list(data.y)):
            raise InputError(
                f"this model was fitted to the columns {data.task}, {', '.join(data.x + data.y)}; name no others"
            )
        return read_like(table, data, spelling)
    if not model.network.portable:
        raise InputError(
            f"this model was trained on {data.label}, not on a table; use pretrained, or make one with fit"
        )
    if len(x) != data.shape[0] or not y:
        raise InputError(f"this model needs {counted(data.shape[0], 'input column')} as --x, and one or more as --y")
    series = read_series(table, task, x, y, spelling)
    for name, kind in zip(x, series.kinds, strict=True):
        if kind.levels:
            raise InputError(
                f"this model needs numbers or dates, but column {name!r} holds text such as {kind.levels[0][:60]!r}"
            )
    _check_units(series, y)
    if task is None and 2 * len(np.unique(series.x, axis=0)) <= len(series.x):
        warnings.warn(
            f"column {x[0]!r} repeats its values; if these are several series, give --task", Notice, stacklevel=4
        )
    return series


def check_context(series: Series, model: TrainedModel) -> None:
    """Refuse a context past the limit, and name the tasks whose context is thinned."""
    context, limit = series.lengths[series.task], model.network.max_context
    if limit is None and (context > MAX_CONTEXT).any():
        raise InputError(f"{series.listed(context > MAX_CONTEXT)}: over the limit of {MAX_CONTEXT:,} observed rows")
    if limit is not None and (context > limit).any():
        message = f"the context of {series.listed(context > limit)} was thinned to {limit} evenly spread rows"
        warnings.warn(message, Notice, stacklevel=4)


def voice_doubts(series: Series, model: TrainedModel) -> None:
    for reason, rows in model.run.data.doubts(series.x, series.y).items():
        if rows.any():
            warnings.warn(f"don't trust the predictions for {series.listed(rows)}: {reason}", Notice, stacklevel=4)


def _check_units(series: Series, outputs: list[str]) -> None:
    """A portable model takes each task's units from its context."""
    counts = pd.DataFrame(series.y).groupby(series.task).nunique().to_numpy()[series.task]
    for name, distinct in zip(outputs, counts.T, strict=True):
        if (distinct == 0).any():
            raise InputError(f"this model needs a known value of {name!r}, but {series.listed(distinct == 0)} had none")
        if (distinct == 1).any():
            warnings.warn(f"don't trust {name!r} in {series.listed(distinct == 1)}: {NO_UNIT}", Notice, stacklevel=5)
