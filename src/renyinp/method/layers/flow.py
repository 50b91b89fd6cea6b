"""A conditional normalising flow over z, for the prior of §3.4."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.distributions import Transform

from renyinp.errors import InputError
from renyinp.method.distributions import Gaussian


class FlowLatent(NamedTuple):
    """z = mean + std · f⁻¹(noise), where the flow f is conditioned on the context."""

    base: Gaussian
    layers: list[Transform]

    def draw(self, noise: Tensor) -> Tensor:
        noise = noise.expand(-1, *self.base.mean.shape)
        for layer in reversed(self.layers):
            noise = layer.inv(noise)
        return self.base.draw(noise)

    def log_density(self, value: Tensor) -> Tensor:
        noise = (value - self.base.mean) / self.base.std
        log_jacobian = -self.base.std.log().sum(-1)
        for layer in self.layers:
            noise, change = layer.call_and_ladj(noise)  # type: ignore[attr-defined]
            log_jacobian = log_jacobian + change
        return Gaussian(noise.new_zeros(()), noise.new_ones(())).log_density(noise) + log_jacobian


class ConditionalFlow(nn.Module):
    """Affine coupling layers from zuko that reshape a Gaussian prior, given its mean and std.

    Each layer starts as the identity, so training begins from the Gaussian prior.
    """

    def __init__(self, latent: int, width: int, layers: int) -> None:
        super().__init__()
        try:
            from zuko.flows import MaskedAutoregressiveTransform
        except ImportError:
            raise InputError("a flow prior needs zuko; install the extra renyinp[flows]") from None
        order = torch.arange(latent)
        # Two autoregressive passes are a coupling layer, with no shape that depends on a tensor's values.
        self.layers = nn.ModuleList(
            MaskedAutoregressiveTransform(
                latent,
                2 * latent,
                passes=2,
                order=order.flip(0) if index % 2 else order,
                hidden_features=[width],
            )
            for index in range(layers)
        )
        for layer in self.layers:
            last = [part for part in layer.modules() if isinstance(part, nn.Linear)][-1]
            nn.init.zeros_(last.weight)
            nn.init.zeros_(last.bias)

    def forward(self, base: Gaussian) -> FlowLatent:
        condition = torch.cat([base.mean, base.std], -1)
        return FlowLatent(base, [layer(condition) for layer in self.layers])
