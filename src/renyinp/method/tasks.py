"""Batches of tasks. Sizes and missing outputs vary through masks alone, and True means real."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor


class Query(NamedTuple):
    """The inputs at which to predict. A query has no y, so a prediction cannot see labels."""

    x: Float[Tensor, "tasks points inputs"]
    mask: Bool[Tensor, "tasks points"]

    @property
    def slots(self) -> int:
        return self.x.shape[-2]


class Points(NamedTuple):
    """Observations, padded to one length. The mask has an entry for each output."""

    x: Float[Tensor, "tasks points inputs"]
    y: Float[Tensor, "tasks points outputs"]
    mask: Bool[Tensor, "tasks points outputs"]

    @classmethod
    def from_nans(cls, x: Tensor, y: Tensor) -> "Points":
        """Points in which NaN marks a missing output, or in x a missing point."""
        return cls(x, y, ~y.isnan() & ~x.isnan().any(-1, keepdim=True)).cleaned()

    def with_nans(self) -> tuple[Tensor, Tensor]:
        """x and y, with NaN for all that is missing or padded."""
        return self.x.where(self.present[..., None], torch.nan), self.y.where(self.mask, torch.nan)

    @property
    def slots(self) -> int:
        """The number of points, padding included."""
        return self.x.shape[-2]

    @property
    def present(self) -> Bool[Tensor, "tasks points"]:
        """Which points have at least one output."""
        return self.mask.any(-1)

    @property
    def query(self) -> Query:
        return Query(self.x, self.present)

    @property
    def extent(self) -> Tensor:
        """For each task, how many leading slots hold all its real points."""
        position = torch.arange(1, self.slots + 1, device=self.x.device)
        return torch.nn.functional.pad(position * self.present, (1, 0)).amax(-1)

    def map(self, function: Callable[[Tensor], Tensor]) -> "Points":
        return Points(*map(function, self))

    def cleaned(self) -> "Points":
        """Zero all padding and missing values: a NaN there would spoil gradients even behind a mask."""
        return Points(self.x.where(self.present[..., None], 0), self.y.where(self.mask, 0), self.mask)

    def resized(self, slots: int) -> "Points":
        """Cut or pad to `slots` points."""
        return self.map(lambda part: resize(part, slots))

    def join(self, other: "Points") -> "Points":
        return Points(*(torch.cat(pair, -2) for pair in zip(self, other, strict=True)))


class Tasks(NamedTuple):
    """For each function in a batch, the points that are given and the points to predict."""

    context: Points
    target: Points

    @property
    def size(self) -> int:
        """The number of tasks."""
        return self.context.x.shape[0]

    def map(self, function: Callable[[Tensor], Tensor]) -> "Tasks":
        return Tasks(self.context.map(function), self.target.map(function))

    def select(self, index: Tensor | slice | int) -> "Tasks":
        return self.map(lambda part: part[index])

    def to(self, device: torch.device | str) -> "Tasks":
        return self.map(lambda part: part.to(device))

    def cleaned(self) -> "Tasks":
        return Tasks(self.context.cleaned(), self.target.cleaned())

    def trimmed(self) -> "Tasks":
        """Drop the padding that no task needs."""
        return Tasks(*(points.resized(int(points.extent.max())) for points in self))


def resize(values: Tensor, slots: int) -> Tensor:
    """Cut the points axis (the last but one) to `slots`, or pad it with zeros."""
    missing = slots - values.shape[-2]
    return values[..., :slots, :] if missing <= 0 else torch.nn.functional.pad(values, (0, 0, 0, missing))


def moments(values: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and sample std of each task's columns, over its real points. A constant has a std of exactly 0."""
    count = mask.sum(1, keepdim=True)
    first = (values.where(mask & (mask.cumsum(1) == 1), 0)).sum(1, keepdim=True)
    mean = first + (values - first).where(mask, 0).sum(1, keepdim=True) / count.clamp(min=1)
    variance = (values - mean).where(mask, 0).square().sum(1, keepdim=True) / (count - 1).clamp(min=1)
    # The root of 0 has an infinite slope, which would make every gradient NaN.
    return mean, variance.where(variance > 0, 1).sqrt().where(variance > 0, 0)
