"""The objective that `fit` uses."""

from typing import Literal

from jaxtyping import Float
from torch import Tensor

from renyinp.method.bound import renyi_bound
from renyinp.method.distributions import Particles
from renyinp.method.objectives.objective import FreeAlpha
from renyinp.method.tasks import Points


class RenyiMarginal(FreeAlpha):
    """Eq 6 for each target by itself, and then the mean over the targets.

    Under the joint bound, z must carry all that ties the targets together. A GP given z ties them already, and what a
    user is told is each target's own distribution. At α = 0 this is the log density of just that.
    """

    name: str = "renyi-marginal"
    alpha: float | Literal["anneal"] = 0.0

    def reduce(self, particles: Particles, scored: Points, alpha: Tensor) -> Float[Tensor, " tasks"]:
        bounds = renyi_bound(particles.log_likelihood(scored) + particles.log_ratio[..., None], alpha)
        return -bounds.where(scored.present, 0).sum(-1) / scored.present.sum(-1).clamp(min=1)
