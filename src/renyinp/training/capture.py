"""A training step as a CUDA graph, which removes the cost of launching its many small kernels."""

from collections.abc import Callable

import torch
from torch import Tensor

from renyinp.training.feed import TrainingBatch
from renyinp.training.step import TrainingStep

Recorder = Callable[[Callable[[], None], torch.device], Callable[[], None]]
_WARM_UP_STEPS = 3


def record_cuda_graph(work: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """Run `work` a few times to set up libraries and workspaces, record it, and return its replay."""
    # A stream belongs to the current device, and one of another GPU would record nothing.
    with torch.cuda.device(device):
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(_WARM_UP_STEPS):
                work()
        torch.cuda.current_stream().wait_stream(stream)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream):
            work()

    def replay() -> None:
        with torch.cuda.device(device):
            graph.replay()

    return replay


class CapturedStep:
    """Copies each batch into fixed buffers, and replays a recording of the step on them, on the step's own device."""

    def __init__(self, step: TrainingStep, example: TrainingBatch, record: Recorder = record_cuda_graph) -> None:
        self._inputs = TrainingBatch(example.tasks.map(Tensor.clone), example.noise.clone())
        before = {name: tensor.clone() for name, tensor in step.state.items()}
        self._replay = record(lambda: step(self._inputs), step.stack.device)
        # Warming up took real steps.
        for name, tensor in step.state.items():
            tensor.copy_(before[name])

    def __call__(self, batch: TrainingBatch) -> None:
        for buffer, value in zip(_tensors(self._inputs), _tensors(batch), strict=True):
            buffer.copy_(value)
        self._replay()


def _tensors(batch: TrainingBatch) -> list[Tensor]:
    return [*batch.tasks.context, *batch.tasks.target, batch.noise]
