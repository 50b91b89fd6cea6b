"""Matérn correlations, and random Fourier features that approximate them."""

import math

import torch
from torch import Tensor

from renyinp.method.streams import normal, uniform

WAVES = 512


def distances(left: Tensor, right: Tensor) -> Tensor:
    """Euclidean distances by one matrix product. They round badly near 0, where a Matérn correlation is flat."""
    squares = left.square().sum(-1)[..., None] + right.square().sum(-1)[..., None, :]
    return (squares - 2 * left @ right.mT).clamp(min=1e-30).sqrt()


def matern(distance: Tensor, smoothness: float) -> Tensor:
    """The Matérn correlation of smoothness 3/2 or 5/2, at distances in lengthscales.

    >>> round(matern(torch.tensor(1.0), 1.5).item(), 3)
    0.483
    """
    reach = math.sqrt(2 * smoothness) * distance
    return (1 + reach if smoothness == 1.5 else torch.addcmul(1 + reach, reach, reach, value=1 / 3)) * (-reach).exp()


def random_waves(axes: int, smoothness: float, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Frequencies ω and amplitudes a, for which Σ a² cos(ω·d) is about the correlation at a separation d.

    A Matérn is a mixture of Gaussian correlations under a gamma distribution. Close stations differ only by its rare
    short waves, so those are oversampled, and given small amplitudes to match.
    """
    even = (torch.arange(WAVES) + uniform((WAVES,), generator)).double() / WAVES
    gamma = 16 * (-16 * even**1.5).exp()
    shares = gamma**smoothness * (-gamma).exp() * even.sqrt()
    frequencies = normal((axes, WAVES), generator).double() * (smoothness / gamma).sqrt()
    return frequencies, (shares / shares.sum()).sqrt()
