"""How much wilder one series is than those that a Gaussian process was fitted to."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor

_SIGNAL_DOUBLINGS = 7
_NOISE_DOUBLINGS = 14


class OwnScales(NamedTuple):
    """Factors on the std of the process and of its noise, for each series and output. They are at least 1."""

    signal: Tensor
    noise: Tensor


Trust = Callable[[Tensor], Tensor]
"""A function from the log odds that a series has scales of its own to the share of them that it gets, from 0 to 1."""


def slow_trust(log_odds: Tensor) -> Tensor:
    """A `Trust` with a prior of one series in ten. It rises from 0 once a series' own scales are the likelier."""
    return (2 * (log_odds - math.log(9)).sigmoid() - 1).clamp(min=0)


def quick_trust(log_odds: Tensor) -> Tensor:
    """A `Trust` that is full once the log odds reach 1, as they do for ten points with twice the usual noise."""
    return log_odds.clamp(0, 1)


def own_scales(
    covariance: Float[Tensor, "series points points"],
    noise_std: Float[Tensor, "series points"],
    residuals: Float[Tensor, "series points"],
    mask: Bool[Tensor, "series points"],
    usual_evidence: Float[Tensor, " series"],
    trust: Trust,
) -> OwnScales:
    """The scales a and s under which residuals ~ N(0, a² covariance + s² noise), where the evidence calls for them.

    `usual_evidence` is their log density as an ordinary series. The scales are their posterior's geometric mean,
    under a prior of 1 / (a s) on a grid, to the power of the `trust` in them.
    """
    # In units of the noise, one eigendecomposition gives the evidence at every point of the grid.
    weight = mask / noise_std
    eigenvalues, directions = torch.linalg.eigh(covariance * weight[:, :, None] * weight[:, None])
    squares = ((residuals.where(mask, 0) * weight)[:, None] @ directions).square()
    log_signal, log_noise = _grid(covariance)
    variances = (2 * log_signal[:, None]).exp() * eigenvalues.clamp(min=0)[:, None] + (2 * log_noise[:, None]).exp()
    count = mask.sum(-1, keepdim=True).to(covariance.dtype)
    padding = (mask.shape[-1] - count) * log_noise
    constant = count * math.log(math.tau) / 2 + noise_std.log().where(mask, 0).sum(-1, keepdim=True)
    evidence = -(squares / variances + variances.log()).sum(-1) / 2 + padding - constant

    joint = evidence + (-log_signal - log_noise).log_softmax(0)
    share = trust(joint.logsumexp(-1) - usual_evidence)
    posterior = joint.softmax(-1)
    # A noise that is estimated from n values needs an interval about 1 + 1/n times as wide as a known one.
    allowance = (1 / count[:, 0].clamp(min=1)).log1p()
    return OwnScales((share * (posterior @ log_signal)).exp(), (share * (posterior @ log_noise + allowance)).exp())


def _grid(like: Tensor) -> tuple[Tensor, Tensor]:
    options: dict = {"dtype": like.dtype, "device": like.device}
    signal = torch.arange(_SIGNAL_DOUBLINGS + 1, **options)
    noise = torch.arange(0, _NOISE_DOUBLINGS, 0.25, **options)
    log_signal, log_noise = math.log(2) * torch.cartesian_prod(signal, noise).T
    return log_signal, log_noise
