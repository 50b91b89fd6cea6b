"""Synthetic series of many kinds, on which the pretrained model is trained."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import torch
from torch import Tensor

from renyinp.method.streams import DataSplit
from renyinp.method.tasks import Points, Tasks
from renyinp.training.data.config import DataConfig, RunLength
from renyinp.training.data.shapes import RandomDraws, random_series
from renyinp.training.data.sizes import Sizes
from renyinp.training.data.source import TaskSource

_SLOTS = 288
_TARGETS = 24
_TASKS_AT_ONCE = 256


class Synthetic(DataConfig):
    """Mixtures of smooth and rough noise, cycles, trends and jumps, split at random, at a gap or as a forecast."""

    name: str = "synthetic"
    sizes: Sizes = Sizes(min_context=1, max_context=200, min_targets=1, max_points=_SLOTS)

    protocol: ClassVar = RunLength(20_000, 16, 3000)

    def open(self, split: DataSplit, data_dir: Path | None) -> TaskSource:
        return SyntheticSource(self.sizes)


@dataclass(frozen=True)
class SyntheticSource(TaskSource):
    sizes: Sizes

    def sample(self, count: int, generator: torch.Generator) -> Tasks:
        parts = [self._draw(len(piece), generator, _TARGETS) for piece in torch.empty(count).split(_TASKS_AT_ONCE)]
        return Tasks(*(Points(*map(torch.cat, zip(*side, strict=True))) for side in zip(*parts, strict=True)))

    def whole(self, count: int, generator: torch.Generator) -> Tasks:
        context, target = self._draw(count, generator, self.sizes.max_points)
        both = context.join(target)
        order = both.x.where(both.mask, math.inf).argsort(1)
        return Tasks(context, both.map(lambda part: part.gather(1, order)))

    def _draw(self, count: int, generator: torch.Generator, targets: int) -> Tasks:
        draw = RandomDraws(count, generator)
        sizes = self.sizes
        known = (26 * (0.8 * draw.normal()).exp()).where(draw.chance(0.95), draw.uniform(1, 6))
        known = known.long().clamp(sizes.min_context, sizes.max_context)
        hidden = (known * draw.log_uniform(0.15, 3)).long().clamp(min=8).minimum(sizes.max_points - known)
        length = known + hidden
        slot = torch.arange(sizes.max_points, device=generator.device)
        real = slot < length

        thinning = (draw.normal() * real * slot / length).exp()
        gaps = (-draw.uniform(1e-6, 1, len(slot)).log() * thinning).clamp(min=1e-3)
        gaps = gaps.where(draw.chance(0.35), 1) * real
        time = gaps.cumsum(1) / gaps.sum(1, keepdim=True)
        y = random_series(draw, time, real)

        # The context is what sorts first: any points, all but a stretch in the middle, or the earliest.
        kind = draw.uniform(0, 1)
        middle = draw.uniform(0.25, 0.75)
        keys: Tensor = draw.uniform(0, 1, len(slot)).where(
            kind < 0.55, (1 - (time - middle).abs()).where(kind < 0.65, time)
        )
        rank = keys.where(real, 2).argsort(1).argsort(1)
        order = (draw.uniform(0, 1, len(slot)) + (rank >= known) + ~real).argsort(1)
        x, y = (values.gather(1, order)[..., None] for values in (time, y))
        points = Points(x, y, torch.ones_like(y, dtype=torch.bool))
        context, target = sizes.split(points, known[:, 0], hidden[:, 0].clamp(max=targets))
        return Tasks(context, target.resized(targets))
