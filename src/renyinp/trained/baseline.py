"""The pooled GP that a fitted model is compared with."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from renyinp.data.units import Scale
from renyinp.distributions import Gaussian
from renyinp.nn.pooled import PooledGP
from renyinp.streams import seeded_weights
from renyinp.tasks import Points


class Baseline(nn.Module):
    """An equal mixture of one Gaussian pooled GP for each fold, with y shifted and scaled but not warped."""

    shift: Tensor
    scale: Tensor

    def __init__(self, gps: Sequence[PooledGP], shift: Tensor, scale: Tensor) -> None:
        super().__init__()
        self.gps = nn.ModuleList(gps)
        self.register_buffer("shift", shift)
        self.register_buffer("scale", scale)

    @classmethod
    def blank(cls, folds: int, inputs: int, outputs: int) -> "Baseline":
        with seeded_weights(0):
            return cls([PooledGP(inputs, outputs) for _ in range(folds)], *torch.ones(2, outputs).double())

    @property
    def y_scale(self) -> Scale:
        return Scale(shift=tuple(self.shift.tolist()), scale=tuple(self.scale.tolist()))

    def of_fold(self, fold: int) -> "Baseline":
        return Baseline([self.gps[fold]], self.shift, self.scale)  # type: ignore[list-item]

    def forward(self, context: Points, x: Tensor) -> Gaussian:
        """A particle for each fold. x is standardised, and y is in the user's units."""
        known = context._replace(y=(context.y - self.shift) / self.scale).cleaned()
        each = [gp.posterior(known, x).given for gp in self.gps]  # type: ignore[operator]
        return Gaussian.stack(each).map(lambda part: part[:, :, context.slots :]).affine(self.shift, self.scale)
