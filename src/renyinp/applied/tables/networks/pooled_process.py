"""What the neural processes that are built around a pooled Gaussian process have in common."""

import copy
from operator import itemgetter

import numpy as np
import torch
from jaxtyping import Int
from torch import Tensor

from renyinp.applied.tables.networks.misfit import OwnScales
from renyinp.applied.tables.networks.pooled import PooledGP
from renyinp.method.distributions import NeuralProcess
from renyinp.method.tasks import Points, Query

TRAINED_CONTEXT = 48
"""The most context points of a training task. A network reads no more than that, while the GP reads them all."""


class PooledProcess(NeuralProcess):
    """A neural process around a pooled GP. `fit` fits the GP first, and training leaves it alone.

    Outside training, a series that is wilder than those of training first gets a scale and a noise scale of its own.
    The network then sees residuals of the size that it knows, and its intervals widen with the GP's.
    """

    gp: PooledGP
    max_context = 256
    scales_noise = True
    reads_intervals = True
    # A Cholesky factorisation may synchronise with the host.
    capturable = False
    settled_scales: OwnScales | None = None

    def settled_on(self, context: Points, noise: Tensor) -> "PooledProcess":
        """A copy with each series' scales fixed. Otherwise each wild draw of a path would make the next wilder."""
        settled = copy.copy(self)
        firsts, places = repeated_tasks(context)
        distinct = context.map(itemgetter(firsts))
        ones = self.gp.spread.new_ones(len(distinct.x), self.gp.outputs)
        settled.settled_scales = OwnScales(*(each[places] for each in self.scales(distinct) or (ones, ones)))
        return settled

    def scales(self, context: Points) -> OwnScales | None:
        return self.gp.scales(context)

    def familiarity(self, context: Points, query: Query) -> Tensor:
        """How like training each query and output is: 1, falling to 0 for a noisier series, or inputs beyond it."""
        noise = self.settled_scales.noise if self.settled_scales else self.gp.noise_scale(context)
        excess_noise = noise[:, None].to(query.x.dtype) - 1
        return (1 - 2 * excess_noise - 10 * self._beyond(query.x)).clamp(min=0)

    def std_of_extrapolation(self, x: Tensor) -> Tensor:
        """A further std for inputs beyond the range of training, where nothing is known."""
        beyond = self._beyond(x)
        return beyond * (0.05 + 0.1 * beyond.clamp(max=5))

    def _beyond(self, x: Tensor) -> Tensor:
        """How far each point lies outside the range of training, in stds of the inputs."""
        return (x - x.clamp(self.gp.low, self.gp.high)).abs().sum(-1, keepdim=True).to(x.dtype)


def spread_places(context: Points) -> Int[Tensor, "tasks kept"]:
    """The indices of `TRAINED_CONTEXT` points of a longer context, spread evenly along the first input."""
    order = context.x[..., 0].where(context.present, torch.inf).argsort(stable=True)
    count = context.present.sum(-1, keepdim=True).clamp(min=TRAINED_CONTEXT)
    return order.gather(1, torch.arange(TRAINED_CONTEXT, device=order.device) * (count - 1) // (TRAINED_CONTEXT - 1))


def repeated_tasks(context: Points) -> tuple[Int[Tensor, " distinct"], Int[Tensor, " tasks"]]:
    """The index of one task of each distinct context, and each task's place among those.

    All the sample paths of a series start from the same context, which need be read only once.
    """
    # A context with no points would have no column to compare.
    rows = torch.cat([context.x.new_zeros(len(context.x), 1), *(part.flatten(1) for part in context.cleaned())], 1)
    _, firsts, places = np.unique(rows.cpu().numpy(), axis=0, return_index=True, return_inverse=True)
    return torch.from_numpy(firsts).to(rows.device), torch.from_numpy(places).flatten().to(rows.device)
