"""Finding a model's file, and making the model from it."""

import copy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from renyinp import storage
from renyinp.config import Run
from renyinp.devices import choose_device
from renyinp.errors import InputError
from renyinp.experts.neural.pooled_baseline import Baseline
from renyinp.experts.related.process import Blend, RelatedProcess
from renyinp.experts.smoothing.network import Forecaster
from renyinp.nn.ensemble import Ensemble
from renyinp.streams import seeded_weights
from renyinp.trained.base import Model
from renyinp.trained.details import FitDetails
from renyinp.trained.field_files import read_field_model
from renyinp.trained.fields import KIND as FIELDS_KIND
from renyinp.trained.fields import FieldModel
from renyinp.trained.model import BASELINE_PREFIX, FORECASTER_PREFIX, KIND, RELATED_PREFIX, TrainedModel

MODEL_FILE = "model.safetensors"
_FOR_FIELDS = "it has no network, so only the commands that take a table can use it"
PRETRAINED = "pretrained"
_NETWORK_ALONE = "pretrained-1"
SHIPPED = (PRETRAINED, _NETWORK_ALONE)
WEIGHTS = Path(__file__).parent / "weights"


def load(path: str | PathLike[str], *, device: str = "auto") -> TrainedModel:
    """Open a model file, a folder that holds exactly one, or a shipped model: "pretrained" or "pretrained-1"."""
    found = model_file(path)
    if storage.holds(found, FIELDS_KIND):
        raise InputError(f"{found} is a {FIELDS_KIND}; {_FOR_FIELDS}")
    header, tensors = storage.read(found, KIND)
    try:
        run = Run(**header["run"])
    except InputError as error:
        raise InputError(f"{found} needs code that isn't loaded (import it, or use --plugin): {error}") from None
    try:
        forecaster = _forecaster(tensors)
        related = _related(header["related"], tensors) if "related" in header else None
        model = _fitted(run, header, tensors) if "members" in header else _trained(run, header, tensors)
    except (RuntimeError, KeyError):
        raise InputError(f"the weights in {found} don't fit the model {run.model.name} as it is now defined") from None
    model.network.to(choose_device(device)).eval()
    if path == _NETWORK_ALONE:
        return model
    backtest = pd.DataFrame(header["backtest"]) if "backtest" in header else None
    details = FitDetails(**header.get("details", {}))
    return replace(model, details=details, forecaster=forecaster, backtest=backtest, related=related)


def any_model(model: Model | str | PathLike[str], device: str) -> Model:
    """A model of fields always predicts on the CPU."""
    if isinstance(model, TrainedModel):
        return as_model(model, device)
    choose_device(device)
    if isinstance(model, Model):
        return model
    found = model_file(model)
    return read_field_model(found) if storage.holds(found, FIELDS_KIND) else load(model, device=device)


def shipped_forecaster() -> Forecaster:
    forecaster = load(PRETRAINED, device="cpu").forecaster
    assert forecaster is not None
    return forecaster


def as_model(model: Model | str | PathLike[str], device: str) -> TrainedModel:
    """The model on `device`. One that is loaded already is copied there, and with "auto" stays where it is."""
    if isinstance(model, FieldModel):
        raise InputError(f"this is a {FIELDS_KIND}; {_FOR_FIELDS}")
    if not isinstance(model, TrainedModel):
        return load(model, device=device)  # type: ignore[arg-type]
    if str(device).lower() == "auto" or _is_on(model, wanted := choose_device(device)):
        return model
    return replace(model, network=copy.deepcopy(model.network).to(wanted))


def _is_on(model: TrainedModel, wanted: torch.device) -> bool:
    """A device with no number, such as "cuda", is any of its type."""
    own = next(model.network.parameters()).device
    return own.type == wanted.type and wanted.index in (None, own.index)


def model_file(given: str | PathLike[str]) -> Path:
    """The plain word "pretrained" is always the shipped model; "./pretrained" is a path."""
    if not isinstance(given, str | PathLike):
        raise InputError(f"the model comes first, as a TrainedModel or a path, not as a {type(given).__name__}")
    if Path(given).suffix.lower() in (".csv", ".tsv", ".xlsx", ".parquet") and Path(given).is_file():
        raise InputError(f"{given} is a table, not a renyinp model; the model comes first")
    path = WEIGHTS / f"{PRETRAINED}.safetensors" if given in SHIPPED else Path(given)
    if not path.exists():
        raise InputError(f"there is no model at {path}")
    if not path.is_dir():
        return path
    found = sorted(path.glob(MODEL_FILE)) or sorted(path.glob(f"*/{MODEL_FILE}"))
    if not found:
        raise InputError(f"{path} holds no {MODEL_FILE}; if its training was stopped, run that command again")
    if len(found) > 1:
        raise InputError(
            f"{path} holds {len(found)} models; name one, such as {found[0].parent}, or score them all with compare"
        )
    return found[0]


def file_of(model: object) -> Path | None:
    """The file that a command's model comes from, if any, which no output may replace."""
    return model_file(model) if isinstance(model, str | PathLike) else None


def _forecaster(tensors: dict[str, Tensor]) -> Forecaster | None:
    """Its weights are taken out of `tensors`. It is so small that it always runs on the CPU."""
    names = [name for name in tensors if name.startswith(FORECASTER_PREFIX)]
    if not names:
        return None
    with seeded_weights(0):
        forecaster = Forecaster()
    forecaster.load_state_dict({name.removeprefix(FORECASTER_PREFIX): tensors.pop(name) for name in names})
    return forecaster


def _related(header: dict[str, Any], tensors: dict[str, Tensor]) -> RelatedProcess:
    """Likewise."""
    run = Run(**header["run"])
    network = run.build().requires_grad_(False)
    network.load_state_dict({name: tensors.pop(RELATED_PREFIX + name) for name in network.state_dict()})
    return RelatedProcess(run, network.eval(), Blend(**header["blend"]))  # type: ignore[arg-type]


def _trained(run: Run, header: dict[str, Any], tensors: dict[str, Tensor]) -> TrainedModel:
    network = run.build()
    network.load_state_dict(tensors)
    return TrainedModel(run, network, header["step"], header["validation_ll"])


def _fitted(run: Run, header: dict[str, Any], tensors: dict[str, Tensor]) -> TrainedModel:
    seen = tensors.pop("seen")
    own_rows = tensors.pop("own_rows", None)
    baseline = Baseline.blank(header["folds"], *run.data.shape)
    baseline.load_state_dict({name: tensors.pop(BASELINE_PREFIX + name) for name in baseline.state_dict()})
    network = Ensemble([run.build() for _ in range(header["members"])], run.data.shape[1])
    # Format 1 stretches all of an output's intervals alike.
    neutral = {name: network.get_buffer(name) for name in ("gap_stretch", "forecast_stretch")}
    network.load_state_dict(neutral | tensors)
    held_out = pd.DataFrame(header["held_out"])
    return TrainedModel(
        run, network, header["step"], header["validation_ll"], baseline, held_out, seen, own_rows=own_rows
    )
