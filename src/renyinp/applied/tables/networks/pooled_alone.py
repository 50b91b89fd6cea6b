"""What a table model predicts with once its networks have lost to their baseline."""

import copy

from torch import Tensor

from renyinp.applied.tables.networks.pooled import PooledGP
from renyinp.applied.tables.networks.pooled_process import PooledProcess
from renyinp.method.distributions import Gaussian, Particles
from renyinp.method.tasks import Points, Query


class PooledAlone(PooledProcess):
    """The baseline's pooled GP, with no network. As in the table model, a wild series or input widens its intervals."""

    def __init__(self, gp: PooledGP) -> None:
        super().__init__()
        # A copy, since a model's members move to its device, while its baseline stays on the CPU.
        self.gp = copy.deepcopy(gp)

    def forward(self, context: Points, query: Query, noise: Tensor, guide: Points | None = None) -> Particles:
        x = query.x.where(query.mask[..., None], 0)
        given = self.gp.posterior(context.cleaned(), x, self.settled_scales or True).given
        mean, std = (part[None, :, context.slots :].to(x.dtype) for part in given)
        return Particles.from_prior(Gaussian(mean, std + self.std_of_extrapolation(x)))
