"""The yearly cycle of fields, as the rise and fall of their patterns."""

import math
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

_HARMONICS = 3
_LEAST_YEARS = 1.5
_FIELDS_A_WAVE = 3


class YearlyCycle(NamedTuple):
    year: Float[Tensor, ""]
    """The length of a year, in steps of time."""
    strengths: Float[Tensor, "waves patterns"]
    rest: Float[Tensor, "patterns patterns"]
    """A root of the covariance of the patterns' strengths about their season."""

    @classmethod
    def learned(cls, strengths: Tensor, sizes: Tensor, times: Tensor, year: float) -> "YearlyCycle | None":
        """The cycle in fields' `strengths` of patterns of these `sizes`, or None if it can't predict a left-out field.

        Each pattern's cycle is shrunk by the share of it that chance would explain (James and Stein 1961).
        """
        harmonics = min(_HARMONICS, math.ceil(year / 2 - 0.1) - 1, len(times) // (2 * _FIELDS_A_WAVE))
        if harmonics < 1 or times.max() - times.min() < _LEAST_YEARS * year:
            return None
        waves = _waves(times, year, harmonics)
        solution = torch.linalg.pinv(waves)
        fitted = waves @ solution @ strengths
        errors = strengths - fitted
        left_out = errors / (1 - (waves * solution.T).sum(1, keepdim=True)).clamp(min=0.05)
        if (left_out * sizes).square().sum() >= (strengths * sizes).square().sum():
            return None
        count = 2 * harmonics
        by_chance = errors.square().sum(0) * count / (len(times) - count)
        kept = (1 - by_chance / fitted.square().sum(0).clamp(min=1e-30)).clamp(min=0)
        rest = strengths.lerp(left_out, kept)
        variances, directions = torch.linalg.eigh(rest.T @ rest / (len(times) - 1))
        root = directions * variances.clamp(min=0).sqrt() @ directions.T
        return cls(times.new_tensor(year), (kept * (solution @ strengths)).contiguous(), root.contiguous())

    def at(self, times: Tensor) -> Float[Tensor, "times patterns"]:
        return _waves(times, float(self.year), len(self.strengths) // 2) @ self.strengths


def _waves(times: Tensor, year: float, harmonics: int) -> Tensor:
    angles = math.tau / year * times[:, None] * torch.arange(1, harmonics + 1)
    return torch.cat([angles.cos(), angles.sin()], 1)
