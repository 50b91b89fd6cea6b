"""Standardising each task by its own context, as a wrapper over any source."""

from dataclasses import dataclass

import torch
from torch import Tensor

from renyinp.data.source import TaskSource
from renyinp.tasks import Points, Tasks


@dataclass(frozen=True)
class Standardised(TaskSource):
    """Each input and output gets mean 0 and sample std 1 over the context. A constant one is only centred."""

    source: TaskSource

    def sample(self, count: int, generator: torch.Generator) -> Tasks:
        return _by_context(self.source.sample(count, generator))

    def whole(self, count: int, generator: torch.Generator) -> Tasks:
        return _by_context(self.source.whole(count, generator))


def _by_context(tasks: Tasks) -> Tasks:
    context = tasks.context
    x_mean, x_std = _moments(context.x, context.present[..., None])
    y_mean, y_std = _moments(context.y, context.mask)
    return Tasks(*(Points((x - x_mean) / x_std, (y - y_mean) / y_std, mask) for x, y, mask in tasks)).cleaned()


def _moments(values: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    count = mask.sum(1, keepdim=True)
    mean = values.where(mask, 0).sum(1, keepdim=True) / count.clamp(min=1)
    std = ((values - mean).where(mask, 0).square().sum(1, keepdim=True) / (count - 1).clamp(min=1)).sqrt()
    return mean, std.where(std > 0, 1)
