"""The rows of a result, in the user's own terms."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from renyinp.applied.inputs.observations.columns import level_numbers
from renyinp.applied.inputs.observations.new_rows import NewRows
from renyinp.applied.inputs.observations.tables import ParsedTable
from renyinp.applied.inputs.observations.unfinished import UNFINISHED, says
from renyinp.applied.inputs.spreadsheets.cells import column_key, matches, tidy_text
from renyinp.errors import InputError

ORIGIN = "forecast_origin"
"""The column that says when a forecast was made."""
_SAMPLE = 1000
_PLAIN_NUMBER = r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,2})?"
"""A number that any program reads as it stands. `007` is not one, since it may be a name."""


def own_rows(table: ParsedTable, typed_cells: bool) -> pd.DataFrame:
    """The table as it was given, except that a file's inputs and outputs such as `1.234,5` are spelt as results are.

    For a format with `typed_cells`, a file's numbers and dates become real ones.
    """
    source = table.source
    observations = table.observations
    schema = table.observations.schema
    if not source.is_file:
        return source.frame
    frame = source.frame.copy()
    rows = np.arange(len(source.frame))
    # Levels and censored values stay as they were typed, since the numbers that stand for them would say less.
    is_number = ~observations.is_censored.any(0) & np.array([not output.levels for output in schema.outputs])
    numbers = {name: observations.y[:, at] for at, name in enumerate(schema.y) if is_number[at]}
    for at, (name, kind) in enumerate(zip(schema.x, schema.inputs, strict=True)):
        column = source.column(name)
        if kind.kind == "number":
            numbers[name] = _unaligned(table, at, observations.x, rows)
        elif kind.kind == "date" and typed_cells and column.dtype.kind == "O":
            frame[column.name] = _typed_input(table, at, observations.x, rows)
    for name, values in numbers.items():
        column = source.column(name)
        if column.dtype.kind != "O":
            continue
        if typed_cells or not source.separator:
            frame[column.name] = values
        elif source.dialect(table.habits).decimal == ",":
            # The writer gives its decimal comma only to real numbers, since text such as 1.2 may be a name.
            frame[column.name] = pd.Series(values, column.index).mask(says(column, UNFINISHED), column.astype(object))
        else:
            frame[column.name] = _respelt(column, values)
    if typed_cells and source.separator:
        names = {column_key(name) for name in schema.series_columns}
        columns = [column if column_key(name) in names else numbers_if_plain(column) for name, column in frame.items()]
        frame = pd.concat(columns, axis=1)
    return frame.reset_index(drop=True)


def frame_of(table: ParsedTable, new: NewRows) -> pd.DataFrame:
    """The series columns and inputs of new rows. Those that were in the table's index are in this one's."""
    source = table.source
    schema = table.observations.schema
    columns = {name: source.column(name).array[new.follows] for name in schema.series_columns}
    columns |= {
        name: _typed_input(table, at, new.x, new.follows) for at, name in enumerate(schema.x) if source.has(name)
    }
    frame = pd.DataFrame({source.column(name).name: pd.Series(values) for name, values in columns.items()})
    return frame.set_index(levels) if (levels := index_levels(table)) else frame


def origins_of(table: ParsedTable, new: NewRows) -> pd.Index:
    """For each row of a forecast, the time of its series' last known value, if it has one."""
    along = table.observations.schema.along
    lasts = table.observations.last_known[new.series]
    x = new.x.copy()
    x[:, along] = np.fmin(lasts, x[:, along])
    return pd.Index(_typed_input(table, along, x, new.follows)).where(~np.isnan(lasts))


def check_free(rows: pd.DataFrame, names: Iterable[str]) -> None:
    """Refuse to add a column that the user's rows have already."""
    if taken := [name for name in names if name in rows.columns]:
        raise InputError(f"the table already has a column {taken[0]!r}; rename or remove it")


