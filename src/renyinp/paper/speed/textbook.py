"""The NP, the ANP and TNP-D as a textbook would write them: eager float32 modules and `torch.distributions`.

A batch has one M and one N, so nothing is padded. The encoders run once, and the decoder's inputs are repeated
for each particle. The layers and their sizes are those of the models that they are timed against.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.distributions import Normal

from renyinp.method.layers.mlp import mlp


class _Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value = (nn.Linear(width, width, bias=False) for _ in range(3))
        self.output = nn.Linear(width, width)
        self.first_norm = nn.LayerNorm(width)
        self.second_norm = nn.LayerNorm(width)

    def forward(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        projected = self.query(query), self.key(key), self.value(value)
        q, k, v = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in projected)
        attended = (q @ k.mT / math.sqrt(query.shape[-1])).softmax(-1) @ v
        hidden = self.first_norm(projected[0] + attended.transpose(1, 2).flatten(2))
        return self.second_norm(hidden + self.output(hidden).relu())


class TextbookLatent(nn.Module):
    """The NP or, with `heads` among the settings, the ANP."""

    def __init__(self, settings: Any, inputs: int, outputs: int) -> None:
        super().__init__()
        width = settings.width
        heads = getattr(settings, "heads", 0)
        self.floor = settings.min_std
        self.attentive = heads > 0
        depth = settings.encoder_depth - 2 * (heads > 0)
        self.before = mlp(inputs + outputs, width, width, depth)
        self.latent_before = mlp(inputs + outputs, width, width, depth)
        self.after = mlp(inputs if heads else width, width, width, settings.pooled_depth)
        self.latent_after = mlp(width, width, 2 * settings.latent, settings.pooled_depth)
        self.attentions = nn.ModuleList(_Attention(width, heads) for _ in range(3 * self.attentive))
        self.decoder = mlp(width + inputs + settings.latent, width, 2 * outputs, settings.decoder_depth)

    def latent(self, x: Tensor, y: Tensor) -> Normal:
        tokens = self.latent_before(torch.cat([x, y], -1))
        if self.attentive:
            tokens = self.attentions[0](*[tokens.relu()] * 3)
        mean, spread = self.latent_after(tokens.mean(1)).chunk(2, -1)
        return Normal(mean, 0.1 + 0.9 * spread.sigmoid())

    def decode(self, x: Tensor, y: Tensor, asked: Tensor, z: Tensor) -> Normal:
        tokens = self.before(torch.cat([x, y], -1))
        if self.attentive:
            summary = self.attentions[2](self.after(asked), self.after(x), self.attentions[1](tokens, tokens, tokens))
        else:
            summary = self.after(tokens.mean(1))[:, None].repeat(1, asked.shape[1], 1)
        parts = (
            summary.repeat(len(z), 1, 1, 1),
            asked.repeat(len(z), 1, 1, 1),
            z[:, :, None].repeat(1, 1, asked.shape[1], 1),
        )
        mean, spread = self.decoder(torch.cat(parts, -1)).chunk(2, -1)
        return Normal(mean, self.floor + (1 - self.floor) * nn.functional.softplus(spread))

    def predict(self, x: Tensor, y: Tensor, asked: Tensor, particles: int) -> Normal:
        return self.decode(x, y, asked, self.latent(x, y).rsample((particles,)))

    def forward(self, x: Tensor, y: Tensor, known: int, particles: int) -> Tensor:
        """Log-weights for each particle and task. The first `known` points are the context."""
        prior = self.latent(x[:, :known], y[:, :known])
        posterior = self.latent(x, y)
        z = posterior.rsample((particles,))
        fit = self.decode(x[:, :known], y[:, :known], x, z).log_prob(y).sum((-2, -1))
        return fit + (prior.log_prob(z) - posterior.log_prob(z)).sum(-1)


class Transformer(nn.Module):
    def __init__(self, settings: Any, inputs: int, outputs: int) -> None:
        super().__init__()
        self.noise = settings.noise
        self.floor = settings.min_std
        self.embedding = mlp(inputs + outputs, settings.width, settings.width, settings.embedding_depth)
        layer = nn.TransformerEncoderLayer(settings.width, settings.heads, settings.feed_forward, 0.0, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, settings.layers, enable_nested_tensor=False)
        self.decoder = mlp(settings.width + settings.noise, settings.feed_forward, 2 * outputs, 2)

    def predict(self, x: Tensor, y: Tensor, asked: Tensor, particles: int) -> Normal:
        known = x.shape[1]
        blank = y.new_zeros(*asked.shape[:2], y.shape[-1])
        tokens = self.embedding(torch.cat([torch.cat([x, y], -1), torch.cat([asked, blank], -1)], 1))
        hidden = torch.zeros(tokens.shape[1], tokens.shape[1], device=x.device)
        hidden[:, known:] = -math.inf
        encoded = self.encoder(tokens, mask=hidden, is_causal=False)[:, known:].repeat(particles, 1, 1, 1)
        noise = torch.rand(*encoded.shape[:-1], self.noise, device=x.device)
        mean, spread = self.decoder(torch.cat([encoded, noise], -1)).chunk(2, -1)
        return Normal(mean, self.floor + spread.exp())

    def forward(self, x: Tensor, y: Tensor, known: int, particles: int) -> Tensor:
        return self.predict(x[:, :known], y[:, :known], x[:, known:], particles).log_prob(y[:, known:]).sum((-2, -1))


MODELS: dict[str, type[TextbookLatent | Transformer]] = {
    "np": TextbookLatent,
    "anp": TextbookLatent,
    "tnpd": Transformer,
}


def loss(log_weights: Tensor, alpha: float, points: int) -> Tensor:
    bound = (((1 - alpha) * log_weights).logsumexp(0) - math.log(len(log_weights))) / (1 - alpha)
    return -bound.mean() / points
