"""One distribution for a batch whose rows are answered partly by the network and partly by the forecaster."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from renyinp.distributions import Gaussian, Likelihood, Mixture, Warp, WarpedPredictive
from renyinp.forecasting.forecasts import forecast
from renyinp.forecasting.network import Forecaster
from renyinp.prediction.batches import Batch
from renyinp.prediction.routes import Asked, Forecasting, asked_of, routes_of


def asked_in(batch: Batch, forecasting: Forecasting) -> Iterator[Asked]:
    """The batch's questions for the forecaster. Their places count the batch's own splits."""
    if batch.source is not None:
        observations, splits = batch.source
        routes = routes_of(observations, [splits[place] for place in batch.places], forecasting)
        yield from asked_of(observations, routes.ahead, forecasting.bounds)


def spliced(
    likelihood: Likelihood, warp: Warp, questions: Sequence[Asked], places: Sequence[tuple], network: Forecaster
) -> WarpedPredictive:
    """The network's `likelihood` and `warp`, with each batch of questions answered at its `places` among the values.

    Each value gets a warp of its own, since a forecast has its own units.
    """
    if isinstance(likelihood, Gaussian):
        likelihood = Mixture(likelihood.mean[None], likelihood.std[None], torch.zeros_like(likelihood.mean[None]))
    mixture = likelihood.map(lambda part: part.double().contiguous().clone())
    warp = Warp(*(part.expand(mixture.means.shape[2:]).clone() for part in warp))
    for asked, cells in zip(questions, places, strict=True):
        found = forecast(network, asked.questions).predictive
        count = max(len(mixture.means), len(found.components.means))
        mixture = _padded(mixture, count)
        for whole, part in zip(mixture, _padded(found.components, count), strict=True):
            whole[:, :, *cells] = part[:, None]
        for whole, part in zip(warp, found.warp, strict=True):
            whole[cells] = part
    return WarpedPredictive(mixture, warp)


def cells_of(asked: Asked, batch: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The split, query and output of each lead."""
    queries = np.empty(len(asked.rows), int)
    for place in np.unique(asked.places):
        rows, own = batch.rows[place, batch.query.mask[place].numpy()], asked.places == place
        order = rows.argsort()
        queries[own] = order[rows[order].searchsorted(asked.rows[own])]
    return asked.places, queries, asked.outputs


def _padded(mixture: Mixture, count: int) -> Mixture:
    """With more components, of no weight."""
    if len(mixture.means) == count:
        return mixture
    padded = mixture.map(lambda part: part[torch.arange(count).clamp(max=len(part) - 1)])
    padded.log_weights[len(mixture.means) :] = -torch.inf
    return padded
