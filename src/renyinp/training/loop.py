"""The training loop of one stack. It yields its progress, and prints and writes nothing."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import torch

from renyinp.method.distributions import NeuralProcess
from renyinp.method.streams import DataSplit, generator
from renyinp.method.tasks import Tasks
from renyinp.training.data import DataConfig, TaskSource
from renyinp.training.feed import Feed
from renyinp.training.run import Run
from renyinp.training.schedule import learning_rate, validation_steps
from renyinp.training.scores.task_particles import validation_lls
from renyinp.training.scores.weights import weights_of
from renyinp.training.state import StackState

Sources = Callable[[DataConfig, DataSplit], TaskSource]
_REPORT_SECONDS = 0.2
_WEIGHED_TASKS = 128


class Progress(NamedTuple):
    """How far a job has come. The function given as `on_progress` receives one several times a second.

    - `runs`: The names of the runs that are training together or, for other work, one title such as "Predicting".
      A job may have several stages, and `runs` changes with each.
    - `step`, `steps`: How much of this stage is done, and how much there is.
    - `loss`, `validation_ll`: The training loss and the validation log-likelihood, as means over the runs.
      Each is NaN where there is none.
    - `by_run`: For the name of each run in training, its `loss` and, from its latest validation,
      the other figures of its history, such as `validation_ll`, `ess` and `kl`.
    """

    runs: tuple[str, ...]
    step: int
    steps: int
    loss: float
    validation_ll: float
    by_run: Mapping[str, Mapping[str, Any]] = {}


OnProgress = Callable[[Progress], None]


def counting(title: str, on_progress: OnProgress | None) -> Callable[[int, int], None] | None:
    """A function of (done, total) that reports the progress of a stage with no loss, under a title for the user."""
    if on_progress is None:
        return None
    return lambda done, total: on_progress(Progress((title,), done, total, math.nan, math.nan))


class Stepper:
    """Takes a stack's next step: its batch, its schedule, and the optimiser's work."""

    def __init__(self, state: StackState, sources: Sources) -> None:
        stack = state.stack
        self.state = state
        self.feed = Feed(stack.runs, [sources(run.data, "train") for run in stack.runs], stack.template, stack.device)
        steps = stack.runs[0].training.steps
        self._annealed = any(run.objective.alpha == "anneal" for run in stack.runs)
        self._set_alphas(state.steps_done, steps)
        self.captured = None
        # A network that vmap refuses is likely to read values, which no graph can replay.
        may_capture = stack.device.type == "cuda" and stack.template.capturable
        if may_capture and stack.takes_vmap(self.feed.batch(state.steps_done), state.step.alphas):
            # Only a GPU needs the compiler's modules, which are slow to import.
            from renyinp.training.capture import CapturedSteps, GraphRecorder

            self.captured = CapturedSteps(state.step, self.feed, state.steps_done, GraphRecorder(stack.device))

    def _set_alphas(self, done: int, steps: int) -> None:
        alphas = torch.tensor([run.objective.alpha_at(done, steps) for run in self.state.stack.runs])
        self.state.step.alphas.copy_(alphas, non_blocking=True)

    def __call__(self) -> None:
        step = self.state.step
        done = self.state.steps_done
        training = self.feed.training
        step.learning_rate.fill_(learning_rate(training, done))
        if self._annealed:
            self._set_alphas(done, training.steps)
        if self.captured:
            self.captured(done)
        else:
            step(self.feed.batch(done))
        self.state.steps_done += 1
        step.optimiser.between_steps(self.state.steps_done)


def advance(state: StackState, sources: Sources) -> Iterator[Progress]:
    """Train to the end. At every yield, `state` is whole and may be saved."""
    runs = state.stack.runs
    take_step = Stepper(state, sources)
    training = runs[0].training
    # Every run on a data set sees the same validation tasks, so their scores can be compared in pairs.
    held_out = {
        data: sources(data, "validation").sample(training.validation_tasks, generator(0, "validation"))
        for data in {run.data for run in runs}
    }
    due = validation_steps(training)

    yield _progress(state)
    reported = time.monotonic()
    while state.steps_done < training.steps and any(track.active for track in state.tracks):
        take_step()
        if state.steps_done in due or time.monotonic() - reported > _REPORT_SECONDS:
            _note_divergence(state)
            if state.steps_done in due:
                _validate(state, held_out)
            state.seconds += (time.monotonic() - reported) / len(runs)
            yield _progress(state)
            reported = time.monotonic()


def _note_divergence(state: StackState) -> None:
    for track, healthy_steps in zip(state.tracks, state.step.healthy_steps.tolist(), strict=True):
        if track.active and healthy_steps < state.steps_done:
            track.diverged_at = healthy_steps + 1


def _validate(state: StackState, held_out: dict[DataConfig, Tasks]) -> None:
    stack = state.stack
    losses = _mean_losses(state)
    for index, (run, track) in enumerate(zip(stack.runs, state.tracks, strict=True)):
        if not track.active:
            continue
        network = stack.network(index, stack.weights[index])
        score = validation_lls(network, held_out[run.data]).nanmean().item()
        alpha = run.objective.alpha_at(state.steps_done - 1, run.training.steps)
        figures = {
            "step": state.steps_done,
            "loss": losses[index],
            "validation_ll": score,
            "alpha": alpha,
            "learning_rate": learning_rate(run.training, state.steps_done - 1),
            **_latent_figures(run, network, held_out[run.data], alpha),
        }
        track.history.append({name: value if math.isfinite(value) else None for name, value in figures.items()})
        track.since_best += 1
        if score > track.best_ll:
            track.best_ll = score
            track.best_step = state.steps_done
            track.since_best = 0
            state.best_weights[index] = stack.weights[index]
        track.stopped = 0 < run.training.patience <= track.since_best
        if not track.best_step and (track.stopped or state.steps_done == run.training.steps):
            track.diverged_at = state.steps_done
    state.step.loss_sum.zero_()


def _latent_figures(run: Run, network: NeuralProcess, tasks: Tasks, alpha: float) -> dict[str, float]:
    """The figures that show what the latent does. A model without one has none, and nothing reads those of a fit."""
    if not network.noise.width or run.data.domain == "table":
        return {}
    particles = run.objective.particles
    weights = weights_of(network, tasks.select(slice(_WEIGHED_TASKS)), particles, run.objective.guided)
    kl = math.nan if weights.kl is None else weights.kl
    return {"ess": weights.ess(alpha, particles), "kl": kl, "log_weight_std": weights.spread}


def _mean_losses(state: StackState) -> list[float]:
    """The mean loss of each run since its last validation or, just after one, in the stretch before it."""
    losses = []
    for track, total in zip(state.tracks, state.step.loss_sum.tolist(), strict=True):
        last = track.history[-1] if track.history else {"step": 0, "loss": math.nan}
        steps = state.steps_done - last["step"]
        losses.append(total / steps if steps else last["loss"])
    return losses


def _progress(state: StackState) -> Progress:
    def mean(values: list[float | None]) -> float:
        known = [value for value, track in zip(values, state.tracks, strict=True) if track.active and value is not None]
        return sum(known) / len(known) if known else math.nan

    runs = state.stack.runs
    names = tuple(run.name for run in runs)
    latest = [
        {"validation_ll": None, **(track.history[-1] if track.history else {}), "loss": loss}
        for track, loss in zip(state.tracks, _mean_losses(state), strict=True)
    ]
    loss, score = (mean([each[name] for each in latest]) for name in ("loss", "validation_ll"))
    return Progress(names, state.steps_done, runs[0].training.steps, loss, score, dict(zip(names, latest, strict=True)))
