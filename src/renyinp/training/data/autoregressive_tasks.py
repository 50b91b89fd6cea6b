"""The tasks of the autoregressive CNP paper (Bruinsma et al. 2023): three GPs of fixed kernels, and a sawtooth."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from renyinp.method.streams import DataSplit, uniform
from renyinp.method.tasks import Points, Tasks
from renyinp.training.data.config import DataConfig
from renyinp.training.data.gp import RBF, X_LIMIT, GPData, Hyperparameters, Matern, Periodic, Range
from renyinp.training.data.sizes import Sizes
from renyinp.training.data.source import TaskSource

_CURVE_POINTS = 1000


class _FixedKernel(GPData):
    """GP tasks with fixed hyperparameters: 0 to 30 context points, 50 targets, and a noise variance of 0.05."""

    sizes: Sizes = Sizes(min_context=0, max_context=30, min_targets=50, max_points=80)
    length: Range = (0.25, 0.25)
    scale: Range = (1.0, 1.0)
    noise_std: Annotated[float, Field(ge=1e-5)] = 0.05**0.5

    @property
    def most_targets(self) -> int:
        return self.sizes.min_targets


class EQ(_FixedKernel, RBF):
    name: str = "eq"

    @property
    def title(self) -> str:
        return "EQ"


class Matern52(_FixedKernel, Matern):
    name: str = "matern52"

    @property
    def title(self) -> str:
        return "Matérn 5/2 of one length"


class WeaklyPeriodic(_FixedKernel, Periodic):
    """An EQ kernel of the given length, times a periodic kernel whose own length is 1."""

    name: str = "weakly-periodic"
    length: Range = (0.5, 0.5)
    period: Range = (0.25, 0.25)

    @property
    def title(self) -> str:
        return "Weakly periodic"

    def correlation(self, distance: Tensor, drawn: Hyperparameters) -> Tensor:
        cycle = (math.pi * distance / drawn.period).sin().square()
        return (-0.5 * (distance / drawn.length).square() - 2 * cycle).exp()


class Sawtooth(DataConfig):
    """Sawtooth waves, (f (±x − offset)) mod 1, with no noise. Every task has `min_targets` targets."""

    name: str = "sawtooth"
    sizes: Sizes = Sizes(min_context=0, max_context=30, min_targets=100, max_points=130)
    frequency: Range = (2.0, 4.0)

    @property
    def title(self) -> str:
        return "Sawtooth"

    def open(self, split: DataSplit, data_dir: Path | None) -> "SawtoothSource":
        return SawtoothSource(self)


@dataclass(frozen=True)
class SawtoothSource(TaskSource):
    data: Sawtooth

    def sample(self, count: int, generator: torch.Generator) -> Tasks:
        return self._tasks(X_LIMIT * (2 * uniform((count, self.data.sizes.min_targets, 1), generator) - 1), generator)

    def whole(self, count: int, generator: torch.Generator) -> Tasks:
        grid = torch.linspace(-X_LIMIT, X_LIMIT, _CURVE_POINTS, dtype=torch.float32, device=generator.device)
        return self._tasks(grid[:, None].repeat(count, 1, 1), generator)

    def _tasks(self, asked: Tensor, generator: torch.Generator) -> Tasks:
        sizes = self.data.sizes
        count = len(asked)
        (low, high) = self.data.frequency
        speed, side, phase = uniform((3, count, 1, 1), generator)
        frequency = (low + (high - low) * speed) * (1 - 2 * (side < 0.5))

        def points(x: Tensor) -> Points:
            return Points(x, (frequency * x - phase) % 1, torch.ones_like(x, dtype=torch.bool))

        known = points(X_LIMIT * (2 * uniform((count, sizes.max_points, 1), generator) - 1))
        available = torch.full((count,), sizes.max_points, device=generator.device)
        return Tasks(sizes.split(known, *sizes.draw(available, generator)).context, points(asked))
