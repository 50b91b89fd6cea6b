"""The joint log-likelihood of a task's targets, by the chain rule."""

import torch
from torch import Tensor

from renyinp.method.distributions import NeuralProcess, Warp
from renyinp.method.streams import generator
from renyinp.method.tasks import Points, Tasks
from renyinp.training.particles import run_network
from renyinp.training.paths import blocks
from renyinp.training.scores.metrics import marginal_ll
from renyinp.training.scores.task_particles import task_batches


def autoregressive_lls(
    network: NeuralProcess, tasks: Tasks, particles: int, seed: int, warp: Warp | None = None
) -> Tensor:
    """For each task, the mean over targets of log p(y_n | the context and the targets before n)."""
    noise_generator = generator(seed, "test", 2)
    scores = []
    for _, (context, target) in task_batches(tasks):
        total = target.y.new_zeros(len(target.y))
        for block in blocks(target.slots):
            asked = Points(*(part[:, block] for part in target))
            noise = network.noise.draw(particles, len(total), asked.slots, noise_generator)
            likelihood = run_network(network, context.join(target.resized(block.start)), asked.query, noise)
            count = asked.present.sum(-1)
            total = total + (marginal_ll(likelihood, asked, warp) * count).where(count > 0, 0)
        scores.append(total / target.present.sum(-1))
    return torch.cat(scores)
