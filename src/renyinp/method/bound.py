"""The Monte Carlo Rényi bound: Eq 6 of Wang, Zhao and Bonilla (2025), after Li and Turner (2016).

With context C, targets T and K particles z_k drawn from the posterior q(z | C, T):

    w_k   = p(Y_T | X_T, z_k) q(z_k | C) / q(z_k | C, T)
    bound = log(mean_k w_k^(1 − α)) / (1 − α)

At α = 1 it is the ELBO (Eq 3), and at α = 0 the importance-weighted bound. Its gradient is the mean of the
∇ log w_k, weighted by w_k^(1 − α) (Eq 7). `Objective.reduce` forms the weights, and `renyi_bound` is the second line.
Written directly, that line loses its digits in float32 near α = 1; the rest of this file is there to keep them.
"""

import torch
from jaxtyping import Bool, Real
from torch import Tensor

# Below this value of |1 − α| times the spread of the log-weights, the series is exact in float32.
_SERIES_LIMIT = 0.05


def renyi_bound(
    log_weights: Real[Tensor, "particles ..."],
    alpha: float | int | Tensor,
    mask: Bool[Tensor, "particles ..."] | None = None,
) -> Tensor:
    """The Rényi bound over axis 0: log(mean_k exp((1 − α) log w_k)) / (1 − α), and mean_k log w_k at α = 1.

    α is a number, or a tensor that broadcasts against the other axes. The value and its gradients
    are accurate in float32 for α from 0 to 2, through 1, however far apart the log-weights are.
    Where `mask` is False an entry is left out, and the bound over no entries is 0.

    >>> log_weights = torch.tensor([1.0, 3.0]).log()
    >>> [round(renyi_bound(log_weights, alpha).exp().item(), 3) for alpha in (0, 1, 2)]
    [2.0, 1.732, 1.5]
    """
    log_weights = torch.as_tensor(log_weights)
    if not log_weights.is_floating_point():
        log_weights = log_weights.float()
    if len(log_weights) == 0:
        return log_weights.sum(0)
    power = 1 - alpha
    if not isinstance(power, Tensor):
        power = log_weights.new_full((), power)
    power = power.to(log_weights)
    mask = torch.ones_like(log_weights, dtype=torch.bool) if mask is None else mask
    missing_axes = (1,) * (power.dim() + 1 - log_weights.dim())
    log_weights, mask = (part.reshape(len(part), *missing_axes, *part.shape[1:]) for part in (log_weights, mask))

    # No branch below depends on a value, so that the bound runs under vmap and in a CUDA graph.
    zero = mask & log_weights.isneginf()
    live = mask & ~zero
    count = mask.sum(0).clamp(min=1)
    fixed = log_weights.detach()
    greatest = fixed.where(live, -torch.inf).amax(0)
    least = fixed.where(live, torch.inf).amin(0)
    # As in log-sum-exp, the dominant log-weight is taken out, so that no exponent is above 0.
    pivot = greatest.where(power >= 0, least).where(live.any(0), 0)
    gaps = (log_weights - pivot).where(live, 0)

    near_one = (power.abs() * (greatest - least).clamp(min=0) < _SERIES_LIMIT) & ~zero.any(0)
    series = _cumulant_series(gaps.where(near_one, 0), live, count, power)
    direct = _log_mean_exp(power * gaps, live, zero, count) / power.where(~near_one & (power != 0), 1)
    # One weight of 0 makes the bound −∞ from α = 1 up. Below that, all the weights must be 0.
    vanishes = zero.any(0) & ((power <= 0) | ~live.any(0))
    return (pivot + series.where(near_one, direct)).where(~vanishes, -torch.inf)


def _log_mean_exp(exponents: Tensor, live: Tensor, zero: Tensor, count: Tensor) -> Tensor:
    """log(mean(exp)) of exponents that are at most 0. log1p is exact for a mean near 1, and log for a small one."""
    shortfall = (exponents.expm1().sum(0) - zero.sum(0)) / count
    small = (shortfall < -0.5) & live.any(0)
    mean = (exponents.exp() * live).sum(0) / count
    return torch.where(small, mean.where(small, 1).log(), shortfall.clamp(min=-0.75).log1p())


def _cumulant_series(gaps: Tensor, live: Tensor, count: Tensor, power: Tensor) -> Tensor:
    """The bound near α = 1, as Σ_j κ_j t^(j−1) / j! in t = 1 − α, with κ the cumulants of the log-weights."""
    mean = gaps.sum(0) / count
    centred = (gaps - mean) * live
    squared = centred.square()
    second, third, fourth = (moment.sum(0) / count for moment in (squared, squared * centred, squared.square()))
    return mean + power * (second / 2 + power * (third / 6 + power * (fourth - 3 * second.square()) / 24))
