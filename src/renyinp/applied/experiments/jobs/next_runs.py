"""Choosing a campaign's next runs: by what a model expects of them or, with no model yet, to fill the space."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from renyinp.applied.experiments.factors.domain import Domain
from renyinp.applied.experiments.jobs.aims import Aim, Chances, ImprovementGrid
from renyinp.applied.experiments.jobs.surrogate import CampaignSurrogate
from renyinp.applied.inputs.observations.replicates import are_among
from renyinp.applied.jobs.measurements import PATHS, WORTH_REPEATING
from renyinp.errors import InputError
from renyinp.method.distributions import Predictive

NOTHING_LEFT = "every run has been made, or is in progress; give further settings with --factors or --candidates"
_SPREAD = 1024
_REACHES = (0.2, 0.1, 0.05, 0.02)
_PARENTS = 8
_CHILDREN = 32
_SHORTLIST = 24
_SMALL_BATCH = 12
_PATHS_OF_A_SMALL_BATCH = 1024
_APART = 0.1
"""Runs of a shortlist differ by this share of some factor's range, if enough do."""
_LEAST_SHARE = 1e-4
_NO_HOPE = 1e-4


@dataclass(frozen=True)
class Options:
    """The runs among which to choose."""

    domain: Domain
    listed: np.ndarray | None
    """A user's candidates, in place of the whole domain."""
    taken: np.ndarray
    """The runs that have been made or begun."""
    unsettled: np.ndarray
    """The runs that are in progress, or have failed. A batch keeps away from both."""

    @cached_property
    def are_used_up(self) -> bool:
        return not len(self._untried_spread(np.random.default_rng(0)))

    def spread(self, rng: np.random.Generator) -> np.ndarray:
        if not len(x := self._untried_spread(rng)):
            raise InputError(NOTHING_LEFT)
        return x

    def untried(self, x: np.ndarray, *others: np.ndarray) -> np.ndarray:
        columns = [scale.column for scale in self.domain.scales]
        return x[~are_among(x[:, columns], np.vstack([self.taken, *others])[:, columns])]

    def _untried_spread(self, rng: np.random.Generator) -> np.ndarray:
        size = _SPREAD * (1 + len(self.taken) // (_SPREAD // 2))
        return self.untried(self.domain.spread(size, rng) if self.listed is None else self.listed)


class Batch(NamedTuple):
    x: np.ndarray
    gains: np.ndarray
    """What each run adds to those before it."""
    chances: np.ndarray
    """Each run's chance of beating the best so far."""


def promising_runs(surrogate: CampaignSurrogate, options: Options, aim: Aim, count: int) -> Batch:
    rng = np.random.default_rng(abs(surrogate.seed))
    x = options.spread(rng)
    predictive = surrogate.predictive(x)
    grid = ImprovementGrid.of(aim, aim.reached(surrogate.known.x, surrogate.known.y), predictive)
    merits = grid.merits(grid.marginal(predictive, len(x)), grid.open_cells())
    if not merits.any():
        # No run can beat a result at the output's bound, so the likeliest to match it come first.
        x = x[np.argsort(-aim.scores(predictive.mean.numpy()).sum(-1), kind="stable")]
    if options.listed is None and options.domain.size > _SPREAD:
        x, merits = _refined(surrogate, options, grid, x, merits, rng)

    order = np.argsort(-merits, kind="stable")
    is_alone = count == 1 and not len(options.unsettled)
    x = x[order[:1]] if is_alone else _shortlist(options.domain, x[order], _SHORTLIST + 2 * count)
    marginal = grid.marginal(surrogate.predictive(x), len(x))
    if marginal.allowed.max() < _NO_HOPE:
        raise InputError(f"no run is expected to meet the requirements: {_expected_ranges(surrogate, aim, predictive)}")
    gains = grid.gains(marginal, grid.open_cells())
    places = [0]
    if not is_alone:
        places, shares_left = _together(surrogate, grid, x, marginal, options.unsettled, count)
        gains[places] *= shares_left
    return Batch(x[places], gains[places], grid.chance_of_a_best(marginal)[places])


def _expected_ranges(surrogate: CampaignSurrogate, aim: Aim, predictive: Predictive) -> str:
    medians = pd.DataFrame(predictive.quantile(0.5).numpy(), columns=list(surrogate.known.schema.y))
    required = medians.iloc[:, sorted({line.output for line in aim.requirements})]
    return ", and ".join(f"{name!r} goes from {own.min():.4g} to {own.max():.4g}" for name, own in required.items())


def runs_worth_repeating(surrogate: CampaignSurrogate, options: Options, aim: Aim, count: int) -> Batch:
    """The runs to repeat once every run has been made: those that might yet prove the best."""
    batch = promising_runs(surrogate, replace(options, taken=options.unsettled), aim, count)
    if not (is_worth_it := batch.chances >= WORTH_REPEATING).any():
        raise InputError(NOTHING_LEFT)
    return Batch(*(part[is_worth_it] for part in batch))


def _refined(
    surrogate: CampaignSurrogate,
    options: Options,
    grid: ImprovementGrid,
    x: np.ndarray,
    merits: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """The runs and their merits, with more runs added ever nearer to the best. The search needs no gradient."""
    known = surrogate.known
    best_made = known.x[grid.aim.is_on_the_front(known.y)][:_PARENTS]
    for reach in _REACHES:
        parents = np.vstack([x[np.argsort(-merits)[:_PARENTS]], best_made])
        children = options.untried(options.domain.near(parents.repeat(_CHILDREN, 0), reach, rng), x)
        if len(children):
            chances = grid.marginal(surrogate.predictive(children), len(children))
            x = np.vstack([x, children])
            merits = np.append(merits, grid.merits(chances, grid.open_cells()))
    return x, merits


def _shortlist(domain: Domain, best_first: np.ndarray, size: int) -> np.ndarray:
    """The best runs, without near duplicates of better ones, which would crowd out every other region."""
    places: list[int] = []
    is_free = np.ones(len(best_first), bool)
    while len(places) < size and is_free.any():
        places.append(int(is_free.argmax()))
        is_free &= domain.gaps(best_first[places[-1:]], best_first)[0].max(-1) >= _APART
    twins = np.setdiff1d(np.arange(len(best_first)), places)[: size - len(places)]
    return best_first[np.sort([*places, *twins])]


def _together(
    surrogate: CampaignSurrogate,
    grid: ImprovementGrid,
    x: np.ndarray,
    marginal: Chances,
    unsettled: np.ndarray,
    count: int,
) -> tuple[list[int], list[float]]:
    """The places of a batch, and the share of each run's own gain that those before it leave.

    A run's merit alone is known exactly. Sample paths are asked only how much of that the others take away.
    """
    merits = grid.merits(marginal, grid.open_cells())
    paths = _PATHS_OF_A_SMALL_BATCH if count + len(unsettled) <= _SMALL_BATCH else PATHS
    drawn = grid.drawn(surrogate.paths(np.vstack([x, unsettled]), paths))
    own = drawn.select(np.arange(len(x)))
    merits_alone = grid.merits(own, grid.open_cells())
    gains_alone = grid.gains(own, grid.open_cells())
    places: list[int] = []
    shares_left = []
    for _ in range(min(count, len(x))):
        open_cells = grid.open_cells(drawn.select([*places, *range(len(x), len(x) + len(unsettled))]))
        left = merits * _share(grid.merits(own, open_cells), merits_alone)
        gain_left = _share(grid.gains(own, open_cells), gains_alone)
        left[places] = -np.inf
        places.append(int(left.argmax()))
        shares_left.append(float(gain_left[places[-1]]))
    return places, shares_left


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """`part / whole` for each run, or the overall ratio where `whole` is 0. None is quite 0, so merits break ties."""
    usual = part.sum() / whole.sum() if whole.any() else 1.0
    return np.divide(part, whole, out=np.full_like(part, usual), where=whole > 0).clip(_LEAST_SHARE)


def filling_runs(options: Options, count: int, seed: int) -> np.ndarray:
    """A space-filling design, by kernel herding (Chen et al. 2010): each run makes it most like the whole space."""
    rng = np.random.default_rng(abs(seed))
    x = rng.permutation(options.spread(rng))[:_SPREAD]
    likeness = options.domain.likeness
    typical = likeness(x, x[: _SPREAD // 4]).mean(1)
    made = options.taken[-_SPREAD:]
    crowding = likeness(x, made).sum(1)
    places: list[int] = []
    for done in range(len(made), len(made) + min(count, len(x))):
        lack = typical - crowding / (done + 1)
        lack[places] = -np.inf
        places.append(int(lack.argmax()))
        crowding += likeness(x, x[places[-1:]])[:, 0]
    return x[places]
