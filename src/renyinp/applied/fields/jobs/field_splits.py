"""Which values are hidden, and which are given, when a model of fields is trained and scored."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from renyinp.applied.fields.expert.climate import station_numbers
from renyinp.applied.fields.expert.kriging import MOST_GIVEN
from renyinp.applied.fields.expert.places import Places
from renyinp.applied.fields.expert.reading import Encoder
from renyinp.applied.inputs.grids.survey import Survey
from renyinp.applied.inputs.observations.replicates import are_among
from renyinp.applied.inputs.observations.splits import Split
from renyinp.applied.jobs.scores import ScoredSplits

FOLDS = 5
MOST_IN_A_SPLIT = MOST_GIVEN * FOLDS // (FOLDS - 1)
NEW_PLACES = "new places"
STATIONS = "stations"
NEW_RUNS = "new rows"
_HIDDEN_A_GROUP = 60
_DENSE_SHARES = 0.7, 0.95
"""The least and greatest share of a field's stations that a dense split is given."""
_SPARSEST = 30
"""A sparse split is given at least one in so many stations."""
_LEAST_GIVEN = 5
_ENOUGH_NEW = 0.1
_SCORED = 100
_NEW_ROWS_A_PART = 50


class FieldSplit(NamedTuple):
    """The rows of one field that are given and hidden, by their places among the survey's measured rows."""

    fold: int
    given: np.ndarray
    hidden: np.ndarray
    is_dense: bool = True
    """Whether most of the field's stations are given. Only dense splits are scored: kriging is weak on the rest."""

    def in_all_rows(self, survey: Survey) -> Split:
        hidden = survey.measured[self.hidden]
        return Split(survey.observations.series[hidden[0]], survey.measured[self.given], hidden)


def scored_splits_of(survey: Survey, splits: Sequence[Split], is_new: np.ndarray) -> ScoredSplits:
    """The splits, scored by field, or by value if fields are few. `is_new` marks the queries at new places."""
    rows = np.concatenate([split.query for split in splits])
    is_alone = survey.has_values.sum() < FOLDS
    # A stray few among many stations count with those.
    is_new = is_new & (is_new.mean() >= _ENOUGH_NEW)
    by_value = pd.DataFrame(
        {
            "split": np.arange(len(splits)).repeat([len(split.query) for split in splits]),
            "series": rows if is_alone else survey.field_of[rows],
            "places": np.where(is_new, NEW_PLACES if survey.columns.space else NEW_RUNS, STATIONS),
            "unit": "value" if is_alone else "field",
        }
    )
    groups = by_value.groupby(list(by_value), sort=False).ngroup().to_numpy()
    return ScoredSplits(splits, by_value.drop_duplicates().reset_index(drop=True), groups)


