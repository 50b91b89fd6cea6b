"""Zeros that are no demand: those before a launch, and runs of them while a product was out of stock."""

import numpy as np

from renyinp.experts.smoothing.histories import History

_LEAST_SALES = 6
_NEVER_NEAR_0 = 0.25
"""Nine in ten of the other values must be at least this share of their median."""
_LEAST_WHOLE_MEDIAN = 10
_LEAST_BEFORE_A_LAUNCH = 3
_LEAST_RUN = 2
_VALUES_A_RUN = 25
_MOST_OUT_OF_STOCK = 0.2
_USUAL_SEASONS = (4, 7, 12, 24, 52, 365)
_RARE = 0.05


def idle_steps(history: History) -> np.ndarray:
    """A run that comes again with a season, that an input explains, or that hasn't ended, is as real as any value.

    >>> sales = 200 + np.arange(40.0) % 7
    >>> sales[:4], sales[20:23], sales[-2:] = 0, 0, 0
    >>> sales[:9] = 0
    >>> np.flatnonzero(idle_steps(History(sales))).tolist()
    [0, 1, 2, 3, 4, 5, 6, 7, 8, 20, 21, 22]
    """
    y = history.y
    is_idle = np.zeros(len(y), bool)
    if history.may_be_negative or (y == 0).sum() < _LEAST_RUN or not _stays_clear_of_0(y):
        return is_idle
    known = np.flatnonzero(~np.isnan(y))
    edges = np.flatnonzero(np.diff(y[known] == 0, prepend=False, append=False))
    runs = [known[start:stop] for start, stop in edges.reshape(-1, 2)]
    later = [run for run in runs if run[0] > known[0]]
    longest = max(map(len, later), default=0)
    if len(later) < len(runs) and len(runs[0]) >= max(_LEAST_BEFORE_A_LAUNCH, 2 * longest + 1):
        is_idle[runs[0]] = True

    ended = [run for run in later if run[-1] < known[-1]]
    since_the_launch = len(known) - is_idle.sum()
    are_rare = len(ended) <= 1 + since_the_launch / _VALUES_A_RUN
    if are_rare and sum(map(len, ended)) <= _MOST_OUT_OF_STOCK * since_the_launch:
        launched = np.where(is_idle, np.nan, y)
        for run in ended:
            is_idle[run] = (
                len(run) >= _LEAST_RUN and not _comes_again(launched, run) and not _is_explained(history, run)
            )
    return is_idle


def _stays_clear_of_0(y: np.ndarray) -> bool:
    sales = y[y > 0]
    if len(sales) < _LEAST_SALES or np.nanmin(y) < 0:
        return False
    low, median = np.quantile(sales, [0.1, 0.5])
    return bool(low >= _NEVER_NEAR_0 * median and (median >= _LEAST_WHOLE_MEDIAN or (sales % 1).any()))


def _comes_again(y: np.ndarray, run: np.ndarray) -> bool:
    """Whether the same steps of the seasons on either side are mostly 0 too."""
    for season in (each for each in _USUAL_SEASONS if each > len(run)):
        steps = np.concatenate([run - season, run + season])
        values = y[steps[(steps >= 0) & (steps < len(y))]]
        if (values == 0).sum() > (values > 0).sum():
            return True
    return False


def _is_explained(history: History, run: np.ndarray) -> bool:
    """Whether an input, such as a flag for being shut, is unusual all through the run."""
    if history.inputs is None:
        return False
    usual = np.nan_to_num(history.inputs[history.y > 0])
    low, high = np.quantile(usual, [_RARE, 1 - _RARE], axis=0)
    return bool(((history.inputs[run] < low) | (history.inputs[run] > high)).any(1).all())
