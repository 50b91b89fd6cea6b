"""The transformer neural processes that model how the targets depend on each other (Nguyen and Grover 2022)."""

from typing import Annotated, ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn

from renyinp.method.distributions import LowRankGaussian, NeuralProcess, Particles
from renyinp.method.layers.attention import Keys
from renyinp.method.layers.blocks import PostNormBlock
from renyinp.method.layers.heads import exp_gaussian
from renyinp.method.layers.mlp import mlp
from renyinp.method.models.config import Depth, Floor, Width
from renyinp.method.models.tnpd import Transformer, TransformerConfig
from renyinp.method.tasks import Points, Query


class TNPA(TransformerConfig):
    """TNP-A, the autoregressive one. Each target also attends to the true values of the targets before it.

    >>> sum(weight.numel() for weight in TNPA().build(1, 1).parameters())
    222082
    """

    name: str = "tnpa"

    default_objective: ClassVar = "ml"

    def build(self, inputs: int, outputs: int) -> NeuralProcess:
        return AutoregressiveTransformer(self, inputs, outputs)


class TNPND(TransformerConfig):
    """TNP-ND, the non-diagonal one. The targets are one Gaussian, with the covariance L Lᵀ for L = lower(H Hᵀ)."""

    name: str = "tnpnd"
    covariance_layers: Depth = 2
    projection: Width = 20
    """The columns of H."""
    projection_depth: Depth = 4
    min_std: Annotated[Floor, Field(gt=0)] = 1e-3

    default_objective: ClassVar = "ml"

    def build(self, inputs: int, outputs: int) -> NeuralProcess:
        return NonDiagonalTransformer(self, inputs, outputs)


class AutoregressiveTransformer(Transformer):
    """The TNP-A's network. With no guide it is a TNP-D, which predicts each query as if it came first."""

    autoregressive = True

    def __init__(self, config: TNPA, inputs: int, outputs: int) -> None:
        super().__init__(config, inputs, outputs)
        self.decoder = mlp(config.width, config.feed_forward, 2 * outputs, 2)
        config.sharpen([self.embedding[0]], inputs)

    def forward(self, context: Points, query: Query, noise: Tensor, guide: Points | None = None) -> Particles:
        if guide is None:
            tokens = self.encode(context, query, Keys.of(context))
        else:
            known = context.join(guide)
            # The context comes at turn 0, and target n at turn n. A token sees the known points up to its own turn.
            turns = torch.arange(1 - context.slots, 1 + guide.slots, device=query.x.device).clamp(min=0)
            of_queries = turns[context.slots :] - 1
            visible = known.present[:, None] & (turns <= torch.cat([turns, of_queries])[:, None])
            tokens = self.encode(known, query, Keys(visible), Keys(visible[:, known.slots :]))
        return Particles.from_prior(exp_gaussian(self.decoder(tokens)[None], self.min_std))


class NonDiagonalTransformer(Transformer):
    """The TNP-ND's network. The queries attend to each other to make H, so each one's variance depends on the rest."""

    independent_queries = False

    def __init__(self, config: TNPND, inputs: int, outputs: int) -> None:
        super().__init__(config, inputs, outputs)
        self.mean = mlp(config.width, config.feed_forward, outputs, 2)
        self.among_queries = nn.ModuleList(
            PostNormBlock(config.width, config.heads, config.feed_forward) for _ in range(config.covariance_layers)
        )
        self.projector = mlp(config.width, config.feed_forward, config.projection * outputs, config.projection_depth)
        self.projection = config.projection
        config.sharpen([self.embedding[0]], inputs)

    def forward(self, context: Points, query: Query, noise: Tensor, guide: Points | None = None) -> Particles:
        tokens = self.encode(context, query, Keys.of(context))
        mean = self.mean(tokens)[None]
        for block in self.among_queries:
            tokens = block(tokens, tokens, Keys(query.mask))
        rows = (self.projector(tokens) * query.mask[..., None]).unflatten(-1, (-1, self.projection)).flatten(1, 2)
        # Each column of L is the loading of one standard normal value on all the targets.
        loadings = (rows @ rows.mT).tril().unflatten(1, mean.shape[-2:]).movedim(-1, 0)[:, None]
        return Particles.from_prior(LowRankGaussian(mean, torch.full_like(mean, self.min_std), loadings))
