"""The predictive distribution: an equal mixture of the particles' likelihoods."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from renyinp.distributions.gaussian import Gaussian
from renyinp.errors import InputError

_BISECTIONS = 40


@dataclass(frozen=True)
class Predictive:
    """The marginal distribution of each output at each query point.

    `components` has the particles on axis 0. Every result has the shape of the other axes.

    >>> mixture = Predictive(Gaussian(torch.tensor([[-3.0], [3.0]]), torch.full((2, 1), 4.0)))
    >>> mixture.mean, mixture.std
    (tensor([0.]), tensor([5.]))
    """

    components: Gaussian

    @property
    def mean(self) -> Tensor:
        return self.components.mean.mean(0)

    @property
    def std(self) -> Tensor:
        spread = (self.components.mean - self.mean).square()
        return (spread + self.components.std.square()).mean(0).sqrt()

    def log_prob(self, y: Tensor | ArrayLike) -> Tensor:
        """The log density of each element of `y`."""
        log_probs = self.components.log_prob(self._values(y))
        return log_probs.logsumexp(0) - math.log(len(log_probs))

    def cdf(self, y: Tensor | ArrayLike) -> Tensor:
        return torch.special.ndtr((self._values(y) - self.components.mean) / self.components.std).mean(0)

    def quantile(self, level: float | Sequence[float]) -> Tensor:
        """The value with probability `level` below it. Several levels go on a new first axis."""
        if isinstance(level, Sequence):
            return torch.stack([self.quantile(one) for one in level])
        if not 0 < level < 1:
            raise InputError(f"a quantile must lie strictly between 0 and 1, not {level}")
        # The mixture's quantile lies between the least and the greatest of its components'.
        low, high = self.components.draw(torch.special.ndtri(torch.tensor(level).double())).aminmax(dim=0)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            below = self.cdf(middle) < level
            low, high = middle.where(below, low), high.where(below, middle)
        return (low + high) / 2

    def sample(self, count: int, generator: torch.Generator | None = None) -> Tensor:
        """`count` draws on a new first axis. Each is one particle plus independent output noise."""
        mean, std = self.components
        chosen = torch.randint(len(mean), (count,), generator=generator, device=mean.device)
        noise = torch.randn(count, *mean.shape[1:], generator=generator, device=mean.device, dtype=mean.dtype)
        return Gaussian(mean[chosen], std[chosen]).draw(noise)

    def affine(self, shift: Tensor | float, scale: Tensor | float) -> "Predictive":
        """A change of units: the distribution of `shift + scale * y`, for a positive scale."""
        return Predictive(Gaussian(shift + scale * self.components.mean, scale * self.components.std))

    def _values(self, y: Tensor | ArrayLike) -> Tensor:
        """With one output, a flat y has a value for each point. Left to broadcasting, it would pair all with all."""
        like = self.components[0][0]
        values = y if isinstance(y, Tensor) else torch.tensor(np.array(y, np.float64)).to(like)
        return values[:, None] if values.dim() == 1 and like.dim() == 2 and like.shape[1] == 1 else values
