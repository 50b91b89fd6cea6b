"""The next steps of each series, as new rows."""

from collections.abc import Collection

import numpy as np

from renyinp.errors import InputError, check_range, counted, notify
from renyinp.observations.conversion import varies_within_series
from renyinp.observations.new_rows import NewRows, rows_at
from renyinp.observations.tables import ParsedTable
from renyinp.observations.timetable import Timetable
from renyinp.spreadsheets.limits import check_size

MAX_HORIZON = 10_000
_ABSENT_SHARE = 0.1


def horizon_rows(table: ParsedTable, timetable: Timetable, horizon: int, varying: Collection[int] = ()) -> NewRows:
    """`horizon` rows after each series' last known one. An input that varies is taken from the table's blank rows."""
    observations, schema = table.observations, table.observations.schema
    check_range("horizon", horizon, 1, MAX_HORIZON)
    check_size(horizon * len(observations.names), len(schema.x) + 4 * len(schema.y), "the forecast")
    if not observations.known_counts.any():
        raise InputError("the table has no known value to forecast from")
    if (empty := np.flatnonzero(observations.known_counts == 0)).size:
        notify(f"left out {observations.listed(empty)}: with no known value, there is no last step to go on from")
    timetable.check_regular()
    _note_odd_series(timetable, horizon)
    ahead = np.arange(1, horizon + 1)
    places = [
        timetable.after_last(series, ahead) if count else ahead[:0]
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
                f"at {where}; add rows that give it and leave {schema.y[0]!r} blank"
            )
    # A row that the user gave keeps its own time, however they rounded it.
    new.x[is_given, schema.along] = observations.axis[new.follows[is_given]]
    return new


def _note_odd_series(timetable: Timetable, horizon: int) -> None:
    observations = timetable.observations
    end, rows_of = observations.axis[observations.known].max(), observations.by_series(observations.order)
    ended, sparse = [], []
    for series, rows in enumerate(timetable.known):
        if len(rows):
            times = observations.axis[rows]
            ended += [series] * bool(times[-1] < end and timetable.steps_until(series, end) >= horizon)
            if np.nanmin(observations.y[rows]) > 0 and timetable.is_time:
                steps = 1 - timetable.steps_until(series, times[0])
                sparse += [series] * (len(rows_of[series]) < (1 - _ABSENT_SHARE) * steps)
    if ended:
        notify(
            f"the known values of {observations.listed(np.array(ended))} end long before the table's, "
            "so those forecasts lie wholly in its past; leave out any series that has been discontinued"
        )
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
