"""The rules that every network must keep, as checks that a researcher can run on their own."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from renyinp.errors import InputError
from renyinp.method.distributions import Gaussian, LowRankGaussian, Mixture, NeuralProcess, Particles
from renyinp.method.distributions.particles import marginals
from renyinp.method.models import ModelConfig
from renyinp.method.objectives import Objective
from renyinp.method.streams import generator, in_default_modes, normal
from renyinp.method.tasks import Points, Query, Tasks, resize
from renyinp.training.data import TaskSource
from renyinp.training.module import Model
from renyinp.training.run import Part, Run

_CONTEXTS = (0, 3, 7, 5)
_TARGETS = (4, 2, 5, 5)
_PARTICLES = 2
_NUDGE = 0.05
"""A layer that starts at 0 would hide every fault before it, so the check moves each weight by about this much."""
_TOLERANCE = 1e-3
"""How far two outputs may differ, as a share of their size. Rounding stays far below it."""
_NEGLIGIBLE = 1e-4


@in_default_modes
def check(model: Part | type[ModelConfig] | Model, inputs: int = 1, outputs: int = 1) -> None:
    """Raise an `InputError` that lists every rule of a network that this model breaks.

    `model` is a `ModelConfig`, its class or its name, or a module of `renyinp.nn`, which has its own numbers of
    `inputs` and `outputs`. The tasks are random, ragged and partly missing, and one has no context.

    >>> check({"name": "np", "width": 8}, inputs=2)
    """
    kind = model if isinstance(model, type) else type(model)
    if issubclass(kind, NeuralProcess):
        raise InputError(f"check takes the ModelConfig whose build method returns your {kind.__name__}")
    if not isinstance(model, Model):
        with torch.random.fork_rng(devices=[]):
            model = Model(model.model_fields["name"].default if isinstance(model, type) else model, inputs, outputs)
    run = model.run
    source = generator(0, "validation")
    tasks = Tasks(*(_random_points(counts, *run.data.shape, source) for counts in (_CONTEXTS, _TARGETS)))
    probe = _Probe.of(run.build().train(), tasks, guided=True)
    # A network that breaks one of the first rules would break most others by that alone.
    faults = _first_fault(probe, [*_QUICK_RULES, _is_finite]) or [
        fault for rule in _FURTHER_RULES if (fault := rule(probe))
    ]
    _refuse(run, faults)


def check_plug_in(run: Run, source: TaskSource) -> None:
    """The quick part of `check`, on a run's own tasks: the rules without which training would be wrong."""
    tasks = source.sample(len(_CONTEXTS), generator(0, "train"))
    _refuse(run, _first_fault(_Probe.of(run.build().train(), tasks, run.objective.guided), _QUICK_RULES))


def _refuse(run: Run, faults: Sequence[str]) -> None:
    if faults:
        raise InputError(f"the model {run.model.name} {'. It also '.join(faults)}")


def _random_points(counts: Sequence[int], inputs: int, outputs: int, source: torch.Generator) -> Points:
    x, y = (normal((len(counts), max(counts), channels), source) for channels in (inputs, outputs))
    mask = (torch.arange(max(counts)) < torch.tensor(counts)[:, None])[..., None].repeat(1, 1, outputs)
    mask[-1, 1, 0] = False
    return Points(x, y, mask)


@dataclass(frozen=True)
class _Probe:
    """A network, some padded tasks, and one draw of noise for all of a task's points, however it is padded."""

    network: NeuralProcess
    tasks: Tasks
    noise: Tensor
    guided: bool

    @classmethod
    @torch.no_grad()
    def of(cls, network: NeuralProcess, tasks: Tasks, guided: bool) -> "_Probe":
        source = generator(0, "noise")
        for weight in network.parameters():
            weight.add_(normal(weight.shape, source), alpha=_NUDGE)
        padded = tasks.cleaned().map(lambda part: resize(part, part.shape[-2] + 1))
        return cls(network, padded, network.noise.draw(_PARTICLES, tasks.size, 1, source), guided)

    def noise_at(self, slots: int, rows: slice = slice(None)) -> Tensor:
        return self.noise[:, rows].expand(-1, -1, slots if self.network.noise.per_point else 1, -1)

    @torch.no_grad()
    def particles(self, context: Points, query: Query, guide: Points | None, rows: slice = slice(None)) -> Particles:
        return self.network(context, query, self.noise_at(query.slots, rows), guide)

    def outputs(self, tasks: Tasks, rows: slice = slice(None)) -> list[Tensor]:
        """The likelihood's fields at the scored points, and then the log-ratio, all with the tasks on the last axis."""
        scored = self.network.scored(tasks)
        likelihood, log_ratio = self.particles(tasks.context, scored.query, tasks.target if self.guided else None, rows)
        shape = scored.present.shape
        fields = marginals(likelihood)
        parts = [part.expand(*part.shape[:-3], *shape, -1).movedim(-1, 0)[..., scored.present] for part in fields]
        return [*parts, log_ratio.expand(_PARTICLES, tasks.size)]

    def at_targets(self, context: Points, guide: Points | None = None) -> list[Tensor]:
        target = self.tasks.target
        likelihood, log_ratio = self.particles(context, target.query, guide)
        return [likelihood.mean[:, target.present], likelihood.std[:, target.present], log_ratio]


def _agree(first: Iterable[Tensor], second: Iterable[Tensor]) -> bool:
    pairs = ((one.double(), other.double()) for one, other in zip(first, second, strict=True))
    return not any((one - other).norm() > _TOLERANCE * one.norm() + _NEGLIGIBLE for one, other in pairs)


