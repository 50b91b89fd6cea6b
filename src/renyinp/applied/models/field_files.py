"""Making a model of fields from its file, in any format."""

import math
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from renyinp.applied.fields.expert.climate import Climate
from renyinp.applied.fields.expert.correction import Correction
from renyinp.applied.fields.expert.kernel import Kernel
from renyinp.applied.fields.expert.process import Process
from renyinp.applied.fields.expert.season import YearlyCycle
from renyinp.applied.models.fields import ARRAYS, KIND, Description, Extent, FieldModel
from renyinp.errors import notify
from renyinp.training import storage
from renyinp.training.data.units import Scale, Units


def read_field_model(path: Path) -> FieldModel:
    header, tensors = storage.read(path, KIND)
    if header["format_version"] < 3:
        _from_format_2(path, header, tensors)
    if header["format_version"] < 4:
        _from_format_3(header, tensors)
    description = Description(**header["description"])

    def under(prefix: str) -> dict[str, Tensor]:
        return {name.removeprefix(prefix): each for name, each in tensors.items() if name.startswith(prefix)}

    sizes = len(description.scales.centre), len(description.scales.shift), bool(description.columns.time)
    processes = []
    for at, count in enumerate(header["kernels"]):
        season = under(f"{at}.season.")
        climate = Climate(**under(f"{at}.climate."), season=YearlyCycle(**season) if season else None)
        kernels = [Kernel(*sizes, climate).requires_grad_(False) for _ in range(count)]
        torch.nn.ModuleList(kernels).load_state_dict(under(f"{at}.kernels."))
        processes.append(Process(climate, kernels, Correction.stored(under(f"{at}.correction."))))
    extents = tuple(Extent(**each) for each in header["extents"])
    arrays = (tensors[name].numpy() for name in ARRAYS)
    return FieldModel(
        description, Units(**header["units"]), extents, processes, pd.DataFrame(header["held_out"]), *arrays
    )


def _from_format_2(path: Path, header: dict[str, Any], tensors: dict[str, Tensor]) -> None:
    """Upgrade format 2 in place. It stored the patterns' strengths in each field of training, and no extent."""
    holds_fields = False
    for at, output in enumerate(header["outputs"]):
        strengths = tensors.pop(f"{at}.climate.strengths")
        tensors[f"{at}.climate.fields"] = torch.tensor(len(strengths))
        own = tensors["own_rows"][:, at - len(header["outputs"])]
        # In stds of training, from its mean.
        known = [torch.tensor([-3.0, 3.0]).double(), (own[own.isfinite()] - output["shift"]) / output["scale"]]
        if len(strengths):
            holds_fields = True
            known += (tensors[f"{at}.climate.means"][:, 0] + strengths @ tensors[f"{at}.climate.patterns"].T).unbind()
        low, high = torch.cat(known).aminmax()
        output["extent"] = [output["shift"] + output["scale"] * float(end) for end in (low.floor(), high.ceil())]
    if holds_fields:
        advice = "before you share it, write it again with renyinp.load(path).save(path)"
        notify(f"{path} is in format 2, from which its training data can be rebuilt; {advice}")


def _from_format_3(header: dict[str, Any], tensors: dict[str, Tensor]) -> None:
    """Upgrade format 3 in place. Its outputs were exact real numbers with no warp, and no kernel had anisotropy."""
    outputs = header["outputs"]
    bounds = header["description"]["bounds"]
    scale = Scale(
        shift=tuple(each["shift"] for each in outputs),
        scale=tuple(each["scale"] for each in outputs),
        bounds=bounds if any(end is not None for ends in bounds for end in ends) else (),
    )
    header["units"] = Units(x=Scale.identity(1), y=scale).model_dump()
    header["kernels"] = [each["kernels"] for each in outputs]
    header["extents"] = [
        {"low": each["extent"][0], "high": each["extent"][1], "size": math.hypot(each["shift"], each["scale"])}
        for each in outputs
    ]
    axes = len(header["description"]["scales"]["centre"])
    for at, count in enumerate(header["kernels"]):
        tensors |= {f"{at}.kernels.{number}.changes.grain": torch.zeros(axes, axes).double() for number in range(count)}
    tensors["own_sides"] = torch.zeros(len(tensors["own_rows"]), len(outputs), dtype=torch.int8)
