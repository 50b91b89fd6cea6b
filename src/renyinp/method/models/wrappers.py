"""Wrappers that let any network read intervals, or data in units of their own."""

from typing import NamedTuple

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
    "autoregressive",
    "capturable",
    "max_context",
)


class _Wrapper(NeuralProcess):
    def __init__(self, inner: NeuralProcess) -> None:
        super().__init__()
        self.inner = inner
        for name in _SHARED:
            setattr(self, name, getattr(inner, name))


class Moments(NamedTuple):
    """The mean and the std of each input and output of some data."""

    x_mean: tuple[float, ...]
    x_std: tuple[float, ...]
    y_mean: tuple[float, ...]
    y_std: tuple[float, ...]


class Rescaled(_Wrapper):
    """Gives a network standardised x and y, and returns its predictions in the data's own units."""

    x_mean: Tensor
    x_std: Tensor
    y_mean: Tensor
    y_std: Tensor

    def __init__(self, inner: NeuralProcess, moments: Moments) -> None:
        super().__init__(inner)
        for name, values in moments._asdict().items():
            self.register_buffer(name, torch.tensor(values))

    def forward(self, context: Points, query: Query, noise: Tensor, guide: Points | None = None) -> Particles:
        particles = self.inner(self._points(context), self._query(query), noise, guide and self._points(guide))
        return particles._replace(likelihood=particles.likelihood.affine(self.y_mean, self.y_std))

    def factors(self, context: Points, query: Query, guide: Points | None) -> Factors:
        factors = self.inner.factors(self._points(context), self._query(query), guide and self._points(guide))
        return factors._replace(decode=lambda z: factors.decode(z).affine(self.y_mean, self.y_std))

    def _query(self, query: Query) -> Query:
        return Query(((query.x - self.x_mean) / self.x_std).where(query.mask[..., None], 0), query.mask)

    def _points(self, points: Points) -> Points:
        return Points(self._query(points.query).x, (points.y - self.y_mean) / self.y_std, points.mask).cleaned()


class IntervalReader(_Wrapper):
    """Wraps a network that has two outputs for each latent value, and predicts with the first half of them.

    That network reads an interval as the mean and the std of a standard normal value that lies within it.
    """

    reads_intervals = True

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
