"""A Gaussian process whose mean and covariance are learned across many series."""

import math
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn

from renyinp.distributions import Gaussian
from renyinp.tasks import Points

KNOTS, RANK, _WIDTH, _HARMONICS = 12, 4, 32, 3
_LEAST_NOISE = 3e-4
LEARNED = ("first", "first_bias", "last", "last_bias", "slope", "season", "log_lengths", "log_sizes", "shape")


class Prior(NamedTuple):
    """What the kernel needs of each point. The outputs are independent, and stand on axis 1."""

    mean: Float[Tensor, "tasks outputs points"]
    basis: Float[Tensor, "tasks outputs points rank"]
    position: Float[Tensor, "tasks outputs points dimensions"]
    amplitude: Float[Tensor, "tasks outputs points"]
    waves: Float[Tensor, "tasks outputs points waves"]
    time: Float[Tensor, "tasks outputs points"]
    noise: Float[Tensor, "tasks outputs points"]

    @property
    def std(self) -> Tensor:
        shared = self.basis.square().sum(-1) + self.waves.square().sum(-1)
        return (shared + self.amplitude.square() + self.noise.square()).sqrt()


class Posterior(NamedTuple):
    """For the context's points and then the queries. A context point is predicted from the others."""

    prior: Gaussian
    given: Gaussian
    surprise: Float[Tensor, "tasks outputs"]
    """The log of how many times wider than usual this series seems to be."""
    effects: Float[Tensor, "tasks outputs rank"]
    """The series' own weight on each of the first basis functions."""


