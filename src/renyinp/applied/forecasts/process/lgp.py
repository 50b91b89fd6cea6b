"""A neural process whose latent variable sets each series' Gaussian process."""

import math
from typing import Annotated, ClassVar, NamedTuple

import torch
from jaxtyping import Float
from pydantic import Field
from torch import Tensor, nn

from renyinp.applied.forecasts.process.series_prior import PointPrior, SeriesPrior
from renyinp.method.distributions import Gaussian, Mixture, NeuralProcess, Particles
from renyinp.method.distributions.conditional import Conditional
from renyinp.method.distributions.noise import Noise
from renyinp.method.distributions.particles import resampled
from renyinp.method.layers.mlp import mlp
from renyinp.method.models.config import ModelConfig, SizeOrZero, Width
from renyinp.method.tasks import Points, Query

_Positive = Annotated[float, Field(gt=0)]
_LENGTH_RATIO = 3
_MOST_LENGTHS = 7
_SMOOTH_SHARES = (1 / 12, 2 / 3)
"""The lengths of the smooth kernels, as shares of the reach."""
_SEASON_LIVES = (3, 30)
"""How long a season's pattern takes to fade, in cycles."""
_PHASES = 24
_OTHER_PARTS = 4
"""The covariance's parts beside the kernels in time: a constant, lasting effects, drifting ones, and noise."""
_DRIFT_KERNEL = 3
_FREEDOM = 20


class LGP(ModelConfig):
    """A latent GP's settings. Its inputs are time, `drivers` such as a price, other numbers, and `labels`."""

    name: str = "lgp"
    width: Width = 64
    latent: SizeOrZero = 4
    drivers: SizeOrZero = 0
    labels: tuple[Width, ...] = ()
    """How many levels each label has. Levels count from 1, and 0 is an unknown one."""
    reads_time: bool = True
    """Whether the network sees time itself, and not only the kernel."""
    periods: tuple[_Positive, ...] = ()
    reach: _Positive = 4.0
    finest: _Positive = 0.01

    default_training: ClassVar = {"clip_norm": 1.0}

    def build(self, inputs: int, outputs: int) -> NeuralProcess:
        return LatentGP(self, inputs, outputs)


class TimeKernels(NamedTuple):
    """Fixed correlations in time. A weighted sum of them can have any length, roughness and season."""

    reach: float
    """How far back a context goes."""
    finest: float
    periods: tuple[float, ...]

    @property
    def lengths(self) -> list[float]:
        """The length scales of the exponential kernels, from the longest."""
        lengths = [self.reach * _LENGTH_RATIO ** (1 - power) for power in range(_MOST_LENGTHS)]
        return [length for length in lengths if length >= self.finest]

    @property
    def kernels(self) -> int:
        return len(self.lengths) + len(_SMOOTH_SHARES) + 2 * len(_SEASON_LIVES) * len(self.periods)

    def __call__(
        self, left: Float[Tensor, "tasks left"], right: Float[Tensor, "tasks right"]
    ) -> Float[Tensor, "tasks kernels left right"]:
        """Every kernel's correlations between two sets of times."""
        distance = (left[:, :, None] - right[:, None]).abs()
        kernels = [_decay(distance, length) for length in self.lengths]
        for share in _SMOOTH_SHARES:
            kernels.append((1 + distance / (share * self.reach)) * _decay(distance, share * self.reach))
        for period in self.periods:
            chord = (distance * (math.pi / period)).sin().abs()
            sharp = _decay(chord, math.pi / _PHASES)
            soft = (-2 * chord.square()).exp()
            for life in _SEASON_LIVES:
                fading = _decay(distance, life * period)
                kernels += [sharp * fading, soft * fading]
        return torch.stack(kernels, 1)


def _decay(distance: Tensor, length: float) -> Tensor:
    """Exponential decay, which stops short of the subnormal numbers that a CPU is slow at."""
    return (distance * (-1 / length)).clamp(min=-18).exp()


class PartSizes(NamedTuple):
    """The variances that z gives the parts of a series, as [particles, tasks, outputs, ...]."""

    in_time: Tensor
    constant: Tensor
    lasting: Tensor
    drifting: Tensor
    noise: Tensor


class LatentPosterior(NamedTuple):
    """Each particle's process at the queries, in the series' own units."""

    prior: PointPrior
    sizes: PartSizes
    reach: Float[Tensor, "particles tasks outputs queries known"]
    given: Gaussian
    log_weights: Float[Tensor, "particles tasks"]
    level: Float[Tensor, "tasks 1 outputs"]
    spread: Float[Tensor, "tasks 1 outputs"]


