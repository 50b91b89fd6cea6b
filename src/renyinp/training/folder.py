"""The output folder: a subfolder for each run, and a checkpoint for each unfinished stack."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from renyinp.errors import InputError
from renyinp.training import storage
from renyinp.training.atomic import write_text
from renyinp.training.devices import describe_hardware
from renyinp.training.run import Run
from renyinp.training.state import KIND, StackState
from renyinp.training.trained_network import KIND as MODEL_KIND
from renyinp.training.trained_network import MODEL_FILE, TrainedNetwork

HISTORY_FILE = "history.jsonl"
OUTCOME_FILE = "run.json"
OUTCOME_VERSION = 1


@dataclass(frozen=True)
class Folder:
    path: Path
    patient: bool = False
    """Whether to wait for a run that another process holds, and not refuse it."""
    tensorboard: bool = False
    """Whether each run's history is logged for TensorBoard too."""

    def of(self, run: Run) -> Path:
        return self.path / run.name

    def outcome(self, run: Run) -> dict[str, Any] | None:
        """How a run ended, or None if it hasn't."""
        path = self.of(run) / OUTCOME_FILE
        if not path.exists():
            return None
        try:
            outcome = json.loads(path.read_bytes())
            stored = outcome["run"]
            diverged = outcome["diverged_at"] is not None
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is damaged; remove its folder to train that run again") from None
        if Run(**stored) != run:
            raise InputError(f"{self.of(run)} holds a run with other settings; choose another output folder")
        return outcome if diverged or (self.of(run) / MODEL_FILE).exists() else None

    def check_models(self, runs: Sequence[Run]) -> None:
        """Raise an `InputError` if a finished run's model is damaged, since training would skip that run."""
        for path in filter(Path.exists, (self.of(run) / MODEL_FILE for run in runs)):
            try:
                storage.read(path, MODEL_KIND)
            except InputError as error:
                raise InputError(f"{error}; remove it to train that run again") from None

    @contextmanager
    def locked(self, runs: Sequence[Run]) -> Iterator[None]:
        """Hold these runs against any other process. The system frees the locks of one that dies."""
        with ExitStack() as held:
            # In one order, so that two processes never each wait for the other.
            for run in sorted(runs, key=lambda run: run.name):
                self.of(run).mkdir(parents=True, exist_ok=True)
                try:
                    held.enter_context(filelock.FileLock(self.of(run) / ".lock", timeout=-1 if self.patient else 0))
                except filelock.Timeout:
                    raise InputError(f"another process is training {run.name} in {self.path}") from None
            yield

    def checkpoint_of(self, runs: Sequence[Run]) -> Path:
        """The path of a stack's checkpoint. It is one file, so that no crash can leave the runs at different steps."""
        digest = hashlib.sha256(" ".join(sorted(run.name for run in runs)).encode()).hexdigest()
        return self.path / ".checkpoints" / f"{digest[:16]}.safetensors"

    def checkpoints(self) -> dict[str, tuple[int, Path]]:
        """For each run's name, its furthest checkpoint and the steps done there."""
        furthest: dict[str, tuple[int, Path]] = {}
        for path, header in self._headers():
            for name in header["runs"]:
                furthest[name] = max(furthest.get(name, (-1, path)), (header["steps_done"], path))
        return furthest

    def save(self, state: StackState) -> None:
        state.save(self.checkpoint_of(state.stack.runs))
        for run, track in zip(state.stack.runs, state.tracks, strict=True):
            write_text(self.of(run) / HISTORY_FILE, "".join(json.dumps(line) + "\n" for line in track.history))

    def finish(self, state: StackState) -> None:
        """Write each run's model and then its outcome, which marks it as finished."""
        self.save(state)
        stack = state.stack
        for index, (run, track) in enumerate(zip(stack.runs, state.tracks, strict=True)):
            if track.diverged_at is None:
                network = stack.network(index, state.best_weights[index])
                TrainedNetwork(run, network, track.best_step, track.best_ll).save(self.of(run) / MODEL_FILE)
            outcome = {
                "format_version": OUTCOME_VERSION,
                "run": run.model_dump(mode="json"),
                "diverged_at": track.diverged_at,
                "validation_ll": track.best_ll if track.diverged_at is None else None,
                "seconds": round(state.seconds, 2),
                "hardware": describe_hardware(stack.device),
            }
            write_text(self.of(run) / OUTCOME_FILE, json.dumps(outcome, indent=2) + "\n")

    def tidy(self) -> None:
        """Remove the checkpoints whose runs have all ended, and what a killed write of one left behind."""
        for path, header in self._headers():
            if all((self.path / name / OUTCOME_FILE).exists() for name in header["runs"]):
                for stale in [*path.parent.glob(f".{path.name}.*.tmp"), path]:
                    stale.unlink(missing_ok=True)

    def _headers(self) -> Iterator[tuple[Path, dict[str, Any]]]:
        for path in sorted(self.path.glob(".checkpoints/*.safetensors")):
            try:
                yield path, storage.read_header(path, KIND)
            except FileNotFoundError:
                continue  # Another process has just finished that stack.
            except InputError as error:
                raise InputError(f"{error}; remove it to train its runs from the start") from None
