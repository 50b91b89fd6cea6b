"""Any data frame or file as a pandas frame, and a pandas result in the type that was given."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import narwhals as nw
import pandas as pd
import pyarrow
from narwhals.typing import IntoFrame

from renyinp.errors import InputError, unknown
from renyinp.spreadsheets.cells import column_key
from renyinp.spreadsheets.limits import check_size
from renyinp.spreadsheets.reader import read_sheet

Table = pd.DataFrame | IntoFrame | str | PathLike[str]


class MissingColumn(InputError):
    pass


@dataclass(frozen=True)
class UserFrame:
    given: Any
    """The path or frame that the user gave."""
    frame: pd.DataFrame
    separator: str | None = None
    """That of a text file."""

    @property
    def is_file(self) -> bool:
        return isinstance(self.given, str | PathLike)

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

    def restored(self, result: pd.DataFrame, *, same_rows: bool) -> Any:
        """`result`, in the library of the given frame. With the `same_rows`, only its new columns are converted."""
        if self.is_file or isinstance(self.given, pd.DataFrame | pd.Series):
            return result
        given = nw.from_native(self.given)
        original = given.collect() if isinstance(given, nw.LazyFrame) else given
        fresh = result.iloc[:, self.frame.shape[1] :] if same_rows else result
        frame = nw.from_arrow(pyarrow.Table.from_pandas(fresh, preserve_index=False), backend=original.implementation)
        if same_rows:
            frame = original.with_columns(*frame.iter_columns())
        else:
            # pandas has no type for a day without a time, and each library has its own for categories.
            for name, dtype in original.schema.items():
                if name in frame.columns and dtype in (nw.Date, nw.Categorical, nw.Enum):
                    frame = frame.with_columns(nw.col(name).cast(dtype))
        return (frame.lazy() if isinstance(given, nw.LazyFrame) else frame).to_native()


def open_frame(table: Table, wanted: list[str], encoding: str) -> UserFrame:
    """`wanted` are the names of the columns that will be read, by which a file's header is found."""
    if isinstance(table, str | PathLike):
        opened = UserFrame(table, *read_sheet(Path(table), wanted, encoding))
    else:
        frame = to_pandas(table)
        if not isinstance(frame, pd.DataFrame | pd.Series):
            raise InputError(f"a table must be a data frame or a path, not a {type(table).__name__}")
        opened = UserFrame(table, frame.to_frame() if isinstance(frame, pd.Series) else frame)
    check_size(*opened.frame.shape, "the table")
    return opened


def to_pandas(values: Any) -> Any:
    """A frame or series of any library as one of pandas. Anything else is left as it is."""
    if isinstance(values, pd.DataFrame | pd.Series):
        return values
    wrapped = nw.from_native(values, pass_through=True, allow_series=True)
    if isinstance(wrapped, nw.LazyFrame):
        wrapped = wrapped.collect()
    return wrapped.to_pandas() if isinstance(wrapped, nw.DataFrame | nw.Series) else values


def is_table(thing: object) -> bool:
    return isinstance(thing, str | PathLike) or isinstance(to_pandas(thing), pd.DataFrame | pd.Series)


def _places(labels: Any, name: str) -> list[int]:
    """Where a name stands among some labels: exactly or, failing that, but for its letter case and spaces."""
    named = [(at, label) for at, label in enumerate(labels) if label is not None]
    exact = [at for at, label in named if str(label) == name]
    return exact or [at for at, label in named if column_key(label) == column_key(name)]
