"""Counts, levels and censored values, as a wrapper over any source."""

from dataclasses import dataclass

import torch

from renyinp.method.distributions.intervals import holds_intervals
from renyinp.method.tasks import Points, Tasks
from renyinp.training.data.source import TaskSource
from renyinp.training.data.units import Units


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
