"""Finding the runs that have ended, anywhere under some folders."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol, TypeVar

from renyinp.errors import InputError, counted, notify
from renyinp.training.folder import HISTORY_FILE, OUTCOME_FILE
from renyinp.training.run import Run
from renyinp.training.trainer import FinishedRun


class Ended(Protocol):
    """A run that has ended: a `FinishedRun`, or the `RunRecord` of one."""

    @property
    def run(self) -> Run: ...

    @property
    def validation_ll(self) -> float | None: ...


AnyEnded = TypeVar("AnyEnded", bound=Ended)


def finished_runs(folders: Iterable[Path]) -> list[FinishedRun]:
    """The finished runs under some folders, each once. A folder may be one run's own, or hold any number."""
    found: list[FinishedRun] = []
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"there is no folder {folder}")
        found += map(_result_at, sorted(folder.rglob(OUTCOME_FILE)))
        if unfinished := [path for path in folder.rglob(HISTORY_FILE) if not path.with_name(OUTCOME_FILE).exists()]:
            notify(f"left out {counted(len(unfinished), 'unfinished run')} in {folder}")
    return each_once((result.folder.parent, result) for result in found)


def each_once(found: Iterable[tuple[Path, AnyEnded]]) -> list[AnyEnded]:
    """Drop repeated runs from pairs of a folder and a run, with a notice if a repeat has another result."""
    kept: dict[Run, tuple[Path, AnyEnded]] = {}
    conflicts: Counter[tuple[Path, Path]] = Counter()
    for folder, ended in found:
        first_folder, first = kept.setdefault(ended.run, (folder, ended))
        if ended is not first and ended.validation_ll != first.validation_ll:
            conflicts[folder, first_folder] += 1
    for (folder, first_folder), count in conflicts.items():
        notify(
            f"left out {counted(count, 'run')} in {folder}, since {first_folder} has the same settings and seeds with "
            "other results; to compare two versions of your code, make their difference a setting"
        )
    return [ended for _, ended in kept.values()]


def history_of(result: FinishedRun) -> list[dict]:
    """The run's learning curve, with an entry for each validation."""
    path = result.folder / HISTORY_FILE
    try:
        return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []
    except ValueError:
        raise InputError(f"{path} is damaged; remove it to go on without that run's curve") from None


def _result_at(path: Path) -> FinishedRun:
    try:
        outcome = json.loads(path.read_bytes())
        ending = [outcome[key] for key in ("validation_ll", "diverged_at", "seconds", "hardware")]
        return FinishedRun(Run(**outcome["run"]), path.parent, *ending)
    except InputError as error:
        raise InputError(f"{path} needs code that isn't loaded (import it, or use --plugin): {error}") from None
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged, or is not the outcome of a run") from None
