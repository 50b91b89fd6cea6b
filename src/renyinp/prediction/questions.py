"""Which rows lie ahead of a series that has a regular step, and those as questions for the forecaster."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from renyinp.forecasting.forecasts import LEAST_HISTORY, MAX_LEAD, Question
from renyinp.forecasting.histories import MAX_HISTORY, History
from renyinp.forecasting.seasons import calendar_periods, periods_beside, periods_in, periods_of_years
from renyinp.observations.lattice import TOLERANCE, Lattice
from renyinp.observations.observations import Observations


class Timeline(NamedTuple):
    """The known rows of a series, on their step."""

    rows: np.ndarray
    lattice: Lattice


def timeline_of(observations: Observations, rows: np.ndarray) -> Timeline | None:
    """`rows` are a series' sorted known ones."""
    rows = rows[-MAX_HISTORY:]
    if (lattice := observations.lattice_of(rows)) is None:
        return None
    start = lattice.places.searchsorted(1 - MAX_HISTORY)
    return Timeline(rows[start:], lattice._replace(places=lattice.places[start:]))


def can_forecast(observations: Observations, timeline: Timeline | None) -> bool:
    return timeline is not None and (~np.isnan(observations.y[timeline.rows])).sum(0).min() >= LEAST_HISTORY


def rows_ahead(observations: Observations, timeline: Timeline, rows: np.ndarray) -> np.ndarray:
    """Which of `rows` come after the timeline, and within the forecaster's reach."""
    is_later = observations.axis[rows] > observations.axis[timeline.rows[-1]]
    is_later[is_later] = _leads(observations, timeline, timeline.rows[-1], rows[is_later]) < MAX_LEAD + 0.5
    return is_later


def _leads(observations: Observations, timeline: Timeline, last: int, rows: np.ndarray) -> np.ndarray:
    step = timeline.lattice.step
    times = step.among(observations.times(np.append(last, rows)))
    return step.count(times[0], times[1:])


def history_of(observations: Observations, timeline: Timeline, output: int) -> History:
    """It ends at the output's own last value."""
    schema, known = observations.schema, ~np.isnan(observations.y[timeline.rows, output])
    rows, places, step = timeline.rows[known], timeline.lattice.places[known], timeline.lattice.step.length
    places, last = places - places[0], observations.axis[rows[-1]]
    y, inputs = np.full(places[-1] + 1, np.nan), None
    y[places] = observations.y[rows, output]
    if (given := observations.further_inputs(rows)).size:
        inputs = np.full((len(y), given.shape[1]), np.nan)
        inputs[places] = given
    is_number = schema.inputs[schema.along].kind == "number"
    suggested = periods_of_years(step, last, len(y)) if is_number else calendar_periods(step, len(y))
    periods = periods_in(y) if is_number and not suggested else periods_beside(y, suggested)
    # A quarter of a step keeps the first and the last days of months from rounding either way.
    return History(y, periods, int(np.floor(last / step + 0.25)), inputs)


def question_of(
    observations: Observations, timeline: Timeline, output: int, rows: np.ndarray, bounds: Sequence = ()
) -> Question:
    last = timeline.rows[~np.isnan(observations.y[timeline.rows, output])][-1]
    leads = _leads(observations, timeline, last, rows)
    schema = observations.schema
    # A logger's times stray a little from their step, and numbers such as 2024.083 are rounded.
    slack = 1e-3 + 1e-4 * leads if schema.inputs[schema.along].kind == "number" else TOLERANCE
    leads = np.where(np.abs(leads - leads.round()) < np.maximum(slack, 0.03), leads.round(), leads).clip(1)
    low, high = bounds[output] if bounds else (None, None)
    ends = -np.inf if low is None else low, np.inf if high is None else high
    inputs = None
    if (given := observations.further_inputs(rows)).size:
        inputs = np.full((int(np.ceil(leads.max())), given.shape[1]), np.nan)
        inputs[leads.round().astype(int) - 1] = given
    history = history_of(observations, timeline, output)._replace(may_be_negative=low is not None and low < 0)
    return Question(history, leads, inputs, ends)
