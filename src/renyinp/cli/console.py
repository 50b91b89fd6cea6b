"""Messages and progress, on stderr."""

import math
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING

from renyinp.errors import Notice, counted, printable

if TYPE_CHECKING:
    from renyinp.training.loop import Progress

_LOG_SECONDS = 10.0
_STEPS_TO_ESTIMATE = 2
"""The first steps include the setting up, so they say little of the time that is left."""
_RUN_NAME = re.compile(r"\S+-[0-9a-f]{10}")
"""A run's name ends in a hash. Anything else in `Progress.runs` is the title of a stage."""


def say(message: str) -> None:
    """Print a line on stderr, in which a user's text can't act on the terminal."""
    print(printable(message), file=sys.stderr)


def show_path(path: object) -> None:
    """Print a path on stdout: exactly for another program, and without control characters on a terminal."""
    print(printable(str(path)) if sys.stdout.isatty() else path, flush=True)


def show_warning(said: set[str]) -> Callable[..., None]:
    """A `warnings.showwarning` that prints each note once, with the command's flags in it."""

    def show(message: object, *where: object) -> None:
        text = message.args[0] if isinstance(message, Notice) else str(message)
        if text not in said:
            said.add(text)
            say(f"note: {text}")

    return show


@dataclass
class _Stage:
    """One count from 0 to its end, such as the training of a stack of networks."""

    title: str
    first_step: int
    last_step: int
    began: float = field(default_factory=time.monotonic)

    def status(self, progress: "Progress") -> str:
        """How far the stage has come. The scores are last, since a narrow terminal cuts the line short."""
        _, step, steps, loss, validation_ll, _ = progress
        has_steps = _is_training(progress) or not math.isnan(loss)
        parts = [f"step {step:,} of {steps:,}" if has_steps else f"{step / max(1, steps):.0%} done"]
        if self.first_step + _STEPS_TO_ESTIMATE < step < steps:
            seconds = (time.monotonic() - self.began) / (step - self.first_step) * (steps - step)
            parts.append(f"{timedelta(seconds=round(seconds))} left")
        mean = "mean " * (len(progress.runs) > 1)
        scores = {f"{mean}loss": loss, f"{mean}validation LL": validation_ll}
        return ", ".join(parts + [f"{name} {value:.3f}" for name, value in scores.items() if math.isfinite(value)])


def _is_training(progress: "Progress") -> bool:
    return bool(_RUN_NAME.fullmatch(progress.runs[0]))


def _new_stage(progress: "Progress", titles: Counter[str]) -> _Stage:
    """The stage that starts with this report. A title that `titles` has seen before gets a number."""
    title = f"Training {counted(len(progress.runs), 'network')}" if _is_training(progress) else progress.runs[0]
    titles[title] += 1
    if titles[title] > 1:
        title += f" ({'group' if _is_training(progress) else 'pass'} {titles[title]})"
    if progress.step:
        say(f"{title}: resuming from step {progress.step:,}")
    return _Stage(title, progress.step, progress.step)


@contextmanager
def progress_bar() -> Iterator[Callable[["Progress"], None]]:
    """An `on_progress` that draws a bar on a terminal. Elsewhere, as in a log, it prints a line every ten seconds."""
    from rich.console import Console
    from rich.progress import BarColumn, TextColumn
    from rich.progress import Progress as Bar

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn()
    bar = Bar(*columns, console=console, transient=True, redirect_stdout=False)
    row = bar.add_task("", visible=False)
    stages: dict[tuple[str, ...], _Stage] = {}
    titles: Counter[str] = Counter()
    logged = time.monotonic()

    def update(progress: "Progress") -> None:
        nonlocal logged
        if progress.runs not in stages or progress.step < stages[progress.runs].last_step:
            stages[progress.runs] = _new_stage(progress, titles)
        stage = stages[progress.runs]
        stage.last_step = progress.step
        line = f"{stage.title}: {stage.status(progress)}"
        bar.update(row, description=line, completed=progress.step, total=progress.steps, visible=True)
        is_end_of_training = progress.step == progress.steps and not math.isnan(progress.loss)
        if not console.is_terminal and (time.monotonic() - logged > _LOG_SECONDS or is_end_of_training):
            say(line)
            logged = time.monotonic()

    # Older versions of rich print a blank line when they stop, even if the bar is disabled.
    with bar if console.is_terminal else nullcontext():
        yield update
