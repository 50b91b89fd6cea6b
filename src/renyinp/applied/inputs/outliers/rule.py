"""Which values are left out.

A *code*, such as −999, is missing however often it comes. Any other value is suspect only if it is *extreme*: far
beyond all the others on its scale. It is real after all if its circumstances explain it.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from renyinp.applied.inputs.outliers.outlier_checks import Circumstances, OutlierChecks

KEEPING = "--keep-outliers keeps such values"

_NINES = [10.0**digits - 1 for digits in range(3, 13)]
_CODES = np.array(
    [
        *_NINES,
        *(-nines for nines in (99.0, *_NINES)),
        *(sign * nines for sign in (1, -1) for nines in (999.9, 999.99, 9999.9, 9999.99, 99999.9)),
        *(-9.99, -99.9, -99.99),
        # The ends of whole-number types, and the fill values of NetCDF and of climate models.
        *(32767, -32767, -32768, 65535, 2**31 - 1, -(2**31), 1e20, -1e20, 9.96921e36, -3.4028235e38),
    ]
)
_WHOLE_CODES = 1e5
"""Every code from this size up is a whole number."""
_SMALL_CODES = (-1, -9)
_CLEAR_OF_A_SMALL_CODE = 5
_MANY = 50
_RANGES = 3
_LOG_RANGES = 1.25
"""An extreme value lies `_RANGES` ranges beyond the others and, in logarithms, this many of their upper halves."""
_LEAST_VALUES = 12
_LEAST_DISTINCT = 4
_EXTREME_SHARE = 0.02
"""Extreme values are normal for the data if there are more than two of them, and more than this share."""


def typos_in(
    values: np.ndarray, circumstances: Circumstances, by_series: bool, trained: Sequence[float] = ()
) -> np.ndarray:
    """Which values to leave out. Either each series has a scale of its own, or all share one with the `trained` range.

    >>> months = Circumstances(np.zeros(24, int), np.arange(24.0)[:, None], seasons=(12,))
    >>> sales = 100 + np.arange(24.0) % 5
    >>> sales[[11, 23]], sales[[3, 4]] = 500, -999
    >>> np.flatnonzero(typos_in(sales, months, by_series=True)).tolist()
    [3, 4]
    """
    known = np.flatnonzero(~np.isnan(values))
    scales = [
        known[rows] for rows in pd.Series(known).groupby(circumstances.series[known] * by_series).indices.values()
    ]
    is_typo = np.zeros(len(values), bool)
    for rows in scales:
        is_typo[rows] = codes_in(values[rows], trained)

    scales = [rows[~is_typo[rows]] for rows in scales]
    if repeated := [rows[same] for rows in scales for same in _repeated(values[rows], trained, circumstances.may_stop)]:
        checks = OutlierChecks(values, circumstances, scales, np.concatenate(repeated), trained)
        for rows in repeated:
            is_typo[rows] = not checks.explain_a_repeated_value(rows)
        scales = [rows[~is_typo[rows]] for rows in scales]

    if len(extreme := np.concatenate([known[:0], *(rows[_are_extreme(values[rows], trained)] for rows in scales)])):
        # No later value can contradict the newest of a series, which may be the start of a new level.
        is_newest = np.isin(extreme, [rows[-1] for rows in scales if by_series and len(rows)])
        is_typo[extreme] = ~(
            is_newest | OutlierChecks(values, circumstances, scales, extreme, trained).explain(extreme)
        )
    return is_typo


def codes_in(values: np.ndarray, trained: Sequence[float] = ()) -> np.ndarray:
    """Which values are usual codes for a missing one, where no other value comes a third of the way there from 0."""
    least = np.fmin.reduce(values, initial=np.inf)
    most = np.fmax.reduce(values, initial=-np.inf)
    if least >= 0 and most < _NINES[0]:
        return np.zeros(len(values), bool)
    # A float32 holds −99.9 only roughly, but 9998 is not 9999, and −1,000,000,000.5 is not −999,999,999.
    with np.errstate(over="ignore"):
        is_code = np.isin(values.astype(np.float32), _CODES.astype(np.float32))
    is_code &= (np.abs(values) < _WHOLE_CODES) | (values == values.round())
    is_small = np.isin(values, _SMALL_CODES) if least < 0 else is_code[:0]
    if not is_code.any() and is_small.sum() < 2:
        return is_code
    others = np.append(values[~is_code & ~np.isnan(values)], trained)
    if not len(others):
        return is_code & (values < 0)
    is_code &= np.where(values > 0, others.max() < values / 3, others.min() > values / 3)
    clear = others[~np.isin(others, _SMALL_CODES)]
    if is_small.sum() >= 2 and len(clear) and clear.min() >= 0:
        # −1 may be just one more of some small whole numbers.
        is_apart = clear.min() > _CLEAR_OF_A_SMALL_CODE or (len(clear) >= _MANY and (clear % 1).any())
        is_code |= is_small & (is_apart | ((values < -1) & (len(clear) >= _MANY)))
    return is_code


def _repeated(values: np.ndarray, trained: Sequence[float], may_stop: bool) -> list[np.ndarray]:
    """A mask for each extreme value that comes again exactly, and has no other value near it."""
    ordered = np.sort(values)
    if (ordered[1:] != ordered[:-1]).all():
        return []
    distinct, counts = np.unique(ordered, return_counts=True)
    least = _LEAST_DISTINCT if len(values) >= _LEAST_VALUES else _LEAST_VALUES
    if not (is_extreme := _are_extreme(distinct, trained, least)).any():
        return []
    rest = values[np.isin(values, distinct[~is_extreme])]
    # Where values mostly stay as they are, as prices and rare sales do, coming again is no sign of anything.
    if len(rest) > 1 and (rest[1:] == rest[:-1]).mean() > 0.5:
        return []
    reach = _RANGES * np.ptp(np.append(rest, trained))
    return [
        values == value
        for value in distinct[is_extreme & (counts > 1) & ((distinct != 0) | (not may_stop))]
        if np.count_nonzero(np.abs(distinct - value) <= reach) == 1
    ]


def _are_extreme(values: np.ndarray, trained: Sequence[float], least_values: int = _LEAST_VALUES) -> np.ndarray:
    """Which values lie far outside the ordinary range, which grows from the central values while it can reach more."""
    ordered = np.sort(values)
    outer = max(min(2, len(values) // 4), int(_EXTREME_SHARE * len(values)))
    central = [ordered[outer], ordered[-1 - outer]] if len(values) >= least_values else []
    if not (ends := [*central, *trained]) or not len(values):
        return np.zeros(len(values), bool)
    low = min(ends)
    high = max(ends)
    # Values that are mostly at their least, as rain is at 0, may have any spike.
    may_spike = bool(central) and ordered[len(values) // 2] == ordered[0]
    # A few values say little of what was usual in training.
    median = max(low, high / 10) if trained else ordered[len(values) // 2]
    while low < high and (low > ordered[0] or high < ordered[-1]):
        floor = low - _RANGES * (high - low)
        ceiling = np.inf if may_spike else _ceiling(low, median, high)
        within = ordered[ordered.searchsorted(floor) : ordered.searchsorted(ceiling, "right")]
        if not len(within) or (within[0] >= low and within[-1] <= high):
            return (values < low) | (values > high)
        low = min(low, within[0])
        high = max(high, within[-1])
    return np.zeros(len(values), bool)


def _ceiling(low: float, median: float, high: float) -> float:
    """The greatest ordinary value. Amounts that rise to many times their median may rise as much again."""
    plain = high + _RANGES * (high - low)
    return plain if low < 0 or median <= 0 else max(plain, high * (high / median) ** _LOG_RANGES)
