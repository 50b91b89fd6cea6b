"""The five objectives of the paper. Each maximises the Rényi bound; they differ in α and in how z is drawn.

C is a task's context and T its targets. The prior is q(z | C), and the posterior q(z | C, T).
"""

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
"""For each objective that fixes α, the objective that gives the same loss at that α."""


class _Variational(Objective):
    """An objective that draws z from the posterior, and so has a choice of gradient estimator."""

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
    """An objective that is defined at one α, and refuses any other."""

    fixes_alpha: ClassVar[bool] = True

    @model_validator(mode="after")
    def _keep_alpha(self) -> "_FixedAlpha":
        fixed = type(self).model_fields["alpha"].default
        if self.alpha != fixed:
            free = "renyi" if self.guided else "renyi-ml"
            raise InputError(f"{self.name} fixes alpha at {fixed:g}; for alpha {self.alpha}, use {free}")
        return self


class Renyi(_Variational, FreeAlpha):
    """The paper's objective, L_RNP (Eq 6): log(mean_k w_k^(1 − α)) / (1 − α), with z_k from the posterior.

    The weight is w_k = p(Y_T | X_T, z_k) q(z_k | C) / q(z_k | C, T). At α = 0 this is the importance-weighted bound.
    """

    name: str = "renyi"


class ELBO(_Variational, _FixedAlpha):
    """The evidence lower bound, L_VI (Eq 3): mean_k log w_k, with z_k from the posterior. It is `renyi` at α = 1."""

    name: str = "elbo"
    alpha: float | Literal["anneal"] = 1.0


class MaximumLikelihood(_FixedAlpha):
    """Maximum likelihood, L_ML (Eq 33c): log mean_k p(Y_T | X_T, z_k), with z_k from the prior."""

    name: str = "ml"
    alpha: float | Literal["anneal"] = 0.0

    guided: ClassVar = False


class RenyiML(FreeAlpha):
    """The Rényi bound with z_k from the prior, so that the weight w_k is the likelihood p(Y_T | X_T, z_k).

    The paper's tables call it L_RNP for TNP-D and BA-NP. At α = 0 it is `ml`, and at α = 1 it is Eq 2.
    """

    name: str = "renyi-ml"
    alpha: float | Literal["anneal"] = 0.3

    guided: ClassVar = False


class Pointwise(Objective):
    """The Rényi bound over a task's points, not over its particles: Eq 12 at α = 1, and Eq 30 below that.

    Point n has the weight mean_k p(y_n | x_n, z_k), with z_k from the prior.
    """

    name: str = "pointwise"
    alpha: float | Literal["anneal"] = 1.0

    guided: ClassVar = False

    def reduce(self, particles: Particles, scored: Points, alpha: Tensor) -> Float[Tensor, " tasks"]:
        log_likelihood = particles.log_likelihood(scored)
        marginal = log_likelihood.logsumexp(0) - math.log(len(log_likelihood))
        return -renyi_bound(marginal.mT, alpha, scored.present.mT)
