"""A mixture of Gaussians for each element, as a likelihood that can be skewed and heavy-tailed."""

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import NamedTuple

import torch
from torch import Tensor

from renyinp.method.distributions.gaussian import Gaussian

_NEWTON_STEPS = 10
_BISECTIONS = 50


class Mixture(NamedTuple):
    """A mixture of Gaussians. Every field has the components on axis 0, and then the shape of the values."""

    means: Tensor
    stds: Tensor
    log_weights: Tensor

    @property
    def mean(self) -> Tensor:
        return (self.log_weights.exp() * self.means).sum(0)

    @property
    def std(self) -> Tensor:
        return (self.log_weights.exp() * ((self.means - self.mean).square() + self.stds.square())).sum(0).sqrt()

    def log_prob(self, value: Tensor) -> Tensor:
        return (Gaussian(self.means, self.stds).log_prob(value) + self.log_weights).logsumexp(0)

    def log_cdf(self, value: Tensor) -> Tensor:
        return (Gaussian(self.means, self.stds).log_cdf(value) + self.log_weights).logsumexp(0)

    def mirrored(self) -> "Mixture":
        return self._replace(means=-self.means)

    def quantile(self, level: float) -> Tensor:
        """The quantile, by Newton's method on the probit of the cdf, which is nearly straight, or else by bisection."""
        if level > 0.5:
            return -self.mirrored().quantile(1 - level)
        score = NormalDist().inv_cdf(level)
        means, stds, weights = (part.flatten(1) if part.dim() > 1 else part[:, None] for part in self)
        weights = weights.exp()
        rates = math.sqrt(0.5) / stds
        # The mixture's quantile lies between the least and the greatest of its components'.
        each = means.add(stds, alpha=score)
        low = each.amin(0)
        high = each.amax(0)
        guess = (weights * each).sum(0)
        found = guess.clone()
        left = torch.arange(len(guess), device=guess.device)
        tolerance = 0.1 * torch.finfo(means.dtype).eps ** 0.5
        for step in range(_NEWTON_STEPS + _BISECTIONS):
            scaled = (means - guess).mul_(rates).clamp_(-8, 8)
            reached = torch.special.ndtri((scaled.erfc().mul_(weights).sum(0) / 2).clamp(max=1))
            density = scaled.square_().neg_().exp_().mul_(rates).mul_(weights).sum(0)
            low = guess.where(reached < score, low)
            high = high.where(reached < score, guess)
            newton = guess + (score - reached) * (-reached.square() / 2).exp() / (math.sqrt(2) * density)
            inside = (low <= newton) & (newton <= high)
            going = ((reached - score).abs() > tolerance) & (low < (low + high) / 2) & ((low + high) / 2 < high)
            guess = newton.where(inside & (~going | (step < _NEWTON_STEPS)), ((low + high) / 2).where(going, guess))
            found[left] = guess
            if not going.any():
                break
            if going.sum() < len(going) / 2:
                kept = going.nonzero()[:, 0]
                state = left, low, high, guess, means, rates, weights
                left, low, high, guess, means, rates, weights = (part[..., kept] for part in state)
        return found.view(self.means.shape[1:])

    def affine(self, shift: Tensor | float, scale: Tensor | float) -> "Mixture":
        means, stds = Gaussian(self.means, self.stds).affine(shift, scale)
        return Mixture(means, stds, self.log_weights.to(means.dtype))

    def map(self, function: Callable[[Tensor], Tensor]) -> "Mixture":
        """Reshape or index the values. `function` must count its axes from the last."""
        return Mixture(*map(function, self))


Likelihood = Gaussian | Mixture


def joined(parts: Sequence[Likelihood], axis: int) -> Likelihood:
    """Concatenate likelihoods of one kind along an axis that is counted from the last."""
    return type(parts[0])(*(torch.cat(field, axis) for field in zip(*parts, strict=True)))


def points_from(likelihood: Likelihood, start: int) -> Likelihood:
    return likelihood.map(lambda part: part[..., start:, :])
