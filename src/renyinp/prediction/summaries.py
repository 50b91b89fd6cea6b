"""Named statistics of the predictions, with a row for each query."""

from collections.abc import Callable, Sequence
from operator import attrgetter, itemgetter, methodcaller

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor

from renyinp.distributions import Predictive
from renyinp.errors import InputError, check_range
from renyinp.observations.observations import Observations
from renyinp.prediction.particles import query_chunks
from renyinp.prediction.predictor import Predictor
from renyinp.prediction.splits import Split
from renyinp.streams import generator

MAX_QUANTILES = 100
MAX_PATHS = 1000

Statistics = dict[str, Callable[[Predictive], Tensor]]
Summaries = dict[str, np.ndarray]
"""By name, as [rows, outputs]. The rows are those that were asked for, in the observations' order."""


def quantile_name(level: float) -> str:
    return f"q{np.format_float_positional(level)}"


def path_names(count: int) -> list[str]:
    check_range("samples", count, 0, MAX_PATHS)
    return [f"sample{number + 1}" for number in range(count)]


def statistics_for(quantiles: ArrayLike) -> Statistics:
    """
    >>> list(statistics_for([0.05, 0.95]))
    ['mean', 'std', 'q0.05', 'q0.95']
    """
    levels = dict.fromkeys(map(float, np.atleast_1d(quantiles)))
    if len(levels) > MAX_QUANTILES:
        raise InputError(f"give at most {MAX_QUANTILES} quantiles, not {len(levels)}")
    statistics: Statistics = {"mean": attrgetter("mean"), "std": attrgetter("std")}
    for level in levels:
        if not 0 < level < 1:
            raise InputError(f"a quantile must lie strictly between 0 and 1, not {level:g}")
        statistics[quantile_name(level)] = methodcaller("quantile", level)
    return statistics


def summarise(
    predictor: Predictor,
    observations: Observations,
    splits: Sequence[Split],
    statistics: Statistics,
    samples: int = 0,
    particles: int | None = None,
    seed: int = 0,
) -> Summaries:
    """The statistics and `samples` paths. No row may be asked for by two splits."""
    asked, paths = np.sort(np.concatenate([split.query for split in splits])), path_names(samples)
    found = {name: np.empty((len(asked), observations.y.shape[1])) for name in [*statistics, *paths]}
    path_noise, units = generator(seed, "noise", 1), predictor.data.units.y
    for batch in predictor.batches(observations, splits):
        for chunk in query_chunks(predictor.network, batch.query.slots, batch.context.slots):
            part = batch.queries(chunk)
            without_padding = itemgetter((..., part.query.mask, slice(None)))
            predictive = units.predictive(predictor.particles(part, particles, seed).map(without_padding))
            places = asked.searchsorted(part.real_rows)
            for name, statistic in statistics.items():
                found[name][places] = statistic(predictive).numpy()
        if samples:
            drawn, places = predictor.paths(batch, samples, path_noise), asked.searchsorted(batch.real_rows)
            for name, path in zip(paths, drawn[:, batch.query.mask].numpy(), strict=True):
                found[name][places] = path
    if (failed := ~np.isfinite(sum(found.values())).all(1)).any():
        names = observations.listed(observations.series[asked[failed]])
        raise InputError(f"the numbers of {names} are too far from those of training to predict")
    return found
