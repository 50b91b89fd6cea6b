"""`bench`: timing renyinp beside other implementations on this machine."""

from collections.abc import Iterator, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from statistics import fmean

import pandas as pd
import torch

from renyinp.config import Run
from renyinp.data import TaskSource
from renyinp.data.gp import GPData
from renyinp.data.images import ImageData
from renyinp.devices import choose_device
from renyinp.errors import InputError, check_range
from renyinp.speed.contenders import OURS, TEXTBOOK, Contender, Ours, others
from renyinp.speed.gauges import Work, matmul_rate, peak_bytes, seconds, step_operations
from renyinp.training.feed import Batch
from renyinp.training.trainer import MAX_STACK

MODELS = ("np", "anp", "tnpd", "rtnp")
_WARM_UP, _GAUGED_STEPS, _COUNTED_STEPS = 3, 8, 32
_KNOWN, _ASKED = 30, 1000


def bench(
    models: str | Sequence[str] = MODELS,
    data: str = "rbf",
    *,
    stack: int = 1,
    steps: int = 64,
    rounds: int = 4,
    device: str = "auto",
    data_dir: str | PathLike[str] | None = None,
) -> pd.DataFrame:
    """Time training steps, evaluation and prediction, at the default settings of `train`.

    The implementations take turns for `rounds` rounds of `steps` steps. Ours trains `stack` seeds at once.
    There is a row for each `model`, `work` and `implementation`, with `ms` for each run, `speedup` over the
    textbook with its `least` and `most` over the rounds, `peak_mb` of tensors, and for our training the
    `matmul_share` of this machine's measured rate.
    """
    for name, value, most in (("stack", stack, MAX_STACK), ("steps", steps, 100_000), ("rounds", rounds, 100)):
        check_range(name, value, 1, most)
    where, folder = choose_device(device), None if data_dir is None else Path(data_dir)
    runs = [Run(model=model, data=data) for model in ([models] if isinstance(models, str) else models)]
    if not runs or not isinstance(runs[0].data, GPData | ImageData):
        raise InputError("bench needs a model, and GP data or images, such as rbf or mnist")
    source = runs[0].data.located(folder).source("train", folder)
    rows: list[dict] = []
    with torch.random.fork_rng(devices=[where] if where.type == "cuda" else []):
        torch.manual_seed(0)
        for run in runs:
            rows += _measure(run, source, stack, steps, rounds, where)
    return pd.DataFrame(rows)


def _measure(run: Run, source: TaskSource, stack: int, steps: int, rounds: int, device: torch.device) -> Iterator[dict]:
    ours = Ours(run.sweep(seeds=stack), source, device)
    contenders: dict[str, Contender] = {OURS: ours, **others(run, source, device)}
    x, y, asked = (
        torch.rand(count, width)
        for count, width in zip((_KNOWN, _KNOWN, _ASKED), (*run.data.shape, run.data.shape[0]), strict=True)
    )
    tasks = 2 * steps * run.training.batch_size
    for each in contenders.values():
        seconds(each.step, _WARM_UP, device)
    # Tasks are made a block of steps at a time. Starting at a new block puts that cost inside the timing.
    feed = ours.stepper.feed
    ours.state.steps_done = first = next(iter(feed.feeds.values())).side ** 2
    jobs: dict[str, tuple[int, dict[str, Work]]] = {
        "train a step": (steps, {name: each.step for name, each in contenders.items()}),
        f"evaluate {tasks:,} tasks": (1, {name: partial(each.evaluate, tasks) for name, each in contenders.items()}),
        f"predict {_ASKED:,} points": (
            3,
            {name: partial(each.predict, x, y, asked) for name, each in contenders.items()},
        ),
    }
    for work, (times, calls) in jobs.items():
        training = work.startswith("train")
        if not training:
            peaks = {name: peak_bytes(call, 1) for name, call in calls.items()}
        turns, rates = [], []
        for _ in range(rounds):
            # A shared machine's speed drifts, so its rate is measured anew in each round.
            rates.append(matmul_rate(device) if training else 0)
            turns.append({name: seconds(call, times, device) for name, call in calls.items()})
        took = pd.DataFrame(turns)
        share = None
        if training:
            took[OURS] /= stack
            batches = [feed.batch(first + step) for step in range(min(steps * rounds, _COUNTED_STEPS))]
            # A CUDA graph hides its tensors, so memory is gauged on the step that it records.
            gauged = calls | {OURS: partial(ours.state.step, max(batches, key=_points))}
            peaks = {
                name: peak_bytes(call, 1 if name == OURS else min(steps, _GAUGED_STEPS))
                for name, call in gauged.items()
            }
            share = step_operations(run, batches) / fmean(took[OURS]) / fmean(rates)
        for name in calls:
            row = {"model": run.model.name, "work": work, "implementation": name, "ms": 1e3 * took[name].mean()}
            if TEXTBOOK in took:
                ratios = took[TEXTBOOK] / took[name]
                row |= {"speedup": took[TEXTBOOK].sum() / took[name].sum(), "least": ratios.min(), "most": ratios.max()}
            else:
                row |= dict.fromkeys(("speedup", "least", "most"))
            yield row | {"peak_mb": peaks[name] / 1e6, "matmul_share": share if name == OURS else None}


def _points(batch: Batch) -> int:
    return sum(points.slots for points in batch.tasks)
