"""Turning the rows ahead of a regular series, or within it, into questions for the filters."""

import numpy as np

from renyinp.applied.forecasts.filters.forecasts import MAX_LEAD, Question
from renyinp.applied.forecasts.filters.histories import History
from renyinp.applied.forecasts.filters.holiday_columns import are_between_holidays
from renyinp.applied.forecasts.filters.seasons import (
    LEAST_CYCLES,
    calendar_periods,
    periods_beside,
    periods_in,
    periods_of_years,
)
from renyinp.applied.inputs.observations.holidays import OF_ANY_HOLIDAY, ON_A_HOLIDAY
from renyinp.applied.inputs.observations.lattice import TOLERANCE
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.steps import DAY
from renyinp.applied.inputs.observations.timelines import Timeline
from renyinp.applied.jobs.floors import heads_below_0


def rows_ahead(observations: Observations, timeline: Timeline, rows: np.ndarray) -> np.ndarray:
    """Which of `rows` come after the timeline, and within the forecaster's reach."""
    is_later = observations.axis[rows] > observations.axis[timeline.rows[-1]]
    is_later[is_later] = _leads(observations, timeline, timeline.rows[-1], rows[is_later]) < MAX_LEAD + 0.5
    return is_later


def _leads(observations: Observations, timeline: Timeline, last: int, rows: np.ndarray) -> np.ndarray:
    step = timeline.lattice.step
    times = step.among(observations.times(np.append(last, rows)))
    return step.count(times[0], times[1:])


def history_of(observations: Observations, timeline: Timeline, output: int, may_be_negative: bool = False) -> History:
    """One output's values on the series' steps, up to its own last value, with its seasons and inputs."""
    known = ~np.isnan(observations.y[timeline.rows, output])
    rows = timeline.rows[known]
    places = timeline.lattice.places[known] - timeline.lattice.places[known][0]
    y = np.full(places[-1] + 1, np.nan)
    y[places] = observations.y[rows, output]
    inputs = None
    if (given := _inputs_at(observations, rows)).size:
        inputs = np.full((len(y), given.shape[1]), np.nan)
        inputs[places] = given

    step = timeline.lattice.step.length
    last = observations.axis[rows[-1]]
    is_number = observations.schema.inputs[observations.schema.along].kind == "number"
    calendar = periods_of_years(step, last) if is_number else calendar_periods(step)
    suggested = tuple(period for period in calendar if period <= len(y) / LEAST_CYCLES)
    unconfirmed = min((period for period in calendar if len(y) < 2 * period), default=0.0)
    periods = periods_in(y) if is_number and not suggested else periods_beside(y, suggested)
    # A quarter of a step keeps the first and the last days of months from rounding either way.
    origin = int(np.floor(last / step + 0.25))
    holidays = observations.holidays.count + OF_ANY_HOLIDAY if observations.holidays else 0
    return History(y, periods, origin, inputs, may_be_negative, holidays, unconfirmed=unconfirmed)


def _inputs_at(observations: Observations, rows: np.ndarray) -> np.ndarray:
    """The further inputs of some rows. The days between two close holidays are flagged as one more holiday."""
    inputs = observations.further_inputs(rows)
    if not (holidays := observations.holidays):
        return inputs
    flags = np.zeros((len(rows), OF_ANY_HOLIDAY))
    if len(rows) and round(holidays.steps[observations.series[rows[0]]].length / DAY) == 1:
        is_counted = holidays.in_blank_rows | ~np.isnan(observations.y[rows]).all(1)
        flags[:, ON_A_HOLIDAY] = is_counted & are_between_holidays(holidays.calendar, observations.times(rows).local)
    return np.hstack([inputs, flags])


def _rounded(observations: Observations, steps: np.ndarray) -> np.ndarray:
    """The steps, rounded where nearly whole. A logger's times stray, and numbers such as 2024.083 are rounded."""
    schema = observations.schema
    slack = 1e-3 + 1e-4 * steps if schema.inputs[schema.along].kind == "number" else TOLERANCE
    return np.where(np.abs(steps - steps.round()) < np.maximum(slack, 0.03), steps.round(), steps)


def question_of(
    observations: Observations, timeline: Timeline, output: int, rows: np.ndarray, may_be_negative: bool = False
) -> Question:
    last = timeline.rows[~np.isnan(observations.y[timeline.rows, output])][-1]
    leads = _rounded(observations, _leads(observations, timeline, last, rows)).clip(1)
    inputs = None
    if (given := _inputs_at(observations, rows)).size:
        inputs = np.full((int(np.ceil(leads.max())), given.shape[1]), np.nan)
        inputs[leads.round().astype(int) - 1] = given
    may_be_negative = may_be_negative or heads_below_0(observations, timeline.rows, rows, output)
    return Question(history_of(observations, timeline, output, may_be_negative), leads, inputs)


def rows_within(observations: Observations, timeline: Timeline, rows: np.ndarray) -> np.ndarray:
    """Which of `rows` lie from the first value of every output to its last, if all of those are on its steps.

    A finer curve is left whole to another expert, since it would show a kink at each step.
    """
    is_known = ~np.isnan(observations.y[timeline.rows])
    first = observations.axis[timeline.rows[is_known.argmax(0).max()]]
    last = observations.axis[timeline.rows[-1 - is_known[::-1].argmax(0).max()]]
    is_within = (observations.axis[rows] >= first) & (observations.axis[rows] <= last)
    if is_within.any():
        is_within &= not (_places_of(observations, timeline, rows[is_within]) % 1).any()
    return is_within


def question_within(
    observations: Observations, timeline: Timeline, output: int, rows: np.ndarray, may_be_negative: bool = False
) -> Question:
    """A question about rows within the series. The leads are 0 or less, and the history gets those rows' inputs."""
    history = history_of(observations, timeline, output, may_be_negative)
    last = timeline.lattice.places[~np.isnan(observations.y[timeline.rows, output])][-1]
    leads = _places_of(observations, timeline, rows) - last
    if history.inputs is not None:
        columns = leads.astype(int) - 1
        is_gap = np.isnan(history.y[columns])
        history.inputs[columns[is_gap]] = _inputs_at(observations, rows[is_gap])
    return Question(history, leads)


def _places_of(observations: Observations, timeline: Timeline, rows: np.ndarray) -> np.ndarray:
    """The rows' places on the timeline's steps, each counted from the next known row so that no error adds up."""
    following = observations.axis[timeline.rows].searchsorted(observations.axis[rows])
    step = timeline.lattice.step
    times = step.among(observations.times(np.append(timeline.rows, rows)))
    counts = step.count(times[len(timeline.rows) - 1], times)
    before = _rounded(observations, counts[following] - counts[len(timeline.rows) :])
    return timeline.lattice.places[following] - before
