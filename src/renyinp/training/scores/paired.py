"""The one statistic by which `compare`, `reproduce` and `tune` tell two settings apart."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import scipy

CONFIDENCE = 0.95
_LEAST_SPREAD = 1e-5
"""Differences that agree to the digits of a stored score have no measured spread, and so support no test."""


class Difference(NamedTuple):
    """The mean of paired differences, with its t interval. The interval and `p` are NaN where they show no spread."""

    mean: float
    low: float
    high: float
    p: float
    """The p-value of the two-sided t-test."""
    pairs: int

    def text(self, digits: int = 3) -> str:
        """The mean and its interval. An end that rounds to 0 keeps its sign, which says whether the interval holds 0.

        >>> Difference(0.0006, -0.0004, 0.0016, 0.17, 5).text()
        '+0.001 (-0.000 to +0.002)'
        """
        interval = "" if math.isnan(self.p) else f" ({self.low:+.{digits}f} to {self.high:+.{digits}f})"
        return f"{self.mean:+z.{digits}f}{interval}"


def paired(differences: Sequence[float]) -> Difference:
    """A paired t-test on these differences.

    >>> paired([0.1, 0.2, 0.3]).text()
    '+0.200 (-0.048 to +0.448)'
    """
    count = len(differences)
    mean = sum(differences) / len(differences)
    spread = statistics.stdev(differences) if count > 1 and math.isfinite(mean) else 0
    if spread < _LEAST_SPREAD:
        return Difference(mean, math.nan, math.nan, math.nan, count)
    error = spread / math.sqrt(count)
    law = scipy.stats.t(count - 1)
    half = float(error * law.isf((1 - CONFIDENCE) / 2))
    return Difference(mean, mean - half, mean + half, float(2 * law.sf(abs(mean) / error)), count)
