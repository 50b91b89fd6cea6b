"""Telling the series of a table apart."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from renyinp.applied.inputs.observations.observations import ONLY_SERIES
from renyinp.applied.inputs.spreadsheets.cells import first_cell, tidy_name
from renyinp.errors import InputError, notify


def series_of(columns: Sequence[pd.Series], rows: int) -> tuple[list[str], np.ndarray]:
    """The sorted names of the series, and each row's place among them. Several columns name a series together."""
    if not columns:
        return [ONLY_SERIES], np.zeros(rows, int)
    parts = [_names_in(column) for column in columns]
    if len(parts) == 1:
        return parts[0]
    combinations, series = np.unique(np.column_stack([places for _, places in parts]), axis=0, return_inverse=True)
    labels = [
        " / ".join(names[place] for (names, _), place in zip(parts, combination, strict=True))
        for combination in combinations
    ]
    return labels, series.ravel()


def _names_in(column: pd.Series) -> tuple[list[str], np.ndarray]:
    codes, distinct = pd.factorize(column)
    # The last entry is for the code −1, which pandas gives a missing value.
    typed = np.array([*map(tidy_name, distinct.astype(object)), ""], object)
    if (blank := (typed == "")[codes]).any():
        raise InputError(f"{first_cell(column, blank)}, but every row needs its series; fill in blank or merged cells")
    places, names = pd.factorize(typed[:-1], sort=True)
    note_near_twins(names, column, "series")
    return list(names), places[codes]


def note_near_twins(names: Iterable[str], column: pd.Series, noun: str) -> None:
    """Point out the first two names that differ only in letter case, or in the punctuation at their end."""
    seen: dict[str, str] = {}
    for name in names:
        other = seen.setdefault(name.casefold().rstrip(".,;:"), name)
        if other != name:
            pair = f"{other[:40]!r} and {name[:40]!r}"
            notify(f"column {column.name!r} has {pair}, which are two {noun}; if they are one, spell them alike")
            return
