"""The data of a run that `fit` made: a table's schema and ranges, and none of its rows."""

from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from renyinp.errors import InputError
from renyinp.method.records import Record
from renyinp.method.streams import DataSplit
from renyinp.training.data.config import DataConfig, RunLength
from renyinp.training.data.links import Link
from renyinp.training.data.schema import UNSEEN, TableSchema
from renyinp.training.data.source import TaskSource
from renyinp.training.data.units import Encoding, Units

Ranges = tuple[tuple[float, float], ...]

_MARGIN = 0.1
"""How far past the training range of an input, as a share of that range, a row may lie without a warning."""
_FAR = 6.0


class TableSummary(Record):
    """The scaling and the ranges of the training rows."""

    scaling: Units
    x_range: Ranges
    """The least and greatest value of each input in training."""
    y_range: Ranges = ()
    """The range in which each output gives no warning. By default it is within `_FAR` scales of the output's shift."""
    staggered_length: float = 0.0
    """If the series start at different places on the axis, the length of the longest."""
    fingerprint: str
    """A hash of the numbers, so that another table makes another run."""


class Membership(Record):
    """One network's place in an ensemble, and how its training tasks are made."""

    networks: int = 1
    """How many networks make the model."""
    fold: int = 0
    """The fold of the series that this network is validated on, and never trained on."""
    start: str = ""
    """The digest of the earlier fit from which training went on, if any."""
    forecasts: Annotated[float, Field(ge=0, le=1)] = 0.5
    """The share of training tasks whose context all comes before their targets."""


class TableData(TableSchema, TableSummary, Membership, DataConfig):
    """The data of a run on a user's table. Its parts are joined by inheritance, as stored files have flat fields."""

    name: str = "table"

    listed: ClassVar = False
    domain: ClassVar = "table"
    protocol: ClassVar = RunLength(2000, 16, 3000)

    @property
    def table_schema(self) -> TableSchema:
        return TableSchema(**{name: getattr(self, name) for name in TableSchema.model_fields})

    @property
    def shape(self) -> tuple[int, int]:
        return sum(len(column.levels) or 1 for column in self.inputs), len(self.scaling.y.shift)

    @property
    def links(self) -> tuple[Link, ...]:
        return self.scaling.links

    @property
    def columns(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return self.x, self.y

    @property
    def axis(self) -> int:
        return self.along

    @property
    def units(self) -> Units:
        levels = tuple(len(column.levels) for column in self.inputs)
        encoding = Encoding(
            **dict(self.scaling.x),
            axis=self.along,
            levels=levels,
            exposure_range=self.x_range[-1] if self.has_exposure else None,
        )
        return self.scaling.replace(x=encoding)

    def doubts(self, x: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
        shift, scale = np.array([self.scaling.y.shift, self.scaling.y.scale])
        least, most = np.array(self.y_range).T if self.y_range else (shift - _FAR * scale, shift + _FAR * scale)
        low, high = np.array(self.x_range).T
        margin = _MARGIN * (high - low)
        is_category = np.array([bool(column.levels) for column in self.inputs])
        warp = self.scaling.y.warp()
        floor, ceiling = (end[: len(self.y)].numpy() for end in (warp.floor, warp.ceiling))
        is_outside = ((x < low - margin) | (x > high + margin)) & ~is_category
        is_new = (x == UNSEEN) & is_category
        # A rate holds for a longer exposure, but a shorter one has a noise that training never showed.
        is_outside[:, -1] &= (not self.has_exposure) | ((x[:, -1] > 0) & (x[:, -1] < low[-1]))

        def named(cells: np.ndarray) -> str:
            return ", ".join(repr(self.x[at]) for at in np.flatnonzero(cells.any(0)))

        return {
            f"inputs outside the range of training, in {named(is_outside)}": is_outside.any(1),
            f"a category that training didn't have, in {named(is_new)}": is_new.any(1),
            "outputs far from all those of training": ((y < least) | (y > most)).any(1),
            "outputs past the model's bounds": ((y < floor) | (y > ceiling)).any(1),
        }

    def open(self, split: DataSplit, data_dir: Path | None) -> TaskSource:
        names = ", ".join(self.column_names)
        raise InputError(f"this model was fitted to a table; give as its data a table with the columns {names}")
