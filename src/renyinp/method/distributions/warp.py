"""A predictive distribution seen through a rising map of y, for outputs that are skewed or bounded."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from renyinp.method.distributions.gaussian import Gaussian
from renyinp.method.distributions.mixture import Likelihood
from renyinp.method.distributions.predictive import Predictive

_SMOOTH_NODES = 9
_CLIPPED_NODES = 32
"""The quadrature nodes for a bounded output. A bound is a kink, which needs this many for moments within about 2%."""
_OUT_OF_REACH = 5
"""The distance, in stds, beyond which a bound changes no moment."""


class Warp(NamedTuple):
    """z = (asinh((y − centre) / width) − offset) / gain from `low` to `high`, and a straight line beyond them.

    With the centre at one end this is a logarithm, and in the middle it shortens both tails. The straight ends keep
    a wide interval from exploding. `restore` also clips y to `floor` and `ceiling`. Fields have a value a column.
    """

    centre: Tensor
    width: Tensor
    low: Tensor
    high: Tensor
    offset: Tensor
    gain: Tensor
    floor: Tensor
    ceiling: Tensor

    def standardise(self, y: Tensor) -> Tensor:
        inside = y.clamp(self.low, self.high)
        warped = ((inside - self.centre) / self.width).asinh()
        return (warped - self.offset) / self.gain + (y - inside) * self.slope(y)

    def slope(self, y: Tensor) -> Tensor:
        """dz/dy."""
        return 1 / (self.gain * self.width.hypot(y.clamp(self.low, self.high) - self.centre))

    def log_prob(self, likelihood: Likelihood, y: Tensor) -> Tensor:
        """log p(y), for a `likelihood` of z: a density between the bounds, a probability at one, and −∞ beyond."""
        z = self.standardise(y)
        density = likelihood.log_prob(z) + self.slope(y).log()
        if not (self.floor.isfinite().any() or self.ceiling.isfinite().any()):
            return density
        at_floor = likelihood.log_cdf(z)
        at_ceiling = likelihood.mirrored().log_cdf(-z)
        within = at_floor.where(y == self.floor, at_ceiling.where(y == self.ceiling, density))
        return within.where(~((y < self.floor) | (y > self.ceiling)), -torch.inf)

    def observed(self, z: Tensor) -> Tensor:
        """Restore an observation that was standardised in float32, so that one at a bound comes back exactly on it."""
        at_floor, at_ceiling = (z == self.standardise(end).to(z) for end in (self.floor, self.ceiling))
        return self.floor.where(at_floor, self.ceiling.where(at_ceiling, self.restore(z.double())))

    def affine(self, shift: Tensor | float, scale: Tensor | float) -> "Warp":
        """The warp that restores `shift + scale * y`, for a positive scale."""
        moved = {name: shift + scale * getattr(self, name) for name in ("centre", "low", "high", "floor", "ceiling")}
        return self._replace(width=scale * self.width, **moved)

    def restore(self, z: Tensor) -> Tensor:
        return (self.centre + self.width * self.widths(z)).clamp(self.floor, self.ceiling)

    def widths(self, z: Tensor) -> Tensor:
        """(y − centre) / width for the y that `z` restores to, before clipping. This form is accurate in float32."""
        low, high = (((end - self.centre) / self.width).asinh().to(z) for end in (self.low, self.high))
        warped = torch.addcmul(self.offset.to(z), self.gain.to(z), z)
        inside = warped.clamp(low, high)
        up = inside.exp()
        down = up.reciprocal()
        return torch.addcmul(up - down, up + down, warped - inside) / 2


@dataclass(frozen=True)
class WarpedPredictive(Predictive):
    """The distribution of `warp.restore(z)`, where the particles describe z.

    What lies past a bound is moved onto it, so a bound has a probability and not a density. The mean and std
    come from Gauss-Hermite quadrature.
    """

    warp: Warp

    @cached_property
    def inner(self) -> Predictive:
        return Predictive(self.particles)

    @property
    def mean(self) -> Tensor:
        return self._moments.mean

    @property
    def std(self) -> Tensor:
        return self._moments.std

    def log_prob(self, y: Tensor | ArrayLike) -> Tensor:
        return self.warp.log_prob(self.components, self._values(y))

    def cdf(self, y: Tensor | ArrayLike) -> Tensor:
        values = self._values(y)
        level = self.inner.cdf(self.warp.standardise(values))
        return level.where(values >= self.warp.floor, 0).where(values < self.warp.ceiling, 1)

    def probability_below(self, y: Tensor) -> Tensor:
        """The probability of a value strictly below y, which at a bound is less than the cdf."""
        return self.inner.cdf(self.warp.standardise(y)).where(y > self.warp.floor, 0).where(y <= self.warp.ceiling, 1)

    def has_mass_at(self, y: Tensor) -> Tensor:
        return (y == self.warp.floor) | (y == self.warp.ceiling)

    def log_below(self, y: Tensor) -> Tensor:
        y = self._values(y)
        found = self.inner.log_below(self.warp.standardise(y))
        return found.where(y > self.warp.floor, -torch.inf).where(y <= self.warp.ceiling, 0)

    def log_above(self, y: Tensor) -> Tensor:
        y = self._values(y)
        found = self.inner.log_above(self.warp.standardise(y))
        return found.where(y < self.warp.ceiling, -torch.inf).where(y >= self.warp.floor, 0)

    def restore(self, values: Tensor) -> Tensor:
        return self.warp.restore(values.double())

    def affine(self, shift: Tensor | float, scale: Tensor | float) -> "WarpedPredictive":
        return WarpedPredictive(self.particles, self.warp.affine(shift, scale))

    @cached_property
    def _moments(self) -> Gaussian:
        (means, stds, _) = self.components
        warp = self.warp
        floor, ceiling = (((end - warp.centre) / warp.width).to(means) for end in (warp.floor, warp.ceiling))
        # Squares are taken about a typical value, or a narrow spread would be lost to rounding.
        pivot = warp.widths(self.inner.mean).clamp(floor, ceiling)
        first = torch.zeros_like(means)
        second = torch.zeros_like(means)
        clipped = floor.isfinite().any() or ceiling.isfinite().any()
        if clipped:
            lowest, highest = (warp.widths(means.add(stds, alpha=side * _OUT_OF_REACH)) for side in (-1, 1))
            clipped = (lowest < floor).any() or (highest > ceiling).any()
        nodes, weights = np.polynomial.hermite_e.hermegauss(_CLIPPED_NODES if clipped else _SMOOTH_NODES)
        for node, weight in zip(nodes, weights / weights.sum(), strict=True):
            away = warp.widths(means.add(stds, alpha=node)).clamp(floor, ceiling) - pivot
            first = first.add(away, alpha=weight)
            second = second.addcmul(away, away, value=weight)
        mean, square = ((self.weights * moment).sum(0).double() for moment in (first, second))
        located = (warp.centre + warp.width * (pivot + mean)).clamp(warp.floor, warp.ceiling)
        return Gaussian(located, warp.width * (square - mean.square()).clamp(min=1e-24).sqrt())
