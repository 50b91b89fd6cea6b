"""A fitted model of fields, and its file."""

from dataclasses import dataclass, field, fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from renyinp import storage
from renyinp.data.units import Bounds
from renyinp.errors import notify
from renyinp.fields.climate import Climate
from renyinp.fields.correction import Correction
from renyinp.fields.kernel import Kernel
from renyinp.fields.places import Columns, Scales
from renyinp.fields.process import Process
from renyinp.fields.survey import Values, digest_of
from renyinp.records import Record
from renyinp.spreadsheets.spelling import Habits
from renyinp.trained.files import FIELDS_KIND
from renyinp.trained.model import as_records, note_kept_rows

_VERSION = 3
_ARRAYS = ("outline", "blanks", "own_rows")
_OF_A_CLIMATE = [each.name for each in fields(Climate) if each.init]


class Description(Record):
    columns: Columns
    scales: Scales
    bounds: tuple[Bounds, ...]
    units: tuple[str, ...] = ()
    habits: Habits = Habits()
    constant_outputs: tuple[str, ...] = ()
    digests: tuple[str, ...] = ()
    """A hash of each field of training, by which it is known again."""
    seed: int
    steps: int


@dataclass(frozen=True, eq=False)
class FieldModel:
    """What `fit` returns for fields over space, or for one experiment. The other functions take it as a model.

    `held_out` has its scores beside kriging's, with `places` that are "new places" or "stations".
    """

    description: Description = field(repr=False)
    processes: list[Process] = field(repr=False)
    held_out: pd.DataFrame = field(repr=False)
    outline: np.ndarray = field(repr=False)
    """The inputs of some rows of training, among them the least and the greatest of each."""
    blanks: np.ndarray = field(repr=False)
    """The coordinates of a training grid's cells that never had a value, such as land."""
    own_rows: np.ndarray = field(repr=False)
    """After a fit to a single field, its rows."""

    @property
    def ranges(self) -> list[tuple[float, float]]:
        """Those of the outputs in training."""
        return [process.extent for process in self.processes]

    def process_for(self, output: int, known: list[np.ndarray]) -> Process:
        """That of an output, as it would be had its training lacked any of these blocks of rows."""
        description, process = self.description, self.processes[output]
        if not len(process.climate.stations):
            return process
        return process.forgetting(
            (
                *Values.of([block], output, description.columns, description.scales)[:2],
                digest_of(block, description.columns) in description.digests,
            )
            for block in known
            if len(block)
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, from which `renyinp.load` makes this model again."""
        tensors = {name: torch.from_numpy(getattr(self, name)) for name in _ARRAYS}
        for at, process in enumerate(self.processes):
            tensors |= {f"{at}.climate.{name}": getattr(process.climate, name) for name in _OF_A_CLIMATE}
            tensors |= process.correction.state_dict(prefix=f"{at}.correction.")
            tensors |= torch.nn.ModuleList(process.kernels).state_dict(prefix=f"{at}.kernels.")
        header = {
            "description": self.description.model_dump(mode="json") | {"habits": self.description.habits._asdict()},
            "outputs": [
                {"shift": each.shift, "scale": each.scale, "kernels": len(each.kernels), "extent": each.extent}
                for each in self.processes
            ],
            "held_out": as_records(self.held_out),
        }
        storage.write(Path(path), FIELDS_KIND, header, tensors, _VERSION)
        note_kept_rows(path, len(self.own_rows))


def read_field_model(path: Path) -> FieldModel:
    header, tensors = storage.read(path, FIELDS_KIND)
    if header["format_version"] < _VERSION:
        _migrate(path, header, tensors)
    description, processes = Description(**header["description"]), []

    def under(prefix: str) -> dict[str, Tensor]:
        return {name.removeprefix(prefix): each for name, each in tensors.items() if name.startswith(prefix)}

    sizes = len(description.scales.centre), len(description.scales.shift), bool(description.columns.time)
    for at, output in enumerate(header["outputs"]):
        climate, correction = Climate(**under(f"{at}.climate.")), Correction()
        kernels = [Kernel(*sizes, climate) for _ in range(output["kernels"])]
        torch.nn.ModuleList(kernels).load_state_dict(under(f"{at}.kernels."))
        correction.load_state_dict(under(f"{at}.correction."))
        processes.append(
            Process(output["shift"], output["scale"], climate, kernels, correction, tuple(output["extent"]))
        )
    arrays = (tensors[name].numpy() for name in _ARRAYS)
    return FieldModel(description, processes, pd.DataFrame(header["held_out"]), *arrays)


def _migrate(path: Path, header: dict[str, Any], tensors: dict[str, Tensor]) -> None:
    """Format 2 had the patterns' strengths in each field of training, and no extent."""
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
