"""The peaks and dips of a season that a series has seen only once, such as its first December.

One series can't tell a peak from an accident, so its own only widen its intervals. A table's are expected again.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter

from renyinp.applied.forecasts.filters.adjusting import Adjusted
from renyinp.applied.forecasts.filters.histories import History
from renyinp.applied.forecasts.filters.scales import LOGARITHM, PLAIN, SCALES
from renyinp.applied.forecasts.filters.shared_effects import LEAST_SERIES
from renyinp.applied.inputs.observations.steps import DAYS_A_YEAR

_LONGEST = 1 / 3
"""The longest peak, as a share of the season. A longer departure is a change of level."""
_STANDS_OUT = 3
"""The least peak, in upper quartiles of the departures' sizes. That is 3.5 stds of a normal distribution."""
_REACH = 0.8
"""The std that a possible peak adds, as a share of its size. A 90% interval then holds it."""
_CHANGE = 0.15
"""The std of a shared peak's size from one season to the next, as a share of it."""
_UNLIKENESS = 0.5
_GREATEST_PART = 3
"""The std of a series' part in the shared peaks, which is 1 on average, and its limit."""
_DEEPEST = 0.05
"""The least share of its mean that an amount is taken to have, so that a 0 has a logarithm."""


def shared_peaks(histories: Sequence[History], season: float) -> pd.Series | None:
    """The median peaks of the histories' logarithms, by the step's number. A peak must have ended, or come twice."""
    if len(histories) < LEAST_SERIES:
        return None
    columns = []
    for history in histories:
        logs = _logarithms(history, season)
        columns.append(pd.Series(logs - np.nanmedian(logs), history.origin + np.arange(1 - len(logs), 1)))
    table = pd.concat(columns, axis=1, sort=True)
    medians = table.median(axis=1)[table.count(axis=1) >= LEAST_SERIES]
    if medians.empty:
        return None
    ended, going_on = (_standing_out(_departures(medians.to_numpy(), season, end)) for end in ("nearest", "reflect"))
    before = np.interp(medians.index - season, medians.index, going_on, left=np.nan)
    peaks = np.where(np.isnan(before), ended, np.median([going_on, np.nan_to_num(before), 0 * ended], 0))
    return pd.Series(peaks, medians.index) if peaks.any() else None


def without_shared_peaks(history: History, leads: np.ndarray) -> tuple[History, np.ndarray, np.ndarray]:
    """The history divided by its part in the shared peaks, their factor at each lead, and its std as a share."""
    if (peaks := history.shared_peaks) is None:
        return history, np.ones(len(leads)), np.zeros(len(leads))
    past = peaks.reindex(history.origin + np.arange(1 - len(history.y), 1), fill_value=0).to_numpy()
    own = _departures(_logarithms(history, history.unconfirmed), history.unconfirmed, "reflect")
    # The series' part in the peaks is the slope of a Bayesian regression on them.
    noise = np.nanquantile(np.abs(own), 0.75) ** 2 + 1e-12
    precision = past**2 @ ~np.isnan(own) / noise + _UNLIKENESS**-2
    part = np.clip(1 + np.nansum(past * (own - past)) / noise / precision, 0, _GREATEST_PART)
    earlier, expected, later = _a_season_before(peaks, history.origin + leads, history.unconfirmed)
    moved = np.maximum(np.abs(np.expm1(part * (earlier - expected))), np.abs(np.expm1(part * (later - expected))))
    extra_stds = np.hypot(expected * np.sqrt(1 / precision + (_CHANGE * part) ** 2), _REACH * moved.clip(max=1))
    return history._replace(y=history.y / np.exp(part * past)), np.exp(part * expected), extra_stds


