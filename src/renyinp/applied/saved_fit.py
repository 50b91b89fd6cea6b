"""A fit into a file: it resumes if it was stopped, and changes nothing if it had finished."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import filelock

from renyinp.applied.fitting.checkpoints import Checkpoints
from renyinp.applied.models.base import Model
from renyinp.applied.models.files import any_model
from renyinp.errors import InputError
from renyinp.training.folder import HISTORY_FILE
from renyinp.training.loop import OnProgress
from renyinp.training.trained_network import MODEL_FILE

_Fitted = TypeVar("_Fitted", bound=Model)


def model_path(out: str | PathLike[str]) -> Path:
    # Unlike `Path.is_dir`, this is False for a name that is too long, which is refused later with its reason.
    return Path(out) / MODEL_FILE if os.path.isdir(out) else Path(out)  # noqa: PTH112


def history_path(model: Path) -> Path:
    return model.with_name(f"{model.name}.{HISTORY_FILE}")


class Destination(NamedTuple):
    """Where a fit runs, reports and saves its model. A fit with no `path` leaves no file."""

    path: Path | None
    overwrite: bool
    device: str
    on_progress: OnProgress | None

    def stored(self, is_its_result: Callable[[Model], bool]) -> Any:
        """The model that this fit saved before, or None if the file may be written. Any other file is refused."""
        if self.path is None or self.overwrite or not self.path.exists():
            return None
        with suppress(InputError):
            if is_its_result(model := any_model(self.path, self.device)):
                return model
        raise InputError(
            f"{self.path} exists, and is not the result of this fit; choose another name, or give --overwrite"
        )

    def saved(self, fit: Callable[[Checkpoints], _Fitted]) -> _Fitted:
        """Run the fit from its checkpoints, and save its model."""
        if self.path is None:
            return fit(Checkpoints())
        with _working_folder(self.path) as work:
            model = fit(Checkpoints(work))
            model.save(self.path)
        return model


@contextmanager
def _working_folder(model: Path) -> Iterator[Path]:
    """A private, locked folder beside the model, for its checkpoints. The folder stays only if the fit is stopped."""
    work = model.with_name(f".{model.name}.training")
    work.mkdir(parents=True, exist_ok=True)
    # Checkpoints say as much of the data as the model does. Some file systems, such as FAT, refuse any mode.
    with suppress(PermissionError):
        work.chmod(0o700)
    try:
        with filelock.FileLock(work / ".lock", timeout=0):
            yield work
    except filelock.Timeout:
        raise InputError(f"another process is fitting {model}") from None
    except InputError:
        shutil.rmtree(work, ignore_errors=True)
        raise
    shutil.rmtree(work, ignore_errors=True)
