"""What the bound is doing on some tasks: its particles' weights, and how much the posterior adds to the prior."""

import math
from typing import NamedTuple, cast

import torch
from jaxtyping import Float
from torch import Tensor

from renyinp.method.distributions import Gaussian, NeuralProcess
from renyinp.method.streams import generator
from renyinp.method.tasks import Tasks
from renyinp.training.devices import computing_in, device_of
from renyinp.training.run import Run
from renyinp.training.scores.task_particles import points_a_batch, task_batches

COLLAPSED_KL = 0.05
"""A latent has collapsed if the targets move it by fewer nats a task than this."""
COLLAPSED_SPREAD = 0.1
"""With draws from the prior, it has collapsed if the std of a task's log-likelihood over them is below this."""
_WIDE_SPREAD = 1.0
"""With a greater std of the log-weights, the particles clearly differ."""


class Weights(NamedTuple):
    """The log-weights of some tasks' particles, as the objective forms them. The tasks are in no fixed order."""

    log_weights: Float[Tensor, "particles tasks"]
    points: Float[Tensor, " tasks"]
    """How many points each task scores."""
    unit_kls: Float[Tensor, " units"] | None
    """The mean KL from posterior to prior of each latent unit, if both are diagonal Gaussians."""
    kl: float | None
    """The mean KL of a task, if the model has a posterior."""

    def in_groups(self, particles: int) -> Float[Tensor, "particles groups tasks"]:
        """The log-weights as that many particles at a time, with no draw used twice."""
        return self.log_weights.unfold(0, particles, particles).movedim(-1, 0)

    def ess(self, alpha: float, particles: int) -> float:
        """The mean effective sample size, 1 / Σ v², of the normalised weights v ∝ w^(1 − α)."""
        normalised = ((1 - alpha) * self.in_groups(particles)).softmax(0)
        return normalised.square().sum(0).reciprocal().mean().item()

    @property
    def spread(self) -> float:
        """The mean std of a task's log-weights."""
        return self.log_weights.std(0).mean().item() if len(self.log_weights) > 1 else math.nan


@torch.no_grad()
def weights_of(network: NeuralProcess, tasks: Tasks, particles: int, guided: bool, seed: int = 0) -> Weights:
    """Draw particles from the posterior if `guided`, and otherwise from the prior."""
    device = device_of(network)
    source = generator(seed, "validation", 3)
    log_weights, log_ratios, points, unit_kls = [], [], [], []
    for _, batch in task_batches(tasks.to(device), points_a_batch(device, particles)):
        scored = network.scored(batch)
        noise = network.noise.draw(particles, batch.size, scored.slots, source).to(device)
        guide = batch.target if guided or network.autoregressive else None
        with computing_in("float32", device):
            drawn = network(batch.context, scored.query, noise, guide)
            if network.gaussian_factors:
                prior, posterior, _ = network.factors(batch.context, scored.query, batch.target)
                unit_kls.append(cast(Gaussian, posterior).kl_to(cast(Gaussian, prior)))
        log_weights.append(drawn.joint_log_likelihood(scored) + drawn.log_ratio)
        log_ratios.append(drawn.log_ratio.expand_as(log_weights[-1]))
        points.append(scored.present.sum(-1))
    by_unit = torch.cat(unit_kls).double().mean(0).flatten().cpu() if unit_kls else None
    sampled_kl = -torch.cat(log_ratios, 1).mean().item() if guided and network.has_posterior else None
    kl = sampled_kl if by_unit is None else by_unit.sum().item()
    return Weights(torch.cat(log_weights, 1).double().cpu(), torch.cat(points).double().cpu(), by_unit, kl)


def collapse(kl: float | None, spread: float | None, run: Run) -> str | None:
    """If these figures show a latent that has collapsed, the evidence and what to try."""
    predict_alike = spread is not None and spread < COLLAPSED_SPREAD
    more = "a smaller α under renyi" if run.objective.guided else "a smaller α under renyi-ml"
    if not run.objective.guided or kl is None:
        return f"all the particles predict alike; try more steps, or {more}" if predict_alike else None
    if not kl < COLLAPSED_KL:
        return None
    evidence = f"the KL from posterior to prior is {max(0, kl):.3f} nats a task"
    if spread is not None and spread > _WIDE_SPREAD:
        cause = "so the decoder uses z as noise that the targets don't inform"
        return f"{evidence}, {cause}; try more steps, or a lower learning_rate in case the encoder's units have died"
    shared = "one encoder for both, " * getattr(run.model, "separate_posterior", False)
    return f"{evidence}, and the particles predict much alike; try {shared}more steps, or {more}"
