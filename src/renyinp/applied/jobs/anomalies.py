"""How improbable each known value is when it is left out, and each series as a whole."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy
import torch
from torch import Tensor

from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import LEFT_OUT, Split
from renyinp.applied.jobs.columns import likeliest
from renyinp.applied.jobs.hidden import hidden_values
from renyinp.applied.jobs.panel import Panel
from renyinp.method.distributions import Predictive
from renyinp.method.distributions.discrete import LevelPredictive
from renyinp.method.distributions.linked import parts_of
from renyinp.training.scores.kinds import log_likelihood_of, log_tails

SUSPECT = 1e-3
"""A row that is less probable than this is kept out of its neighbours' contexts, so that it can't drag them along."""
_PARTS = 11
"""A series leaves out every eleventh row together, since no usual season has that length."""
_NEIGHBOURS = 5
_ROUNDS = 4
_CHAINED = 6


class Tails(NamedTuple):
    """Each value's log tail probability and expected value, as [rows, outputs], or NaN if it can't be judged."""

    log_probabilities: np.ndarray
    expected: np.ndarray
    """The median when it is left out, or a category's likeliest level."""

    @property
    def of_rows(self) -> np.ndarray:
        """The log probability that any of a row's outputs is as far out as its farthest one is."""
        return of_the_least(np.fmin.reduce(self.log_probabilities, 1), (~np.isnan(self.log_probabilities)).sum(1))


@dataclass(frozen=True)
class Judge:
    panel: Panel
    observations: Observations
    seed: int
    on_progress: Callable[[int, int], None] | None = None

    def rows(self, is_typo: np.ndarray) -> Tails:
        """Every row's tail probability. Typos are kept out of contexts, and then the worst rows, round by round."""
        observations = self.observations
        tails = self._blank()
        is_suspect = np.any(is_typo, axis=1)
        known = observations.by_series(observations.known)
        pending = [series for series, rows in enumerate(known) if len(rows)]
        for _ in range(_ROUNDS):
            splits = [split for series in pending for split in self._leaving_out(series, known[series], is_suspect)]
            self._fill(tails, splits)
            log_tail = np.where(is_suspect, 0, np.nan_to_num(tails.of_rows))
            worst = {series: _local_minima(known[series], log_tail) for series in pending}
            pending = [series for series, rows in worst.items() if len(rows)]
            is_suspect[np.concatenate([np.zeros(0, int), *worst.values()])] = True
        return tails

    def series(self, tails: Tails) -> np.ndarray:
        """The log tail probability of each series: by its worst row, or by its whole course if that is worse.

        Left-out rows can't show that all of a series is shifted. So a few rows are also predicted in a chain, the first
        from nothing. Their probabilities are independent, and Fisher's method joins them.
        """
        known = self.observations.by_series(self.observations.known)
        of_rows = tails.of_rows
        spread = [
            rows[np.unique(np.linspace(0, len(rows) - 1, _CHAINED).round().astype(int))] for rows in known if len(rows)
        ]
        chained = of_rows
        if not self.panel.needs_values:
            series = self.observations.series
            chain = self._blank()
            steps = [(rows, at) for rows in spread for at in range(len(rows))]
            self._fill(chain, [Split(series[rows[0]], rows[:at], rows[at : at + 1]) for rows, at in steps])
            chained = chain.of_rows
        found = np.full(len(known), np.nan)
        for rows in spread:
            number = self.observations.series[rows[0]]
            own, links = (each[~np.isnan(each)] for each in (of_rows[known[number]], chained[rows]))
            if len(own) and len(links):
                # Far out, the chi-square's tail is rounded to 0, but it is never less than the product.
                of_course = max(scipy.stats.chi2.logsf(-2 * links.sum(), 2 * len(links)), links.sum())
                found[number] = of_the_least(min(of_the_least(own.min(), len(own)), of_course), 2)
        return found

    def _leaving_out(self, series: int, rows: np.ndarray, is_suspect: np.ndarray) -> list[Split]:
        splits = []
        for part in range(min(_PARTS, len(rows))):
            is_left_out = np.arange(len(rows)) % _PARTS == part
            contexts = rows[~is_left_out & ~is_suspect[rows]], rows[~is_left_out]
            usable = [each for each in contexts if not self.panel.needs_values or self._sets_units(each)]
            splits += [Split(series, context, rows[is_left_out], LEFT_OUT) for context in usable[:1]]
        return splits

    def _sets_units(self, context: np.ndarray) -> bool:
        """Whether these rows are enough for a model that takes its units from them."""
        return bool(((~np.isnan(self.observations.y[context])).sum(0) >= 2).all())

    def _blank(self) -> Tails:
        return Tails(*np.full((2, *self.observations.y.shape), np.nan))

    def _fill(self, tails: Tails, splits: Sequence[Split]) -> None:
        tell = self.on_progress or (lambda done, total: None)
        total = sum(len(split.query) for split in splits)
        done = 0
        tell(done, total)
        for hidden in hidden_values(self.panel, self.observations, splits, None, self.seed):
            by_output = parts_of(hidden.predictive), hidden.y.split(1, -1), hidden.sides.split(1, -1)
            found = torch.cat([*map(log_tail_probability, *by_output)], -1), likeliest(hidden.predictive)
            for whole, values in zip(tails, found, strict=True):
                whole[hidden.rows] = values.where(hidden.mask, torch.nan).numpy()
            done += len(hidden.rows)
            tell(done, total)


def log_tail_probability(predictive: Predictive, y: Tensor, sides: Tensor) -> Tensor:
    """The log probability of a value as far out as y, on either side, for one output.

    A count, a level or a censored value holds a probability of its own, of which half is on each side. For a category,
    it is the probability of the levels that are no likelier than y.
    """
    own = log_likelihood_of(predictive, y, sides)
    if isinstance(predictive, LevelPredictive) and not predictive.is_ordered:
        each = predictive.log_probabilities
        return each.where(each <= own, -torch.inf).logsumexp(-1, keepdim=True).clamp(max=0)
    below, above = log_tails(predictive, y, sides)
    is_held = (sides != 0) | predictive.has_mass_at(y)
    return torch.logaddexp(below.minimum(above) + np.log(2), own.where(is_held, -torch.inf)).clamp(max=0)


def of_the_least(log_least: np.ndarray, count: np.ndarray | int) -> np.ndarray:
    """The log probability that the least of `count` uniform values is so small (Šidák)."""
    with np.errstate(divide="ignore", invalid="ignore"):
        exact = np.log(-np.expm1(count * np.log1p(-np.exp(log_least))))
        return np.where(log_least < -30, log_least + np.log(count), exact)


def _local_minima(rows: np.ndarray, log_tail: np.ndarray) -> np.ndarray:
    """The suspect rows that are worse than all their neighbours, which may only have been dragged along."""
    own = log_tail[rows]
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(own, _NEIGHBOURS), 2 * _NEIGHBOURS + 1)
    return rows[(own < np.log(SUSPECT)) & (own <= nearby.min(1))]
