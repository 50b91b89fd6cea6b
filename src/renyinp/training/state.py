"""The state of a stack's training: all that is needed to resume exactly where it stopped."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch

from renyinp.training import storage
from renyinp.training.run import Run
from renyinp.training.stack import Stack, Start
from renyinp.training.step import TrainingStep

KIND = "training checkpoint"


@dataclass
class Track:
    """One run's history, and the best validation score so far."""

    history: list[dict[str, Any]] = field(default_factory=list)
    best_ll: float = -math.inf
    best_step: int = 0
    since_best: int = 0
    stopped: bool = False
    diverged_at: int | None = None

    @property
    def active(self) -> bool:
        return not self.stopped and self.diverged_at is None


class StackState:
    def __init__(self, runs: Sequence[Run], device: torch.device, start: Start = Run.build) -> None:
        self.stack = Stack(runs, device, start)
        self.step = TrainingStep(self.stack)
        self.best_weights = self.stack.weights.clone()
        self.tracks = [Track() for _ in runs]
        self.steps_done = 0
        self.seconds = 0.0
        """Training time so far, divided among the runs of the stack."""

    def save(self, path: Path) -> None:
        header = {
            "runs": [run.name for run in self.stack.runs],
            "steps_done": self.steps_done,
            "seconds": self.seconds,
            "tracks": [asdict(track) for track in self.tracks],
        }
        storage.write(path, KIND, header, self._tensors())

    def restore(self, path: Path) -> None:
        """Take this stack's runs from a checkpoint, which may hold others too."""
        header, tensors = storage.read(path, KIND)
        rows = [header["runs"].index(run.name) for run in self.stack.runs]
        for name, tensor in self._tensors().items():
            tensor.copy_(tensors[name][rows] if tensor.dim() else tensors[name])
        self.tracks = [Track(**header["tracks"][row]) for row in rows]
        self.steps_done = header["steps_done"]
        self.seconds = header["seconds"]

    def _tensors(self) -> dict[str, torch.Tensor]:
        return self.step.state | {"best_weights": self.best_weights}
