"""A fixed set of correlations in time. A weighted sum of them can have any length, roughness and season."""

import math
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

_LENGTH_RATIO = 3
_MOST_LENGTHS = 7
_SMOOTH_SHARES = (1 / 12, 2 / 3)
"""The lengths of the smooth kernels, as shares of the reach."""
_SEASON_LIVES = (3, 30)
"""In cycles."""
_PHASES = 24


class TimeKernels(NamedTuple):
    reach: float
    """How far back a context goes."""
    finest: float
    periods: tuple[float, ...]

    @property
    def lengths(self) -> list[float]:
        """Those of the exponential kernels, from the longest."""
        lengths = [self.reach * _LENGTH_RATIO ** (1 - power) for power in range(_MOST_LENGTHS)]
        return [length for length in lengths if length >= self.finest]

    @property
    def kernels(self) -> int:
        return len(self.lengths) + len(_SMOOTH_SHARES) + 2 * len(_SEASON_LIVES) * len(self.periods)

    def __call__(
        self, left: Float[Tensor, "tasks left"], right: Float[Tensor, "tasks right"]
    ) -> Float[Tensor, "tasks kernels left right"]:
        """Each is 1 at a distance of 0."""
        distance = (left[:, :, None] - right[:, None]).abs()
        kernels = [_decay(distance, length) for length in self.lengths]
        for share in _SMOOTH_SHARES:
            kernels.append((1 + distance / (share * self.reach)) * _decay(distance, share * self.reach))
        for period in self.periods:
            chord = (distance * (math.pi / period)).sin().abs()
            sharp = _decay(chord, math.pi / _PHASES)
            soft = (-2 * chord.square()).exp()
            for life in _SEASON_LIVES:
                fading = _decay(distance, life * period)
                kernels += [sharp * fading, soft * fading]
        return torch.stack(kernels, 1)


def _decay(distance: Tensor, length: float) -> Tensor:
    """It stops short of subnormal numbers, which a CPU is slow at."""
    return (distance * (-1 / length)).clamp(min=-18).exp()
