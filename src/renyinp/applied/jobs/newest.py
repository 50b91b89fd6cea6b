"""Forecasts after a jump in the newest value. Nothing yet tells a typo from a new level, so they allow for both."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from renyinp.applied.inputs.observations.observations import ONLY_SERIES, Observations
from renyinp.applied.inputs.observations.splits import LEFT_OUT
from renyinp.applied.inputs.observations.timelines import LEAST_HISTORY
from renyinp.applied.jobs.expert import Belief, Caveat, Claim, Draws, Marginals
from renyinp.applied.jobs.wrapper import Wrapper
from renyinp.method.distributions import Mixture
from renyinp.method.streams import generator, uniform

_LATEST = 500
_SEASONS = (4, 7, 12, 24, 52)
_USUAL = 0.98
"""Only a change that is greater than this share of the others is tested, since asking the expert takes time."""
_BY_CHANCE = 1e-3
_LEAST_CHANCE = 0.2
"""The least chance of a typo, and of a new level, so that a 90% interval reaches both."""
_NOTE = "the newest value of {} is far from its forecast, so the intervals allow for a typo and for a new level"


@dataclass(frozen=True)
class NewestValueMixture(Wrapper):
    """An expert that leaves out a newest value that jumps, and with some chance shifts its forecast by the jump."""

    def beliefs(self, observations: Observations, claims: Sequence[Claim]) -> Iterator[Belief]:
        chances = np.array([_chances_of_a_new_level(observations, claim) for claim in claims])
        leaps = self._leaps(observations, claims, chances > 0)
        if not leaps.any():
            yield from self.inner.beliefs(observations, claims)
            return
        parts = [
            self._parts(observations, claim) if leap.any() else [claim]
            for claim, leap in zip(claims, leaps, strict=True)
        ]
        note = _NOTE.format(ONLY_SERIES if observations.names[0] == ONLY_SERIES else "series {}")
        claim_of_part = np.arange(len(claims)).repeat([len(each) for each in parts])
        newest = np.array([observations.axis[claim.split.context].max(initial=-np.inf) for claim in claims])
        for belief in self.inner.beliefs(observations, [part for each in parts for part in each]):
            places = claim_of_part[belief.places]
            shifts = leaps[places] * (observations.axis[belief.rows] > newest[places])[:, None]
            shifted = np.unique(observations.series[belief.rows[shifts.any(1)]])
            caveats = tuple(Caveat(note, observations.names[series]) for series in shifted)
            yield _MixedBelief(
                belief, belief.rows, places, torch.tensor(shifts), torch.tensor(chances[places]), caveats
            )

    def _leaps(self, observations: Observations, claims: Sequence[Claim], is_suspect: np.ndarray) -> np.ndarray:
        """Each newest value less its forecast, as [claims, outputs]. It is 0 where chance explains the difference."""
        leaps = np.zeros(is_suspect.shape)
        tests = {
            place: self._without_the_newest(observations, claims[place], claims[place].split.context[-1:])
            for place in np.flatnonzero(is_suspect.any(1)).tolist()
        }
        asked = np.array([place for place, test in tests.items() if len(test.split.query)])
        for belief in self.inner.beliefs(observations, [tests[place] for place in asked]) if len(asked) else ():
            for at, likelihood, _ in belief.marginals(None, 0):
                actual = torch.from_numpy(observations.y[belief.rows[at]])
                below = likelihood.log_cdf(actual).exp().mean(0).flatten(0, -2)
                errors = actual - likelihood.mean.mean(0).flatten(0, -2)
                leaps[asked[belief.places[at]]] = errors.where(below.minimum(1 - below) < _BY_CHANCE, 0).numpy()
        return leaps * is_suspect

    def _parts(self, observations: Observations, claim: Claim) -> list[Claim]:
        """The claim in two: rows between the last two values, which read both, and the rest, which skip the newest."""
        query = claim.split.query
        before, newest = observations.axis[claim.split.context[-2:]]
        is_apart = (observations.axis[query] <= before) | (observations.axis[query] > newest)
        apart = self._without_the_newest(observations, claim, query[is_apart])
        between = claim._replace(split=claim.split._replace(query=query[~np.isin(query, apart.split.query)]))
        return [part for part in (apart, between) if len(part.split.query)]

    def _without_the_newest(self, observations: Observations, claim: Claim, query: np.ndarray) -> Claim:
        return self.claims(observations, claim.split._replace(context=claim.split.context[:-1], query=query))


def _chances_of_a_new_level(observations: Observations, claim: Claim) -> list[float]:
    """Each output's chance of a new level, or 0 if its newest change is usual or `anomalies` is asking."""
    y = observations.y[claim.split.context[-_LATEST:]]
    is_judged = claim.split.kind != LEFT_OUT
    return [_chance_to_last(values[~np.isnan(values)]) if is_judged else 0.0 for values in y.T]


def _chance_to_last(values: np.ndarray) -> float:
    """The share of a change that has lasted in the past, or 0 if the newest change is an ordinary one.

    Noise is undone by the next change, which gives a correlation of −½. A random walk's changes have none.

    >>> noise = np.random.default_rng(0).normal(size=100)
    >>> [round(_chance_to_last(values), 1) for values in (noise, np.append(noise, 50), np.append(noise.cumsum(), 50))]
    [0.0, 0.2, 0.8]
    """
    if len(values) <= LEAST_HISTORY:
        return 0.0
    plain = np.diff(values)
    seasonal = (plain[season:] - plain[:-season] for season in _SEASONS if 2 * season < len(plain))
    changes = min([plain, *seasonal], key=lambda each: each[:-1].var())
    earlier, newest = np.split(changes - changes[:-1].mean(), [-1])
    if (np.abs(earlier) < np.abs(newest)).mean() < _USUAL:
        return 0.0
    correlation = earlier[1:] @ earlier[:-1] / (earlier @ earlier) if earlier.any() else -0.5
    return float(np.clip(1 + 2 * correlation, _LEAST_CHANCE, 1 - _LEAST_CHANCE))


@dataclass
class _MixedBelief(Belief):
    inner: Belief
    rows: np.ndarray
    places: np.ndarray
    shifts: Tensor
    """The jump at each row, as [rows, latents]. `chances` has the probability of each."""
    chances: Tensor
    caveats: tuple[Caveat, ...]

    def marginals(self, particles: int | None, seed: int) -> Iterator[Marginals]:
        for at, likelihood, caveats in self.inner.marginals(particles, seed):
            if self.shifts[at].any():
                means, stds, log_weights = likelihood  # type: ignore[misc]
                chances = self.chances[at].clamp(min=_LEAST_CHANCE)
                typo = means, stds, log_weights + (1 - chances).log()
                new_level = means + self.shifts[at], stds, log_weights + chances.log()
                likelihood = Mixture(*map(torch.cat, zip(typo, new_level, strict=True)))
            yield Marginals(at, likelihood, caveats + self.caveats)

    def paths(self, draws: Draws) -> Tensor:
        """Sample paths. Each keeps to the old level or the new one, and series that jump together share the choice."""
        ranks = uniform((draws.paths, 1, 1), generator(draws.seed, "order"))
        return self.inner.paths(draws) + self.shifts * (ranks < self.chances)
