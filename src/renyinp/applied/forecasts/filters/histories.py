"""Series on a regular step, laid out so that their latest values line up."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from renyinp.applied.forecasts.filters.shared_effects import SharedEffects
from renyinp.applied.inputs.observations.steps import DAYS_A_YEAR

NO_SEASON = 1.0


class History(NamedTuple):
    """One output of one series. The last value is at step 0, and a forecast's lead counts on from there."""

    y: np.ndarray
    """A value for each step, with NaN where there is none."""
    periods: tuple[float, ...] = ()
    """The lengths in steps of up to two seasons, the shorter first."""
    origin: int = 0
    """The number of step 0, by which series line up in time. For daily series it counts days from 1970."""
    inputs: np.ndarray | None = None
    """Further inputs at each step, as [steps, inputs]."""
    may_be_negative: bool = False
    """Whether the user allows values below 0. If not, a series that has never been negative is an amount."""
    holidays: int = 0
    """How many of the last inputs are the flags of holidays."""
    shared: SharedEffects | None = None
    unconfirmed: float = 0.0
    """The length in steps of the calendar's shortest season that the history hasn't been through twice, or 0."""
    shared_peaks: pd.Series | None = None
    """What the unconfirmed season has added to the logarithms of the table's series, by the step's number."""


class Histories(NamedTuple):
    """Histories with equally many seasons, padded at their start with NaN."""

    y: np.ndarray
    periods: np.ndarray
    origins: np.ndarray

    @classmethod
    def of(cls, histories: Sequence[History]) -> "Histories":
        y = np.full((len(histories), max(len(each.y) for each in histories)), np.nan)
        for row, each in zip(y, histories, strict=True):
            row[-len(each.y) :] = each.y
        periods = np.array([each.periods for each in histories], float).reshape(len(y), -1)
        return cls(y, periods, np.array([each.origin for each in histories]))

    @property
    def steps(self) -> np.ndarray:
        """The step of each column, which ends at 0."""
        return np.arange(1 - self.y.shape[1], 1)

    @property
    def usual_lead(self) -> np.ndarray:
        """How far ahead each series' filters are also tested: a season, or four weeks of days."""
        first = self.periods[:, 0] if self.periods.shape[1] else np.full(len(self.y), NO_SEASON)
        return np.where(first == 7, 28, first.clip(4, 48)).astype(int)

    def repeated(self, times: int) -> "Histories":
        return Histories(*(part.repeat(times, 0) for part in self))

    def positions(self, steps: np.ndarray) -> np.ndarray:
        """The place of each step in each season, as [seasons, series, steps]. `steps` may differ by series."""
        steps = np.broadcast_to(steps, (len(self.y), steps.shape[-1]))
        periods = self.periods.T[..., None]
        places = np.floor((steps + 0.5) % periods).astype(np.int32)
        for season, series in zip(*np.nonzero(self.periods.T == DAYS_A_YEAR), strict=True):
            places[season, series] = _day_of_year(self.origins[series] + steps[series])
        return places


def _day_of_year(days: np.ndarray) -> np.ndarray:
    """Each day's place in a year from 1 March, so that a leap day comes last and a holiday never moves."""
    dates = days.astype("datetime64[D]")
    first_of_march = (dates.astype("datetime64[M]") - 2).astype("datetime64[Y]").astype("datetime64[M]") + 2
    return (dates - first_of_march).astype(int)
