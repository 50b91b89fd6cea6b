"""`score`: a model beside its baselines, on series that it hasn't seen."""

import warnings
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from renyinp.atomic import refuse_to_overwrite
from renyinp.checkpoint import TrainedModel, opened
from renyinp.data.table import TableData
from renyinp.data.units import Units
from renyinp.distributions import Gaussian
from renyinp.errors import InputError, Notice, check_range
from renyinp.report.canvas import check_format
from renyinp.report.comparison import draw_comparison
from renyinp.tabular.comparing import summary, try_methods
from renyinp.tabular.describing import moments_of, without_glitches
from renyinp.tabular.methods import OWN_GP, methods, own_gp
from renyinp.tabular.opening import read_for, voice_doubts
from renyinp.tabular.parsing import Names, Spelling, Table, as_list
from renyinp.tabular.trials import CONTEXT, draw_trials

MAX_SCORED_CONTEXT = 100
MAX_SCORED_TASKS = 1000


def score(
    model: TrainedModel | str | PathLike[str],
    table: Table,
    *,
    task: str | None = None,
    x: Names = (),
    y: Names = (),
    context: int = CONTEXT,
    plot: str | PathLike[str] | None = None,
    seed: int = 0,
    device: str = "auto",
    encoding: str = "utf-8",
    decimal: str | None = None,
    dates: str | None = None,
) -> pd.DataFrame:
    """Hide points of each task, and score the model and its baselines on them.

    Each task is split ten times, with 1 to `context` known points: seven times at random, and three times
    as a forecast. The result has a row for each `output` and `method`, with `crps`, `ll`, `rmse` and
    `coverage` (of the 90% interval), and their standard errors over tasks. `plot` draws calibration, and
    error by the size of the context. The columns are named as for `predict`.
    """
    check_range("context", context, 1, MAX_SCORED_CONTEXT)
    if plot is not None:
        check_format(Path(plot))
        refuse_to_overwrite(Path(plot), table, model)
    model = opened(model, device)
    data = model.run.data
    series = without_glitches(read_for(model, table, task, as_list(x), as_list(y), Spelling(encoding, decimal, dates)))
    tasks, outputs = series.usable(), series.columns[2]
    if not len(tasks):
        raise InputError("the table has no task with two or more observed rows, so there is nothing to hide")
    if isinstance(data, TableData) and (seen := np.isin(series.digests(), model.seen)[series.task]).any():
        warnings.warn(f"the model was fitted to {series.listed(seen)}, so it will look too good", Notice, stacklevel=2)
    if len(tasks) > MAX_SCORED_TASKS:
        warnings.warn(f"scoring {MAX_SCORED_TASKS:,} of the {len(tasks):,} tasks, at random", Notice, stacklevel=2)
        tasks = np.random.default_rng(abs(seed)).choice(tasks, MAX_SCORED_TASKS, replace=False)
    voice_doubts(series, model)

    tried = methods(model.network, data.units, model.baseline, seed)
    if model.baseline is None:
        units = Units(x=moments_of(series.x), y=moments_of(series.y))
        tried[OWN_GP] = partial(
            own_gp, Gaussian(*torch.tensor([units.y.shift, units.y.scale], dtype=torch.float64)), units
        )
    splits = try_methods(tried, draw_trials(series, tasks, seed, context), outputs)
    if plot is not None:
        draw_comparison(Path(plot), splits, outputs)
    return summary(splits, outputs)
