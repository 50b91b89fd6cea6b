"""Choosing where to compute."""

import os
import platform
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import torch

from renyinp.errors import InputError, notify, unknown

Precision = Literal["float32", "tf32", "bfloat16"]


def choose_device(name: str | torch.device = "auto") -> torch.device:
    """The named device. "auto" is a CUDA GPU where there is one that works, and otherwise the CPU."""
    name = str(name).lower()
    if name == "auto":
        if not torch.cuda.is_available():
            return torch.device("cpu")
        if fault := _fault_of(torch.device("cuda")):
            notify(f"using the CPU, since torch can't compute on the GPU: {fault}")
        return torch.device("cpu" if fault else "cuda")
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", name):
        raise unknown("device", name, ["auto", "cpu", "cuda", "cuda:N"])
    device = torch.device(name)
    if device.type == "cuda":
        if (device.index or 0) >= torch.cuda.device_count():
            raise InputError(
                f"there is no device {name} ({torch.cuda.device_count()} CUDA GPUs found); use auto or cpu"
            )
        if fault := _fault_of(device):
            raise InputError(f"torch can't compute on {name}: {fault}; use auto or cpu")
    return device


def device_of(network: torch.nn.Module) -> torch.device:
    return next(chain(network.parameters(), network.buffers())).device


def _fault_of(device: torch.device) -> str | None:
    """The error of a small operation on the device, or None. torch lists even a GPU that it has no driver for."""
    try:
        (torch.ones(2, 2, device=device) @ torch.ones(2, device=device)).sum().item()
    except (RuntimeError, AssertionError) as error:
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None


def entered(device: torch.device) -> AbstractContextManager:
    """A block in which `device` is the current GPU, which streams, graphs and generators use by default."""
    return torch.cuda.device(device) if device.type == "cuda" else nullcontext()


@contextmanager
def computing_in(precision: Precision, device: torch.device) -> Iterator[None]:
    """Inside this block, a GPU rounds float32 products and convolutions to TF32 unless `precision` is float32.

    torch has an old and a new set of switches for that, and raises an error when they disagree. The old ones set
    both, and only the new ones can always be read.
    """
    if device.type != "cuda":
        yield
        return
    backends: Any = torch.backends
    switches = backends.cudnn.conv, backends.cudnn.rnn, backends.cuda.matmul, backends.mkldnn.matmul
    settings = [switch.fp32_precision for switch in switches]
    level = "highest"
    with suppress(RuntimeError):
        level = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("highest" if precision == "float32" else "high")
    backends.cudnn.allow_tf32 = precision != "float32"
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(level)
        backends.cudnn.allow_tf32 = settings[0] == "tf32"
        for switch, setting in zip(switches, settings, strict=True):
            switch.fp32_precision = setting


def activation_budget(device: torch.device) -> int:
    """The bytes that one backward pass may keep. On a GPU, the rest is for temporaries and the CUDA graph's copy."""
    return torch.cuda.get_device_properties(device).total_memory // 4 if device.type == "cuda" else 2**32


def processor() -> str:
    """The CPU's name. Python doesn't know it on Linux."""
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return found[1] if found else platform.processor()


def describe_hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"{processor()}, {torch.get_num_threads()} of {os.cpu_count()} cores"
