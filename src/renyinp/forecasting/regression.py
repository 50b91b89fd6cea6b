"""The effect of further inputs, such as a price, and of a smooth yearly cycle. It is taken out before filtering."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from renyinp.forecasting.decomposition import decompose
from renyinp.forecasting.histories import Histories, History

_WAVES = 6
_FINE_PERIOD, _MOST_COLUMNS = 24, 200
_FINE_VALUES = 4000
"""An effect changes over the year, so where a day has many steps it is learned from this many of the latest."""
_DAILY_WAVES, _LAG_IN_DAYS = 3, 1 / 6
_BENDS = (0.25, 0.5, 0.75, 0.92)
_PENALTIES = 10.0 ** np.arange(-4, 3.1, 0.5)
_SMOOTHING, _FINE_SMOOTHING = (0.0, 0.6, 0.9, 0.98), (0.95,)
"""Where a day has many steps, the change in one step shows too little of a slow effect."""


class Effect(NamedTuple):
    """On each scale, as [scales, steps] and [scales, leads]."""

    past: np.ndarray
    future: np.ndarray
    leverage: float


def has_effects(history: History) -> bool:
    return history.inputs is not None or bool(_smooth_periods(history))


def effect_of(history: History, values: np.ndarray, leads: np.ndarray, future_inputs: np.ndarray | None) -> Effect:
    """`values` are the history's on both scales. Ridge regression, on what the season and the recent level leave."""
    known, steps = ~np.isnan(history.y), np.arange(1 - len(history.y), leads.max() + 1)
    columns = _waves(steps, _smooth_periods(history), _WAVES)
    if history.inputs is not None and future_inputs is not None:
        columns += _of_inputs(history, np.vstack([history.inputs, future_inputs])[: len(steps)], steps)
    if not columns:
        return Effect(np.zeros_like(values), np.zeros((len(values), len(leads))), 0.0)
    design = np.array(columns)
    past = design[:, : len(known)]
    design = (design - past[:, known].mean(1, keepdims=True)) / past[:, known].std(1, keepdims=True).clip(1e-9)

    rows = np.vstack([values, np.where(known, design[:, : len(known)], np.nan)])
    if _is_fine(history):
        rows = rows[:, np.flatnonzero(known)[-_FINE_VALUES:][0] :]
    rows = _without_short_seasons(history, rows)
    smoothing = _FINE_SMOOTHING if _is_fine(history) else _SMOOTHING
    fits = [_best_fit(target, rows[len(values) :], smoothing) for target in rows[: len(values)]]
    past, future = np.hsplit(np.array([weights for weights, _ in fits]) @ design, [len(known)])
    return Effect(past, future[:, leads - 1], max(leverage for _, leverage in fits))


def _smooth_periods(history: History) -> list[float]:
    """The steps never fall on the same places in such a cycle again, so its positions alone would blur it."""
    return [period for period in history.periods if period % 1]


def _is_fine(history: History) -> bool:
    return bool(history.periods) and history.periods[0] >= _FINE_PERIOD and not history.periods[0] % 1


def _waves(steps: np.ndarray, periods: Sequence[float], count: int) -> list[np.ndarray]:
    angles = [
        2 * np.pi * turns * steps / period for period in periods for turns in range(1, count + 1) if 2 * turns < period
    ]
    return [wave(angle) for angle in angles for wave in (np.cos, np.sin)]


def _of_inputs(history: History, inputs: np.ndarray, steps: np.ndarray) -> list[np.ndarray]:
    """Where a day has many steps and the history is long, an effect may lag, and differ by the time of day."""
    known = np.flatnonzero(~np.isnan(history.y))
    filled = [
        _filled(column, known, len(steps))
        for column in inputs.T
        if len(np.unique(column[known][~np.isnan(column[known])])) > 1
    ]
    columns = [bent for column in filled for bent in _bent(column, known)]
    if _is_fine(history):
        period = history.periods[0]
        kept = 0.5 ** (1 / (_LAG_IN_DAYS * period))
        lagging = [column[0] + lfilter([1 - kept], [1, -kept], column - column[0]) for column in filled]
        richer = columns + [bent for column in lagging for bent in _bent(column, known)]
        richer += [
            (column - column[known].mean()) * wave
            for column in richer
            for wave in _waves(steps, [period], _DAILY_WAVES)
        ]
        if len(richer) <= min(_MOST_COLUMNS, len(known) / 10):
            return richer
    return columns


