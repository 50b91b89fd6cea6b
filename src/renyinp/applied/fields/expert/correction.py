"""From a field's Gaussian process to three particles, whose tails are a little heavier than its own."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor, nn

from renyinp.applied.fields.expert.climate import Locations
from renyinp.applied.fields.expert.posterior import Moments, Posterior
from renyinp.method.distributions import Gaussian

_WIDTHS = (0.75, 0.95, 1.25)
_LAYERS = 3
_AT_ONCE = 8192


class NewPlaces(NamedTuple):
    """The stretch of the stds between stations, which is reached as the unknown variance grows to `from_variance`."""

    stretch: float
    from_variance: float


@dataclass(frozen=True)
class Correction:
    stretch: float = 1.0
    """The factor on the stds at stations, as held-out values showed it."""
    new_places: NewPlaces | None = None
    network: Mapping[str, Tensor] = field(default_factory=dict)
    """A model that was stored in format 2 or 3 may have five small networks, which shift and widen each particle."""

    @classmethod
    def stored(cls, tensors: Mapping[str, Tensor]) -> "Correction":
        """The correction in a stored model. A network whose last layer is 0 changes nothing, and is dropped."""
        network = {name: tensor for name, tensor in tensors.items() if name not in ("stretch", "new_places")}
        is_trained = any(tensor.any() for name, tensor in network.items() if name.endswith(f".{_LAYERS - 1}"))
        new_places = NewPlaces(*tensors["new_places"].tolist()) if "new_places" in tensors else None
        return cls(float(tensors["stretch"]), new_places, network if is_trained else {})

    @property
    def tensors(self) -> dict[str, Tensor]:
        numbers = {"stretch": self.stretch} | ({"new_places": self.new_places} if self.new_places else {})
        return {name: torch.tensor(each, dtype=torch.float64) for name, each in numbers.items()} | dict(self.network)

    def particles(self, posterior: Posterior, moments: Moments, asked: Locations) -> Gaussian:
        """Gaussians of several widths about the posterior, as [particles, places]."""
        widths = moments.std.new_tensor(_WIDTHS)[:, None]
        in_stds = Gaussian(torch.zeros_like(widths), widths)
        if self.network:
            outputs = torch.cat([self._run(part) for part in _features(posterior, moments, asked).split(_AT_ONCE)])
            shifts, log_stretches = outputs.T.chunk(2)
            in_stds = Gaussian(shifts, widths * log_stretches.exp())
        return in_stds.affine(moments.mean, self._stretch_at(asked) * moments.std)

    def _stretch_at(self, asked: Locations) -> Tensor | float:
        if self.new_places is None:
            return self.stretch
        newness = (asked.unknown.sum(-1) / self.new_places.from_variance).clamp(max=1)
        return self.stretch + newness * (self.new_places.stretch - self.stretch)

    def _run(self, features: Tensor) -> Tensor:
        """The networks' mean output. Features are clipped to their range in training."""
        low, high = self.network["ranges"]
        hidden = ((2 * features.clamp(low, high) - low - high) / (high - low + 1e-9)).float()
        for at in range(_LAYERS):
            hidden = nn.functional.silu(hidden) if at else hidden
            hidden = hidden @ self.network[f"weights.{at}"] + self.network[f"biases.{at}"]
        return hidden.mean(0)


def _features(posterior: Posterior, moments: Moments, asked: Locations) -> Tensor:
    support, lean, roughness = posterior.neighbourhood()
    prior_std = posterior.asked.variance.sqrt()
    std = moments.std / moments.scale
    features = [
        (std / prior_std).log(),
        ((moments.mean - posterior.asked.mean) / prior_std).asinh(),
        moments.mean.asinh(),
        asked.log_spread,
        ((asked.unknown.sum(-1) + 1e-300).sqrt() / std).log1p(),
        moments.scale.log(),
        support.log1p(),
        lean / (1 + support),
        ((1 + roughness) / (1 + support)).log(),
    ]
    return torch.column_stack(features)
