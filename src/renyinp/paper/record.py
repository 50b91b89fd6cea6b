"""A finished run's scores as one small JSON file. Folders of them from different machines add up."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from renyinp.errors import InputError
from renyinp.training.atomic import write_text
from renyinp.training.run import Run

RECORDS_FOLDER = "records"
FORMAT_VERSION = 1
DIGITS = 5
"""The decimals of a stored score."""


@dataclass(frozen=True)
class RunRecord:
    run: Run
    seconds: float
    hardware: str
    validation_ll: float | None
    diverged_at: int | None
    trials: dict[str, dict[str, float]] = field(default_factory=dict)
    """For each trial's name, the fields of `Scores`, `constant_ll` and `flat_line_ll`."""

    def value(self, score: str, trial: str) -> float | None:
        if self.diverged_at is not None:
            return None
        return getattr(self, score) if score in ("seconds", "validation_ll") else self.trials.get(trial, {}).get(score)

    def save(self, folder: Path) -> None:
        contents = {"format_version": FORMAT_VERSION, **vars(self), "run": self.run.model_dump(mode="json")}
        write_text(folder / f"{self.run.name}.json", json.dumps(contents, indent=1) + "\n")


def read_record(path: Path) -> RunRecord:
    try:
        contents = json.loads(path.read_bytes())
        version = contents.pop("format_version")
        if version <= FORMAT_VERSION:
            record = RunRecord(**contents | {"run": Run(**contents["run"])})
            numbers = [
                record.seconds,
                *(value for scores in record.trials.values() for value in scores.values()),
            ]
            if all(isinstance(number, int | float) for number in numbers):
                return record
            raise ValueError("a score is not a number")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged, or is not a run's record ({error}); remove it") from None
    raise InputError(f"{path} has format version {version}, newer than this renyinp reads; upgrade renyinp")


def read_records(folder: Path) -> list[RunRecord]:
    return [read_record(path) for path in sorted(folder.glob("*.json"))]
