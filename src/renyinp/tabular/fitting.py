"""Learning from a table."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

from renyinp.atomic import refuse_to_overwrite, write_text
from renyinp.checkpoint import MODEL_FILE, TrainedModel, load
from renyinp.config import Run
from renyinp.data import TaskSource
from renyinp.errors import InputError
from renyinp.models import DEFAULT_MODEL
from renyinp.records import as_settings
from renyinp.tabular.series import Table, as_list, read_series
from renyinp.tabular.sources import describe, training_sources, without_glitches
from renyinp.training.folder import HISTORY_FILE
from renyinp.training.trainer import OnProgress, Result, train_on

_OBJECTIVE = {"particles": 8}
_TRAINING = {
    "learning_rate": 1e-3,
    "clip_norm": 1.0,
    "validations": 30,
    "validation_tasks": 512,
    "patience": 10,
}

Settings = str | Mapping[str, Any]


def fit(
    table: Table,
    *,
    task: str,
    x: str | Sequence[str],
    y: str | Sequence[str],
    out: str | PathLike[str] | None = None,
    model: Settings = DEFAULT_MODEL,
    objective: Settings | None = None,
    alpha: float | str | Sequence[float | str] | None = None,
    particles: int | None = None,
    steps: int | None = None,
    training: Mapping[str, Any] | None = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    encoding: str = "utf-8",
    decimal: str | None = None,
    on_progress: OnProgress | None = None,
) -> TrainedModel:
    """Learn from a data frame or CSV file with a row for each observation of many related series.

    `task` names the column that tells the series apart, and `x` and `y` the inputs and outputs. A fifth
    of the series is held out, and the weights that predict it best are kept; with several values of
    `alpha`, so is the best α. With `out`, the model is saved there, and an interrupted fit resumes.
    `model`, `objective` and `training` take the settings of a `Run`.
    """
    inputs, outputs = as_list(x), as_list(y)
    series = without_glitches(read_series(table, task, inputs, outputs, encoding, decimal), outputs)
    data = describe(series, task, inputs, outputs)
    chosen = _OBJECTIVE | as_settings(objective or {}) | ({} if particles is None else {"particles": particles})
    budget = _TRAINING | dict(training or {}) | ({} if steps is None else {"steps": steps})
    alphas = [] if alpha is None else [alpha] if isinstance(alpha, str | int | float) else alpha
    objectives = [chosen | {"alpha": value} for value in alphas] or [chosen]
    runs = [Run(model=model, data=data, objective=each, training=budget, seed=seed) for each in objectives]
    sources = training_sources(series, data, seed)

    if out is None:
        with tempfile.TemporaryDirectory() as scratch:
            return load(_train_best(runs, sources, Path(scratch), device, on_progress).path, device=device)
    path = model_path(out)
    refuse_to_overwrite(path, table)
    path.parent.mkdir(parents=True, exist_ok=True)
    protected = path.exists() and not overwrite
    if protected:
        earlier = _made_by(path, runs, device)
        if len(runs) == 1:
            return earlier
    work = path.with_name(f".{path.name}.training")
    best = _train_best(runs, sources, work, device, on_progress)
    if protected:
        _made_by(path, [best.run], device)
    write_text(path.with_name(f"{path.name}.{HISTORY_FILE}"), (best.folder / HISTORY_FILE).read_text())
    best.load().save(path)
    shutil.rmtree(work, ignore_errors=True)
    return load(path, device=device)


def model_path(out: str | PathLike[str]) -> Path:
    return Path(out) / MODEL_FILE if Path(out).is_dir() else Path(out)


def _train_best(
    runs: list[Run], sources: dict[str, TaskSource], work: Path, device: str, on_progress: OnProgress | None
) -> Result:
    results = train_on(runs, lambda data, split: sources[split], work, device, on_progress)
    scored = {result.validation_ll: result for result in reversed(results) if result.validation_ll is not None}
    if not scored:
        shutil.rmtree(work, ignore_errors=True)
        raise InputError("training diverged, so there is no model")
    return scored[max(scored)]


def _made_by(path: Path, runs: list[Run], device: str) -> TrainedModel:
    """The model at `path`, which must be the result of one of `runs`."""
    with suppress(InputError):
        earlier = load(path, device=device)
        if earlier.run in runs:
            return earlier
    raise InputError(f"{path} exists, and is not the result of this fit; choose another name, or give --overwrite")
