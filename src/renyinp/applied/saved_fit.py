"""A fit into a file: it resumes if it was stopped, and changes nothing if it had finished."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar, cast

from renyinp.applied.fitting.checkpoints import Checkpoints, working_folder
from renyinp.applied.models import TrainedModel, load
from renyinp.applied.models.base import Model
from renyinp.applied.models.files import any_model
from renyinp.applied.tables.fit.ensemble import Plan, train_ensemble
from renyinp.errors import InputError
from renyinp.training.atomic import write_text
from renyinp.training.data.table import TableData
from renyinp.training.folder import HISTORY_FILE
from renyinp.training.run import Run
from renyinp.training.trained_network import MODEL_FILE
from renyinp.training.trainer import OnProgress

_Fitted = TypeVar("_Fitted", bound=Model)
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
    if path.exists() and not overwrite:
        stored = _result_of(plan.candidates, path, device)
        if stored.details.tuning != (plan.horizon.tuning if plan.horizon else None):
            raise taken(path)
        plan = plan.with_data(stored.run.data)
        # A model that won among other candidates may not win among these.
        if len(plan.candidates) == 1 or stored.details.candidates == plan.details.candidates:
            return stored
    with working_folder(path) as work:
        model, history = train_ensemble(_as_begun(plan, work / _DATA_FILE), work, device, on_progress)
        if path.exists() and not overwrite:
            _result_of([model.run], path, device)
        write_text(history_path(path), history)
        model.save(path)
    return model


def saved_fit(
    path: Path | None,
    overwrite: bool,
    device: str,
    fit: Callable[[Checkpoints], _Fitted],
    is_its_result: Callable[[Model], bool],
) -> _Fitted:
    """For a fit that trains no network of a `Run`."""
    if path is None:
        return fit(Checkpoints())
    if path.exists() and not overwrite:
        with suppress(InputError):
            if is_its_result(stored := any_model(path, device)):
                return cast(_Fitted, stored)
        raise taken(path)
    with working_folder(path) as work:
        model = fit(Checkpoints(work))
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
