"""The batches and noise of each step, as a function of the seed and the step's number alone."""

import math
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from renyinp.method.distributions import NeuralProcess
from renyinp.method.streams import generator
from renyinp.method.tasks import Points, Tasks, resize
from renyinp.training.data import TaskSource
from renyinp.training.padding import Shape, covering
from renyinp.training.run import Run

_TASKS_A_BLOCK = 4096


class TrainingBatch(NamedTuple):
    tasks: Tasks
    noise: Tensor

    @classmethod
    def of(cls, tensors: Sequence[Tensor]) -> "TrainingBatch":
        """The batch whose `tensors` these are."""
        return cls(Tasks(Points(*tensors[:3]), Points(*tensors[3:6])), tensors[6])

    @property
    def tensors(self) -> list[Tensor]:
        return [*self.tasks.context, *self.tasks.target, self.noise]


class Block(NamedTuple):
    """The batches of some steps in a row, for each distinct pair of seed and data in a stack."""

    tasks: Tasks
    """The tasks, whose tensors start with the axes [steps, pairs, tasks]."""
    extents: list[list[Shape]]
    """For each step and pair, the least shape that holds its batch."""


class Feed:
    """The batches of a stack, with the runs on a new first axis. Runs with the same seed and data share their draws.

    Tasks are drawn a block of steps at a time, and sorted into batches of like M and N. So, as in the paper's
    protocol, the tasks of a batch have about one size. The order of the batches is the same for every seed,
    so a stack needs little padding.
    """

    def __init__(
        self, runs: Sequence[Run], sources: Sequence[TaskSource], network: NeuralProcess, device: torch.device
    ) -> None:
        self.network = network
        self.device = device
        self.particles = runs[0].objective.particles
        self.training = runs[0].training
        self._sources = {(run.seed, run.data): source for run, source in zip(runs, sources, strict=True)}
        self._pair_of_run = [list(self._sources).index((run.seed, run.data)) for run in runs]
        self._pair_index = torch.tensor(self._pair_of_run, device=device)
        self.steps_a_block = batches_a_block(self.training.batch_size, self.training.steps)
        self._blocks: dict[int, Block] = {}
        self._upcoming: dict[int, Future[Block]] = {}
        self._drawing_thread = ThreadPoolExecutor(1)

    def batch(self, step: int, shape: Shape | None = None) -> TrainingBatch:
        """A step's batch, padded to `shape` or else no further than its tasks need."""
        block = self._block_at(step)
        position = step % self.steps_a_block
        extents = block.extents[position]
        shape = shape or covering(extents)
        of_pairs = block.tasks.select(position)
        padded = Tasks(of_pairs.context.resized(shape.context), of_pairs.target.resized(shape.target))
        noise = [self._noise(seed, step, own, shape) for (seed, _), own in zip(self._sources, extents, strict=True)]
        return TrainingBatch(
            padded.map(lambda part: part.index_select(0, self._pair_index)),
            torch.stack([noise[pair] for pair in self._pair_of_run]),
        )

    def extent(self, step: int) -> Shape:
        """The least shape that holds a step's batch."""
        return covering(self._block_at(step).extents[step % self.steps_a_block])

    def slots(self, step: int) -> Shape:
        """The shape that holds any batch of these sources."""
        return Shape(*(points.slots for points in self._block_at(step).tasks))

    def settle(self) -> None:
        """Wait until no block is being drawn. No other work may reach a GPU while it records a graph."""
        for upcoming in self._upcoming.values():
            upcoming.result()

    def _noise(self, seed: int, step: int, own: Shape, padded: Shape) -> Tensor:
        """Noise is drawn for a run's own points and then padded, so its neighbours in the stack can't change it."""
        drawn, wanted = (list(shape) if self.network.scores_context else [shape.target] for shape in (own, padded))
        source = generator(seed, "noise", step, self.device)
        noise = self.network.noise.draw(self.particles, self.training.batch_size, sum(drawn), source)
        if not self.network.noise.per_point or drawn == wanted:
            return noise
        parts = [resize(part, slots) for part, slots in zip(noise.split(drawn, -2), wanted, strict=True)]
        return torch.cat(parts, -2) if len(parts) > 1 else parts[0]

    def _block_at(self, step: int) -> Block:
        number = step // self.steps_a_block
        if number not in self._blocks:
            upcoming = self._upcoming.get(number)
            self._blocks = {number: upcoming.result() if upcoming else self._draw(number)}
            if self.device.type == "cuda" and (number + 1) * self.steps_a_block < self.training.steps:
                training_stream = torch.cuda.current_stream(self.device)
                self._upcoming = {
                    number + 1: self._drawing_thread.submit(self._draw_beside, training_stream, number + 1)
                }
        return self._blocks[number]

    def _draw_beside(self, training_stream: torch.cuda.Stream, number: int) -> Block:
        """Drawing tasks waits for the GPU many times. On a stream of its own, it holds up no training step."""
        stream = _stream_for_drawing(self.device)
        with torch.cuda.stream(stream):
            block = self._draw(number)
        stream.synchronize()
        for part in (*block.tasks.context, *block.tasks.target):
            part.record_stream(training_stream)
        return block

    def _draw(self, number: int) -> Block:
        order = torch.randperm(self.steps_a_block, generator=generator(0, "order", number)).to(self.device)
        count = self.steps_a_block * self.training.batch_size
        drawn = [
            source.sample(count, generator(seed, "train", number, self.device))
            for (seed, _), source in self._sources.items()
        ]
        return in_batches_of_like_size(drawn, order)


def batches_a_block(batch_size: int, most: int) -> int:
    """How many batches are drawn at once. It is a square, so that they can be sorted by both M and N."""
    return max(1, math.isqrt(min(_TASKS_A_BLOCK // batch_size, most))) ** 2


def in_batches_of_like_size(drawn: Sequence[Tasks], order: Tensor) -> Block:
    """Sort each source's tasks into groups by M, and each group into batches by N. `order` shuffles the batches."""
    tasks = Tasks(*map(_stacked, zip(*drawn, strict=True))).cleaned()
    context, target = tasks.context.extent, tasks.target.extent
    groups = context.argsort(stable=True).unflatten(1, (math.isqrt(len(order)), -1))
    batches = groups.gather(2, target.gather(1, groups.flatten(1)).view_as(groups).argsort(stable=True))
    batches = batches.view(len(drawn), len(order), -1)[:, order].transpose(0, 1)
    places = torch.arange(len(drawn), device=order.device)[:, None], batches
    extents = torch.stack([context[places].amax(-1), target[places].amax(-1)], -1).tolist()
    return Block(tasks.map(lambda part: part[places]), [[Shape(*each) for each in step] for step in extents])


def _stacked(several: Sequence[Points]) -> Points:
    slots = max(points.slots for points in several)
    return Points(*map(torch.stack, zip(*(points.resized(slots) for points in several), strict=True)))


@cache
def _stream_for_drawing(device: torch.device) -> torch.cuda.Stream:
    """The one stream on which a GPU draws tasks. A new stream for each block would keep memory of its own."""
    return torch.cuda.Stream(device)
