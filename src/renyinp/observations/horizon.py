"""The next steps of each series, as new rows."""

from collections.abc import Collection

import numpy as np

from renyinp.errors import InputError, check_range, notify
from renyinp.observations.conversion import varies_within_series
from renyinp.observations.new_rows import NewRows, rows_at
from renyinp.observations.tables import ParsedTable
from renyinp.observations.timetable import Timetable
from renyinp.spreadsheets.limits import check_size

MAX_HORIZON = 10_000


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
            where = observations.listed(new.series[lacking])
            raise InputError(
                f"column {schema.x[at]!r} changes over time, so the forecast needs it at each step, but it is absent "
                f"for {where}; add rows that give it and leave {schema.y[0]!r} blank"
            )
    # A row that the user gave keeps its own time, however they rounded it.
    new.x[is_given, schema.along] = observations.axis[new.follows[is_given]]
    return new
