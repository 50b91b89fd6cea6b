"""Fast routes for the layers that see every particle, where nearly all of a step's arithmetic is."""

from collections.abc import Callable
from functools import cache

import torch
from jaxtyping import Float
from torch import Tensor, nn

from renyinp.devices import processor

_ROWS_A_BLOCK = 2560
_CONVOLUTION_FROM = 2**23
"""The multiplications from which a convolution repays the cost of setting it up."""


def particle_blocks(function: Callable[[Tensor], Tensor], particles: Tensor, rows: int) -> Tensor:
    """`function(particles)`, where it treats particles apart and makes `rows` rows of each.

    A CPU takes a few particles at a time, so that their activations stay in its cache.
    """
    size = max(1, _ROWS_A_BLOCK // max(1, rows))
    if particles.device.type != "cpu" or size >= len(particles):
        return function(particles)
    return torch.cat([function(block) for block in particles.split(size)])


def particle_linear(
    hidden: Float[Tensor, "particles tasks points inputs"],
    weight: Float[Tensor, "outputs inputs"],
    bias: Float[Tensor, " outputs"] | None = None,
    *,
    relu: bool = False,
) -> Float[Tensor, "particles tasks points outputs"]:
    """A linear layer and perhaps a ReLU."""
    # The ReLU comes before any reshaping: in place on a view, it would make autograd copy the tensor.
    if by_convolution(hidden, weight):
        image = as_image(hidden.flatten(0, 2))
        output = nn.functional.conv2d(image, weight[:, :, None, None], bias)
        return (output.relu_() if relu else output).permute(0, 2, 3, 1).reshape(*hidden.shape[:3], len(weight))
    output = nn.functional.linear(hidden.flatten(0, 2), weight, bias)
    return (output.relu_() if relu else output).unflatten(0, hidden.shape[:3])


def by_convolution(hidden: Tensor, weight: Tensor) -> bool:
    """Whether a linear layer should run as a 1×1 convolution, which torch hands to oneDNN.

    That is up to twice as fast on AMD's processors with AVX-512, which torch's matrix library doesn't use there.
    It is slower on any other, and on one thread torch takes a slow convolution of its own.
    """
    wide = min(weight.shape) >= 64 and hidden.numel() * len(weight) >= _CONVOLUTION_FROM
    return wide and hidden.device.type == "cpu" and hidden.dtype == torch.float32 and _convolution_is_faster()


def as_image(rows: Tensor) -> Tensor:
    return rows[None, None].permute(0, 3, 1, 2)


def _convolution_is_faster() -> bool:
    return _is_amd_with_avx512() and torch.get_num_threads() > 1


@cache
def _is_amd_with_avx512() -> bool:
    return "AMD" in processor() and torch.backends.cpu.get_cpu_capability() == "AVX512"
