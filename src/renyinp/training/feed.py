"""The batches and noise of each step, as a function of the seed and the step's number alone."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from renyinp.config import Run
from renyinp.data import TaskSource
from renyinp.distributions import NeuralProcess
from renyinp.streams import generator
from renyinp.tasks import Points, Tasks, resize

_TASKS_A_BLOCK = 4096


class TrainingBatch(NamedTuple):
    tasks: Tasks
    noise: Tensor


class RunFeed:
    """One run's batches.

    Tasks are drawn a block of steps at a time, and dealt into batches of like M and N. So, as in
    the paper's protocol, the tasks of a batch have about one size, and a CPU spends little on padding.
    The order of the batches is the same for every seed, so a stack needs little padding either.
    """

    def __init__(self, run: Run, source: TaskSource, network: NeuralProcess, device: torch.device) -> None:
        self.run = run
        self.source = source
        self.network = network
        self.device = device
        # A GPU's captured step needs fixed shapes.
        self.trim = device.type == "cpu"
        training = run.training
        self.side = max(1, min(math.isqrt(_TASKS_A_BLOCK // training.batch_size), math.isqrt(training.steps)))
        self._block = -1

    def batch(self, step: int) -> TrainingBatch:
        block, position = divmod(step, self.side**2)
        if block != self._block:
            self._deal(block)
        tasks = self._tasks.map(lambda part: part[position])
        if self.trim:
            tasks = Tasks(*(points.resized(n) for points, n in zip(tasks, self._extents[position], strict=True)))
        points = tasks.target.slots + self.network.scores_context * tasks.context.slots
        noise_generator = generator(self.run.seed, "noise", step, self.device)
        return TrainingBatch(
            tasks, self.network.noise.draw(self.run.objective.particles, tasks.size, points, noise_generator)
        )

    def _deal(self, block: int) -> None:
        steps = self.side**2
        batch_size = self.run.training.batch_size
        tasks = self.source.sample(steps * batch_size, generator(self.run.seed, "train", block, self.device))
        context = tasks.context.extent
        target = tasks.target.extent
        rows = context.argsort(stable=True).view(self.side, -1)
        batches = rows.gather(1, target[rows].argsort(dim=1, stable=True)).view(steps, batch_size)
        batches = batches[torch.randperm(steps, generator=generator(0, "order", block)).to(self.device)]
        self._tasks = tasks.cleaned().select(batches)
        self._extents = torch.stack([context[batches].amax(1), target[batches].amax(1)], 1).tolist()
        self._block = block


class StackFeed:
    """The batches of a stack, on a new first axis. Runs with the same seed and data share their draws."""

    def __init__(
        self, runs: Sequence[Run], sources: Sequence[TaskSource], network: NeuralProcess, device: torch.device
    ) -> None:
        self.network = network
        self.keys = [(run.seed, run.data) for run in runs]
        self.feeds = {
            key: RunFeed(run, source, network, device)
            for key, run, source in zip(self.keys, runs, sources, strict=True)
        }

    def batch(self, step: int) -> TrainingBatch:
        drawn = {key: feed.batch(step) for key, feed in self.feeds.items()}
        if len(self.keys) == 1:
            tasks, noise = drawn[self.keys[0]]
            return TrainingBatch(tasks.map(lambda part: part[None]), noise[None])
        context = max(batch.tasks.context.slots for batch in drawn.values())
        target = max(batch.tasks.target.slots for batch in drawn.values())
        padded = {key: self._padded(batch, context, target) for key, batch in drawn.items()}
        batches = [padded[key] for key in self.keys]
        sides = zip(*(batch.tasks for batch in batches), strict=True)
        tasks = Tasks(*(Points(*map(torch.stack, zip(*side, strict=True))) for side in sides))
        return TrainingBatch(tasks, torch.stack([batch.noise for batch in batches]))

    def _padded(self, batch: TrainingBatch, context: int, target: int) -> TrainingBatch:
        """Pad so that each point keeps the noise that it would have in a stack of one."""
        tasks, noise = batch
        if self.network.noise.per_point and self.network.scores_context:
            at_context, at_target = noise.split([tasks.context.slots, tasks.target.slots], -2)
            noise = torch.cat([resize(at_context, context), resize(at_target, target)], -2)
        elif self.network.noise.per_point:
            noise = resize(noise, target)
        return TrainingBatch(Tasks(tasks.context.resized(context), tasks.target.resized(target)), noise)