def _filled(column: np.ndarray, known: np.ndarray, length: int) -> np.ndarray:
    """A blank lies between its neighbours. Far beyond the values of the past, nothing says that an effect goes on."""
    given, low, high = np.flatnonzero(~np.isnan(column)), np.nanmin(column[known]), np.nanmax(column[known])
    return np.interp(np.arange(length), given, column[given]).clip(low - (high - low) / 2, high + (high - low) / 2)


def _bent(column: np.ndarray, known: np.ndarray) -> list[np.ndarray]:
    """An input and hinges at some of its quantiles, as demand bends with temperature."""
    seen = column[known]
    if len(seen) <= 100 or len(np.unique(seen)) <= 10:
        return [column]
    bends: np.ndarray = np.unique(np.quantile(seen, _BENDS))
    return [column, *((column - bend).clip(0) for bend in bends if seen.min() < bend < seen.max())]


def _without_short_seasons(history: History, rows: np.ndarray) -> np.ndarray:
    """The known steps of each row. With the shorter season gone from them all, an input can't take its credit."""
    periods = [period for period in history.periods if period not in _smooth_periods(history)][:1]
    histories = Histories(rows, np.tile(periods, (len(rows), 1)), np.zeros(len(rows), int))
    positions = histories.positions(histories.steps)
    found = decompose(histories, positions)
    for season, places in zip(found.seasons, positions, strict=True):
        rows = rows - np.take_along_axis(season.pattern, places, 1)
    return (rows - found.slope[:, None] * histories.steps)[:, ~np.isnan(rows[0])]


def _best_fit(target: np.ndarray, columns: np.ndarray, smoothing: Sequence[float]) -> tuple[np.ndarray, float]:
    """The weights and their leverage, under the likeliest penalty and the likeliest account of the wandering level.

    Each account subtracts a smoothed past from every row, which leaves errors that are nearly independent.
    """
    rows, best = np.vstack([target, columns]), (-np.inf, np.zeros(len(columns)), 0.0)
    for kept in smoothing:
        start = rows[:, : max(1, round(1 / (1 - kept)))].mean(1, keepdims=True)
        errors = lfilter([1, -1], [1, -kept], rows - start)[:, 1:]
        wanted = errors[0]
        count, spread = errors.shape[1], (wanted @ wanted) + 1e-12
        eigenvalues, directions = np.linalg.eigh(errors[1:] @ errors[1:].T)
        eigenvalues, along = eigenvalues.clip(0), directions.T @ (errors[1:] @ wanted)
        # Errors that follow one another are worth fewer independent ones.
        plain = wanted - (directions @ (along / (eigenvalues + count * _PENALTIES[0]))) @ errors[1:]
        alike = np.clip(plain[1:] @ plain[:-1] / (plain @ plain + 1e-12), 0, 0.9) if len(smoothing) == 1 else 0
        worth = count * (1 - alike) / (1 + alike)
        for penalty in count * _PENALTIES:
            left = max(spread - (along**2 / (eigenvalues + penalty)).sum(), 1e-9 * spread)
            evidence = -worth / 2 * np.log(left) - np.log1p(eigenvalues / penalty).sum() / 2
            if evidence > best[0]:
                leverage = (eigenvalues / (eigenvalues + penalty)).sum() / worth
                best = evidence, directions @ (along / (eigenvalues + penalty)), min(leverage, 0.5)
    return best[1:]
