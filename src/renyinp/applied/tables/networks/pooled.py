"""A Gaussian process whose mean and covariance are learned across many series."""

import math
from functools import partial
from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from renyinp.applied.gp import student
from renyinp.applied.gp.propagation import ROUNDS, TRAINING_ROUNDS, Conditioned
from renyinp.applied.tables.networks.misfit import OwnScales, Trust, own_scales, slow_trust
from renyinp.applied.tables.networks.pooled_kernel import HARMONICS, RANK, PooledKernel, PooledPrior
from renyinp.method.distributions import Gaussian
from renyinp.method.distributions.intervals import Intervals, holds_intervals
from renyinp.method.tasks import Points

KNOTS = 12
_WIDTH = 32
_LEAST_NOISE = 3e-4
_HEADS = {"mean": 1, "log_amplitude": 1, "log_noise": 1, "basis": RANK}
"""What the small network gives for each output, and how many numbers of each."""
LEARNED = ("first", "first_bias", "last", "last_bias", "slope", "season", "log_lengths", "log_sizes", "shape")


class PooledPosterior(NamedTuple):
    """Predictions at the context's points and then the queries. A context point is predicted from the others."""

    prior: Gaussian
    given: Gaussian
    surprise: Float[Tensor, "tasks outputs"]
    """The log of how many times wider than usual this series seems to be."""
    effects: Float[Tensor, "tasks outputs rank"]
    """The series' own weight on each of the first basis functions."""
    known: Points
    """The context, with the expected value in place of any interval."""


class PooledReading(NamedTuple):
    """A context as a GP is conditioned on it. Where it holds intervals, `values` are their EP sites."""

    points: Points
    """The context, with the expected value in place of any interval."""
    prior: PooledPrior
    scales: OwnScales | None
    values: Float[Tensor, "tasks outputs points"]
    site_variances: Float[Tensor, "tasks outputs points"]
    holds_sites: bool

    def at(self, places: Int[Tensor, "tasks kept"]) -> "PooledReading":
        def kept(part: Tensor) -> Tensor:
            return part.take_along_dim(places[:, None].view(len(places), 1, -1, *[1] * (part.dim() - 3)), 2)

        return self._replace(
            points=self.points.map(lambda part: part.take_along_dim(places[..., None], 1)),
            prior=PooledPrior(*map(kept, self.prior)),
            values=kept(self.values),
            site_variances=kept(self.site_variances),
        )


