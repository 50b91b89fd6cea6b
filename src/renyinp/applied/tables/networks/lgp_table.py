"""The model for tables: a latent variable sets each series' Gaussian process, around the one that all share."""

import math
from operator import itemgetter
from typing import Annotated, ClassVar, NamedTuple

import torch
from jaxtyping import Float
from pydantic import Field
from torch import Tensor, nn

from renyinp.applied.gp import student
from renyinp.applied.tables.networks.misfit import OwnScales, quick_trust
from renyinp.applied.tables.networks.own_process import OwnProcess, beside
from renyinp.applied.tables.networks.pooled import KNOTS, PooledGP, PooledReading
from renyinp.applied.tables.networks.pooled_kernel import PooledPrior
from renyinp.applied.tables.networks.pooled_process import TRAINED_CONTEXT, PooledProcess, repeated_tasks, spread_places
from renyinp.method.distributions import Gaussian, Mixture, NeuralProcess, Noise, Particles
from renyinp.method.distributions.conditional import Conditional
from renyinp.method.distributions.intervals import holds_intervals
from renyinp.method.distributions.particles import resampled
from renyinp.method.layers.mlp import mlp, shrink_last_layer
from renyinp.method.models.config import Depth, Floor, ModelConfig, SizeOrZero, Width
from renyinp.method.tasks import Points, Query

PROPOSALS = 32
_DESCRIBED = 9
"""How many numbers the last network is told of each output."""
_NEARNESS = 4
"""How quickly a known point stops counting as near, in spreads of the axis."""


class TableLGP(ModelConfig):
    """A latent GP for tables. `fit` fits the pooled GP first, and then trains the networks around it."""

    name: str = "lgp-table"
    width: Width = 32
    layers: Depth = 2
    latent: SizeOrZero = 4
    rank: SizeOrZero = 4
    """How many basis functions the network adds to the pooled GP's."""
    components: Annotated[int, Field(ge=1, le=16)] = 2
    """The number of Gaussians in each output's likelihood."""
    min_std: Floor = 1e-4

    default_objective: ClassVar = "renyi-marginal"
    default_training: ClassVar = {"optimiser": "soap", "learning_rate": 0.01, "clip_norm": 1.0}

    def build(self, inputs: int, outputs: int) -> NeuralProcess:
        return TableProcess(self, inputs, outputs)

    def build_for_intervals(self, inputs: int, outputs: int) -> NeuralProcess:
        return self.build(inputs, outputs)


class _Given(NamedTuple):
    """The Gaussian process of each particle, given the context."""

    prior: PooledPrior
    conditional: Conditional
    own_scale: Float[Tensor, "particles tasks outputs"]
    evidence: Float[Tensor, "particles tasks outputs"]
    log_weights: Float[Tensor, "particles tasks"]


