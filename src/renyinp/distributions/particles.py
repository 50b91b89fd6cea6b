"""The contract between a model and an objective."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from jaxtyping import Float
from torch import Tensor

from renyinp.distributions.intervals import log_likelihoods
from renyinp.distributions.mixture import Likelihood
from renyinp.tasks import Points


class Particles(NamedTuple):
    """For each latent draw: the likelihood of the query's outputs, and log prior − log proposal."""

    likelihood: Likelihood
    """Of values shaped [particles, tasks, points, outputs]."""
    log_ratio: Float[Tensor, "particles tasks"]

    @classmethod
    def from_prior(cls, likelihood: Likelihood) -> "Particles":
        """Particles whose proposal is the prior, so that the ratio is 0."""
        return cls(likelihood, likelihood[0].new_zeros(likelihood[0].shape[-4:-2]))

    def log_likelihood(self, points: Points) -> Float[Tensor, "particles tasks points"]:
        """log p(y_n | x_n, z_k), summed over the observed outputs, and 0 at padding. y may be an interval."""
        return log_likelihoods(self.likelihood, points).sum(-1)


class Latent(Protocol):
    """A distribution over z that can be drawn from with given noise."""

    def draw(self, noise: Tensor) -> Tensor: ...

    def log_density(self, value: Tensor) -> Tensor: ...


class Factors(NamedTuple):
    """A model with one latent level, taken apart for one batch of tasks."""

    prior: Latent
    posterior: Latent | None
    decode: Callable[[Tensor], Likelihood]
    """From z, [particles, tasks, width], to the likelihood."""

    def particles(self, noise: Float[Tensor, "particles tasks 1 width"]) -> Particles:
        if self.posterior is None:
            return Particles.from_prior(self.decode(self.prior.draw(noise[:, :, 0])))
        z = self.posterior.draw(noise[:, :, 0])
        return Particles(self.decode(z), self.prior.log_density(z) - self.posterior.log_density(z))
