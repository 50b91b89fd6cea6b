"""A trained model, and its file."""

import json
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from renyinp.checkpoint import file
from renyinp.checkpoint.autoregression import sample_paths
from renyinp.checkpoint.baseline import Baseline
from renyinp.checkpoint.inference import as_task, predict_one
from renyinp.config import Run
from renyinp.devices import choose_device
from renyinp.distributions import NeuralProcess, Predictive
from renyinp.errors import InputError, check_range
from renyinp.nn.ensemble import Ensemble
from renyinp.streams import generator

MODEL_FILE = "model.safetensors"
KIND = "model"
PRETRAINED = "pretrained"
MAX_SAMPLES = 100_000
_BASELINE = "baseline."


@dataclass(frozen=True)
class TrainedModel:
    """A network with the run that made it. The weights are those of `step`, the best on validation tasks.

    After `fit`, the network is an ensemble: `run` is its first member's, and the two numbers are means over all.
    `held_out` then has its scores on held-out series, as `renyinp.score` gives them.
    """

    run: Run
    network: NeuralProcess = field(repr=False)
    step: int
    validation_ll: float
    baseline: Baseline | None = field(default=None, repr=False)
    held_out: pd.DataFrame | None = field(default=None, repr=False, compare=False)
    seen: Tensor = field(default_factory=lambda: torch.empty(0, dtype=torch.int64), repr=False, compare=False)
    """A hash of each series that it was fitted to."""

    def predict(
        self,
        context_x: ArrayLike,
        context_y: ArrayLike,
        x: ArrayLike,
        *,
        particles: int | None = None,
        seed: int = 0,
    ) -> Predictive:
        """The distribution of y at `x` for one function, given some of its points, in the user's units.

        Each argument has a row for each point, and may be 1-D where there is one column. NaN in
        `context_y` is a missing value. The result's tensors are [points, outputs], in float64 on the CPU.
        """
        data = self.run.data
        context, query = as_task(self.network, data, context_x, context_y, x)
        likelihood = predict_one(self.network, context, query, particles, seed)
        return data.units.y.predictive(likelihood)

    def sample(
        self, context_x: ArrayLike, context_y: ArrayLike, x: ArrayLike, count: int = 1, *, seed: int = 0
    ) -> Tensor:
        """`count` whole functions at `x`, noise included, as [count, points, outputs]. The rest is as in `predict`.

        Each value is drawn given those before it, so a path is as smooth as the model finds real ones.
        """
        check_range("count", count, 1, MAX_SAMPLES)
        data = self.run.data
        context, query = as_task(self.network, data, context_x, context_y, x)
        paths = sample_paths(self.network, context, query, count, data.sizes.max_context, generator(seed, "noise"))
        return data.units.y.restore(paths[:, 0])

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, from which `renyinp.load` makes this model again."""
        header: dict[str, Any] = {
            "run": self.run.model_dump(mode="json"),
            "step": self.step,
            "validation_ll": self.validation_ll,
        }
        tensors = self.network.state_dict()
        if self.baseline is not None and self.held_out is not None:
            header["members"], header["folds"] = len(self.network.members()), len(self.baseline.gps)
            header["held_out"] = json.loads(self.held_out.to_json(orient="records", double_precision=15))
            tensors |= self.baseline.state_dict(prefix=_BASELINE) | {"seen": self.seen}
        file.write(Path(path), KIND, header, tensors)


def load(path: str | PathLike[str], *, device: str = "auto") -> TrainedModel:
    """Open a model file, a folder that holds exactly one, or the shipped model, "pretrained"."""
    found = model_file(path)
    header, tensors = file.read(found, KIND)
    try:
        run = Run(**header["run"])
    except InputError as error:
        raise InputError(f"{found} needs code that isn't loaded (import it, or use --plugin): {error}") from None
    network, baseline, held_out = run.build(), None, None
    seen = tensors.pop("seen") if "members" in header else torch.empty(0, dtype=torch.int64)
    try:
        if "members" in header:
            network = Ensemble([run.build() for _ in range(header["members"])], torch.ones(run.data.shape[1]))
            baseline, held_out = Baseline.blank(header["folds"], *run.data.shape), pd.DataFrame(header["held_out"])
            baseline.load_state_dict({name: tensors.pop(_BASELINE + name) for name in baseline.state_dict()})
        network.load_state_dict(tensors)
    except RuntimeError:
        raise InputError(f"the weights in {found} don't fit the model {run.model.name} as it is now defined") from None
    network = network.to(choose_device(device)).eval()
    return TrainedModel(run, network, header["step"], header["validation_ll"], baseline, held_out, seen)


def opened(model: TrainedModel | str | PathLike[str], device: str) -> TrainedModel:
    """The model at a path, on `device`. One that is open already stays where it is."""
    return model if isinstance(model, TrainedModel) else load(model, device=device)


def model_file(given: str | PathLike[str]) -> Path:
    """The plain word "pretrained" is always the shipped model; "./pretrained" is a path."""
    if not isinstance(given, str | PathLike):
        raise InputError(f"the model comes first, as a TrainedModel or a path, not as a {type(given).__name__}")
    if Path(given).suffix.lower() in (".csv", ".tsv", ".xlsx", ".parquet") and Path(given).is_file():
        raise InputError(f"{given} is a table, not a renyinp model; the model comes first")
    path = Path(__file__).parent / "weights" / f"{PRETRAINED}.safetensors" if given == PRETRAINED else Path(given)
    if not path.exists():
        raise InputError(f"there is no model at {path}")
    if not path.is_dir():
        return path
    found = sorted(path.glob(MODEL_FILE)) or sorted(path.glob(f"*/{MODEL_FILE}"))
    if not found:
        raise InputError(f"{path} holds no {MODEL_FILE}; if its training was stopped, run that command again")
    if len(found) > 1:
        raise InputError(f"{path} holds {len(found)} models; name one, such as {found[0].parent}")
    return found[0]
