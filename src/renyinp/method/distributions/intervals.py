"""An observation as an interval of a latent value: a yes or no, a grade, a count, or a value past a detection limit."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from renyinp.method.distributions.gaussian import HALF_LOG_TAU, Gaussian
from renyinp.method.distributions.mixture import Likelihood
from renyinp.method.tasks import Points

_NARROW = 1e-2
"""The width, in stds, below which an interval's probability is its density times its width: two cdfs would cancel."""
_LOWEST = -1000.0
_HIGHEST = 15.0
_WIDEST = 30.0
"""The limits on an interval's ends and width, in stds. Infinite ends would make gradients NaN."""


class Intervals(NamedTuple):
    """The interval in which each latent value lies. An exact value has equal ends, and a missing one has neither.

    `Points` holds intervals as two channels for each latent value: all the low ends, and then all the high ones.
    An end that is absent is masked there, as a missing value is.
    """

    low: Tensor
    high: Tensor
    has_low: Tensor
    has_high: Tensor

    @classmethod
    def of(cls, points: Points) -> "Intervals":
        return cls(*points.y.where(points.mask, 0).chunk(2, -1), *points.mask.chunk(2, -1))

    @classmethod
    def between(cls, low: Tensor, high: Tensor) -> "Intervals":
        """The intervals from `low` to `high`. An end that is infinite or NaN is absent."""
        return cls(low.nan_to_num(0, 0, 0), high.nan_to_num(0, 0, 0), low.isfinite(), high.isfinite())

    @property
    def mask(self) -> Tensor:
        return self.has_low | self.has_high

    @property
    def is_exact(self) -> Tensor:
        return self.has_low & self.has_high & (self.low == self.high)

    @property
    def middle(self) -> Tensor:
        """The midpoint of each interval, or its only end."""
        return (self.low.where(self.has_low, self.high) + self.high.where(self.has_high, self.low)) / 2

    def select(self, index: Any) -> "Intervals":
        return Intervals(*(part[index] for part in self))

    @property
    def expected(self) -> Tensor:
        """The mean of a standard normal value that is known to lie in each interval."""
        zeros = torch.zeros_like(self.low)
        return self.low if self.is_exact.all() else self.truncated(Gaussian(zeros, zeros + 1)).mean

    def log_prob(self, likelihood: Likelihood) -> Tensor:
        """log(cdf(high) − cdf(low)), or the log density of a value that is known exactly.

        >>> yes = Intervals(torch.zeros(1), torch.zeros(1), torch.tensor([True]), torch.tensor([False]))
        >>> yes.log_prob(Gaussian(torch.zeros(1), torch.ones(1))).exp()
        tensor([0.5000])
        """
        if not isinstance(likelihood, Gaussian):
            return (self.log_prob(Gaussian(likelihood.means, likelihood.stds)) + likelihood.log_weights).logsumexp(0)
        scores = self._scores(likelihood)
        width = (self.high - self.low).where(scores.is_narrow & ~self.is_exact, 1)
        return (likelihood.log_prob(self.middle) + width.log()).where(scores.is_narrow, scores.log_mass)

    def truncated(self, gaussian: Gaussian) -> Gaussian:
        """The mean and std of a Gaussian that is known to lie in the interval."""
        low, high, sign, is_narrow = scores = self._scores(gaussian)
        log_mass = scores.log_mass
        at_low, at_high = ((-end.square() / 2 - HALF_LOG_TAU - log_mass).exp() for end in (low, high))
        shift = at_low - at_high
        variance = (1 + low * at_low - high * at_high - shift.square()).clamp(1e-8, 1)
        return Gaussian(
            self.middle.where(is_narrow, gaussian.mean + sign * shift * gaussian.std),
            ((self.high - self.low) / 12**0.5).where(is_narrow, variance.sqrt() * gaussian.std),
        )

    def _scores(self, gaussian: Gaussian) -> "_Scores":
        low, high = ((end - gaussian.mean) / gaussian.std for end in (self.low, self.high))
        is_narrow = self.has_low & self.has_high & (self.high - self.low < _NARROW * gaussian.std)
        low = low.where(self.has_low, _LOWEST - _WIDEST)
        high = high.where(self.has_high, _WIDEST - _LOWEST)
        # A cdf keeps its digits only in the lower tail, so an interval in the upper one is mirrored.
        is_upper = low + high > 0
        low, high = (-high).where(is_upper, low), (-low).where(is_upper, high).clamp(_LOWEST, _HIGHEST)
        low = low.maximum(high - _WIDEST).minimum(high - _NARROW)
        return _Scores(low, high, 1 - 2 * is_upper.to(low.dtype), is_narrow)


class _Scores(NamedTuple):
    """An interval's ends in stds from the mean, mirrored where `sign` is −1."""

    low: Tensor
    high: Tensor
    sign: Tensor
    is_narrow: Tensor

    @property
    def log_mass(self) -> Tensor:
        below_low, below_high = _log_cdf(torch.stack([self.low, self.high]))
        return below_high + (-(below_low - below_high).expm1()).log()


def _log_cdf(score: Tensor) -> Tensor:
    """`torch.special.log_ndtr`, which has no batching rule, from parts that have one."""
    is_upper = score > 0
    distance = score.where(is_upper, -score) * 0.5**0.5
    beyond = (torch.special.erfcx(distance) / 2).log() - distance.square()
    return (-beyond.exp()).log1p().where(is_upper, beyond)


def holds_intervals(points: Points, latents: int) -> bool:
    return points.y.shape[-1] == 2 * latents


def interval_points(x: Tensor, low: Tensor, high: Tensor) -> Points:
    """Points whose y holds the intervals from `low` to `high`. An end that is infinite or NaN is absent."""
    ends = torch.cat([low, high], -1)
    return Points(x, ends, ends.isfinite()).cleaned()


def as_values(points: Points, latents: int) -> Points:
    """The points with one channel for each latent value. Any interval is replaced by its midpoint."""
    if not holds_intervals(points, latents):
        return points
    intervals = Intervals.of(points)
    return Points(points.x, intervals.middle, intervals.mask)


def log_likelihoods(likelihood: Likelihood, points: Points) -> Tensor:
    """The log-likelihood of each value or interval of the points, and 0 where there is none."""
    if not holds_intervals(points, likelihood[0].shape[-1]):
        return likelihood.log_prob(points.y).where(points.mask, 0)
    intervals = Intervals.of(points)
    return intervals.log_prob(likelihood).where(intervals.mask, 0)
