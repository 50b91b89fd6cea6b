"""The Rényi bound for each target by itself. `fit` trains with it, and the paper does not have it."""

from typing import Literal

from jaxtyping import Float
from torch import Tensor

from renyinp.method.bound import renyi_bound
from renyinp.method.distributions import Particles
from renyinp.method.objectives.objective import FreeAlpha
from renyinp.method.tasks import Points


class RenyiMarginal(FreeAlpha):
    """The Rényi bound (Eq 6) of each target by itself, averaged over the targets.

    The joint bound makes z explain how the targets depend on each other. In the models of `fit` a GP does that already,
    and users read each target's marginal distribution. At α = 0 this objective is that distribution's log density.
    """

    name: str = "renyi-marginal"
    alpha: float | Literal["anneal"] = 0.0

    def reduce(self, particles: Particles, scored: Points, alpha: Tensor) -> Float[Tensor, " tasks"]:
        bounds = renyi_bound(particles.log_likelihood(scored) + particles.log_ratio[..., None], alpha)
        return -bounds.where(scored.present, 0).sum(-1) / scored.present.sum(-1).clamp(min=1)
