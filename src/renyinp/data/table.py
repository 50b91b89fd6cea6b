"""What a model remembers of the table that it was fitted to: names and units, and none of the rows."""

from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from renyinp.data.config import DataConfig, Protocol
from renyinp.data.source import TaskSource
from renyinp.data.units import Units
from renyinp.errors import InputError
from renyinp.streams import Split

_MARGIN = 0.1
"""How far past the training range of an input, as a share of that range, a row may lie without a doubt."""
_FAR = 6.0
"""How many training standard deviations from the training mean an output may lie without a doubt."""


class TableData(DataConfig):
    name: str = "table"
    task: str
    x: tuple[str, ...]
    y: tuple[str, ...]
    scaling: Units
    x_range: tuple[tuple[float, float], ...]
    """The least and greatest value of each input in training."""
    fingerprint: str
    """A hash of the numbers, so that another table makes another run."""
    forecasts: Annotated[float, Field(ge=0, le=1)] = 0.5
    """The share of training tasks whose context all comes before their targets."""

    listed: ClassVar = False
    domain: ClassVar = "table"
    protocol: ClassVar = Protocol(2000, 16, 3000)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.x), len(self.y)

    @property
    def columns(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return self.x, self.y

    @property
    def units(self) -> Units:
        return self.scaling

    def doubts(self, x: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
        (low, high), (shift, scale) = np.array(self.x_range).T, np.array([self.scaling.y.shift, self.scaling.y.scale])
        margin = _MARGIN * (high - low)
        return {
            "inputs outside the range of training": ((x < low - margin) | (x > high + margin)).any(1),
            "outputs far from all those of training": (abs(y - shift) > _FAR * scale).any(1),
        }

    def open(self, split: Split, data_dir: Path | None) -> TaskSource:
        names = ", ".join([self.task, *self.x, *self.y])
        raise InputError(f"this model was fitted to a table; give as its data a table with the columns {names}")
