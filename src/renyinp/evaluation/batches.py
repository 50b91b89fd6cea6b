"""Running a network over many tasks, in batches of like size."""

from collections.abc import Iterator

import torch
from torch import Tensor

from renyinp.checkpoint.inference import PARTICLES, points_from
from renyinp.distributions import Likelihood, NeuralProcess
from renyinp.metrics.scores import marginal_ll
from renyinp.streams import Split, generator
from renyinp.tasks import Tasks

_POINTS_A_BATCH = 1024


def like_sized(tasks: Tasks) -> Iterator[tuple[Tensor, Tasks]]:
    """Trimmed batches, each with its tasks' positions. Sorting by size leaves little padding."""
    context, target = tasks.context.extent, tasks.target.extent
    order = (context * (tasks.target.slots + 1) + target).argsort(stable=True)
    for index in order.split(max(1, _POINTS_A_BATCH // max(1, int((context + target).max())))):
        yield index, tasks.select(index).trimmed().cleaned()


def predict_batches(
    network: NeuralProcess,
    tasks: Tasks,
    particles: int,
    seed: int,
    split: Split,
    *,
    with_context: bool = True,
) -> Iterator[tuple[Likelihood, Tasks]]:
    """Prior particles at each batch's context and targets, or at its targets alone.

    The noise is drawn on the CPU, so that every device scores the same draws.
    """
    device = next(network.parameters()).device
    noise_generator = generator(seed, split, 1)
    for _, batch in like_sized(tasks):
        batch = batch.to(device)
        asked = batch.context.join(batch.target) if with_context else batch.target
        noise = network.noise.draw(particles, batch.size, asked.slots, noise_generator).to(device)
        with torch.no_grad():
            likelihood = network(batch.context, asked.query, noise).likelihood
        yield likelihood, batch


def validation_lls(network: NeuralProcess, tasks: Tasks) -> Tensor:
    """Each task's marginal target LL. The order and the noise are the same at every call."""
    with_context = not network.independent_queries
    scores = []
    for likelihood, batch in predict_batches(network, tasks, PARTICLES, 0, "validation", with_context=with_context):
        start = batch.context.slots if with_context else 0
        scores.append(marginal_ll(points_from(likelihood, start), batch.target))
    return torch.cat(scores).double()
