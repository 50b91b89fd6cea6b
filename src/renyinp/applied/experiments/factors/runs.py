"""A sheet of runs, which may have no rows yet, levels that a model doesn't know, and runs with no result."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from renyinp.applied.experiments.factors.learning import Spellings
from renyinp.applied.experiments.factors.space import Space
from renyinp.applied.inputs.observations.columns import level_labels
from renyinp.applied.inputs.observations.conversion import values_of
from renyinp.applied.inputs.observations.frames import UserFrame
from renyinp.applied.inputs.observations.names import series_of
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.outputs import OutputCells
from renyinp.applied.inputs.observations.results import numbers_if_plain
from renyinp.applied.inputs.observations.unfinished import FAILED, IN_PROGRESS, says
from renyinp.applied.inputs.spreadsheets.cells import column_key
from renyinp.applied.inputs.spreadsheets.spelling import Habits, Spelling
from renyinp.errors import InputError
from renyinp.training.data.schema import Column, TableSchema


@dataclass(frozen=True)
class Runs:
    observations: Observations
    has_failed: np.ndarray
    is_said_to_run: np.ndarray
    habits: Habits

    @property
    def has_a_result(self) -> np.ndarray:
        return ~np.isnan(self.observations.y).all(1)

    def with_inputs(self, x: np.ndarray) -> "Runs":
        return replace(self, observations=replace(self.observations, x=x))


def read_runs(source: UserFrame, schema: TableSchema, spelling: Spelling) -> Runs:
    """The runs of a sheet. A column that it lacks is blank, and without the series' columns it is one campaign."""
    count = len(source.frame)
    blank = pd.Series(np.nan, source.frame.index)
    inputs, results = (
        [source.column(name) if source.has(name) else blank.rename(name) for name in names]
        for names in (schema.x, schema.y)
    )
    outputs = [
        OutputCells.of(
            column, output, source.column(output.flags) if output.flags and source.has(output.flags) else None
        )
        for column, output in zip(results, schema.outputs, strict=True)
    ]
    values = values_of(inputs, outputs, schema, spelling, source.separator)
    if not count or not any(map(source.has, schema.series_columns)):
        schema = schema.replace(task=())
    names, series = series_of([source.column(name) for name in schema.series_columns], count)
    x, y = np.hsplit(values.matrix, [len(schema.x)])
    observations = Observations(schema, names, series, x, y, np.zeros(len(names)), source.frame.index, values.sides)
    has_failed, is_running = (np.any([says(each, words) for each in results], 0) for words in (FAILED, IN_PROGRESS))
    return Runs(observations, has_failed, is_running, values.habits)


def spellings_of(space: Space) -> dict[str, dict[str, str]]:
    found = {}
    for factor in space.factors:
        for name, cells in {factor.name: factor.levels, **factor.descriptions}.items():
            words = [each for each in cells if isinstance(each, str)]
            found[name] = dict(zip(level_labels(pd.Series(words, dtype=object)), words, strict=True))
    return found


def merged(spellings: Iterable[Spellings]) -> dict[str, dict[str, str]]:
    """Several spellings as one, by each column's key. The later ones win."""
    found: dict[str, dict[str, str]] = {}
    for each in spellings:
        for name, own in each.items():
            found.setdefault(column_key(name), {}).update(own)
    return found


def with_new_levels(schema: TableSchema, spellings: Spellings) -> TableSchema:
    """The schema with any new levels after its own, which so keep their numbers."""
    kinds = [
        kind.replace(levels=(*kind.levels, *sorted({*spellings.get(column_key(name), ())} - {*kind.levels})))
        if kind.kind == "category"
        else kind
        for name, kind in zip(schema.x, schema.inputs, strict=True)
    ]
    return schema.replace(kinds=kinds)


def in_the_users_terms(x: np.ndarray, schema: TableSchema, spellings: Spellings) -> pd.DataFrame:
    pairs = zip(schema.x, schema.inputs, x.T, strict=True)
    return pd.DataFrame({name: _typed(own, kind, spellings.get(column_key(name), {})) for name, kind, own in pairs})


def check_inputs(schema: TableSchema) -> None:
    for name, kind in zip(schema.x, schema.inputs, strict=True):
        if kind.kind not in ("number", "category"):
            raise InputError(f"{name!r} is a {kind.kind}, and a factor must hold numbers or levels")


def _typed(values: np.ndarray, kind: Column, spellings: Mapping[str, str]) -> pd.Series:
    if kind.levels:
        levels = numbers_if_plain(pd.Series([spellings.get(level, level) for level in kind.levels], dtype="string"))
        return pd.Series(levels.tolist()).reindex(values).reset_index(drop=True)
    are_whole = (values % 1 == 0).all() and np.abs(values).max(initial=0) < 2**53
    return pd.Series(values.astype(np.int64) if are_whole else values)
