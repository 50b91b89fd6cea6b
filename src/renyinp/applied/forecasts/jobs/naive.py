"""The forecasts that need no model."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from renyinp.applied.forecasts.filters.counts import are_small_counts
from renyinp.applied.forecasts.filters.forecasts import Question
from renyinp.applied.forecasts.filters.histories import History


class Normal(NamedTuple):
    mean: np.ndarray
    std: np.ndarray

    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        """The quantiles, as [levels, leads]."""
        return self.mean + ndtri(levels)[:, None] * self.std


class Sampled(NamedTuple):
    values: np.ndarray
    """Equally likely values, as [values, leads], padded with NaN."""

    @property
    def mean(self) -> np.ndarray:
        return np.nanmean(self.values, 0)

    @property
    def std(self) -> np.ndarray:
        return np.nanstd(self.values, 0)

    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        places = np.ceil(levels[:, None] * np.isfinite(self.values).sum(0)).astype(int) - 1
        return np.take_along_axis(np.sort(self.values, 0), places, 0)


NaiveMethod = Callable[[Question], Normal | Sampled]
"""A baseline, which forecasts a question whose leads are whole numbers."""
Naive = Mapping[str, NaiveMethod]
_LATEST = 1000
_LEAST_FOR_A_LEVEL = 8
_RIDGE = 1.0


def season_of(history: History) -> int:
    """The shortest season in whole steps, or 1 if there is none, when seasonal naive is the last value again."""
    return round(history.periods[0]) if history.periods else 1


def scale_of(history: History) -> float:
    """Seasonal naive's mean error within the history, which MASE divides by. It is NaN where that is 0."""
    errors = _seasonal_changes(history)
    return float(np.abs(errors).mean()) if errors.any() else np.nan


def seasonal_naive(question: Question) -> Normal:
    """The last season again. Where that lacks a value, an earlier season gives it, or else the last value does."""
    history, leads, _ = question
    season = season_of(history)
    steps = np.arange(1 - len(history.y), 1)
    known = ~np.isnan(history.y)
    latest = np.full(season, history.y[-1])
    positions, last_of_each = np.unique((steps[known] % season)[::-1], return_index=True)
    latest[positions] = history.y[known][::-1][last_of_each]
    return Normal(latest[leads % season], _rms(_seasonal_changes(history)) * np.sqrt((leads - 1) // season + 1))


def drift(question: Question) -> Normal:
    """A straight line through the first and the last values."""
    history, leads, _ = question
    y = history.y
    slope = (y[-1] - y[0]) / (len(y) - 1)
    changes = np.diff(y)
    std = _rms(changes[~np.isnan(changes)] - slope) * np.sqrt(leads * (1 + leads / (len(y) - 1)))
    return Normal(y[-1] + slope * leads, std)


def persistence(question: Question) -> Normal:
    """The last value again, with the errors that this has had at each lead."""
    history, leads, _ = question
    y = history.y
    changes = {lead: y[lead:] - y[:-lead] for lead in np.unique(leads.clip(max=len(y) // 2)).tolist()}
    stds = [_rms(changes[lead][~np.isnan(changes[lead])]) for lead in leads.clip(max=len(y) // 2)]
    return Normal(np.full(len(leads), y[-1]), np.array(stds))


def seasonal_mean(question: Question) -> Normal:
    """The mean at each position of the season, or of all the values where there is none."""
    history, leads, _ = question
    season = season_of(history)
    known = ~np.isnan(history.y)
    positions = np.arange(1 - len(known), 1)[known] % season
    values = history.y[known]
    counts = np.bincount(positions, minlength=season)
    means = np.where(counts > 0, np.bincount(positions, values, season) / counts.clip(1), values.mean())
    freedom = len(values) - (counts > 0).sum()
    std = np.sqrt(np.square(values - means[positions]).sum() / freedom) if freedom else values.std()
    return Normal(means[leads % season], std * np.sqrt(1 + 1 / counts[leads % season].clip(1)))


def regression(question: Question) -> Sampled:
    """Ridge regression on the inputs and the season, of the logarithm if there is one.

    The forecast goes on from the latest level, with the errors that past values had about their levels.
    """
    history, leads, future = question
    assert history.inputs is not None and future is not None
    steps = np.flatnonzero(~np.isnan(history.y))[-_LATEST:]
    inputs = np.vstack([history.inputs[steps], future[(leads - 1).clip(max=len(future) - 1)]])
    past = inputs[: len(steps)]
    inputs = np.nan_to_num(inputs - np.nansum(past, 0) / np.isfinite(past).sum(0).clip(1))
    spreads = inputs[: len(steps)].std(0)
    # A holiday's flag keeps its size, so that the penalty holds back one that has seldom come.
    spreads[len(spreads) - history.holidays :] = 1
    design = (inputs / np.where(spreads > 0, spreads, np.inf)).clip(-5, 5)
    if (season := season_of(history)) <= len(steps) / 3:
        positions = np.append(steps, len(history.y) - 1 + leads) % season
        design = np.hstack([design, 10 * np.eye(season)[positions]])
    known, asked = np.split(design - design[: len(steps)].mean(0), [len(steps)])
    is_positive = history.y[steps].min() > 0
    y = np.log(history.y[steps]) if is_positive else history.y[steps]
    weights = np.linalg.solve(known.T @ known + _RIDGE * np.eye(known.shape[1]), known.T @ y)
    left = y - known @ weights
    latest = np.ones(max(season, _LEAST_FOR_A_LEVEL))
    levels = (np.convolve(left, latest) / np.convolve(np.ones(len(left)), latest))[: len(left)]
    values = asked @ weights + levels[-1] + (left[1:] - levels[:-1])[:, None]
    return Sampled(np.exp(values) if is_positive else values)


def constant_rate(question: Question) -> Sampled:
    """A forecast of each past value, as often as it has come."""
    return Sampled(question.history.y[-_LATEST:, None].repeat(len(question.leads), 1))


def seasonal_rate(question: Question) -> Sampled:
    """A forecast of the past values at the same position of the season, or of all if that has had none."""
    values = constant_rate(question).values
    is_alike = (np.arange(1 - len(values), 1)[:, None] - question.leads) % season_of(question.history) == 0
    return Sampled(np.where(is_alike | ~(is_alike & ~np.isnan(values)).any(0), values, np.nan))


def suited(naive: Naive, questions: Sequence[Question], has_levels: bool) -> Naive:
    if has_levels:
        return {"constant rate": constant_rate, "seasonal rate": seasonal_rate}
    found = dict(naive)
    if any(are_small_counts(question.history.y) for question in questions):
        found["constant rate"] = constant_rate
    if naive is FOR_SERIES and questions[0].inputs is not None:
        found["regression"] = regression
    return found


FOR_SERIES: Naive = {"seasonal naive": seasonal_naive, "drift": drift}
FOR_STATIONS: Naive = {"persistence": persistence, "seasonal mean": seasonal_mean}


def _seasonal_changes(history: History) -> np.ndarray:
    changes = history.y[season_of(history) :] - history.y[: -season_of(history)]
    return changes[~np.isnan(changes)]


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2))) if len(values) else 0.0
