"""The rows that a model of fields reads, and their conversion to places and latent values."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch

from renyinp.applied.fields.expert.places import Places, PlaceScales
from renyinp.applied.fields.expert.process import Known
from renyinp.applied.inputs.grids.columns import Columns
from renyinp.applied.inputs.grids.survey import neighbours_in_time
from renyinp.applied.inputs.observations.observations import ONLY_SERIES, Observations
from renyinp.method.distributions.intervals import Intervals
from renyinp.training.data.units import Units


@dataclass(frozen=True)
class Encoder:
    columns: Columns
    scales: PlaceScales
    units: Units

    def places(self, x: np.ndarray) -> Places:
        return self.scales.places(self.columns, x)

    def intervals(self, observations: Observations, rows: np.ndarray) -> Intervals:
        """The rows' latent intervals, as [rows, latents]. A missing value has neither end."""
        y = torch.from_numpy(observations.y[rows])
        if not self.units.links and (observations.sides is None or not observations.sides[rows].any()):
            return Intervals.between(*[self.units.y.standardise(y)] * 2)
        sides = None if observations.sides is None else torch.from_numpy(observations.sides[rows])
        return Intervals.between(*self.units.ends(torch.from_numpy(observations.x[rows]), y, sides))

    def known(self, *parts: tuple[Observations, np.ndarray]) -> list[Known]:
        """The known values of each latent, from pairs of observations and their rows."""
        places = self.places(np.vstack([observations.x[rows] for observations, rows in parts]))
        intervals = Intervals(*map(torch.cat, zip(*(self.intervals(*part) for part in parts), strict=True)))
        by_latent = (intervals.select((slice(None), at)) for at in range(intervals.low.shape[1]))
        return [Known(places, values).select(values.mask) for values in by_latent]


class ByTime:
    """Some rows of one series, as its fields. With no time, they are all one. Rows that lack an input are left out."""

    def __init__(self, observations: Observations, columns: Columns, rows: np.ndarray) -> None:
        x = observations.x[rows]
        is_complete = np.isfinite(x).all(1)
        self._rows = rows[is_complete]
        self._times = columns.times(x)[is_complete]

    @cached_property
    def fields(self) -> dict[float, np.ndarray]:
        order = self._times.argsort(kind="stable")
        times, firsts = np.unique(self._times[order], return_index=True)
        return dict(zip(times.tolist(), np.split(self._rows[order], firsts[1:]), strict=False))

    @cached_property
    def times(self) -> np.ndarray:
        return np.array(list(self.fields))

    def at(self, time: float) -> np.ndarray:
        return self.fields.get(time, self._rows[:0])

    def informing(self, time: float) -> list[float]:
        """The times whose fields inform one at `time`: itself, and the nearest others that have rows."""
        before, after = neighbours_in_time(self.times, time)
        return [time, *self.times[before].tolist(), *self.times[after].tolist()]


def field_name(observations: Observations, columns: Columns, series: int, time: float) -> str:
    parts = [] if observations.names == [ONLY_SERIES] else [observations.names[series]]
    if columns.time and columns.kinds[-1].kind == "date":
        parts.append(str(pd.Timestamp(time, unit="s")).removesuffix(" 00:00:00"))
    elif columns.time:
        parts.append(f"{time:g}")
    return " / ".join(parts) or "the field"
