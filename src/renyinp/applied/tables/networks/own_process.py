"""How a latent variable turns the pooled Gaussian process into one series' own."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

from renyinp.applied.tables.networks.pooled_kernel import PooledPrior
from renyinp.method.layers.mlp import mlp, shrink_last_layer

_SIZES = 5
"""The factors that z sets: of the Matérn part, the pooled basis, the noise, the distances, and the learned basis."""
_SHAPES = 4
"""What z changes at each point: the mean, and the sizes of the Matérn part, the pooled basis and the noise."""
_MOST_LOG_FACTOR = 4.0


class OwnProcess(nn.Module):
    """Two networks: one adds to the mean and basis that all series share, and one reads z and adjusts them."""

    def __init__(
        self, inputs: int, features: int, outputs: int, width: int, layers: int, latent: int, rank: int
    ) -> None:
        super().__init__()
        self.outputs = outputs
        self.loadings = nn.Parameter(0.2 * torch.randn(latent, _SIZES * outputs))
        self.usual_sizes = nn.Parameter(torch.zeros(_SIZES * outputs))
        self.log_nearness = nn.Parameter(torch.zeros(outputs, 1, inputs + 1))
        self.shared = shrink_last_layer(mlp(features, width, (1 + rank) * outputs, layers + 1), 0.3)
        self.shape = shrink_last_layer(mlp(features + latent, width, _SHAPES * outputs, 2), 0.1)

    def departures(self) -> list[nn.Parameter]:
        """The weights that, at 0, leave the pooled process as it is."""
        last_layers = [*self.shared[-1].parameters(), *self.shape[-1].parameters()]
        return [self.loadings, self.usual_sizes, self.log_nearness, *last_layers]

    def forward(
        self,
        pooled: PooledPrior,
        features: Float[Tensor, "tasks points features"],
        z: Float[Tensor, "particles tasks latent"],
    ) -> PooledPrior:
        """The prior at the same points, with the particles on a new first axis."""
        sizes = (z @ self.loadings + self.usual_sizes).unflatten(-1, (_SIZES, self.outputs, 1))
        matern, basis, noise, nearness, learned = sizes.unbind(2)
        shapes = self.shape(beside(features, z)).mT.unflatten(2, (_SHAPES, self.outputs))
        shift, local_matern, local_basis, local_noise = shapes.unbind(2)
        # What the networks add is in stds of the pooled process, so that it suits every table.
        unit = pooled.std
        shared = self.shared(features).unflatten(-1, (self.outputs, -1)).transpose(1, 2) * unit[..., None]
        bases = [pooled.basis * _factor(basis + local_basis)[..., None], shared[..., 1:] * _factor(learned)[..., None]]
        return PooledPrior(
            mean=pooled.mean + shared[..., 0] + shift * unit,
            basis=torch.cat(bases, -1),
            position=pooled.position * _factor(self.log_nearness + nearness[..., None]),
            amplitude=pooled.amplitude * _factor(matern + local_matern),
            waves=pooled.waves[None],
            time=pooled.time[None],
            noise=pooled.noise * _factor(noise + local_noise),
        )


def beside(
    features: Float[Tensor, "tasks points features"], z: Float[Tensor, "particles tasks latent"]
) -> Float[Tensor, "particles tasks points both"]:
    return torch.cat([features.expand(len(z), -1, -1, -1), z[:, :, None].expand(-1, -1, features.shape[1], -1)], -1)


def _factor(log_factor: Tensor) -> Tensor:
    return log_factor.clamp(-_MOST_LOG_FACTOR, _MOST_LOG_FACTOR).exp()
