"""Named statistics of the predictions, with a row for each query."""

from collections.abc import Iterable, Sequence
from operator import attrgetter, methodcaller

import numpy as np
from numpy.typing import ArrayLike

from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import Split
from renyinp.applied.jobs.answers import Answer, Request, Statistics, answers, checked_routes, note_caveats
from renyinp.applied.jobs.expert import Caveat
from renyinp.applied.jobs.panel import Panel
from renyinp.errors import InputError, check_range

MAX_QUANTILES = 100
MAX_PATHS = 1000

Summaries = dict[str, np.ndarray]
"""Statistics by name, each as [rows, outputs]. The rows are those asked for, in the observations' order."""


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
    panel: Panel, observations: Observations, splits: Sequence[Split], request: Request, warn: bool = False
) -> Summaries:
    """The request's statistics and paths. No row may be asked for twice."""
    routes = checked_routes(panel, observations, splits) if warn else panel.routes(observations, splits)
    found, caveats = collected(observations, splits, request, answers(panel, observations, routes, request))
    note_caveats(caveats)
    return found


def collected(
    observations: Observations, splits: Sequence[Split], request: Request, answered: Iterable[Answer]
) -> tuple[Summaries, list[Caveat]]:
    asked = np.sort(np.concatenate([np.zeros(0, int), *(split.query for split in splits)]))
    paths = path_names(request.draws.paths)
    found = {name: np.full((len(asked), observations.y.shape[1]), np.nan) for name in [*request.statistics, *paths]}
    caveats = []
    for answer in answered:
        check_finite(observations, answer)
        caveats += answer.caveats
        places = asked.searchsorted(answer.rows)
        for name, values in (answer.statistics | dict(zip(paths, answer.paths, strict=True))).items():
            found[name][places] = values
    return found, caveats


def check_finite(observations: Observations, answer: Answer) -> None:
    total = sum(answer.statistics.values(), answer.paths.sum(0))
    if (failed := (~np.isfinite(total) & answer.is_answered).any(1)).any():
        names = observations.listed(observations.series[answer.rows[failed]])
        raise InputError(f"the numbers of {names} are too far from those of training to predict")
