"""The forecasts that need no model."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from renyinp.experts.smoothing.histories import History


class Normal(NamedTuple):
    mean: np.ndarray
    std: np.ndarray


def season_of(history: History) -> int:
    """The shortest season in whole steps, or 1 if there is none, when seasonal naive is the last value again."""
    return round(history.periods[0]) if history.periods else 1


def scale_of(history: History) -> float:
    """Seasonal naive's mean error within the history, which MASE divides by. It is NaN where that is 0."""
    errors = _seasonal_changes(history)
    return float(np.abs(errors).mean()) if errors.any() else np.nan


def seasonal_naive(history: History, leads: np.ndarray) -> Normal:
    """Where the last season lacks a value, an earlier season gives it, or else the last value does."""
    season = season_of(history)
    steps = np.arange(1 - len(history.y), 1)
    known = ~np.isnan(history.y)
    latest = np.full(season, history.y[-1])
    positions, last_of_each = np.unique((steps[known] % season)[::-1], return_index=True)
    latest[positions] = history.y[known][::-1][last_of_each]
    return Normal(latest[leads % season], _rms(_seasonal_changes(history)) * np.sqrt((leads - 1) // season + 1))


def drift(history: History, leads: np.ndarray) -> Normal:
    """A straight line through the first and the last values."""
    y = history.y
    slope = (y[-1] - y[0]) / (len(y) - 1)
    changes = np.diff(y)
    std = _rms(changes[~np.isnan(changes)] - slope) * np.sqrt(leads * (1 + leads / (len(y) - 1)))
    return Normal(y[-1] + slope * leads, std)


def persistence(history: History, leads: np.ndarray) -> Normal:
    """The last value again, with the errors that this has had at each lead."""
    y = history.y
    changes = {lead: y[lead:] - y[:-lead] for lead in np.unique(leads.clip(max=len(y) // 2)).tolist()}
    stds = [_rms(changes[lead][~np.isnan(changes[lead])]) for lead in leads.clip(max=len(y) // 2)]
    return Normal(np.full(len(leads), y[-1]), np.array(stds))


def seasonal_mean(history: History, leads: np.ndarray) -> Normal:
    """The mean at each position of the season, or of all the values where there is none."""
    season = season_of(history)
    known = ~np.isnan(history.y)
    positions = np.arange(1 - len(known), 1)[known] % season
    values = history.y[known]
    counts = np.bincount(positions, minlength=season)
    means = np.where(counts > 0, np.bincount(positions, values, season) / counts.clip(1), values.mean())
    freedom = len(values) - (counts > 0).sum()
    std = np.sqrt(np.square(values - means[positions]).sum() / freedom) if freedom else values.std()
    return Normal(means[leads % season], std * np.sqrt(1 + 1 / counts[leads % season].clip(1)))


Naive = Mapping[str, Callable[[History, np.ndarray], Normal]]
FOR_SERIES: Naive = {"seasonal naive": seasonal_naive, "drift": drift}
FOR_STATIONS: Naive = {"persistence": persistence, "seasonal mean": seasonal_mean}


def _seasonal_changes(history: History) -> np.ndarray:
    changes = history.y[season_of(history) :] - history.y[: -season_of(history)]
    return changes[~np.isnan(changes)]


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2))) if len(values) else 0.0
