"""The map between a factor's settings and fractions from 0 to 1 of its range."""

import math
from dataclasses import dataclass

import numpy as np

from renyinp.applied.experiments.factors.space import Factor

_DIGITS = 3
_EXACT_DIGITS = 12


@dataclass(frozen=True)
class FactorScale:
    factor: Factor
    column: int
    """The factor's place among the inputs."""
    listed: np.ndarray
    """The factor's values or the numbers of its levels, in order. A range has none."""

    @property
    def ends(self) -> tuple[float, float]:
        factor = self.factor
        if len(self.listed):
            return self.listed[0], self.listed[-1]
        return factor.low, factor.low + factor.step * (self.count - 1) if factor.step else factor.high

    @property
    def count(self) -> float:
        factor = self.factor
        if len(self.listed) or factor.low == factor.high:
            return max(1, len(self.listed))
        return math.floor((factor.high - factor.low) / factor.step + 1e-9) + 1 if factor.step else math.inf

    def every_setting(self) -> np.ndarray:
        return self.listed if len(self.listed) else self.tidy(self.ends[0] + self.factor.step * np.arange(self.count))

    def settings(self, fractions: np.ndarray) -> np.ndarray:
        if len(self.listed):
            return self.listed[(fractions * len(self.listed)).astype(int).clip(0, len(self.listed) - 1)]
        low, high = self._straight(np.array(self.ends))
        straight = low + fractions.clip(0, 1) * (high - low)
        return self.nearest(np.exp(straight) if self.factor.is_logarithmic else straight)

    def fractions(self, settings: np.ndarray) -> np.ndarray:
        if len(self.listed):
            return (np.interp(settings, self.listed, np.arange(len(self.listed))) + 0.5) / len(self.listed)
        low, high = self._straight(np.array(self.ends))
        return (self._straight(settings) - low) / ((high - low) or 1)

    def nearest(self, values: np.ndarray) -> np.ndarray:
        """The nearest settings. A free range is rounded to a hundredth of itself or finer, to be easy to type."""
        factor = self.factor
        if len(self.listed):
            return self.listed[(self.listed[1:] + self.listed[:-1]).searchsorted(2 * values)]
        if factor.step:
            return self.tidy(factor.low + factor.step * ((values - factor.low) / factor.step).round())
        size = values.clip(*self.ends) if factor.is_logarithmic else (factor.high - factor.low) or 1
        unit = 10 ** (np.floor(np.log10(size)) + 1 - _DIGITS)
        return self.tidy(unit * (values / unit).round())

    def tidy(self, values: np.ndarray) -> np.ndarray:
        """The values within the range, and without the traces of binary arithmetic, as in 0.30000000000000004."""
        values = values.clip(*self.ends)
        size = values if self.factor.is_logarithmic else np.abs(self.ends).max() or 1
        digits = _EXACT_DIGITS - np.ceil(np.log10(size)).astype(int)
        return np.vectorize(round, [float])(values, digits).clip(self.factor.low, self.factor.high) + 0.0

    def allows(self, values: np.ndarray) -> np.ndarray:
        if math.isfinite(self.count):
            return np.isclose(self.nearest(values), values, rtol=1e-9, atol=0)
        return (self.factor.low <= values) & (values <= self.factor.high)

    def _straight(self, settings: np.ndarray) -> np.ndarray:
        return np.log(settings.clip(min=1e-300)) if self.factor.is_logarithmic else settings
