"""The places where a series could be measured next."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from renyinp.applied.inputs.observations.axes import varies_within_series
from renyinp.applied.inputs.observations.columns import level_labels
from renyinp.applied.inputs.observations.conversion import values_of
from renyinp.applied.inputs.observations.frames import Table, UserFrame, open_frame
from renyinp.applied.inputs.observations.names import series_of
from renyinp.applied.inputs.observations.new_rows import NewRows, grid_rows, rows_at
from renyinp.applied.inputs.observations.results import as_typed, frame_of, index_levels
from renyinp.applied.inputs.observations.tables import ParsedTable
from renyinp.applied.inputs.spreadsheets.cells import first_cell
from renyinp.applied.inputs.spreadsheets.spelling import Spelling
from renyinp.errors import InputError, notify
from renyinp.training.data.table import TableSummary

GRID = 50
MAX_A_SERIES = 2000
MAX_IN_ALL = 100_000


class Candidates(NamedTuple):
    rows: NewRows
    frame: pd.DataFrame
    """The candidates, with the user's own columns."""


def candidates_in(table: ParsedTable, trained: TableSummary | None, varying: Collection[int]) -> Candidates:
    """The table's blank rows or, if it has none, a grid without the places that have been measured."""
    observations = table.observations
    along = table.observations.schema.along
    if len(blank := observations.order[np.isnan(observations.y).all(1)[observations.order]]):
        notify("the candidates are the table's blank rows; for others, remove those or give --candidates")
        rows = NewRows(observations.series[blank], observations.x[blank], blank)
        is_new = _are_firsts(rows.series, rows.x)
    else:
        notify("the candidates are spread over the past and the future alike; --horizon or --candidates gives others")
        _check_size(GRID, GRID * len(observations.names))
        rows = grid_rows(table, GRID, trained, varying, say_if_fewer=False)
        if observations.schema.inputs[along].kind == "number" and not (observations.axis % 1).any():
            rows.x[:, along] = rows.x[:, along].round()
        series = np.append(observations.series[observations.known], rows.series)
        is_new = _are_firsts(series, np.append(observations.axis[observations.known], rows.x[:, along]))[-len(rows.x) :]
    if not is_new.any():
        raise InputError("every place has been measured already; add blank rows, or give --candidates")
    return as_candidates(table, NewRows(*(part[is_new] for part in rows)))


def as_candidates(table: ParsedTable, rows: NewRows) -> Candidates:
    _check_size(np.bincount(rows.series).max(), len(rows.series))
    return Candidates(rows, frame_of(table, rows).reset_index(drop=not index_levels(table)))


def read_candidates(given: Table, table: ParsedTable, spelling: Spelling, varying: Collection[int]) -> Candidates:
    """A user's table of candidates. Without the series' columns, each row is a candidate for every series."""
    schema = table.observations.schema
    try:
        return _candidates_of(open_frame(given, [schema.x[schema.along]], spelling.encoding), table, spelling, varying)
    except InputError as error:
        raise InputError(f"in the candidates, {error}") from None


def _candidates_of(source: UserFrame, table: ParsedTable, spelling: Spelling, varying: Collection[int]) -> Candidates:
    observations = table.observations
    schema = table.observations.schema
    if not source.has(schema.x[schema.along]) or not len(source.frame):
        raise InputError(f"there must be at least one row, and the column {schema.x[schema.along]!r}")
    named = [at for at, name in enumerate(schema.x) if source.has(name)]
    changing = sorted({*varying, *np.flatnonzero(varies_within_series(observations.x, observations.series))})
    if held := [repr(schema.x[at]) for at in changing if at not in named]:
        notify(f"the candidates have no {' or '.join(held)}, so they keep each series' last value")
    columns = [source.column(schema.x[at]) for at in named]
    own_schema = schema.replace(x=[schema.x[at] for at in named], kinds=[schema.inputs[at] for at in named])
    values = values_of(columns, [], own_schema, spelling, source.separator).matrix
    for at, column, is_blank in zip(named, columns, np.isnan(values).T, strict=True):
        if is_blank.any() and at in (schema.along, *changing):
            raise InputError(f"{first_cell(column, is_blank)}, but every row needs one; fill in blank or merged cells")
    axis = values[:, named.index(schema.along)]

    lines, series = _for_each_series(source, table)
    lines, series = (part[np.lexsort([axis[lines], series])] for part in (lines, series))
    places = axis[lines] - observations.origins[series]
    rows = rows_at(observations, [places[own] for own in observations.by_series(np.arange(len(series)), series)])
    frame = frame_of(table, rows).reset_index(drop=not index_levels(table))
    for at, column, numbers in zip(named, columns, values.T, strict=True):
        name = table.source.column(schema.x[at]).name
        kind = schema.inputs[at]
        if at != schema.along:
            rows.x[:, at] = numbers[lines]
        # The table's own rows may not have this level at all, so only the candidates can spell it.
        if kind.levels or (at != schema.along and kind.kind != "number"):
            frame[name] = column.iloc[lines].array
        elif kind.kind == "number":
            frame[name] = as_typed(numbers[lines], column)
    # All the levels that the model doesn't know have one number.
    spellings = [
        pd.factorize(level_labels(column))[0][lines]
        for at, column in zip(named, columns, strict=True)
        if schema.inputs[at].levels
    ]
    is_new = _are_firsts(rows.series, np.column_stack([rows.x, *spellings]))
    return Candidates(NewRows(*(part[is_new] for part in rows)), frame[is_new].reset_index(drop=True))


def _for_each_series(source: UserFrame, table: ParsedTable) -> tuple[np.ndarray, np.ndarray]:
    """Two arrays that pair the rows of the candidates with the series that they are for."""
    observations = table.observations
    count = len(source.frame)
    columns = observations.schema.series_columns
    if not any(map(source.has, columns)):
        _check_size(count, count * len(observations.names))
        return np.tile(np.arange(count), len(observations.names)), np.arange(len(observations.names)).repeat(count)
    names, own = series_of([source.column(name) for name in columns], count)
    if ((series := pd.Index(observations.names).get_indexer(pd.Index(names))[own]) < 0).any():
        where = first_cell(source.column(columns[0]), series < 0)
        raise InputError(f"{where}, which is no series of the table; add a row for it there")
    _check_size(np.bincount(series).max(), count)
    return np.arange(count), series


def _are_firsts(series: np.ndarray, places: np.ndarray) -> np.ndarray:
    return ~pd.DataFrame(np.column_stack([series, places])).duplicated().to_numpy()


def _check_size(most_of_a_series: int, in_all: int) -> None:
    if most_of_a_series > MAX_A_SERIES or in_all > MAX_IN_ALL:
        raise InputError(
            f"there may be {MAX_A_SERIES:,} candidates for a series and {MAX_IN_ALL:,} in all, "
            f"but there are {most_of_a_series:,} and {in_all:,}"
        )
