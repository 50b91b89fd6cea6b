"""A network's belief as a differentiable function of the inputs, with the correlations that it implies."""

import torch
from torch import Tensor

from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import Split
from renyinp.applied.jobs.expert import Differentiable
from renyinp.applied.tables.expert.reader import Reader
from renyinp.errors import InputError
from renyinp.method.distributions import Gaussian, Likelihood, Predictive
from renyinp.method.distributions.intervals import holds_intervals, interval_points
from renyinp.method.tasks import Points, Query
from renyinp.training.particles import prior_particles


def differentiable(reader: Reader, observations: Observations, seed: int) -> Differentiable:
    if reader.network.portable and observations.x.shape[1] > reader.data.shape[0]:
        raise InputError("this model reads its further inputs only on a regular step, so it can't be a surrogate")
    known = next(reader.batches(observations, [Split(0, observations.known, observations.known[:0])]))
    if known.context.x.isnan().any():
        raise InputError("train_X must have no missing values")
    context, _ = reader.standardised(known)

    def given(points: Points, x: Tensor) -> Likelihood:
        query = Query(x, torch.ones(x.shape[:2], dtype=torch.bool))
        return prior_particles(reader.network, points, query, None, seed)

    def told(points: Points, x: Tensor, values: Tensor) -> Points:
        if holds_intervals(points, values.shape[-1]):
            return points.join(interval_points(x, values, values))
        return points.join(Points(x, values, torch.ones_like(values, dtype=torch.bool)))

    def correlation_root(x: Tensor) -> Tensor:
        """A Cholesky factor of the candidates' correlations, found by asking the network as if it were Gaussian.

        Column i is how far the means move when candidate i turns out one std high, with earlier ones at their means.
        """
        batch, count = x.shape[:2]
        points = context.map(lambda part: part.expand(batch, -1, -1))
        columns = []
        for at in range(count):
            here = x[:, at : at + 1]
            belief = Predictive(given(points, x[:, at:]))
            mean, std = Gaussian(belief.mean, belief.std).map(lambda part: part[:, :1].double())
            moved = mean[:, :0]
            if at < count - 1:
                high, low = (Predictive(given(told(points, here, mean + step), x[:, at + 1 :])) for step in (std, -std))
                moved = (high.mean - low.mean) / 2
            columns.append(torch.nn.functional.pad(torch.cat([std, moved], 1), (0, 0, at, 0)))
            points = told(points, here, mean)
        return torch.nn.functional.normalize(torch.stack(columns, -1).transpose(1, 2), dim=-1)

    def belief_at(inputs: Tensor) -> tuple[Likelihood, Tensor]:
        x = reader.data.units.x.standardise(inputs)
        likelihood = given(context, x.flatten(0, 1)[None]).map(lambda part: part[..., 0, :, :])
        is_alone = x.shape[1] == 1
        root = x.new_ones(len(x), likelihood[0].shape[-1], 1, 1) if is_alone else correlation_root(x)
        return likelihood, root

    return belief_at