class PooledGP(nn.Module):
    """y = mean(x) + a low-rank part + a Matérn part + a fading season + noise, for each output.

    The mean and the low-rank basis are small networks, beside a random intercept and slope. The Matérn part mixes
    smoothness 1/2, 3/2 and 5/2. If `flexible`, its size and the noise's vary with x, and it is fitted as a Student-t
    process, so that a wild series doesn't set the scale. All values are float64 buffers, which the training of a
    network around it leaves alone. Those in `LEARNED` are fitted by the marginal likelihood.
    """

    def __init__(self, inputs: int, outputs: int, flexible: bool = False) -> None:
        super().__init__()
        self.flexible = flexible
        features, heads = inputs + KNOTS, outputs * (3 + RANK)
        starts = {
            "low": torch.full((inputs,), -10.0),
            "high": torch.full((inputs,), 10.0),
            "knots": torch.linspace(-2, 2, KNOTS + 1),
            "spread": torch.ones(()),
            "frequency": torch.zeros(()),
            "first": torch.randn(features, _WIDTH) / math.sqrt(inputs + 4),
            "first_bias": torch.randn(_WIDTH) / 2,
            "last": torch.randn(_WIDTH + KNOTS, heads) * (torch.arange(heads) % (3 + RANK) >= 3) / 4,
            "last_bias": torch.zeros(heads),
            "slope": torch.zeros(inputs, outputs),
            "season": torch.zeros(2 * _HARMONICS + 1, outputs),
            "log_lengths": torch.tensor([0.5] + [1.5] * (inputs - 1) + [0.5]).repeat(outputs, 1),
            # The Matérn part, noise, intercept, slope, low-rank part, and each harmonic.
            "log_sizes": torch.tensor([0.3, 0.15, 0.5, 0.1, 0.3, 0.3, 0.1, 0.05]).log().repeat(outputs, 1),
            # The logits of the three smoothnesses, and the logs of the season's life and of the t's freedom.
            "shape": torch.tensor([-1.0, 0.0, 0.0, 2.0, 2.0]).repeat(outputs, 1),
        }
        for name, start in starts.items():
            self.register_buffer(name, start.double())

    def __getattr__(self, name: str) -> Tensor:
        return super().__getattr__(name)  # type: ignore[return-value]

    def forward(self, points: Points) -> Float[Tensor, "tasks outputs"]:
        """The log marginal likelihood of each task's values."""
        _, factor, residuals = self._factorised(points)
        distance = torch.linalg.solve_triangular(factor, residuals[..., None], upper=False).square().sum((-2, -1))
        count, half_log_det = points.mask.sum(1), factor.diagonal(dim1=-2, dim2=-1).log().sum(-1)
        if not self.flexible:
            return -(distance + count * math.log(math.tau)) / 2 - half_log_det
        freedom = self._freedom
        constant = ((freedom + count) / 2).lgamma() - (freedom / 2).lgamma() - count / 2 * (math.pi * freedom).log()
        return constant - half_log_det - (freedom + count) / 2 * (distance / freedom).log1p()

    def posterior(self, context: Points, x: Float[Tensor, "tasks queries inputs"]) -> Posterior:
        (known, factor, residuals), asked = self._factorised(context), self.prior(x)
        mask, identity = context.mask.mT, torch.eye(context.slots, dtype=factor.dtype, device=x.device)
        whiten = torch.linalg.solve_triangular(factor, identity.expand_as(factor), upper=False)
        weights = (whiten.mT @ (whiten @ residuals[..., None]))[..., 0]
        across = self.covariance(asked, known) * mask[..., None, :]
        variance = (asked.std.square() - (across @ whiten.mT).square().sum(-1)).maximum(asked.noise.square())
        # Leave-one-out needs only the precision's diagonal (Rasmussen and Williams 2006, Eq 5.12).
        precision = whiten.square().sum(-2)
        means = known.mean + residuals - weights / precision, asked.mean + (across @ weights[..., None])[..., 0]
        distance, freedom = (weights * residuals).sum(-1), self._freedom
        return Posterior(
            Gaussian(torch.cat([known.mean, asked.mean], -1).mT, torch.cat([known.std, asked.std], -1).mT),
            Gaussian(torch.cat(means, -1).mT, torch.cat([precision.rsqrt(), variance.sqrt()], -1).mT),
            ((freedom + distance) / (freedom + mask.sum(-1))).log() / 2,
            (weights[..., None, :] @ known.basis[..., : RANK + 2])[..., 0, :],
        )

    def features(self, x: Tensor) -> Tensor:
        """x, held within the range of training, and how far past each quantile of that the first input is."""
        inside = x.double().clamp(self.low, self.high)
        middles, gaps = (self.knots[1:] + self.knots[:-1]) / 2, self.knots.diff().clamp(min=1e-6)
        return torch.cat([inside, ((inside[..., :1] - middles) / gaps).tanh()], -1)

    def prior(self, x: Tensor) -> Prior:
        x, features = x.double(), self.features(x)
        steps, time = features[..., -KNOTS:], x[:, None, :, 0] / self.spread
        hidden = torch.cat([(features @ self.first + self.first_bias).tanh(), steps], -1)
        heads = (hidden @ self.last / math.sqrt(_WIDTH) + self.last_bias).unflatten(-1, (-1, 3 + RANK)).transpose(1, 2)
        sizes = self.log_sizes.exp()[:, None]
        # The last row of `season` corrects the frequency, in a unit that suits the optimiser's steps.
        angle = (math.tau * self.frequency + 0.1 * self.season[-1, :, None]) * time
        angles = angle[..., None] * torch.arange(1, _HARMONICS + 1, device=x.device)
        waves = torch.cat([angles.cos(), angles.sin()], -1) * (self.frequency > 0)
        local = heads[..., 1:3].exp() if self.flexible else torch.ones_like(heads[..., 1:3])
        line = torch.stack([torch.ones_like(time), x[:, None, :, 0]], -1) * sizes[..., 2:4]
        position = torch.cat([time.mT, x[..., 1:], 2 * steps.mean(-1, keepdim=True) / self.spread], -1)
        return Prior(
            mean=heads[..., 0] + (x @ self.slope).mT + (waves * self.season[:-1].T[:, None]).sum(-1),
            basis=torch.cat([line, heads[..., 3:] * sizes[..., 4:5]], -1),
            position=position[:, None] * (-self.log_lengths).exp()[:, None],
            amplitude=sizes[..., 0] * local[..., 0],
            waves=waves * sizes[..., 5:].repeat(1, 1, 2),
            time=time * (-self.shape[:, 3:4]).exp(),
            noise=_LEAST_NOISE + sizes[..., 1] * local[..., 1],
        )

    def covariance(self, left: Prior, right: Prior) -> Float[Tensor, "tasks outputs left right"]:
        """Without the noise."""
        # |a − b|² is one product of (−2a, |a|², 1) with (b, 1, |b|²).
        first, second = (side.position.square().sum(-1, keepdim=True) for side in (left, right))
        rows = torch.cat([-2 * left.position, first, torch.ones_like(first)], -1)
        columns = torch.cat([right.position, torch.ones_like(second), second], -1)
        apart = (rows @ columns.mT).clamp(1e-12, 3600).sqrt()
        rough, _, smooth = self.shape[:, :3].softmax(-1).T[..., None, None]
        matern = torch.addcmul(torch.ones_like(rough), apart, torch.addcmul(1 - rough, smooth / 3, apart)) / apart.exp()
        total = torch.addcmul(
            left.basis @ right.basis.mT, left.amplitude[..., None] * right.amplitude[..., None, :], matern
        )
        # In training, a stack's GPs are one call, which can't branch on a value.
        if not self.training and self.frequency == 0:
            return total
        return total + (left.waves @ right.waves.mT) / (1 + (left.time[..., None] - right.time[..., None, :]).square())

    @property
    def _freedom(self) -> Tensor:
        return 2 + self.shape[:, 4].exp()

    def _factorised(self, points: Points) -> tuple[Prior, Tensor, Tensor]:
        """The prior, the covariance's Cholesky factor, and the residuals. A missing value stands apart, at 0."""
        prior, mask = self.prior(points.x), points.mask.mT
        # Rounding grows with the signal, and so must what guards the factor from it.
        noise = prior.noise.square() + 1e-9 * prior.std.square()
        covariance = self.covariance(prior, prior) * (mask[..., None] & mask[..., None, :])
        factor = torch.linalg.cholesky_ex(covariance + noise.where(mask, 1).diag_embed()).L
        return prior, factor, (points.y.mT - prior.mean).where(mask, 0)
