"""The covariance of a pooled Gaussian process, and its hyperparameters by name."""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from renyinp.applied.tables.networks.misfit import OwnScales

RANK = 4
HARMONICS = 3
_FREQUENCY_UNIT = 0.1
"""The correction to the frequency is stored in this unit, which suits the optimiser's steps."""


class PooledPrior(NamedTuple):
    """What the kernel needs of each point. The outputs are independent, and stand on the axis before the points."""

    mean: Float[Tensor, "*#batch points"]
    basis: Float[Tensor, "*#batch points rank"]
    position: Float[Tensor, "*#batch points dimensions"]
    amplitude: Float[Tensor, "*#batch points"]
    waves: Float[Tensor, "*#batch points waves"]
    time: Float[Tensor, "*#batch points"]
    noise: Float[Tensor, "*#batch points"]

    @property
    def std(self) -> Tensor:
        shared = self.basis.square().sum(-1) + self.waves.square().sum(-1)
        return (shared + self.amplitude.square() + self.noise.square()).sqrt()

    @property
    def guarded_noise_variance(self) -> Tensor:
        """The noise variance plus a jitter for the Cholesky factor, which grows with the signal as rounding does."""
        return self.noise.square() + 1e-9 * self.std.square()

    def scaled(self, scales: OwnScales | None) -> "PooledPrior":
        if scales is None:
            return self
        signal = scales.signal[..., None]
        noise = scales.noise[..., None]
        return self._replace(
            basis=self.basis * signal[..., None],
            amplitude=self.amplitude * signal,
            waves=self.waves * signal[..., None],
            noise=self.noise * noise,
        )


class PooledKernel(NamedTuple):
    """The kernel's hyperparameters, with a row for each output. A size is a standard deviation."""

    matern_size: Tensor
    noise_size: Tensor
    intercept_size: Tensor
    slope_size: Tensor
    basis_size: Tensor
    wave_sizes: Tensor
    wave_means: Tensor
    frequency_correction: Tensor
    season_life: Tensor
    """How far apart two points are when their seasons' correlation has halved."""
    lengths: Tensor
    smoothness: Tensor
    """The weights of the Matérn kernels of smoothness 1/2, 3/2 and 5/2."""
    freedom: Tensor
    """The degrees of freedom of the Student-t process."""

    @staticmethod
    def starting_values(inputs: int, outputs: int, noise: float = 0.15) -> dict[str, Tensor]:
        """The four tensors in which model files store the kernel. Only this and `unpacked` know their layout."""
        matern = 0.3
        intercept = 0.5
        slope = 0.1
        basis = 0.3
        harmonics = [0.3, 0.1, 0.05]
        smoothness_logits = [-1.0, 0.0, 0.0]
        log_season_life = 2.0
        log_freedom = 2.0
        log_length_of_axis = 0.5
        log_length_of_others = 1.5
        log_lengths = [log_length_of_axis, *[log_length_of_others] * (inputs - 1), log_length_of_axis]
        return {
            "season": torch.zeros(2 * HARMONICS + 1, outputs),
            "log_lengths": torch.tensor(log_lengths).repeat(outputs, 1),
            "log_sizes": torch.tensor([matern, noise, intercept, slope, basis, *harmonics]).log().repeat(outputs, 1),
            "shape": torch.tensor([*smoothness_logits, log_season_life, log_freedom]).repeat(outputs, 1),
        }

    @classmethod
    def unpacked(cls, season: Tensor, log_lengths: Tensor, log_sizes: Tensor, shape: Tensor) -> "PooledKernel":
        matern, noise, intercept, slope, basis, harmonics = log_sizes.exp().split([1, 1, 1, 1, 1, HARMONICS], -1)
        wave_means, correction = season.T.split([2 * HARMONICS, 1], -1)
        smoothness_logits, log_season_life, log_freedom = shape.split([3, 1, 1], -1)
        return cls(
            matern_size=matern,
            noise_size=noise,
            intercept_size=intercept,
            slope_size=slope,
            basis_size=basis,
            wave_sizes=harmonics.repeat(1, 2),
            wave_means=wave_means,
            frequency_correction=_FREQUENCY_UNIT * correction,
            season_life=log_season_life.exp(),
            lengths=log_lengths.exp(),
            smoothness=smoothness_logits.softmax(-1),
            freedom=2 + log_freedom[:, 0].exp(),
        )

    def covariance(self, left: PooledPrior, right: PooledPrior, seasonal: bool) -> Float[Tensor, "*batch left right"]:
        distance = _distances(left.position, right.position)
        # The three kernels are exp(−d) times 1, 1 + d, and 1 + d + d²/3.
        rough, _, smooth = self.smoothness.T[..., None, None]
        polynomial = torch.addcmul(torch.ones_like(rough), distance, torch.addcmul(1 - rough, smooth / 3, distance))
        amplitudes = left.amplitude[..., None] * right.amplitude[..., None, :]
        total = torch.addcmul(left.basis @ right.basis.mT, amplitudes, polynomial / distance.exp())
        if not seasonal:
            return total
        return total + (left.waves @ right.waves.mT) / (1 + (left.time[..., None] - right.time[..., None, :]).square())


def _distances(left: Tensor, right: Tensor) -> Tensor:
    """Euclidean distances, from |a − b|² as one product of (−2a, |a|², 1) with (b, 1, |b|²)."""
    left_square, right_square = (side.square().sum(-1, keepdim=True) for side in (left, right))
    rows = torch.cat([-2 * left, left_square, torch.ones_like(left_square)], -1)
    columns = torch.cat([right, torch.ones_like(right_square), right_square], -1)
    return (rows @ columns.mT).clamp(1e-12, 3600).sqrt()
