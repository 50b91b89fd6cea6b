"""Noisy context (Table 4), as a wrapper over any source."""

from dataclasses import dataclass

import torch

from renyinp.method.streams import normal
from renyinp.method.tasks import Tasks
from renyinp.training.data.source import TaskSource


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
