"""Counts, levels and limits for an expert that reads only exact numbers, in the user's own units.

It is given the latent value that is expected in each interval. Those vary less than the latent values do, so
its belief is widened by the variance that lies within the intervals.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.jobs.expert import Belief, Claim, Differentiable, Draws, Marginals
from renyinp.applied.jobs.floors import is_an_amount
from renyinp.applied.jobs.wrapper import Wrapper
from renyinp.method.distributions import Gaussian, Likelihood
from renyinp.method.distributions.intervals import Intervals
from renyinp.method.streams import generator, normal
from renyinp.training.data.links import Link
from renyinp.training.data.units import Units

_EM_STEPS = 20


@dataclass(frozen=True)
class ExpectedValues(Wrapper):
    def beliefs(self, observations: Observations, claims: Sequence[Claim]) -> Iterator[Belief]:
        """The inner beliefs, widened. Each split gets a copy of its rows, so that no hidden value informs another."""
        splits = [claim.split for claim in claims]
        groups = [rows for split in splits for rows in (split.context, split.query)]
        sources = np.concatenate(groups)
        sizes = np.array([len(rows) for rows in groups])
        group = np.arange(len(groups)).repeat(sizes)
        copied = observations.select(sources)
        copied = replace(
            copied,
            series=group // 2,
            names=[observations.names[split.series] for split in splits],
            origins=observations.origins[[split.series for split in splits]],
            y=np.where((group % 2 == 0)[:, None], copied.y, np.nan),
        )
        latent, spreads = expected_values(copied, self.units.links)
        rows = np.split(np.arange(len(sources)), sizes.cumsum()[:-1])
        own_claims = [
            self.inner.claims(latent, split._replace(series=at, context=rows[2 * at], query=rows[2 * at + 1]))
            for at, split in enumerate(splits)
        ]
        for belief in self.inner.beliefs(latent, own_claims):
            yield _Widened(belief, sources[belief.rows], belief.places, spreads[belief.places])

    def differentiable(self, observations: Observations, seed: int) -> Differentiable:
        latent, spreads = expected_values(observations, self.units.links)
        inner = self.inner.differentiable(latent, seed)

        def belief_at(inputs: Tensor) -> tuple[Likelihood, Tensor]:
            likelihood, correlation_root = inner(inputs)
            return widened(likelihood, spreads[0]), correlation_root

        return belief_at


@dataclass
class _Widened(Belief):
    inner: Belief
    rows: np.ndarray
    places: np.ndarray
    spreads: Tensor

    def marginals(self, particles: int | None, seed: int) -> Iterator[Marginals]:
        for piece in self.inner.marginals(particles, seed):
            yield piece._replace(likelihood=widened(piece.likelihood, self.spreads[piece.at]))

    def paths(self, draws: Draws) -> Tensor:
        paths = self.inner.paths(draws)
        source = generator(draws.seed, "order", int(self.rows[0]))
        return paths + draws.noise * self.spreads * normal(paths.shape, source)


def widened(likelihood: Likelihood, spread: Tensor) -> Likelihood:
    if isinstance(likelihood, Gaussian):
        return likelihood._replace(std=likelihood.std.hypot(spread))
    return likelihood._replace(stds=likelihood.stds.hypot(spread))


def expected_values(observations: Observations, links: tuple[Link, ...]) -> tuple[Observations, Tensor]:
    """The observations with a column for each latent value, and each series' std within its intervals.

    A series' latent values are taken to be normal, with a mean and a std that are found by EM. Levels show no std.
    """
    intervals, is_known, of_levels = _intervals(observations, links)
    series = torch.from_numpy(observations.series)

    def totals(values: Tensor) -> Tensor:
        blank = torch.zeros(len(observations.names), values.shape[1], dtype=torch.float64)
        return blank.index_add_(0, series, values.where(is_known, 0))

    counts = totals(is_known.double()).clamp(min=1)
    mean = (totals(intervals.middle) / counts).where(~of_levels, 0)
    least_std = (totals(intervals.middle.abs()) / counts / 1000).clamp(min=1e-150)
    std = (1000 * least_std).where(~of_levels, 1)
    for _ in range(_EM_STEPS):
        within = intervals.truncated(Gaussian(mean[series], std[series]))
        # One more value at 0 keeps a series that has shown only one level from ruling the others out.
        mean = totals(within.mean) / (counts + of_levels)
        variance = totals((within.mean - mean[series]).square() + within.std.square()) / counts
        std = variance.sqrt().maximum(least_std).where(~of_levels, 1)

    values = intervals.low.where(intervals.is_exact, within.mean).where(is_known, torch.nan)
    spreads = (totals(within.std.square().where(~intervals.is_exact, 0)) / counts).sqrt()
    names = observations.schema.y + tuple(f"latent {at}" for at in range(len(links), values.shape[1]))
    schema = observations.schema.replace(y=names, output_kinds=())
    return replace(observations, schema=schema, y=values.numpy(), sides=None), spreads


def _intervals(observations: Observations, links: tuple[Link, ...]) -> tuple[Intervals, Tensor, Tensor]:
    """Each latent value's interval, a mask of the observed values, and a mask of the graded or categorical columns.

    A count is taken as exact. A censored value such as `<50` lies from 0 to 50, if its series has no negative value.
    """
    units = Units.identity(len(links), tuple(link if link.has_levels else Link() for link in links))
    owners = np.empty(len(units.y.shift), int)
    for output, latents in enumerate(units.latents_of_outputs):
        owners[latents] = output
    y = torch.from_numpy(observations.y)
    sides = None if observations.sides is None else torch.from_numpy(observations.sides)
    low, high = units.ends(torch.from_numpy(observations.x), y, sides)
    of_levels = torch.tensor([links[output].has_levels for output in owners])
    least = np.full((len(observations.names), y.shape[1]), np.nan)
    np.fmin.at(least, observations.series, observations.y)
    has_a_floor = torch.from_numpy(is_an_amount(least[observations.series][:, owners])) & ~of_levels
    low = low.where(~has_a_floor | low.isfinite(), 0)
    return Intervals.between(low, high), ~y.isnan()[:, owners], of_levels
