"""A model and its baselines, each as a function from tasks in the user's units to a prediction of their targets."""

import math
from collections.abc import Callable
from functools import partial

import torch

from renyinp.checkpoint.baseline import Baseline
from renyinp.checkpoint.inference import prior_particles
from renyinp.data.units import Units
from renyinp.distributions import Gaussian, Likelihood, NeuralProcess, Predictive
from renyinp.tasks import Points, Query, Tasks

Method = Callable[[Tasks], Predictive]
MODEL, POOLED, OWN_GP, MEAN_CURVE = "model", "pooled GP", "GP per task", "mean curve"


def methods(
    network: NeuralProcess, units: Units, baseline: Baseline | None, seed: int, draws: int | None = None
) -> dict[str, Method]:
    chosen: dict[str, Method] = {MODEL: lambda tasks: units.y.predictive(particles(network, units, tasks, seed, draws))}
    if baseline is None:
        return chosen
    return chosen | {
        POOLED: partial(pooled, baseline, units),
        OWN_GP: partial(own_gp, Gaussian(baseline.shift, baseline.scale), units),
        MEAN_CURVE: lambda tasks: pooled(baseline, units, tasks._replace(context=tasks.context.resized(0))),
    }


def particles(network: NeuralProcess, units: Units, tasks: Tasks, seed: int, draws: int | None) -> Likelihood:
    context, query = encoded(units, tasks)
    return prior_particles(network, context._replace(y=units.y.standardise(context.y)).cleaned(), query, draws, seed)


def pooled(baseline: Baseline, units: Units, tasks: Tasks) -> Predictive:
    context, query = encoded(units, tasks)
    return Predictive(baseline(context, query.x))


def own_gp(population: Gaussian, units: Units, tasks: Tasks) -> Predictive:
    """A Matérn-3/2 GP for each task and output, about a level of its own that is drawn from the population's.

    A few points can't fix its length, size and noise, so these are the likeliest of a grid.
    """
    context, query = encoded(units, tasks)
    y, mask = ((context.y - population.mean) / population.std * context.mask).mT[..., None], context.mask.mT
    apart, across = torch.cdist(context.x, context.x)[:, None], torch.cdist(query.x, context.x)[:, None]

    def kernel(distance: torch.Tensor, length: torch.Tensor, size: torch.Tensor) -> torch.Tensor:
        scaled = math.sqrt(3) * distance / length
        return 1 + size**2 * (1 + scaled) * (-scaled).exp()

    def solved(length: torch.Tensor, size: torch.Tensor, noise: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        pairs = kernel(apart, length, size) * (mask[..., None] & mask[..., None, :])
        factor = torch.linalg.cholesky(pairs + (noise[..., 0] ** 2).where(mask, 1).diag_embed())
        return factor, torch.linalg.solve_triangular(factor, y, upper=False)

    axes = [0.25, 0.5, 1, 2, 4], [0.25, 0.5, 1, 2], [0.03, 0.1, 0.3, 0.7]
    grid = torch.cartesian_prod(*(torch.tensor(axis, dtype=y.dtype) for axis in axes))
    # A weak prior breaks the ties that one or two points leave.
    costs = (grid.log() - torch.tensor([1, 0.7, 0.2]).log()).square().sum(-1).div(2).view(-1, 1, 1) + torch.stack(
        [
            whitened.square().sum((-2, -1)) / 2 + factor.diagonal(dim1=-2, dim2=-1).log().sum(-1)
            for factor, whitened in (solved(*row.view(3, 1, 1)) for row in grid)
        ]
    )
    length, size, noise = grid[costs.argmin(0)].movedim(-1, 0)[..., None, None]
    factor, whitened = solved(length, size, noise)
    reach = torch.linalg.solve_triangular(factor, (kernel(across, length, size) * mask[..., None, :]).mT, upper=False)
    variance = (1 + size**2 + noise**2)[..., 0] - reach.square().sum(-2)
    return Predictive(Gaussian((reach * whitened).sum(-2).mT[None], variance.sqrt().mT[None]).affine(*population))


def encoded(units: Units, tasks: Tasks) -> tuple[Points, Query]:
    context, target = (points._replace(x=units.x.standardise(points.x)).cleaned() for points in tasks)
    return context, target.query
