"""A fitted model's pooled GP, as a judge of how well a context suits the series of training."""

from typing import NamedTuple

import torch
from torch import Tensor

from renyinp.applied.tables.networks.pooled import PooledGP
from renyinp.method.tasks import Points
from renyinp.training.data.units import Units

REFERENCE_ROWS = 256
"""The most rows of a context that the reference GP reads, since its cost is cubic in them."""


class ReferenceGP(NamedTuple):
    """A pooled GP that takes contexts in the user's units, and gives results as [splits, outputs]."""

    gp: PooledGP
    units: Units

    def log_evidence(self, context: Points, sides: Tensor | None) -> Tensor:
        return self.gp(self._standardised(context, sides)).cpu()

    def scatter(self, context: Points, sides: Tensor | None) -> Tensor:
        """How many times further than usual a series' values lie from what its other values suggest.

        The scale of the noise alone would overstate that, where the GP takes most scatter for a rough process.
        """
        points = self._standardised(context, sides)
        scales = self.gp.scales(points)
        if scales is None:
            return torch.ones(len(points.x), self.units.outputs)
        own, usual = (self.gp.posterior(points, points.x[:, :0], rescale) for rescale in (scales, False))
        is_known = usual.known.mask
        log_widening = (own.given.std / usual.given.std).log().where(is_known, 0).sum(1) / is_known.sum(1).clamp(min=1)
        return log_widening.exp().minimum(scales.noise).cpu()[:, : self.units.outputs]

    def _standardised(self, context: Points, sides: Tensor | None) -> Points:
        points = self.units.standardised(context, sides)
        return points.resized(min(points.slots, REFERENCE_ROWS)).map(lambda part: part.to(self.gp.low.device))
