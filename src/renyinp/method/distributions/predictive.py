"""The predictive distribution: an equal mixture of the particles' likelihoods."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from renyinp.errors import InputError
from renyinp.method.distributions.gaussian import Gaussian
from renyinp.method.distributions.mixture import Likelihood, Mixture


@dataclass(frozen=True)
class Predictive:
    """The marginal distribution of each output at each query point.

    `particles` has the particles on its first axis. Every result has the shape of the other axes.

    >>> mixture = Predictive(Gaussian(torch.tensor([[-3.0], [3.0]]), torch.full((2, 1), 4.0)))
    >>> mixture.mean, mixture.std
    (tensor([0.]), tensor([5.]))
    """

    particles: Likelihood

    @cached_property
    def components(self) -> Mixture:
        """The Gaussians of all the particles, as one mixture."""
        if isinstance(self.particles, Gaussian):
            mean, std = self.particles
            return Mixture(mean, std, mean.new_full((), -math.log(len(mean))).expand_as(mean))
        means, stds, log_weights = (part.flatten(0, 1) for part in self.particles)
        # Weights that summed to 1 only in float32 would move a mean that is far from 0.
        return Mixture(means, stds, log_weights.log_softmax(0))

    @cached_property
    def weights(self) -> Tensor:
        return self.components.log_weights.exp()

    @property
    def mean(self) -> Tensor:
        """The expected value of a new observation."""
        return self.components.mean

    @property
    def std(self) -> Tensor:
        """The standard deviation of a new observation, noise included."""
        return self.components.std

    def log_prob(self, y: Tensor | ArrayLike) -> Tensor:
        """The log density of each element of `y`. At a bound, it is the log of that value's probability."""
        return self.components.log_prob(self._values(y))

    def cdf(self, y: Tensor | ArrayLike) -> Tensor:
        """The probability of a value at or below each element of `y`."""
        means, stds, _ = self.components
        return (self.weights * torch.special.ndtr((self._values(y) - means) / stds)).sum(0)

    def quantile(self, level: Tensor | ArrayLike) -> Tensor:
        """The value with probability `level` below it. Several levels go on a new first axis."""
        levels = np.asarray(level.tolist() if isinstance(level, Tensor) else level, np.float64)
        if levels.ndim:
            return torch.stack([self.quantile(one) for one in levels])
        if not 0 < levels < 1:
            raise InputError(f"a quantile must lie strictly between 0 and 1, not {levels}")
        return self._quantile(float(levels))

    def log_below(self, y: Tensor) -> Tensor:
        """The log probability of a value strictly below each element of `y`, exact far into the tail."""
        return self.components.map(Tensor.double).log_cdf(self._values(y)).clamp(max=0)

    def log_above(self, y: Tensor) -> Tensor:
        """The log probability of a value strictly above each element of `y`, exact far into the tail."""
        return self.components.map(Tensor.double).mirrored().log_cdf(-self._values(y)).clamp(max=0)

    def has_mass_at(self, y: Tensor) -> Tensor:
        """Whether `log_prob(y)` is a probability, as at a count or a bound, and not a density."""
        return torch.zeros_like(y, dtype=torch.bool)

    def level_probabilities(self, output: int = 0) -> Tensor:
        """The probability of each level of a binary, ordinal or category output, in order on the last axis."""
        raise InputError("only a binary, ordinal or category output has levels")

    def sample(self, count: int, generator: torch.Generator | None = None) -> Tensor:
        """`count` draws on a new first axis. Each is one particle plus independent output noise."""
        means, stds, _ = self.components
        particles = len(self.particles.mean)
        chosen = torch.randint(particles, (count,), generator=generator, device=means.device)
        means, stds, weights = (part.unflatten(0, (-1, particles))[:, chosen] for part in (means, stds, self.weights))
        options = {"generator": generator, "device": means.device, "dtype": means.dtype}
        level, noise = (draw(means.shape[1:], **options) for draw in (torch.rand, torch.randn))
        component = (particles * weights.cumsum(0)[:-1] < level).sum(0, keepdim=True)
        return self.restore((means + stds * noise).gather(0, component)[0])

    def restore(self, values: Tensor) -> Tensor:
        """Map values from the units of `particles` to those of the results, which differ only for a warped output."""
        return values

    def affine(self, shift: Tensor | float, scale: Tensor | float) -> "Predictive":
        """A change of units: the distribution of `shift + scale * y`, for a positive scale."""
        return Predictive(self.particles.affine(shift, scale))

    def _quantile(self, level: float) -> Tensor:
        return self.restore(self.components.quantile(level))

    def _values(self, y: Tensor | ArrayLike) -> Tensor:
        """`y` as a tensor. With one output a flat `y` becomes a column, or it would broadcast against every point."""
        like = self.components[0][0]
        values = y if isinstance(y, Tensor) else torch.tensor(np.array(y, np.float64)).to(self.restore(like))
        return values[:, None] if values.dim() == 1 and like.dim() == 2 and like.shape[1] == 1 else values
