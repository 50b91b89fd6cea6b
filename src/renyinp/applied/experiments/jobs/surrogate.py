"""What a model expects of a campaign's further runs, also at new levels, or if the earlier campaigns mislead."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import scipy
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from renyinp.applied.experiments.factors.domain import Domain
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import asking
from renyinp.applied.jobs.expert import Belief, Draws, Marginals
from renyinp.applied.jobs.panel import Panel, Piece, Prediction
from renyinp.method.distributions import Gaussian, Likelihood, Mixture, Predictive
from renyinp.method.distributions.conditional import Conditional
from renyinp.method.distributions.intervals import Intervals
from renyinp.method.distributions.mixture import joined
from renyinp.training.data.schema import TableSchema

_GUESSES = 12
_GUESSES_OF_PATHS = 4
_ALIKE = 0.5
"""How near two levels' properties are when one is a fair guess at the other, in stds of those."""
_UNSEEN = 3
"""A further draw varies about 1 + 3 / n times as much as n known ones do, by Student's t."""
_SETTINGS = 16
"""The known levels are compared at this many settings of the other factors."""
_UNLIKE = 0.02
"""The chance, before any run, that a campaign is unlike the earlier ones."""
_JUDGED_RUNS = 24
"""Only so many of the latest runs test whether the earlier campaigns mislead, since each costs a prediction."""
_LEVEL = 0.3
_NOISES = 0.003, 0.03, 0.3
"""The variance of a fresh start's level, and those that its noise may have, as shares of the earlier results'."""


class Guess(NamedTuple):
    """Some rows, with each new level taken for a known one."""

    x: np.ndarray
    shifts: Tensor
    """How far the new levels lie above their stand-ins, as [rows, latents]."""


@dataclass(frozen=True)
class CampaignSurrogate:
    panel: Panel
    known: Observations
    """The campaign's runs that have a result."""
    seed: int
    stand_ins: "StandIns | None" = None
    as_read: Callable[[np.ndarray], np.ndarray] = np.asarray
    """From rows of inputs to those that the panel reads."""
    extra_variance: Callable[[np.ndarray], np.ndarray] | None = None
    """From rows of inputs to the latent variance that a Gaussian process leaves out there."""
    fresh_start: "FreshStart | None" = None

    def predictive(self, x: np.ndarray) -> Predictive:
        return self.marginals(x).predictive

    def marginals(self, x: np.ndarray) -> Piece:
        """The distribution at some rows of inputs, with any warnings about it."""
        (piece,) = self._mixed_prediction(x).marginals(None, self.seed)
        return piece

    def paths(self, x: np.ndarray, count: int) -> np.ndarray:
        """Joint draws of the results, as [paths, runs, outputs]."""
        return self._mixed_prediction(x).paths(Draws(count, self.seed))

    def latents(self, x: np.ndarray) -> Predictive:
        """The model's distribution of the latent values, with no guesses and no fresh start."""
        return Predictive(_likelihood_of(self._prediction(self.known, x), self.seed))

    def latents_of(self, runs: Observations) -> Tensor:
        """What some runs' results show of their latent values. A missing one is NaN."""
        intervals = self.intervals_of(runs)
        return intervals.expected.where(intervals.mask, torch.nan)

    def intervals_of(self, runs: Observations) -> Intervals:
        return Intervals.between(*self.panel.experts[-1].units.ends(*map(torch.tensor, (runs.x, runs.y))))

    def guessed(self, x: np.ndarray, count: int) -> list[tuple[Prediction, Tensor]]:
        """A prediction and its shifts for each guess at the new levels, or none if the model knows every level."""
        if self.stand_ins is None or not self.stand_ins.are_new(np.vstack([self.known.x, x])).any():
            return []
        found = []
        for number in range(count):
            made, asked = (self.stand_ins.guessed(each, number) for each in (self.known.x, x))
            # The model is told what the runs at a new level would have given at its stand-in.
            y = self.panel.experts[-1].units.observed(self.latents_of(self.known) - made.shifts, torch.tensor(made.x))
            is_shifted = made.shifts.any(1, keepdim=True).numpy() & ~np.isnan(self.known.y)
            known = replace(self.known, x=made.x, y=np.where(is_shifted, y, self.known.y))
            found.append((self._prediction(known, asked.x), asked.shifts.float()))
        return found

    def _prediction(self, known: Observations, x: np.ndarray) -> Prediction:
        observations, split = asking(replace(known, x=self.as_read(known.x)), self.as_read(x))
        (route,) = self.panel.routes(observations, [split])
        (prediction,) = self.panel.predictions(observations, route)
        return prediction

    def _mixed_prediction(self, x: np.ndarray) -> Prediction:
        """The mixture is read as any belief is, so a floor at 0 that was only guessed makes no certainty."""
        plain = self._prediction(self.known, x)
        return replace(plain, belief=_MixedBelief(self, plain, x), x=x)


