"""Statistics and sample paths of the rows that were asked for, a belief at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import Split
from renyinp.applied.jobs.expert import Caveat, Draws
from renyinp.applied.jobs.panel import Panel, Prediction, Route
from renyinp.errors import notify, some_of
from renyinp.method.distributions import Predictive

Statistics = dict[str, Callable[[Predictive], Tensor]]
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

_PATHS_OF_A_FEW_SERIES = 400
_PATHS_IN_ALL = 5000


class Answer(NamedTuple):
    """One belief's statistics and paths. Arrays end in [rows, outputs], and are NaN where there is no answer."""

    rows: np.ndarray
    is_answered: np.ndarray
    statistics: dict[str, np.ndarray]
    paths: np.ndarray
    caveats: list[Caveat]


@dataclass(frozen=True)
class Request:
    statistics: Statistics
    draws: Draws = Draws()  # noqa: RUF009
    particles: int | None = None
    map: Map = map
    """The `map` that works through the beliefs, which may be a cluster's."""
    on_progress: Callable[[int, int], None] | None = None
    """A callback, given how many rows are done and how many there are."""

    def with_paths(self, count: int) -> "Request":
        return replace(self, draws=self.draws._replace(paths=count))


def answers(panel: Panel, observations: Observations, routes: Sequence[Route], request: Request) -> Iterator[Answer]:
    tell = request.on_progress or (lambda done, total: None)
    total = sum(len(claim.split.query) for route in routes for claim in route.claims)
    done = 0
    tell(done, total)
    work = partial(_answer, request.statistics, request.particles, request.draws)
    for route in routes:
        share_out = request.map if route.claims and route.expert.travels else map
        for answer in share_out(work, panel.predictions(observations, route)):
            done += len(answer.rows)
            tell(done, total)
            yield answer


def many_paths(
    panel: Panel, observations: Observations, routes: Sequence[Route], request: Request, effort: int = 1
) -> Iterator[Answer]:
    """Paths with no statistics. For many series, an expert draws `effort` times what it can afford, and reuses them."""
    count = request.draws.paths
    for route in routes:
        if route.claims:
            of_a_few_series = min(_PATHS_OF_A_FEW_SERIES, _PATHS_IN_ALL // len(route.claims))
            drawn = min(count, max(effort * route.expert.affordable_paths, of_a_few_series))
            for answer in answers(panel, observations, [route], replace(request.with_paths(drawn), statistics={})):
                yield answer._replace(paths=answer.paths[np.arange(count) % drawn])


def checked_routes(panel: Panel, observations: Observations, splits: Sequence[Split]) -> list[Route]:
    """Each expert's share of the splits, after giving the panel's warnings about them."""
    routes = panel.routes(observations, splits)
    panel.warn(observations, routes)
    return routes


def note_caveats(caveats: Iterable[Caveat]) -> None:
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for sentence, name in caveats:
        names[sentence][name] = None
    for sentence, own in names.items():
        notify(sentence.replace("{}", some_of(list(own))))


def _answer(statistics: Statistics, particles: int | None, draws: Draws, prediction: Prediction) -> Answer:
    is_answered = prediction.is_answered
    found = {name: np.empty(is_answered.shape) for name in statistics}
    caveats: list[Caveat] = []
    for piece in prediction.marginals(particles, draws.seed) if statistics else ():
        caveats += piece.caveats
        for name, statistic in statistics.items():
            found[name][piece.at] = statistic(piece.predictive).numpy()
    paths = prediction.paths(draws) if draws.paths else np.empty((0, *is_answered.shape))
    for values in (*found.values(), paths):
        values[..., ~is_answered] = np.nan
    return Answer(prediction.rows, is_answered, found, paths, caveats)
