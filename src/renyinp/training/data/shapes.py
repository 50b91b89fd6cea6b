"""Synthetic series, as random sums of components. Time runs from 0 to 1, and each component has a size near 1."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from renyinp.method import streams

_WAVES = 24
_HARMONICS = 6


@dataclass(frozen=True)
class RandomDraws:
    """Random numbers as [tasks, columns]."""

    tasks: int
    generator: torch.Generator

    def uniform(self, low: float, high: float, columns: int = 1) -> Tensor:
        return low + (high - low) * streams.uniform((self.tasks, columns), self.generator)

    def normal(self, columns: int = 1) -> Tensor:
        return streams.normal((self.tasks, columns), self.generator)

    def log_uniform(self, low: float, high: float) -> Tensor:
        return self.uniform(math.log(low), math.log(high)).exp()

    def chance(self, probability: float, columns: int = 1) -> Tensor:
        return self.uniform(0, 1, columns) < probability


def random_series(draw: RandomDraws, time: Tensor, real: Tensor) -> Tensor:
    """A random series for each task, at its sorted times. `real` marks those that are not padding."""
    length = real.sum(1, keepdim=True).to(time.dtype)
    parts = [
        (0.5, _smooth(draw, time, draw.log_uniform(0.015, 0.6))),
        (0.25, 2 * (time.diff(prepend=time[:, :1]).sqrt() * draw.normal(time.shape[1])).cumsum(1)),
        (0.3, _season(draw, time, length)),
        (0.3, _oscillation(draw, time, length)),
        (0.45, _trend(draw, time)),
        (0.1, 2 * (time > draw.uniform(0.1, 0.9)) * draw.normal().sign()),
    ]
    used = torch.cat([draw.chance(share) for share, _ in parts], 1)
    used[:, 0] |= ~used.any(1)
    sizes = used * draw.normal(len(parts)).exp()
    signal = _unit(sum(sizes[:, at, None] * part for at, (_, part) in enumerate(parts)), real)  # type: ignore[arg-type]

    noise = draw.log_uniform(0.04, 0.6).where(draw.chance(0.75), draw.log_uniform(0.002, 2))
    noise = noise * (0.7 * draw.chance(0.2).float() * _smooth(draw, time, draw.log_uniform(0.2, 0.6))).exp()
    outliers = draw.chance(0.12) & draw.chance(0.04, time.shape[1])
    values = signal + (noise + outliers * draw.log_uniform(1, 6)) * draw.normal(time.shape[1])

    # Counts, sizes and prices are skewed upwards far more often than downwards.
    skew = draw.uniform(0.1, 1.1) * (2 * draw.chance(0.9) - 1)
    skewed = (skew * _unit(values, real).clamp(-4, 4)).expm1() / skew
    return skewed.where(draw.chance(0.45), values) + 4 * draw.normal()


def _unit(values: Tensor, real: Tensor) -> Tensor:
    weight = real.float() / real.sum(1, keepdim=True)
    centred = values - (weight * values).sum(1, keepdim=True)
    return centred / ((weight * centred.square()).sum(1, keepdim=True) + 1e-6).sqrt()


def _waves(draw: RandomDraws, time: Tensor, angular: Tensor, heights: Tensor) -> Tensor:
    phases = draw.uniform(0, math.tau, angular.shape[1])
    return (torch.baddbmm(phases[:, None], time[..., None], angular[:, None]).cos() @ heights[..., None])[..., 0]


def _spectrum(draw: RandomDraws) -> Tensor:
    """Frequencies of an RBF kernel of length 1 or, with heavier tails, of a Matérn 3/2."""
    roughness = draw.normal(3 * _WAVES).view(-1, 3, _WAVES).square().mean(1).sqrt()
    return draw.normal(_WAVES) / roughness.where(draw.chance(0.6), 1)


def _smooth(draw: RandomDraws, time: Tensor, length: Tensor) -> Tensor:
    """Nearly a draw of a Gaussian process, by random Fourier features."""
    return _waves(draw, time, _spectrum(draw) / length, draw.normal(_WAVES) * (2 / _WAVES) ** 0.5)


def _period(draw: RandomDraws, length: Tensor) -> Tensor:
    """A random period, from 3 points up to half the series."""
    return 3 * (length / 6).clamp(min=1.5) ** draw.uniform(0, 1)


def _season(draw: RandomDraws, time: Tensor, length: Tensor) -> Tensor:
    """A shape that repeats, often after a whole number of points, and that may slowly drift and swell."""
    period = _period(draw, length)
    slow = _smooth(draw, time, draw.log_uniform(0.15, 1))
    period = period.round().where(draw.chance(0.6), period)
    order = torch.arange(1, _HARMONICS + 1, device=time.device, dtype=time.dtype)
    heights = draw.normal(_HARMONICS) * order ** -draw.uniform(0.3, 3)
    cycles = time * length / period + draw.chance(0.3) * draw.uniform(0, 0.25) * slow
    shape = _waves(draw, cycles, math.tau * order.expand_as(heights), heights / heights.norm(dim=1, keepdim=True))
    return 1.4 * shape * (draw.chance(0.5) * draw.uniform(0, 0.5) * _smooth(draw, time, draw.log_uniform(0.1, 1))).exp()


def _oscillation(draw: RandomDraws, time: Tensor, length: Tensor) -> Tensor:
    """A cycle that keeps its phase for only a few periods, as booms and busts do."""
    cycles = length / _period(draw, length)
    angular = cycles * (math.tau + _spectrum(draw) / draw.log_uniform(0.7, 12))
    return _waves(draw, time, angular, draw.normal(_WAVES) * (2 / _WAVES) ** 0.5)


def _trend(draw: RandomDraws, time: Tensor) -> Tensor:
    """A line, growth, decay, an S-curve, or a rise and fall."""
    rate = draw.log_uniform(1, 8)
    centre = draw.uniform(0.1, 0.9)
    curves = [
        time,
        (rate * (time - 1) / 2).exp(),
        (-rate * time).exp(),
        (3 * rate * (time - centre)).sigmoid(),
        (-rate * time).exp() - (-(1 + 10 * centre) * rate * time).exp(),
    ]
    chosen = draw.uniform(0, len(curves) + 1).long() % len(curves)
    return 4 * draw.normal().sign() * torch.stack(curves, -1).take_along_dim(chosen[..., None], -1)[..., 0]
