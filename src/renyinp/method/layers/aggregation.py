"""Aggregating a set of points into one vector: by their mean, or by a Bayesian update."""

from jaxtyping import Bool, Float
from torch import Tensor

from renyinp.method.distributions import Gaussian

LOG_VARIANCE_LIMIT = 10.0


def masked_mean(
    values: Float[Tensor, "... points width"], mask: Bool[Tensor, "tasks points"]
) -> Float[Tensor, "... width"]:
    """The mean over real points, or 0 where there are none."""
    weights = mask.to(values.dtype) / mask.sum(-1, keepdim=True).clamp(min=1)
    return (weights[:, None] @ values).squeeze(-2)


def bayesian_aggregate(
    observed: Float[Tensor, "tasks points width"],
    log_variance: Float[Tensor, "tasks points width"],
    mask: Bool[Tensor, "tasks points"],
) -> Gaussian:
    """The posterior of z ~ N(0, 1) after seeing each r_m ~ N(z, s_m) (Volpp et al. 2021).

    v = 1 / (1 + Σ 1/s_m) and μ = v Σ r_m / s_m. A padded point has precision 0.
    """
    precision = (-log_variance.clamp(-LOG_VARIANCE_LIMIT, LOG_VARIANCE_LIMIT)).exp() * mask[..., None]
    variance = 1 / (1 + precision.sum(-2))
    return Gaussian(variance * (precision * observed).sum(-2), variance.sqrt())
