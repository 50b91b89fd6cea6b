"""Random streams that are addressed by number, so that resuming needs no generator state."""

import hashlib
from typing import Literal, get_args

import torch

Split = Literal["train", "validation", "test"]
Stream = Literal[Split, "noise", "weights", "order"]


def stream_seed(seed: int, stream: Stream, index: int = 0) -> int:
    """The seed of draw number `index` in one of a run's streams."""
    digest = int.from_bytes(hashlib.sha256(f"{seed} {stream} {index}".encode()).digest()[:7])
    # A CPU generator reads only the low 32 bits. Spending three of them on the stream
    # rules out a training block that repeats the test tasks by a collision.
    return digest << 3 | get_args(Stream).index(stream)


def generator(seed: int, stream: Stream, index: int = 0, device: torch.device | str = "cpu") -> torch.Generator:
    return torch.Generator(device).manual_seed(stream_seed(seed, stream, index))
