"""A mixture of Gaussians for each element, as a likelihood that can be skewed and heavy-tailed."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor

from renyinp.distributions.gaussian import Gaussian


class Mixture(NamedTuple):
    """Each field has the components on axis 0, and then the shape of the values."""

    means: Tensor
    stds: Tensor
    log_weights: Tensor

    @property
    def mean(self) -> Tensor:
        return (self.log_weights.exp() * self.means).sum(0)

    @property
    def std(self) -> Tensor:
        return (self.log_weights.exp() * ((self.means - self.mean).square() + self.stds.square())).sum(0).sqrt()

    def log_prob(self, value: Tensor) -> Tensor:
        return (Gaussian(self.means, self.stds).log_prob(value) + self.log_weights).logsumexp(0)

    def affine(self, shift: Tensor | float, scale: Tensor | float) -> "Mixture":
        means, stds = Gaussian(self.means, self.stds).affine(shift, scale)
        return Mixture(means, stds, self.log_weights.to(means.dtype))

    def map(self, function: Callable[[Tensor], Tensor]) -> "Mixture":
        """Reshape or index the values. `function` must count its axes from the last."""
        return Mixture(*map(function, self))


Likelihood = Gaussian | Mixture
