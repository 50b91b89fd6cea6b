"""Filling in the blanks of a table."""

from collections.abc import Sequence
from operator import itemgetter

import numpy as np
import pandas as pd
import torch

from renyinp.checkpoint import TrainedModel
from renyinp.checkpoint.autoregression import sample_paths
from renyinp.checkpoint.inference import prior_particles, query_chunks
from renyinp.errors import InputError, check_range
from renyinp.streams import generator
from renyinp.tabular.batching import batches
from renyinp.tabular.limits import check_size
from renyinp.tabular.series import Series
from renyinp.tasks import Query

MAX_QUANTILES = 100
MAX_PATHS = 1000


def predicted(
    model: TrainedModel,
    series: Series,
    asked: Series,
    levels: Sequence[float],
    samples: int = 0,
    particles: int | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """For each row of `asked` and each output: the mean, the std, the quantiles and the sample paths."""
    check_range("samples", samples, 0, MAX_PATHS)
    summaries = ["mean", "std", *(f"q{np.format_float_positional(level)}" for level in levels)]
    statistics = [*summaries, *(f"sample{number + 1}" for number in range(samples))]
    outputs, units = series.columns[2], model.run.data.units.y
    names = [f"{output}_{statistic}" for output in outputs for statistic in statistics]
    check_size(len(asked.x), len(names), "the result")
    if taken := [name for name in names if name in asked.frame.columns]:
        raise InputError(f"the table already has a column {taken[0]!r}; rename or remove it")

    values, source = np.empty((len(asked.x), len(outputs), len(statistics))), generator(seed, "noise", 1)
    for rows, context, query in batches(model, series, asked):
        for chunk in query_chunks(model.network, query.slots, context.slots):
            part = Query(query.x[:, chunk], query.mask[:, chunk])
            likelihood = prior_particles(model.network, context, part, particles, seed)
            predictive = units.predictive(likelihood.map(itemgetter((..., part.mask, slice(None)))))
            found = torch.stack([predictive.mean, predictive.std, *map(predictive.quantile, levels)], -1)
            values[rows[:, chunk][part.mask].numpy(), :, : len(summaries)] = found.numpy()
        if samples:
            paths = sample_paths(model.network, context, query, samples, model.run.data.sizes.max_context, source)
            values[rows[query.mask].numpy(), :, len(summaries) :] = units.restore(paths)[:, query.mask].movedim(0, -1)
    if (failed := ~np.isfinite(values.sum((1, 2)))).any():
        raise InputError(f"the numbers of {asked.listed(failed)} are too far from those of training to predict")
    return pd.DataFrame(values.reshape(len(values), -1), asked.frame.index, names)


def checked_levels(quantiles: float | Sequence[float]) -> list[float]:
    levels = list(dict.fromkeys(map(float, np.atleast_1d(quantiles))))
    if len(levels) > MAX_QUANTILES:
        raise InputError(f"give at most {MAX_QUANTILES} quantiles, not {len(levels)}")
    for level in levels:
        if not 0 < level < 1:
            raise InputError(f"a quantile must lie strictly between 0 and 1, not {level:g}")
    return levels
