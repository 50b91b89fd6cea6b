"""Matérn correlations, and random waves that have the same."""

import math

import torch
from torch import Tensor

from renyinp.method.streams import normal, uniform

WAVES = 512


def distances(left: Tensor, right: Tensor) -> Tensor:
    """A Matérn correlation is flat at 0, so the rounding of this quick form does it no harm."""
    squares = left.square().sum(-1)[..., None] + right.square().sum(-1)[..., None, :]
    return (squares - 2 * left @ right.mT).clamp(min=1e-30).sqrt()


def matern(distance: Tensor, smoothness: float) -> Tensor:
    """For a smoothness of 3/2 or 5/2, and distances in lengths.

    >>> round(matern(torch.tensor(1.0), 1.5).item(), 3)
    0.483
    """
    reach = math.sqrt(2 * smoothness) * distance
    return (1 + reach if smoothness == 1.5 else torch.addcmul(1 + reach, reach, reach, value=1 / 3)) * (-reach).exp()


def random_waves(axes: int, smoothness: float, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Frequencies ω and amplitudes a, for which Σ a² cos(ω·d) is about the correlation at a separation d.

    A Matérn is a mixture of Gaussian correlations under a gamma distribution. Its rare short waves are all that is left
    among close stations, so they are drawn far more often than their share, and weighed down to match.
    """
    even = (torch.arange(WAVES) + uniform((WAVES,), generator)).double() / WAVES
    gamma = 16 * (-16 * even**1.5).exp()
    shares = gamma**smoothness * (-gamma).exp() * even.sqrt()
    frequencies = normal((axes, WAVES), generator).double() * (smoothness / gamma).sqrt()
    return frequencies, (shares / shares.sum()).sqrt()
