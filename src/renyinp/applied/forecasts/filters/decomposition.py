"""A rough decomposition of each series into a slope and its seasons, from which the filters start."""

from typing import NamedTuple

import numpy as np

from renyinp.applied.forecasts.filters.histories import Histories

_SPREAD_PRIOR = 8
"""How many ordinary values a position's own spread is mixed with."""


class Season(NamedTuple):
    pattern: np.ndarray
    """What the season adds at each position, as [series, positions]."""
    strength: np.ndarray
    """The share of the pattern that isn't noise. The pattern has been shrunk to it."""
    leverage: np.ndarray
    """How much of each value's noise the pattern has absorbed, which makes past errors look too small."""
    spread: np.ndarray
    """How noisy each position is, beside the others."""


class Decomposition(NamedTuple):
    slope: np.ndarray
    seasons: list[Season]


def decompose(histories: Histories, positions: np.ndarray) -> Decomposition:
    left = histories.y - slope_of(histories.y)[:, None] * histories.steps
    seasons = []
    for periods, places in zip(histories.periods.T, positions, strict=True):
        seasons.append(_season(left - _moving_mean(left, periods.round().astype(int)), places, periods))
        left = left - np.take_along_axis(seasons[-1].pattern, places, 1)
    return Decomposition(slope_of(histories.y) + slope_of(left), seasons)


def slope_of(y: np.ndarray) -> np.ndarray:
    """The slope of each row's least-squares line."""
    steps = np.where(np.isnan(y), np.nan, np.arange(y.shape[1]))
    steps -= np.nanmean(steps, 1, keepdims=True)
    return np.nansum(steps * y, 1) / np.nansum(steps**2, 1).clip(1e-9)


def _moving_mean(y: np.ndarray, window: np.ndarray) -> np.ndarray:
    """A moving mean. Near either end its window stays whole, and so off centre, to span a full season."""
    known = ~np.isnan(y)
    length = y.shape[1]
    totals, counts = (np.pad(values.cumsum(1), ((0, 0), (1, 0))) for values in (np.nan_to_num(y), known))
    first = known.argmax(1)[:, None]
    window = window[:, None]
    start = np.maximum(np.minimum(np.arange(length) - window // 2, length - window), first)
    stop = np.minimum(start + window, length)

    def within(running: np.ndarray) -> np.ndarray:
        return np.take_along_axis(running, stop, 1) - np.take_along_axis(running, start, 1)

    return within(totals) / within(counts).clip(1)


def _season(departures: np.ndarray, places: np.ndarray, periods: np.ndarray) -> Season:
    """The mean departure at each position, shrunk as James and Stein would."""
    known = ~np.isnan(departures)
    size = int(np.ceil(periods.max()))
    cells = (places + size * np.arange(len(places))[:, None])[known]

    def totals(values: np.ndarray) -> np.ndarray:
        return np.bincount(cells, values[known], len(places) * size).reshape(-1, size)

    counts = totals(known)
    means = totals(departures) / counts.clip(1)
    values = counts.sum(1)
    filled = (counts > 0).sum(1)
    errors = np.abs(departures - np.take_along_axis(means, places, 1))
    noise = np.nansum(errors**2, 1) / (values - filled).clip(1)
    signal = (counts * means**2).sum(1) / (filled - 1).clip(1)
    strength = np.where(values > filled + 1, 1 - 0.8 * noise / signal.clip(1e-12), 0).clip(0, 1)
    usual = np.nanmean(errors, 1, keepdims=True).clip(1e-9)
    spread = (totals(errors) / usual + _SPREAD_PRIOR) / (counts + _SPREAD_PRIOR)
    return Season(strength[:, None] * means, strength, (strength * filled / values).clip(max=0.75), spread)
