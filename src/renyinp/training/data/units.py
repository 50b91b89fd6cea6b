"""Converting between a user's units and the standardised ones that a network sees."""

import math
from functools import partial
from itertools import islice
from operator import itemgetter

import torch
from torch import Tensor

from renyinp.method.distributions import Likelihood, Predictive, Warp, WarpedPredictive
from renyinp.method.distributions.intervals import Intervals, interval_points
from renyinp.method.distributions.linked import LinkedPredictive
from renyinp.method.records import Record
from renyinp.method.tasks import Points
from renyinp.training.data.links import Link

Bounds = tuple[float | None, float | None]
_INSIDE = 1e-4


class WarpShape(Record):
    """The fields of a `Warp` beside its centre and width, which are a column's shift and scale."""

    low: float
    high: float
    offset: float
    gain: float


class Scale(Record):
    """The scaling of some columns: value = shift + scale · standardised, for each column that has no warp."""

    shift: tuple[float, ...]
    scale: tuple[float, ...]
    bends: tuple[WarpShape | None, ...] = ()
    """The warp of each column, or nothing if no column has one."""
    bounds: tuple[Bounds, ...] = ()

    @classmethod
    def identity(cls, columns: int) -> "Scale":
        return cls(shift=(0.0,) * columns, scale=(1.0,) * columns)

    def warp(self, device: torch.device | str = "cpu") -> Warp:
        """The scaling as a `Warp`. It is in float64, where a large offset such as a timestamp's loses no digits."""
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

    def predictive(self, likelihood: Likelihood, warp: Warp | None = None) -> Predictive:
        """The distribution in the user's units, in float64. A `warp` takes the place of this scale's own."""
        if warp is not None or any(self.bends) or self.bounds:
            return WarpedPredictive(likelihood, warp or self.warp(likelihood[0].device))
        straight = self.warp(likelihood[0].device)
        return Predictive(likelihood.affine(straight.centre, straight.width))


class Encoding(Scale):
    """A scale for inputs that also puts the axis first, and gives each level of a category a column of its own."""

    axis: int
    levels: tuple[int, ...]
    """For each input, how many levels it has, or 0 for a number."""
    exposure_range: tuple[float, float] | None = None
    """The range to which the exposure is clipped for a network, so that beyond it a count is just proportional."""

    def standardise(self, values: Tensor) -> Tensor:
        if self.exposure_range is not None:
            values = torch.cat([values[..., :-1], values[..., -1:].clamp(*self.exposure_range)], -1)
        numbers = super().standardise(values)
        columns = [
            (values[..., at, None] == torch.arange(count)).double() - 1 / count if count else numbers[..., at, None]
            for at, count in enumerate(self.levels)
        ]
        return torch.cat([columns.pop(self.axis), *columns], -1)

    def along(self, standardised: Tensor) -> Tensor:
        return self.restore(standardised[..., :1])[..., self.axis]


