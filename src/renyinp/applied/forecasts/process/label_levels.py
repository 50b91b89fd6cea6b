"""The level that a series' labels suggest, and how sure that is: a model of crossed random effects."""

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

_ROUNDS = 30
_LEAST_SERIES = 2
_LEAST_VARIANCE = 1e-3
_INFLATION_IF_FEW = 8
"""A variance is raised by this over the number of series or levels behind it, since a few may be alike by chance."""


class LabelLevels(nn.Module):
    """Each label's effect on a series' level, with code 0 for unknown. The effects are fitted by EM."""

    effects: Tensor
    variances: Tensor
    usual: Tensor
    unexplained: Tensor

    def __init__(self, labels: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        shape = (len(labels), max(labels, default=0) + 1, outputs)
        self.register_buffer("effects", torch.zeros(shape))
        self.register_buffer("variances", torch.zeros(shape))
        self.register_buffer("usual", torch.zeros(outputs))
        self.register_buffer("unexplained", torch.ones(outputs))

    def forward(self, codes: Int[Tensor, "*points labels"]) -> tuple[Tensor, Tensor]:
        """The mean and the variance of the level, as [points, outputs]."""
        labels = torch.arange(codes.shape[-1], device=codes.device)
        mean = self.usual + self.effects[labels, codes].sum(-2)
        return mean, self.unexplained + self.variances[labels, codes].sum(-2)

    def learn(self, codes: Int[Tensor, "series labels"], levels: Float[Tensor, "series outputs"]) -> None:
        """Fit the effects by EM, one label at a time. A label's value that only one series has is ignored."""
        self.effects.zero_()
        self.variances.zero_()
        self.usual = levels.mean(0)
        self.unexplained = levels.var(0, correction=0) + _LEAST_VARIANCE
        members = nn.functional.one_hot(codes.T, self.effects.shape[1]).to(levels.dtype)
        members[..., 0] = 0
        members *= members.sum(1, keepdim=True) >= _LEAST_SERIES
        spreads = [self.unexplained * bool(each.any()) for each in members]
        for _ in range(_ROUNDS):
            for label, own in enumerate(members):
                counts = own.sum(0)[:, None]
                left = levels - self(codes)[0] + own @ self.effects[label]
                self.variances[label] = 1 / (counts / self.unexplained + 1 / spreads[label])
                self.effects[label] = self.variances[label] * (own.T @ left) / self.unexplained
                squares = (self.effects[label].square() + self.variances[label]) * (counts > 0)
                spreads[label] = squares.sum(0) / (counts > 0).sum().clamp(min=1)
            of_effects = torch.einsum("lsk,lko->so", members, self.variances)
            self.unexplained = ((levels - self(codes)[0]).square() + of_effects).mean(0) + _LEAST_VARIANCE
        counts = members.sum(1)
        few_levels = 1 + _INFLATION_IF_FEW / (counts > 0).sum(1, keepdim=True).clamp(min=1)
        self.variances *= few_levels.where(counts == 0, 1)[..., None]
        self.unexplained *= 1 + _INFLATION_IF_FEW / len(levels)
