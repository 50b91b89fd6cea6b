"""The continuous ranked probability score."""

import math

from torch import Tensor

from renyinp.distributions import Predictive


def crps(predictive: Predictive, y: Tensor) -> Tensor:
    """E|X − y| − E|X − X′| / 2 for each element, in closed form (Grimit et al. 2006). Lower is better."""
    mean, std = predictive.components
    variance, count = std.square(), len(mean)
    between = (2 / math.sqrt(math.pi)) * std.sum(0)
    # A loop over one side of each pair keeps the memory linear in the number of particles.
    for k in range(1, count):
        between = between + 2 * _mean_absolute(mean[:k] - mean[k], (variance[:k] + variance[k]).sqrt()).sum(0)
    return _mean_absolute(y - mean, std).mean(0) - between / (2 * count**2)


def _mean_absolute(mean: Tensor, std: Tensor) -> Tensor:
    """E|X| for X ~ N(mean, std²)."""
    scaled = mean / (math.sqrt(2) * std)
    return mean * scaled.erf() + std * math.sqrt(2 / math.pi) * (-scaled.square()).exp()
