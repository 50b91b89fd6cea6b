"""A Gaussian over all the points of a task, whose covariance is a low-rank part plus a diagonal."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from renyinp.method.distributions.gaussian import Gaussian


class LowRankGaussian(NamedTuple):
    """y = mean + Σ_r loadings_r z_r + noise ε. `loadings` has the rank on axis 0, and then the shape of the values.

    `std` and `log_prob` are marginal, as for any likelihood. `dependence` adds the covariance.
    """

    mean: Tensor
    noise: Tensor
    loadings: Tensor

    @property
    def std(self) -> Tensor:
        return (self.noise.square() + self.loadings.square().sum(0)).sqrt()

    @property
    def marginals(self) -> Gaussian:
        return Gaussian(self.mean, self.std)

    def log_prob(self, value: Tensor) -> Tensor:
        return self.marginals.log_prob(value)

    def dependence(self, value: Tensor, mask: Tensor) -> Tensor:
        """The joint log density of each task's values, less the sum of their marginal ones, by Woodbury's identity.

        >>> pair = LowRankGaussian(torch.zeros(2, 1), torch.ones(2, 1), torch.ones(1, 2, 1))
        >>> round(pair.dependence(torch.zeros(2, 1), torch.ones(2, 1) > 0).exp().item() ** 2, 4)  # 1 / (1 − ρ²)
        1.3333
        """
        # The two large terms below nearly cancel where the noise is small, so they need float64.
        residuals = ((value - self.mean) / self.noise).where(mask, 0).flatten(-2).double()
        loadings = (self.loadings / self.noise).where(mask, 0).flatten(-2).movedim(0, -2).double()
        identity = torch.eye(loadings.shape[-2], dtype=loadings.dtype, device=loadings.device)
        factor = torch.linalg.cholesky_ex(identity + loadings @ loadings.mT).L
        explained = torch.linalg.solve_triangular(factor, loadings @ residuals[..., None], upper=False)[..., 0]
        joint = explained.square().sum(-1) - residuals.square().sum(-1)
        joint = joint / 2 - factor.diagonal(dim1=-2, dim2=-1).log().sum(-1)
        variances = 1 + loadings.square().sum(-2)
        return (joint + (residuals.square() / variances + variances.log()).sum(-1) / 2).to(self.mean.dtype)

    def affine(self, shift: Tensor | float, scale: Tensor | float) -> "LowRankGaussian":
        """A change of units: the distribution of `shift + scale * y`, for a positive scale."""
        return LowRankGaussian(shift + scale * self.mean, scale * self.noise, scale * self.loadings)

    def map(self, function: Callable[[Tensor], Tensor]) -> "LowRankGaussian":
        """Reshape or index the values. `function` must count its axes from the last."""
        return LowRankGaussian(*map(function, self))
