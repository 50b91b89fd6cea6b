"""`bench`: timing renyinp beside other implementations on this machine."""

from collections.abc import Iterator, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import pandas as pd
import torch

from renyinp.errors import InputError, check_range
from renyinp.method.streams import in_default_modes
from renyinp.paper.speed.contenders import OURS, TEXTBOOK, Contender, Ours, others
from renyinp.paper.speed.gauges import Work, matmul_rate, peak_bytes, seconds, step_operations
from renyinp.training.data import TaskSource
from renyinp.training.data.gp import GPData
from renyinp.training.data.images import ImageData
from renyinp.training.devices import choose_device, entered
from renyinp.training.feed import TrainingBatch
from renyinp.training.run import Run
from renyinp.training.trainer import MAX_STACK

MODELS = ("np", "anp", "tnpd", "rtnp")
_WARM_UP = 3
_GAUGED_STEPS = 8
_COUNTED_STEPS = 32
_KNOWN = 30
_ASKED = 1000


@in_default_modes
def bench(
    models: str | Sequence[str] = MODELS,
    data: str = "rbf",
    *,
    stack: int = 1,
    steps: int = 64,
    rounds: int = 4,
    precision: str = "float32",
    device: str = "auto",
    data_dir: str | PathLike[str] | None = None,
) -> pd.DataFrame:
    """Time training, evaluation and prediction beside a textbook implementation, at the default settings of `train`.

    The result has a row for each `model`, kind of `work` and `implementation`. `ms` is the time for one run, and
    `peak_mb` the memory of its tensors. `speedup` is over the textbook, with its `least` and `most` over the rounds.
    `matmul_share` is the share of this machine's float32 rate of matrix products that our training reaches.
    Our prediction is a call of a module of `renyinp.nn`, on tensors, as the textbook's is.

    - `models`, `data`: The names of the models, and of a data set of Gaussian processes or images.
    - `stack`: How many seeds our implementation trains at once.
    - `steps`, `rounds`: The implementations take turns, for `rounds` rounds of `steps` training steps.
    - `precision`: "float32", "tf32" or "bfloat16", for our training on a GPU.
    - `device`, `data_dir`: As for `train`.
    """
    for name, value, most in (("stack", stack, MAX_STACK), ("steps", steps, 100_000), ("rounds", rounds, 100)):
        check_range(name, value, 1, most)
    where = choose_device(device)
    folder = None if data_dir is None else Path(data_dir)
    runs = [
        Run(model=model, data=data, training={"precision": precision})
        for model in ([models] if isinstance(models, str) else models)
    ]
    if not runs or not isinstance(runs[0].data, GPData | ImageData):
        raise InputError("bench needs a model, and GP data or images, such as rbf or mnist")
    source = runs[0].data.located(folder).source("train", folder)
    rows: list[dict] = []
    with entered(where), torch.random.fork_rng(devices=[where] if where.type == "cuda" else []):
        torch.manual_seed(0)
        for run in runs:
            rows += _measure(run, source, stack, steps, rounds, where)
    return pd.DataFrame(rows)


def _measure(run: Run, source: TaskSource, stack: int, steps: int, rounds: int, device: torch.device) -> Iterator[dict]:
    ours = Ours(run.sweep(seeds=stack), source, device)
    contenders: dict[str, Contender] = {OURS: ours, **others(run, source, device)}
    inputs, outputs = run.data.shape
    x = torch.rand(_KNOWN, inputs)
    y = torch.rand(_KNOWN, outputs)
    asked = torch.rand(_ASKED, inputs)
    tasks = 2 * steps * run.training.batch_size

    timings = {"train a step": _time_training(ours, contenders, steps, rounds, device)}
    evaluating: dict[str, Work] = {name: partial(each.evaluate, tasks) for name, each in contenders.items()}
    timings[f"evaluate {tasks:,} tasks"] = _time_calls(evaluating, 1, rounds, device)
    predicting: dict[str, Work] = {name: partial(each.predict, x, y, asked) for name, each in contenders.items()}
    timings[f"predict {_ASKED:,} points"] = _time_calls(predicting, 3, rounds, device)
    for work, timing in timings.items():
        for name in contenders:
            yield {"model": run.model.name, "work": work, "implementation": name, **timing.row(name)}


class _Timing(NamedTuple):
    took: pd.DataFrame
    """Seconds, with a row for each round and a column for each implementation."""
    peaks: dict[str, int]
    matmul_share: float | None = None

    def row(self, name: str) -> dict[str, float | None]:
        speedups: dict[str, float | None] = dict.fromkeys(("speedup", "least", "most"))
        if TEXTBOOK in self.took:
            own = self.took[name]
            textbook = self.took[TEXTBOOK]
            speedups = {
                "speedup": textbook.sum() / own.sum(),
                "least": min(textbook / own),
                "most": max(textbook / own),
            }
        share = self.matmul_share if name == OURS else None
        return {
            "ms": 1e3 * self.took[name].mean(),
            **speedups,
            "peak_mb": self.peaks[name] / 1e6,
            "matmul_share": share,
        }


def _time_calls(calls: dict[str, Work], times: int, rounds: int, device: torch.device) -> _Timing:
    peaks = {name: peak_bytes(call, 1) for name, call in calls.items()}
    turns = [{name: seconds(call, times, device) for name, call in calls.items()} for _ in range(rounds)]
    return _Timing(pd.DataFrame(turns), peaks)


def _time_training(
    ours: Ours, contenders: dict[str, Contender], steps: int, rounds: int, device: torch.device
) -> _Timing:
    for each in contenders.values():
        seconds(each.step, _WARM_UP, device)
    # Tasks are made a block of steps at a time. Starting at a new block puts that cost inside the timing.
    feed = ours.stepper.feed
    runs = ours.state.stack.runs
    ours.state.steps_done = first = feed.steps_a_block
    turns = []
    rates = []
    for _ in range(rounds):
        # A shared machine's speed drifts, so its rate is measured anew in each round.
        rates.append(matmul_rate(device))
        turns.append({name: seconds(each.step, steps, device) for name, each in contenders.items()})
    took = pd.DataFrame(turns)
    took[OURS] /= len(runs)

    batches = [feed.batch(first + step) for step in range(min(steps * rounds, _COUNTED_STEPS))]
    peaks = {
        name: peak_bytes(each.step, min(steps, _GAUGED_STEPS)) for name, each in contenders.items() if name != OURS
    }
    # A CUDA graph hides its tensors, so memory is gauged on the step that it records.
    peaks[OURS] = peak_bytes(partial(ours.state.step, max(batches, key=_points)), 1)
    return _Timing(took, peaks, step_operations(runs[0], batches) / fmean(took[OURS]) / fmean(rates))


def _points(batch: TrainingBatch) -> int:
    return sum(points.slots for points in batch.tasks)
