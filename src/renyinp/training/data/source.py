"""The interface of every source of tasks."""

from abc import ABC, abstractmethod

import torch

from renyinp.method.tasks import Tasks


class TaskSource(ABC):
    @abstractmethod
    def sample(self, count: int, generator: torch.Generator) -> Tasks:
        """`count` tasks on the generator's device, drawn with that generator alone.

        Every call must pad to the same number of slots, so that a training step has fixed shapes.
        """

    def whole(self, count: int, generator: torch.Generator) -> Tasks:
        """Tasks to plot, whose targets trace as much of each function as is known."""
        return self.sample(count, generator)
