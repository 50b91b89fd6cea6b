"""Sources that wrap another: to add noise to its contexts, to make its values intervals, or to standardise it."""

from dataclasses import dataclass

import torch

from renyinp.method.distributions.intervals import holds_intervals
from renyinp.method.streams import normal
from renyinp.method.tasks import Points, Tasks, moments
from renyinp.training.data.source import TaskSource
from renyinp.training.data.units import Units


@dataclass(frozen=True)
class NoisyContext(TaskSource):
    """Table 4's noisy context: y becomes (1 − β) y + β ε, with ε standard normal. Inputs and targets stay clean."""

    source: TaskSource
    beta: float

    def sample(self, count: int, generator: torch.Generator) -> Tasks:
        return self._corrupt(self.source.sample(count, generator), generator)

    def whole(self, count: int, generator: torch.Generator) -> Tasks:
        return self._corrupt(self.source.whole(count, generator), generator)

    def _corrupt(self, tasks: Tasks, generator: torch.Generator) -> Tasks:
        context = tasks.context
        noise = normal(context.y.shape, generator)
        noisy = context._replace(y=(1 - self.beta) * context.y + self.beta * noise)
        return Tasks(noisy.cleaned(), tasks.target)


@dataclass(frozen=True)
class LinkedSource(TaskSource):
    """Turns each count, level or censored value of a source into the interval in which its latent value lies."""

    source: TaskSource
    units: Units

    def sample(self, count: int, generator: torch.Generator) -> Tasks:
        return Tasks(*map(self._intervals, self.source.sample(count, generator)))

    def whole(self, count: int, generator: torch.Generator) -> Tasks:
        return Tasks(*map(self._intervals, self.source.whole(count, generator)))

    def _intervals(self, points: Points) -> Points:
        if holds_intervals(points, len(self.units.y.shift)):
            return points
        _, ends, mask = self.units.standardised(points)
        return Points(points.x, ends.to(points.x.dtype), mask)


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
