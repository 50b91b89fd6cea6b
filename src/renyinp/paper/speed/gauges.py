"""Measuring time, memory and arithmetic."""

import time
import weakref
from collections.abc import Callable
from statistics import median
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import FlopCounterMode

from renyinp.training.feed import TrainingBatch
from renyinp.training.run import Run

Work = Callable[[], object]


def seconds(work: Work, times: int, device: torch.device) -> float:
    """The mean seconds that one call of `work` takes."""
    wait = torch.cuda.synchronize if device.type == "cuda" else torch.cpu.synchronize
    wait(device)
    began = time.perf_counter()
    for _ in range(times):
        work()
    wait(device)
    return (time.perf_counter() - began) / times


class _MemoryCounter(TorchDispatchMode):
    """Counts the bytes of the tensors that operations return, until they are freed."""

    def __init__(self) -> None:
        super().__init__()
        self.live: dict[int, int] = {}
        self.peak = 0

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        given, made = (
            {
                id(storage := part.untyped_storage()): storage
                for part in tree_leaves(tree)
                if isinstance(part, torch.Tensor)
            }
            for tree in ((args, kwargs), result)
        )
        for key in made.keys() - given.keys() - self.live.keys():
            self.live[key] = made[key].nbytes()
            weakref.finalize(made[key], self.live.pop, key)
        self.peak = max(self.peak, sum(self.live.values()))
        return result


def peak_bytes(work: Work, times: int) -> int:
    """The most bytes that the tensors made by these calls take at once."""
    with _MemoryCounter() as memory:
        for _ in range(times):
            work()
    return memory.peak


def matmul_rate(device: torch.device) -> float:
    """The typical float32 operations a second of a large product."""
    size = 8192 if device.type == "cuda" else 1024
    left, right = torch.randn(2, size, size, device=device)
    return 2 * size**3 / median(seconds(lambda: left @ right, 1, device) for _ in range(9))


def step_operations(run: Run, batches: list[TrainingBatch]) -> float:
    """The mean operations in the matrix products of one run's step, counted on the plain path without running it."""
    network = run.build().to("meta")
    alpha = torch.zeros((), device="meta")
    with FlopCounterMode(display=False) as counter, sdpa_kernel(SDPBackend.MATH):
        for tasks, noise in batches:
            run.objective.loss(network, tasks.select(0).to("meta"), noise[0].to("meta"), alpha).backward()
    return counter.get_total_flops() / len(batches)
