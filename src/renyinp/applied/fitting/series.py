"""Splitting a table's series into tasks, as they will be met in use."""

from dataclasses import dataclass

import torch
from torch import Tensor

from renyinp.method.tasks import Tasks
from renyinp.training.data.bank import BankSource, distinct_positions, first_points
from renyinp.training.data.sizes import uniform_integers


@dataclass(frozen=True)
class SeriesSource(BankSource):
    """Short contexts are the likeliest, and the targets are as many of the other points as fit.

    Half of the forecasts start from a series' very first points, and half from any before a random cut.
    """

    def _draw(self, count: int, generator: torch.Generator) -> tuple[Tasks, Tensor]:
        functions = self._functions(count, generator)
        lengths = self.bank.lengths[functions]
        most = self.sizes.max_context
        slots = max(self.sizes.max_points - most, min(self.sizes.max_points, 16))
        size, kind = torch.rand(2, count, generator=generator, dtype=torch.float64)
        # log(M + 1) is uniform, but for a context of none, which gets a third of that share.
        context = (0.8 * ((lengths - 1).clamp(max=most) + 1).div(0.8).pow(size)).long()
        cut = context.where(kind < self.forecasts / 2, uniform_integers(context, lengths - 1, generator))
        forecast = kind < self.forecasts

        mixed = distinct_positions(lengths, most + slots, generator)
        others = mixed.gather(1, context[:, None] + torch.arange(slots))
        before = distinct_positions(cut, most, generator)
        after = cut[:, None] + distinct_positions(lengths - cut, slots, generator)
        known = first_points(self.bank, functions, before.where(forecast[:, None], mixed[:, :most]), context)
        hidden = first_points(
            self.bank, functions, after.where(forecast[:, None], others), lengths - cut.where(forecast, context)
        )
        return Tasks(known, hidden).cleaned(), functions