def stds_of_own_peaks(adjusted: Adjusted, histories: Sequence[History]) -> np.ndarray:
    """The std that each lead gains from what happened a season before it, as [series, leads], in standardised units."""
    extra_stds = np.zeros(adjusted.leads.shape)
    for at, (history, leads) in enumerate(zip(histories, adjusted.leads, strict=True)):
        season = history.unconfirmed
        if 0 < season < len(history.y) + leads.max():
            values = _without_shorter_seasons(adjusted, at, PLAIN, season)[-len(history.y) :]
            peaks = pd.Series(_departures(values, season, "reflect"), np.arange(1 - len(values), 1)).dropna()
            peaks[:] = _standing_out(peaks.to_numpy())
            # Where the filters follow the season, they know the steps that they have seen twice.
            is_unknown = (season not in history.periods) | (len(values) + leads <= 2 * season)
            sizes = np.abs(_a_season_before(peaks, leads, season)).max(0)
            extra_stds[at] = _REACH * is_unknown * np.sqrt(_chance_to_recur(peaks, season)) * sizes
    return extra_stds


def _chance_to_recur(peaks: pd.Series, season: float) -> float:
    """The share of the peaks' squares that the steps seen twice haven't shown to be accidents."""
    differences = peaks - peaks.set_axis(peaks.index + round(season))
    return max(0, 1 - (differences**2).sum() / (peaks**2).sum()) if peaks.any() else 0


def _a_season_before(peaks: pd.Series, steps: np.ndarray, season: float) -> np.ndarray:
    """The peaks at the latest like time of each step, as [3, steps]: by the step before, that time, and the step after.

    A peak may keep to its weekday, so for days the step after is 52 weeks back.
    """
    lags = np.array([np.ceil(season), season, 364 if season == DAYS_A_YEAR else np.floor(season)])
    seasons = np.ceil((steps - peaks.index[-1]) / season).clip(1)
    return np.interp(steps - (seasons - 1) * season - lags[:, None], peaks.index, peaks, left=0)


def _logarithms(history: History, season: float) -> np.ndarray:
    """The logarithms of an amount's last two seasons, without the effects of its inputs and of any shorter season."""
    latest = slice(-int(np.ceil(2 * season)), None)
    inputs = None if history.inputs is None else history.inputs[latest]
    shorter = tuple(period for period in history.periods if period < season)
    recent = history._replace(y=history.y[latest], inputs=inputs, periods=shorter)
    adjusted = Adjusted([recent], np.ones((1, 1), int), [None if inputs is None else inputs[-1:]], False)
    scales = adjusted.scales
    standardised = _without_shorter_seasons(adjusted, 0, LOGARITHM, season)
    logs = scales.shift[0, LOGARITHM] + scales.unit[0, LOGARITHM] * standardised
    return np.log((np.exp(logs) - scales.offset[0]).clip(_DEEPEST * np.nanmean(history.y)))


def _without_shorter_seasons(adjusted: Adjusted, series: int, scale: int, season: float) -> np.ndarray:
    """One series' standardised values. Its inputs' effects go too, unless they were fitted together with the season."""
    row = SCALES * series + scale
    periods = adjusted.rows.periods[row]
    values = adjusted.values[series, scale] if season in periods else adjusted.rows.y[row]
    for period, shorter, places in zip(periods, adjusted.start.seasons, adjusted.positions, strict=True):
        values = values - (period < season) * shorter.pattern[row, places[row]]
    return values


def _departures(values: np.ndarray, season: float, end: str) -> np.ndarray:
    """The values less their moving median, which follows a trend or a shift but no peak.

    If each `end` is continued by its "nearest" value, a peak must have ended to count. With "reflect", it need not.

    >>> _departures(np.array([0.0, 0, 3, 0, 0, 0, 5]), 6, "nearest").tolist()
    [0.0, 0.0, 3.0, 0.0, 0.0, 0.0, 0.0]
    """
    filled = pd.Series(values).interpolate(limit_direction="both").to_numpy()
    return values - median_filter(filled, 2 * round(_LONGEST * season) + 1, mode=end)


def _standing_out(departures: np.ndarray) -> np.ndarray:
    sizes = np.abs(departures)
    return departures * (sizes > _STANDS_OUT * np.quantile(sizes, 0.75))
