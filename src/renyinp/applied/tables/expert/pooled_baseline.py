"""The pooled GP that a fitted model is compared with."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from renyinp.applied.tables.networks.pooled import PooledGP
from renyinp.method.distributions import Gaussian
from renyinp.method.streams import seeded_weights
from renyinp.method.tasks import Points
from renyinp.training.data.units import Scale, Units


class Baseline(nn.Module):
    """An equal mixture of one Gaussian pooled GP for each fold, with y shifted and scaled but not warped."""

    shift: Tensor
    scale: Tensor

    def __init__(self, gps: Sequence[PooledGP], shift: Tensor, scale: Tensor) -> None:
        super().__init__()
        self.gps = nn.ModuleList(gps).eval()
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
        """The prediction at `x`, with a particle for each fold. Arguments and result are in `baseline_units`."""
        each = [gp.posterior(context, x).given for gp in self.gps]  # type: ignore[operator]
        return Gaussian.stack(each).map(lambda part: part[:, :, context.slots :])


def baseline_units(units: Units, plain: Scale) -> Units:
    """A model's units, but with the `plain` shift and scale for its real outputs. Other kinds keep their own."""
    if not units.links:
        return units.replace(y=plain)
    is_real = [link.kind == "real" for link in units.links]

    def chosen(of_plain: Sequence, of_model: Sequence) -> list:
        return [of_plain[at] if at < len(is_real) and is_real[at] else own for at, own in enumerate(of_model)]

    y = units.y
    shift = chosen(plain.shift, y.shift)
    scale = chosen(plain.scale, y.scale)
    bends = chosen([None] * len(is_real), y.bends)
    return units.replace(y=y.replace(shift=shift, scale=scale, bends=bends))