def _first_fault(probe: _Probe, rules: "Sequence[_Rule]") -> list[str]:
    with torch.random.fork_rng(devices=[]):
        return next(([fault] for rule in rules if (fault := rule(probe))), [])


@torch.no_grad()
def _has_sound_factors(probe: _Probe) -> str | None:
    """The rules of a network that defines `factors` alone. The labels may reach its answer only through z."""
    if type(probe.network).forward is not NeuralProcess.forward:
        return None
    context, target = probe.tasks
    relabelled = target._replace(y=target.y + 1).cleaned()
    first, second = (probe.network.factors(context, target.query, guide) for guide in (target, relabelled))
    wanted = [probe.tasks.size, probe.network.noise.width]
    for latent in (first.prior, first.posterior):
        if isinstance(latent, Gaussian) and list(latent.mean.shape) != wanted:
            return f"has a latent of the shape {list(latent.mean.shape)}, and not [tasks, noise.width], here {wanted}"
    before, after = (each.decode(each.prior.draw(probe.noise[:, :, 0])) for each in (first, second))
    if not isinstance(before, Gaussian | Mixture | LowRankGaussian):
        return f"decodes to a {type(before).__name__}, and not to a Gaussian or another likelihood of renyinp.extend"
    if not all(map(torch.equal, before, after)):
        return "lets the targets' values reach its prior or its decoder, so training would learn to copy them"
    return None


def _returns_particles(probe: _Probe) -> str | None:
    context, target = probe.tasks
    found = probe.particles(context, target.query, None)
    if not isinstance(found, Particles):
        return f"returns a {type(found).__name__}, and not Particles"
    shape = found.likelihood.mean.shape
    if len(shape) != 4 or shape[1:3] != target.present.shape:
        return f"gives a mean of the shape {list(shape)}, and not [particles, tasks, points, outputs]"
    if found.log_ratio.any():
        return "has a log_ratio that is not 0 without a guide, where it must draw from its prior"
    return None


def _is_pure(probe: _Probe) -> str | None:
    buffers = [buffer.clone() for buffer in probe.network.buffers()]
    once, again = (probe.outputs(probe.tasks) for _ in range(2))
    if not _agree(buffers, probe.network.buffers()):
        return "keeps running statistics, which no saved or stacked run would have; use LayerNorm for BatchNorm"
    if not _agree(once, again):
        return "draws random numbers of its own, as dropout does; ask for them through its `noise`"
    return None


def _answers_each_task_alone(probe: _Probe) -> str | None:
    rows = [slice(task, task + 1) for task in range(probe.tasks.size)]
    alone = [probe.outputs(probe.tasks.select(row).trimmed(), row) for row in rows]
    if _agree(probe.outputs(probe.tasks), (torch.cat(parts, -1) for parts in zip(*alone, strict=True))):
        return None
    return "lets padding or a batch's other tasks change a task's answer; leave out what the masks mark False"


def _declares_its_posterior(probe: _Probe) -> str | None:
    context, target = probe.tasks
    # By the chain rule a target may read those before it, so there only each task's last one is changed.
    is_last = torch.arange(1, target.slots + 1) == target.extent[:, None]
    relabelled = target._replace(y=target.y + (is_last[..., None] | (not probe.network.autoregressive))).cleaned()
    before, after = (probe.at_targets(context, guide) for guide in (target, relabelled))
    reads_labels = not all(map(torch.equal, before, after))
    if reads_labels and not probe.network.has_posterior:
        return "reads the targets' values through its guide; set has_posterior, and return the log_ratio"
    if reads_labels and not after[-1].any():
        return "reads the targets' values but returns a log_ratio of 0, so training would learn to copy them"
    return "sets has_posterior, but never reads its guide" if probe.network.has_posterior and not reads_labels else None


def _is_finite(probe: _Probe) -> str | None:
    mean, std, _ = probe.at_targets(probe.tasks.context)
    if not (mean.isfinite().all() and std.isfinite().all() and (std > 0).all()):
        return "gives a mean or a std that is not finite, or a std of 0 or less; mind a task with no context"
    network = copy.deepcopy(probe.network)
    objective = Objective.parse("renyi")
    noise = probe.noise_at(network.scored(probe.tasks).slots)
    objective.loss(network, probe.tasks, noise, torch.tensor(objective.alpha)).backward()
    gradient = torch.cat([weight.grad.flatten() for weight in network.parameters() if weight.grad is not None])
    return None if gradient.isfinite().all() and gradient.any() else "has a gradient that is not finite, or is all 0"


def _reads_the_context_as_a_set(probe: _Probe) -> str | None:
    context, target = probe.tasks
    reversed_context = context.map(lambda part: part.flip(1))
    if not all(_agree(*(probe.at_targets(c, guide) for c in (context, reversed_context))) for guide in (None, target)):
        return "depends on the order of the context"
    moved = context._replace(y=context.y + 1).cleaned()
    return "ignores the context's values" if all(map(torch.equal, *map(probe.at_targets, (context, moved)))) else None


def _declares_dependent_queries(probe: _Probe) -> str | None:
    context, target = probe.tasks
    among, alone = (probe.particles(context, asked.query, None).likelihood for asked in (target, target.resized(1)))
    if probe.network.independent_queries and not _agree(
        [among.mean[:, :, :1], among.std[:, :, :1]], [alone.mean, alone.std]
    ):
        return "lets one query change another's answer; set independent_queries to False"
    return None


_Rule = Callable[[_Probe], str | None]
_QUICK_RULES: tuple[_Rule, ...] = (_has_sound_factors, _returns_particles, _is_pure, _answers_each_task_alone)
_FURTHER_RULES: tuple[_Rule, ...] = (
    _declares_its_posterior,
    _reads_the_context_as_a_set,
    _declares_dependent_queries,
)
