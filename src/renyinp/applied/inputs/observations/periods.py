"""The totals of a forecast by period, which also count the known values of a period that has begun."""

import numpy as np
import pandas as pd

from renyinp.applied.inputs.observations.new_rows import NewRows
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.results import frame_of
from renyinp.applied.inputs.observations.sums import Cells, Sums, groups_of, weights_along, with_row_counts
from renyinp.applied.inputs.observations.tables import ParsedTable
from renyinp.applied.inputs.observations.timetable import Timetable
from renyinp.errors import InputError, counted, notify

_LONGEST_DAYS = {"day": 2, "week": 8, "month": 32, "quarter": 93, "year": 367}


def periods_of(table: ParsedTable, timetable: Timetable, new: NewRows, extended: Observations, sums: Sums) -> Cells:
    """The totals that any new row falls in. `extended` has the table's rows, and then the new ones."""
    observations = table.observations
    given = len(table.observations.x)
    columns, names, group_of = groups_of(table, sums)
    _check_steps(timetable, sums, group_of)
    sources = np.append(np.arange(given), new.follows)
    series = observations.series[sources]
    axis = np.append(observations.axis, new.x[:, observations.schema.along])
    starts = _period_starts(table, timetable, sums.period, sources, axis)

    is_new = np.arange(len(axis)) >= given
    is_past = np.zeros(len(axis), bool)
    if sums.period != "horizon":
        is_past[observations.known] = True
        is_past |= np.append(np.isnan(observations.y).all(1), np.zeros(len(new.x), bool)) & (
            axis <= timetable.ends[series]
        )
    keys = pd.MultiIndex.from_arrays([group_of[series], starts])
    wanted = keys[is_new].unique().sort_values()
    of_rows = np.where(is_new | is_past, wanted.get_indexer(keys), -1)

    in_order = np.flatnonzero(is_new)[np.argsort(axis[is_new], kind="stable")]
    firsts = in_order[np.unique(of_rows[in_order], return_index=True)[1]]
    frame = _frame(table, new, columns, firsts - given, starts[firsts], sums.period)
    frame = with_row_counts(frame, extended, of_rows)
    if sums.period != "horizon":
        expected = _expected_rows(table, timetable, sums.period, group_of, wanted)
        frame["complete"] = frame.known_rows + frame.predicted_rows >= expected
        if partial := int((~frame.complete).sum()):
            notify(
                f"'complete' is False for {partial:,} of {counted(len(frame), 'total')}: they lack some rows, "
                "since the horizon ends within their period, or the table has no value at those steps"
            )
    return Cells(
        of_rows, weights_along(extended, sums.measure, of_rows), sums.measure, frame, names, group_of[series[firsts]]
    )


def _check_steps(timetable: Timetable, sums: Sums, groups: np.ndarray) -> None:
    observations = timetable.observations
    if len(other := timetable.with_another_step()):
        raise InputError(f"a total adds up a series' own steps, and --step is not that of {observations.listed(other)}")
    if sums.period == "horizon" and sums.by is not None:
        ends = pd.Series(timetable.ends)
        if len(early := np.flatnonzero(ends < ends.groupby(groups).transform("max") - timetable.slack)):
            raise InputError(
                f"the known values of {observations.listed(early)} end before those of other series, so their horizons "
                "cover other times; give them one --origin, or add up by a period such as --total month"
            )


def _period_starts(
    table: ParsedTable, timetable: Timetable, period: str | None, sources: np.ndarray, axis: np.ndarray
) -> np.ndarray:
    """The start of the period of each place on the `axis`, which has the zone and series of a row in `sources`."""
    observations = table.observations
    times = axis + observations.origins[observations.series[sources]]
    zones = table.zones.get(observations.schema.along)
    if period == "horizon":
        return np.zeros(len(axis))
    if period is None:
        # Numbers such as 2024.083 may have been rounded in one series and not in another.
        unit = timetable.slack[observations.series[sources[-1]]] if zones is None else 1e-3
        distinct = np.unique(times)
        firsts = distinct[np.append(True, np.diff(distinct) > unit)]
        return firsts[firsts.searchsorted(times, "right") - 1]
    if zones is None:
        name = observations.schema.x[observations.schema.along]
        raise InputError(f"a total for each {period} needs dates, which column {name!r} lacks; try --total horizon")
    days = (zones.select(sources).to_local_at_any_time(times) // 86_400).astype(np.int64)
    if period in ("day", "week"):
        # 1 January 1970 was a Thursday, and a week starts on Monday.
        return 86_400.0 * (days - (days + 3) % 7 * (period == "week"))
    months = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    months -= months % {"month": 1, "quarter": 3, "year": 12}[period]
    return months.astype("datetime64[M]").astype("datetime64[s]").astype(float)


def _frame(
    table: ParsedTable,
    new: NewRows,
    columns: tuple[str, ...],
    firsts: np.ndarray,
    starts: np.ndarray,
    period: str | None,
) -> pd.DataFrame:
    """The group and the time of each total. `firsts` has the first new row of each."""
    source = table.source
    schema = table.observations.schema
    frame = pd.DataFrame(
        {source.column(name).name: source.column(name).array[new.follows[firsts]] for name in columns},
        range(len(firsts)),
    )
    time = source.column(schema.x[schema.along]).name
    if period in (None, "horizon"):
        rows = frame_of(table, NewRows(*(part[firsts] for part in new)))
        frame[time] = rows[time].array if time in rows else rows.index.get_level_values(str(time))
    else:
        frame[time] = pd.to_datetime(starts, unit="s")
    return frame


def _expected_rows(
    table: ParsedTable, timetable: Timetable, period: str | None, groups: np.ndarray, totals: pd.MultiIndex
) -> np.ndarray:
    """How many steps fall in each total's period, over the series of its group. `groups` has each series' group."""
    of_totals, starts = (totals.get_level_values(level).to_numpy() for level in (0, 1))
    expected = np.zeros(len(totals), int)
    margin = 86_400 * _LONGEST_DAYS.get(period or "", 0)
    observations = table.observations
    for series, every_row in enumerate(observations.by_series(observations.order)):
        own = slice(*of_totals.searchsorted([groups[series], groups[series] + 1]))
        if not len(starts[own]):
            continue
        rows = timetable.known[series] if len(timetable.known[series]) else every_row
        ends = starts[own][[0, -1]] - observations.origins[series] + np.array([-margin, margin])
        first, last = (timetable.steps_until(series, end) for end in ends)
        places = timetable.after_origin(series, np.arange(first - 1, last + 2))
        due = _period_starts(table, timetable, period, rows[-1:].repeat(len(places)), places)
        slack = 0 if period else timetable.slack[series]
        expected[own] += due.searchsorted(starts[own] + slack, "right") - due.searchsorted(starts[own] - slack)
    return expected
