"""Running a network over tasks that a source has drawn."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from renyinp.method.distributions import Likelihood, LowRankGaussian, NeuralProcess, Noise
from renyinp.method.distributions.mixture import joined, points_from
from renyinp.method.distributions.particles import marginals
from renyinp.method.streams import DataSplit, generator
from renyinp.method.tasks import Tasks
from renyinp.training.devices import activation_budget, computing_in, device_of
from renyinp.training.particles import PARTICLES
from renyinp.training.scores.metrics import TaskScores, marginal_ll

MAX_TASKS = 200_000
CPU_POINTS = 1024
"""A batch of this many points stays in a CPU's cache."""
_BYTES_A_ROW = 2**13
"""Ample for what a network holds at once for one particle at one point."""
_POOL = 16_381
"""How many vectors of noise all the tasks share: a prime, so that no stride through them repeats early."""
_POINT_STRIDE = 127
"""The step through the pool between a task's points, which keeps their noise apart from the next hundred tasks'."""


def points_a_batch(device: torch.device, particles: int) -> int:
    """How many points to score at once. A GPU takes all that fit, since a kernel's launch outweighs a small batch."""
    if device.type != "cuda":
        return CPU_POINTS
    return max(CPU_POINTS, activation_budget(device) // (max(particles, PARTICLES) * _BYTES_A_ROW))


def task_batches(tasks: Tasks, points: int = CPU_POINTS) -> Iterator[tuple[Tensor, Tasks]]:
    """Batches of tasks of like size, with at most about `points` points. Each comes after the indices of its tasks."""
    contexts, targets = (side.extent.cpu().numpy() for side in tasks)
    size = max(1, points // max(1, int((contexts + targets).max())))
    order = np.lexsort([targets, contexts])
    for start in range(0, len(order), size):
        rows = order[start : start + size]
        places = torch.from_numpy(rows).to(tasks.context.x.device)
        context, target = tasks.select(places)
        yield places, Tasks(context.resized(contexts[rows].max()), target.resized(targets[rows].max())).cleaned()


def predict_batches(
    network: NeuralProcess,
    tasks: Tasks,
    particles: int,
    seed: int,
    split: DataSplit,
    *,
    with_context: bool = True,
    guided: bool = False,
) -> Iterator[tuple[Tensor, Likelihood | LowRankGaussian, Tasks]]:
    """For each batch: its indices, the prior particles at its targets (after its context, if asked), and its tasks."""
    device = device_of(network)
    for places, batch in task_batches(tasks.to(device), points_a_batch(device, particles)):
        asked = batch.context.join(batch.target) if with_context else batch.target
        # The context counts down from -1 and the targets up from 0, so padding moves no point's number.
        in_context = -1 - torch.arange(batch.context.slots if with_context else 0, device=device)
        numbers = torch.cat([in_context, torch.arange(batch.target.slots, device=device)])
        noise = _noise_at(_noise_pool(network.noise, seed, split, device), network.noise, particles, places, numbers)
        with torch.no_grad(), computing_in("float32", device):
            if with_context and not (network.independent_queries or network.is_queried_at_the_context):
                parts = noise.split([side.slots for side in batch], 2) if network.noise.per_point else (noise, noise)
                apart = (network(batch.context, side.query, part) for side, part in zip(batch, parts, strict=True))
                likelihood = _side_by_side(*(each.likelihood for each in apart))
            else:
                likelihood = network(batch.context, asked.query, noise, batch.target if guided else None).likelihood
        yield places, likelihood, batch


def _side_by_side(first: Any, second: Any) -> Likelihood | LowRankGaussian:
    """The answers to two queries that were asked apart, as one. Only the second keeps its covariance."""
    if isinstance(second, LowRankGaussian):
        first = LowRankGaussian(first.mean, first.std, first.mean.new_zeros(len(second.loadings), *first.mean.shape))
    return joined([first, second], -2)


def in_task_order(places: list[Tensor], values: list[Tensor]) -> Tensor:
    """One value for each task, on the CPU, from those of each batch."""
    return torch.cat(values)[torch.cat(places).argsort()].cpu()


def scores_in_task_order(by_batch: list[tuple[Tensor, TaskScores]]) -> TaskScores:
    places = [each for each, _ in by_batch]
    by_score = zip(*(scores for _, scores in by_batch), strict=True)
    return TaskScores(*(in_task_order(places, list(values)) for values in by_score))


def validation_lls(network: NeuralProcess, tasks: Tasks) -> Tensor:
    """The marginal target LL of each task. The noise is the same at every call."""
    with_context = network.is_queried_at_the_context
    particles = network.usual_particles or PARTICLES
    all_places, scores = [], []
    batches = predict_batches(network, tasks, particles, 0, "validation", with_context=with_context)
    for places, likelihood, batch in batches:
        start = batch.context.slots if with_context else 0
        all_places.append(places)
        scores.append(marginal_ll(points_from(marginals(likelihood), start), batch.target))
    return in_task_order(all_places, scores).double()


@lru_cache(maxsize=2)
def _noise_pool(noise: Noise, seed: int, split: DataSplit, device: torch.device) -> Tensor:
    """Vectors of a model's noise, as [vectors, width]. They are drawn on the CPU, so every device has the same."""
    with torch.inference_mode(False):
        return noise.draw(1, _POOL, 1, generator(seed, split, 1))[0, :, 0].to(device)


def _noise_at(pool: Tensor, noise: Noise, particles: int, places: Tensor, points: Tensor) -> Tensor:
    """Noise from the pool, chosen by task index, particle and point alone, so that batching changes no score."""
    particle = torch.arange(particles if noise.width else 1, device=pool.device)[:, None, None]
    point = points if noise.per_point else points.new_zeros(1)
    return torch.nn.functional.embedding(
        (particle + particles * (places[:, None] + _POINT_STRIDE * point)) % _POOL, pool
    )
