"""A Gaussian process given some noisy values of it (Rasmussen and Williams 2006, Algorithm 2.1)."""

import math
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor


class Conditional(NamedTuple):
    """A GP conditioned on known values with covariance K and residuals r. It holds L = chol(K) and L⁻¹ r.

    A masked value stands apart, with a variance of 1 and a residual of 0, so it changes nothing.

    >>> one = torch.ones(1)
    >>> given = Conditional.of(covariance=one[None], noise_variance=one, residuals=4 * one, mask=one > 0)
    >>> reach = given.reach(one[None])
    >>> round(given.shift(reach).item(), 3), round(reach.square().sum().item(), 3)
    (2.0, 0.5)
    """

    factor: Float[Tensor, "*batch known known"]
    whitened: Float[Tensor, "*batch known"]
    mask: Bool[Tensor, "*batch known"]

    @classmethod
    def of(cls, covariance: Tensor, noise_variance: Tensor, residuals: Tensor, mask: Tensor) -> "Conditional":
        """Condition on `residuals`, the values less their prior mean. `covariance` leaves out the noise."""
        among = covariance * (mask[..., None] & mask[..., None, :]) + noise_variance.where(mask, 1).diag_embed()
        factor = torch.linalg.cholesky_ex(among).L
        whitened = torch.linalg.solve_triangular(factor, residuals.where(mask, 0)[..., None], upper=False)
        return cls(factor, whitened[..., 0], mask)

    @property
    def distance(self) -> Tensor:
        """The squared Mahalanobis distance rᵀ K⁻¹ r, which is about the number of values if the GP fits them."""
        return self.whitened.square().sum(-1)

    @property
    def half_log_determinant(self) -> Tensor:
        return self.factor.diagonal(dim1=-2, dim2=-1).log().sum(-1)

    @property
    def log_evidence(self) -> Tensor:
        count = self.mask.sum(-1).to(self.factor.dtype)
        return -(self.distance + count * math.log(math.tau)) / 2 - self.half_log_determinant

    def reach(self, across: Float[Tensor, "*batch queries known"]) -> Float[Tensor, "*batch queries known"]:
        """L⁻¹ k for each query's covariance k with the known values.

        The dot product of two queries' results is how much the known values reduce their prior covariance.
        """
        return torch.linalg.solve_triangular(self.factor, (across * self.mask[..., None, :]).mT, upper=False).mT

    def shift(self, reach: Tensor) -> Float[Tensor, "*batch queries"]:
        """What the known values add to each query's prior mean."""
        return (reach @ self.whitened[..., None])[..., 0]

    def left_out(self) -> tuple[Tensor, Tensor]:
        """For each known value, its error when it is predicted from the others, and that prediction's std (Eq 5.12)."""
        identity = torch.eye(self.factor.shape[-1], dtype=self.factor.dtype, device=self.factor.device)
        inverse = torch.linalg.solve_triangular(self.factor, identity.expand_as(self.factor), upper=False)
        precision = inverse.square().sum(-2)
        return (self.whitened[..., None, :] @ inverse)[..., 0, :] / precision, precision.rsqrt()
