"""All that is learned of one output: its climate, its kernels, and the network that corrects them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from renyinp.distributions import Gaussian
from renyinp.fields.climate import LEAST_FIELDS, Climate, Sites
from renyinp.fields.correction import Correction
from renyinp.fields.kernel import Kernel
from renyinp.fields.places import Places
from renyinp.fields.posterior import Draws, posterior


class Answer(NamedTuple):
    """In the output's own units."""

    particles: Gaussian
    """As [particles, places]."""
    samples: Tensor
    """As [samples, places]."""
    scale: Tensor
    """At each place, how many times more the known values around vary than those of training."""


@dataclass(frozen=True)
class Process:
    shift: float
    scale: float
    climate: Climate
    kernels: list[Kernel]
    """A small single field leaves its kernel uncertain, so it has one from each fold. Any other has just one."""
    correction: Correction
    extent: tuple[float, float]
    """A little more than the range of training, by which typos are told."""
    forgotten: Tensor | None = None
    """The strengths of those fields of training that it is being asked about."""

    def forgetting(self, fields: Iterable[tuple[Places, Tensor, bool]]) -> "Process":
        """Each field has its places, its values, and whether its hash is one of training. The first ones count most."""
        every = (
            self.climate.strengths_if_seen(at, (values - self.shift) / self.scale, is_seen)
            for at, values, is_seen in fields
        )
        found = [each for each in every if each is not None][: max(0, int(self.climate.fields) - LEAST_FIELDS)]
        return replace(self, forgotten=torch.stack(found)) if found else self

    @torch.no_grad()
    def answer(self, known: Places, values: Tensor, asked: Places, draws: Draws = Draws()) -> Answer:  # noqa: B008
        """Each sample keeps to one kernel and one particle, so that it is as smooth as a real field."""
        values = (values - self.shift) / self.scale
        given, sites = self._sites(known), self._sites(asked)
        samples, parts, scales = values.new_empty(draws.samples, len(asked.time)), [], []
        for number, kernel in enumerate(self.kernels):
            own = samples[number :: len(self.kernels)]
            own_draws = Draws(len(own), draws.seed + number, draws.noise_seed + number)
            found = posterior(kernel, given, values, sites, own_draws)
            particles = self.correction(found).affine(self.shift, self.scale)
            chosen = (torch.arange(len(own)) + number + 1) % len(particles.mean)
            own.copy_(Gaussian(particles.mean[chosen], particles.std[chosen]).draw(found.errors.T))
            parts.append(particles)
            scales.append(found.scale)
        return Answer(Gaussian(*map(torch.cat, zip(*parts, strict=True))), samples, torch.stack(scales).mean(0))

    def _sites(self, places: Places) -> Sites:
        sites = self.climate.at(places)
        return sites if self.forgotten is None else self.climate.without(self.forgotten, sites)
