"""How long the runs that are left will take, from a few small steps timed on this machine."""

import time
from collections.abc import Hashable
from typing import NamedTuple

import torch

from renyinp.method.streams import uniform
from renyinp.method.tasks import Points, Tasks
from renyinp.paper.runner import Runner
from renyinp.paper.setting import Trial
from renyinp.training.devices import choose_device
from renyinp.training.feed import TrainingBatch
from renyinp.training.folder import Folder
from renyinp.training.particles import PARTICLES
from renyinp.training.run import Run
from renyinp.training.schedule import validation_steps
from renyinp.training.stack import Stack

_TIMED_ROWS = {"cpu": 6000, "cuda": 200_000}
_FORWARD_SHARE = 1 / 3


class Pending(NamedTuple):
    run: Run
    steps: int
    seconds: float


class _Cost(NamedTuple):
    """The seconds of a step are `fixed + each · tasks`."""

    fixed: float
    each: float


def estimate_time(runner: Runner, left: dict[Run, list[Trial]]) -> list[Pending]:
    """The steps and seconds left for each run. Runs are timed alone, so for a GPU's stacks this is an upper bound."""
    device = choose_device(runner.device)
    folder = Folder(runner.out / "runs")
    checkpoints = folder.checkpoints()
    pending = []
    costs: dict[Hashable, _Cost] = {}
    for run, trials in left.items():
        kind = run.model, run.data.shape, run.data.sizes, run.objective.particles
        cost = costs[kind] = costs.get(kind) or _measure(run, device)
        training = run.training
        steps = 0 if folder.outcome(run) else training.steps - checkpoints.get(run.name, (0,))[0]
        validated = len(validation_steps(training)) * training.validation_tasks * steps / training.steps
        scored = validated + sum(runner.test_count(run, trial) for trial in trials)
        draws = PARTICLES / run.objective.particles if getattr(run.model, "noise", 1) else 1
        # The deterministic path doesn't grow with the draws, so few particles say little of many.
        scoring = scored * cost.each * _FORWARD_SHARE * min(draws, 3)
        pending.append(Pending(run, steps, steps * (cost.fixed + cost.each * training.batch_size) + scoring))
    return pending


def _measure(run: Run, device: torch.device) -> _Cost:
    sizes = run.data.sizes
    stack = Stack([run], device)
    context = (sizes.min_context + sizes.max_context) // 2
    targets = (sizes.min_targets + sizes.max_points - context) // 2
    rows = run.objective.particles * (context + targets)
    many = max(1, min(run.training.batch_size, _TIMED_ROWS[device.type] // rows))
    fixed = _seconds(stack, 1, 1, 1, 1)
    return _Cost(fixed, max(0, _seconds(stack, many, context, targets, run.objective.particles) - fixed) / many)


def _seconds(stack: Stack, count: int, context: int, targets: int, particles: int) -> float:
    (inputs, outputs) = stack.runs[0].data.shape
    generator = torch.Generator(stack.device).manual_seed(0)

    def points(slots: int) -> Points:
        values = uniform((1, count, slots, inputs + outputs), generator)
        return Points(values[..., :inputs], values[..., inputs:], values[..., inputs:] >= 0)

    network = stack.template
    noise = network.noise.draw(particles, count, targets + network.scores_context * context, generator)
    batch = TrainingBatch(Tasks(points(context), points(targets)), noise[None])
    times = []
    for _ in range(3):
        start = time.perf_counter()
        stack.losses_and_gradients(batch, noise.new_full((1,), 0.5))[1].sum().item()
        times.append(time.perf_counter() - start)
    return min(times)
