"""Scoring a trained model on test tasks."""

from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from renyinp.errors import InputError, check_range, notify
from renyinp.method.distributions import Likelihood, NeuralProcess, Warp
from renyinp.method.streams import generator
from renyinp.method.tasks import Points, Tasks
from renyinp.training.data import DataConfig, TaskSource
from renyinp.training.data.config import Data
from renyinp.training.data.table import TableData
from renyinp.training.data.units import Units
from renyinp.training.devices import device_of
from renyinp.training.particles import MAX_PARTICLES, PARTICLES, run_network
from renyinp.training.paths import blocks
from renyinp.training.scores import Scores, TaskScores, score_tasks, summarise
from renyinp.training.scores.kinds import NO_LIMITS, scores_by_output
from renyinp.training.scores.metrics import NOMINAL, joint_ll, marginal_ll
from renyinp.training.scores.task_particles import (
    MAX_TASKS,
    in_task_order,
    predict_batches,
    scores_in_task_order,
    task_batches,
)
from renyinp.training.trained_network import TrainedNetwork

DEFAULT_TASKS = 3000


def data_for(model: TrainedNetwork, data: Data | None, data_dir: str | PathLike[str] | None) -> DataConfig:
    """The data to test a model on: its own, or any other with the same numbers of inputs and outputs."""
    own = model.run.data
    chosen = own if data is None or isinstance(own, TableData) else DataConfig.parse(data)
    if chosen.shape[0] != own.shape[0] or (chosen.shape[1] != own.shape[1] and not model.network.portable):
        raise InputError(
            f"the model has {own.shape[0]} input(s) and {own.shape[1]} output(s), "
            f"but {chosen.name} has {chosen.shape[0]} and {chosen.shape[1]}"
        )
    if chosen.links != own.links:
        raise InputError(f"the outputs of {chosen.name} are of other kinds than those of {own.name}")
    return chosen.located(None if data_dir is None else Path(data_dir))


def notify_of_default_settings(own: DataConfig, data: Data | None) -> None:
    """Warn that naming a model's own data set gives its default settings, if training had others."""
    if isinstance(data, str) and data.lower() == own.name and changed_settings(own):
        notify(f"{data} has its default settings here; name no data to keep those of training")


def changed_settings(data: DataConfig) -> dict[str, Any]:
    """The data's settings that a user changed. The hash of the files that were found is not one."""
    return data.model_dump(exclude_defaults=True, exclude={"sample", "fingerprint"})


def held_out_tasks(source: TaskSource, count: int, seed: int = 0) -> Tasks:
    """Draw the test tasks. They are drawn on the CPU, so every model and device gets the same ones."""
    check_range("tasks", count, 2, MAX_TASKS)
    return source.sample(count, generator(seed, "test"))


def default_task_count(data: DataConfig, data_dir: Path | None) -> int:
    return max(2, min(DEFAULT_TASKS, data.test_tasks(data_dir)))


def score(
    model: TrainedNetwork,
    tasks: Tasks,
    particles: int = PARTICLES,
    seed: int = 0,
    *,
    exact: TaskScores | None = None,
    autoregressive: bool = False,
) -> Scores:
    """Score a model on tasks as its network sees them, beside any `exact` GP. The scores are in the user's units."""
    by_task = scores_by_task(model, tasks, particles, seed)
    if not autoregressive:
        return summarise(by_task, exact)
    return summarise(by_task, exact, autoregressive_lls(model.network, tasks, particles, seed, _warp(model, "cpu")))


def scores_by_task(model: TrainedNetwork, tasks: Tasks, particles: int, seed: int) -> TaskScores:
    """The scores of each task, in the order of the tasks, on the CPU."""
    check_range("particles", particles, 1, MAX_PARTICLES)
    warp = _warp(model, device_of(model.network))
    units = model.run.data.units
    errors = partial(_errors_by_kind, units) if units.links else None
    batches = predict_batches(model.network, tasks, particles, seed, "test")
    scores = scores_in_task_order([(at, score_tasks(found, batch, warp, errors)) for at, found, batch in batches])
    if not model.network.autoregressive:
        return scores
    guided = list(predict_batches(model.network, tasks, particles, seed, "test", with_context=False, guided=True))
    by_chain_rule = [joint_ll(found, batch.target, warp) for _, found, batch in guided]
    return scores._replace(joint_ll=in_task_order([at for at, _, _ in guided], by_chain_rule))


def autoregressive_lls(
    network: NeuralProcess, tasks: Tasks, particles: int, seed: int, warp: Warp | None = None
) -> Tensor:
    """For each task, the mean over targets of log p(y_n | the context and the targets before n)."""
    noise_generator = generator(seed, "test", 2)
    all_places, scores = [], []
    for places, (context, target) in task_batches(tasks):
        total = target.y.new_zeros(len(target.y))
        for block in blocks(target.slots):
            asked = Points(*(part[:, block] for part in target))
            noise = network.noise.draw(particles, len(total), asked.slots, noise_generator)
            likelihood = run_network(network, context.join(target.resized(block.start)), asked.query, noise)
            count = asked.present.sum(-1)
            total = total + (marginal_ll(likelihood, asked, warp) * count).where(count > 0, 0)
        scores.append(total / target.present.sum(-1))
        all_places.append(places)
    return in_task_order(all_places, scores)


def _warp(model: TrainedNetwork, device: torch.device | str) -> Warp | None:
    data = model.run.data
    return data.units.y.warp(device) if isinstance(data, TableData) or data.links else None


def _errors_by_kind(units: Units, likelihood: Likelihood, target: Points) -> dict[str, tuple[Tensor, Tensor]]:
    """The CRPS, squared error and coverage of counts, levels and censored values. The last have only a coverage."""
    (x, y, mask), sides = units.restored(target)
    scores = scores_by_output(units.predictive(likelihood, x), y, sides, mask, [NO_LIMITS] * units.outputs, [NOMINAL])
    return {name: scores[name] for name in ("crps", "squared_error")} | {"coverage": scores[f"within_{NOMINAL}"]}
