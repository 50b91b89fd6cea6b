"""A fit into a file: it resumes if it was stopped, and changes nothing if it had finished."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import filelock

from renyinp.atomic import write_text
from renyinp.config import Run
from renyinp.data.table import TableData
from renyinp.errors import InputError
from renyinp.fitting.ensemble import Plan, train_ensemble
from renyinp.fitting.horizons import HorizonPlan, tune_pretrained
from renyinp.trained import MODEL_FILE, TrainedModel, load
from renyinp.training.folder import HISTORY_FILE
from renyinp.training.trainer import OnProgress

_DATA_FILE = "table.json"
_COMPUTED: Any = {
    "scaling": {"x": True, "y": {"shift", "scale", "bends"}, "links": {"__all__": {"cuts"}}},
    "y_range": True,
    "staggered_length": True,
}
"""These follow from the table's numbers, but their last digits vary with the CPU, so they don't tell fits apart."""


def model_path(out: str | PathLike[str]) -> Path:
    # Unlike `Path.is_dir`, this is False for a name that is too long, which is refused later with its reason.
    return Path(out) / MODEL_FILE if os.path.isdir(out) else Path(out)  # noqa: PTH112


def history_path(model: Path) -> Path:
    return model.with_name(f"{model.name}.{HISTORY_FILE}")


def fit_into(path: Path, plan: Plan, overwrite: bool, device: str, on_progress: OnProgress | None) -> TrainedModel:
    is_taken = path.exists() and not overwrite
    if is_taken:
        stored = _result_of(plan.candidates, path, device)
        # Format 1 had no forecaster, so a model without one still counts unless a horizon was asked for.
        if (
            plan.horizon
            and (stored.details.tuning or plan.horizon.was_asked_for)
            and stored.details.tuning != plan.horizon.tuning
        ):
            raise taken(path)
        plan = plan.with_data(stored.run.data)
        # A model that won among other candidates may not win among these.
        if len(plan.candidates) == 1 or stored.details.candidates == plan.details.candidates:
            return stored
    work = path.with_name(f".{path.name}.training")
    work.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(work / ".lock", timeout=0):
            model, history = train_ensemble(_as_begun(plan, work / _DATA_FILE), work, device, on_progress)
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


def tune_into(
    path: Path, plan: HorizonPlan, overwrite: bool, device: str, on_progress: OnProgress | None
) -> TrainedModel:
    """This is so quick that a stopped one simply starts again."""
    if path.exists() and not overwrite:
        with suppress(InputError):
            stored = load(path, device=device)
            if (stored.details.columns, stored.details.tuning) == (plan.table.observations.schema, plan.tuning):
                return stored
        raise taken(path)
    model = tune_pretrained(plan, device, on_progress)
    model.save(path)
    return model


def _as_begun(plan: Plan, note: Path) -> Plan:
    """A fit that resumes keeps the units that it began with, since they are part of its runs' names."""
    with suppress(FileNotFoundError, ValueError):
        begun = TableData.model_validate_json(note.read_bytes())
        if begun.model_dump(exclude=_COMPUTED) == plan.gps.data.model_dump(exclude=_COMPUTED):
            return plan.with_data(begun)
    write_text(note, plan.gps.data.model_dump_json())
    return plan


def _result_of(runs: Sequence[Run], path: Path, device: str) -> TrainedModel:
    """The model at `path`, which must be the result of one of `runs`."""
    with suppress(InputError):
        stored = load(path, device=device)
        if _as_asked(stored.run) in map(_as_asked, runs):
            return stored
    raise taken(path)


def taken(path: Path) -> InputError:
    return InputError(f"{path} exists, and is not the result of this fit; choose another name, or give --overwrite")


def _as_asked(run: Run) -> tuple[dict, dict]:
    return run.model_dump(exclude={"data"}), run.data.model_dump(exclude=_COMPUTED)
