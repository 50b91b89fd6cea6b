"""A series' holidays as columns of its regression, and how far their effects can be trusted."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from renyinp.applied.forecasts.filters.histories import History
from renyinp.applied.inputs.observations.holidays import OF_ANY_HOLIDAY, ON_A_HOLIDAY, HolidayCalendar
from renyinp.applied.inputs.observations.steps import DAY, WEEK

_PRIOR_MISSES = np.array([0, 0, 0.25, 0.25, 0.25])
"""The error expected at each kind of step, as a share of the holiday's effect. People may bridge to a day off."""
_BETWEEN = 4
_PRIOR_STEPS = 3
"""The prior on those errors counts as much as so many steps of the greatest holiday."""


class HolidayColumns(NamedTuple):
    """The holidays at each step of a history, and at the steps ahead of it."""

    flags: np.ndarray
    """The flags of any holiday, and then of each one that the series has met, as [flags, steps]."""
    workdays: np.ndarray
    """How far the step's weekday usually lies from the series' day off, as a share of the farthest."""
    kinds: np.ndarray
    """Each step's kind: 1 on a holiday, 0 beside one, 2 more if new on that weekday, or else `_BETWEEN`."""

    @classmethod
    def of(cls, history: History, inputs: np.ndarray, length: int) -> "HolidayColumns":
        flags = np.pad(np.nan_to_num(inputs[:, -history.holidays :]), [(0, length - len(inputs)), (0, 0)]).T
        y = pd.Series(history.y).reindex(range(length))
        is_known = y.notna().to_numpy()
        # The last holiday is the days between two others. It is fitted only if such a day is to be answered.
        between = flags[ON_A_HOLIDAY - OF_ANY_HOLIDAY]
        between *= between[~is_known].any()
        is_between = (between > 0) & ~flags[:OF_ANY_HOLIDAY].any(0)
        week = next((int(period) for period in history.periods if period in (7, 7 * history.periods[0])), 1)
        places = np.arange(length) % week
        workdays = np.zeros(length)
        if week > 1:
            departures = y - y[: len(history.y)].rolling(3 * week, min_periods=1, center=True).median()
            usual = departures.groupby(places).transform("median").to_numpy()
            strengths = np.abs(flags @ np.nan_to_num(departures - usual)) / (flags @ is_known).clip(1)
            distances = _from_the_day_off(usual[:week])
            # A holiday is no day off where it moves the series over twice as far as that does.
            if 2 * (farthest := np.abs(distances).max()) > strengths[ON_A_HOLIDAY]:
                workdays = distances[places] / farthest
            # Two holidays on one day make one day off, so only the stronger keeps its flag.
            rivals = (strengths[:, None] * flags)[OF_ANY_HOLIDAY:].reshape(-1, OF_ANY_HOLIDAY, length)
            flags[OF_ANY_HOLIDAY:] *= (rivals == rivals.max(0, initial=0)).reshape(-1, length)
        alike = np.unique(np.vstack([places, np.packbits(flags != 0, 0)]), axis=1, return_inverse=True)[1].ravel()
        is_new = np.bincount(alike, is_known)[alike] == is_known
        is_kept = flags[:, is_known].any(1) | (np.arange(len(flags)) < OF_ANY_HOLIDAY)
        return cls(flags[is_kept], workdays, np.where(is_between, _BETWEEN, (flags[ON_A_HOLIDAY] > 0) + 2 * is_new))

    def extra_std(self, effects: np.ndarray, steps: np.ndarray, errors: np.ndarray, noise: float) -> np.ndarray:
        """The std of the holidays' `effects` at every step, from the leave-one-out `errors` at some known `steps`.

        The std is the size of the holiday, times the share by which steps of that kind were missed beyond chance.
        """
        is_flagged = self.flags != 0
        nearby = scipy.ndimage.maximum_filter1d(np.abs(effects - np.median(effects[steps]))[steps], 3)
        by_flag = is_flagged[:, steps] @ nearby / is_flagged[:, steps].sum(1).clip(1)
        sizes = np.where(self.kinds == _BETWEEN, by_flag[ON_A_HOLIDAY], (by_flag[:, None] * is_flagged).max(0))
        counts, misses, exposures = (
            np.bincount(self.kinds[steps], part * (sizes[steps] > 0), len(_PRIOR_MISSES))
            for part in (1, errors**2, sizes[steps] ** 2)
        )
        # A holiday that came twice is missed by twice the noise's variance. Chance adds up to two standard errors.
        excess = (misses - 2 * noise**2 * (counts + 2 * np.sqrt(2 * counts))).clip(0)
        prior = _PRIOR_STEPS * by_flag.max() ** 2 + 1e-300
        return sizes * np.sqrt((excess + prior * _PRIOR_MISSES**2) / (exposures + prior))[self.kinds]


def are_between_holidays(calendar: HolidayCalendar, local_times: np.ndarray) -> np.ndarray:
    """Whether each time's day lies between two holidays at most a week apart, as after Christmas. Many take it off."""
    holidays = np.unique(np.concatenate([[-np.inf, np.inf], *calendar.days.values()]))
    days = local_times // DAY
    following = holidays.searchsorted(days)
    return (days < holidays[following]) & (holidays[following] - holidays[following - 1] <= WEEK / DAY)


def _from_the_day_off(week: np.ndarray) -> np.ndarray:
    """Each step of a usual week, less the same time of its day off, which is the day least like the others.

    >>> _from_the_day_off(np.array([10.0, 10, 10, 10, 10, 4, 2])).tolist()
    [8.0, 8.0, 8.0, 8.0, 8.0, 2.0, 0.0]
    """
    days = pd.DataFrame(week.reshape(7, -1))
    day_off = days.iloc[(days - days.median()).abs().sum(axis=1).argmax()]
    return (days - day_off).fillna(0).to_numpy().ravel()
