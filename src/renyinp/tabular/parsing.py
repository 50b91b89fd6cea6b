"""Finding the named columns of a table, and reading them as series."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from renyinp.data.columns import Column
from renyinp.data.table import TableData
from renyinp.errors import InputError, check_range, unknown
from renyinp.tabular.dates import to_durations, to_moments
from renyinp.tabular.inputs import axis_of, filled_within_tasks, kind_of, level_numbers
from renyinp.tabular.limits import MAX_INPUTS, MAX_OUTPUTS, check_size
from renyinp.tabular.numbers import place, to_numbers
from renyinp.tabular.reading import plain, read_table
from renyinp.tabular.series import ONLY, Series

Table = pd.DataFrame | str | PathLike[str]
Names = str | Sequence[str]


class Spelling(NamedTuple):
    """What a user says of a table that its contents can't."""

    encoding: str = "utf-8"
    decimal: str | None = None
    dates: str | None = None


PLAIN = Spelling()


def as_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


class _NoColumn(InputError):
    pass


def read_series(
    table: Table,
    task: str | None,
    x: Sequence[str],
    y: Sequence[str],
    spelling: Spelling = PLAIN,
    *,
    categories: Sequence[str] = (),
    like: TableData | None = None,
) -> Series:
    """With no `task` column, the table is one series. `like` says what the inputs held in training."""
    wanted = [*x, *y] if task is None else [task, *x, *y]
    _check_names(wanted, x, y, categories)
    frame = table if isinstance(table, pd.DataFrame) else read_table(Path(table), wanted, spelling.encoding)
    check_size(*frame.shape, "the table")
    ids = pd.Series(ONLY, frame.index) if task is None else column_of(frame, task)
    inputs, outputs = ([column_of(frame, name) for name in names] for names in (x, y))
    if frame.empty:
        raise InputError("the table has a header but no rows")
    named = {plain(name) for name in categories}
    kinds = like.inputs if like else tuple(kind_of(column, plain(column.name) in named) for column in inputs)
    numbers = _numbers([*inputs, *outputs], [*kinds, *[Column()] * len(y)], spelling, frame.attrs.get("separator", ","))
    names = ids.astype(object).where(ids.notna(), "").astype(str).str.strip()
    if (names == "").any():
        raise InputError(f"{place(ids, names == '')}, but every row needs its task; fill in blank or merged cells")
    codes, sorted_names = pd.factorize(names, sort=True)
    given = filled_within_tasks(numbers[:, : len(x)], codes)
    for column, values in zip(inputs, given.T, strict=True):
        if np.isnan(values).any():
            raise InputError(f"{place(column, np.isnan(values))}, but every row needs its inputs")
    axis = like.axis if like else axis_of(given, codes, kinds)
    return Series(
        frame, list(sorted_names), codes, given, numbers[:, len(x) :], (task, tuple(x), tuple(y)), kinds, axis
    )


def read_like(table: Table, data: TableData, spelling: Spelling = PLAIN) -> Series:
    """A table with the columns that a model was fitted to."""
    try:
        return read_series(table, data.task, data.x, data.y, spelling, like=data)
    except _NoColumn as error:
        needed = ", ".join([data.task, *data.x, *data.y])
        raise InputError(f"the model needs the columns {needed}, of which outputs may be blank: {error}") from None


def _check_names(wanted: list[str], x: Sequence[str], y: Sequence[str], categories: Sequence[str]) -> None:
    if not x or not y or len({plain(name) for name in wanted}) < len(wanted):
        raise InputError(f"give inputs and outputs, and name no column twice; these were named: {', '.join(wanted)}")
    check_range("the number of inputs", len(x), 1, MAX_INPUTS)
    check_range("the number of outputs", len(y), 1, MAX_OUTPUTS)
    for name in categories:
        if plain(name) not in map(plain, x):
            raise InputError(f"the category {name!r} is not an input; give it as --x too")


def _numbers(columns: list[pd.Series], kinds: list[Column], spelling: Spelling, separator: str) -> np.ndarray:
    def converted(column: pd.Series, kind: Column) -> pd.Series:
        if kind.kind == "category":
            return pd.Series(level_numbers(column, kind))
        if kind.kind == "date":
            return pd.Series(kind.numbers(to_moments(column, spelling.dates)))
        return pd.Series(kind.numbers(to_durations(column))) if kind.kind == "duration" else column

    return to_numbers([converted(*pair) for pair in zip(columns, kinds, strict=True)], spelling.decimal, separator)


def column_of(frame: pd.DataFrame, name: str) -> pd.Series:
    places = [at for at, column in enumerate(frame.columns) if str(column) == name] or [
        at for at, column in enumerate(frame.columns) if plain(column) == plain(name)
    ]
    if not places:
        raise _NoColumn(str(unknown("column", name, [repr(str(column)[:40]) for column in frame.columns[:50]])))
    if len(places) > 1:
        raise InputError(f"the table has {len(places)} columns named {name!r}; rename all but one")
    return frame.iloc[:, places[0]]
