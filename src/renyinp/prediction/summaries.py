"""Named statistics of the predictions, with a row for each query."""

from operator import attrgetter, methodcaller

import numpy as np
from numpy.typing import ArrayLike

from renyinp.errors import InputError, check_range
from renyinp.observations.observations import Observations
from renyinp.prediction.answers import Request, Statistics, answers
from renyinp.prediction.predictor import Predictor
from renyinp.prediction.routes import Routes

MAX_QUANTILES = 100
MAX_PATHS = 1000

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


def summarise(predictor: Predictor, observations: Observations, routes: Routes, request: Request) -> Summaries:
    """The request's statistics and paths. No row may be asked for twice."""
    asked, paths = np.sort(routes.rows), path_names(request.samples)
    found = {name: np.empty((len(asked), observations.y.shape[1])) for name in [*request.statistics, *paths]}
    for answer in answers(predictor, observations, routes, request):
        cells = asked.searchsorted(answer.rows), answer.outputs
        for name, values in (answer.statistics | dict(zip(paths, answer.paths, strict=True))).items():
            found[name][cells] = values
    if (failed := ~np.isfinite(sum(found.values())).all(1)).any():
        names = observations.listed(observations.series[asked[failed]])
        raise InputError(f"the numbers of {names} are too far from those of training to predict")
    return found
