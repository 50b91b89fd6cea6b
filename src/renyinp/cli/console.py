"""Messages and progress, on stderr."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from typing import TYPE_CHECKING

from renyinp.errors import Notice, printable

if TYPE_CHECKING:
    from renyinp.training.loop import Progress

_LOG_SECONDS = 10.0


def say(message: str) -> None:
    """One line, in which a user's text can't act on the terminal."""
    print(printable(message), file=sys.stderr)


def show_path(path: object) -> None:
    """On stdout: exact for another program, and harmless on a terminal."""
    print(printable(str(path)) if sys.stdout.isatty() else path, flush=True)


def show_warning(said: set[str]) -> Callable[..., None]:
    def show(message: object, *where: object) -> None:
        text = message.args[0] if isinstance(message, Notice) else str(message)
        if text not in said:
            said.add(text)
            say(f"note: {text}")

    return show


@contextmanager
def progress_bar() -> Iterator[Callable[["Progress"], None]]:
    """A bar on a terminal. Anywhere else, such as a log, a line every ten seconds."""
    from rich.console import Console
    from rich.progress import BarColumn, TextColumn
    from rich.progress import Progress as Bar

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TextColumn("{task.fields[status]}")
    console = Console(stderr=True)
    bar = Bar(*columns, console=console, transient=True, redirect_stdout=False)
    line = bar.add_task("", status="", visible=False)
    starts: dict[tuple[str, ...], tuple[int, float]] = {}
    logged = time.monotonic()

    def update(progress: "Progress") -> None:
        nonlocal logged
        now = time.monotonic()
        if progress.runs not in starts and progress.step:
            say(f"resuming {progress.runs[0]} from step {progress.step}")
        if progress.step == 0:
            starts.pop(progress.runs, None)
        first_step, began = starts.setdefault(progress.runs, (progress.step, now))
        status = _status(progress, (now - began) / max(1, progress.step - first_step))
        name = progress.runs[0] + f" +{len(progress.runs) - 1}" * (len(progress.runs) > 1)
        bar.update(line, description=name, completed=progress.step, total=progress.steps, status=status, visible=True)
        is_end_of_training = progress.step == progress.steps and not math.isnan(progress.loss)
        if not console.is_terminal and (now - logged > _LOG_SECONDS or is_end_of_training):
            say(f"{name}: {status}")
            logged = now

    # Older versions of rich print a blank line when they stop, even if the bar is disabled.
    with bar if console.is_terminal else nullcontext():
        yield update


def _status(progress: "Progress", seconds_a_step: float) -> str:
    loss, score = (f"{value:.3f}" if math.isfinite(value) else "-" for value in (progress.loss, progress.validation_ll))
    left = timedelta(seconds=round(seconds_a_step * (progress.steps - progress.step)))
    scores = "" if loss == score == "-" else f" loss {loss}, validation LL {score},"
    return f"{progress.step}/{progress.steps},{scores} {left} left"
