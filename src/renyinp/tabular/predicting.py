"""Filling in the blanks of a table."""

import warnings
from collections.abc import Iterator, Sequence
from os import PathLike

import numpy as np
import pandas as pd
import torch

from renyinp.checkpoint import TrainedModel, opened
from renyinp.checkpoint.inference import PARTICLES, QUERY_CHUNK, prior_particles, query_chunks
from renyinp.data.table import TableData
from renyinp.distributions import Gaussian, Predictive
from renyinp.errors import InputError, Notice
from renyinp.tabular.fitting import table_of
from renyinp.tabular.series import Series, Table, read_like
from renyinp.tasks import Points, Query

MAX_CONTEXT = 20_000
MAX_QUANTILES = 100


def predict(
    model: TrainedModel | str | PathLike[str],
    table: Table,
    *,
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
    """
    model = opened(model, device)
    data, levels = table_of(model), _checked(quantiles)
    series = read_like(table, data, encoding, decimal)
    statistics = ["mean", "std", *(f"q{np.format_float_positional(level)}" for level in levels)]
    names = [f"{output}_{statistic}" for output in data.y for statistic in statistics]
    if taken := [name for name in names if name in series.frame.columns]:
        raise InputError(f"the table already has a column {taken[0]!r}; rename or remove it")
    _check_tasks(series, data)

    values = np.empty((len(series.frame), len(data.y), len(statistics)))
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


def _particles(model: TrainedModel, series: Series, particles: int, seed: int) -> Iterator[tuple[np.ndarray, Gaussian]]:
    """Row numbers, and the standardised likelihood at them as [particles, rows, outputs]."""
    units, observed = model.run.data.units, series.observed
    x, y = units.x.standardise(torch.from_numpy(series.x)), units.y.standardise(torch.from_numpy(series.y))
    everything, known = series.sorted_rows(np.ones_like(observed)), series.sorted_rows(observed)
    asked_counts = np.bincount(series.task)
    known_counts = np.bincount(series.task[observed], minlength=len(asked_counts))
    for tasks in _like_sized(asked_counts):
        given, real = _padded(known, known_counts, tasks)
        context = Points(x[given], y[given], ~y[given].isnan() & real[..., None]).cleaned()
        rows, wanted = _padded(everything, asked_counts, tasks)
        for chunk in query_chunks(model.network, rows.shape[1]):
            query = Query(x[rows[:, chunk]], wanted[:, chunk])
            likelihood = prior_particles(model.network, context, query, particles, seed)
            yield rows[:, chunk][query.mask].numpy(), Gaussian(*(part[:, query.mask] for part in likelihood))


def _like_sized(counts: np.ndarray) -> Iterator[np.ndarray]:
    """Batches of tasks, the longest first, that each pad to no more than one chunk of rows."""
    left = np.argsort(-counts, kind="stable")
    while len(left):
        batch, left = np.split(left, [max(1, QUERY_CHUNK // counts[left[0]])])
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


def _check_tasks(series: Series, data: TableData) -> None:
    """Refuse a context past the limit, and name the tasks that are unlike anything in training."""
    context = np.bincount(series.task[series.observed], minlength=len(series.names))[series.task]
    if (context > MAX_CONTEXT).any():
        raise InputError(f"{series.listed(context > MAX_CONTEXT)}: over the limit of {MAX_CONTEXT:,} observed rows")
    for reason, rows in data.doubts(series.x, series.y).items():
        if rows.any():
            warnings.warn(f"don't trust the predictions for {series.listed(rows)}: {reason}", Notice, stacklevel=3)
