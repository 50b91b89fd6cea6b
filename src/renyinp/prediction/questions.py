"""Which rows lie ahead of a series that has a regular step, and those as questions for the forecaster."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from renyinp.forecasting.forecasts import LEAST_HISTORY, MAX_LEAD, Question
from renyinp.forecasting.histories import MAX_HISTORY, History
from renyinp.forecasting.seasons import calendar_periods, periods_in, periods_of_years
from renyinp.forecasting.typos import typos_in
from renyinp.observations.lattice import TOLERANCE, Lattice, lattice_of
from renyinp.observations.observations import Observations


class Timeline(NamedTuple):
    """The known rows of a series, on their step."""

    rows: np.ndarray
    lattice: Lattice


def timeline_finder(observations: Observations) -> Callable[[np.ndarray], Timeline | None]:
    """A function of a series' sorted known rows. Most tables give all their series the same times, so it remembers."""
    schema = observations.schema
    kind = schema.inputs[schema.along].kind

    @lru_cache(maxsize=64)
    def lattice_at(times: bytes) -> Lattice | None:
        return lattice_of(np.frombuffer(times), are_seconds=kind != "number")

    def timeline_of(rows: np.ndarray) -> Timeline | None:
        rows = rows[-MAX_HISTORY:]
        if kind == "category" or (lattice := lattice_at(observations.axis[rows].tobytes())) is None:
            return None
        start = lattice.places.searchsorted(1 - MAX_HISTORY)
        return Timeline(rows[start:], lattice._replace(places=lattice.places[start:]))

    return timeline_of


def can_forecast(observations: Observations, timeline: Timeline | None) -> bool:
    return timeline is not None and (~np.isnan(observations.y[timeline.rows])).sum(0).min() >= LEAST_HISTORY


def rows_ahead(observations: Observations, timeline: Timeline, rows: np.ndarray) -> np.ndarray:
    """Which of `rows` come after the timeline, and within the forecaster's reach."""
    leads = (observations.axis[rows] - observations.axis[timeline.rows[-1]]) / timeline.lattice.step
    return (leads > 0) & (leads < MAX_LEAD + 0.5)


def typo_rows(observations: Observations, rows: np.ndarray, output: int) -> np.ndarray:
    """A wild value is no typo where a further input is at its most unusual too, as in a promotion."""
    typos = rows[typos_in(observations.y[rows, output])]
    if len(typos) and (inputs := _further_inputs(observations, rows)) is not None:
        unusual = np.nan_to_num(np.abs(inputs - np.median(np.nan_to_num(inputs), 0)))
        is_explained = ((unusual == unusual.max(0)) & (unusual > 0)).any(1)
        return np.setdiff1d(typos, rows[is_explained])
    return typos


def history_of(observations: Observations, timeline: Timeline, output: int) -> History:
    """It ends at the output's own last value."""
    schema, known = observations.schema, ~np.isnan(observations.y[timeline.rows, output])
    rows, places, step = timeline.rows[known], timeline.lattice.places[known], timeline.lattice.step
    places, last = places - places[0], observations.axis[rows[-1]]
    y, inputs = np.full(places[-1] + 1, np.nan), None
    y[places] = observations.y[rows, output]
    if len(typos := typo_rows(observations, rows, output)):
        y[places[np.isin(rows, typos)]] = np.nan
        # The filters need a value at each end, and the nearest is the plainest guess.
        y[[0, -1]] = y[~np.isnan(y)][[0, -1]]
    if (given := _further_inputs(observations, rows)) is not None:
        inputs = np.full((len(y), given.shape[1]), np.nan)
        inputs[places] = given
    if schema.inputs[schema.along].kind == "number":
        periods = periods_of_years(step, last, len(y)) or periods_in(y)
    else:
        periods = calendar_periods(step, len(y))
    # A quarter of a step keeps the first and the last days of months from rounding either way.
    return History(y, periods, int(np.floor(last / step + 0.25)), inputs)


def question_of(
    observations: Observations, timeline: Timeline, output: int, rows: np.ndarray, bounds: Sequence = ()
) -> Question:
    last = timeline.rows[~np.isnan(observations.y[timeline.rows, output])][-1]
    leads = (observations.axis[rows] - observations.axis[last]) / timeline.lattice.step
    schema = observations.schema
    # Months differ in length, and their sums stray from the mean month's by a few days at most.
    slack = 1e-3 + 1e-4 * leads if schema.inputs[schema.along].kind == "number" else TOLERANCE
    leads = np.where(np.abs(leads - leads.round()) < np.maximum(slack, 0.03), leads.round(), leads).clip(1)
    low, high = bounds[output] if bounds else (None, None)
    ends = -np.inf if low is None else low, np.inf if high is None else high
    if (inputs := _further_inputs(observations, rows)) is not None:
        by_step = np.full((int(np.ceil(leads.max())), inputs.shape[1]), np.nan)
        by_step[leads.round().astype(int) - 1] = inputs
        inputs = by_step
    return Question(history_of(observations, timeline, output), leads, inputs, ends)


def _further_inputs(observations: Observations, rows: np.ndarray) -> np.ndarray | None:
    """All but the axis, with a column for each level of a category."""
    schema, columns = observations.schema, []
    for at, kind in enumerate(schema.inputs):
        values = observations.x[rows, at, None]
        if at != schema.along:
            columns.append(
                np.where(np.isnan(values), np.nan, values == np.arange(len(kind.levels))) if kind.levels else values
            )
    return np.hstack(columns) if columns else None
