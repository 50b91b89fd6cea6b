"""What a model expects of one campaign's further runs, also at levels that it was never shown."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter

import numpy as np
import torch

from renyinp.data.schema import TableSchema
from renyinp.distributions import Likelihood, Predictive
from renyinp.distributions.mixture import joined
from renyinp.experts.interface import Draws
from renyinp.experts.panel import Panel, Prediction
from renyinp.factors.domain import Domain
from renyinp.observations.observations import Observations
from renyinp.observations.splits import asking

_GUESSES = 12
_GUESSES_OF_PATHS = 4
_ALIKE = 0.5
"""How near two levels' properties are when one is a fair guess at the other, in stds of those."""


@dataclass(frozen=True)
class Outlook:
    panel: Panel
    known: Observations
    """The campaign's runs that have a result."""
    seed: int
    stand_ins: "StandIns | None" = None
    as_read: Callable[[np.ndarray], np.ndarray] = np.asarray
    """From rows of inputs to those that the panel reads."""

    def predictive(self, x: np.ndarray) -> Predictive:
        predictions = [self._prediction(guess, x) for guess in self._guesses(x)]
        likelihood = joined([self._marginals(each) for each in predictions], -3)
        first = predictions[0]
        return first.units.predictive(likelihood, torch.from_numpy(x), first.warp())

    def paths(self, x: np.ndarray, count: int) -> np.ndarray:
        """As [paths, runs, outputs]."""
        guesses = self._guesses(x)[:_GUESSES_OF_PATHS]
        paths = []
        for number, guess in enumerate(guesses):
            prediction = self._prediction(guess, x)
            drawn = prediction.paths(Draws(-(-count // len(guesses)), self.seed + number))
            paths.append(drawn[:, prediction.rows.argsort()])
        return np.concatenate(paths)

    def _guesses(self, x: np.ndarray) -> list[int | None]:
        needs_guesses = self.stand_ins and self.stand_ins.are_new(np.vstack([self.known.x, x])).any()
        return list(range(_GUESSES)) if needs_guesses else [None]

    def _prediction(self, guess: int | None, x: np.ndarray) -> Prediction:
        known = self.known
        if self.stand_ins and guess is not None:
            known = replace(known, x=self.stand_ins.guessed(known.x, guess))
            x = self.stand_ins.guessed(x, guess)
        observations, split = asking(replace(known, x=self.as_read(known.x)), self.as_read(x))
        (route,) = self.panel.routes(observations, [split])
        (prediction,) = self.panel.predictions(observations, route)
        return prediction

    def _marginals(self, prediction: Prediction) -> Likelihood:
        pieces = list(prediction.belief.marginals(None, self.seed))
        rows = np.concatenate([prediction.rows[piece.at] for piece in pieces])
        return joined([piece.likelihood for piece in pieces], -2).map(itemgetter((..., rows.argsort(), slice(None))))


@dataclass(frozen=True)
class StandIns:
    """A new level is taken to be like one of the known ones, and the guesses at which make a mixture.

    A known level is a likelier guess the nearer its properties are, and the better it explains the new level's runs.
    """

    plain: Outlook
    domain: Domain
    learned: Domain
    """The model's own, which has the properties of the levels that it knows."""
    trained: TableSchema

    def are_new(self, x: np.ndarray) -> np.ndarray:
        """As [rows, inputs]."""
        counts = np.array([len(kind.levels) or np.inf for kind in self.trained.inputs])
        return x >= counts

    def guessed(self, x: np.ndarray, guess: int) -> np.ndarray:
        for (column, level), stand_ins in self._guesses.items():
            x = self._replaced(x, column, level, stand_ins[guess])
        return x

    @cached_property
    def _guesses(self) -> dict[tuple[int, int], np.ndarray]:
        rng = np.random.default_rng(abs(self.plain.seed))
        guesses = {}
        for column, (kind, trained) in enumerate(zip(self.domain.schema.inputs, self.trained.inputs, strict=True)):
            for level in range(len(trained.levels), len(kind.levels)):
                log_odds = self._likeness(column, level) + self._evidence(column, level)
                shares = np.exp(log_odds - log_odds.max()).cumsum()
                evenly = (np.arange(_GUESSES) + rng.random()) / _GUESSES
                guesses[column, level] = rng.permutation(shares.searchsorted(evenly * shares[-1]))
        return guesses

    def _likeness(self, column: int, level: int) -> np.ndarray:
        count = len(self.trained.inputs[column].levels)
        properties = self.domain.properties(column).combine_first(self.learned.properties(column))
        known = properties.reindex(range(count))
        gaps = (known - properties.reindex([level]).iloc[0]) / known.std().replace(0, np.nan)
        distances = (gaps**2).mean(axis=1).astype(float)
        return -distances.fillna(distances.median() if distances.notna().any() else 0).to_numpy() / (2 * _ALIKE**2)

    def _evidence(self, column: int, level: int) -> np.ndarray | float:
        """The runs are predicted one by one, though they err together, so they count for less than their number."""
        known = self.plain.known
        is_new = self.are_new(known.x)
        own = (known.x[:, column] == level) & (is_new.sum(1) <= 1 + len(self._described(column)))
        if not own.any():
            return 0.0
        count = len(self.trained.inputs[column].levels)
        x = np.vstack([self._replaced(known.x[own], column, level, other) for other in range(count)])
        y = np.tile(known.y[own], (count, 1))
        predictive = replace(self.plain, known=known.select(np.flatnonzero(~is_new.any(1)))).predictive(x)
        log_densities = predictive.log_prob(torch.from_numpy(np.nan_to_num(y))).numpy()
        return np.where(np.isnan(y), 0, log_densities).clip(-1e3).reshape(count, -1).sum(1) / np.sqrt(own.sum())

    def _replaced(self, x: np.ndarray, column: int, level: int, stand_in: int) -> np.ndarray:
        rows = x[:, column] == level
        x = x.copy()
        x[rows, column] = stand_in
        x[np.ix_(rows, self._described(column))] = np.nan
        return self.learned.described(x)

    def _described(self, column: int) -> list[int]:
        factor = self.learned.space.factor(self.trained.x[column])
        return [self.trained.x.index(name) for name in factor.descriptions] if factor else []
