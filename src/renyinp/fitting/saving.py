"""A fit into a file: it resumes if it was stopped, and changes nothing if it had finished."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path

import filelock

from renyinp.atomic import write_text
from renyinp.config import Run
from renyinp.errors import InputError
from renyinp.fitting.ensemble import Plan, train_ensemble
from renyinp.trained import MODEL_FILE, TrainedModel, load
from renyinp.training.folder import HISTORY_FILE
from renyinp.training.trainer import OnProgress


def model_path(out: str | PathLike[str]) -> Path:
    # Unlike `Path.is_dir`, this is False for a name that is too long, which is refused later with its reason.
    return Path(out) / MODEL_FILE if os.path.isdir(out) else Path(out)  # noqa: PTH112


def history_path(model: Path) -> Path:
    return model.with_name(f"{model.name}.{HISTORY_FILE}")


def fit_into(path: Path, plan: Plan, overwrite: bool, device: str, on_progress: OnProgress | None) -> TrainedModel:
    is_taken = path.exists() and not overwrite
    if is_taken:
        stored = _result_of(plan.candidates, path, device)
        # A model that won among other candidates may not win among these.
        if len(plan.candidates) == 1 or stored.details.candidates == plan.details.candidates:
            return stored
    work = path.with_name(f".{path.name}.training")
    work.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(work / ".lock", timeout=0):
            model, history = train_ensemble(plan, work, device, on_progress)
            if path.exists() and not overwrite:
                _result_of([model.run], path, device)
            write_text(history_path(path), history)
            model.save(path)
    except filelock.Timeout:
        raise InputError(f"another process is fitting {path}") from None
    except InputError:
        shutil.rmtree(work, ignore_errors=True)
        raise
    shutil.rmtree(work, ignore_errors=True)
    return model


def _result_of(runs: Sequence[Run], path: Path, device: str) -> TrainedModel:
    """The model at `path`, which must be the result of one of `runs`."""
    with suppress(InputError):
        stored = load(path, device=device)
        if _as_trained(stored.run) in map(_as_trained, runs):
            return stored
    raise InputError(f"{path} exists, and is not the result of this fit; choose another name, or give --overwrite")


def _as_trained(run: Run) -> Run:
    """`staggered_length` shapes only grids, and format 1 set it for fewer tables."""
    return run.replace(data=run.data.model_copy(update={"staggered_length": 0.0}))
