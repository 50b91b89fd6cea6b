"""From a layer's raw output to a Gaussian: the first half is the mean, the second sets the std."""

import torch
from torch import Tensor

from renyinp.method.distributions import Gaussian


def sigmoid_gaussian(raw: Tensor) -> Gaussian:
    """std = 0.1 + 0.9 sigmoid, for latent variables."""
    mean, spread = raw.chunk(2, -1)
    return Gaussian(mean, 0.1 + 0.9 * spread.sigmoid())


def softplus_gaussian(raw: Tensor, floor: float) -> Gaussian:
    """std = floor + (1 − floor) softplus."""
    mean, spread = _halves(raw)
    return Gaussian(mean, floor + (1 - floor) * torch.nn.functional.softplus(spread))


def exp_gaussian(raw: Tensor, floor: float) -> Gaussian:
    """std = floor + exp."""
    mean, spread = _halves(raw)
    return Gaussian(mean, floor + spread.exp())


def _halves(raw: Tensor) -> tuple[Tensor, Tensor]:
    # With few outputs the halves interleave in memory, and a CPU would not vectorise over them.
    mean, spread = raw.chunk(2, -1)
    return mean.contiguous(), spread.contiguous()
