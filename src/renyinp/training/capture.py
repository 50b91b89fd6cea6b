"""A training step as CUDA graphs, which remove the cost of launching its many small kernels."""

from collections.abc import Callable
from typing import NamedTuple

import torch

from renyinp.training.devices import computing_in
from renyinp.training.fast_gradients import Gradients, fast_gradients
from renyinp.training.feed import Feed, TrainingBatch
from renyinp.training.padding import Shape, padded_shapes
from renyinp.training.step import TrainingStep

Work = Callable[[], None]
_WARM_UP_STEPS = 2
_COMPILED_SHAPES = 3
"""A compiled step has few shapes, since one takes 20 seconds or more to compile."""
_UNCOMPILED_SHAPES = 8
_STEPS_A_SHAPE = 100
"""A shape repays its recording only if it serves about this many steps."""
_LAUNCHES_IN_RUNS = 6
"""Launching a step's kernels costs as much as the arithmetic of this many runs."""
_RUN_STEPS_TO_COMPILE = 400_000
"""The compiler's time and its saving both grow with the network, so one count of steps serves every model."""


def repays_compiling(runs: int, steps: int) -> bool:
    """Whether a compiled step would save more time over this many steps than compiling it takes.

    >>> [repays_compiling(*each) for each in [(1, 20_000), (1, 100_000), (15, 20_000)]]
    [False, True, True]
    """
    return (runs + _LAUNCHES_IN_RUNS) * steps >= _RUN_STEPS_TO_COMPILE


class GraphRecorder:
    """Records CUDA graphs that share their memory, since only one of them runs at a time."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        # A stream belongs to the current device, and one of another GPU would record nothing.
        with torch.cuda.device(device):
            self._stream = torch.cuda.Stream()
            self._pool = torch.cuda.graph_pool_handle()

    def __call__(self, work: Work) -> Work:
        """Run `work` a few times to set up libraries and workspaces, record it, and return its replay."""
        with torch.cuda.device(self.device):
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                for _ in range(_WARM_UP_STEPS):
                    work()
            torch.cuda.current_stream().wait_stream(self._stream)
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, self._pool, self._stream):
                work()

        def replay() -> None:
            with torch.cuda.device(self.device):
                graph.replay()

        return replay


class _Recording(NamedTuple):
    """A graph holds only addresses, so its buffers and its compiled program are kept beside it."""

    buffers: TrainingBatch
    gradients: Gradients
    replay: Work


class CapturedSteps:
    """Pads each batch to one of a few shapes, copies it into that shape's buffers, and replays its recording."""

    def __init__(self, step: TrainingStep, feed: Feed, first_step: int, record: Callable[[Work], Work]) -> None:
        self.step = step
        self.feed = feed
        self.record = record
        steps_left = feed.training.steps - first_step
        compiled = repays_compiling(len(step.stack.runs), steps_left)
        count = _COMPILED_SHAPES if compiled else min(_UNCOMPILED_SHAPES, 1 + steps_left // _STEPS_A_SHAPE)
        block_start = first_step - first_step % feed.steps_a_block
        extents = {number: feed.extent(number) for number in range(block_start, block_start + feed.steps_a_block)}
        largest = feed.slots(first_step)
        usual = padded_shapes(list(extents.values()), largest, count)
        feed.settle()
        self.recordings: dict[Shape, _Recording] = {}
        # The largest shape serves the rare batch that no other holds, so it is not worth compiling.
        for shape in [*usual, *([] if any(shape.holds(largest) for shape in usual) else [largest])]:
            example = next(feed.batch(number, shape) for number, extent in extents.items() if shape.holds(extent))
            self.recordings[shape] = self._recording(example, compiled and shape in usual)

    def __call__(self, number: int) -> None:
        extent = self.feed.extent(number)
        shape = next(shape for shape in self.recordings if shape.holds(extent))
        recording = self.recordings[shape]
        for buffer, value in zip(recording.buffers.tensors, self.feed.batch(number, shape).tensors, strict=True):
            buffer.copy_(value)
        recording.replay()

    def _recording(self, buffers: TrainingBatch, compiled: bool) -> _Recording:
        step = self.step
        gradients = fast_gradients(step.stack, buffers, step.alphas, compiled=compiled)
        before = {name: tensor.clone() for name, tensor in step.state.items()}
        with computing_in(self.feed.training.precision, step.stack.device):
            replay = self.record(lambda: step.update(*gradients(buffers, step.alphas)))
        # Warming up took real steps.
        for name, tensor in step.state.items():
            tensor.copy_(before[name])
        return _Recording(buffers, gradients, replay)
