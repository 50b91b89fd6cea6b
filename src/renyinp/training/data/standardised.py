"""Standardising each task by its own context, as a wrapper over any source."""

from dataclasses import dataclass

import torch

from renyinp.method.tasks import Points, Tasks, moments
from renyinp.training.data.source import TaskSource


@dataclass(frozen=True)
class Standardised(TaskSource):
    """Gives each input and output mean 0 and sample std 1 over a task's context. A constant one is only centred."""

    source: TaskSource

    def sample(self, count: int, generator: torch.Generator) -> Tasks:
        return _by_context(self.source.sample(count, generator))

    def whole(self, count: int, generator: torch.Generator) -> Tasks:
        return _by_context(self.source.whole(count, generator))


def _by_context(tasks: Tasks) -> Tasks:
    context = tasks.context
    (x_mean, x_std) = moments(context.x, context.present[..., None])
    (y_mean, y_std) = moments(context.y, context.mask)
    x_std = x_std.where(x_std > 0, 1)
    y_std = y_std.where(y_std > 0, 1)
    return Tasks(*(Points((x - x_mean) / x_std, (y - y_mean) / y_std, mask) for x, y, mask in tasks)).cleaned()
