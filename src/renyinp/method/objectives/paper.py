"""The five objectives of the paper."""

import math
from typing import ClassVar, Literal

from jaxtyping import Float
from pydantic import model_validator
from torch import Tensor

from renyinp.errors import InputError
from renyinp.method.bound import renyi_bound
from renyinp.method.distributions import NeuralProcess, Particles
from renyinp.method.objectives.dreg import doubly_reparameterised
from renyinp.method.objectives.objective import FreeAlpha, Objective
from renyinp.method.tasks import Points, Tasks

GENERAL_FORMS = {"elbo": "renyi", "ml": "renyi-ml"}
"""The objectives that fix α, each with the objective of which it is that special case."""


class _Variational(Objective):
    gradient: Literal["plain", "dreg"] = "plain"
    """"dreg" is the doubly reparameterised estimator of §6. It changes the gradient's noise, not the loss."""

    def draw(self, model: NeuralProcess, tasks: Tasks, scored: Points, noise: Tensor, alpha: Tensor) -> Particles:
        if self.gradient == "plain":
            return super().draw(model, tasks, scored, noise, alpha)
        return doubly_reparameterised(model, tasks, scored, noise, alpha)

    def check(self, model: NeuralProcess, model_name: str) -> None:
        if self.gradient == "dreg" and not model.gaussian_factors:
            raise InputError(
                f"gradient dreg needs one latent level with a Gaussian prior and posterior, which this {model_name} "
                "lacks; use plain"
            )


class _FixedAlpha(Objective):
    fixes_alpha: ClassVar[bool] = True

    @model_validator(mode="after")
    def _keep_alpha(self) -> "_FixedAlpha":
        fixed = type(self).model_fields["alpha"].default
        if self.alpha != fixed:
            free = "renyi" if self.guided else "renyi-ml"
            raise InputError(f"{self.name} fixes alpha at {fixed:g}; for alpha {self.alpha}, use {free}")
        return self


class Renyi(_Variational, FreeAlpha):
    """Eq 6, with z from the posterior. At α = 0 it is the importance-weighted bound."""

    name: str = "renyi"


class ELBO(_Variational, _FixedAlpha):
    """Eq 3, with z from the posterior."""

    name: str = "elbo"
    alpha: float | Literal["anneal"] = 1.0


class MaximumLikelihood(_FixedAlpha):
    """Eq 33c: log mean_k p(Y | z_k), with z from the prior."""

    name: str = "ml"
    alpha: float | Literal["anneal"] = 0.0

    guided: ClassVar = False


class RenyiML(FreeAlpha):
    """The bound with z from the prior: the tables' L_RNP for TNP-D and BA-NP. At α = 1 it is Eq 2."""

    name: str = "renyi-ml"
    alpha: float | Literal["anneal"] = 0.3

    guided: ClassVar = False


class Pointwise(Objective):
    """The bound over points of log mean_k p(y_n | z_k): Eq 12 at α = 1, and Eq 30 below it."""

    name: str = "pointwise"
    alpha: float | Literal["anneal"] = 1.0

    guided: ClassVar = False

    def reduce(self, particles: Particles, scored: Points, alpha: Tensor) -> Float[Tensor, " tasks"]:
        log_likelihood = particles.log_likelihood(scored)
        marginal = log_likelihood.logsumexp(0) - math.log(len(log_likelihood))
        return -renyi_bound(marginal.mT, alpha, scored.present.mT)
