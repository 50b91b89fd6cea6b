"""Which rows add up to which total, and with what weight."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from renyinp.applied.inputs.observations.names import series_of
from renyinp.applied.inputs.observations.new_rows import check_axis
from renyinp.applied.inputs.observations.notes import are_copies
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.steps import DAY
from renyinp.applied.inputs.observations.tables import Names, ParsedTable, as_names
from renyinp.errors import InputError, unknown

PERIODS = ("day", "week", "month", "quarter", "year", "horizon")
OVER_SERIES = "series"
MEASURES = ("sum", "mean", "area", "peak")


@dataclass(frozen=True)
class Sums:
    """What a user asked to add up."""

    period: str | None
    by: tuple[str, ...] | None
    """The columns whose groups of series are added up; none for all the series, and None to keep each apart."""
    measure: str = "sum"

    @classmethod
    def of(cls, total: Names, by: Names) -> "Sums | None":
        words = {word.strip().lower() for word in as_names(total)}
        for word in words - {*PERIODS, OVER_SERIES, *MEASURES}:
            raise unknown("total", word, [*PERIODS, OVER_SERIES, *MEASURES])
        if not words and not by:
            return None
        period = _one_of(words, PERIODS, "period")
        is_over_series = OVER_SERIES in words or as_names(by)
        measure = _one_of(words, MEASURES, "measure")
        if period is None and measure is not None and not is_over_series:
            period = "horizon"
        return cls(period, as_names(by) if is_over_series else None, measure or "sum")

    @property
    def is_by_calendar(self) -> bool:
        return self.period not in (None, "horizon")


def _one_of(words: set[str], choices: tuple[str, ...], noun: str) -> str | None:
    found = sorted(words.intersection(choices))
    if len(found) > 1:
        raise InputError(f"a total has one {noun}, not both {found[0]} and {found[1]}")
    return next(iter(found), None)


class Cells(NamedTuple):
    of_rows: np.ndarray
    """The total of each of the table's rows and then of each new row, or −1 for none."""
    weights: np.ndarray
    """The weight of each row in its total."""
    measure: str
    frame: pd.DataFrame
    """A row for each total: its group, the start of any period, and how many known and predicted rows it has."""
    names: list[str]
    groups: np.ndarray

    @property
    def is_peak(self) -> bool:
        return self.measure == "peak"


def weights_for(measure: str, of_rows: np.ndarray, sizes: np.ndarray | None = None) -> np.ndarray:
    """Each row's weight in its total. `sizes` are the lengths or areas that the rows stand for, if they differ."""
    ones = np.ones(len(of_rows))
    sizes = ones if sizes is None else sizes
    if measure == "mean":
        return sizes / np.bincount(of_rows + 1, sizes)[of_rows + 1].clip(1e-300)
    return sizes if measure == "area" else ones


def weights_along(observations: Observations, measure: str, of_rows: np.ndarray) -> np.ndarray:
    """Each row's weight in a total along a series. An area is by the trapezoid rule, with times in days."""
    if measure != "area":
        return weights_for(measure, of_rows)
    schema = observations.schema
    check_axis(schema)
    order = observations.order[of_rows[observations.order] >= 0]
    are_neighbours = (np.diff(of_rows[order]) == 0) & (np.diff(observations.series[order]) == 0)
    gaps = np.diff(observations.axis[order]) * are_neighbours
    lengths = np.zeros(len(of_rows))
    lengths[order] = (np.append(gaps, 0) + np.append(0, gaps)) / 2
    return lengths if schema.inputs[schema.along].kind == "number" else lengths / DAY


def with_row_counts(frame: pd.DataFrame, observations: Observations, of_rows: np.ndarray) -> pd.DataFrame:
    is_known = ~np.isnan(observations.y).any(1)
    for name, among in (("known_rows", is_known), ("predicted_rows", ~is_known)):
        frame[name] = np.bincount(of_rows[among & (of_rows >= 0)], minlength=len(frame))
    return frame


def whole_series(table: ParsedTable, observations: Observations, rows: np.ndarray, sums: Sums) -> Cells:
    """A total of some `rows` for each series, or each group of them. `observations` begin with the table's."""
    columns, names, group_of = groups_of(table, sums)
    of_rows = np.full(len(observations.x), -1)
    groups, of_rows[rows] = np.unique(group_of[observations.series[rows]], return_inverse=True)
    of_rows[are_copies(observations)] = -1
    firsts = np.unique(group_of[table.observations.series], return_index=True)[1][groups]
    labels = {table.source.column(name).name: table.source.column(name).array[firsts] for name in columns}
    frame = with_row_counts(pd.DataFrame(labels, range(len(groups))), observations, of_rows)
    return Cells(of_rows, weights_along(observations, sums.measure, of_rows), sums.measure, frame, names, groups)


def groups_of(table: ParsedTable, sums: Sums) -> tuple[tuple[str, ...], list[str], np.ndarray]:
    """The columns that name the groups, their names, and each series' group."""
    observations = table.observations
    if sums.by is None:
        return observations.schema.series_columns, observations.names, np.arange(len(observations.names))
    names, of_rows = series_of([table.source.column(name) for name in sums.by], len(observations.x))
    of_series = np.zeros(len(observations.names), int)
    of_series[observations.series] = of_rows
    if (torn := of_series[observations.series] != of_rows).any():
        where = observations.listed(observations.series[torn])
        raise InputError(f"--by {' '.join(sums.by)} must keep each series in one group, but it changes within {where}")
    return sums.by, names if sums.by else ["all series"], of_series
