"""Finding the cycles in a context, by folding it at many frequencies."""

import math
from functools import lru_cache
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn

from renyinp.method.layers.mlp import mlp
from renyinp.method.layers.trend import fit_line

_LAGS = 1536
_MAX_LAG = 4.0
_FREQUENCIES = 1024
_MAX_FREQUENCY = 16.0
"""The highest frequency searched. Standardised x spans about 4, so this is some 60 cycles, in steps of a sixteenth."""
_WIDTHS = (0.1, 0.3)
"""How near in phase two points must be to count as neighbours, as sin(π · the share of a cycle)."""
_STATISTICS = 4 * len(_WIDTHS)


class Cycles(NamedTuple):
    """The likeliest frequencies of each task. Their probabilities may sum to less than 1, since all may be wrong."""

    frequency: Float[Tensor, "tasks candidates"]
    probability: Float[Tensor, "tasks candidates"]


class CycleSearch(nn.Module):
    """Scores each frequency by whether points that it folds together have like outputs.

    This is phase dispersion minimisation (Stellingwerf 1978) with a learned score. Each pair of points adds the
    similarity of its outputs to a histogram of lags, which is then multiplied by a comb filter for each frequency.
    """

    def __init__(self, candidates: int) -> None:
        super().__init__()
        self.candidates = candidates
        self.score = mlp(_STATISTICS + 2, 16, 1, 2)
        self.linear = nn.Parameter(torch.tensor([0.0, 0.5, 0.5, 0.3] * len(_WIDTHS) + [0.0, 0.0]))

    def forward(
        self,
        x: Float[Tensor, "tasks points"],
        y: Float[Tensor, "tasks points outputs"],
        mask: Bool[Tensor, "tasks points outputs"],
    ) -> Cycles:
        with torch.no_grad():
            features = _fold(x, y, mask)
        logits = self.score(features.flatten(0, 1)).view(len(x), -1) + features @ self.linear
        probability, index = logits.softmax(-1).topk(self.candidates)
        return Cycles((index + 1).to(x.dtype) * (_MAX_FREQUENCY / _FREQUENCIES), probability)


def _fold(x: Tensor, y: Tensor, mask: Tensor) -> Float[Tensor, "tasks frequencies features"]:
    """Features of each frequency: at each phase width, how many pairs are in phase, and how similar they are."""
    first, second = torch.triu_indices(x.shape[1], x.shape[1], 1, device=x.device)
    both = (mask[:, first] & mask[:, second]).to(y.dtype)
    lag = (x[:, first] - x[:, second]).abs() * ((_LAGS - 1) / _MAX_LAG)
    weight = both.amax(-1) * (lag < _LAGS - 1)
    # A trend would hide a cycle, so y is also compared without its straight line.
    line = fit_line(x, y, mask)
    raw, flat = ((values[:, first] - values[:, second]).square() for values in (y, (y - line.at(x)) / line.spread))
    alike = torch.stack([(-raw / 0.18).exp(), (-raw / 1.3).exp(), (-flat / 0.5).exp()], 1)
    alike = (alike * both[:, None]).sum(-1) / both.sum(-1).clamp(min=1)[:, None]
    share = (weight / weight.sum(-1, keepdim=True).clamp(min=1))[:, None]
    alike = alike - (share * alike).sum(-1, keepdim=True)
    alike = alike / ((share * alike.square()).sum(-1, keepdim=True) + 1e-2).sqrt()
    values = torch.cat([torch.ones_like(share), alike], 1) * weight[:, None]

    # Each pair is shared between its two nearest lags, so that nothing jumps as x moves.
    below = lag.nan_to_num(0).clamp(max=_LAGS - 2).long()
    above = (lag - below).clamp(max=1)[:, None]
    index = below[:, None].expand_as(values)
    histogram = values.new_zeros(*values.shape[:2], _LAGS)
    histogram = histogram.scatter_add(-1, index, values * (1 - above)).scatter_add(-1, index + 1, values * above)
    sums = (histogram @ _combs(x.device, x.dtype)).unflatten(-1, (len(_WIDTHS), -1)).transpose(1, 2)
    count = 1 + sums[:, :, :1]
    statistics = torch.cat([count.log(), sums[:, :, 1:] * count.rsqrt()], 2).flatten(1, 2)
    log_frequency = torch.arange(1, _FREQUENCIES + 1, device=x.device, dtype=x.dtype).log() - 5
    points = mask.any(-1).sum(-1, keepdim=True).to(x.dtype).log1p()
    return torch.cat([statistics, torch.stack(torch.broadcast_tensors(log_frequency, points), 1)], 1).mT.contiguous()


@lru_cache(maxsize=4)
def _combs(device: torch.device, dtype: torch.dtype) -> Float[Tensor, "lags widths_by_frequencies"]:
    lag = torch.linspace(0, _MAX_LAG, _LAGS, dtype=torch.float64)
    frequency = torch.arange(1, _FREQUENCIES + 1, dtype=torch.float64) * (_MAX_FREQUENCY / _FREQUENCIES)
    apart = (math.pi * lag[:, None] * frequency).sin().square()
    combs = torch.cat([(-apart / (2 * width**2)).exp() for width in _WIDTHS], 1)
    # Numbers near 0 would be subnormal in a product, which a CPU is slow at.
    return combs.where(combs > 1e-6, 0).to(device, dtype)
