"""The type that all of a user's data becomes."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from renyinp.applied.inputs.observations.holidays import Holidays
from renyinp.applied.inputs.observations.lattice import Lattice, lattice_of
from renyinp.applied.inputs.observations.replicates import counted_rows
from renyinp.applied.inputs.observations.steps import Times
from renyinp.applied.inputs.spreadsheets.cells import first_cell
from renyinp.applied.inputs.spreadsheets.zones import Zones
from renyinp.errors import some_of
from renyinp.training.data.schema import TableSchema

ONLY_SERIES = "the series"
"""The name of the one series of arrays, or of a table with no series column."""


@dataclass(frozen=True)
class Observations:
    """Inputs, outputs and a series for each row, in float64, with NaN for a missing value."""

    schema: TableSchema
    names: list[str]
    """The series, sorted by name, so that the order of the rows decides nothing."""
    series: np.ndarray
    """For each row, its series' place in `names`."""
    x: np.ndarray
    y: np.ndarray
    origins: np.ndarray
    """For each series, what has been subtracted from its axis: its start if it is aligned, and otherwise 0."""
    labels: pd.Index
    """The user's own index or line numbers, for messages. Rows that were added later have none."""
    sides: np.ndarray | None = None
    """If any value is censored: for each, −1 or 1 where it is only known to lie below or above `y`, and else 0."""
    zones: Zones | None = None
    """The time zones of the axis, if it has dates with a zone."""
    holidays: Holidays | None = None

    @classmethod
    def of_numbers(
        cls, schema: TableSchema, x: np.ndarray, y: np.ndarray, sides: np.ndarray | None = None
    ) -> "Observations":
        """The observations of a single series."""
        return cls(schema, [ONLY_SERIES], np.zeros(len(x), int), x, y, np.zeros(1), pd.RangeIndex(len(x)), sides)

    @property
    def axis(self) -> np.ndarray:
        """The input that the series run along."""
        return self.x[:, self.schema.along]

    @property
    def is_censored(self) -> np.ndarray:
        return np.zeros(self.y.shape, bool) if self.sides is None else self.sides != 0

    @cached_property
    def order(self) -> np.ndarray:
        """The numbers of the rows: by series, then along the axis, and then by their other values."""
        series = self.series
        axis = self.axis
        if ((series[1:] > series[:-1]) | ((series[1:] == series[:-1]) & (axis[1:] > axis[:-1]))).all():
            return np.arange(len(series))
        return np.lexsort([*self._y_and_sides.T[::-1], *self.x.T[::-1], self.axis, self.series])

    @cached_property
    def known(self) -> np.ndarray:
        """The rows that have an output, sorted as `order` is, without the copies of a pasted row."""
        is_blank = np.isnan(self.y).all(1)
        rows = self.order[~is_blank[self.order]] if is_blank.any() else self.order
        # Most tables have no two rows at one time, and then need no copy of all their numbers.
        if (np.diff(self.axis[rows]) != 0).all():
            return rows
        return rows[counted_rows(self.series[rows], self.x[rows], self._y_and_sides[rows])]

    @cached_property
    def known_counts(self) -> np.ndarray:
        return np.bincount(self.series[self.known], minlength=len(self.names))

    @cached_property
    def last_known(self) -> np.ndarray:
        """For each series, the place on the axis of its last known row, or NaN if it has none."""
        places = np.full(len(self.names), np.nan)
        np.fmax.at(places, self.series[self.known], self.axis[self.known])
        return places

    @property
    def usable_series(self) -> np.ndarray:
        """The series that can be split into a context and a target."""
        return np.flatnonzero(self.known_counts >= 2)

    @property
    def usable_rows(self) -> np.ndarray:
        return self.known[self.known_counts[self.series[self.known]] >= 2]

    def by_series(self, rows: np.ndarray, series: np.ndarray | None = None) -> list[np.ndarray]:
        """Sorted rows, split into an array for every series. Give `series` for rows that aren't the table's own."""
        counts = np.bincount((self.series if series is None else series)[rows], minlength=len(self.names))
        return np.split(rows, counts.cumsum()[:-1])

    def times(self, rows: np.ndarray) -> Times:
        """The times of some rows, as they were before any alignment."""
        absolute = self.axis[rows] + self.origins[self.series[rows]]
        return Times(absolute, absolute if self.zones is None else self.zones.select(rows).to_local(absolute))

    def lattice_of(self, rows: np.ndarray) -> Lattice | None:
        """The regular step of some sorted rows of one series, or None."""
        kind = self.schema.inputs[self.schema.along].kind
        return _lattice_at(*(times.tobytes() for times in self.times(rows)), kind)

    def further_inputs(self, rows: np.ndarray) -> np.ndarray:
        """For one series' rows: each input but the axis, with a column for each level, and then holidays' flags."""
        columns = [np.empty((len(rows), 0))]
        for at, kind in enumerate(self.schema.inputs):
            values = self.x[rows, at, None]
            if at != self.schema.along:
                levels = np.arange(len(kind.levels))
                columns.append(np.where(np.isnan(values), np.nan, values == levels) if kind.levels else values)
        if self.holidays:
            counts = self.holidays.in_blank_rows | ~np.isnan(self.y[rows]).all(1, keepdims=True)
            columns.append(counts * self.holidays.flags(self.series[rows], self.times(rows).local))
        return np.hstack(columns)

    @property
    def has_further_inputs(self) -> bool:
        return self.x.shape[1] > 1 or self.holidays is not None

    def with_rows(self, series: np.ndarray, x: np.ndarray, y: np.ndarray | None = None) -> "Observations":
        """These rows and then some more, which are blank unless `y` is given."""
        added = np.full((len(x), self.y.shape[1]), np.nan) if y is None else y
        sides = None if self.sides is None else np.vstack([self.sides, np.zeros(added.shape, np.int8)])
        extended = replace(
            self,
            series=np.append(self.series, series),
            x=np.vstack([self.x, x]),
            y=np.vstack([self.y, added]),
            sides=sides,
            zones=self._zones_with(series, x),
        )
        if y is None:
            # Blank rows leave the known ones as they are, and sorting millions of rows again would be slow.
            extended.__dict__["known"] = self.known
            # The two share their rows from here on, so that a long table is in memory only once.
            self.__dict__.update({name: getattr(extended, name)[: len(self.x)] for name in ("series", "x", "y")})
        return extended

    def sides_at(self, rows: np.ndarray) -> np.ndarray:
        """The `sides` of some rows, which are 0 if nothing is censored."""
        return np.zeros((*rows.shape, self.y.shape[1]), np.int8) if self.sides is None else self.sides[rows]

    def select(self, rows: np.ndarray) -> "Observations":
        """Some of the rows, which are numbered afresh. A row may be taken more than once."""
        return replace(
            self,
            series=self.series[rows],
            x=self.x[rows],
            y=self.y[rows],
            labels=pd.RangeIndex(len(rows)),
            sides=None if self.sides is None else self.sides[rows],
            zones=None if self.zones is None else self.zones.select(rows),
        )

    def regrouped(self, series: np.ndarray, names: list[str]) -> "Observations":
        """The same rows, as other series. None of them is aligned."""
        return replace(self, series=series, names=names, origins=np.zeros(len(names)))

    def with_only_its_axis(self) -> "Observations":
        if self.x.shape[1] == 1:
            return self
        at = self.schema.along
        schema = self.schema.replace(x=self.schema.x[at : at + 1], kinds=self.schema.inputs[at : at + 1], along=0)
        return replace(self, schema=schema, x=self.axis[:, None])

    def listed(self, series: np.ndarray) -> str:
        """Some series, by their numbers, for a message."""
        if self.names == [ONLY_SERIES]:
            return ONLY_SERIES
        return f"series {some_of([self.names[number] for number in np.unique(series)])}"

    def first_output(self, output: int, among: np.ndarray) -> str:
        """Where the first of some values of an output stands, for a message."""
        return first_cell(pd.Series(self.y[: len(self.labels), output], self.labels, name=self.schema.y[output]), among)

    def digests(self) -> np.ndarray:
        """For each series, a 64-bit hash of its name and known values, by which a model knows it again."""
        series = self.series[self.known]
        rows = pd.DataFrame(np.hstack([self.x, self.y])[self.known]).assign(name=np.array(self.names, object)[series])
        totals = np.zeros(len(self.names), np.uint64)
        np.add.at(totals, series, pd.util.hash_pandas_object(rows, index=False).to_numpy())
        return totals.view(np.int64)

    def fingerprint(self) -> str:
        """A hash of the numbers that a model can learn from."""
        rows = self.usable_rows
        series = np.unique(self.series[rows], return_inverse=True)[1]
        values = np.nan_to_num(np.column_stack([series, self.x[rows], self._y_and_sides[rows]]), nan=np.inf)
        return hashlib.sha256(values.tobytes()).hexdigest()[:16]

    def _zones_with(self, series: np.ndarray, x: np.ndarray) -> Zones | None:
        """The time zones after adding rows. A new row is in the zone of its series' last row."""
        if self.zones is None:
            return None
        lasts = self.order[np.bincount(self.series).cumsum() - 1]
        absolute = x[:, self.schema.along] + self.origins[series]
        offsets = self.zones.select(lasts[series]).to_local_at_any_time(absolute) - absolute
        return self.zones._replace(offsets=np.append(self.zones.offsets, offsets.round()))

    @property
    def _y_and_sides(self) -> np.ndarray:
        """The outputs beside their sides, so that `<50` and `50` compare as different values."""
        return self.y if self.sides is None else np.hstack([self.y, self.sides])


@lru_cache(maxsize=16)
def _lattice_at(absolute: bytes, local: bytes, kind: str) -> Lattice | None:
    """`lattice_of`, cached, since most tables give all their series the same times."""
    return lattice_of(Times(np.frombuffer(absolute), np.frombuffer(local)), kind)
