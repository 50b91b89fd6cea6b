"""Finding a cycle that a table's series share."""

import math

import torch
from torch import Tensor

from renyinp.method.streams import generator
from renyinp.training.data.bank import RaggedBank, distinct_positions, first_points

_SERIES = 32
_POINTS = 192
_FREQUENCIES = 2048
_LEAST_CYCLES = 2.5
"""Less its parabola, a random walk has a peak at about two cycles."""
_LEAST_SHARE = 0.15


def shared_frequency(bank: RaggedBank) -> Tensor:
    """The peak of the series' mean periodogram, in cycles a unit of the first input, or 0 if none stands out.

    Each series first loses its parabola. A peak must hold `_LEAST_SHARE` of the rest, beyond what noise would.
    """
    tasks = bank.lengths.argsort(descending=True, stable=True)[:_SERIES]
    tasks = tasks[bank.lengths[tasks] >= 12]
    if not len(tasks):
        return torch.zeros(())
    lengths = bank.lengths[tasks].clamp(max=_POINTS)
    positions = distinct_positions(bank.lengths[tasks], _POINTS, generator(0, "order"))
    x, y, mask = first_points(bank, tasks, positions, lengths)
    mask = mask.mT
    time = x[..., 0].double() - x[:, :1, 0]
    span = (time.amax(1) - time.amin(1)).median()
    gaps = bank.x[:, 0].diff()
    if span == 0 or (highest := 0.5 / gaps[gaps > 0].median()) * span < 2 * _LEAST_CYCLES:
        return torch.zeros(())

    design = (time / span)[:, None, :, None] ** torch.arange(3) * mask[..., None]
    values = y.mT.double().where(mask, 0)[..., None]
    rest = (values - design @ (torch.linalg.pinv(design) @ values))[..., 0]
    rest = rest / (rest.square().sum(-1, keepdim=True) * mask.sum(-1, keepdim=True) / 2 + 1e-12).sqrt()
    grid = (1 + torch.arange(_FREQUENCIES).float() / 6) / span
    grid = grid[grid <= highest]
    shares = torch.zeros_like(grid)
    for along, residuals in zip(time.float(), rest.float(), strict=True):
        angles = math.tau * along[:, None] * grid.float()
        shares += ((residuals @ angles.cos()).square() + (residuals @ angles.sin()).square()).mean(0) / len(tasks)
    peak = shares.argmax()
    chance = (2 / lengths.float()).mean() * (1 + math.log(len(grid)) / math.sqrt(len(tasks)))
    return grid[peak] * (grid[peak] * span >= _LEAST_CYCLES) * (shares[peak] - chance >= _LEAST_SHARE)
