"""Several networks as one model."""

from collections.abc import Sequence

import torch
from jaxtyping import Float
from torch import Tensor, nn

from renyinp.distributions import Gaussian, Likelihood, NeuralProcess, Particles
from renyinp.distributions.mixture import joined
from renyinp.tasks import Points, Query

_SHARED = ("noise", "has_posterior", "scores_context", "independent_queries", "portable", "max_context", "scales_noise")
_RAMP = 0.05
"""How far past the last known point, in stds of the axis, a query is wholly a forecast. A step would show in a plot."""


class Ensemble(NeuralProcess):
    """The particles are shared out among the members, and each is widened about its mean.

    For each output, the factor is `stretch` up to its last known point, and `forecast_stretch` after it.
    """

    stretch: Tensor
    forecast_stretch: Tensor

    def __init__(self, members: Sequence[NeuralProcess], stretch: Tensor, forecast_stretch: Tensor) -> None:
        super().__init__()
        self.networks = nn.ModuleList(members)
        self.register_buffer("stretch", stretch)
        self.register_buffer("forecast_stretch", forecast_stretch)
        for name in _SHARED:
            setattr(self, name, getattr(members[0], name))

    def members(self) -> list[NeuralProcess]:
        return [Ensemble([network], self.stretch, self.forecast_stretch) for network in self.networks]  # type: ignore[list-item]

    def forward(self, context: Points, query: Query, noise: Tensor, guide: Points | None = None) -> Particles:
        count = len(self.networks)
        # Every member needs as many particles as the others, to have as much say.
        shares = noise[: len(noise) // count * count].chunk(count) if len(noise) >= count else [noise] * count
        parts = [network(context, query, share, guide) for network, share in zip(self.networks, shares, strict=True)]
        factor = self.stretch * (self.forecast_stretch / self.stretch) ** forecast_share(context, query)
        likelihood = stretched(joined([part.likelihood for part in parts], -4), factor)
        return Particles(likelihood, torch.cat([part.log_ratio for part in parts]))


def forecast_share(context: Points, query: Query) -> Float[Tensor, "tasks points outputs"]:
    """0 up to an output's last known point on the axis, and soon after it 1."""
    known = context.x[..., :1].where(context.mask, -torch.inf)
    last = nn.functional.pad(known, (0, 0, 1, 0), value=-torch.inf).amax(1, keepdim=True)
    return ((query.x[..., :1] - last) / _RAMP).clamp(0, 1)


def stretched(likelihood: Likelihood, factor: Tensor | float) -> Likelihood:
    if isinstance(likelihood, Gaussian):
        return Gaussian(likelihood.mean, likelihood.std * factor)
    return likelihood.affine(likelihood.mean * (1 - factor), factor)
