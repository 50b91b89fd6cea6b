"""Whole fields from a prior, as sums of random waves. The same seed gives the same field at any set of places."""

import math

import torch
from torch import Tensor

from renyinp.applied.fields.expert.kernel import Prior
from renyinp.applied.gp.matern import WAVES, random_waves
from renyinp.method.streams import generator, normal, uniform

_ENTRIES_AT_ONCE = 2**21
_DRAWS_OF_THE_SAME_WAVES = 64
"""One set of waves has only roughly the right covariance, and its error would not average out over the draws."""


def prior_draws(prior: Prior, count: int, seed: int) -> Tensor:
    """As [sites, count], without the mean and the noise."""
    source = generator(seed, "noise")
    sizes = [len(part) for part in torch.arange(count).split(_DRAWS_OF_THE_SAME_WAVES)]
    return torch.cat([_of_the_same_waves(prior, size, source) for size in sizes], 1)


def _of_the_same_waves(prior: Prior, count: int, source: torch.Generator) -> Tensor:
    total = prior.mean.new_zeros(len(prior.mean), count)
    for loadings, coordinates, smoothness, clock in prior.terms:
        rank = loadings.shape[1]
        if coordinates is None and clock is None:
            total += loadings @ normal((rank, count), source).double()
            continue
        if coordinates is None:
            coordinates = loadings[:, :0]
            smoothness = 1.5
            frequencies = loadings.new_zeros(0, WAVES)
            amplitudes = loadings.new_full((WAVES,), WAVES**-0.5)
        else:
            frequencies, amplitudes = random_waves(coordinates.shape[1], smoothness, source)
        if clock is not None:
            # An exponential decay in time has Cauchy frequencies.
            tempo = (math.pi * (uniform((1, WAVES), source).double() - 0.5)).tan()
            coordinates = torch.column_stack([coordinates, clock])
            frequencies = torch.cat([frequencies, tempo])
        weights = normal((2 * WAVES, rank * count), source) * amplitudes.repeat(2)[:, None].float()
        size = max(1, _ENTRIES_AT_ONCE // max(2 * WAVES, rank * count))
        for rows in (slice(start, start + size) for start in range(0, len(total), size)):
            phase = (coordinates[rows] @ frequencies).remainder_(math.tau).float()
            waves = (torch.cat([phase.cos(), phase.sin()], -1) @ weights).view(-1, rank, count)
            total[rows] += (loadings[rows, :, None] * waves).sum(1)
    return total
