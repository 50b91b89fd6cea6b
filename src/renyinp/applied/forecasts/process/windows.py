"""A series' latest rows as a context, and those after them as targets."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from renyinp.applied.forecasts.process.layout import Layout
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.method.tasks import Points, Tasks
from renyinp.training.data import TaskSource

_SLOTS = 128
_SLOTS_OF_A_LONG_REACH = 192
_LONG_REACH = 400
_MOST_TARGETS = 24
_SHORT_SHARE = 0.25
_LONGEST_SHORT = 20
"""`_SHORT_SHARE` of the tasks have a context of fewer rows than this, as a new series would."""
_UNKNOWN_LABELS = 0.15
_UNKNOWN_LABELS_IF_SHORT = 0.5
"""The chance that each label is hidden."""


def context_offsets(layout: Layout) -> np.ndarray:
    """How many rows before the latest each slot lies. Half are the latest rows, and the others ever further apart."""
    slots = _SLOTS_OF_A_LONG_REACH if layout.reach > _LONG_REACH else _SLOTS
    older = np.linspace(0, 1, slots // 2, endpoint=False)
    skipped = np.round((layout.reach - slots) * older**1.3).astype(int)
    return np.arange(slots) + np.append(np.zeros(slots // 2, int), skipped)


def points_at(x: np.ndarray, y: np.ndarray, rows: np.ndarray, is_real: np.ndarray, origins: np.ndarray) -> Points:
    """The points at `rows`, as [tasks, slots]. Time counts from each task's origin, so that float32 can hold it."""
    inputs = x[rows]
    inputs[..., 0] -= origins[:, None]
    values = torch.from_numpy(y[rows]).float()
    return Points(torch.from_numpy(inputs).float(), values, torch.from_numpy(is_real)[..., None] & ~values.isnan())


class Windows(TaskSource):
    """Training tasks cut from the `series`, given as sorted rows. Later origins are drawn more often."""

    def __init__(self, layout: Layout, observations: Observations, series: Sequence[np.ndarray]) -> None:
        self.layout = layout
        self.x = np.vstack([layout.inputs_of(observations, rows) for rows in series])
        self.y = layout.values_of(observations, np.concatenate(series))
        lengths = np.array([len(rows) for rows in series])
        self.before = np.concatenate([np.arange(length) for length in lengths])
        self.after = lengths.repeat(lengths) - self.before
        chances = np.exp(-self.after / lengths.max())
        self.chances = chances / chances.sum()

    def labelled_levels(self) -> tuple[Tensor, Tensor]:
        """Each series' labels, with 0 for any that changes, and the mean of its latest values."""
        series = np.cumsum(self.before == 0)
        codes = pd.DataFrame(self.x[:, self.x.shape[1] - len(self.layout.label_sizes) :]).groupby(series)
        lasting = codes.first().where(codes.min() == codes.max(), 0)
        is_recent = self.after <= _SLOTS
        levels = pd.DataFrame(self.y[is_recent]).groupby(series[is_recent]).mean().fillna(0)
        return torch.tensor(lasting.to_numpy(int)), torch.tensor(levels.to_numpy()).float()

    def sample(self, count: int, generator: torch.Generator) -> Tasks:
        rng = np.random.default_rng(int(torch.randint(2**62, (), generator=generator)))
        firsts = rng.choice(len(self.x), count, p=self.chances)
        is_short = rng.random(count) < _SHORT_SHARE
        few = (_LONGEST_SHORT ** rng.random(count)).astype(int) - 1
        lengths = np.where(is_short, few.clip(max=self.before[firsts]), self.before[firsts])
        origins = self.x[firsts, 0]

        offsets = context_offsets(self.layout)
        is_known = offsets < lengths[:, None]
        context = points_at(self.x, self.y, firsts[:, None] - (1 + offsets) * is_known, is_known, origins)
        # Zeros before a launch show neither a level nor a spread. Measured against them, the first sale would teach the
        # network to multiply every sparse series' noise by hundreds.
        is_idle = ((context.y == torch.from_numpy(self.layout.zeros)) | ~context.mask).all(1, keepdim=True)
        context = context._replace(mask=context.mask & ~(is_idle & (context.mask.sum(1, keepdim=True) > 1)))
        horizon = self.layout.horizon
        leads = np.sort(rng.random((count, horizon)).argsort(1)[:, :_MOST_TARGETS], 1)
        leads[:, 0] *= leads[:, 0] < self.after[firsts]
        is_there = leads < self.after[firsts, None]
        target = points_at(self.x, self.y, firsts[:, None] + leads * is_there, is_there, origins)

        labels = len(self.layout.label_sizes)
        chance = np.where(is_short, _UNKNOWN_LABELS_IF_SHORT, _UNKNOWN_LABELS)
        is_shown = torch.from_numpy(rng.random((count, 1, labels)) >= chance[:, None, None])
        for points in (context, target):
            points.x[..., points.x.shape[-1] - labels :] *= is_shown
        return Tasks(context, target)
