"""The next steps of each series, as new rows."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from renyinp.applied.inputs.observations.axes import varies_within_series
from renyinp.applied.inputs.observations.conversion import values_of
from renyinp.applied.inputs.observations.new_rows import NewRows, rows_at
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.screening import blanked
from renyinp.applied.inputs.observations.tables import ParsedTable
from renyinp.applied.inputs.observations.timetable import Timetable
from renyinp.applied.inputs.spreadsheets.limits import check_size
from renyinp.applied.inputs.spreadsheets.spelling import Spelling
from renyinp.errors import InputError, check_range, counted, notify

MAX_HORIZON = 10_000
_ABSENT_SHARE = 0.1


def ends_of(table: ParsedTable, origin: object, spelling: Spelling) -> np.ndarray:
    """For each series, the place on the axis after which its forecast starts: the `origin`, or else its last value."""
    observations = table.observations
    schema = table.observations.schema
    if origin is None:
        return observations.last_known
    try:
        of_the_axis = schema.replace(x=["--origin"], kinds=[schema.inputs[schema.along]], along=0)
        cell = pd.Series([origin], name=schema.x[schema.along])
        values = values_of(
            [cell], [], of_the_axis, replace(spelling, remembered=table.habits.over(spelling.remembered))
        )
    except InputError:
        values = None
    if values is None or np.isnan(places := values.matrix[0]).any():
        example = {"date": "a date such as 2024-03-31", "duration": "a duration such as '3 days'"}
        wanted = example.get(schema.inputs[schema.along].kind, "a number")
        raise InputError(f"the origin must be {wanted}, as in column {schema.x[schema.along]!r}, not {origin!r}")
    if observations.zones is not None and np.isnan(values.zones[0].offsets).all():
        lasts = observations.order[np.bincount(observations.series).cumsum() - 1]
        places = observations.zones.select(lasts).to_utc(places.repeat(len(lasts)))
    return places - observations.origins


def known_until(observations: Observations, ends: np.ndarray | float) -> Observations:
    """The observations with every output blank after `ends`: one place on the axis, or one for each series."""
    is_later = observations.axis > np.broadcast_to(ends, len(observations.names))[observations.series]
    return blanked(observations, is_later[:, None] & ~np.isnan(observations.y))


def horizon_rows(
    timetable: Timetable, horizon: int, varying: Collection[int] = (), with_new_series: bool = False
) -> NewRows:
    """`horizon` rows after each series' origin. An input that varies is taken from the table's blank rows.

    A series with no known value is left out or, `with_new_series`, starts at its first blank row.
    """
    observations = timetable.observations
    schema = timetable.observations.schema
    check_range("horizon", horizon, 1, MAX_HORIZON)
    check_size(horizon * len(observations.names), len(schema.x) + 4 * len(schema.y), "the forecast")
    if not observations.known_counts.any() and not with_new_series:
        raise InputError("the table has no known value to forecast from")
    if (empty := np.flatnonzero(observations.known_counts == 0)).size and not with_new_series:
        notify(f"left out {observations.listed(empty)}: with no known value, there is no last step to go on from")
    timetable.check_regular()
    if with_new_series and not all(timetable.steps):
        raise InputError("a series with no known value needs blank rows that show its step, or --step")
    _note_other_origins(timetable, horizon)
    _note_other_steps(timetable)
    ahead = np.arange(1, horizon + 1)
    places = [
        timetable.after_origin(series, ahead) if count or with_new_series else ahead[:0]
        for series, count in enumerate(observations.known_counts)
    ]
    new = rows_at(observations, places, timetable.slack)

    changing = {*varying, *np.flatnonzero(varies_within_series(observations.x, observations.series))} - {schema.along}
    is_given = np.abs(observations.axis[new.follows] - new.x[:, schema.along]) <= timetable.slack[new.series]
    for at in sorted(changing):
        if (lacking := ~is_given | np.isnan(observations.x[new.follows, at])).any():
            where = f"{counted(int(lacking.sum()), 'step')} of {observations.listed(new.series[lacking])}"
            raise InputError(
                f"column {schema.x[at]!r} changes over time, so the forecast needs it at each step, but it is absent "
                f"at {where}; add rows that give it and leave {schema.y[0]!r} blank, "
                "or leave out --horizon to predict just the table's own blank rows"
            )
    # A row that the user gave keeps its own time, however they rounded it.
    new.x[is_given, schema.along] = observations.axis[new.follows[is_given]]
    return new


def _note_other_origins(timetable: Timetable, horizon: int) -> None:
    observations = timetable.observations
    latest = np.fmax.reduce(timetable.ends)
    early = np.flatnonzero(timetable.ends < latest)
    behind = np.array([timetable.steps_until(series, latest) for series in early.tolist()])
    if len(ended := early[behind >= horizon]):
        notify(
            f"the known values of {observations.listed(ended)} end long before the table's, so those forecasts "
            "lie wholly in its past; leave out any series that has been discontinued, or give all one --origin"
        )
    if len(lagging := early[(behind > 0) & (behind < horizon)]):
        notify(
            f"the known values of {observations.listed(lagging)} end before the table's, "
            "so those forecasts start earlier than the others; --origin gives all the same start"
        )


def _note_other_steps(timetable: Timetable) -> None:
    observations = timetable.observations
    sparse = []
    rows_of = observations.by_series(observations.order)
    for series, rows in enumerate(timetable.known):
        if len(rows) and np.nanmin(observations.y[rows]) > 0 and timetable.is_time:
            first, last = (timetable.steps_until(series, time) for time in observations.axis[rows[[0, -1]]])
            sparse += [series] * (len(rows_of[series]) < (1 - _ABSENT_SHARE) * (last - first + 1))
    if len(other := timetable.with_another_step()):
        notify(
            f"--step is not the step of {observations.listed(other)}, so each new row is what one of the series' own "
            "steps would hold at that time, and is not the amount in the new step"
        )
    elif sparse:
        notify(
            f"many steps of {observations.listed(np.array(sparse))} have no row, and are taken as unknown; "
            "if they mean 0, as a day with no sales does, add them, or the forecast will be too high"
        )
