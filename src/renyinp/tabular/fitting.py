"""Learning from a table."""

import shutil
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import Any

import filelock
import numpy as np

from renyinp.atomic import refuse_to_overwrite, write_text
from renyinp.checkpoint import MODEL_FILE, TrainedModel, load, opened
from renyinp.config import Run
from renyinp.data.table import TableData
from renyinp.data.units import Bounds
from renyinp.devices import choose_device
from renyinp.errors import InputError, Notice, check_range
from renyinp.models import TABLE_MODEL
from renyinp.records import as_settings
from renyinp.tabular import pooling
from renyinp.tabular.assembling import assemble
from renyinp.tabular.describing import continued, describe, without_glitches
from renyinp.tabular.groundwork import Groundwork, with_warp
from renyinp.tabular.parsing import Names, Spelling, Table, as_list, read_series
from renyinp.tabular.reading import plain
from renyinp.tabular.sources import FOLDS, Folds
from renyinp.training.folder import HISTORY_FILE, Folder
from renyinp.training.trainer import OnProgress, train_on

_OBJECTIVE = {"particles": 4}
_TRAINING = {"learning_rate": 2e-3, "clip_norm": 1.0, "validations": 10, "validation_tasks": 192}
_LEAST_STEPS, _STEPS_A_SERIES = 400, 10

Settings = str | Mapping[str, Any]