class LatentGP(NeuralProcess):
    """A shared network gives a mean, features and a noise, and z gives the sizes of the kernel's parts.

    The particles come from N(0, I). Each GP is conditioned exactly, and weighed by its evidence to a learned power.
    In training the weights are the log-ratio. Otherwise the particles are resampled, and so count alike.
    """

    # A Cholesky factorisation may synchronise with the host.
    capturable = False
    max_context = 256
    weighs_particles = True
    usual_particles = 8

    def __init__(self, config: LGP, inputs: int, outputs: int) -> None:
        super().__init__()
        self.noise = Noise(config.latent + 1 if config.latent else 0)
        self.kernels = TimeKernels(config.reach, config.finest, config.periods)
        self.prior = SeriesPrior(inputs, outputs, config.width, config.drivers, config.labels, config.reads_time)
        parts = outputs * (self.kernels.kernels + _OTHER_PARTS)
        self.usual_sizes = mlp(self.prior.summary_width, config.width // 2 + 1, parts, 2)
        self.loadings = nn.Parameter(0.15 * torch.randn(config.latent, parts))
        self.temper = nn.Parameter(torch.zeros(()))
        self.log_freedom = nn.Parameter(torch.zeros(()))
        # The errors are a narrow Gaussian and a wide one, which can lie to one side.
        self.tail_shifts = nn.Parameter(torch.zeros(2))
        self.tail_log_widths = nn.Parameter(torch.tensor([-0.2, 0.6]))
        self.tail_logits = nn.Parameter(torch.tensor([1.0, -1.0]))
        with torch.no_grad():
            self.usual_sizes[-1].weight.mul_(0.1)  # type: ignore[operator]
            self.usual_sizes[-1].bias.fill_(-1.3)  # type: ignore[operator]

    def forward(self, context: Points, query: Query, noise: Tensor, guide: Points | None = None) -> Particles:
        posterior = self.posterior(context, query, noise)
        if guide is not None:
            return Particles(self._likelihood(posterior, posterior.given), posterior.log_weights + math.log(len(noise)))
        chosen = resampled(posterior.log_weights, noise[0, :, 0, -1:].sum(-1), len(noise))[..., None, None]
        given = posterior.given.map(lambda part: part.take_along_dim(chosen, 0))
        return Particles.from_prior(self._likelihood(posterior, given))

    def posterior(self, context: Points, query: Query, noise: Tensor) -> LatentPosterior:
        context = context.cleaned()
        known, asked, summary, level, spread = self.prior(context, query.x.where(query.mask[..., None], 0))
        sizes = self._sizes(summary, noise[:, :, 0, : len(self.loadings)], level.shape[-1])
        residuals = ((context.y - level) / spread).mT - known.mean
        mask = context.mask.mT.expand(len(noise), -1, -1, -1)
        conditional = Conditional.of(
            self.covariance(known, known, sizes), _noise_variance(known, sizes), residuals.expand_as(mask), mask
        )
        reach = conditional.reach(self.covariance(asked, known, sizes))
        variance = (_signal_variance(asked, sizes) - reach.square().sum(-1)).clamp(min=0)
        # As in a Student-t process, a context that fits badly widens the answers.
        freedom = _FREEDOM * self.log_freedom.exp()
        widening = ((freedom + conditional.distance) / (freedom + mask.sum(-1)))[..., None]
        std = (widening * (variance + _noise_variance(asked, sizes))).sqrt()
        log_weights = (self.temper.sigmoid() * conditional.log_evidence.sum(-1)).log_softmax(0)
        given = Gaussian(asked.mean + conditional.shift(reach), std)
        return LatentPosterior(asked, sizes, reach, given, log_weights, level, spread)

    def covariance(self, left: PointPrior, right: PointPrior, sizes: PartSizes) -> Tensor:
        """The prior covariance without the noise, as [particles, tasks, outputs, left, right]."""
        kernels = self.kernels(left.time, right.time)
        in_time = torch.einsum("ptok,tklr->ptolr", sizes.in_time, kernels)
        drift = kernels[:, None, min(_DRIFT_KERNEL, kernels.shape[1] - 1)]
        level = sizes.constant[..., None] + left.level_std[..., None] * right.level_std[..., None, :]
        total = torch.addcmul(level, in_time, left.amplitude[..., None] * right.amplitude[..., None, :])
        total = total.addcmul(sizes.lasting[..., None], left.lasting @ right.lasting.mT)
        return total.addcmul(sizes.drifting[..., None], drift * (left.drifting @ right.drifting.mT))

    def joint_covariance(self, posterior: LatentPosterior) -> tuple[Tensor, Tensor]:
        """The queries' covariance without noise, and the noise's variances, each averaged over the particles."""
        prior, sizes, reach = posterior.prior, posterior.sizes, posterior.reach
        weights = posterior.log_weights.exp()[..., None, None]
        signal = self.covariance(prior, prior, sizes) - reach @ reach.mT
        return (weights[..., None] * signal).sum(0), (weights * _noise_variance(prior, sizes)).sum(0)

    def _sizes(self, summary: Tensor, z: Tensor, outputs: int) -> PartSizes:
        log_sizes = (self.usual_sizes(summary) + z @ self.loadings).clamp(-7, 3)
        variances = (2 * log_sizes).exp().unflatten(-1, (outputs, -1))
        return PartSizes(*variances.split([self.kernels.kernels, *[1] * _OTHER_PARTS], -1))

    def _likelihood(self, posterior: LatentPosterior, given: Gaussian) -> Mixture:
        """The predictive mixture, in the units of the context."""
        shifts, log_widths, logits = (
            part[:, None, None, None, None] for part in (self.tail_shifts, self.tail_log_widths, self.tail_logits)
        )
        skew = posterior.prior.skew
        means = (given.mean + given.std * (shifts + torch.stack([0 * skew, skew])[:, None])).mT
        stds = (given.std * log_widths.exp()).mT
        return Mixture(means, stds, logits.log_softmax(0).expand_as(means)).affine(posterior.level, posterior.spread)


def _signal_variance(prior: PointPrior, sizes: PartSizes) -> Tensor:
    in_time = sizes.in_time.sum(-1, keepdim=True) * prior.amplitude.square()
    effects = sizes.lasting * prior.lasting.square().sum(-1) + sizes.drifting * prior.drifting.square().sum(-1)
    return sizes.constant + prior.level_std.square() + in_time + effects


def _noise_variance(prior: PointPrior, sizes: PartSizes) -> Tensor:
    """The noise's variance, with a jitter that grows with the signal, as rounding in a Cholesky factor does."""
    return sizes.noise * prior.noise.square() + 1e-4 * _signal_variance(prior, sizes) + 1e-5
