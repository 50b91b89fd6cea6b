"""Zeros that say nothing of demand: those before a launch, and runs of them while a product was out of stock."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from renyinp.applied.inputs.outliers.outlier_checks import Circumstances

_LEAST_WHOLE_SALES = 3
_LEAST_MISSED = 20
"""Whole sales can be 0 by chance, so a run must have missed this many, at the pace of a slow step."""
_LEAST_SALES = 6
_LEAST_SHARE = 0.25
"""Where sales aren't whole numbers, nine in ten must be at least this share of their median."""
_LEAST_BEFORE_A_LAUNCH = 3
_LEAST_RUN = 2
_VALUES_A_RUN = 25
_MOST_OUT_OF_STOCK = 0.25
_RARE = 0.05


class Idle(NamedTuple):
    ended: np.ndarray
    going_on: np.ndarray
    """The zeros at a series' end. They may mean that the product has ended, so they stay."""


def idle_zeros(values: np.ndarray, circumstances: Circumstances) -> Idle:
    """The idle zeros among values in order of time. A run that a season or an input explains is real.

    >>> sales = 200 + np.arange(60.0) % 7
    >>> sales[:9], sales[20:23], sales[-2:] = 0, 0, 0
    >>> found = idle_zeros(sales, Circumstances(np.zeros(60, int), np.arange(60.0)[:, None]))
    >>> [np.flatnonzero(each).tolist() for each in found]
    [[0, 1, 2, 3, 4, 5, 6, 7, 8, 20, 21, 22], [58, 59]]
    """
    found = Idle(np.zeros(len(values), bool), np.zeros(len(values), bool))
    series = circumstances.series
    has_zeros = np.bincount(series, values == 0)[series] >= _LEAST_RUN
    known = np.flatnonzero(has_zeros & ~np.isnan(values))
    for places in pd.Series(known).groupby(series[known]).indices.values():
        if np.isfinite(shortest := _shortest_idle_run(values[rows := known[places]])):
            for run in _idle_runs(values, circumstances, rows):
                (found.going_on if run[-1] == rows[-1] else found.ended)[run] = len(run) >= shortest
    return found


def _idle_runs(values: np.ndarray, circumstances: Circumstances, rows: np.ndarray) -> list[np.ndarray]:
    """The runs of zeros that may be idle, among the known `rows` of one series."""
    edges = np.flatnonzero(np.diff(values[rows] == 0, prepend=False, append=False))
    runs = [rows[start:stop] for start, stop in edges.reshape(-1, 2)]
    later = [run for run in runs if run[0] > rows[0]]
    is_a_launch = len(later) < len(runs) and len(runs[0]) >= _LEAST_BEFORE_A_LAUNCH
    is_a_launch = is_a_launch and all(len(runs[0]) > 2 * len(run) for run in later)
    launched = rows[len(runs[0]) :] if is_a_launch else rows
    ended = [run for run in later if run[-1] < rows[-1]]
    if sum(map(len, ended)) > _MOST_OUT_OF_STOCK * len(launched):
        return []
    idle = runs[:1] if is_a_launch else []
    if len(ended) <= 1 + len(launched) / _VALUES_A_RUN:
        idle += [run for run in later if len(run) >= _LEAST_RUN and not _is_real(values, circumstances, run, launched)]
    return idle


def _shortest_idle_run(values: np.ndarray) -> float:
    """The fewest zeros in a row that chance can't explain. It is infinite for amounts that often come near 0."""
    sales = values[values > 0]
    # A few sales can't show how often a series comes near 0, unless it has sold at every step since the first.
    is_just_launched = _LEAST_RUN <= len(sales) < _LEAST_SALES and values[-len(sales) :].all()
    if (len(sales) < _LEAST_WHOLE_SALES and not is_just_launched) or values.min() < 0:
        return np.inf
    low, median = np.quantile(sales, [0.1, 0.5])
    if (sales % 1).any():
        is_steady = len(sales) >= _LEAST_SALES and low >= _LEAST_SHARE * median
        return _LEAST_RUN if is_steady or is_just_launched else np.inf
    return float(_LEAST_MISSED / low)


def _is_real(values: np.ndarray, circumstances: Circumstances, run: np.ndarray, rows: np.ndarray) -> bool:
    """Whether the same times of the seasons on either side are mostly 0 too, or an input is unusual all through it."""
    times = circumstances.places[:, 0]
    half_a_step = np.diff(times[rows]).min() / 2
    for season in (each for each in circumstances.seasons if each > np.ptp(times[run]) + 3 * half_a_step):
        distances = np.abs(np.abs(times[rows] - times[run].mean()) - season)
        if len(alike := values[rows[distances <= np.ptp(times[run]) / 2 + half_a_step]]) and (alike == 0).mean() > 0.5:
            return True
    if circumstances.inputs is None:
        return False
    low, high = np.quantile(np.nan_to_num(circumstances.inputs(rows[values[rows] > 0])), [_RARE, 1 - _RARE], axis=0)
    inputs = circumstances.inputs(run)
    return bool(((inputs < low) | (inputs > high)).all(0).any())
