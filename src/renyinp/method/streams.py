"""Seeded random streams, and guards that keep results independent of torch's global generator, type and modes.

Random streams are addressed by number, so that resuming needs no generator state.
"""

import hashlib
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Literal, ParamSpec, TypeVar, get_args

import torch
from torch import Tensor

DataSplit = Literal["train", "validation", "test"]
Stream = Literal[DataSplit, "noise", "weights", "order"]
Randomness = torch.Generator | torch.device
"""A generator, or a device, which stands for torch's own generator there."""

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_BUILDING = threading.RLock()


def stream_seed(seed: int, stream: Stream, index: int = 0) -> int:
    """The seed of draw number `index` in one of a run's streams."""
    digest = int.from_bytes(hashlib.sha256(f"{seed} {stream} {index}".encode()).digest()[:7])
    # A CPU generator reads only the low 32 bits. Spending three of them on the stream
    # rules out a training block that repeats the test tasks by a collision.
    return digest << 3 | get_args(Stream).index(stream)


def generator(seed: int, stream: Stream, index: int = 0, device: torch.device | str = "cpu") -> torch.Generator:
    return torch.Generator(device).manual_seed(stream_seed(seed, stream, index))


def uniform(shape: Sequence[int], source: Randomness) -> Tensor:
    """U(0, 1) values, in float32 whatever torch's default type is, since another type would give other numbers."""
    if isinstance(source, torch.device):
        return torch.rand(shape, device=source, dtype=torch.float32)
    return torch.rand(shape, generator=source, device=source.device, dtype=torch.float32)


def normal(shape: Sequence[int], source: Randomness) -> Tensor:
    """Standard normal values, in float32 whatever torch's default type is."""
    if isinstance(source, torch.device):
        return torch.randn(shape, device=source, dtype=torch.float32)
    return torch.randn(shape, generator=source, device=source.device, dtype=torch.float32)


@contextmanager
def seeded_weights(seed: int, index: int = 0) -> Iterator[None]:
    """Layers that are made in this block get float32 weights that depend on the seed alone.

    torch's layers take their first weights from its global generator and type, so threads take turns here,
    and both are put back afterwards.
    """
    with _BUILDING, torch.random.fork_rng(devices=[]):
        users_dtype = torch.get_default_dtype()
        torch.set_default_dtype(torch.float32)
        torch.default_generator.manual_seed(stream_seed(seed, "weights", index))
        try:
            yield
        finally:
            torch.set_default_dtype(users_dtype)


@contextmanager
def full_precision() -> Iterator[None]:
    """A caller's `autocast` is switched off in this block."""
    with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
        yield


def in_default_modes(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Makes a public function run outside its caller's `inference_mode`, `no_grad` and `autocast`."""

    # A context manager as the decorator would add a frame of contextlib's, at which every notice would then point.
    @wraps(function)
    def wrapped(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        with torch.inference_mode(False), torch.enable_grad(), full_precision():
            return function(*arguments, **options)

    return wrapped
