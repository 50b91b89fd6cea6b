"""Running a network over tasks that a source has drawn."""

from collections.abc import Iterator

import torch
from torch import Tensor

from renyinp.distributions import Likelihood, LowRankGaussian, NeuralProcess
from renyinp.distributions.mixture import points_from
from renyinp.distributions.particles import marginals
from renyinp.experts.neural.batches import like_sized
from renyinp.experts.neural.particles import PARTICLES
from renyinp.metrics.scores import marginal_ll
from renyinp.streams import DataSplit, generator
from renyinp.tasks import Tasks

_POINTS_A_BATCH = 1024


def batch_places(tasks: Tasks) -> list[Tensor]:
    """The places of each batch's tasks.

    Every batch has as many tasks as the largest could. Noise is drawn a batch at a time, so another size would
    change every recorded score.
    """
    contexts, targets = (points.extent.cpu().numpy() for points in tasks)
    size = _POINTS_A_BATCH // max(1, int((contexts + targets).max()))
    return [torch.from_numpy(places) for places in like_sized(contexts, targets, lambda context, queries: size)]


def task_batches(tasks: Tasks) -> Iterator[tuple[Tensor, Tasks]]:
    """Trimmed batches, each with its tasks' places."""
    for places in batch_places(tasks):
        yield places, tasks.select(places).trimmed().cleaned()


def predict_batches(
    network: NeuralProcess,
    tasks: Tasks,
    particles: int,
    seed: int,
    split: DataSplit,
    *,
    with_context: bool = True,
) -> Iterator[tuple[Likelihood | LowRankGaussian, Tasks]]:
    """Prior particles at each batch's context and targets, or at its targets alone.

    The noise is drawn on the CPU, so that every device scores the same draws.
    """
    device = next(network.parameters()).device
    noise_generator = generator(seed, split, 1)
    for _, batch in task_batches(tasks):
        batch = batch.to(device)
        asked = batch.context.join(batch.target) if with_context else batch.target
        noise = network.noise.draw(particles, batch.size, asked.slots, noise_generator).to(device)
        with torch.no_grad():
            likelihood = network(batch.context, asked.query, noise).likelihood
        yield likelihood, batch


def validation_lls(network: NeuralProcess, tasks: Tasks) -> Tensor:
    """Each task's marginal target LL. The order and the noise are the same at every call."""
    with_context = not network.independent_queries
    particles = network.usual_particles or PARTICLES
    scores = []
    for likelihood, batch in predict_batches(network, tasks, particles, 0, "validation", with_context=with_context):
        start = batch.context.slots if with_context else 0
        scores.append(marginal_ll(points_from(marginals(likelihood), start), batch.target))
    return torch.cat(scores).double()
