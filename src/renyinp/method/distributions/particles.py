"""Weighted particles: what a model returns, and all that an objective reads."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import torch
from jaxtyping import Float, Int
from torch import Tensor

from renyinp.method.distributions.intervals import holds_intervals, log_likelihoods
from renyinp.method.distributions.low_rank import LowRankGaussian
from renyinp.method.distributions.mixture import Likelihood
from renyinp.method.tasks import Points


def marginals(likelihood: Likelihood | LowRankGaussian) -> Likelihood:
    return likelihood.marginals if isinstance(likelihood, LowRankGaussian) else likelihood


def dependence(likelihood: Likelihood | LowRankGaussian, points: Points) -> Tensor | float:
    """The joint log-likelihood of each task, less the sum of its points'. Intervals are scored one by one."""
    if not isinstance(likelihood, LowRankGaussian) or holds_intervals(points, likelihood.mean.shape[-1]):
        return 0.0
    return likelihood.dependence(points.y, points.mask)


class Particles(NamedTuple):
    """For each latent draw: the likelihood of the query's outputs, and log prior − log proposal."""

    likelihood: Likelihood | LowRankGaussian
    """p(y | x, z_k), for values shaped [particles, tasks, points, outputs]."""
    log_ratio: Float[Tensor, "particles tasks"]

    @classmethod
    def from_prior(cls, likelihood: Likelihood | LowRankGaussian) -> "Particles":
        """Particles whose proposal is the prior, so that the ratio is 0."""
        return cls(likelihood, likelihood[0].new_zeros(likelihood[0].shape[-4:-2]))

    def log_likelihood(self, points: Points) -> Float[Tensor, "particles tasks points"]:
        """log p(y_n | x_n, z_k), summed over the observed outputs, and 0 at padding. y may be an interval."""
        return log_likelihoods(marginals(self.likelihood), points).sum(-1)

    def joint_log_likelihood(self, points: Points) -> Float[Tensor, "particles tasks"]:
        """log p(Y | X, z_k) of all a task's points. It is the sum of theirs, unless the likelihood is low-rank."""
        return self.log_likelihood(points).sum(-1) + dependence(self.likelihood, points)


class Latent(Protocol):
    """A distribution over z that can be drawn from with given noise."""

    def draw(self, noise: Tensor) -> Tensor: ...

    def log_density(self, value: Tensor) -> Tensor: ...


class Factors(NamedTuple):
    """The prior, posterior and decoder of a model with one latent level, for one batch of tasks."""

    prior: Latent
    posterior: Latent | None
    decode: Callable[[Tensor], Likelihood]
    """The map from z, shaped [particles, tasks, width], to the likelihood."""

    def particles(self, noise: Float[Tensor, "particles tasks 1 width"]) -> Particles:
        if self.posterior is None:
            return Particles.from_prior(self.decode(self.prior.draw(noise[:, :, 0])))
        z = self.posterior.draw(noise[:, :, 0])
        return Particles(self.decode(z), self.prior.log_density(z) - self.posterior.log_density(z))


def resampled(
    log_weights: Float[Tensor, "proposals tasks"], normal: Float[Tensor, " tasks"], count: int
) -> Int[Tensor, "count tasks"]:
    """Systematic resampling: the proposal at each of `count` evenly spaced levels, which start at a random one.

    >>> resampled(torch.tensor([[0.75], [0.0], [0.25]]).log(), torch.zeros(1), 4).flatten().tolist()
    [0, 0, 0, 2]
    """
    levels = (torch.arange(count, device=normal.device)[:, None] + torch.special.ndtr(normal)) / count
    return (levels[:, None] > log_weights.exp().cumsum(0)).sum(1).clamp(max=len(log_weights) - 1)
