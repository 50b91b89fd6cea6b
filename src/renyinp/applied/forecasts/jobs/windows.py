"""The splits of a backtest: the table's last horizons, each forecast from all that came before it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from renyinp.applied.forecasts.filters.questions import question_of
from renyinp.applied.inputs.observations.horizon import MAX_HORIZON
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.results import ORIGIN
from renyinp.applied.inputs.observations.splits import FORECAST, Split
from renyinp.applied.inputs.observations.timelines import LEAST_HISTORY, Timeline, can_forecast, timeline_of
from renyinp.applied.inputs.observations.timetable import Timetable
from renyinp.errors import InputError, check_range, counted, notify

MAX_WINDOWS = 1000
_LONGEST_LAG = 60
_FOLLOWING = 0.75
_LOG_RATIO_BY_CHANCE = 4
"""A ratio of two mean errors, over n steps, is seldom below exp(−4 / √n) by chance, and never below `_FOLLOWING`."""
_ADVICE = f"if they weren't, add a column {ORIGIN} with the last time that each one knew"


class Window(NamedTuple):
    split: Split
    number: int
    """The window's number, counted back from 1 for the latest."""
    origin: float
    leads: np.ndarray
    timeline: Timeline


def rolling_windows(timetable: Timetable, horizon: int, count: int) -> list[Window]:
    """The last `count` windows. All series share their origins, so none can reveal what follows an origin."""
    check_range("horizon", horizon, 1, MAX_HORIZON)
    check_range("windows", count, 1, MAX_WINDOWS)
    observations = timetable.observations
    windows = []
    if not any(timetable.steps):
        timetable.check_regular()
    end = observations.axis[observations.known].max(initial=-np.inf)
    for series, rows in enumerate(timetable.known):
        if timetable.steps[series] is None or len(rows) <= LEAST_HISTORY:
            continue
        offset = timetable.steps_until(series, end)
        times = observations.axis[rows]
        places = timetable.after_origin(series, offset + np.arange(-horizon * count, 1)) + timetable.slack[series]
        for number in range(count, 0, -1):
            own = places[(count - number) * horizon :][: horizon + 1]
            start, stop = times.searchsorted(own[[0, -1]], "right")
            if (
                start < stop
                and (timeline := timeline_of(observations, rows[:start]))
                and can_forecast(observations, timeline)
            ):
                split = Split(series, rows[:start], rows[start:stop], FORECAST, number)
                windows.append(Window(split, number, own[0], own.searchsorted(times[start:stop]), timeline))
    needed = f"{LEAST_HISTORY} known values on a regular step before the table's last {counted(horizon, 'step')}"
    if not windows:
        raise InputError(f"a backtest needs a series with {needed}")
    untested = np.setdiff1d(np.arange(len(observations.names)), [window.split.series for window in windows])
    if len(untested):
        notify(
            f"the backtest left out {observations.listed(untested)}: a series needs {needed}, and a value in a window"
        )
    return windows


def windows_from(observations: Observations, forecasts: pd.DataFrame) -> list[Window]:
    """A window for each `series` and `window` of some forecasts, which also have an `origin` and a `row`."""
    known = observations.by_series(observations.known)
    windows = []
    for _, own in forecasts.sort_values("time").groupby(["series", "window"]):
        series, origin, number, query = own.series.iloc[0], own.origin.iloc[0], own.window.iloc[0], own.row.to_numpy()
        context = known[series][observations.axis[known[series]] <= origin]
        timeline = timeline_of(observations, context) if len(context) >= LEAST_HISTORY else None
        if timeline and can_forecast(observations, timeline):
            leads = question_of(observations, timeline, 0, query).leads.round().astype(int)
            windows.append(Window(Split(series, context, query, FORECAST, number), number, origin, leads, timeline))
    return windows


def likely_origins(observations: Observations, rows: np.ndarray, means: np.ndarray) -> np.ndarray:
    """The likely origins of undated forecasts of some known `rows`, in their sorted order.

    Forecasts of consecutive values share an origin, unless they follow values that were unknown at it.
    """
    known = observations.known
    series = observations.series[known]
    places = np.flatnonzero(np.isin(known, rows))
    begins = (np.diff(places, prepend=-2) > 1) | (np.diff(series[places], prepend=-1) != 0)
    leads = places + 1 - np.maximum.accumulate(np.where(begins, places, 0))
    changes = pd.Series(observations.y[known, 0]).groupby(series).diff()
    scales = changes.abs().groupby(series).transform("mean").replace(0, 1).to_numpy()
    moves = np.diff(means, prepend=0) / scales[places]
    if lag := _lag_followed(moves, changes.fillna(0).to_numpy() / scales, places, leads):
        notify(f"the forecasts follow the values, so each is taken as made {counted(lag, 'step')} before; {_ADVICE}")
    elif leads.max() > 1:
        notify(f"forecasts of consecutive steps are taken as made together, before the first of them; {_ADVICE}")
    origins = (places - (lag or leads)).clip(-1)
    return np.where((origins >= 0) & (series[origins] == series[places]), observations.axis[known[origins]], -np.inf)


def _lag_followed(moves: np.ndarray, changes: np.ndarray, places: np.ndarray, leads: np.ndarray) -> int:
    """The lag at which forecasts' `moves` are the series' `changes` since their supposed origin, or 0 for none.

    One forecast's moves are no closer to those changes than to the changes that it is about, or than 0 is.
    """
    ratios = {0: 1.0}
    for lag in range(1, min(_LONGEST_LAG, leads.max())):
        is_later = leads > lag
        own, earlier, now = moves[is_later], changes[places[is_later] - lag], changes[places[is_later]]
        blind = min(np.abs(own - now).sum(), np.abs(earlier).sum())
        by_chance = min(_FOLLOWING, np.exp(-_LOG_RATIO_BY_CHANCE / np.sqrt(np.count_nonzero(earlier) or 1)))
        if blind and np.count_nonzero(earlier) > 1:
            ratios[lag] = np.abs(own - earlier).sum() / blind / by_chance
    return min(ratios, key=ratios.__getitem__)