class TableProcess(PooledProcess):
    """A mixture of exact GPs, one for each z from N(0, I), weighed by their evidence to a learned power.

    With a guide, the weights are the log-ratio. Otherwise `PROPOSALS` fixed values of z are weighed, and the particles
    are drawn from among them. A last network reads all the outputs' GPs at a query, and shapes the errors there.
    """

    weighs_particles = True
    usual_particles = 6
    settled_z: Tensor | None = None
    proposals: Tensor

    def __init__(self, config: TableLGP, inputs: int, outputs: int) -> None:
        super().__init__()
        self.config = config
        self.noise = Noise(config.latent)
        self.gp = PooledGP(inputs, outputs, flexible=True, trust=quick_trust)
        features = inputs + KNOTS
        self.own = OwnProcess(inputs, features, outputs, config.width, config.layers, config.latent, config.rank)
        self.kernel_shape = nn.Parameter(torch.zeros(self.gp.shape.shape))
        self.temper = nn.Parameter(torch.ones(()))
        told = features + config.latent + _DESCRIBED * outputs
        self.errors = mlp(told, config.width, 3 * config.components * outputs, config.layers + 1)
        shrink_last_layer(self.errors, 0.0)
        self.register_buffer("proposals", _spread_normals(config.latent))

    def forward(self, context: Points, query: Query, noise: Tensor, guide: Points | None = None) -> Particles:
        context = context.cleaned()
        reading = self.gp.reading(context, self.settled_scales or (None if self.training else self.scales(context)))
        if guide is not None:
            z = noise[:, :, 0]
        else:
            z = self._drawn(reading, noise) if self.settled_z is None else self.settled_z
        given = self._given(reading, z)
        likelihood = self._likelihood(reading, given, query.x.where(query.mask[..., None], 0), z)
        if guide is None:
            return Particles.from_prior(likelihood)
        return Particles(likelihood, given.log_weights + math.log(len(z)))

    def settled_on(self, context: Points, noise: Tensor) -> PooledProcess:
        """A copy with z drawn once from this context, so that a sample path keeps to one z."""
        settled = super().settled_on(context, noise)
        assert isinstance(settled, TableProcess)
        assert settled.settled_scales is not None
        firsts, places = repeated_tasks(context)
        scales = OwnScales(*(each[firsts] for each in settled.settled_scales))
        reading = self.gp.reading(context.cleaned().map(itemgetter(firsts)), scales)
        settled.settled_z = self._drawn(reading, noise, places)
        return settled

    @torch.no_grad()
    def scales(self, context: Points) -> OwnScales | None:
        """The signal and noise scales of any series that is wilder than every z explains."""
        if (pooled := self.gp.scales(context)) is None or holds_intervals(context, self.gp.outputs):
            return pooled
        # Only a series that is too wild for the pooled GP is worth weighing every z for.
        is_wild = (pooled.noise != 1).any(-1)
        wild = context.map(itemgetter(is_wild))
        reading = _thinned(self.gp.reading(wild, None))
        evidence = self._given(reading, self._proposed(reading)).evidence.logsumexp(0) - math.log(len(self.proposals))
        own = self.gp.scales(wild, (evidence - self.gp(reading.points)).clamp(min=0))
        return own and OwnScales(*(torch.ones_like(pooled.noise).index_put((is_wild,), each) for each in own))

    @torch.no_grad()
    def shrink(self, share: float) -> None:
        """Keep only this `share` of every departure from the pooled GP."""
        for weight in (*self.own.departures(), self.kernel_shape, *self.errors[-1].parameters()):
            weight.mul_(share)

    def rows_at_once(self, context: int) -> int:
        """Half the usual rows, since every particle has its own tensor of all pairs of rows and context points."""
        return max(1, super().rows_at_once(context) // 2)

    @torch.no_grad()
    def _drawn(
        self, reading: PooledReading, noise: Tensor, places: Tensor | slice = slice(None)
    ) -> Float[Tensor, "particles tasks latent"]:
        """Values of z for each task of the noise. `places` has the index of each such task in the `reading`."""
        if not self.config.latent:
            return noise[:, :, 0]
        log_weights = self._given(_thinned(reading), self._proposed(reading)).log_weights[:, places]
        return self.proposals[resampled(log_weights, noise[0, :, 0, 0], len(noise))]

    def _proposed(self, reading: PooledReading) -> Float[Tensor, "proposals tasks latent"]:
        return self.proposals[:, None].expand(-1, len(reading.values), -1)

    def _given(self, reading: PooledReading, z: Tensor) -> _Given:
        prior = self.own(reading.prior, self.gp.features(reading.points.x).to(z.dtype), z)
        mask = reading.points.mask.mT.expand(len(z), -1, -1, -1)
        noise_variance = prior.guarded_noise_variance + reading.site_variances
        conditional = Conditional.of(self._covariance(prior, prior), noise_variance, reading.values - prior.mean, mask)
        if reading.holds_sites:
            evidence = conditional.log_evidence
            own_scale = torch.ones_like(evidence)
        else:
            freedom = self.gp.kernel_with(self.kernel_shape).freedom
            evidence = student.log_evidence(conditional, freedom)
            own_scale = student.own_scale(conditional, freedom)
        log_weights = (self.temper.sigmoid() * evidence.sum(-1)).log_softmax(0)
        return _Given(prior, conditional, own_scale, evidence, log_weights.to(z.dtype))

    def _covariance(self, left: PooledPrior, right: PooledPrior) -> Tensor:
        return self.gp.kernel_with(self.kernel_shape).covariance(left, right, self.gp.may_be_seasonal)

    def _likelihood(self, reading: PooledReading, given: _Given, x: Tensor, z: Tensor) -> Mixture:
        features = self.gp.features(x).to(z.dtype)
        prior = self.own(self.gp.prior(x).scaled(reading.scales), features, z)
        reach = given.conditional.reach(self._covariance(prior, given.prior))
        usual = Gaussian(prior.mean, prior.std)
        variance = (usual.std.square() - reach.square().sum(-1)).maximum(prior.noise.square())
        own_scale = given.own_scale[..., None]
        process = Gaussian(usual.mean + given.conditional.shift(reach), own_scale * variance.sqrt())

        described = _described(process, usual, own_scale, reading.points, x, self.gp.spread)
        raw = self.errors(torch.cat([beside(features, z), described], -1))
        shifts, log_widths, logits = raw.unflatten(-1, (3, self.config.components, -1)).permute(3, 4, 0, 1, 2, 5)
        # The first component starts narrow and likely, and each further one wider and rarer.
        place = torch.arange(len(shifts), device=z.device, dtype=z.dtype).view(-1, 1, 1, 1, 1)
        mean, std = process.map(lambda part: part.mT.to(z.dtype))
        stds = std * (log_widths.clamp(-4, 3) + 0.65 * place - 0.15).exp()
        floor = self.config.min_std + self.std_of_extrapolation(x)
        return Mixture(mean + std * shifts, floor + stds, (logits - 2 * place).log_softmax(0))


def _thinned(reading: PooledReading) -> PooledReading:
    return reading.at(spread_places(reading.points)) if reading.points.slots > TRAINED_CONTEXT else reading


def _described(
    process: Gaussian, usual: Gaussian, own_scale: Tensor, known: Points, x: Tensor, spread: Tensor
) -> Float[Tensor, "particles tasks queries described"]:
    """What each output's GP says of each query, in terms that stay moderate however wild y is."""
    mask = known.mask.mT
    count = mask.sum(-1, keepdim=True).clamp(max=TRAINED_CONTEXT).to(x.dtype).log1p() - 1.5
    ahead = (x[:, None, :, None, 0] - known.x[:, None, None, :, 0]) / spread.to(x.dtype)
    is_known = mask[:, :, None]
    nearness = (-_NEARNESS * ahead.abs()).where(is_known, -1e9).softmax(-1) * is_known
    each = [
        process.mean.asinh(),
        process.std.log() / 2 + 1,
        (process.std / usual.std).log() / 2,
        ((process.mean - usual.mean) / usual.std).asinh(),
        own_scale.log(),
        count,
        usual.mean.asinh(),
        (nearness * ahead).sum(-1).asinh(),
        (nearness @ known.y.mT[..., None])[..., 0].asinh(),
    ]
    return torch.cat([part.to(x.dtype).expand(process.mean.shape) for part in each], 2).mT


def _spread_normals(latent: int) -> Float[Tensor, "proposals latent"]:
    """Values that cover N(0, I) more evenly than random ones."""
    if not latent:
        return torch.zeros(1, 0)
    sobol = torch.quasirandom.SobolEngine(latent, scramble=True, seed=int(torch.randint(2**31, ())))
    return torch.special.ndtri(sobol.draw(PROPOSALS).clamp(0.005, 0.995))
