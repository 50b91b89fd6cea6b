"""A diagonal Gaussian as a named tuple, which `vmap` accepts where it refuses `torch.distributions`."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

HALF_LOG_TAU = 0.5 * math.log(math.tau)


class Gaussian(NamedTuple):
    mean: Tensor
    std: Tensor

    @classmethod
    def stack(cls, parts: Sequence["Gaussian"]) -> "Gaussian":
        return cls(*map(torch.stack, zip(*parts, strict=True)))

    def log_prob(self, value: Tensor) -> Tensor:
        """The log density of each element."""
        return -0.5 * ((value - self.mean) / self.std).square() - (self.std.log() + HALF_LOG_TAU)

    def log_density(self, value: Tensor) -> Tensor:
        """The log density of each vector along the last axis."""
        return self.log_prob(value).sum(-1)

    def log_cdf(self, value: Tensor) -> Tensor:
        return torch.special.log_ndtr((value - self.mean) / self.std)

    def kl_to(self, other: "Gaussian") -> Tensor:
        """KL(self ‖ other) of each element."""
        ratio = self.std / other.std
        return (ratio.square() + ((self.mean - other.mean) / other.std).square() - 1) / 2 - ratio.log()

    def mirrored(self) -> "Gaussian":
        return Gaussian(-self.mean, self.std)

    def draw(self, noise: Tensor) -> Tensor:
        """Turn standard normal noise into a reparameterised sample."""
        return self.mean + self.std * noise

    def affine(self, shift: Tensor | float, scale: Tensor | float) -> "Gaussian":
        """A change of units: the distribution of `shift + scale * y`, for a positive scale."""
        return Gaussian(shift + scale * self.mean, scale * self.std)

    def map(self, function: Callable[[Tensor], Tensor]) -> "Gaussian":
        return Gaussian(*map(function, self))

    def detach(self) -> "Gaussian":
        return Gaussian(self.mean.detach(), self.std.detach())
