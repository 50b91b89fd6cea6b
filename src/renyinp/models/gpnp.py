"""The model for tables: the default model's transformer, which corrects a pooled Gaussian process."""

import copy
from typing import Annotated, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor

from renyinp.distributions import Gaussian, NeuralProcess
from renyinp.distributions.intervals import Intervals, holds_intervals
from renyinp.models.config import Depth, Width
from renyinp.models.rtnp import RTNP, Reading, RelativeProcess
from renyinp.nn.misfit import OwnScales
from renyinp.nn.mlp import mlp
from renyinp.nn.pooled import KNOTS, PooledGP, PooledPosterior
from renyinp.nn.pooled_kernel import RANK
from renyinp.tasks import Points, Query

ATTENDED = 48
"""The transformer reads at most this many evenly spread context points. The GP reads them all."""


class GPNP(RTNP):
    """`fit` fits the GP first, and then trains the network around it."""

    name: str = "gpnp"
    width: Annotated[Width, Field(multiple_of=4)] = 32
    layers: Depth = 2
    latent: Width = 8
    cycles: Annotated[int, Field(ge=0, le=64)] = 0
    absolute_x: Literal[False] = False
    trend: Literal[False] = False
    portable: Literal[False] = False
    min_std: Annotated[float, Field(ge=0, lt=1)] = 1e-4

    heads: ClassVar[int] = 4
    by_domain: ClassVar = {}

    def build(self, inputs: int, outputs: int) -> NeuralProcess:
        return CorrectingProcess(self, inputs, outputs)

    def build_for_intervals(self, inputs: int, outputs: int) -> NeuralProcess:
        return self.build(inputs, outputs)


class CorrectingProcess(RelativeProcess):
    """It predicts in units of the GP's mean and std, from an output layer that starts at zero.

    Outside training, a series that is wilder than those of training first gets a scale and a noise scale of its own.
    The network then sees residuals of the size that it knows, and its intervals widen with the GP's.

    Where a context holds intervals, the GP reads those, and the network reads the values that the GP expects in them.
    """

    max_context = 256
    scales_noise = True
    reads_intervals = True
    # A Cholesky factorisation may synchronise with the host.
    capturable = False
    settled_scales: OwnScales | None = None

    def __init__(self, config: GPNP, inputs: int, outputs: int) -> None:
        super().__init__(config, inputs, outputs)
        self.gp = PooledGP(inputs, outputs, flexible=True)
        self.embed_gp = mlp(inputs + KNOTS + (RANK + 9) * outputs, config.width, config.width, 2)
        last = self.decoder.rest[-1]
        count = config.components
        with torch.no_grad():
            last.weight.zero_()  # type: ignore[operator]
            last.bias.zero_()  # type: ignore[operator]
            # This brings the components' starting widths near 1, and leaves them apart.
            last.bias.view(3, count, -1)[1] = 0.5 - 0.6 * (torch.arange(count)[:, None] - (count - 1) / 2)  # type: ignore[operator]

    def settled_on(self, context: Points) -> NeuralProcess:
        """If its own draws could raise a series' scales, each wild one would make the next wilder."""
        settled = copy.copy(self)
        ones = self.gp.spread.new_ones(len(context.x), self.gp.outputs)
        settled.settled_scales = self.gp.scales(context) or OwnScales(ones, ones)
        return settled

    def familiarity(self, context: Points, query: Query) -> Tensor:
        """For each query and output: 1, falling to 0 for a noisier series than in training, or inputs beyond it."""
        noise = self.settled_scales.noise if self.settled_scales else self.gp.noise_scale(context)
        excess_noise = noise[:, None].to(query.x.dtype) - 1
        return (1 - 2 * excess_noise - 10 * self._beyond(query)).clamp(min=0)

    def _beyond(self, query: Query) -> Tensor:
        """How far each query lies outside the range of training, in stds of the inputs."""
        return (query.x - query.x.clamp(self.gp.low, self.gp.high)).abs().sum(-1, keepdim=True).to(query.x.dtype)

    def _labelled(self, guide: Points, expected: Gaussian) -> Points:
        if holds_intervals(guide, self.gp.outputs):
            intervals = Intervals.of(guide)
            guide = Points(guide.x, intervals.truncated(expected).mean, intervals.mask)
        return guide.cleaned()

    def _read(self, context: Points, query: Query) -> Reading:
        gp = self.gp.posterior(context, query.x, rescale=self.settled_scales or not self.training)
        context, x = gp.known, torch.cat([context.x, query.x], 1)
        features = torch.cat([self.gp.features(x), _described(gp, context)], -1).to(x.dtype)
        departures = (context.y - gp.prior.mean[:, : context.slots]) / gp.prior.std[:, : context.slots]
        known = context._replace(y=departures.asinh().to(x.dtype)).cleaned()
        if context.slots > ATTENDED:
            known, features = _attended(known, features)
        shift, scale = self._units(known)
        spread = self.gp.spread.to(x.dtype)
        known = Points(known.x / spread, (known.y - shift) / scale, known.mask).cleaned()
        extra = self.embed_gp(features)
        summary, tokens, _ = self._encode(known, query._replace(x=query.x / spread), shift, scale, extra)
        mean, std = (part[:, context.slots :].to(x.dtype) for part in gp.given)
        # Nothing is known of inputs beyond the range of training, so the interval must widen there.
        beyond = self._beyond(query)
        return Reading(summary, tokens, mean, std, self.config.min_std + beyond * (0.05 + 0.1 * beyond.clamp(max=5)))


def _described(gp: PooledPosterior, context: Points) -> Tensor:
    """What the GP says of each point and of the whole task, in terms that stay moderate however wild y is."""
    (usual, spread) = gp.prior
    (mean, std) = gp.given
    held_out = Gaussian(mean[:, : context.slots], std[:, : context.slots])
    residuals = ((context.y - held_out.mean) / held_out.std).asinh() * context.mask
    residuals = torch.nn.functional.pad(residuals, (0, 0, 0, mean.shape[1] - context.slots))
    each = [usual, mean.asinh(), std.log() / 2 + 1, (std / spread).log() / 2, ((mean - usual) / spread).asinh()]
    whole = torch.cat([gp.surprise, gp.effects.flatten(1).asinh()], -1)[:, None].expand(-1, mean.shape[1], -1)
    return torch.cat([*each, residuals, whole], -1)


def _attended(known: Points, features: Tensor) -> tuple[Points, Tensor]:
    """`ATTENDED` context points spread evenly along the first input, with their features and the queries'."""
    order = known.x[..., 0].where(known.present, torch.inf).argsort(stable=True)
    count = known.present.sum(-1, keepdim=True).clamp(min=ATTENDED)
    kept = order.gather(1, torch.arange(ATTENDED, device=order.device) * (count - 1) // (ATTENDED - 1))[..., None]
    features = torch.cat([features.take_along_dim(kept, 1), features[:, known.slots :]], 1)
    return known.map(lambda part: part.take_along_dim(kept, 1)), features
