"""The neural process, its attentive version, and its conditional version."""

from typing import Annotated, Any, ClassVar

import torch
from pydantic import Field, model_validator
from torch import Tensor

from renyinp.method.distributions import NeuralProcess, Particles
from renyinp.method.layers.encoders import AttentiveLatent, AttentiveSummary, MeanLatent, MeanSummary
from renyinp.method.layers.features import feature_width
from renyinp.method.layers.heads import softplus_gaussian
from renyinp.method.layers.mlp import mlp
from renyinp.method.models.config import (
    TABLE_FLOOR,
    DecoderDepth,
    Depth,
    Floor,
    Sharpened,
    SizeOrZero,
    Width,
    check_heads,
)
from renyinp.method.models.latent import LatentConfig, LatentProcess
from renyinp.method.tasks import Points, Query

BY_DOMAIN: dict[str, dict[str, Any]] = {
    "table": {"width": 64, "latent": 32, "heads": 4, "min_std": TABLE_FLOOR},
    "digits": {"encoder_depth": 5, "pooled_depth": 3, "decoder_depth": 4},
    "colour": {"encoder_depth": 6, "pooled_depth": 3, "decoder_depth": 5},
}


class NP(LatentConfig):
    """The neural process (Garnelo et al. 2018): a deterministic and a latent path, each pooled by a mean.

    >>> sum(weight.numel() for weight in NP().build(1, 1).parameters())
    232194
    """

    name: str = "np"
    pooled_depth: Depth = 2

    by_domain: ClassVar = BY_DOMAIN

    def build(self, inputs: int, outputs: int) -> NeuralProcess:
        features = feature_width(inputs, outputs)
        depths = (self.encoder_depth, self.pooled_depth)
        return LatentProcess(
            self,
            inputs,
            outputs,
            make_encoder=lambda: MeanLatent(features, self.width, self.latent, *depths),
            summary=MeanSummary(features, self.width, *depths),
            head=softplus_gaussian,
            scores_context=True,
        )


class ANP(LatentConfig):
    """The attentive neural process (Kim et al. 2019). Self-attention stands for two encoder layers.

    >>> sum(weight.numel() for weight in ANP().build(1, 1).parameters())
    348418
    """

    name: str = "anp"
    encoder_depth: Annotated[Depth, Field(ge=3)] = 4
    pooled_depth: Depth = 2
    heads: Width = 8
    landmarks: SizeOrZero = 0
    """Use Nyström attention with this many landmarks."""

    by_domain: ClassVar = BY_DOMAIN

    @model_validator(mode="after")
    def _check(self) -> "ANP":
        check_heads(self.width, self.heads)
        return self

    def build(self, inputs: int, outputs: int) -> NeuralProcess:
        features = feature_width(inputs, outputs)
        attention = (self.encoder_depth - 2, self.pooled_depth), self.heads, self.landmarks
        return LatentProcess(
            self,
            inputs,
            outputs,
            make_encoder=lambda: AttentiveLatent(features, self.width, self.latent, *attention),
            summary=AttentiveSummary(inputs, features, self.width, *attention),
            head=softplus_gaussian,
            scores_context=True,
        )


class CNP(Sharpened):
    """The conditional neural process (Garnelo et al. 2018; Eq 33d): the NP without its latent path."""

    name: str = "cnp"
    width: Width = 128
    encoder_depth: Depth = 4
    pooled_depth: Depth = 2
    decoder_depth: DecoderDepth = 3
    min_std: Floor = 0.1

    default_objective: ClassVar = "ml"
    by_domain: ClassVar = BY_DOMAIN

    def build(self, inputs: int, outputs: int) -> NeuralProcess:
        return ConditionalProcess(self, inputs, outputs)


class ConditionalProcess(NeuralProcess):
    """The CNP's network: each query is decoded from its x and the mean embedding of the context."""

    scores_context = True

    def __init__(self, config: CNP, inputs: int, outputs: int) -> None:
        super().__init__()
        self.min_std = config.min_std
        features = feature_width(inputs, outputs)
        self.summary = MeanSummary(features, config.width, config.encoder_depth, config.pooled_depth)
        self.decoder = mlp(config.width + inputs, config.width, 2 * outputs, config.decoder_depth)
        config.sharpen(self.summary.first_layers, inputs)
        config.sharpen([self.decoder[0]], inputs, first_column=config.width)

    def forward(self, context: Points, query: Query, noise: Tensor, guide: Points | None = None) -> Particles:
        summary = self.summary(context, query).expand(-1, query.slots, -1)
        raw = self.decoder(torch.cat([summary, query.x], -1))
        return Particles.from_prior(softplus_gaussian(raw[None], self.min_std))
