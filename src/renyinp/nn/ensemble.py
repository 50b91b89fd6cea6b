"""Several networks as one model."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from renyinp.distributions import Gaussian, Likelihood, NeuralProcess, Particles
from renyinp.distributions.mixture import joined
from renyinp.tasks import Points, Query


class Ensemble(NeuralProcess):
    """The particles are shared out among the members, and each is widened about its mean by `stretch`."""

    stretch: Tensor

    def __init__(self, members: Sequence[NeuralProcess], stretch: Tensor) -> None:
        super().__init__()
        self.networks = nn.ModuleList(members)
        self.register_buffer("stretch", stretch)
        for name in ("noise", "has_posterior", "scores_context", "independent_queries", "portable", "max_context"):
            setattr(self, name, getattr(members[0], name))

    def members(self) -> list[NeuralProcess]:
        return [Ensemble([network], self.stretch) for network in self.networks]  # type: ignore[list-item]

    def forward(self, context: Points, query: Query, noise: Tensor, guide: Points | None = None) -> Particles:
        count = len(self.networks)
        # Every member needs as many particles as the others, to have as much say.
        shares = noise[: len(noise) // count * count].chunk(count) if len(noise) >= count else [noise] * count
        parts = [network(context, query, share, guide) for network, share in zip(self.networks, shares, strict=True)]
        likelihood = stretched(joined([part.likelihood for part in parts], -4), self.stretch)
        return Particles(likelihood, torch.cat([part.log_ratio for part in parts]))


def stretched(likelihood: Likelihood, factor: Tensor | float) -> Likelihood:
    if isinstance(likelihood, Gaussian):
        return Gaussian(likelihood.mean, likelihood.std * factor)
    return likelihood.affine(likelihood.mean * (1 - factor), factor)