class PooledGP(nn.Module):
    """y = mean(x) + a low-rank part + a Matérn part + a fading season + noise, for each output.

    The mean and the low-rank basis are small networks, beside a random intercept and slope. The Matérn part mixes
    smoothness 1/2, 3/2 and 5/2. If `flexible`, its size and the noise's vary with x, and it is fitted as a Student-t
    process, so that a wild series doesn't set the scale. All values are float64 buffers, which the training of a
    network around it leaves alone. The buffers in `LEARNED` are fitted by the marginal likelihood.

    A context may hold intervals of y in place of its values.
    """

    def __init__(self, inputs: int, outputs: int, flexible: bool = False, trust: Trust = slow_trust) -> None:
        super().__init__()
        self.flexible = flexible
        self.trust = trust
        is_basis = torch.cat([torch.full((size,), name == "basis") for name, size in _HEADS.items()]).repeat(outputs)
        starts = {
            "low": torch.full((inputs,), -10.0),
            "high": torch.full((inputs,), 10.0),
            "knots": torch.linspace(-2, 2, KNOTS + 1),
            "spread": torch.ones(()),
            "frequency": torch.zeros(()),
            "first": torch.randn(inputs + KNOTS, _WIDTH) / math.sqrt(inputs + 4),
            "first_bias": torch.randn(_WIDTH) / 2,
            "last": torch.randn(_WIDTH + KNOTS, len(is_basis)) * is_basis / 4,
            "last_bias": torch.zeros(len(is_basis)),
            "slope": torch.zeros(inputs, outputs),
            **PooledKernel.starting_values(inputs, outputs),
        }
        for name, start in starts.items():
            self.register_buffer(name, start.double())

    def __getattr__(self, name: str) -> Tensor:
        return super().__getattr__(name)  # type: ignore[return-value]

    @property
    def kernel(self) -> PooledKernel:
        return self.kernel_with(0.0)

    def kernel_with(self, change_of_shape: Tensor | float) -> PooledKernel:
        return PooledKernel.unpacked(self.season, self.log_lengths, self.log_sizes, self.shape + change_of_shape)

    @property
    def may_be_seasonal(self) -> bool:
        """Whether to compute the seasonal part. Training always does, since stacked GPs can't branch on a value."""
        return self.training or bool(self.frequency != 0)

    @property
    def outputs(self) -> int:
        return len(self.shape)

    def forward(self, points: Points) -> Float[Tensor, "tasks outputs"]:
        """The log marginal likelihood of each task's values."""
        return self._given(self.prior(points.x), points).log_evidence(self._freedom)

    def posterior(
        self, context: Points, x: Float[Tensor, "tasks queries inputs"], rescale: bool | OwnScales = False
    ) -> PooledPosterior:
        """The GP given the context. With `rescale`, a series that doesn't fit gets its own scales, or those given.

        The search for scales branches on values, so training can't use it.
        """
        known, scales, state = self._rescaled(context, rescale)
        state = state or self._given(known, context)
        asked = self.prior(x).scaled(scales)
        given = state.conditional
        reach = given.reach(self.covariance(asked, known))
        variance = (asked.std.square() - reach.square().sum(-1)).maximum(asked.noise.square())
        if state.sites is None or state.intervals is None:
            errors, left_out_std = given.left_out()
            left_out = Gaussian(state.values.where(given.mask, known.mean) - errors, left_out_std)
        else:
            left_out = state.sites.cavity
        means = [left_out.mean, asked.mean + given.shift(reach)]
        stds = [left_out.std, variance.sqrt()]
        return PooledPosterior(
            prior=Gaussian(torch.cat([known.mean, asked.mean], -1).mT, torch.cat([known.std, asked.std], -1).mT),
            given=Gaussian(torch.cat(means, -1).mT, torch.cat(stds, -1).mT),
            surprise=student.own_scale(given, self.kernel.freedom).log(),
            effects=given.shift(given.reach(known.basis.mT)),
            known=_with_expected_values(context, state),
        )

    def reading(self, context: Points, scales: OwnScales | None) -> PooledReading:
        known = self.prior(context.x).scaled(scales)
        if not holds_intervals(context, self.outputs):
            return PooledReading(context, known, scales, context.y.mT, torch.zeros_like(known.mean), False)
        state = self._given(known, context)
        assert state.sites is not None
        points = _with_expected_values(context, state)
        return PooledReading(points, known, scales, state.sites.values, state.sites.variances, True)

    def scales(self, context: Points, lead: Tensor | float = 0.0) -> OwnScales | None:
        """How many times the usual signal and noise each series has, or None if its context shows no more.

        `lead` is how much more log evidence than this GP's a richer model of ordinary series has.
        """
        known = self.prior(context.x)
        return self._scales(known, self._given(known, context), lead)

    def noise_scale(self, context: Points) -> Float[Tensor, "tasks outputs"]:
        scales = self.scales(context)
        return self.spread.new_ones(len(context.x), self.outputs) if scales is None else scales.noise

    def features(self, x: Tensor) -> Tensor:
        """x, held within the range of training, and how far past each quantile of that the first input is."""
        inside = x.double().clamp(self.low, self.high)
        middles = (self.knots[1:] + self.knots[:-1]) / 2
        gaps = self.knots.diff().clamp(min=1e-6)
        return torch.cat([inside, ((inside[..., :1] - middles) / gaps).tanh()], -1)

    def prior(self, x: Tensor) -> PooledPrior:
        x, features, kernel = x.double(), self.features(x), self.kernel
        steps = features[..., -KNOTS:]
        axis = x[:, None, :, 0]
        hidden = torch.cat([(features @ self.first + self.first_bias).tanh(), steps], -1)
        heads = (hidden @ self.last / math.sqrt(_WIDTH) + self.last_bias).unflatten(-1, (len(self.shape), -1))
        curve, log_amplitude, log_noise, basis = heads.transpose(1, 2).split(list(_HEADS.values()), -1)
        amplitude, noise = (
            each.exp() if self.flexible else torch.ones_like(each) for each in (log_amplitude, log_noise)
        )

        time = axis / self.spread
        angle = (math.tau * self.frequency + kernel.frequency_correction) * time
        angles = angle[..., None] * torch.arange(1, HARMONICS + 1, device=x.device)
        waves = torch.cat([angles.cos(), angles.sin()], -1) * (self.frequency > 0)
        line = torch.stack([kernel.intercept_size * torch.ones_like(axis), kernel.slope_size * axis], -1)
        # The rank of the axis is a further dimension, so that the process can vary faster where rows are dense.
        rank = 2 * steps.mean(-1, keepdim=True) / self.spread
        return PooledPrior(
            mean=curve[..., 0] + (x @ self.slope).mT + (waves * kernel.wave_means[:, None]).sum(-1),
            basis=torch.cat([line, basis * kernel.basis_size[..., None]], -1),
            position=torch.cat([time.mT, x[..., 1:], rank], -1)[:, None] / kernel.lengths[:, None],
            amplitude=kernel.matern_size * amplitude[..., 0],
            waves=waves * kernel.wave_sizes[:, None],
            time=time / kernel.season_life,
            noise=_LEAST_NOISE + kernel.noise_size * noise[..., 0],
        )

    def covariance(self, left: PooledPrior, right: PooledPrior) -> Float[Tensor, "tasks outputs left right"]:
        """The covariance between two sets of points, without the noise."""
        return self.kernel.covariance(left, right, self.may_be_seasonal)

    def _rescaled(
        self, context: Points, rescale: bool | OwnScales
    ) -> tuple[PooledPrior, OwnScales | None, Conditioned | None]:
        """The prior at the context, its scales and, if that was worked out on the way, the process given it."""
        known = self.prior(context.x)
        if isinstance(rescale, OwnScales):
            return known.scaled(rescale), rescale, None
        state = self._given(known, context) if rescale else None
        scales = state and self._scales(known, state)
        return known.scaled(scales), scales, None if scales else state

    def _given(self, prior: PooledPrior, points: Points) -> Conditioned:
        """The process conditioned on the points, with the outputs on axis 1."""
        covariance = self.covariance(prior, prior)
        noise = prior.guarded_noise_variance
        if not holds_intervals(points, self.outputs):
            return Conditioned.on_values(points.y.mT, points.mask.mT, prior.mean, covariance, noise)
        intervals = Intervals(*(part.mT for part in Intervals.of(points._replace(y=points.y.double()))))
        rounds = TRAINING_ROUNDS if self.training else ROUNDS
        return Conditioned.on_intervals(intervals, prior.mean, covariance, noise, rounds)

    @property
    def _freedom(self) -> Tensor | None:
        return self.kernel.freedom if self.flexible else None

    @torch.no_grad()
    def _scales(self, known: PooledPrior, state: Conditioned, lead: Tensor | float = 0.0) -> OwnScales | None:
        """Every series' own scales, or None if none needs any."""
        given = state.conditional
        count = given.mask.sum(-1).double()
        # Only a series whose Mahalanobis distance is a std above the usual is worth the search.
        suspect = (given.distance > count + (2 * count).sqrt()) & (given.distance < math.inf)
        if state.intervals is not None:
            # Intervals with one end, such as answers of yes or no, show no scale.
            suspect &= (state.intervals.has_low & state.intervals.has_high).any(-1)
        if not suspect.any():
            return None
        covariance, noise_std = self.covariance(known, known)[suspect], state.noise_variance.sqrt()[suspect]
        residuals = (state.values - known.mean)[suspect]
        log_evidence = state._replace(sites=None).log_evidence(self._freedom) + lead
        are_exact = given.mask if state.intervals is None else state.intervals.is_exact
        trust = partial(self._trust, are_exact.any(-1)[suspect])
        found = own_scales(covariance, noise_std, residuals, given.mask[suspect], log_evidence[suspect], trust)
        if (found.noise == 1).all():
            return None
        return OwnScales(*(torch.ones_like(count).masked_scatter(suspect, each) for each in found))

    def _trust(self, is_measured: Tensor, log_odds: Tensor) -> Tensor:
        """This GP's `trust` for exact values, and `slow_trust` for counts, where one odd value would pass for noise."""
        return self.trust(log_odds).where(is_measured, slow_trust(log_odds))


def _with_expected_values(context: Points, state: Conditioned) -> Points:
    if state.sites is None or state.intervals is None:
        return context
    expected = state.intervals.truncated(state.sites.cavity).mean.mT.to(context.y.dtype)
    return Points(context.x, expected, state.conditional.mask.mT).cleaned()
