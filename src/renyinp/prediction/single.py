"""The distribution at one split's rows, however many parts of the model answer them."""

import numpy as np
import torch

from renyinp.distributions import Predictive
from renyinp.distributions.mixture import joined
from renyinp.observations.observations import Observations
from renyinp.prediction.predictor import Predictor
from renyinp.prediction.routes import asked_of
from renyinp.prediction.splicing import spliced
from renyinp.prediction.splits import Split


def predictive_of(
    predictor: Predictor, observations: Observations, split: Split, particles: int | None, seed: int
) -> Predictive:
    """As [rows, outputs]. The split's rows must be sorted."""
    routes = predictor.routes(observations, [split])
    # With no rows of its own, the network still says how many particles there are.
    of_network = routes.to_network or [split._replace(context=split.context[-1:], query=split.query[:1])]
    batches = [next(predictor.batches(observations, [part])) for part in of_network]
    likelihood = joined([predictor.particles(batch, particles, seed) for batch in batches], -2)
    rows = np.concatenate([batch.real_rows for batch in batches])
    order = rows.argsort()
    places = torch.from_numpy(order[rows[order].searchsorted(split.query).clip(max=max(0, len(rows) - 1))])
    likelihood = likelihood.map(lambda part: part[..., 0, places, :])
    if predictor.forecasting is None or not routes.ahead:
        return predictor.units.predictive(likelihood, torch.from_numpy(observations.x[split.query]))
    questions = list(asked_of(observations, routes.ahead, predictor.forecasting.bounds))
    cells = [(split.query.searchsorted(asked.rows), asked.outputs) for asked in questions]
    return spliced(likelihood, predictor.y_units.warp(), questions, cells, predictor.forecasting.network)
