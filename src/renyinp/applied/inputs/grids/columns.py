"""Which columns of a survey say where and when each value was taken."""

import re

import numpy as np

from renyinp.errors import InputError
from renyinp.method.records import Record
from renyinp.training.data.schema import Column, Output, TableSchema

EARTH_KM = 6371.0
_LONGITUDE, _LATITUDE = (
    rf"(?:.*[^a-z]|decimal)?(?:{names})(?:[^a-z].*)?" for names in ("lon|long|lng|longitude", "lat|latitude")
)


class Columns(Record):
    """The role of each column. A row of numbers has the inputs in this order, and then the outputs."""

    task: tuple[str, ...] = ()
    space: tuple[str, ...] = ()
    """Two coordinates, or none for an experiment. On the sphere, the longitude is first."""
    x: tuple[str, ...] = ()
    time: tuple[str, ...] = ()
    """The column of time, if any. It tells fields apart, and fields that are near in time inform each other."""
    y: tuple[str, ...] = ()
    is_on_sphere: bool = False
    kinds: tuple[Column, ...] = ()
    """What each input holds."""
    output_kinds: tuple[Output, ...] = ()

    @property
    def table_schema(self) -> TableSchema:
        """The same columns as a table's. A series is one field or, with a time, a sequence of fields."""
        along = len(self.inputs) - 1 if self.time else 0
        return TableSchema(
            task=self.task, x=self.inputs, y=self.y, kinds=self.kinds, along=along, output_kinds=self.output_kinds
        )

    @property
    def inputs(self) -> tuple[str, ...]:
        return (*self.space, *self.x, *self.time)

    @property
    def covariates(self) -> slice:
        return slice(len(self.space), len(self.space) + len(self.x))

    @property
    def place(self) -> slice:
        """The positions of all the inputs except the time."""
        return slice(self.covariates.stop)

    def times(self, x: np.ndarray) -> np.ndarray:
        return x[:, len(self.inputs) - 1] if self.time else np.zeros(len(x))

    def positions(self, x: np.ndarray) -> np.ndarray:
        """Coordinates for distances. On the sphere they are 3-D points in km, so the date line is no edge."""
        if not self.is_on_sphere:
            return x[:, : len(self.space)]
        longitude, latitude = np.radians(x[:, :2].T)
        around = np.cos(latitude)
        return EARTH_KM * np.column_stack([around * np.cos(longitude), around * np.sin(longitude), np.sin(latitude)])

    def encoded(self, x: np.ndarray) -> np.ndarray:
        """The further inputs, with a column for each level of a category."""
        parts = [
            values[:, None] == np.arange(len(kind.levels)) if kind.levels else values[:, None]
            for values, kind in zip(x[:, self.covariates].T, self.kinds[self.covariates], strict=True)
        ]
        return np.hstack([np.empty((len(x), 0)), *parts])


def as_longitude_and_latitude(names: tuple[str, ...]) -> tuple[str, str] | None:
    """The longitude and the latitude among some column names, or None.

    >>> as_longitude_and_latitude(("Station_Lat", "LONG")), as_longitude_and_latitude(("along", "plate"))
    (('LONG', 'Station_Lat'), None)
    """
    found = [[name for name in names if re.fullmatch(form, name.strip().lower())] for form in (_LONGITUDE, _LATITUDE)]
    return (found[0][0], found[1][0]) if [*map(len, found)] == [1, 1] and found[0] != found[1] else None


def check_coordinates(columns: Columns, x: np.ndarray) -> None:
    if not columns.is_on_sphere:
        return
    for at, (low, high, what) in enumerate([(-360, 360, "longitude"), (-90, 90, "latitude")]):
        if (wrong := (x[:, at] < low) | (x[:, at] > high)).any():
            could_be_swapped = at == 1 and np.nanmax(np.abs(x[:, 0])) <= 90 and abs(x[wrong, 1]).max() <= 360
            advice = f"are {' and '.join(map(repr, columns.space))} swapped?" if could_be_swapped else "give degrees"
            found = f"{columns.space[at]!r} has {x[wrong, at][0]:g}"
            raise InputError(f"{found}, but a {what} lies from {low} to {high}; {advice}")


def unwrapped(longitudes: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Longitudes moved by whole turns, so that `among` lies on the shortest arc that holds it.

    >>> unwrapped(np.array([175.0, -170.0]), np.array([175.0, -170.0, 160.0]))
    array([175., 190.])
    """
    among = np.unique(among[np.isfinite(among)])
    around = among[np.argsort(among % 360)]
    gaps = np.diff(around % 360, append=around[0] % 360 + 360)
    is_shortest_already = np.ptp(among) <= 360 - 0.99 * gaps.max()
    start, gap = (
        (among[0], 360 - np.ptp(among)) if is_shortest_already else (np.roll(around, -1)[gaps.argmax()], gaps.max())
    )
    return longitudes - 360 * np.floor((longitudes - start + gap / 2) / 360)
