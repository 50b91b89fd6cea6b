"""The filters' settings: every way of following a level, crossed with every way of following the seasons."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

NO_LIMIT = 99
_LEAST_LEFT_TO_A_SEASON = 0.15


class Dynamics(NamedTuple):
    """One filter's settings. A gain is the share of an error that a part takes, and `kept` its damping per step."""

    level_gain: float
    drift_share: float = 0.0
    trend_gain: float = 0.0
    trend_kept: float = 0.0
    transient_gain: float = 0.0
    transient_kept: float = 0.0
    limit: float = NO_LIMIT
    """An error counts for at most this many typical ones, so that an outlier moves a filter little."""
    jumps: bool = False
    """Whether the filter takes what lies past the limit for a shift of the level."""


_DYNAMICS = (
    # A level alone, from a constant to a random walk.
    Dynamics(0.01),
    Dynamics(0.08),
    Dynamics(0.25, limit=3),
    Dynamics(0.55),
    Dynamics(1.0),
    # A level on a drift.
    Dynamics(0.03, drift_share=1.0),
    Dynamics(0.15, drift_share=0.7, limit=3),
    Dynamics(0.35, drift_share=1.0, limit=3),
    Dynamics(0.65, drift_share=0.7, limit=4),
    Dynamics(1.0, drift_share=1.0),
    # A damped trend.
    Dynamics(0.2, drift_share=0.5, trend_gain=0.02, trend_kept=0.97, limit=3),
    Dynamics(0.5, drift_share=0.5, trend_gain=0.08, trend_kept=0.95, limit=3),
    Dynamics(0.9, drift_share=0.5, trend_gain=0.15, trend_kept=0.92, limit=4),
    Dynamics(1.0, drift_share=0.5, trend_gain=0.5, trend_kept=0.7),
    Dynamics(1.0, trend_gain=0.7, trend_kept=0.97),
    # Departures that die away.
    Dynamics(0.003, transient_gain=1.0, transient_kept=0.96),
    Dynamics(0.02, transient_gain=0.9, transient_kept=0.85),
    Dynamics(0.03, drift_share=0.5, transient_gain=0.4, transient_kept=0.8, limit=4),
    Dynamics(0.15, drift_share=1.0, transient_gain=0.7, transient_kept=0.6),
    # A steady level that sometimes jumps.
    Dynamics(0.15, limit=4, jumps=True),
)
_SEASON_GAINS: dict[int, list[tuple[float | None, ...]]] = {
    0: [()],
    1: [(None,), (0.0,), (0.15,), (0.5,)],
    2: [(None, None), (0.01, None), (0.15, None), (0.01, 0.0), (0.05, 0.12), (0.0, 0.5)],
}
"""The seasonal gains to try, by the number of seasons. None ignores a season."""


class FilterBank(NamedTuple):
    """The fields of `Dynamics` with a value for each filter, and two of seasons, as [seasons, filters]."""

    level_gain: np.ndarray
    drift_share: np.ndarray
    trend_gain: np.ndarray
    trend_kept: np.ndarray
    transient_gain: np.ndarray
    transient_kept: np.ndarray
    limit: np.ndarray
    jumps: np.ndarray
    has_season: np.ndarray
    season_gain: np.ndarray

    def response(self, steps: int) -> np.ndarray:
        """How far an error of 1 moves the forecast 0, 1, 2... steps later, without seasons, as [filters, steps]."""
        later = np.arange(steps)
        trend = self.trend_gain[:, None] * np.cumsum((self.trend_kept[:, None] ** later) * (later > 0), 1)
        transient = self.transient_gain[:, None] * self.transient_kept[:, None] ** later * (later > 0)
        moved = self.level_gain[:, None] * (1 + transient.cumsum(1) - transient) + trend + transient
        return np.where(later == 0, 1, moved)

    def variance_growth(self, steps: int) -> np.ndarray:
        """The variance of a forecast 1, 2, 3... steps ahead over that of one step, as [filters, steps]."""
        return np.cumsum(self.response(steps) ** 2, 1)


@cache
def bank_for(seasons: int) -> FilterBank:
    season_gains, dynamics = zip(*product(_SEASON_GAINS[seasons], _DYNAMICS), strict=True)
    settings = dict(zip(Dynamics._fields, np.array(dynamics, np.float32).T, strict=True))
    gains = np.array(season_gains, np.float32).T
    # A season can only take a share of what the level leaves, or the filter would be unstable.
    left = (1 - settings["level_gain"]).clip(_LEAST_LEFT_TO_A_SEASON) ** 0.5
    return FilterBank(**settings, has_season=~np.isnan(gains), season_gain=np.nan_to_num(gains) * left)
