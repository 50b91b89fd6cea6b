"""Several networks as one calibrated model."""

from collections.abc import Sequence

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from renyinp.method.distributions import Gaussian, Likelihood, NeuralProcess, Particles
from renyinp.method.distributions.intervals import as_values
from renyinp.method.distributions.mixture import joined
from renyinp.method.distributions.particles import marginals
from renyinp.method.tasks import Points, Query

SIZE_CLASSES = (1, 2, 4, 10)
"""The most known points in each class of context but the last."""
_SHARED = (
    "noise",
    "has_posterior",
    "scores_context",
    "independent_queries",
    "portable",
    "max_context",
    "usual_particles",
    "scales_noise",
    "reads_intervals",
)
_RAMP = 0.05
"""How far past the last known point, in stds of the axis, a query is wholly a forecast. A jump would show in a plot."""


class Ensemble(NeuralProcess):
    """A mixture of networks, which share out the particles. Every particle is stretched about its mean.

    For each output, the factor is `stretch` times a further one that depends on the size of the context:
    from `gap_stretch` up to the last known point, and from `forecast_stretch` after it.
    """

    stretch: Tensor
    gap_stretch: Tensor
    forecast_stretch: Tensor

    def __init__(self, members: Sequence[NeuralProcess], outputs: int) -> None:
        super().__init__()
        self.networks = nn.ModuleList(members)
        self.register_buffer("stretch", torch.ones(outputs, dtype=torch.float32))
        for name in ("gap_stretch", "forecast_stretch"):
            self.register_buffer(name, torch.ones(len(SIZE_CLASSES) + 1, outputs, dtype=torch.float32))
        for name in _SHARED:
            setattr(self, name, getattr(members[0], name))

    def members(self) -> list[NeuralProcess]:
        return [self._of([network]) for network in self.networks]  # type: ignore[list-item]

    def settled_on(self, context: Points, noise: Tensor) -> NeuralProcess:
        return self._of([network.settled_on(context, noise) for network in self.networks])  # type: ignore[operator]

    def _of(self, members: Sequence[NeuralProcess]) -> "Ensemble":
        """An ensemble of these members, with the same calibration."""
        ensemble = Ensemble(members, len(self.stretch))
        for name, buffer in self.named_buffers(recurse=False):
            setattr(ensemble, name, buffer)
        return ensemble

    def forward(self, context: Points, query: Query, noise: Tensor, guide: Points | None = None) -> Particles:
        count = len(self.networks)
        # Every member needs as many particles as the others, to have as much say.
        shares = noise[: len(noise) // count * count].chunk(count) if len(noise) >= count else [noise] * count
        parts = [network(context, query, share, guide) for network, share in zip(self.networks, shares, strict=True)]
        likelihood = stretched(joined([marginals(part.likelihood) for part in parts], -4), self._factor(context, query))
        return Particles(likelihood, torch.cat([part.log_ratio for part in parts]))

    def _factor(self, context: Points, query: Query) -> Tensor:
        known = as_values(context, len(self.stretch))
        size = size_class(known)
        ahead = forecast_share(known, query)
        gaps, forecasts = (table.gather(0, size)[:, None] for table in (self.gap_stretch, self.forecast_stretch))
        further = gaps ** (1 - ahead) * forecasts**ahead
        if self.scales_noise and (further < 1).any():
            # Held-out series showed that intervals can be this narrow only for series and inputs like theirs.
            familiar = self.networks[0].familiarity(context, query)  # type: ignore[operator]
            further = further.maximum(further**familiar)
        return self.stretch * further


def size_class(context: Points) -> Int[Tensor, "tasks outputs"]:
    return torch.bucketize(context.mask.sum(1), torch.tensor(SIZE_CLASSES, device=context.mask.device))


def forecast_share(context: Points, query: Query) -> Float[Tensor, "tasks points outputs"]:
    """How far each query counts as a forecast: 0 up to an output's last known point, and soon after it 1."""
    known = context.x[..., :1].where(context.mask, -torch.inf)
    last = nn.functional.pad(known, (0, 0, 1, 0), value=-torch.inf).amax(1, keepdim=True)
    return ((query.x[..., :1] - last) / _RAMP).clamp(0, 1)


def stretched(likelihood: Likelihood, factor: Tensor | float) -> Likelihood:
    if isinstance(likelihood, Gaussian):
        return Gaussian(likelihood.mean, likelihood.std * factor)
    return likelihood.affine(likelihood.mean * (1 - factor), factor)
