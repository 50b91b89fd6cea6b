"""The joint log-likelihood of a task's targets, by the chain rule."""

import torch
from torch import Tensor

from renyinp.checkpoint.autoregression import blocks
from renyinp.checkpoint.inference import decode
from renyinp.distributions import NeuralProcess
from renyinp.evaluation.batches import like_sized
from renyinp.metrics.scores import marginal_ll
from renyinp.streams import generator
from renyinp.tasks import Points, Tasks


def autoregressive_lls(network: NeuralProcess, tasks: Tasks, particles: int, seed: int, log_scale: Tensor) -> Tensor:
    """For each task, the mean over targets of log p(y_n | the context and the targets before n).

    `log_scale` has the log of each output's unit, which changes a density.
    """
    noise_generator, scores = generator(seed, "test", 2), []
    for _, (context, target) in like_sized(tasks):
        total = -(target.mask * log_scale).sum((1, 2))
        for block in blocks(target.slots):
            asked = Points(*(part[:, block] for part in target))
            noise = network.noise.draw(particles, len(total), asked.slots, noise_generator)
            likelihood = decode(network, context.join(target.resized(block.start)), asked.query, noise)
            count = asked.present.sum(-1)
            total = total + (marginal_ll(likelihood, asked) * count).where(count > 0, 0)
        scores.append(total / target.present.sum(-1))
    return torch.cat(scores)
