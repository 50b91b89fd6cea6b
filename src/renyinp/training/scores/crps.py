"""The continuous ranked probability score."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from renyinp.method.distributions import Predictive, WarpedPredictive

_NODES = 480
_LEAST_SLICES, _MOST_SLICES = 16, 128
"""The most slices give a single Gaussian's score to about one part in 10,000."""


def crps(predictive: Predictive, y: Tensor) -> Tensor:
    """E|X − y| − E|X − X′| / 2 for each element, in closed form (Grimit et al. 2006). Lower is better."""
    if isinstance(predictive, WarpedPredictive):
        return by_quadrature(predictive, y, predictive.restore)
    (mean, std, _) = predictive.components
    weight = predictive.weights
    variance = std.square()
    between = (weight.square() * std).sum(0) / math.sqrt(math.pi)
    # A loop over one side of each pair keeps the memory linear in the number of components.
    for k in range(1, len(mean)):
        apart = _mean_absolute(mean[:k] - mean[k], (variance[:k] + variance[k]).sqrt())
        between = between + weight[k] * (weight[:k] * apart).sum(0)
    return (weight * _mean_absolute(y - mean, std)).sum(0) - between


def by_quadrature(predictive: Predictive, y: Tensor, restore: Callable[[Tensor], Tensor]) -> Tensor:
    """The CRPS of a weighted sample in which each Gaussian stands as the means of its equally likely slices."""
    mean, std, _ = predictive.components
    slices = min(_MOST_SLICES, max(_LEAST_SLICES, _NODES // len(mean)))
    edges = (-torch.special.ndtri(torch.linspace(0, 1, slices + 1, dtype=torch.float64)).square() / 2).exp()
    nodes = (-edges.diff() * slices / math.sqrt(math.tau)).to(mean).view(-1, *[1] * mean.dim())
    values, order = (mean + std * nodes).flatten(0, 1).movedim(0, -1).contiguous().sort()
    weights = (predictive.weights / slices).movedim(0, -1).gather(-1, order % len(mean))
    above = restore(values.movedim(-1, 0)).movedim(0, -1) - y[..., None]
    return 2 * (weights * above * ((above > 0).to(above) - weights.cumsum(-1) + weights / 2)).sum(-1)


def _mean_absolute(mean: Tensor, std: Tensor) -> Tensor:
    """E|X| for X ~ N(mean, std²)."""
    scaled = mean / (math.sqrt(2) * std)
    return mean * scaled.erf() + std * math.sqrt(2 / math.pi) * (-scaled.square()).exp()
