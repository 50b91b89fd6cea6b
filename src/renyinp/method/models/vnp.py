"""The versatile neural process: a hierarchy of global latent variables that modulate the decoder."""

import math
from typing import Annotated, ClassVar

import torch
from jaxtyping import Float
from pydantic import Field, model_validator
from torch import Tensor, nn

from renyinp.method.distributions import Gaussian, NeuralProcess, Noise, Particles
from renyinp.method.layers.aggregation import masked_mean
from renyinp.method.layers.attention import Keys
from renyinp.method.layers.blocks import PreNormBlock
from renyinp.method.layers.features import feature_width, features
from renyinp.method.layers.heads import sigmoid_gaussian, softplus_gaussian
from renyinp.method.layers.mlp import ParticleMLP, mlp
from renyinp.method.models.config import TABLE_FLOOR, Depth, Floor, ModelConfig, SizeOrZero, Width, check_heads
from renyinp.method.tasks import Points, Query


class VNP(ModelConfig):
    """VNP (Guo et al. 2023). Its priors pool over the query, so a prediction depends on the whole query set."""

    name: str = "vnp"
    width: Width = 128
    latent: Width = 16
    levels: Depth = 4
    layers: Depth = 2
    """The number of self-attention layers, and also of cross-attention layers."""
    heads: Width = 4
    frequencies: Width = 16
    max_frequency: Annotated[float, Field(ge=1)] = 64.0
    """x is embedded at angular frequencies that are log-spaced from 0.5 up to this."""
    min_std: Floor = 0.1
    landmarks: SizeOrZero = 0
    """Use Nyström attention with this many landmarks."""

    by_domain: ClassVar = {
        "digits": {"min_std": 0.01},
        "colour": {"min_std": 0.01},
        "table": {"width": 64, "levels": 2, "min_std": TABLE_FLOOR},
    }

    @model_validator(mode="after")
    def _check(self) -> "VNP":
        check_heads(self.width, self.heads)
        return self

    def build(self, inputs: int, outputs: int) -> NeuralProcess:
        return HierarchicalProcess(self, inputs, outputs)


class ModulatedLinear(nn.Module):
    """Weight modulation (Karras et al. 2020): y_o = Σ_i W_oi s_i x_i / √(Σ_i W_oi² s_i²), s = linear(style)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.style = nn.Linear(width, width)
        self.shared = nn.Linear(width, width, bias=False)
        nn.init.ones_(self.style.bias)

    def forward(
        self,
        hidden: Float[Tensor, "#particles tasks points width"],
        style: Float[Tensor, "particles tasks width"],
    ) -> Float[Tensor, "particles tasks points width"]:
        scale = self.style(style)[:, :, None]
        norm = (scale.square() @ self.shared.weight.square().mT + 1e-8).rsqrt()
        return self.shared(hidden * scale) * norm


class _PooledGaussian(nn.Module):
    """A Gaussian from MLP(mean_n MLP(·)). The inner MLP's last layer is linear, so it runs once, after the mean."""

    def __init__(self, inputs: int, width: int, latent: int) -> None:
        super().__init__()
        self.first = nn.Linear(inputs, width)
        self.second = nn.Linear(width, width)
        self.after = mlp(width, width, 2 * latent, 2)

    def forward(self, values: Tensor, mask: Tensor) -> Gaussian:
        return sigmoid_gaussian(self.after(self.second(masked_mean(self.first(values).relu(), mask))))


class _Level(nn.Module):
    """Draws one z from a read-out of the hidden state, and updates the state with it."""

    def __init__(self, width: int, latent: int, outputs: int) -> None:
        super().__init__()
        self.read_out = mlp(width, width, outputs, 3)
        self.prior = _PooledGaussian(outputs, width, latent)
        self.posterior = _PooledGaussian(outputs + feature_width(0, outputs), width, latent)
        self.style = mlp(latent, width, width, 2)
        self.mix = ParticleMLP(width, width, width, width, 2)
        self.first = ModulatedLinear(width)
        self.second = ModulatedLinear(width)

    def forward(
        self,
        hidden: Tensor,
        embedded: Tensor,
        mask: Tensor,
        noise: Tensor,
        labels: tuple[Tensor, Tensor] | None,
    ) -> tuple[Tensor, Tensor]:
        guess = self.read_out(hidden)
        prior = self.prior(guess, mask)
        if labels is None:
            z = prior.draw(noise)
            log_ratio = z.new_zeros(z.shape[:2])
        else:
            y, labelled = labels
            posterior = self.posterior(torch.cat([guess, y.expand(len(guess), *y.shape)], -1), labelled)
            z = posterior.draw(noise)
            log_ratio = prior.log_density(z) - posterior.log_density(z)
        style = self.style(z)
        hidden = hidden + self.mix(embedded, hidden)
        return hidden + self.second(nn.functional.leaky_relu(self.first(hidden, style), 0.2), style), log_ratio


class HierarchicalProcess(NeuralProcess):
    """The VNP's network: attention gives each query a hidden state, and each level's z modulates that in turn."""

    has_posterior = True
    scores_context = True
    independent_queries = False
    frequencies: Tensor

    def __init__(self, config: VNP, inputs: int, outputs: int) -> None:
        super().__init__()
        width = config.width
        self.noise = Noise(config.levels * config.latent)
        self.min_std = config.min_std
        self.landmarks = config.landmarks
        span = math.log2(config.max_frequency)
        self.register_buffer("frequencies", torch.logspace(-1, span, config.frequencies, base=2))
        self.position = mlp(2 * inputs * config.frequencies, width, width, 2)
        self.token = mlp(feature_width(inputs, outputs), width, width, 2)
        self.self_attention, self.cross_attention = (
            nn.ModuleList(PreNormBlock(width, config.heads, width) for _ in range(config.layers)) for _ in range(2)
        )
        self.levels = nn.ModuleList(_Level(width, config.latent, outputs) for _ in range(config.levels))
        self.output = mlp(width, width, 2 * outputs, 2)

    def forward(self, context: Points, query: Query, noise: Tensor, guide: Points | None = None) -> Particles:
        """The guide holds the labels of the query, which is either the targets or the context and then the targets."""
        keys = Keys.of(context, self.landmarks)
        tokens = self.token(features(context)) + self._embed(context.cleaned().x)
        for block in self.self_attention:
            tokens = block(tokens, tokens, keys)
        hidden = embedded = self._embed(query.x.where(query.mask[..., None], 0))
        for block in self.cross_attention:
            hidden = block(hidden, tokens, keys)

        labels = None
        if guide is not None:
            labelled = guide if guide.slots == query.slots else context.join(guide)
            labels = features(labelled)[..., query.x.shape[-1] :], labelled.present
        hidden = hidden[None]
        log_ratio = noise.new_zeros(())
        for level, level_noise in zip(self.levels, noise[:, :, 0].chunk(len(self.levels), -1), strict=True):
            hidden, level_ratio = level(hidden, embedded, query.mask, level_noise, labels)
            log_ratio = log_ratio + level_ratio
        raw = self.output(hidden)
        return Particles(softplus_gaussian(raw, self.min_std), log_ratio)

    def _embed(self, x: Tensor) -> Tensor:
        angles = (x[..., None] * self.frequencies).flatten(-2)
        return self.position(torch.cat([angles.cos(), angles.sin()], -1))