def fit(
    table: Table,
    *,
    task: str | None = None,
    x: Names = (),
    y: Names = (),
    out: str | PathLike[str] | None = None,
    categories: Names = (),
    bounds: Mapping[str, Bounds] | Bounds | None = None,
    start: TrainedModel | str | PathLike[str] | None = None,
    model: Settings | None = None,
    members: int | None = None,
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
    dates: str | None = None,
    on_progress: OnProgress | None = None,
) -> TrainedModel:
    """Learn from a data frame or file with a row for each observation of many related series.

    `task` names the column that tells the series apart, and `x` and `y` the inputs and outputs. Inputs
    of text are categories, as are those named in `categories`. `bounds` maps an output to its least and
    greatest possible value, of which one may be None; a pair alone bounds every output. `start` is an earlier
    fit to go on from (the command's `--from`), and then the columns need not be named.

    The series are dealt into five folds, and each of `members` networks holds one out. Those choose when to
    stop, how wide the intervals are and, of several values of `alpha`, the best. The result's `held_out` has
    its scores on them. With `out`, the model is saved there, and an interrupted fit resumes.
    `model`, `objective` and `training` take the settings of a `Run`.
    """
    choose_device(device)
    path = None if out is None else model_path(out)
    if path is not None:
        refuse_to_overwrite(path, table, start)
    earlier = None if start is None else opened(start, "cpu")
    before = _earlier_table(earlier, task, as_list(x), as_list(y))
    if before:
        task, x, y = before.task, before.x, before.y
    if task is None or not as_list(x) or not as_list(y):
        raise InputError("name the table's columns with --task, --x and --y")
    if bounds is not None and not isinstance(bounds, Mapping):
        bounds = dict.fromkeys(as_list(y), bounds)
    spelling = Spelling(encoding, decimal, dates)
    series = read_series(table, task, as_list(x), as_list(y), spelling, categories=as_list(categories), like=before)
    series = without_glitches(series)
    data, folds = describe(series, bounds), Folds(series, seed)

    chosen = _OBJECTIVE | as_settings(objective or {}) | ({} if particles is None else {"particles": particles})
    usual = min(data.protocol.steps, _LEAST_STEPS + _STEPS_A_SERIES * len(series.usable()))
    budget = _TRAINING | {"steps": usual} | dict(training or {}) | ({} if steps is None else {"steps": steps})
    alphas = [] if alpha is None else [alpha] if isinstance(alpha, str | int | float) else alpha
    objectives = [chosen | {"alpha": value} for value in alphas] or [chosen]
    network = model or (earlier.run.model if earlier else {})
    runs = [Run(model=network, data=data, objective=each, training=budget, seed=seed) for each in objectives]
    if earlier and runs[0].model != earlier.run.model:
        raise InputError("a fit that goes on from another keeps its network; give no other model settings")
    members = (FOLDS if runs[0].model.name == TABLE_MODEL else 1) if members is None else members
    check_range("members", members, 1, FOLDS)

    # A quick trial of the network gets a quick GP too.
    gp_steps = min(pooling.STEPS, 3 * runs[0].training.steps)
    if earlier and before:
        if (seen := np.isin(series.digests(), earlier.seen)[series.task]).any():
            message = f"the earlier model was fitted to {series.listed(seen)}, so the intervals may be too narrow"
            warnings.warn(f"{message}, and the held-out scores too good", Notice, stacklevel=2)
        data = continued(data, before, earlier.run.digest)
    else:
        data = with_warp(data, series, gp_steps // 2, seed)
    data = data.replace(networks=min(members, len(folds)))
    runs, groundwork = [run.replace(data=data) for run in runs], Groundwork(data, folds, gp_steps, earlier)
    if path is not None:
        return _fit_into(path, runs, groundwork, overwrite, device, on_progress)
    with tempfile.TemporaryDirectory() as scratch:
        return _train_best(runs, groundwork, Path(scratch), device, on_progress)[0]


def model_path(out: str | PathLike[str]) -> Path:
    return Path(out) / MODEL_FILE if Path(out).is_dir() else Path(out)


def _earlier_table(earlier: TrainedModel | None, task: str | None, x: list[str], y: list[str]) -> TableData | None:
    if earlier is None:
        return None
    data = earlier.run.data
    if not isinstance(data, TableData) or earlier.baseline is None:
        raise InputError("a fit can go on only from a model that this version's fit made")
    if [*map(plain, [task or data.task, *(x or data.x), "", *(y or data.y)])] != [
        *map(plain, [data.task, *data.x, "", *data.y])
    ]:
        columns = f"task {data.task}, inputs {', '.join(data.x)} and outputs {', '.join(data.y)}"
        raise InputError(f"the earlier model has {columns}; name the same, in that order")
    return data


def _fit_into(
    path: Path, runs: list[Run], groundwork: Groundwork, overwrite: bool, device: str, on_progress: OnProgress | None
) -> TrainedModel:
    if path.exists() and not overwrite:
        earlier = _made_by(path, runs, device)
        if len(runs) == 1:
            return earlier
    work = path.with_name(f".{path.name}.training")
    work.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(work / ".lock", timeout=0):
            best, history = _train_best(runs, groundwork, work, device, on_progress)
            if path.exists() and not overwrite:
                _made_by(path, [best.run], device)
            write_text(path.with_name(f"{path.name}.{HISTORY_FILE}"), history)
            best.save(path)
    except filelock.Timeout:
        raise InputError(f"another process is fitting {path}") from None
    except InputError:
        shutil.rmtree(work, ignore_errors=True)
        raise
    shutil.rmtree(work, ignore_errors=True)
    return best


def _train_best(
    runs: list[Run], groundwork: Groundwork, work: Path, device: str, on_progress: OnProgress | None
) -> tuple[TrainedModel, str]:
    """Of the runs, the one whose members do best on their folds; and its first member's history."""
    data, folds = groundwork.data, groundwork.folds
    each = [
        run.replace(data=data.replace(fold=fold), seed=(run.seed + fold) % 2**63)
        for run in runs
        for fold in range(data.networks)
    ]
    results = train_on(each, folds.source, Folder(work), device, on_progress, groundwork.start)  # type: ignore[arg-type]
    teams = [results[first : first + data.networks] for first in range(0, len(results), data.networks)]
    teams = [team for team in teams if all(result.diverged_at is None for result in team)]
    if not teams:
        raise InputError("training diverged, so there is no model")
    best = max(teams, key=lambda team: fmean(result.validation_ll or 0 for result in team))
    model = assemble(
        [load(result.path, device=device) for result in best], groundwork.baseline, folds, groundwork.earlier
    )
    return model, (best[0].folder / HISTORY_FILE).read_text()


def _made_by(path: Path, runs: list[Run], device: str) -> TrainedModel:
    """The model at `path`, which must be the result of one of `runs`."""
    with suppress(InputError):
        earlier = load(path, device=device)
        if earlier.run in runs:
            return earlier
    raise InputError(f"{path} exists, and is not the result of this fit; choose another name, or give --overwrite")
