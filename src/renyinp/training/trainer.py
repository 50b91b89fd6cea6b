"""Training a list of runs: grouping them into stacks, resuming, and saving."""

import time
import warnings
from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch

from renyinp.errors import InputError, Notice
from renyinp.method.streams import generator
from renyinp.training.atomic import check_output_folder
from renyinp.training.cluster import Cluster
from renyinp.training.devices import choose_device, entered
from renyinp.training.folder import Folder
from renyinp.training.loop import OnProgress, Sources, advance
from renyinp.training.run import Run
from renyinp.training.stack import Start, stack_key
from renyinp.training.state import StackState
from renyinp.training.tensorboard import logging_to_tensorboard, summary_writer
from renyinp.training.trained_network import MODEL_FILE

CHECKPOINT_SECONDS = 15.0
MAX_STACK = 32


@dataclass(frozen=True)
class FinishedRun:
    """How one run ended. A run that diverged has no model."""

    run: Run
    folder: Path
    validation_ll: float | None
    diverged_at: int | None
    seconds: float
    """The run's share of its stack's training time."""
    hardware: str

    @property
    def path(self) -> Path:
        return self.folder / MODEL_FILE

    @property
    def divergence(self) -> str:
        return f"{self.run.name} diverged at step {self.diverged_at}; try a lower learning_rate, or clip_norm"


def sources_in(data_dir: Path | None) -> Sources:
    where = data_dir and data_dir.absolute()
    return lambda data, split: data.source(split, where)


def train_on(
    runs: Sequence[Run],
    sources: Sources,
    folder: Folder,
    device: str,
    on_progress: OnProgress | None,
    start: Start = Run.build,
    cluster: Cluster | None = None,
) -> list[FinishedRun]:
    """Train the runs that `folder` lacks, on tasks from `sources`, and return how every run ended."""
    cluster = cluster or Cluster()
    cluster.check_device(device)
    if folder.tensorboard:
        summary_writer()
    check_output_folder(folder.path)
    folder.check_models(runs)
    stacks = plan(runs, folder)
    for stack in stacks:
        _check(stack[0], sources)
    # A worker may meet a stack that another, whose client has died, is still training.
    shared = replace(folder, path=folder.path.absolute(), patient=True) if cluster.is_used else folder
    cluster.run(partial(_train_locked, sources, shared, start), stacks, folder.path, device, on_progress)
    folder.tidy()
    results = [result for run in runs if (result := result_of(run, folder))]
    for result in results:
        if result.diverged_at is not None:
            warnings.warn(result.divergence, Notice, stacklevel=3)
    return results


def plan(runs: Sequence[Run], folder: Folder) -> list[list[Run]]:
    """The unfinished runs as stacks. Runs that were interrupted together go on together."""
    checkpoints = folder.checkpoints()
    groups: dict[Hashable, list[Run]] = defaultdict(list)
    for run in dict.fromkeys(runs):
        if folder.outcome(run) is None:
            groups[stack_key(run), checkpoints.get(run.name)].append(run)
    return [group[start : start + MAX_STACK] for group in groups.values() for start in range(0, len(group), MAX_STACK)]


def result_of(run: Run, folder: Folder) -> FinishedRun | None:
    outcome = folder.outcome(run)
    if outcome is None:
        return None
    return FinishedRun(
        run,
        folder.of(run),
        *(outcome[key] for key in ("validation_ll", "diverged_at", "seconds", "hardware")),
    )


def _check(run: Run, sources: Sources) -> None:
    """Fail before anything is written, and say what the user should know before they wait."""
    x, y, _ = sources(run.data, "train").sample(1, generator(0, "train")).target
    channels_an_output = 2 if run.data.links else 1
    if (found := (x.shape[-1], y.shape[-1] // channels_an_output)) != run.data.shape:
        raise InputError(f"the tasks of {run.data.name} have the shape {found}, but its `shape` is {run.data.shape}")
    if run.model.is_plug_in:
        from renyinp.training.contract import check_plug_in

        check_plug_in(run, sources(run.data, "train"))
    network = run.build()
    run.objective.check(network, run.model.name)
    for notice in run.objective.notices(network, run.model.name):
        warnings.warn(notice, Notice, stacklevel=4)


def _train_locked(
    sources: Sources, folder: Folder, start: Start, stack: list[Run], device_name: str, on_progress: OnProgress | None
) -> None:
    device = choose_device(device_name)
    with folder.locked(stack), entered(device):
        # Planned again under the lock, since another process may have worked on these runs meanwhile.
        for left in plan(stack, folder):
            _train_stack(left, sources, folder, device, on_progress, start)


def _train_stack(
    runs: list[Run],
    sources: Sources,
    folder: Folder,
    device: torch.device,
    on_progress: OnProgress | None,
    start: Start,
) -> None:
    state = StackState(runs, device, start)
    if found := folder.checkpoints().get(runs[0].name):
        state.restore(found[1])
    saved = time.monotonic()
    with logging_to_tensorboard(state, folder) if folder.tensorboard else nullcontext(lambda: None) as log:
        for progress in advance(state, sources):
            log()
            if time.monotonic() - saved >= CHECKPOINT_SECONDS:
                folder.save(state)
                saved = time.monotonic()
            if on_progress:
                on_progress(progress)
    folder.finish(state)
    folder.tidy()
