"""The continuous ranked probability score."""

import math

from torch import Tensor

from renyinp.distributions import Predictive


def crps(predictive: Predictive, y: Tensor) -> Tensor:
    """E|X − y| − E|X − X′| / 2 for each element, in closed form (Grimit et al. 2006). Lower is better."""
    (mean, std, _), weight = predictive.components, predictive.weights
    variance = std.square()
    between = (weight.square() * std).sum(0) / math.sqrt(math.pi)
    # A loop over one side of each pair keeps the memory linear in the number of components.
    for k in range(1, len(mean)):
        apart = _mean_absolute(mean[:k] - mean[k], (variance[:k] + variance[k]).sqrt())
        between = between + weight[k] * (weight[:k] * apart).sum(0)
    return (weight * _mean_absolute(y - mean, std)).sum(0) - between


def _mean_absolute(mean: Tensor, std: Tensor) -> Tensor:
    """E|X| for X ~ N(mean, std²)."""
    scaled = mean / (math.sqrt(2) * std)
    return mean * scaled.erf() + std * math.sqrt(2 / math.pi) * (-scaled.square()).exp()
