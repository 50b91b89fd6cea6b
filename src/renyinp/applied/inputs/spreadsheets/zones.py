"""Time zones: finding them in text, and showing a moment in the zone that its column had."""

import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from renyinp.applied.inputs.spreadsheets.cells import matches

CLOCK = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?(?: ?[ap]m)?"
_OFFSET = "(?P<sign>[+-])(?P<hours>[0-9]{1,2}):?(?P<minutes>[0-9]{2})?"
_AFTER = r"(?: \(.*\))?(?P<after>(?: [0-9]{4})?)"
_ZONED = (
    f"(?P<before>.*?) ?(?:utc|gmt) ?(?:{_OFFSET})?{_AFTER}",
    f"(?P<before>.*{CLOCK}) ?(?:z|{_OFFSET}){_AFTER}",
)
ZONE_NAME = f".*{CLOCK} ?(?:[a-z]{{1,3}}[sdea]t|[cmpe]t|msk|hkt|sgt|brt)(?: [0-9]{{4}})?"
"""An abbreviation such as CST, which several zones share."""


def without_zones(text: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """The time on the local clock, and how many seconds that is ahead of UTC, or NaN where no zone is written.

    pandas would read GMT+2 as POSIX does, as two hours behind.

    >>> local, ahead = without_zones(pd.Series(["10:00 gmt+2", "2024-03-04t10:00-03:30"]))
    >>> local.tolist(), (ahead / 3600).tolist()
    (['10:00', '2024-03-04t10:00'], [2.0, -3.5])
    """
    local = text.copy()
    offsets = np.full(len(text), np.nan)
    for pattern in _ZONED:
        zoned = matches(text, pattern) & np.isnan(offsets)
        if zoned.any():
            parts = text[zoned].astype(object).str.extract(f"^{pattern}$")
            hours, minutes = (parts[name].astype(float).fillna(0) for name in ("hours", "minutes"))
            offsets[zoned] = np.where(parts.sign == "-", -1, 1) * (3600 * hours + 60 * minutes)
            local[zoned] = (parts.before + parts.after).to_numpy()
    return local, offsets


class Zones(NamedTuple):
    """The zone of each of a column's moments."""

    offsets: np.ndarray
    """How many seconds each local clock is ahead of UTC. All are NaN in a column with no zone."""
    named: datetime.tzinfo | None = None
    """The zone of a typed column. Unlike offsets, it knows when the clocks change."""

    def select(self, rows: np.ndarray) -> "Zones":
        return Zones(self.offsets[rows], self.named)

    def to_local(self, seconds: np.ndarray) -> np.ndarray:
        return seconds + np.nan_to_num(self.offsets)

    def to_local_at_any_time(self, seconds: np.ndarray) -> np.ndarray:
        """Local times for moments other than the rows' own, at which the clocks may have changed."""
        if self.named is None:
            return self.to_local(seconds)
        return unix_seconds(pd.Series(_naive(seconds).tz_localize("UTC").tz_convert(self.named).tz_localize(None)))

    def to_utc(self, local: np.ndarray) -> np.ndarray:
        if self.named is None:
            return local - np.nan_to_num(self.offsets)
        first_of_two = np.ones(len(local), bool)
        moments = _naive(local).tz_localize(self.named, ambiguous=first_of_two, nonexistent="shift_forward")
        return unix_seconds(pd.Series(moments))

    def timestamps(self, seconds: np.ndarray) -> pd.Index:
        """Unix times as pandas' own, in these zones. Where they have several offsets, the index holds objects."""
        moments = _naive(seconds)
        offsets = np.nan_to_num(self.offsets)
        if np.isnan(self.offsets).all():
            return moments
        moments = moments.tz_localize("UTC")
        zones = {offset: datetime.timezone(datetime.timedelta(seconds=offset)) for offset in np.unique(offsets)}
        if self.named is not None or len(zones) == 1:
            return moments.tz_convert(self.named or zones[offsets[0]])
        pairs = zip(moments, offsets, strict=True)
        return pd.Index([moment.tz_convert(zones[offset]) for moment, offset in pairs], dtype=object)


def unix_seconds(moments: pd.Series) -> np.ndarray:
    """Moments as Unix times. One with no zone is taken to be in UTC."""
    naive = moments if moments.dt.tz is None else moments.dt.tz_convert(None)
    return (naive.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def _naive(seconds: np.ndarray) -> pd.DatetimeIndex:
    # A float holds today's Unix time to within a quarter of a microsecond.
    return pd.DatetimeIndex((seconds * 1e6).round().astype("datetime64[us]"))
