"""The parts that a made-up series is a random sum of. Time runs from 0 to 1, and each part has a size near 1."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

_WAVES = 24
_HARMONICS = 6


@dataclass(frozen=True)
class Dice:
    """Random numbers as [tasks, columns]."""

    tasks: int
    generator: torch.Generator

    def uniform(self, low: float, high: float, columns: int = 1) -> Tensor:
        return low + (high - low) * torch.rand(
            self.tasks, columns, generator=self.generator, device=self.generator.device
        )

    def normal(self, columns: int = 1) -> Tensor:
        return torch.randn(self.tasks, columns, generator=self.generator, device=self.generator.device)

    def log_uniform(self, low: float, high: float) -> Tensor:
        return self.uniform(math.log(low), math.log(high)).exp()

    def chance(self, probability: float, columns: int = 1) -> Tensor:
        return self.uniform(0, 1, columns) < probability


def random_series(dice: Dice, time: Tensor, real: Tensor) -> Tensor:
    """Values at sorted times, of which the first `real` ones count."""
    length = real.sum(1, keepdim=True)
    parts = [
        (0.5, _smooth(dice, time, dice.log_uniform(0.015, 0.6))),
        (0.25, 2 * (time.diff(prepend=time[:, :1]).sqrt() * dice.normal(time.shape[1])).cumsum(1)),
        (0.3, _season(dice, time, length)),
        (0.3, _oscillation(dice, time, length)),
        (0.45, _trend(dice, time)),
        (0.1, 2 * (time > dice.uniform(0.1, 0.9)) * dice.normal().sign()),
    ]
    used = torch.cat([dice.chance(share) for share, _ in parts], 1)
    used[:, 0] |= ~used.any(1)
    sizes = used * dice.normal(len(parts)).exp()
    signal = _unit(sum(sizes[:, at, None] * part for at, (_, part) in enumerate(parts)), real)  # type: ignore[arg-type]

    noise = dice.log_uniform(0.04, 0.6).where(dice.chance(0.75), dice.log_uniform(0.002, 2))
    noise = noise * (0.7 * dice.chance(0.2) * _smooth(dice, time, dice.log_uniform(0.2, 0.6))).exp()
    outliers = dice.chance(0.12) & dice.chance(0.04, time.shape[1])
    values = signal + (noise + outliers * dice.log_uniform(1, 6)) * dice.normal(time.shape[1])

    # Counts, sizes and prices are skewed upwards far more often than downwards.
    skew = dice.uniform(0.1, 1.1) * (2 * dice.chance(0.9) - 1)
    skewed = (skew * _unit(values, real).clamp(-4, 4)).expm1() / skew
    return skewed.where(dice.chance(0.45), values) + 4 * dice.normal()


def _unit(values: Tensor, real: Tensor) -> Tensor:
    weight = real / real.sum(1, keepdim=True)
    centred = values - (weight * values).sum(1, keepdim=True)
    return centred / ((weight * centred.square()).sum(1, keepdim=True) + 1e-6).sqrt()


def _waves(dice: Dice, time: Tensor, angular: Tensor, heights: Tensor) -> Tensor:
    phases = dice.uniform(0, math.tau, angular.shape[1])
    return (torch.baddbmm(phases[:, None], time[..., None], angular[:, None]).cos() @ heights[..., None])[..., 0]


def _spectrum(dice: Dice) -> Tensor:
    """Frequencies of an RBF kernel of length 1 or, with heavier tails, of a Matérn 3/2."""
    roughness = dice.normal(3 * _WAVES).view(-1, 3, _WAVES).square().mean(1).sqrt()
    return dice.normal(_WAVES) / roughness.where(dice.chance(0.6), 1)


def _smooth(dice: Dice, time: Tensor, length: Tensor) -> Tensor:
    """Nearly a draw of a Gaussian process, by random Fourier features."""
    return _waves(dice, time, _spectrum(dice) / length, dice.normal(_WAVES) * (2 / _WAVES) ** 0.5)


def _period(dice: Dice, length: Tensor) -> Tensor:
    """In points: from 3 up to half the series."""
    return 3 * (length / 6).clamp(min=1.5) ** dice.uniform(0, 1)


def _season(dice: Dice, time: Tensor, length: Tensor) -> Tensor:
    """A shape that repeats, often after a whole number of points, and that may slowly drift and swell."""
    period, slow = _period(dice, length), _smooth(dice, time, dice.log_uniform(0.15, 1))
    period = period.round().where(dice.chance(0.6), period)
    order = torch.arange(1, _HARMONICS + 1, device=time.device)
    heights = dice.normal(_HARMONICS) * order ** -dice.uniform(0.3, 3)
    cycles = time * length / period + dice.chance(0.3) * dice.uniform(0, 0.25) * slow
    shape = _waves(dice, cycles, math.tau * order.expand_as(heights), heights / heights.norm(dim=1, keepdim=True))
    return 1.4 * shape * (dice.chance(0.5) * dice.uniform(0, 0.5) * _smooth(dice, time, dice.log_uniform(0.1, 1))).exp()


def _oscillation(dice: Dice, time: Tensor, length: Tensor) -> Tensor:
    """A cycle that keeps its phase for only a few periods, as booms and busts do."""
    cycles = length / _period(dice, length)
    angular = cycles * (math.tau + _spectrum(dice) / dice.log_uniform(0.7, 12))
    return _waves(dice, time, angular, dice.normal(_WAVES) * (2 / _WAVES) ** 0.5)


def _trend(dice: Dice, time: Tensor) -> Tensor:
    """A line, growth, decay, an S-curve, or a rise and fall."""
    rate, centre = dice.log_uniform(1, 8), dice.uniform(0.1, 0.9)
    curves = [
        time,
        (rate * (time - 1) / 2).exp(),
        (-rate * time).exp(),
        (3 * rate * (time - centre)).sigmoid(),
        (-rate * time).exp() - (-(1 + 10 * centre) * rate * time).exp(),
    ]
    chosen = dice.uniform(0, len(curves) + 1).long() % len(curves)
    return 4 * dice.normal().sign() * torch.stack(curves, -1).take_along_dim(chosen[..., None], -1)[..., 0]
