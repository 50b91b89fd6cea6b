"""A field's Gaussian process, given its known values."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from renyinp.applied.fields.expert.climate import Locations
from renyinp.applied.fields.expert.kernel import FREEDOM, Kernel, Prior
from renyinp.applied.fields.expert.patches import patches
from renyinp.applied.gp import student
from renyinp.applied.gp.matern import WAVES, random_waves
from renyinp.applied.gp.propagation import Conditioned
from renyinp.method.distributions.intervals import Intervals
from renyinp.method.streams import generator, normal, uniform

_PAIRS_AT_ONCE = 2**17
_WILDEST_SURPRISE = 5
_ENTRIES_AT_ONCE = 2**21
_DRAWS_OF_THE_SAME_WAVES = 64
"""One set of waves has only roughly the right covariance, and its error would not average out over the draws."""


class Moments(NamedTuple):
    """The mean and std of a new observation at each place, in standardised units."""

    mean: Tensor
    std: Tensor
    scale: Tensor
    """The field's own scale near the place, which `std` already includes."""


class Neighbourhood(NamedTuple):
    """How the known values around each place surprised the process. Each counts by its correlation to the fourth."""

    support: Tensor
    """The sum of the known values' weights."""
    lean: Tensor
    """The weighted sum of the leave-one-out errors, in stds."""
    roughness: Tensor
    """The weighted sum of the squares of the leave-one-out errors."""


class _Part(NamedTuple):
    """Some of the asked places, as one patch of the known ones sees them."""

    rows: Tensor
    weights: Tensor
    prior: Prior
    known_rows: Tensor
    known: Prior
    given: Conditioned
    scale: Tensor


class Posterior:
    """The posterior at the asked places. A large context goes in patches, whose answers are blended."""

    def __init__(self, kernel: Kernel, known: Locations, values: Intervals, asked: Locations) -> None:
        self.known = kernel(known)
        self.asked = kernel(asked)
        self.values = values
        self._nearness = known.places.nearness, asked.places.nearness

    def moments(self) -> Moments:
        totals = self.asked.mean.new_zeros(len(Moments._fields), len(self.asked.mean))
        for part in self._parts():
            reach = part.given.conditional.reach(part.prior.covariance(part.known))
            shift = part.given.conditional.shift(reach)
            found = torch.stack([shift, _std(part.prior, reach), part.scale.expand_as(shift)])
            totals.index_add_(1, part.rows, part.weights * found)
        shift, std, scale = totals
        return Moments(self.asked.mean + shift, scale * std, scale)

    def neighbourhood(self) -> Neighbourhood:
        totals = self.asked.mean.new_zeros(len(self.asked.mean), len(Neighbourhood._fields))
        for part in self._parts():
            errors, stds = part.given.conditional.left_out()
            surprises = (errors / stds).clamp(-_WILDEST_SURPRISE, _WILDEST_SURPRISE) / part.scale
            squared_correlations = part.prior.covariance(part.known).square() / part.known.variance
            squared_correlations = squared_correlations / part.prior.variance[:, None]
            powers = torch.column_stack([torch.ones_like(surprises), surprises, surprises.square()])
            totals.index_add_(0, part.rows, part.weights[:, None] * (squared_correlations.square() @ powers))
        return Neighbourhood(*totals.T)

    def errors(self, count: int, seed: int, noise_seed: int | None) -> Tensor:
        """Coherent draws of (value − mean) / std, as [places, count]. With no `noise_seed`, they have no noise.

        A draw is one from the prior, less what kriging would make of it from the known places (Matheron's rule).
        The same `seed` gives the same field in every part of a map, but the noise must differ between those.
        """
        at_known = prior_draws(self.known, count, seed)
        known_noise = normal(at_known.shape, generator(seed, "noise", 1))
        drawn = prior_draws(self.asked, count, seed)
        if noise_seed is not None:
            drawn += self.asked.noise_variance.sqrt()[:, None] * normal(drawn.shape, generator(noise_seed, "noise", 2))
        std = torch.zeros_like(self.asked.mean)
        for part in self._parts():
            conditional = part.given.conditional
            measured = (
                at_known[part.known_rows] + part.given.noise_variance.sqrt()[:, None] * known_noise[part.known_rows]
            )
            whitened = torch.linalg.solve_triangular(conditional.factor, measured, upper=False)
            reach = conditional.reach(part.prior.covariance(part.known))
            drawn[part.rows] -= part.weights[:, None] * (reach @ whitened)
            std[part.rows] += part.weights * _std(part.prior, reach)
        return drawn / std[:, None]

    def covariance(self, among: Tensor) -> tuple[Tensor, Tensor]:
        """Each place's variance, and its covariance with those `among` them. These are exact, and without noise."""
        given = self.known.given(self.values).conditional
        reach = given.reach(self.asked.covariance(self.known))
        variances = self.asked.variance - self.asked.noise_variance - reach.square().sum(-1)
        return variances, self.asked.covariance(self.asked.select(among)) - reach @ reach[among].T

    def _parts(self) -> Iterator[_Part]:
        for patch in patches(*self._nearness):
            known = self.known.select(patch.known)
            values = self.values.select(patch.known)
            given = known.given(values)
            # Only exact values show a field's own scale.
            scale = student.own_scale(given.conditional, FREEDOM) ** values.is_exact.double().mean().nan_to_num()
            size = _PAIRS_AT_ONCE // max(32, len(patch.known))
            for rows, weights in zip(patch.asked.split(size), patch.weights.split(size), strict=True):
                yield _Part(rows, weights, self.asked.select(rows), patch.known, known, given, scale)


def _std(prior: Prior, reach: Tensor) -> Tensor:
    return (prior.variance - reach.square().sum(-1)).maximum(prior.noise_variance).sqrt()


def prior_draws(prior: Prior, count: int, seed: int) -> Tensor:
    """Whole fields from a prior as [sites, count], without the mean and the noise. Each is a sum of random waves."""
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
