"""A batch of predictions as a torch distribution, for a researcher's own loop."""

import math
from collections.abc import Sequence

import torch
from jaxtyping import Bool
from torch import Tensor
from torch.distributions import Distribution, constraints

from renyinp.method.distributions.gaussian import Gaussian
from renyinp.method.distributions.low_rank import LowRankGaussian
from renyinp.method.distributions.mixture import Likelihood, Mixture
from renyinp.method.distributions.particles import Particles, marginals
from renyinp.method.distributions.predictive import Predictive
from renyinp.method.streams import Randomness, normal, uniform
from renyinp.method.tasks import Points


class Prediction(Distribution):
    """What a model predicts at the targets: an equal mixture over its particles.

    Values are [batch, points, outputs]. At a padded target they are NaN, but a log-probability is 0 there.
    `particles` has each particle's own likelihood, with its `mean` and `std` as [particles, batch, points, outputs].
    """

    has_rsample = True
    support = constraints.real

    def __init__(
        self, particles: Likelihood | LowRankGaussian, is_asked: Bool[Tensor, "tasks points 1"], source: Randomness
    ) -> None:
        self.particles = particles
        self._is_asked = is_asked
        self._source = source
        super().__init__(particles[0].shape[-3:], validate_args=False)

    def __repr__(self) -> str:
        return f"Prediction(shape={tuple(self.batch_shape)}, particles={self._count})"

    @property
    def mean(self) -> Tensor:
        """The expected value of a new observation."""
        return self._padded(self._marginals.mean)

    @property
    def stddev(self) -> Tensor:
        """The standard deviation of a new observation, noise included."""
        return self._padded(self._marginals.std)

    @property
    def variance(self) -> Tensor:
        return self._padded(self._marginals.std.square())

    def log_prob(self, value: Tensor) -> Tensor:
        """The log density of each value by itself, and 0 where it is NaN."""
        _, y, mask = self._points(value)
        return self._marginals.log_prob(y).where(mask, 0)

    def joint_log_prob(self, value: Tensor) -> Tensor:
        """The log density of all of each task's values together (Eq 13), as [batch]."""
        by_particle = Particles.from_prior(self.particles).joint_log_likelihood(self._points(value))
        return by_particle.logsumexp(0) - math.log(self._count)

    def cdf(self, value: Tensor) -> Tensor:
        _, y, mask = self._points(value)
        return self._marginals.cdf(y).where(mask, torch.nan)

    @torch.no_grad()
    def quantile(self, level: float | Sequence[float]) -> Tensor:
        """The value with probability `level` below it, with no gradient. Several levels go on a new first axis."""
        return self._padded(self._marginals.quantile(level))

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draws that carry gradients. All the points of a task's draw share one particle."""
        tasks = torch.arange(self.batch_shape[0], device=self._is_asked.device)
        chosen = (self._count * uniform((math.prod(sample_shape), len(tasks)), self._source)).to(tasks)
        drawn = _reparameterised(self.particles.map(lambda part: part[..., chosen, tasks, :, :]), self._source)
        return self._padded(drawn).reshape(*sample_shape, *self.batch_shape)

    @property
    def _count(self) -> int:
        return self.particles[0].shape[-4]

    @property
    def _marginals(self) -> Predictive:
        return Predictive(marginals(self.particles))

    def _padded(self, values: Tensor) -> Tensor:
        return values.where(self._is_asked, torch.nan)

    def _points(self, value: Tensor) -> Points:
        if value.shape != self.batch_shape:
            raise ValueError(f"the values must have the shape {list(self.batch_shape)}, not {list(value.shape)}")
        mask = self._is_asked & ~value.isnan()
        return Points(value[..., :0], value.where(mask, 0), mask)


def _reparameterised(likelihood: Likelihood | LowRankGaussian, source: Randomness) -> Tensor:
    """One draw of each value, as a differentiable function of the likelihood's parameters."""
    first = likelihood[0]
    noise = normal(first.shape, source).to(first)
    if isinstance(likelihood, Gaussian):
        return likelihood.draw(noise)
    if isinstance(likelihood, LowRankGaussian):
        shared = normal((*likelihood.loadings.shape[:-2], 1, 1), source).to(first)
        return likelihood.mean + likelihood.noise * noise + (likelihood.loadings * shared).sum(0)
    level = uniform(first.shape[1:], source).to(first)
    component = (likelihood.log_weights.exp().cumsum(0)[:-1] < level).sum(0, keepdim=True)
    value = (likelihood.means + likelihood.stds * noise).gather(0, component)[0]
    return _with_implicit_gradient(value.detach(), likelihood)


def _with_implicit_gradient(value: Tensor, mixture: Mixture) -> Tensor:
    """A draw with the gradient −∇cdf / pdf, which reaches the mixture's weights too (Figurnov et al. 2018)."""
    log_cdf = mixture.log_cdf(value)
    return value - (log_cdf - log_cdf.detach()) * (log_cdf - mixture.log_prob(value)).detach().exp()
