"""All that is learned of one latent value: its climate, its kernels, and how far to stretch their intervals."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from renyinp.applied.fields.expert.climate import LEAST_FIELDS, Climate, Locations
from renyinp.applied.fields.expert.correction import Correction
from renyinp.applied.fields.expert.kernel import Kernel
from renyinp.applied.fields.expert.places import Places
from renyinp.applied.fields.expert.posterior import Posterior
from renyinp.method.distributions import Gaussian
from renyinp.method.distributions.intervals import Intervals


class Known(NamedTuple):
    """Some standardised values of one latent. An exact one is an interval with equal ends."""

    places: Places
    values: Intervals

    def select(self, rows: Tensor | np.ndarray) -> "Known":
        return Known(self.places.select(rows), self.values.select(rows))


@dataclass(frozen=True)
class Process:
    climate: Climate
    kernels: list[Kernel]
    """One kernel, or one from each fold for a small single field, which leaves its kernel uncertain."""
    correction: Correction = field(default_factory=Correction)
    forgotten: Tensor | None = None
    """The patterns' strengths in any fields of training that are being asked about."""

    def forgetting(self, strengths: Iterable[Tensor | None]) -> "Process":
        """The process as it would be had its training lacked some fields, of which the first count most."""
        found = [each for each in strengths if each is not None][: max(0, int(self.climate.fields) - LEAST_FIELDS)]
        return replace(self, forgotten=torch.stack(found)) if found else self

    def locations(self, places: Places) -> Locations:
        return self.climate.in_season(places, self.forgotten)

    def posteriors(self, known: Known, asked: Locations) -> list[Posterior]:
        given = self.locations(known.places)
        return [Posterior(kernel, given, known.values, asked) for kernel in self.kernels]

    def particles(self, known: Known, asked: Locations) -> tuple[Gaussian, Tensor]:
        """Gaussians as [particles, places]; and at each place, how many times more the values vary than in training."""
        particles = []
        scales = []
        for posterior in self.posteriors(known, asked):
            moments = posterior.moments()
            particles.append(self.correction.particles(posterior, moments, asked))
            scales.append(moments.scale)
        return Gaussian(*map(torch.cat, zip(*particles, strict=True))), torch.stack(scales).mean(0)

    def paths(self, known: Known, asked: Locations, count: int, seed: int, noise_seed: int | None) -> Tensor:
        """Draws as [paths, places]. Each keeps to one kernel and one particle, and so is as smooth as a real field."""
        paths = asked.usual.new_empty(count, len(asked.usual))
        for number, posterior in enumerate(self.posteriors(known, asked)[:count]):
            own = paths[number :: len(self.kernels)]
            particles = self.correction.particles(posterior, posterior.moments(), asked)
            chosen = (torch.arange(len(own)) + number + 1) % len(particles.mean)
            errors = posterior.errors(len(own), seed + number, noise_seed and noise_seed + number)
            own.copy_(Gaussian(particles.mean[chosen], particles.std[chosen]).draw(errors.T))
        return paths
