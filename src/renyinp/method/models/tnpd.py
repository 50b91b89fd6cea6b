"""The transformer neural process with a diagonal covariance."""

from typing import Any, ClassVar

import torch
from pydantic import model_validator
from torch import Tensor, nn

from renyinp.method.distributions import NeuralProcess, Noise, Particles
from renyinp.method.layers.attention import Keys
from renyinp.method.layers.blocks import PostNormBlock
from renyinp.method.layers.features import feature_width, features
from renyinp.method.layers.heads import exp_gaussian
from renyinp.method.layers.mlp import ParticleMLP, mlp
from renyinp.method.models.config import TABLE_FLOOR, Depth, Floor, Sharpened, SizeOrZero, Width, check_heads
from renyinp.method.tasks import Points, Query


class TransformerConfig(Sharpened):
    """The settings that the transformer neural processes share."""

    width: Width = 64
    layers: Depth = 6
    heads: Width = 4
    feed_forward: Width = 128
    embedding_depth: Depth = 4
    min_std: Floor = 0.0

    by_domain: ClassVar = {"digits": {"min_std": 0.05}, "table": {"layers": 3, "min_std": TABLE_FLOOR}}

    @model_validator(mode="after")
    def _check(self) -> "TransformerConfig":
        check_heads(self.width, self.heads)
        return self


class TNPD(TransformerConfig):
    """TNP-D (Nguyen and Grover 2022), with uniform noise at its head so that particles differ.

    >>> [sum(weight.numel() for weight in TNPD(noise=n).build(1, 1).parameters()) for n in (0, 32)]
    [222082, 226178]
    """

    name: str = "tnpd"
    noise: SizeOrZero = 32
    """U(0, 1) values for each point and particle. Under the `ml` objective the default is 0."""
    landmarks: SizeOrZero = 0
    """Use Nyström attention with this many landmarks."""

    default_objective: ClassVar = "renyi-ml"

    @classmethod
    def defaults(cls, domain: str, objective: str) -> dict[str, Any]:
        return super().defaults(domain, objective) | ({"noise": 0} if objective == "ml" else {})

    def build(self, inputs: int, outputs: int) -> NeuralProcess:
        return TransformerProcess(self, inputs, outputs)


class Transformer(NeuralProcess):
    """The layers that the transformer neural processes share. A query's token is embedded with y = 0."""

    def __init__(self, config: TransformerConfig, inputs: int, outputs: int) -> None:
        super().__init__()
        self.min_std = config.min_std
        self.embedding = mlp(feature_width(inputs, outputs), config.width, config.width, config.embedding_depth)
        self.blocks = nn.ModuleList(
            PostNormBlock(config.width, config.heads, config.feed_forward) for _ in range(config.layers)
        )

    def encode(self, known: Points, query: Query, keys: Keys, keys_of_queries: Keys | None = None) -> Tensor:
        """The last token of each query. Every token attends to the known points alone."""
        given = features(known)
        count = known.slots
        asked = nn.functional.pad(query.x, (0, given.shape[-1] - query.x.shape[-1]))
        tokens = self.embedding(torch.cat([given, asked], 1))
        for block in self.blocks[:-1]:
            tokens = block(tokens, tokens[:, :count].contiguous(), keys)
        # Nothing reads the known points after the last layer, so that layer updates the queries alone.
        return self.blocks[-1](tokens[:, count:].contiguous(), tokens[:, :count].contiguous(), keys_of_queries or keys)


class TransformerProcess(Transformer):
    """The TNP-D's network, whose noise enters at the decoder."""

    def __init__(self, config: TNPD, inputs: int, outputs: int) -> None:
        super().__init__(config, inputs, outputs)
        self.noise = Noise(config.noise, per_point=True, uniform=True)
        self.landmarks = config.landmarks
        self.decoder = ParticleMLP(config.width, config.noise, config.feed_forward, 2 * outputs, 2)
        config.sharpen([self.embedding[0]], inputs)

    def forward(self, context: Points, query: Query, noise: Tensor, guide: Points | None = None) -> Particles:
        tokens = self.encode(context, query, Keys.of(context, self.landmarks))
        return Particles.from_prior(exp_gaussian(self.decoder(tokens, noise), self.min_std))
