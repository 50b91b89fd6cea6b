"""Tasks from a table's series, and the folds that hold some series out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from renyinp.data import TaskSource
from renyinp.data.series import SeriesSource
from renyinp.data.table import TableData
from renyinp.streams import Split, generator
from renyinp.tabular.series import Series

FOLDS = 5


def source_of(series: Series, data: TableData, tasks: np.ndarray) -> TaskSource:
    return SeriesSource(series.bank(tasks, data.units), data.sizes, data.forecasts)


@dataclass(frozen=True)
class Folds:
    """Whole series, dealt at random into `FOLDS` parts, or one each if they are fewer."""

    series: Series
    seed: int

    @cached_property
    def numbers(self) -> torch.Tensor:
        """The fold of each usable series."""
        return torch.randperm(len(self.series.usable()), generator=generator(self.seed, "order")) % FOLDS

    def __len__(self) -> int:
        return min(FOLDS, len(self.numbers))

    def held_out(self, fold: int) -> np.ndarray:
        return self.series.usable()[self.numbers.numpy() == fold]

    def source(self, data: TableData, split: Split) -> TaskSource:
        held_out = self.held_out(data.fold)
        tasks = np.setdiff1d(self.series.usable(), held_out) if split == "train" else held_out
        return source_of(self.series, data, tasks)
