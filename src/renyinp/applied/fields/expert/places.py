"""Where values lie: on a plane or on the Earth, with any further inputs, at a time."""

from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from renyinp.applied.inputs.grids.columns import Columns
from renyinp.method.records import Record


class Places(NamedTuple):
    """Places in float64, in units in which those of training have a spread of 1, and their times a step of 1."""

    position: Float[Tensor, "places axes"]
    covariates: Float[Tensor, "places covariates"]
    time: Float[Tensor, " places"]

    def select(self, rows: Tensor | np.ndarray | slice) -> "Places":
        return Places(*(part[rows] for part in self))

    @property
    def nearness(self) -> np.ndarray:
        """The coordinates by which neighbours are found."""
        return (self.position if self.position.shape[1] else self.covariates).detach().numpy()


class PlaceScales(Record):
    """The units of `Places`. All the coordinates share one scale, so that distances keep their meaning."""

    centre: tuple[float, ...]
    radius: float
    shift: tuple[float, ...]
    scale: tuple[float, ...]
    step: float

    @classmethod
    def of(cls, columns: Columns, x: np.ndarray) -> "PlaceScales":
        positions = columns.positions(x)
        covariates = columns.encoded(x)
        gaps = np.diff(np.unique(columns.times(x)))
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
        time = columns.times(x) / self.step
        return Places(*map(torch.from_numpy, (position, (columns.encoded(x) - self.shift) / self.scale, time)))
