"""Fitting pooled GPs by the marginal likelihood of a table's series."""

import math
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter

import numpy as np
import torch
from torch import Tensor
from torch.func import functional_call

from renyinp.applied.gp.descent import Descent
from renyinp.applied.tables.networks.pooled import KNOTS, LEARNED, PooledGP
from renyinp.applied.tables.networks.pooled_kernel import RANK, PooledKernel
from renyinp.method.streams import generator, seeded_weights, uniform
from renyinp.method.tasks import Points
from renyinp.training.data.bank import RaggedBank, distinct_positions, first_points

STEPS = 300
_POINTS = 24
_VALUES_A_STEP = 24
_CHECKED_TASKS = 256
_CHECKS = 10
_LEAST_STEPS_A_CHECK = 10
_RATE = 0.05
_NOISE_OF_INTERVALS = 0.5
"""The starting noise for counts and levels. They are noisy, and each step says little of how much."""
_SEASON_SERIES = 32
_SEASON_POINTS = 192
_FREQUENCIES = 2048
_LEAST_CYCLES = 2.5
"""The fewest cycles of a season in a series. A random walk, less its parabola, has a peak at about two."""
_LEAST_SHARE = 0.15


def new_gps(count: int, bank: RaggedBank, flexible: bool, seed: int) -> list[PooledGP]:
    """Unfitted GPs, which know only where the bank's inputs lie, and the frequency of any season."""
    holds_intervals = bank.holds_intervals
    bank = bank.with_values()
    with seeded_weights(seed, 1):
        gps = [PooledGP(bank.x.shape[1], bank.y.shape[1], flexible) for _ in range(count)]
    along = bank.x[:, 0].double()
    task = torch.arange(len(bank.lengths)).repeat_interleave(bank.lengths)
    middles = along.new_zeros(len(bank.lengths)).index_add(0, task, along) / bank.lengths
    spread = (along - middles[task]).square().mean().sqrt().clamp(min=1e-4)
    values = {
        "knots": torch.from_numpy(np.quantile(np.unique(along.numpy()), np.linspace(0, 1, KNOTS + 1))),
        "spread": spread,
        "frequency": shared_frequency(bank) * spread,
        "low": bank.x.amin(0),
        "high": bank.x.amax(0),
    }
    for gp in gps:
        gp.load_state_dict(values, strict=False)
        if holds_intervals:
            gp.log_sizes.copy_(PooledKernel.starting_values(1, gp.outputs, noise=_NOISE_OF_INTERVALS)["log_sizes"])
    return gps


def shared_frequency(bank: RaggedBank) -> Tensor:
    """The peak of the series' mean periodogram, in cycles a unit of the first input, or 0 if none stands out.

    A fitted parabola is first taken from each series. A peak must explain `_LEAST_SHARE` more of the rest than noise.
    """
    tasks = bank.lengths.argsort(descending=True, stable=True)[:_SEASON_SERIES]
    tasks = tasks[bank.lengths[tasks] >= 12]
    if not len(tasks):
        return torch.zeros(())
    lengths = bank.lengths[tasks].clamp(max=_SEASON_POINTS)
    positions = distinct_positions(bank.lengths[tasks], _SEASON_POINTS, generator(0, "order"))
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


def fit_gps(
    gps: Sequence[PooledGP], bank: RaggedBank, fold: Tensor, steps: int, seed: int, strictness: Tensor | None = None
) -> None:
    """Fit GP number k to the series outside fold k. All stop at the step that is best on the folds left out.

    `strictness` has, for each output, how much more its prior favours a straight line and a level of the series' own.
    """
    values = {name: torch.stack([gp.get_buffer(name) for gp in gps]) for name, _ in gps[0].named_buffers()}
    held_out = fold == torch.arange(len(gps))[:, None]
    tasks, checked = _draw(bank, _CHECKED_TASKS, generator(seed, "validation"))

    def likelihoods(points: Points) -> Tensor:
        return torch.vmap(lambda own: functional_call(gps[0], own, (points,)))(values).sum(-1)

    def loss(batch: Tensor, points: Points) -> Tensor:
        fits = (likelihoods(points) * ~held_out[:, batch]).mean(-1) / (~held_out).double().mean(-1)
        prior = penalty(values) if strictness is None else penalty(values) + _strict_penalty(values, strictness)
        return (prior / (~held_out).sum(-1) - fits).sum()

    @torch.no_grad()
    def held_out_likelihood(at: int) -> float:
        own = {name: value[at] for name, value in values.items()}
        points = checked.map(itemgetter(held_out[at, tasks]))
        return functional_call(gps[0], own, (points,)).sum().item()

    best = -math.inf
    kept = {name: value.clone() for name, value in values.items()}
    for step in descend([values[name] for name in LEARNED], loss, bank, steps, seed):
        if step % max(_LEAST_STEPS_A_CHECK, steps // _CHECKS) == 0 or step == steps:
            score = sum(held_out_likelihood(at) for at in range(len(gps)))
            if score > best:
                best = score
                kept = {name: value.detach().clone() for name, value in values.items()}
    for at, gp in enumerate(gps):
        gp.load_state_dict({name: value[at] for name, value in kept.items()})


def penalty(values: dict[str, Tensor]) -> Tensor:
    """A standard normal prior on the weights, so that a few series get a simple mean and covariance."""
    return (values["last"].square().sum((-2, -1)) + values["first"].square().sum((-2, -1))) / 2


def _strict_penalty(values: dict[str, Tensor], strictness: Tensor) -> Tensor:
    outputs = len(strictness)
    heads = values["last"].square().sum(-2).unflatten(-1, (outputs, -1)).sum(-1)
    basis = values["last_bias"].unflatten(-1, (outputs, -1))[..., -RANK:].square().sum(-1)
    by_output = heads + values["slope"].square().sum(-2) / 3 + basis / 10
    return ((strictness * by_output).sum(-1) + strictness.min() * values["first"].square().sum((-2, -1))) / 2


def descend(
    weights: list[Tensor], loss: Callable[[Tensor, Points], Tensor], bank: RaggedBank, steps: int, seed: int
) -> Iterator[int]:
    """Minimise `loss`, and yield each step's number. `loss` is given a batch of series, and some of their points."""
    size = max(8, _VALUES_A_STEP * (1 + bank.holds_intervals) // bank.y.shape[1])
    tasks, points = _draw(bank, steps * size, generator(seed, "train"))

    def loss_at(step: int) -> Tensor:
        rows = slice(step * size, (step + 1) * size)
        return loss(tasks[rows], points.map(itemgetter(rows)))

    return Descent(weights, steps, _RATE, momentum=0.9).run(loss_at)


def _draw(bank: RaggedBank, count: int, source: torch.Generator) -> tuple[Tensor, Points]:
    """`count` series, each once before any comes again, and some of the points of each."""
    available = len(bank.lengths)
    tasks = uniform((-(-count // available), available), source).argsort(1).flatten()[:count]
    lengths = bank.lengths[tasks]
    slots = min(_POINTS, int(bank.lengths.max()))
    return tasks, first_points(bank, tasks, distinct_positions(lengths, slots, source), lengths).cleaned()
