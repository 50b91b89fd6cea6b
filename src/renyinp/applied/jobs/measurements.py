"""Which candidates to measure next, judged by coherent paths of what they may turn out to be."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy
from scipy.special import ndtri

GOALS = ("learn", "max", "min")
PATHS = 256
MAX_COUNT = 50
FEW = 8
"""A batch of up to this many candidates is spread so widely that coarse paths show how they are related."""
NOTHING_TO_GAIN = "every candidate has been measured, and none is expected to beat the best if repeated; give others"
_TURNS = 4
WORTH_REPEATING = 0.05
"""The least chance that a run which has been made beats the best known value and the rest of its batch."""
_JITTER = 1e-3
"""Correlations come from a finite number of paths, and must not be trusted to more than this."""

Losses = Callable[[list[int]], np.ndarray]
"""A function from the candidates chosen so far to the loss that would be left if each other were added."""


class Choice(NamedTuple):
    places: list[int]
    """The indices of the chosen candidates, with the most useful first."""
    gains: np.ndarray
    """What each chosen candidate adds to the ones before it."""


def most_informative(paths: np.ndarray, count: int) -> Choice:
    """The candidates whose measurement leaves the least error at all of them. A gain is a share of today's error.

    `paths` is [paths, candidates, outputs]. Their ranks give a correlation that a wild path can't upset, and a
    measurement is taken to narrow the others as it would if they were Gaussian. Each output counts equally.
    """
    spreads = np.abs(paths - np.median(paths, 0)).mean(0)
    weights = (spreads / spreads.sum(0).clip(1e-300)).T / paths.shape[-1]
    scores = ndtri(scipy.stats.rankdata(paths, axis=0) / (len(paths) + 1)).transpose(2, 1, 0)
    scores -= scores.mean(-1, keepdims=True)
    scores /= np.linalg.norm(scores, axis=-1, keepdims=True).clip(1e-12)
    correlations = scores @ scores.transpose(0, 2, 1)

    def losses(chosen: list[int]) -> np.ndarray:
        total = np.zeros(paths.shape[1])
        for correlation, weight in zip(correlations, weights, strict=True):
            among = correlation[np.ix_(chosen, chosen)] + _JITTER * np.eye(len(chosen))
            left = correlation - correlation[:, chosen] @ np.linalg.solve(among, correlation[chosen])
            variances = left.diagonal().clip(0)
            total += weight @ np.sqrt((variances[:, None] - left**2 / (variances + _JITTER)).clip(0))
        return total

    return best_batch(losses, paths.shape[1], count, weights.sum())


def best_batch(losses: Losses, candidates: int, count: int, loss_before: float) -> Choice:
    chosen = _greedily(losses, np.arange(candidates), count, loss_before).places
    # The first to be chosen is the middle, which is seldom right once it has company. So each gets more turns.
    for _ in range(_TURNS if len(chosen) > 1 else 0):
        before = set(chosen)
        for _ in range(len(chosen)):
            chosen = chosen[1:]
            chosen.append(_best(losses(chosen), np.setdiff1d(np.arange(candidates), chosen)))
        if set(chosen) == before:
            break
    return _greedily(losses, np.array(chosen), count, loss_before)


def most_promising(paths: np.ndarray, best_known: float, count: int, is_measured: np.ndarray) -> Choice:
    """The candidates whose greatest value is expected to pass `best_known` by most. A gain is that improvement.

    `paths` is [paths, candidates]. With nothing known, `best_known` is −∞, and a gain counts from the lowest mean.
    A candidate that `is_measured` already is chosen only if it has a fair chance, so there may be fewer than `count`.
    Campaigns rank by `ImprovementGrid`, on exact marginals, since they have thousands of runs and several goals.
    """
    start = best_known if np.isfinite(best_known) else paths.mean(0).min()

    def losses(chosen: list[int]) -> np.ndarray:
        so_far = paths[:, chosen].max(1, keepdims=True, initial=-np.inf)
        highest = np.maximum(paths, so_far)
        is_futile = is_measured & ((paths > so_far.clip(min=start)).mean(0) < WORTH_REPEATING)
        # Where no path passes the best, the highest values still tell the candidates apart.
        gains = (highest.clip(min=start) - start).mean(0) + 1e-9 * (highest.mean(0) + 1e-3 * paths.mean(0) - start)
        return np.where(is_futile, np.inf, -gains)

    places = _greedily(losses, np.arange(paths.shape[1]), count, 0).places
    improvements = (np.maximum.accumulate(paths[:, places], 1).clip(min=start) - start).mean(0)
    return Choice(places, np.diff(improvements, prepend=0))


def _greedily(losses: Losses, allowed: np.ndarray, count: int, loss_before: float) -> Choice:
    chosen: list[int] = []
    left = [loss_before]
    for _ in range(min(count, len(allowed))):
        found = losses(chosen)
        if np.isinf(found[best := _best(found, np.setdiff1d(allowed, chosen))]):
            break
        chosen.append(best)
        left.append(found[best])
    return Choice(chosen, -np.diff(left))


def _best(losses: np.ndarray, allowed: np.ndarray) -> int:
    return int(allowed[losses[allowed].argmin()])
