"""What a model remembers of the table that it was fitted to: names and units, and none of the rows."""

from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from renyinp.data.columns import UNSEEN, Column
from renyinp.data.config import DataConfig, Protocol
from renyinp.data.source import TaskSource
from renyinp.data.units import Encoding, Units
from renyinp.errors import InputError
from renyinp.streams import Split

Ranges = tuple[tuple[float, float], ...]

_MARGIN = 0.1
"""How far past the training range of an input, as a share of that range, a row may lie without a doubt."""
_FAR = 6.0


class TableData(DataConfig):
    name: str = "table"
    task: str
    x: tuple[str, ...]
    y: tuple[str, ...]
    kinds: tuple[Column, ...] = ()
    """What each input holds, unless all are numbers."""
    along: int = 0
    """The input that a series runs along."""
    scaling: Units
    x_range: Ranges
    """The least and greatest value of each input in training."""
    y_range: Ranges = ()
    """Where each output may lie without a doubt; if not given, within `_FAR` scales of its shift."""
    fingerprint: str
    """A hash of the numbers, so that another table makes another run."""
    forecasts: Annotated[float, Field(ge=0, le=1)] = 0.5
    """The share of training tasks whose context all comes before their targets."""
    staggered_length: float = 0.0
    """If no series covers half of the range of the axis, the length of the longest."""
    networks: int = 1
    """How many networks make the model."""
    fold: int = 0
    """Which part of the series a network is validated on, and never trained on."""
    start: str = ""
    """The digest of the earlier fit that this one went on from."""

    listed: ClassVar = False
    domain: ClassVar = "table"
    protocol: ClassVar = Protocol(2000, 16, 3000)

    @property
    def shape(self) -> tuple[int, int]:
        return sum(len(column.levels) or 1 for column in self.inputs), len(self.y)

    @property
    def columns(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return self.x, self.y

    @property
    def inputs(self) -> tuple[Column, ...]:
        return self.kinds or super().inputs

    @property
    def axis(self) -> int:
        return self.along

    @property
    def units(self) -> Units:
        levels = tuple(len(column.levels) for column in self.inputs)
        return Units(x=Encoding(**dict(self.scaling.x), axis=self.along, levels=levels), y=self.scaling.y)

    def doubts(self, x: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
        shift, scale = np.array([self.scaling.y.shift, self.scaling.y.scale])
        least, most = np.array(self.y_range).T if self.y_range else (shift - _FAR * scale, shift + _FAR * scale)
        (low, high), category = np.array(self.x_range).T, np.array([bool(column.levels) for column in self.inputs])
        margin = _MARGIN * (high - low)
        return {
            "inputs outside the range of training": (((x < low - margin) | (x > high + margin)) & ~category).any(1),
            "a category that training didn't have": ((x == UNSEEN) & category).any(1),
            "outputs far from all those of training": ((y < least) | (y > most)).any(1),
        }

    def open(self, split: Split, data_dir: Path | None) -> TaskSource:
        names = ", ".join([self.task, *self.x, *self.y])
        raise InputError(f"this model was fitted to a table; give as its data a table with the columns {names}")