def as_typed(values: np.ndarray, column: pd.Series) -> np.ndarray:
    """The values as integers, if they are all whole and the column was written so."""
    if column.dtype.kind not in "iuO" or (values % 1 != 0).any() or np.abs(values).max(initial=0) >= 2**53:
        return values
    if column.dtype.kind == "O" and not matches(tidy_text(column.iloc[:_SAMPLE]), "[-+]?[0-9]*").all():
        return values
    return values.astype(np.int64)


def index_levels(table: ParsedTable) -> list:
    """The levels of the table's index that were read as columns."""
    source = table.source
    used = {source.column(name).name for name in table.observations.schema.column_names if source.in_index(name)}
    return [level for level in source.frame.index.names if level in used]


def _typed_input(table: ParsedTable, at: int, x: np.ndarray, rows: np.ndarray) -> np.ndarray | pd.Index:
    """Column `at` of `x` as numbers, moments, durations or levels. Each value follows one of the table's `rows`."""
    schema = table.observations.schema
    kind = schema.inputs[at]
    column = table.source.column(schema.x[at])
    values = _unaligned(table, at, x, rows)
    if kind.kind == "number":
        return as_typed(values, column)
    if kind.kind == "duration":
        return pd.to_timedelta(values, unit="s")
    if kind.kind == "date":
        moments = table.zones[at].select(rows).timestamps(values)
        if isinstance(column.dtype, pd.PeriodDtype):
            return pd.DatetimeIndex(moments).to_period(column.dt.freq)
        return pd.DatetimeIndex(moments).as_unit(pd.DatetimeIndex(column).unit) if column.dtype.kind == "M" else moments
    # A level may have been typed in only one of its series' rows.
    order = table.observations.order
    typed = column.where(~np.isnan(level_numbers(column, kind))).iloc[order].reset_index(drop=True)
    by_series = typed.groupby(table.observations.series[order])
    filled = by_series.ffill().combine_first(by_series.bfill())
    return pd.Index(filled.iloc[np.argsort(order)[rows]].where(~np.isnan(values)))


def _unaligned(table: ParsedTable, at: int, x: np.ndarray, rows: np.ndarray) -> np.ndarray:
    observations = table.observations
    return x[:, at] + (observations.origins[observations.series[rows]] if at == observations.schema.along else 0)


def _respelt(column: pd.Series, values: np.ndarray) -> pd.Series:
    """A column with its numbers in plain spelling. A cell that any program would read rightly stays as typed."""
    as_typed = column.where(matches(column, r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?"), "nan").astype(object)
    differs = ~np.isclose(as_typed.astype(float), values, rtol=1e-9, atol=0) & ~column.isin(["", "NA"]).to_numpy()
    differs &= ~says(column, UNFINISHED)
    respelt = column.to_numpy(object, copy=True)
    respelt[differs] = ["" if np.isnan(value) else repr(value).removesuffix(".0") for value in values[differs].tolist()]
    return pd.Series(respelt, column.index, column.dtype)


def numbers_if_plain(column: pd.Series) -> pd.Series:
    is_plain = isinstance(column.dtype, pd.StringDtype) and matches(column, f"(?:{_PLAIN_NUMBER})?").all()
    return pd.to_numeric(column) if is_plain else column


def forecasts_in_the_users_terms(table: ParsedTable, forecasts: pd.DataFrame) -> pd.DataFrame:
    """The forecasts, with the table's own columns in place of the numbers of a `series` and a `row`."""
    rows = forecasts.row.to_numpy()
    observations = table.observations
    inputs = frame_of(table, NewRows(observations.series[rows], observations.x[rows], rows))
    inputs = inputs.reset_index(drop=not index_levels(table))
    own = forecasts.drop(columns=["series", "row"])
    # A user's own column may be called `window` too.
    inputs = inputs.rename(columns={name: f"{name} (given)" for name in own})
    return table.in_its_dialect(pd.concat([inputs, own.reset_index(drop=True)], axis=1))
