"""Groups of a table's rows, by any of its columns."""

import numpy as np
import pandas as pd

from renyinp.applied.inputs.observations.columns import level_labels
from renyinp.applied.inputs.observations.tables import Names, ParsedTable, as_names
from renyinp.applied.inputs.spreadsheets.cells import tidy_name
from renyinp.applied.inputs.spreadsheets.numbers import to_numbers
from renyinp.applied.inputs.spreadsheets.spelling import Spelling
from renyinp.errors import InputError

_MOST_VALUES = 12
_MOST_GROUPS = 200


def row_groups(table: ParsedTable, by: Names, spelling: Spelling) -> np.ndarray | None:
    """The name of each row's group, such as "feat above 0"."""
    if not (columns := [table.source.column(name) for name in as_names(by)]):
        return None
    parts = [f"{str(column.name).strip()} " + _labels(column, spelling) for column in columns]
    groups = pd.concat(parts, axis=1).agg(", ".join, axis=1) if len(parts) > 1 else parts[0]
    if (count := groups.nunique()) > _MOST_GROUPS:
        raise InputError(f"--by {' '.join(as_names(by))} makes {count:,} groups, and the limit is {_MOST_GROUPS}")
    return groups.to_numpy(object)


def _labels(column: pd.Series, spelling: Spelling) -> pd.Series:
    """Each cell's group. Many distinct numbers are cut at their quartiles or, if most are the least, above that.

    Words are compared as a category's levels are, and each is spelt as it first was.
    """
    column = column.reset_index(drop=True)
    try:
        numbers = pd.Series(to_numbers([column], spelling).columns[0])
    except InputError:
        codes, distinct = pd.factorize(column.astype(object).where(column.notna(), ""))
        typed = pd.Series([tidy_name(cell) or "blank" for cell in distinct])
        return typed.groupby(level_labels(typed)).transform("first").iloc[codes].reset_index(drop=True)
    if numbers.nunique() <= _MOST_VALUES or (
        (numbers.dropna() % 1 == 0).all() and numbers.nunique() <= _MOST_GROUPS / 2
    ):
        labels: pd.Series = numbers.map("{:g}".format)
    elif numbers.median() == numbers.min():
        labels = pd.Series(np.where(numbers > numbers.min(), f"above {numbers.min():g}", f"{numbers.min():g}"))
    else:
        quarters = pd.qcut(numbers, 4, labels=False, duplicates="drop")
        ends = numbers.groupby(quarters).agg(lambda own: f"{own.min():.4g} to {own.max():.4g}")
        labels = pd.Series(ends.reindex(quarters).to_numpy(object))
    return labels.mask(numbers.isna(), "blank").astype(str)
