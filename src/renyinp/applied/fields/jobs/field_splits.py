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
from renyinp.applied.jobs.scores import Exam

FOLDS = 5
MOST_HIDDEN = 120
MOST_IN_A_DEAL = MOST_GIVEN * FOLDS // (FOLDS - 1)
NEW_PLACES = "new places"
STATIONS = "stations"
NEW_RUNS = "new rows"
_LEAST_GIVEN = 5
_ENOUGH_NEW = 0.1
_SCORED = 100
_NEW_ROWS_A_PART = 50


class Deal(NamedTuple):
    """Places among a survey's measured rows."""

    fold: int
    given: np.ndarray
    hidden: np.ndarray
    is_dense: bool = True
    """Whether most of the field's stations are given. Only these are scored: with few, kriging is an easy rival."""

    def split(self, survey: Survey) -> Split:
        hidden = survey.measured[self.hidden]
        return Split(survey.observations.series[hidden[0]], survey.measured[self.given], hidden)


def exam_of(survey: Survey, splits: Sequence[Split], is_new: np.ndarray) -> Exam:
    """A field counts once, or each value does if there are few fields. `is_new` marks the queries at new places."""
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
    return Exam(splits, by_value.drop_duplicates().reset_index(drop=True), groups)


def splits_to_score(survey: Survey, encoder: Encoder, own_rows: np.ndarray | None, seed: int) -> list[Split]:
    """A model of a single field predicts any new rows from its `own_rows`."""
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
    deals = Dealer(survey, encoder.places(observations.x[measured]), seed).deals(count)
    return [deal.split(survey) for deal in deals if deal.is_dense]


class Dealer:
    """It deals the fields into folds in runs, since neighbours in time are alike, and the stations at random."""

    def __init__(self, survey: Survey, places: Places, seed: int) -> None:
        """`places` are those of the survey's measured rows."""
        self.survey = survey
        self.places = places
        self.rng = np.random.default_rng(abs(seed))
        self.station = station_numbers(places)
        self.field_of = survey.field_of[survey.measured]
        self.fields = np.unique(self.field_of)
        # A small design has too few settings to spare one, so there the replicates are dealt out.
        has_spare_settings = survey.columns.space or self.station.max() >= 3 * FOLDS
        dealt = self.station if has_spare_settings else np.arange(len(self.station))
        self.station_fold = (self.rng.permutation(dealt.max() + 1) % FOLDS)[dealt]
        self.field_fold = self.fields.searchsorted(self.field_of) * FOLDS // len(self.fields)

    def rows_of(self, field: int) -> np.ndarray:
        return np.arange(*self.field_of.searchsorted([field, field + 1]))

    def fields_of(self, fold: int) -> np.ndarray:
        """With too few to share out, every fold has them all."""
        return np.unique(self.field_of[self.field_fold == fold]) if len(self.fields) >= FOLDS else self.fields

    def for_the_climate(self, fold: int) -> np.ndarray:
        return np.flatnonzero((self.field_fold != fold) & (self.station_fold != fold))

    def lesson(self, fold: int, most: int) -> np.ndarray:
        """Some rows of one field, from all over it or from one neighbourhood, with their past."""
        field = self.rng.choice(self.fields_of(fold))
        count = most // len(self.survey.informing(field, past_only=True))
        rows = self.rng.permutation(self._neighbourhood(self.rows_of(field), count))[:count]
        return np.append(rows, self._past(field, rows))

    def deals(self, count: int) -> Iterator[Deal]:
        """The fold's own stations are never given, so they are as new as any place with no data."""
        for number in range(count):
            (turn, fold) = divmod(number, FOLDS)
            is_alone = len(self.fields) == 1
            fields = self.fields_of(fold)
            is_dense = is_alone or turn % 2 == 0
            field = fields[turn // 2 % len(fields)] if count >= 2 * len(self.fields) else self.rng.choice(fields)
            rows = self.rows_of(field)
            rows = self.rng.permutation(self._neighbourhood(rows, MOST_IN_A_DEAL, whole=is_alone))
            new = rows[self.station_fold[rows] == fold]
            usual = rows[self.station_fold[rows] != fold]
            size = min(len(usual), MOST_GIVEN)
            if not is_alone and size > _LEAST_GIVEN:
                least, most = (0.7 * size, 0.95 * size) if is_dense else (max(_LEAST_GIVEN, size / 30), size)
                size = int(np.exp(self.rng.uniform(np.log(least), np.log(most))))
            hidden = np.append(new[: MOST_HIDDEN // 2 * (1 + is_alone)], usual[size:][: MOST_HIDDEN // 2])
            if len(hidden) and size >= 2:
                # In half of the deals, a station that is missing today was measured before.
                remembered = usual[: size + self.rng.integers(2) * MOST_HIDDEN // 2]
                yield Deal(fold, np.append(usual[:size], self._past(field, remembered)), hidden, is_dense)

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
