"""Which values are hidden, and which are given, when a model of fields is trained and scored."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from renyinp.fields.climate import station_numbers
from renyinp.fields.correction import FOLDS
from renyinp.fields.survey import Survey, Values

MOST_GIVEN, MOST_HIDDEN, _LEAST_GIVEN = 300, 120, 5
MOST_IN_A_TRIAL = MOST_GIVEN * FOLDS // (FOLDS - 1)


class Trial(NamedTuple):
    """Rows of some `Values`."""

    fold: int
    given: np.ndarray
    hidden: np.ndarray
    is_dense: bool = True
    """Whether most of the field's stations are given. Only these are scored: with few, kriging is an easy rival."""


class Dealer:
    """It deals the fields into folds in runs, since neighbours in time are alike, and the stations at random."""

    def __init__(self, survey: Survey, known: Values, seed: int) -> None:
        self.survey, self.known, self.rng = survey, known, np.random.default_rng(abs(seed))
        self.station, self.fields = station_numbers(known.places), np.unique(known.fields)
        # A small design has too few settings to spare one, so there the replicates are dealt out.
        dealt = (
            self.station if survey.columns.space or self.station.max() >= 3 * FOLDS else np.arange(len(self.station))
        )
        self.station_fold = (self.rng.permutation(dealt.max() + 1) % FOLDS)[dealt]
        self.field_fold = self.fields.searchsorted(known.fields) * FOLDS // len(self.fields)

    def fields_of(self, fold: int) -> np.ndarray:
        """With too few to share out, every fold has them all."""
        return np.unique(self.known.fields[self.field_fold == fold]) if len(self.fields) >= FOLDS else self.fields

    def for_the_climate(self, fold: int) -> np.ndarray:
        return np.flatnonzero((self.field_fold != fold) & (self.station_fold != fold))

    def lesson(self, fold: int, most: int) -> np.ndarray:
        """Some rows of one field, from all over it or from one neighbourhood, with their past."""
        field = self.rng.choice(self.fields_of(fold))
        count = most // len(self.survey.informing(field, past_only=True))
        rows = self.rng.permutation(self._neighbourhood(self.known.of_field(field), count))[:count]
        return np.append(rows, self._past(field, rows))

    def trials(self, count: int) -> Iterator[Trial]:
        """The fold's own stations are never given, so they are as new as any place with no data."""
        for number in range(count):
            (turn, fold), is_alone = divmod(number, FOLDS), len(self.fields) == 1
            fields, is_dense = self.fields_of(fold), is_alone or turn % 2 == 0
            field = fields[turn // 2 % len(fields)] if count >= 2 * len(self.fields) else self.rng.choice(fields)
            rows = self.known.of_field(field)
            rows = self.rng.permutation(self._neighbourhood(rows, MOST_IN_A_TRIAL, whole=is_alone))
            new, usual = rows[self.station_fold[rows] == fold], rows[self.station_fold[rows] != fold]
            size = min(len(usual), MOST_GIVEN)
            if not is_alone and size > _LEAST_GIVEN:
                least, most = (0.7 * size, 0.95 * size) if is_dense else (max(_LEAST_GIVEN, size / 30), size)
                size = int(np.exp(self.rng.uniform(np.log(least), np.log(most))))
            hidden = np.append(new[: MOST_HIDDEN // 2 * (1 + is_alone)], usual[size:][: MOST_HIDDEN // 2])
            if len(hidden) and size >= 2:
                # In half of the trials, a station that is missing today was measured before.
                remembered = usual[: size + self.rng.integers(2) * MOST_HIDDEN // 2]
                yield Trial(fold, np.append(usual[:size], self._past(field, remembered)), hidden, is_dense)

    def _neighbourhood(self, rows: np.ndarray, least: int, whole: bool = False) -> np.ndarray:
        """The rows nearest to one of them: the `least` if the `whole` is to be used, and otherwise up to all."""
        if len(rows) <= least or (not whole and self.rng.random() < 0.5):
            return rows
        coordinates = self.known.places.select(rows).nearness
        distance = np.square(coordinates - coordinates[self.rng.integers(len(rows))]).sum(1)
        count = least if whole else int(least * (len(rows) / least) ** self.rng.random() ** 2)
        return rows[np.argpartition(distance, count - 1)[:count]]

    def _past(self, field: int, rows: np.ndarray) -> np.ndarray:
        """The values of the same stations in the fields before or, where stations move, as many of any."""
        found = [np.empty(0, int)]
        for earlier in self.survey.informing(field, past_only=True)[1:]:
            theirs = self.known.of_field(earlier)
            same = np.isin(self.station[theirs], self.station[rows])
            found.append((theirs[same] if same.any() else self.rng.permutation(theirs))[: len(rows)])
        return np.concatenate(found)
