"""Finding the runs that have ended, anywhere under some folders."""

import json
from collections.abc import Iterable
from pathlib import Path

from renyinp.config import Run
from renyinp.errors import InputError, counted, notify
from renyinp.training.folder import HISTORY_FILE, OUTCOME_FILE
from renyinp.training.trainer import Result


def finished_runs(folders: Iterable[Path]) -> list[Result]:
    """Each run once. A folder may be one run's own, or hold any number."""
    found: dict[Run, Result] = {}
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"there is no folder {folder}")
        for path in sorted(folder.rglob(OUTCOME_FILE)):
            result = _result_at(path)
            found.setdefault(result.run, result)
        if unfinished := [path for path in folder.rglob(HISTORY_FILE) if not path.with_name(OUTCOME_FILE).exists()]:
            notify(f"left out {counted(len(unfinished), 'unfinished run')} in {folder}")
    return list(found.values())


def history_of(result: Result) -> list[dict]:
    """An entry for each validation."""
    path = result.folder / HISTORY_FILE
    try:
        return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []
    except ValueError:
        raise InputError(f"{path} is damaged; remove it to go on without that run's curve") from None


def _result_at(path: Path) -> Result:
    try:
        outcome = json.loads(path.read_bytes())
        ending = [outcome[key] for key in ("validation_ll", "diverged_at", "seconds", "hardware")]
        return Result(Run(**outcome["run"]), path.parent, *ending)
    except InputError as error:
        raise InputError(f"{path} needs code that isn't loaded (import it, or use --plugin): {error}") from None
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged, or is not the outcome of a run") from None
