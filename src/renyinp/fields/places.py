"""Where values lie: on a plane or on the Earth, with any further inputs, at a time."""

import re
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from renyinp.data.schema import Column
from renyinp.errors import InputError
from renyinp.records import Record

EARTH_KM = 6371.0
_LONGITUDE, _LATITUDE = (
    rf"(?:.*[^a-z]|decimal)?(?:{names})(?:[^a-z].*)?" for names in ("lon|long|lng|longitude", "lat|latitude")
)


class Places(NamedTuple):
    """In float64, and in units in which the places of training have a spread of 1, and times a step of 1."""

    position: Float[Tensor, "places axes"]
    covariates: Float[Tensor, "places covariates"]
    time: Float[Tensor, " places"]

    def select(self, rows: Tensor | np.ndarray | slice) -> "Places":
        return Places(*(part[rows] for part in self))

    @property
    def nearness(self) -> np.ndarray:
        """The coordinates by which neighbours are found."""
        return (self.position if self.position.shape[1] else self.covariates).numpy()


class Columns(Record):
    """Which column plays which part. A row of numbers has the inputs in this order, and then the outputs."""

    task: tuple[str, ...] = ()
    space: tuple[str, ...] = ()
    """Two coordinates, or none for an experiment. On the sphere, the longitude is first."""
    x: tuple[str, ...] = ()
    time: tuple[str, ...] = ()
    """At most one. It tells fields apart, and says that neighbours in time inform each other."""
    y: tuple[str, ...] = ()
    is_on_sphere: bool = False
    kinds: tuple[Column, ...] = ()
    """What each input holds."""

    @property
    def inputs(self) -> tuple[str, ...]:
        return (*self.space, *self.x, *self.time)

    @property
    def covariates(self) -> slice:
        return slice(len(self.space), len(self.space) + len(self.x))

    def positions(self, x: np.ndarray) -> np.ndarray:
        """On the sphere they are points in space, in km, so that neither the date line nor a pole is an edge."""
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


class Scales(Record):
    """All the coordinates share one scale, so that distances keep their meaning."""

    centre: tuple[float, ...]
    radius: float
    shift: tuple[float, ...]
    scale: tuple[float, ...]
    step: float

    @classmethod
    def of(cls, columns: Columns, x: np.ndarray) -> "Scales":
        positions, covariates = columns.positions(x), columns.encoded(x)
        gaps = np.diff(np.unique(x[:, len(columns.inputs) - 1])) if columns.time else np.empty(0)
        varies = np.ptp(covariates, axis=0) > 0
        return cls(
            centre=positions.mean(0).tolist(),
            radius=float(np.sqrt(positions.var(0).sum())) or 1.0,
            shift=covariates.mean(0).tolist(),
            scale=np.where(varies, covariates.std(0), np.maximum(1, np.abs(covariates[0]))).tolist(),
            step=float(np.median(gaps)) if len(gaps) else 1.0,
        )

    def places(self, columns: Columns, x: np.ndarray) -> Places:
        position = (columns.positions(x) - self.centre) / self.radius
        time = x[:, len(columns.inputs) - 1] / self.step if columns.time else np.zeros(len(x))
        return Places(*map(torch.from_numpy, (position, (columns.encoded(x) - self.shift) / self.scale, time)))


def as_longitude_and_latitude(names: tuple[str, ...]) -> tuple[str, str] | None:
    """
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
    """Moved by whole turns, so that those of `among` lie on the shortest arc that holds them all.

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
