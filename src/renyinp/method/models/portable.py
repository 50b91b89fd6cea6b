"""A wrapper that makes a network of one output indifferent to units, and fit for any number of outputs."""

import torch
from torch import Tensor

from renyinp.method.distributions import Factors, Likelihood, NeuralProcess, Particles
from renyinp.method.distributions.mixture import joined
from renyinp.method.distributions.particles import marginals
from renyinp.method.tasks import Points, Query, moments


class Portable(NeuralProcess):
    """Predicts each output as a task of its own, with x and y standardised by the context.

    A context whose values are all equal has no std to divide by. The unit of y is then its size divided by the number
    of points. Distances in x can't be judged at all, so a query is only placed before, at or after the context.
    """

    portable = True

    def __init__(self, inner: NeuralProcess) -> None:
        super().__init__()
        self.inner = inner
        self.noise = inner.noise
        self.has_posterior = inner.has_posterior
        self.max_context = inner.max_context

    def forward(self, context: Points, query: Query, noise: Tensor, guide: Points | None = None) -> Particles:
        answers = [self._one_output(at, context, query, guide) for at in range(context.y.shape[-1])]
        # Each output reads the noise from another place, so that their draws are not the same.
        parts = [factors.particles(noise.roll(at, -1)) for at, factors in enumerate(answers)]
        likelihood = joined([marginals(part.likelihood) for part in parts], -1)
        return Particles(likelihood, torch.stack([part.log_ratio for part in parts]).sum(0))

    def _one_output(self, at: int, context: Points, query: Query, guide: Points | None) -> Factors:
        def only(points: Points) -> Points:
            return Points(points.x, points.y[..., at : at + 1], points.mask[..., at : at + 1]).cleaned()

        known = only(context)
        (x_mean, x_std) = moments(known.x, known.mask)
        (y_mean, y_std) = moments(known.y, known.mask)
        y_unit = y_std.where(
            y_std > 0, y_mean.abs().where(y_mean != 0, 1) / known.mask.sum(1, keepdim=True).clamp(min=1)
        )

        def along(x: Tensor) -> Tensor:
            return ((x - x_mean) / x_std.where(x_std > 0, 1)).where(x_std > 0, (x - x_mean).sign()).float()

        def standardised(points: Points) -> Points:
            return Points(along(points.x), ((points.y - y_mean) / y_unit).float(), points.mask)

        labels = None if guide is None else standardised(only(guide))
        factors = self.inner.factors(standardised(known), Query(along(query.x), query.mask), labels)

        def decode(z: Tensor) -> Likelihood:
            return factors.decode(z).affine(y_mean, y_unit)

        return factors._replace(decode=decode)
