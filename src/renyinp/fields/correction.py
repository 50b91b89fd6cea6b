"""The small network that corrects a field's Gaussian process, and its training on held-out predictions."""

import copy
import math

import torch
from torch import Tensor, nn

from renyinp.distributions import Gaussian
from renyinp.fields.posterior import FEATURES, Posterior
from renyinp.objectives import renyi_bound
from renyinp.streams import generator, normal

FOLDS = 5
STEPS = 400
_FIRST_STDS = (0.75, 0.95, 1.25)
_WILDEST = 8
_WIDTH, _BATCH, _RATE, _CHECK_EVERY = 32, 512, 5e-3, 20


class Correction(nn.Module):
    """From the GP's features to three particles, in units of its std. There is a network for each fold.

    Their last layers start at 0, so that without training it only gives the GP slightly heavier tails.
    """

    ranges: Tensor
    stretch: Tensor

    def __init__(self, seed: int = 0) -> None:
        super().__init__()
        source, shapes = (
            generator(seed, "weights"),
            [(FEATURES, _WIDTH), (_WIDTH, _WIDTH), (_WIDTH, 2 * len(_FIRST_STDS))],
        )
        gains = 2 / FEATURES**0.5, 1 / _WIDTH**0.5, 0.0
        self.weights = nn.ParameterList(
            gain * normal((FOLDS, *shape), source) for gain, shape in zip(gains, shapes, strict=True)
        )
        self.biases = nn.ParameterList(torch.zeros(FOLDS, 1, width, dtype=torch.float32) for _, width in shapes)
        self.register_buffer("ranges", torch.zeros(2, FEATURES, dtype=torch.float64))
        self.register_buffer("stretch", torch.ones((), dtype=torch.float64))

    def forward(self, found: Posterior, fold: int | None = None) -> Gaussian:
        """As [particles, sites]. The networks are averaged, or else it is the one that held that `fold` out."""
        raw = torch.cat([self._raw(part) for part in found.features.split(8192)], 1)
        return self._particles(raw.mean(0) if fold is None else raw[fold]).affine(found.mean, self.stretch * found.std)

    def _raw(self, features: Tensor) -> Tensor:
        """Past the features of training it stays as it is at their edge."""
        low, high = self.ranges
        hidden = ((2 * features.clamp(low, high) - low - high) / (high - low + 1e-9)).float()
        for at, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            hidden = (nn.functional.silu(hidden) if at else hidden) @ weight + bias
        return hidden

    @staticmethod
    def _particles(raw: Tensor) -> Gaussian:
        shift, log_stretch = raw.movedim(-1, 0).chunk(2)
        first = raw.new_tensor(_FIRST_STDS).view(-1, *[1] * (raw.dim() - 1))
        return Gaussian(shift, first * log_stretch.exp())

    def widen(self, surprises: Tensor) -> None:
        """A few held-out errors can show that intervals are too narrow, but it would be rash to narrow them."""
        self.stretch.fill_(max(1, float(surprises.clamp(-_WILDEST, _WILDEST).square().mean().sqrt())))

    def learn(self, features: Tensor, surprises: Tensor, folds: Tensor, shares: Tensor, steps: int, seed: int) -> None:
        """`surprises` are the held-out errors in the GP's stds. The step that is best on the folds is kept."""
        self.stretch.fill_(max(0.1, float(surprises.abs().quantile(0.9)) / 1.645))
        self.ranges.copy_(features.quantile(features.new_tensor([0.002, 0.998]), 0))
        surprises, is_held_out = (
            (surprises / self.stretch).clamp(-_WILDEST, _WILDEST).float(),
            folds == torch.arange(FOLDS)[:, None],
        )

        def bounds(rows: Tensor | slice) -> Tensor:
            return renyi_bound(self._particles(self._raw(features[rows])).log_prob(surprises[rows]), 0)

        optimiser, source = torch.optim.AdamW(self.parameters(), _RATE, weight_decay=0.1), generator(seed, "train")
        best, kept = -math.inf, self.state_dict()
        for step in range(steps + 1):
            if step % _CHECK_EVERY == 0 or step == steps:
                with torch.no_grad():
                    score = float((bounds(slice(None)) * is_held_out * shares).sum())
                if score > best:
                    best, kept = score, copy.deepcopy(self.state_dict())
            rows = torch.multinomial(shares, _BATCH, replacement=True, generator=source)
            optimiser.param_groups[0]["lr"] = _RATE * (1 - step / (steps + 1))
            optimiser.zero_grad()
            with torch.enable_grad():
                (-(bounds(rows) * ~is_held_out[:, rows]).mean()).backward()
            optimiser.step()
        self.load_state_dict(kept)
