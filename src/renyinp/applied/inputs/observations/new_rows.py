"""Evenly spaced rows for each series, so that nobody has to type blank ones."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from renyinp.applied.inputs.observations.axes import varies_within_series
from renyinp.applied.inputs.observations.lattice import TIMES_FOR_AN_OWN_STEP, longest_step
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.steps import Step
from renyinp.applied.inputs.observations.tables import ParsedTable
from renyinp.applied.inputs.spreadsheets.limits import MAX_ROWS, check_size
from renyinp.errors import InputError, check_range, notify
from renyinp.training.data.schema import TableSchema
from renyinp.training.data.table import TableSummary


class NewRows(NamedTuple):
    """Rows to be predicted that the table lacks, sorted by series and then along the axis."""

    series: np.ndarray
    x: np.ndarray
    follows: np.ndarray
    """The table's row whose other inputs and zone each takes: its series' last up to there, or else the first."""


def check_axis(schema: TableSchema) -> None:
    if schema.inputs[schema.along].levels:
        raise InputError(
            "a grid or a plot needs an input of numbers or dates; among levels, suggest needs --goal max or min"
        )


def spans_of(observations: Observations, trained: TableSummary | None) -> np.ndarray:
    """For each series, the ends of its own rows, widened to the range of training, as [series, 2].

    Where the series of training started at different places, it is widened to the length of the longest instead.
    """
    schema = observations.schema
    check_axis(schema)
    axis = observations.axis[observations.order]
    sizes = np.bincount(observations.series)
    low = axis[sizes.cumsum() - sizes]
    high = axis[sizes.cumsum() - 1]
    if trained is not None and trained.staggered_length:
        high = high.clip(min=low + trained.staggered_length)
    elif trained is not None:
        first, last = trained.x_range[schema.along]
        low = low.clip(max=first)
        high = high.clip(min=last)
    return np.column_stack([low, high])


def even_rows(observations: Observations, spans: np.ndarray, points: int | np.ndarray) -> NewRows:
    """`points` rows over each series' span. Each series may have its own number."""
    counts = np.broadcast_to(points, len(spans))
    return rows_at(
        observations, [np.linspace(low, high, count) for (low, high), count in zip(spans, counts, strict=True)]
    )


def grid_rows(
    table: ParsedTable,
    points: int,
    trained: TableSummary | None,
    varying: Collection[int] = (),
    say_if_fewer: bool = True,
) -> NewRows:
    """`points` rows for each series. Dates and durations fall on the series' own step, so they may be fewer."""
    observations = table.observations
    schema = table.observations.schema
    check_range("grid", points, 2, MAX_ROWS)
    check_size(points * len(observations.names), len(schema.x) + 4 * len(schema.y), "the grid")
    spans = spans_of(observations, trained)
    changing = {*varying, *np.flatnonzero(varies_within_series(observations.x, observations.series))} - {schema.along}
    if changing:
        names = ", ".join(repr(schema.x[at]) for at in sorted(changing))
        notify(
            f"the new rows hold {names} at the last value given; to set other values, add blank rows in place of a grid"
        )
    if schema.inputs[schema.along].kind == "number":
        return even_rows(observations, spans, points)

    places = _places_on_steps(observations, spans, points)
    if say_if_fewer and (short := np.flatnonzero([len(each) < points for each in places])).size:
        notify(
            f"new rows fall on a series' own step, so there are fewer than {points:,} for {observations.listed(short)}"
        )
    return rows_at(observations, places)


def _places_on_steps(observations: Observations, spans: np.ndarray, points: int) -> list[np.ndarray]:
    series_rows = observations.by_series(observations.order)
    zones = observations.zones
    places = []
    for rows, step, origin, span in zip(
        series_rows, _grid_steps(observations), observations.origins, spans, strict=True
    ):
        own = step.among(observations.times(rows))
        first, last = (step.until(own[0], own[0] + end - observations.axis[rows[0]]) for end in span)
        times = step.after(own[0], np.linspace(first, last, min(points, last - first + 1)).round().astype(np.int64))
        if step.follows_the_clock and zones is not None:
            times = zones.select(rows[(own.searchsorted(times, "right") - 1).clip(0)]).to_utc(times)
        places.append(times - origin)
    return places


def _grid_steps(observations: Observations) -> list[Step]:
    """The regular step of each series, or else the longest that suits it. A short series takes the table's."""
    kind = observations.schema.inputs[observations.schema.along].kind
    series_rows = observations.by_series(observations.order)
    distinct = [rows[np.unique(observations.axis[rows], return_index=True)[1]] for rows in series_rows]
    shared = longest_step([observations.times(rows) for rows in distinct], kind)

    def step_of(rows: np.ndarray) -> Step:
        if len(rows) < TIMES_FOR_AN_OWN_STEP:
            return shared
        lattice = observations.lattice_of(rows)
        return lattice.step if lattice else longest_step([observations.times(rows)], kind)

    return [step_of(rows) for rows in distinct]


def rows_at(observations: Observations, places: list[np.ndarray], slack: np.ndarray | None = None) -> NewRows:
    """New rows at some places of each series. A row up to the series' `slack` after a place counts as at it."""
    series_rows = observations.by_series(observations.order)
    margins = np.zeros(len(places)) if slack is None else slack
    follows = np.concatenate(
        [
            _last_rows(rows, observations.axis, at + margin)
            for rows, at, margin in zip(series_rows, places, margins, strict=False)
        ]
    )
    x = _carried_forward(observations)[follows]
    x[:, observations.schema.along] = np.concatenate(places)
    return NewRows(observations.series[follows], x, follows)


def _last_rows(rows: np.ndarray, axis: np.ndarray, places: np.ndarray) -> np.ndarray:
    """For each place, the last of a series' sorted rows at or before it, or else the first."""
    return rows[(axis[rows].searchsorted(places, "right") - 1).clip(0)]


def _carried_forward(observations: Observations) -> np.ndarray:
    """The inputs, where each blank has the last value that its series gave."""
    if not np.isnan(observations.x).any():
        return observations.x
    x = observations.x.copy()
    order = observations.order
    x[order] = pd.DataFrame(x[order]).groupby(observations.series[order]).ffill().to_numpy()
    return x
