"""Filling in the blanks of a table."""

import warnings
from collections.abc import Iterator, Sequence
from operator import itemgetter
from os import PathLike

import numpy as np
import pandas as pd
import torch

from renyinp.checkpoint import TrainedModel, opened
from renyinp.checkpoint.inference import NO_UNIT, PARTICLES, prior_particles, query_chunks, rows_at_once, thinned
from renyinp.data.table import TableData
from renyinp.distributions import Likelihood, NeuralProcess, Predictive
from renyinp.errors import InputError, Notice, counted
from renyinp.tabular.series import Names, Series, Table, as_list, read_like, read_series
from renyinp.tasks import Points, Query

MAX_CONTEXT = 20_000
MAX_QUANTILES = 100


def predict(
    model: TrainedModel | str | PathLike[str],
    table: Table,
    *,
    task: str | None = None,
    x: Names = (),
    y: Names = (),
    quantiles: float | Sequence[float] = (0.05, 0.95),
    particles: int = PARTICLES,
    seed: int = 0,
    device: str = "auto",
    encoding: str = "utf-8",
    decimal: str | None = None,
) -> pd.DataFrame:
    """Predict every row of a table. Within each task, the rows that have an output are the context.

    The result is the table, unchanged, with `{y}_mean`, `{y}_std` and a column such as `{y}_q0.05`
    for each quantile, in the user's units. A row's answer depends on its own task alone.
    A fitted model knows its columns. The model "pretrained" needs `x` and `y`, and `task` for several series.
    """
    model = opened(model, device)
    data, levels = model.run.data, _checked(quantiles)
    series, outputs = _read(model, table, task, as_list(x), as_list(y), encoding, decimal)
    statistics = ["mean", "std", *(f"q{np.format_float_positional(level)}" for level in levels)]
    names = [f"{output}_{statistic}" for output in outputs for statistic in statistics]
    if taken := [name for name in names if name in series.frame.columns]:
        raise InputError(f"the table already has a column {taken[0]!r}; rename or remove it")
    _check_tasks(series, model)

    values = np.empty((len(series.frame), len(outputs), len(statistics)))
    for rows, likelihood in _particles(model, series, particles, seed):
        predictive = Predictive(likelihood)
        located = data.units.y.restore(torch.stack([predictive.mean, *map(predictive.quantile, levels)]))
        std = predictive.std * torch.tensor(data.units.y.scale, dtype=torch.float64)
        values[rows] = torch.stack([located[0], std, *located[1:]], -1).numpy()
    if (failed := ~np.isfinite(values.sum((1, 2)))).any():
        raise InputError(f"the numbers of {series.listed(failed)} are too far from those of training to predict")
    added = pd.DataFrame(values.reshape(len(values), -1), series.frame.index, names)
    filled = pd.concat([series.frame, added], axis=1)
    return filled if isinstance(table, pd.DataFrame) else filled.reset_index(drop=True)


def _read(
    model: TrainedModel, table: Table, task: str | None, x: list[str], y: list[str], encoding: str, decimal: str | None
) -> tuple[Series, list[str]]:
    """The table, and the names of its outputs."""
    data = model.run.data
    if isinstance(data, TableData):
        if task not in (None, data.task) or x not in ([], list(data.x)) or y not in ([], list(data.y)):
            raise InputError(
                f"this model was fitted to the columns {data.task}, {', '.join(data.x + data.y)}; name no others"
            )
        return read_like(table, data, encoding, decimal), list(data.y)
    if not model.network.portable:
        raise InputError(
            f"this model was trained on {data.label}, not on a table; use pretrained, or make one with fit"
        )
    if len(x) != data.shape[0] or not y:
        raise InputError(f"this model needs {counted(data.shape[0], 'input column')} as --x, and one or more as --y")
    series = read_series(table, task, x, y, encoding, decimal)
    _check_units(series, y)
    if task is None and 2 * len(np.unique(series.x, axis=0)) <= len(series.x):
        warnings.warn(
            f"column {x[0]!r} repeats its values; if these are several series, give --task", Notice, stacklevel=3
        )
    return series, y