class Units(Record):
    """The scaling of x and y, and the link of each output.

    `y` has a column for each latent value: one for each output, and then the further ones of any categories.
    """

    x: Scale
    y: Scale
    links: tuple[Link, ...] = ()
    has_exposure: bool = False
    """Whether the last input multiplies the counts."""

    @classmethod
    def identity(cls, outputs: int, links: tuple[Link, ...] = ()) -> "Units":
        """Units that change nothing, for a predictor that works in the user's own."""
        latents = sum(link.latents for link in links) or outputs
        return cls(x=Scale.identity(1), y=Scale.identity(latents), links=links)

    @property
    def outputs(self) -> int:
        return len(self.links or self.y.shift)

    @property
    def latents_of_outputs(self) -> list[list[int]]:
        others = iter(range(self.outputs, len(self.y.shift)))
        return [[at, *islice(others, link.latents - 1)] for at, link in enumerate(self._links)]

    def standardised(self, points: Points, sides: Tensor | None = None) -> Points:
        """The points in standardised units. They hold intervals if there are links, or `sides` of censored values."""
        x = self.x.standardise(points.x)
        if not self.links and sides is None:
            return Points(x, self.y.standardise(points.y), points.mask).cleaned()
        return interval_points(x, *self.ends(points.x, points.y.double().where(points.mask, torch.nan), sides))

    def restored(self, points: Points) -> tuple[Points, Tensor]:
        """The points with y and the exposure back in the user's units, and the side of each censored value."""
        x = self.with_exposure_restored(points.x)
        if not self.links:
            return Points(x, self.y.restore(points.y), points.mask), torch.zeros_like(points.y)
        _, _, has_low, has_high = intervals = Intervals.of(points)
        is_real = torch.tensor([link.kind == "real" for link in self.links], device=x.device)
        # An end lies between two counts or levels, so a value just inside the interval stands for it.
        sides = (has_low.double() - has_high.double()).where(intervals.mask, 0)
        y = self.observed(intervals.middle + _INSIDE * sides, x)
        exact = self.y.restore(intervals.middle)[..., : self.outputs]
        known = Points(x, exact.where(is_real, y), intervals.mask[..., : self.outputs])
        return known, sides[..., : self.outputs] * is_real

    def as_context(self, standardised: Points) -> Points:
        """The intervals that would be observed of some latent values, such as those of a sample path."""
        x = self.with_exposure_restored(standardised.x)
        y = self.observed(standardised.y, x).where(standardised.present[..., None], torch.nan)
        return interval_points(standardised.x, *self.ends(x, y))

    def ends(self, x: Tensor, y: Tensor, sides: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The low and high ends of each latent value's standardised interval. An absent end is infinite or NaN."""
        low, high = y.new_empty(2, *y.shape[:-1], len(self.y.shift))
        sides = torch.zeros_like(y) if sides is None else sides
        for at, (link, own) in enumerate(zip(self._links, self.latents_of_outputs, strict=True)):
            low[..., own], high[..., own] = link.ends(y[..., [at]], sides[..., [at]], self._exposure(x))
        # A value at its bound is any latent value beyond it.
        warp = self.y.warp(y.device)
        low = low.where(low > warp.floor, -torch.inf)
        high = high.where(high < warp.ceiling, torch.inf)
        return warp.standardise(low), warp.standardise(high)

    def observed(self, standardised: Tensor, x: Tensor, warp: Warp | None = None) -> Tensor:
        """The outputs that standardised latent values give at the inputs `x`, both in the user's units."""
        latent = (warp or self.y.warp(standardised.device)).restore(standardised.double())
        if not self.links:
            return latent
        pairs = zip(self.links, self.latents_of_outputs, strict=True)
        return torch.cat([link.observed(latent[..., own], self._exposure(x)) for link, own in pairs], -1)

    def predictive(self, likelihood: Likelihood, x: Tensor, warp: Warp | None = None) -> Predictive:
        """The distribution of the outputs at the inputs `x`. Both are in the user's units."""
        if not self.links:
            return self.y.predictive(likelihood, warp)
        warp = warp or self.y.warp(x.device)
        parts = []
        for link, own in zip(self.links, self.latents_of_outputs, strict=True):
            pick = itemgetter((..., own))
            parts.append(link.predictive(likelihood.map(pick), Warp(*map(pick, warp)), self._exposure(x)))
        return LinkedPredictive(likelihood, tuple(parts), partial(self.observed, x=x, warp=warp))

    def with_exposure_restored(self, standardised: Tensor) -> Tensor:
        """The exposure in the user's units, which is all of `x` that `observed`, `ends` and `predictive` read."""
        return self.x.restore(standardised[..., -1:]) if self.has_exposure else standardised

    @property
    def _links(self) -> tuple[Link, ...]:
        return self.links or (Link(),) * self.outputs

    def _exposure(self, x: Tensor) -> Tensor:
        return x[..., -1:].double() if self.has_exposure else x.new_ones((), dtype=torch.float64)
