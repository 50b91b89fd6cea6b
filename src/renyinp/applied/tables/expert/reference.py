"""A fitted model's pooled GP, as a judge of how well a context suits the series of training."""

from typing import NamedTuple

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

    def noise_scale(self, context: Points, sides: Tensor | None) -> Tensor:
        return self.gp.noise_scale(self._standardised(context, sides)).cpu()[:, : self.units.outputs]

    def _standardised(self, context: Points, sides: Tensor | None) -> Points:
        points = self.units.standardised(context, sides)
        return points.resized(min(points.slots, REFERENCE_ROWS)).map(lambda part: part.to(self.gp.low.device))
