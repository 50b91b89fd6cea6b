"""How many context and target points a task gets."""

from typing import Annotated

import torch
from pydantic import Field, model_validator
from torch import Tensor

from renyinp.errors import InputError
from renyinp.method.records import Record
from renyinp.method.tasks import Points, Tasks

Count = Annotated[int, Field(ge=0, le=100_000)]


class Sizes(Record):
    """The ranges from which a task's M context points and N targets are drawn.

    M is uniform from `min_context` to `max_context`, and N from `min_targets` to `max_points` − M.
    """

    min_context: Count = 3
    max_context: Count = 46
    min_targets: Annotated[Count, Field(ge=1)] = 3
    max_points: Count = 49

    @model_validator(mode="after")
    def _check(self) -> "Sizes":
        if not self.min_context <= self.max_context <= self.max_points - self.min_targets:
            raise InputError(f"sizes need min_context <= max_context <= max_points - min_targets, not {self}")
        return self

    @property
    def max_targets(self) -> int:
        return self.max_points - self.min_context

    def draw(self, available: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """The numbers of context and target points for functions of `available` points, with at least one target."""
        points = available.clamp(max=self.max_points)
        most = (points - self.min_targets).clamp(min=self.min_context).clamp(max=self.max_context)
        most = most.minimum(points - 1)
        context = uniform_integers(most.clamp(max=self.min_context), most, generator)
        left = points - context
        return context, uniform_integers(left.clamp(max=self.min_targets), left, generator)

    def split(self, points: Points, context: Tensor, targets: Tensor) -> Tasks:
        """Take each task's first M points as its context, and the next N as its targets."""

        def take(start: Tensor, count: Tensor, slots: int) -> Points:
            position = torch.arange(slots, device=start.device)
            index = (start[:, None] + position).clamp(max=points.slots - 1)[..., None]
            x, y, mask = points.map(lambda part: part.take_along_dim(index, 1))
            return Points(x, y, mask & (position < count[:, None])[..., None]).cleaned()

        return Tasks(
            take(torch.zeros_like(context), context, self.max_context),
            take(context, targets, self.max_targets),
        )


def uniform_integers(low: Tensor, high: Tensor, generator: torch.Generator) -> Tensor:
    """One integer from each inclusive range."""
    unit = torch.rand(high.shape, generator=generator, device=generator.device, dtype=torch.float64)
    return low + (unit * (high - low + 1)).long()
