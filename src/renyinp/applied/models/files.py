"""Finding a model's file, and making the model from it."""

import copy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from renyinp.applied.forecasts.filters.network import Forecaster
from renyinp.applied.forecasts.process.process import Blend, RelatedProcess
from renyinp.applied.models.base import Model
from renyinp.applied.models.details import FitDetails
from renyinp.applied.models.field_files import read_field_model
from renyinp.applied.models.fields import KIND as FIELDS_KIND
from renyinp.applied.models.fields import FieldModel
from renyinp.applied.models.model import BASELINE_PREFIX, FORECASTER_PREFIX, RELATED_PREFIX, TrainedModel
from renyinp.applied.tables.expert.pooled_baseline import Baseline
from renyinp.applied.tables.networks.ensemble import Ensemble
from renyinp.errors import InputError
from renyinp.method.streams import seeded_weights
from renyinp.training import storage
from renyinp.training.devices import choose_device, device_of
from renyinp.training.run import Run
from renyinp.training.trained_network import KIND, SHIPPED, model_file, stored_run

_FOR_FIELDS = "it has no network, so only the commands that take a table can use it"
PRETRAINED, _NETWORK_ALONE = SHIPPED
SHIPPED_FILE = Path(__file__).parent / "weights" / f"{PRETRAINED}.safetensors"


def load(path: str | PathLike[str], *, device: str = "auto") -> TrainedModel:
    """Open a model file, a folder that holds exactly one, or a shipped model: "pretrained" or "pretrained-1"."""
    found = _file(path)
    if storage.holds(found, FIELDS_KIND):
        raise InputError(f"{found} is a {FIELDS_KIND}; {_FOR_FIELDS}")
    header, tensors = storage.read(found, KIND)
    with stored_run(found, header) as run:
        forecaster = _forecaster(tensors)
        related = _related(header["related"], tensors) if "related" in header else None
        details = FitDetails(**header.get("details", {}))
        if "members" in header:
            model = _fitted(run, header, tensors, details)
        else:
            model = TrainedModel.from_stored(run, header, tensors)
    model.network.to(choose_device(device)).eval()
    if path == _NETWORK_ALONE:
        return model
    backtest = pd.DataFrame(header["backtest"]) if "backtest" in header else None
    return replace(model, details=details, forecaster=forecaster, backtest=backtest, related=related)


def any_model(model: Model | str | PathLike[str], device: str) -> Model:
    """A model of series on `device`, or a model of fields, which always predicts on the CPU."""
    if isinstance(model, TrainedModel):
        return as_model(model, device)
    choose_device(device)
    if isinstance(model, Model):
        return model
    found = _file(model)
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
    """Whether the network is on this device. One with no number, such as "cuda", matches any of its type."""
    own = device_of(model.network)
    return own.type == wanted.type and wanted.index in (None, own.index)


def _file(given: str | PathLike[str]) -> Path:
    is_shipped = isinstance(given, str) and given in SHIPPED
    return SHIPPED_FILE if is_shipped else model_file(given)


def _forecaster(tensors: dict[str, Tensor]) -> Forecaster | None:
    """The stored forecaster, whose weights are removed from `tensors`. It is so small that it runs on the CPU."""
    names = [name for name in tensors if name.startswith(FORECASTER_PREFIX)]
    if not names:
        return None
    with seeded_weights(0):
        forecaster = Forecaster()
    forecaster.load_state_dict({name.removeprefix(FORECASTER_PREFIX): tensors.pop(name) for name in names})
    return forecaster


def _related(header: dict[str, Any], tensors: dict[str, Tensor]) -> RelatedProcess:
    """The stored neural process for forecasts, whose weights are removed from `tensors`."""
    run = Run(**header["run"])
    network = run.build().requires_grad_(False)
    network.load_state_dict({name: tensors.pop(RELATED_PREFIX + name) for name in network.state_dict()})
    return RelatedProcess(run, network.eval(), Blend(**header["blend"]))  # type: ignore[arg-type]


def _fitted(run: Run, header: dict[str, Any], tensors: dict[str, Tensor], details: FitDetails) -> TrainedModel:
    seen = tensors.pop("seen")
    own_rows = tensors.pop("own_rows", None)
    names = [name for name in tensors if name.startswith(BASELINE_PREFIX)]
    of_the_baseline = {name.removeprefix(BASELINE_PREFIX): tensors.pop(name) for name in names}
    baseline = Baseline.from_tensors(of_the_baseline, header["folds"], *run.data.shape)
    members = baseline.as_members() if details.gave_way else [run.build() for _ in range(header["members"])]
    network = Ensemble(members, run.data.shape[1])
    # Format 1 stretches all of an output's intervals alike.
    neutral = {name: network.get_buffer(name) for name in ("gap_stretch", "forecast_stretch")}
    network.load_state_dict(neutral | tensors)
    held_out = pd.DataFrame(header["held_out"])
    return TrainedModel(
        run, network, header["step"], header["validation_ll"], baseline, held_out, seen, own_rows=own_rows
    )
