"""Between a user's units and the standardised ones that a network sees."""

import math

import torch
from torch import Tensor

from renyinp.distributions import Likelihood, Predictive, Warp, WarpedPredictive
from renyinp.records import Record

Bounds = tuple[float | None, float | None]


class WarpShape(Record):
    """With a column's shift as centre and its scale as width, the rest of a `Warp`."""

    low: float
    high: float
    offset: float
    gain: float


class Scale(Record):
    """value = shift + scale · standardised, for each column that has no warp."""

    shift: tuple[float, ...]
    scale: tuple[float, ...]
    bends: tuple[WarpShape | None, ...] = ()
    """Each column's warp, if any has one."""
    bounds: tuple[Bounds, ...] = ()

    @classmethod
    def identity(cls, columns: int) -> "Scale":
        return cls(shift=(0.0,) * columns, scale=(1.0,) * columns)

    def warp(self, device: torch.device | str = "cpu") -> Warp:
        """It is in float64, where a large offset such as a timestamp's loses no digits."""
        columns = []
        for at, (shift, scale) in enumerate(zip(self.shift, self.scale, strict=True)):
            bend = self.bends[at] if self.bends else None
            floor, ceiling = self.bounds[at] if self.bounds else (None, None)
            shape = (shift, shift, 0, 1) if bend is None else (bend.low, bend.high, bend.offset, bend.gain)
            ends = -math.inf if floor is None else floor, math.inf if ceiling is None else ceiling
            columns.append((shift, scale, *shape, *ends))
        return Warp(*torch.tensor(columns, dtype=torch.float64, device=device).T)

    def standardise(self, values: Tensor) -> Tensor:
        return self.warp(values.device).standardise(values.double())

    def restore(self, standardised: Tensor) -> Tensor:
        return self.warp(standardised.device).restore(standardised.double())

    def along(self, standardised: Tensor) -> Tensor:
        """The first of the columns that a network sees, in the user's units."""
        return self.restore(standardised)[..., 0]

    def predictive(self, likelihood: Likelihood) -> Predictive:
        """The distribution in the user's units, in float64."""
        warp = self.warp(likelihood[0].device)
        if any(self.bends) or self.bounds:
            return WarpedPredictive(likelihood, warp)
        return Predictive(likelihood.affine(warp.centre, warp.width))


class Encoding(Scale):
    """A scale for inputs that also puts the axis first, and gives each level of a category a column of its own."""

    axis: int
    levels: tuple[int, ...]
    """For each input, how many levels it has, or 0 for a number."""

    def standardise(self, values: Tensor) -> Tensor:
        numbers = super().standardise(values)
        columns = [
            (values[..., at, None] == torch.arange(count)).double() - 1 / count if count else numbers[..., at, None]
            for at, count in enumerate(self.levels)
        ]
        return torch.cat([columns.pop(self.axis), *columns], -1)

    def along(self, standardised: Tensor) -> Tensor:
        return self.restore(standardised[..., :1])[..., self.axis]


class Units(Record):
    x: Scale
    y: Scale