def _particles(
    model: TrainedModel, series: Series, particles: int, seed: int
) -> Iterator[tuple[np.ndarray, Likelihood]]:
    """Row numbers, and the standardised likelihood at them as [particles, rows, outputs]."""
    units, observed = model.run.data.units, series.observed
    x, y = units.x.standardise(torch.from_numpy(series.x)), units.y.standardise(torch.from_numpy(series.y))
    everything, known = series.sorted_rows(np.ones_like(observed)), series.sorted_rows(observed)
    asked_counts = np.bincount(series.task)
    known_counts = np.bincount(series.task[observed], minlength=len(asked_counts))
    place = np.arange(len(known)) - (known_counts.cumsum() - known_counts)[series.task[known]]
    known = known[thinned(place, known_counts[series.task[known]], model.network)]
    known_counts = np.bincount(series.task[known], minlength=len(asked_counts))
    for tasks in _like_sized(asked_counts, model.network):
        given, real = _padded(known, known_counts, tasks)
        context = Points(x[given], y[given], ~y[given].isnan() & real[..., None]).cleaned()
        rows, wanted = _padded(everything, asked_counts, tasks)
        for chunk in query_chunks(model.network, rows.shape[1], context.slots):
            query = Query(x[rows[:, chunk]], wanted[:, chunk])
            likelihood = prior_particles(model.network, context, query, particles, seed)
            yield rows[:, chunk][query.mask].numpy(), likelihood.map(itemgetter((..., query.mask, slice(None))))


def _like_sized(counts: np.ndarray, network: NeuralProcess) -> Iterator[np.ndarray]:
    """Batches of tasks, the longest first, that each pad to no more than one chunk of rows."""
    left = np.argsort(-counts, kind="stable")
    while len(left):
        longest = counts[left[0]]
        batch, left = np.split(left, [max(1, rows_at_once(network, longest) // longest)])
        yield batch


def _padded(rows: np.ndarray, counts: np.ndarray, tasks: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
    """From rows sorted by task, a padded row of them for each of `tasks`, and which entries are real."""
    slot = np.arange(counts[tasks].max())
    real = slot < counts[tasks, None]
    return torch.from_numpy(rows[((counts.cumsum() - counts)[tasks, None] + slot) * real]), torch.from_numpy(real)


def _checked(quantiles: float | Sequence[float]) -> list[float]:
    levels = list(dict.fromkeys(map(float, np.atleast_1d(quantiles))))
    if len(levels) > MAX_QUANTILES:
        raise InputError(f"give at most {MAX_QUANTILES} quantiles, not {len(levels)}")
    for level in levels:
        if not 0 < level < 1:
            raise InputError(f"a quantile must lie strictly between 0 and 1, not {level:g}")
    return levels


def _check_tasks(series: Series, model: TrainedModel) -> None:
    """Refuse a context past the limit, and name the tasks that are thinned or unlike anything in training."""
    context = np.bincount(series.task[series.observed], minlength=len(series.names))[series.task]
    limit = model.network.max_context
    if limit is None and (context > MAX_CONTEXT).any():
        raise InputError(f"{series.listed(context > MAX_CONTEXT)}: over the limit of {MAX_CONTEXT:,} observed rows")
    if limit is not None and (context > limit).any():
        message = f"the context of {series.listed(context > limit)} was thinned to {limit} evenly spread rows"
        warnings.warn(message, Notice, stacklevel=3)
    for reason, rows in model.run.data.doubts(series.x, series.y).items():
        if rows.any():
            warnings.warn(f"don't trust the predictions for {series.listed(rows)}: {reason}", Notice, stacklevel=3)


def _check_units(series: Series, outputs: list[str]) -> None:
    """A portable model takes each task's units from its context."""
    counts = pd.DataFrame(series.y).groupby(series.task).nunique().to_numpy()[series.task]
    for name, distinct in zip(outputs, counts.T, strict=True):
        if (distinct == 0).any():
            raise InputError(f"this model needs a known value of {name!r}, but {series.listed(distinct == 0)} had none")
        if (distinct == 1).any():
            warnings.warn(f"don't trust {name!r} in {series.listed(distinct == 1)}: {NO_UNIT}", Notice, stacklevel=4)
