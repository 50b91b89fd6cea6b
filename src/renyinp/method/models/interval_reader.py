"""A wrapper that lets a network of real values read intervals."""

import torch
from torch import Tensor

from renyinp.method.distributions import Factors, Gaussian, Likelihood, NeuralProcess, Particles
from renyinp.method.distributions.intervals import Intervals
from renyinp.method.distributions.particles import marginals
from renyinp.method.tasks import Points, Query

_SHARED = (
    "noise",
    "has_posterior",
    "gaussian_factors",
    "scores_context",
    "independent_queries",
    "capturable",
    "max_context",
)


class IntervalReader(NeuralProcess):
    """Wraps a network that has two outputs for each latent value, and predicts with the first half of them.

    That network reads an interval as the mean and the std of a standard normal value that lies within it.
    """

    reads_intervals = True

    def __init__(self, inner: NeuralProcess) -> None:
        super().__init__()
        self.inner = inner
        for name in _SHARED:
            setattr(self, name, getattr(inner, name))

    def forward(self, context: Points, query: Query, noise: Tensor, guide: Points | None = None) -> Particles:
        particles = self.inner(_moments(context), query, noise, guide and _moments(guide))
        return particles._replace(likelihood=_first_half(marginals(particles.likelihood)))

    def factors(self, context: Points, query: Query, guide: Points | None) -> Factors:
        factors = self.inner.factors(_moments(context), query, guide and _moments(guide))
        return factors._replace(decode=lambda z: _first_half(factors.decode(z)))


def _moments(points: Points) -> Points:
    intervals = Intervals.of(points)
    within = intervals.truncated(Gaussian(torch.zeros_like(intervals.low), torch.ones_like(intervals.low)))
    return Points(points.x, torch.cat(within, -1), torch.cat([intervals.mask] * 2, -1)).cleaned()


def _first_half(likelihood: Likelihood) -> Likelihood:
    return likelihood.map(lambda part: part.chunk(2, -1)[0])
