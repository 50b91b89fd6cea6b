"""Refusing a researcher's own network if training it would give wrong results."""

from collections.abc import Iterable

import torch
from torch import Tensor

from renyinp.errors import InputError
from renyinp.method.distributions import NeuralProcess
from renyinp.method.streams import generator, normal
from renyinp.method.tasks import Tasks, resize
from renyinp.training.run import Run

CHECKED_TASKS = 4
_PARTICLES = 2
_NUDGE = 0.05
"""A layer that starts at 0 would hide every fault before it, so the check moves each weight by about this much."""
_TOLERANCE = 1e-3
"""How far two outputs may differ, as a share of their size. Rounding stays far below it."""
_NEGLIGIBLE = 1e-4


@torch.no_grad()
def check_plug_in(run: Run, tasks: Tasks) -> None:
    """Raise an `InputError` unless a task's output depends only on its real points, the weights and the noise."""
    network = run.build().train()
    source = generator(0, "noise")
    for weight in network.parameters():
        weight.add_(normal(weight.shape, source), alpha=_NUDGE)
    tasks = tasks.cleaned().map(lambda part: resize(part, part.shape[-2] + 1))
    # One draw serves all of a task's points, so that it has the same noise however it is padded.
    noise = network.noise.draw(_PARTICLES, tasks.size, 1, source)

    buffers = [buffer.clone() for buffer in network.buffers()]
    with torch.random.fork_rng(devices=[]):
        together, again = (_outputs(run, network, tasks, noise) for _ in range(2))
    if not _agree(buffers, network.buffers()):
        fault = "keeps running statistics, which no saved or stacked run would have; use LayerNorm for BatchNorm"
    elif not _agree(together, again):
        fault = "draws random numbers of its own, as dropout does; ask for them through its `noise`"
    else:
        rows = [slice(task, task + 1) for task in range(tasks.size)]
        alone = [_outputs(run, network, tasks.select(row).trimmed(), noise[:, row]) for row in rows]
        if _agree(together, (torch.cat(parts, -1) for parts in zip(*alone, strict=True))):
            return
        fault = "lets padding or a batch's other tasks change a task's answer; leave out what the masks mark False"
    raise InputError(f"the model {run.model.name} {fault}")


def _outputs(run: Run, network: NeuralProcess, tasks: Tasks, noise: Tensor) -> list[Tensor]:
    """The likelihood's fields at the real points, and then the log-ratio, all with the tasks on the last axis."""
    scored = network.scored(tasks)
    noise = noise.expand(-1, -1, scored.slots if network.noise.per_point else 1, -1)
    likelihood, log_ratio = network(tasks.context, scored.query, noise, tasks.target if run.objective.guided else None)
    shape = scored.present.shape
    parts = [part.expand(*part.shape[:-3], *shape, -1).movedim(-1, 0)[..., scored.present] for part in likelihood]
    return [*parts, log_ratio.expand(_PARTICLES, tasks.size)]


def _agree(first: Iterable[Tensor], second: Iterable[Tensor]) -> bool:
    pairs = ((one.double(), other.double()) for one, other in zip(first, second, strict=True))
    return not any((one - other).norm() > _TOLERANCE * one.norm() + _NEGLIGIBLE for one, other in pairs)
