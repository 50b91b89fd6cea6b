"""Statistics and sample paths of the rows that were asked for, a batch at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from renyinp.distributions import Predictive
from renyinp.forecasting.forecasts import forecast
from renyinp.forecasting.network import Forecaster
from renyinp.observations.observations import Observations
from renyinp.prediction.particles import query_chunks
from renyinp.prediction.predictor import Predictor
from renyinp.prediction.routes import Asked, Routes, asked_of
from renyinp.streams import generator

Statistics = dict[str, Callable[[Predictive], Tensor]]
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


class Answer(NamedTuple):
    """For some values, each of which is one output of one row."""

    rows: np.ndarray
    outputs: np.ndarray
    statistics: dict[str, np.ndarray]
    paths: np.ndarray
    """As [paths, values]."""


@dataclass(frozen=True)
class Request:
    statistics: Statistics
    samples: int = 0
    particles: int | None = None
    seed: int = 0
    map: Map = map
    """What shares out the forecaster's batches."""
    on_progress: Callable[[int, int], None] | None = None
    """It is told how many values are done, and of how many."""
    coarse_paths: bool = False
    """Whether the network feeds back only the first few points of each path, which is several times quicker."""


def answers(predictor: Predictor, observations: Observations, routes: Routes, request: Request) -> Iterator[Answer]:
    tell = request.on_progress or (lambda done, total: None)
    done, total = 0, len(routes.rows) * observations.y.shape[1]
    tell(done, total)
    for part in (_of_the_forecaster, _of_the_network):
        for answer in part(predictor, observations, routes, request):
            tell(done := done + len(answer.rows), total)
            yield answer


def many_paths(
    predictor: Predictor, observations: Observations, routes: Routes, request: Request, count: int, of_network: int
) -> Iterator[Answer]:
    """`count` paths of each value. The network's cost far more, so it draws fewer, and each is used several times."""
    for part, samples in ((routes._replace(to_network=[]), count), (routes._replace(ahead=[]), min(count, of_network))):
        if part.ahead or part.to_network:
            for answer in answers(predictor, observations, part, replace(request, statistics={}, samples=samples)):
                yield answer._replace(paths=answer.paths[np.arange(count) % samples])


def _of_the_forecaster(
    predictor: Predictor, observations: Observations, routes: Routes, request: Request
) -> Iterable[Answer]:
    if predictor.forecasting is None or not routes.ahead:
        return []
    work = partial(_forecast, predictor.forecasting.network, request.statistics, request.samples, request.seed)
    return request.map(work, asked_of(observations, routes.ahead, predictor.forecasting.bounds, request.samples))


def _forecast(network: Forecaster, statistics: Statistics, samples: int, seed: int, asked: Asked) -> Answer:
    predictive, paths = forecast(network, asked.questions, samples, seed)
    found = {name: statistic(predictive).numpy() for name, statistic in statistics.items()}
    return Answer(asked.rows, asked.outputs, found, paths.numpy())


def _of_the_network(
    predictor: Predictor, observations: Observations, routes: Routes, request: Request
) -> Iterator[Answer]:
    path_noise, width = generator(request.seed, "noise", 1), observations.y.shape[1]
    for batch in predictor.batches(observations, routes.to_network):
        found = {name: np.empty((*batch.rows.shape, width)) for name in request.statistics}
        for chunk in query_chunks(predictor.network, batch.query.slots, batch.context.slots) if found else []:
            part = batch.queries(chunk)
            without_padding = itemgetter((..., part.query.mask, slice(None)))
            likelihood = predictor.particles(part, request.particles, request.seed).map(without_padding)
            predictive = predictor.units.predictive(likelihood, part.query.x[part.query.mask])
            for name, statistic in request.statistics.items():
                found[name][:, chunk][part.query.mask.numpy()] = statistic(predictive).numpy()
        real, rows = batch.query.mask.numpy(), batch.real_rows
        paths = np.empty((0, len(rows) * width))
        if request.samples:
            paths = (
                predictor.paths(batch, request.samples, path_noise, request.coarse_paths)[:, batch.query.mask]
                .flatten(1)
                .numpy()
            )
        statistics = {name: values[real].ravel() for name, values in found.items()}
        yield Answer(rows.repeat(width), np.tile(np.arange(width), len(rows)), statistics, paths)
