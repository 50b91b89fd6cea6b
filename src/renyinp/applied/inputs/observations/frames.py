"""Any data frame or file as a pandas frame, and a pandas result in the type that was given."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow
from narwhals.typing import IntoFrame

from renyinp.applied.inputs.spreadsheets.cells import column_key, row_name
from renyinp.applied.inputs.spreadsheets.limits import MAX_ROWS, check_size
from renyinp.applied.inputs.spreadsheets.reader import read_sheet
from renyinp.applied.inputs.spreadsheets.spelling import USUAL_SEPARATOR, Habits, usual_decimal
from renyinp.applied.inputs.spreadsheets.totals import rows_of_totals
from renyinp.applied.inputs.spreadsheets.writer import Dialect
from renyinp.errors import InputError, notify, unknown

Table = pd.DataFrame | IntoFrame | str | PathLike[str]


class MissingColumn(InputError):
    pass


@dataclass(frozen=True)
class UserFrame:
    given: Any
    """The path or frame that the user gave."""
    frame: pd.DataFrame
    separator: str | None = None
    """The separator, if it is a text file."""
    needs_bom: bool = False
    collected: nw.DataFrame | None = None
    """A frame of another library than pandas. A lazy one may give its rows in another order each time it is run."""

    @property
    def is_file(self) -> bool:
        return isinstance(self.given, str | PathLike)

    def dialect(self, habits: Habits) -> Dialect:
        """The format in which to write a result. `habits` are what the table's cells showed."""
        decimal = habits.decimal or usual_decimal(self.separator)
        return Dialect(self.separator or USUAL_SEPARATOR[decimal], decimal, self.needs_bom)

    def has(self, name: str) -> bool:
        return bool(_places(self.frame.columns, name)) or self.in_index(name)

    def in_index(self, name: str) -> bool:
        """Whether the name is that of a level of the index, and of no column."""
        return (
            not self.is_file and not _places(self.frame.columns, name) and bool(_places(self.frame.index.names, name))
        )

    def column(self, name: str) -> pd.Series:
        frame = self.frame
        if self.in_index(name):
            level = frame.index.get_level_values(_places(frame.index.names, name)[0])
            return pd.Series(level, frame.index, name=level.name)
        places = _places(frame.columns, name)
        if not places:
            levels = [] if self.is_file else [level for level in frame.index.names if level is not None]
            choices = [repr(str(label)[:40]) for label in [*levels, *frame.columns[:50]]]
            raise MissingColumn(str(unknown("column", name, choices)))
        if len(places) > 1:
            raise InputError(f"the table has {len(places)} columns named {name!r}; rename all but one")
        return frame.iloc[:, places[0]]

    def without(self, is_left_out: np.ndarray) -> "UserFrame":
        kept = np.flatnonzero(~is_left_out)
        collected = None if self.collected is None else self.collected[kept]
        return replace(self, frame=self.frame.iloc[kept].infer_objects(), collected=collected)

    def restored(self, result: pd.DataFrame, *, same_rows: bool) -> Any:
        """`result`, in the library of the given frame. With the `same_rows`, only its new columns are converted."""
        if (original := self.collected) is None:
            return result
        fresh = result.iloc[:, self.frame.shape[1] :] if same_rows else result
        frame = nw.from_arrow(pyarrow.Table.from_pandas(fresh, preserve_index=False), backend=original.implementation)
        if same_rows:
            frame = original.with_columns(*frame.iter_columns())
        else:
            # pandas has no type for a day without a time, and each library has its own for categories.
            for name, dtype in original.schema.items():
                if name in frame.columns and _suits(frame[name], dtype):
                    frame = frame.with_columns(nw.col(name).cast(dtype))
        return (
            frame.lazy() if isinstance(nw.from_native(self.given, allow_series=True), nw.LazyFrame) else frame
        ).to_native()


def open_frame(table: Table, wanted: list[str], encoding: str) -> UserFrame:
    """A table without its rows of totals. A file's header is the line that has the `wanted` columns."""
    source = _whole_frame(table, wanted, encoding)
    if not (totals := rows_of_totals(source.frame, source.separator)):
        return source
    named = ", ".join([row_name(source.frame.index, at) for at in totals[:5]] + ["and so on"] * (len(totals) > 5))
    words = [cell for cell in source.frame.iloc[totals[0]] if isinstance(cell, str) and any(map(str.isalpha, cell))]
    notify(f"left out {named}: a row of totals{f', {words[0][:40]!r},' if words else ''} only adds up other rows")
    return source.without(np.isin(np.arange(len(source.frame)), totals))


def _whole_frame(table: Table, wanted: list[str], encoding: str) -> UserFrame:
    if isinstance(table, str | PathLike):
        return UserFrame(table, *read_sheet(Path(table), wanted, encoding))
    if isinstance(table, pd.DataFrame | pd.Series):
        frame = table.to_frame() if isinstance(table, pd.Series) else table
        check_size(*frame.shape, "the table")
        return UserFrame(table, frame)

    wrapped: Any = nw.from_native(table, pass_through=True, allow_series=True)
    if isinstance(wrapped, nw.LazyFrame):
        check_size(0, len(wrapped.collect_schema()), "the table")
        wrapped = wrapped.head(MAX_ROWS + 1).collect()
    collected = wrapped.to_frame() if isinstance(wrapped, nw.Series) else wrapped
    if not isinstance(collected, nw.DataFrame):
        raise InputError(f"a table must be a data frame or a path, not a {type(table).__name__}")
    check_size(*collected.shape, "the table")
    return UserFrame(table, collected.to_pandas(), collected=collected)


def to_pandas(values: Any) -> Any:
    """A frame or series of any library as one of pandas. Anything else is left as it is."""
    if isinstance(values, pd.DataFrame | pd.Series):
        return values
    wrapped = nw.from_native(values, pass_through=True, allow_series=True)
    if isinstance(wrapped, nw.LazyFrame):
        wrapped = wrapped.collect()
    return wrapped.to_pandas() if isinstance(wrapped, nw.DataFrame | nw.Series) else values


def _suits(column: nw.Series, dtype: Any) -> bool:
    """Whether new rows can take a column's type unchanged. A candidate may have a level that an Enum lacks."""
    if dtype == nw.Enum:
        return set(column.drop_nulls().cast(nw.String).to_list()) <= set(dtype.categories)
    if dtype == nw.Date:
        return column.dtype == nw.Datetime and bool((column.dt.truncate("1d") == column).all())
    return bool(dtype == nw.Categorical)


def _places(labels: Any, name: str) -> list[int]:
    """Where a name stands among some labels: exactly or, failing that, but for its letter case and spaces."""
    named = [(at, label) for at, label in enumerate(labels) if label is not None]
    exact = [at for at, label in named if str(label) == name]
    return exact or [at for at, label in named if column_key(label) == column_key(name)]