@dataclass
class _MixedBelief(Belief):
    """The model's belief at `x`, mixed over the guesses at new levels and with any fresh start."""

    surrogate: CampaignSurrogate
    plain: Prediction
    x: np.ndarray

    def marginals(self, particles: int | None, seed: int) -> Iterator[Marginals]:
        surrogate = self.surrogate
        guessed = [_likelihood_of(each, seed).affine(shifts, 1) for each, shifts in surrogate.guessed(self.x, _GUESSES)]
        likelihood = joined(guessed or [_likelihood_of(self.plain, seed)], -3)
        if surrogate.fresh_start:
            likelihood = surrogate.fresh_start.mixed_with(likelihood, self.x)
        if surrogate.extra_variance:
            mean, std = likelihood[:2]
            likelihood = Gaussian(mean, (std.square() + torch.tensor(surrogate.extra_variance(self.x))[:, None]).sqrt())
        yield Marginals(np.arange(len(self.x)), likelihood)

    def paths(self, draws: Draws) -> Tensor:
        guessed = self.surrogate.guessed(self.x, _GUESSES_OF_PATHS) or [(self.plain, torch.zeros(()))]
        paths = []
        for number, (prediction, shifts) in enumerate(guessed):
            drawn = prediction.belief.paths(Draws(-(-draws.paths // len(guessed)), draws.seed + number))
            paths.append(drawn[:, prediction.rows.argsort()] + shifts)
        fresh_start = self.surrogate.fresh_start
        return fresh_start.among(torch.cat(paths), self.x) if fresh_start else torch.cat(paths)


def _likelihood_of(prediction: Prediction, seed: int) -> Likelihood:
    """The latent marginals, in the order in which the rows were asked about."""
    pieces = list(prediction.belief.marginals(None, seed))
    rows = np.concatenate([prediction.rows[piece.at] for piece in pieces])
    return joined([piece.likelihood for piece in pieces], -2).map(itemgetter((..., rows.argsort(), slice(None))))


@dataclass(frozen=True)
class StandIns:
    """A new level is taken for a known one plus a shift, and the guesses at those two make a mixture.

    A known level is a likelier guess the nearer its properties are, and the better it explains the new level's runs.
    A shift is in proportion to the known levels' spread, and larger the fewer they are and the farther its properties.
    """

    plain: CampaignSurrogate
    domain: Domain
    learned: Domain
    """The domain of training, which has the properties of the levels that the model knows."""
    trained: TableSchema

    def are_new(self, x: np.ndarray) -> np.ndarray:
        """Which inputs are levels that the model never saw, as [rows, inputs]."""
        counts = np.array([len(kind.levels) or np.inf for kind in self.trained.inputs])
        return x >= counts

    def guessed(self, x: np.ndarray, number: int) -> Guess:
        total = torch.zeros(len(x), len(self.plain.panel.experts[-1].units.y.shift), dtype=torch.float64)
        for (column, level), (stand_ins, shifts) in self._guesses.items():
            total[x[:, column] == level] += torch.from_numpy(shifts[number])
            x = self._replaced(x, column, level, stand_ins[number])
        return Guess(x, total)

    @cached_property
    def _guesses(self) -> dict[tuple[int, int], tuple[np.ndarray, np.ndarray]]:
        """By column and new level: each guess's stand-in, and its shifts."""
        rng = np.random.default_rng(abs(self.plain.seed))
        scores = scipy.special.ndtri((np.arange(_GUESSES) + 0.5) / _GUESSES)
        guesses = {}
        for column, (kind, trained) in enumerate(zip(self.domain.schema.inputs, self.trained.inputs, strict=True)):
            if not (new_levels := range(len(trained.levels), len(kind.levels))):
                continue
            among_levels = self._at_each_level(self.domain.spread(_SETTINGS, rng), column)[0].var(0).mean(0)
            for level in new_levels:
                distances = self._distances(column, level)
                prior = np.outer(_UNSEEN / len(distances) + distances, among_levels + 1e-12)
                evidence, means, stds = self._shifts(column, level, prior)
                log_odds = evidence - distances / (2 * _ALIKE**2)
                shares = np.exp(log_odds - log_odds.max()).cumsum()
                evenly = (np.arange(_GUESSES) + rng.random()) / _GUESSES
                stand_ins = rng.permutation(shares.searchsorted(evenly * shares[-1]))
                drawn = rng.permuted(np.tile(scores[:, None], len(among_levels)), axis=0)
                guesses[column, level] = stand_ins, means[stand_ins] + stds[stand_ins] * drawn
        return guesses

    def _distances(self, column: int, level: int) -> np.ndarray:
        """A new level's distance from each known one: the mean square of the gaps in their properties, in stds."""
        count = len(self.trained.inputs[column].levels)
        properties = self.domain.properties(column).combine_first(self.learned.properties(column))
        known = properties.reindex(range(count))
        gaps = (known - properties.reindex([level]).iloc[0]) / known.std().replace(0, np.nan)
        distances = (gaps**2).mean(axis=1).astype(float)
        return distances.fillna(distances.median() if distances.notna().any() else 0).to_numpy()

    def _shifts(self, column: int, level: int, prior: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each stand-in: the log evidence of a new level's runs, and the mean and std of its shifts given those.

        `prior` has the shifts' variances, as [levels, latents].
        """
        known = self.plain.known
        is_alone = self.are_new(known.x).sum(1) <= 1 + len(self._described(column))
        own = known.select(np.flatnonzero((known.x[:, column] == level) & is_alone))
        if not len(own.x):
            return np.zeros(len(prior)), np.zeros_like(prior), np.sqrt(prior)
        expected, variances = self._at_each_level(own.x, column)
        errors = self.plain.latents_of(own).numpy() - expected
        # The runs are predicted one by one, though they err together, so they count for less than their number.
        weights = ~np.isnan(errors) / np.sqrt(len(own.x))
        errors = np.nan_to_num(errors)
        precisions = 1 / prior + (weights / variances).sum(1)
        means = (weights * errors / variances).sum(1) / precisions
        misfit = (weights * (errors**2 / variances + np.log(variances))).sum(1)
        evidence = (means**2 * precisions - misfit - np.log(prior * precisions)).sum(1) / 2
        return evidence, means, precisions**-0.5

    def _at_each_level(self, x: np.ndarray, column: int) -> tuple[np.ndarray, np.ndarray]:
        """The latent means and variances at each known level, given the runs at those, as [levels, rows, latents]."""
        count = len(self.trained.inputs[column].levels)
        every = np.vstack([self._replaced(x, column, x[:, column], level) for level in range(count)])
        known = self.plain.known
        latents = replace(self.plain, known=known.select(np.flatnonzero(~self.are_new(known.x).any(1)))).latents(every)
        means, stds = (part.double().unflatten(0, (count, len(x))).numpy() for part in (latents.mean, latents.std))
        return means, stds**2

    def _replaced(self, x: np.ndarray, column: int, level: int | np.ndarray, stand_in: int) -> np.ndarray:
        rows = x[:, column] == level
        x = x.copy()
        x[rows, column] = stand_in
        x[np.ix_(rows, self._described(column))] = np.nan
        return self.learned.described(x)

    def _described(self, column: int) -> list[int]:
        factor = self.learned.space.factor(self.trained.x[column])
        return [self.trained.x.index(name) for name in factor.descriptions] if factor else []


@dataclass(frozen=True)
class FreshStart:
    """A Gaussian process that takes only the size of the results from the earlier campaigns, in case they mislead.

    It is mixed with the model by Bayes' rule, on how well each predicted the campaign's runs from those before.
    """

    plain: CampaignSurrogate
    domain: Domain
    judged: np.ndarray
    """The runs at levels that the model knows. A surprise at a new level says nothing of the earlier campaigns."""

    @cached_property
    def log_odds(self) -> Tensor:
        """The log odds of this process against the model, for each latent value."""
        known, given = self.plain.known, self._given(self._noise)
        results = self.plain.intervals_of(known)
        # A Cholesky factor holds the prediction of each value from those before it.
        stds = given.factor.diagonal(dim1=-2, dim2=-1).T
        own_scores = results.log_prob(Gaussian(results.expected - stds * given.whitened.T, stds))
        log_odds = torch.full_like(own_scores[0], _UNLIKE).logit()
        for run in self.judged[-_JUDGED_RUNS:]:
            expected = replace(self.plain, known=known.select(self.judged[self.judged < run])).latents(known.x[[run]])
            (score,) = results.select([run]).log_prob(expected.components)
            log_odds += (own_scores[run] - score).where(results.mask[run], 0)
        return log_odds

    def mixed_with(self, likelihood: Likelihood, x: np.ndarray) -> Likelihood:
        """The mixture of the model's likelihood and this process's, as a single particle."""
        means, stds, log_weights = Predictive(likelihood).components.map(Tensor.double)
        mean, reach = self._posterior(x)
        variance = self._covariance(x[:1], x[:1]) + self._noise - reach.square().sum(-1).T
        own = Mixture(mean[None], variance.sqrt()[None], logsigmoid(self.log_odds).expand_as(mean)[None])
        both = joined([Mixture(means, stds, log_weights + logsigmoid(-self.log_odds)), own], -3)
        return both.map(lambda part: part.unsqueeze(-3))

    def among(self, paths: Tensor, x: np.ndarray) -> Tensor:
        """The model's latent paths, as [paths, runs, latents], with this process's share of them drawn anew."""
        mean, reach = self._posterior(x)
        root = torch.linalg.cholesky(self._covariance(x, x) + self._noise * torch.eye(len(x)) - reach @ reach.mT)
        normals = torch.from_numpy(np.random.default_rng(abs(self.plain.seed)).normal(size=paths.shape))
        is_own = torch.linspace(0, 1, len(paths))[:, None, None] < self.log_odds.sigmoid()
        return (mean + torch.einsum("lij,pjl->pil", root, normals)).where(is_own, paths)

    @cached_property
    def _noise(self) -> float:
        return max(_NOISES, key=lambda noise: self._given(noise).log_evidence.sum().item())

    def _given(self, noise: float) -> Conditional:
        x, values = self.plain.known.x, self.plain.latents_of(self.plain.known).T
        return Conditional.of(self._covariance(x, x), torch.full_like(values, noise), values, values.isfinite())

    def _posterior(self, x: np.ndarray) -> tuple[Tensor, Tensor]:
        """The means, as [rows, latents], and each latent value's `Conditional.reach`."""
        given = self._given(self._noise)
        reach = given.reach(self._covariance(x, self.plain.known.x))
        return given.shift(reach).T, reach

    def _covariance(self, x: np.ndarray, runs: np.ndarray) -> Tensor:
        return torch.from_numpy(_LEVEL + np.hstack([self.domain.likeness(x, run[None]) for run in runs]))