def splits_to_score(survey: Survey, encoder: Encoder, own_rows: np.ndarray | None, seed: int) -> list[Split]:
    """The splits on which to score a model. A model of a single field predicts any new rows from its `own_rows`."""
    observations = survey.observations
    measured = survey.measured
    if own_rows is not None:
        is_own = are_among(np.hstack([observations.x, observations.y])[measured], own_rows)
        if len(new := measured[~is_own]):
            # Kriging reads only the values nearest to each part.
            parts = np.array_split(new, 1 if len(own_rows) <= MOST_GIVEN else math.ceil(len(new) / _NEW_ROWS_A_PART))
            return [Split(0, measured[is_own], part) for part in parts[:: math.ceil(len(parts) / _SCORED)]]
    if not len(measured):
        return []
    count = FOLDS * min(2 * _SCORED // FOLDS, 2 * len(survey.times) - 1)
    splits = FieldSplitter(survey, encoder.places(observations.x[measured]), seed).splits(count)
    return [split.in_all_rows(survey) for split in splits if split.is_dense]


class FieldSplitter:
    """Folds for cross-validation: fields in runs, since neighbours in time are alike, and stations at random."""

    def __init__(self, survey: Survey, places: Places, seed: int) -> None:
        """`places` are those of the survey's measured rows."""
        self.survey = survey
        self.places = places
        self.rng = np.random.default_rng(abs(seed))
        self.station = station_numbers(places)
        self.field_of = survey.field_of[survey.measured]
        self.fields = np.unique(self.field_of)
        # A small design has too few settings to spare one, so there the replicates are split among the folds.
        has_spare_settings = survey.columns.space or self.station.max() >= 3 * FOLDS
        groups = self.station if has_spare_settings else np.arange(len(self.station))
        self.station_fold = (self.rng.permutation(groups.max() + 1) % FOLDS)[groups]
        self.field_fold = self.fields.searchsorted(self.field_of) * FOLDS // len(self.fields)

    def rows_of(self, field: int) -> np.ndarray:
        return np.arange(*self.field_of.searchsorted([field, field + 1]))

    def fields_of(self, fold: int) -> np.ndarray:
        """The fields of a fold, or all of them if they are fewer than the folds."""
        return np.unique(self.field_of[self.field_fold == fold]) if len(self.fields) >= FOLDS else self.fields

    def for_the_climate(self, fold: int) -> np.ndarray:
        return np.flatnonzero((self.field_fold != fold) & (self.station_fold != fold))

    def batch(self, fold: int, most: int) -> np.ndarray:
        """The rows of a training step, from all over one field or from one neighbourhood, with their past."""
        field = self.rng.choice(self.fields_of(fold))
        count = most // len(self.survey.informing(field, past_only=True))
        rows = self.rng.permutation(self._neighbourhood(self.rows_of(field), count))[:count]
        return np.append(rows, self._past(field, rows))

    def splits(self, count: int) -> Iterator[FieldSplit]:
        """Up to `count` splits, which take the folds in turn, and are alternately dense and sparse.

        Each hides two groups of a field's rows. The fold's own stations are never given, so they test new places.
        Other stations are withheld at random, so they test a station that is missing for a day.
        """
        is_alone = len(self.fields) == 1
        most_new = 2 * _HIDDEN_A_GROUP if is_alone else _HIDDEN_A_GROUP
        for number in range(count):
            turn, fold = divmod(number, FOLDS)
            is_dense = is_alone or turn % 2 == 0
            fields = self.fields_of(fold)
            field = fields[turn // 2 % len(fields)] if count >= 2 * len(self.fields) else self.rng.choice(fields)
            rows = self.rng.permutation(self._neighbourhood(self.rows_of(field), MOST_IN_A_SPLIT, whole=is_alone))
            is_new = self.station_fold[rows] == fold
            given, not_given = np.split(rows[~is_new], [self._given_count(int((~is_new).sum()), is_dense)])
            withheld = not_given[:_HIDDEN_A_GROUP]
            hidden = np.append(rows[is_new][:most_new], withheld)
            if len(hidden) and len(given) >= 2:
                # In half of the splits, the withheld stations were measured in the fields before.
                with_a_past = np.append(given, withheld) if self.rng.integers(2) else given
                yield FieldSplit(fold, np.append(given, self._past(field, with_a_past)), hidden, is_dense)

    def _given_count(self, available: int, is_dense: bool) -> int:
        """How many stations a split is given, drawn log-uniformly. A single field, or a tiny one, gives all it can."""
        size = min(available, MOST_GIVEN)
        if len(self.fields) == 1 or size <= _LEAST_GIVEN:
            return size
        ends = size * np.array(_DENSE_SHARES) if is_dense else (max(_LEAST_GIVEN, size / _SPARSEST), size)
        return int(np.exp(self.rng.uniform(*np.log(ends))))

    def _neighbourhood(self, rows: np.ndarray, least: int, whole: bool = False) -> np.ndarray:
        """The rows nearest to one of them: the `least` if the `whole` is to be used, and otherwise up to all."""
        if len(rows) <= least or (not whole and self.rng.random() < 0.5):
            return rows
        coordinates = self.places.select(rows).nearness
        distance = np.square(coordinates - coordinates[self.rng.integers(len(rows))]).sum(1)
        count = least if whole else int(least * (len(rows) / least) ** self.rng.random() ** 2)
        return rows[np.argpartition(distance, count - 1)[:count]]

    def _past(self, field: int, rows: np.ndarray) -> np.ndarray:
        """The values of the same stations in the fields before or, where stations move, as many of any."""
        found = [np.empty(0, int)]
        for earlier in self.survey.informing(field, past_only=True)[1:]:
            theirs = self.rows_of(earlier)
            same = np.isin(self.station[theirs], self.station[rows])
            found.append((theirs[same] if same.any() else self.rng.permutation(theirs))[: len(rows)])
        return np.concatenate(found)
