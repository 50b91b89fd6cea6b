"""The splits of a backtest: the table's last horizons, each forecast from all that came before it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from renyinp.errors import InputError, check_range, counted, notify
from renyinp.experts.smoothing.questions import question_of
from renyinp.observations.horizon import MAX_HORIZON
from renyinp.observations.splits import FORECAST, Split
from renyinp.observations.timelines import LEAST_HISTORY, Timeline, can_forecast, timeline_of
from renyinp.observations.timetable import Timetable

MAX_WINDOWS = 1000


class Window(NamedTuple):
    split: Split
    number: int
    """1 for the latest."""
    origin: float
    leads: np.ndarray
    timeline: Timeline


def rolling_windows(timetable: Timetable, horizon: int, count: int) -> list[Window]:
    """All series share their origins, so nothing that any of them did after an origin is known at it."""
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


def windows_before(timetable: Timetable, starts: pd.Series, rows: np.ndarray) -> list[Window]:
    """A window for each series' share of some `rows`. Its origin is its last known value before its start."""
    observations = timetable.observations
    windows = []
    is_asked = np.isin(np.arange(len(observations.x)), rows)
    for series, known in enumerate(timetable.known):
        if len(query := known[is_asked[known]]):
            context = known[observations.axis[known] < starts[series]]
            timeline = timeline_of(observations, context) if len(context) >= LEAST_HISTORY else None
            if timeline and can_forecast(observations, timeline):
                leads = question_of(observations, timeline, 0, query).leads.round().astype(int)
                split = Split(series, context, query, FORECAST, 1)
                windows.append(Window(split, 1, observations.axis[context[-1]], leads, timeline))
    return windows
