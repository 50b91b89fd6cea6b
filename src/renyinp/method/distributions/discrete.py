"""The predictive distributions of counts and of levels, derived from those of their latent values."""

from dataclasses import dataclass
from functools import cached_property

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from renyinp.method.distributions.gaussian import Gaussian
from renyinp.method.distributions.intervals import Intervals
from renyinp.method.distributions.predictive import Predictive
from renyinp.method.distributions.warp import Warp, WarpedPredictive

SUMMED_COUNTS = 16
"""Moments are summed exactly over counts below this. Above it rounding hardly matters, so they are integrals."""


def rounded_count(latent: Tensor) -> Tensor:
    return (latent + 0.5).floor().clamp(min=0)


@dataclass(frozen=True)
class CountPredictive(Predictive):
    """The distribution of a count: `warp.restore(z)`, rounded to a whole number and clipped at 0."""

    warp: Warp

    @property
    def mean(self) -> Tensor:
        return self._moments.mean

    @property
    def std(self) -> Tensor:
        return self._moments.std

    @cached_property
    def small_counts_exceeded(self) -> Tensor:
        """P(y > k) for each k below `SUMMED_COUNTS`, on a new first axis."""
        ends = (self.warp.standardise(self.warp.centre.new_tensor(count + 0.5)) for count in range(SUMMED_COUNTS))
        return torch.stack([1 - self._unrounded.inner.cdf(end.expand_as(self.components.means[0])) for end in ends])

    @cached_property
    def large_counts(self) -> WarpedPredictive:
        """The distribution of max(y, `SUMMED_COUNTS`), without rounding."""
        return WarpedPredictive(self.particles, self.warp._replace(floor=self.warp.floor.clamp(min=SUMMED_COUNTS)))

    def log_prob(self, y: Tensor | ArrayLike) -> Tensor:
        count = self._values(y)
        low, high = (self.warp.standardise(count + half) for half in (-0.5, 0.5))
        found = Intervals(low, high, count > 0, count >= 0).log_prob(self.components)
        return found.where(count == rounded_count(count), -torch.inf)

    def cdf(self, y: Tensor | ArrayLike) -> Tensor:
        return self.log_below(self._values(y).floor() + 1).exp()

    def has_mass_at(self, y: Tensor) -> Tensor:
        return torch.ones_like(y, dtype=torch.bool)

    def log_below(self, y: Tensor) -> Tensor:
        return self._unrounded.log_below(y.ceil() - 0.5).where(y > 0, -torch.inf)

    def log_above(self, y: Tensor) -> Tensor:
        return self._unrounded.log_above(y.floor() + 0.5).where(y >= 0, 0)

    def restore(self, values: Tensor) -> Tensor:
        return rounded_count(self.warp.restore(values.double()))

    @cached_property
    def _unrounded(self) -> WarpedPredictive:
        return WarpedPredictive(self.particles, self.warp)

    @cached_property
    def _moments(self) -> Gaussian:
        """The mean and std, from y = min(y, `SUMMED_COUNTS`) + rest, where rest is 0 unless y exceeds that limit."""
        exceeded = self.small_counts_exceeded
        rest = self.large_counts.mean - SUMMED_COUNTS
        small = exceeded.sum(0)
        small_square = torch.tensordot(2 * torch.arange(SUMMED_COUNTS).to(exceeded) + 1, exceeded, 1)
        variance = small_square - small.square() + self.large_counts.std.square() + 2 * (SUMMED_COUNTS - small) * rest
        return Gaussian(small + rest, variance.clamp(min=0).sqrt())


@dataclass(frozen=True)
class LevelPredictive(Predictive):
    """The distribution of a binary, ordinal or category output, whose levels are coded as numbers."""

    log_probabilities: Tensor
    """The log probability of each level, on the last axis, where other distributions have an axis of length 1."""
    levels: Tensor
    """The number that codes each level, in rising order."""
    is_ordered: bool

    @property
    def probabilities(self) -> Tensor:
        return self.log_probabilities.exp()

    @property
    def mean(self) -> Tensor:
        return self.probabilities @ self.levels[:, None]

    @property
    def std(self) -> Tensor:
        return (self.probabilities * (self.levels - self.mean).square()).sum(-1, keepdim=True).sqrt()

    def log_prob(self, y: Tensor | ArrayLike) -> Tensor:
        return self._log_total(self.levels == self._values(y))

    def cdf(self, y: Tensor | ArrayLike) -> Tensor:
        return self._log_total(self.levels <= self._values(y)).exp()

    def has_mass_at(self, y: Tensor) -> Tensor:
        return torch.ones_like(y, dtype=torch.bool)

    def log_below(self, y: Tensor) -> Tensor:
        return self._log_total(self.levels < y)

    def log_above(self, y: Tensor) -> Tensor:
        return self._log_total(self.levels > y)

    def _quantile(self, level: float) -> Tensor:
        return self.levels[(self.probabilities.cumsum(-1)[..., :-1] < level).sum(-1, keepdim=True)]

    def _log_total(self, chosen: Tensor) -> Tensor:
        return self.log_probabilities.where(chosen, -torch.inf).logsumexp(-1, keepdim=True).clamp(max=0)
