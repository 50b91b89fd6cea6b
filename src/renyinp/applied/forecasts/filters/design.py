"""The columns on which a series is regressed: waves for its smooth cycles, and its further inputs with their bends."""

from collections.abc import Sequence

import numpy as np
import scipy

from renyinp.applied.forecasts.filters.histories import History

_WAVES = 6
_FINE_PERIOD = 24
_MOST_COLUMNS = 200
_DAILY_WAVES = 3
_LAG_IN_DAYS = 1 / 6
_BENDS = (0.25, 0.5, 0.75, 0.92)
_LEAST_PIECE = 0.1
_MANY_VALUES = 100
"""Past a bend there must be this share of an input's range, or so many values. A shorter piece has any slope."""
REACH = 0.5
_OUTER_PART = 1 / 3
"""An effect goes on for half an input's range beyond it, at the slope that it has over the outer third."""
_FARTHEST = 3


def smooth_periods(history: History) -> list[float]:
    """The periods that are no whole number of steps. Fixed positions would blur them, so they get waves."""
    return [period for period in history.periods if period % 1]


def is_fine(history: History) -> bool:
    """Whether the first season is a whole number of steps and a long one, as a day of hours is."""
    return bool(history.periods) and history.periods[0] >= _FINE_PERIOD and not history.periods[0] % 1


def cycle_columns(history: History, steps: np.ndarray) -> list[np.ndarray]:
    return _waves(steps, smooth_periods(history), _WAVES)


def input_columns(history: History, inputs: np.ndarray, steps: np.ndarray, may_bend: bool) -> list[np.ndarray]:
    """The inputs' columns. In a long history with many steps a day, an effect may also lag and vary by hour."""
    known = np.flatnonzero(~np.isnan(history.y))
    filled = [_filled(column, known, len(steps)) for column in inputs.T if _range(column[known]) > 0]
    if not may_bend:
        return filled
    columns = [bent for column in filled for bent in _bent(column, known)]
    if is_fine(history):
        period = history.periods[0]
        kept = 0.5 ** (1 / (_LAG_IN_DAYS * period))
        lagging = [column[0] + scipy.signal.lfilter([1 - kept], [1, -kept], column - column[0]) for column in filled]
        richer = columns + [bent for column in lagging for bent in _bent(column, known)]
        richer += [
            (column - column[known].mean()) * wave
            for column in richer
            for wave in _waves(steps, [period], _DAILY_WAVES)
        ]
        if len(richer) <= min(_MOST_COLUMNS, len(known) / 10):
            return richer
    return columns


def novelty(past: np.ndarray, future: np.ndarray) -> np.ndarray:
    """How far each future input lies outside the range of the past, in such ranges. It is 1 for a first change.

    >>> novelty(np.array([[4.0, 0], [6, 0]]), np.array([[5.0, 0], [7, 1]])).tolist()
    [[0.0, 0.0], [0.5, 1.0]]
    """
    low = np.fmin.reduce(past)
    high = np.fmax.reduce(past)
    beyond = np.nan_to_num(np.maximum(low - future, future - high)).clip(0)
    return np.divide(beyond, high - low, out=np.sign(beyond), where=high > low).clip(max=_FARTHEST)


def reliance_on_single_steps(
    columns: Sequence[np.ndarray], known: np.ndarray, asked: np.ndarray, effects: np.ndarray
) -> np.ndarray:
    """How much of the effect at each asked step rests on known steps that the columns fit exactly, with no residual.

    >>> once, often = np.array([0, 0, 0, 0, 1, 1.0]), np.array([0, 1, 1, 1, 1, 1.0])
    >>> [reliance_on_single_steps([on], np.arange(5), np.array([5]), 8 * on).round(2).item() for on in (once, often)]
    [8.0, 1.0]
    """
    inputs = np.column_stack(columns)
    design = np.column_stack([np.ones(len(inputs)), (inputs - inputs.mean(0)) / inputs.std(0)])
    inverse = np.linalg.pinv(design[known])
    leverages = (design[known] * inverse.T).sum(1)
    influences = (design[asked] @ inverse).clip(-1, 1)
    return np.linalg.norm(influences * leverages * effects[known], axis=1)


def _waves(steps: np.ndarray, periods: Sequence[float], count: int) -> list[np.ndarray]:
    angles = [
        2 * np.pi * turns * steps / period for period in periods for turns in range(1, count + 1) if 2 * turns < period
    ]
    return [wave(angle) for angle in angles for wave in (np.cos, np.sin)]


def _range(values: np.ndarray) -> float:
    return float(np.fmax.reduce(values) - np.fmin.reduce(values))


def _filled(column: np.ndarray, known: np.ndarray, length: int) -> np.ndarray:
    """The input with its blanks interpolated, and clipped where it goes far beyond the values of the past."""
    given = np.flatnonzero(~np.isnan(column))
    reach = REACH * _range(column[known])
    values = np.interp(np.arange(length), given, column[given])
    return values.clip(np.nanmin(column[known]) - reach, np.nanmax(column[known]) + reach)


def _bent(column: np.ndarray, known: np.ndarray) -> list[np.ndarray]:
    """An input and hinges at some of its quantiles, as demand bends with temperature."""
    seen = column[known]
    if len(seen) <= 100 or len(np.unique(seen)) <= 10:
        return [column]
    low = seen.min()
    high = seen.max()
    outer = _OUTER_PART * (high - low)
    columns = [column]
    for bend in np.unique(np.quantile(seen, _BENDS)):
        is_long = min(bend - low, high - bend) >= _LEAST_PIECE * (high - low)
        if is_long or min((seen < bend).sum(), (seen > bend).sum()) >= _MANY_VALUES:
            share_below, share_above = np.clip([(low + outer - bend) / outer, (high - bend) / outer], 0, 1)
            beyond = share_below * (column - low).clip(max=0) + share_above * (column - high).clip(0)
            columns.append((column.clip(low, high) - bend).clip(0) + beyond)
    return columns
