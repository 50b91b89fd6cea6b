"""A fitted model of fields, and its file."""

from dataclasses import dataclass, field, fields
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from renyinp import storage
from renyinp.data.units import Bounds
from renyinp.fields.climate import Climate
from renyinp.fields.correction import Correction
from renyinp.fields.kernel import Kernel
from renyinp.fields.places import Columns, Scales
from renyinp.fields.process import Process
from renyinp.records import Record
from renyinp.spreadsheets.spelling import Habits
from renyinp.trained.files import FIELDS_KIND
from renyinp.trained.model import as_records

_VERSION = 2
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
                {"shift": each.shift, "scale": each.scale, "kernels": len(each.kernels)} for each in self.processes
            ],
            "held_out": as_records(self.held_out),
        }
        storage.write(Path(path), FIELDS_KIND, header, tensors, _VERSION)


def read_field_model(path: Path) -> FieldModel:
    header, tensors = storage.read(path, FIELDS_KIND)
    description, processes = Description(**header["description"]), []

    def under(prefix: str) -> dict[str, Tensor]:
        return {name.removeprefix(prefix): each for name, each in tensors.items() if name.startswith(prefix)}

    sizes = len(description.scales.centre), len(description.scales.shift), bool(description.columns.time)
    for at, output in enumerate(header["outputs"]):
        climate, correction = Climate(**under(f"{at}.climate.")), Correction()
        kernels = [Kernel(*sizes, climate) for _ in range(output["kernels"])]
        torch.nn.ModuleList(kernels).load_state_dict(under(f"{at}.kernels."))
        correction.load_state_dict(under(f"{at}.correction."))
        processes.append(Process(output["shift"], output["scale"], climate, kernels, correction))
    arrays = (tensors[name].numpy() for name in _ARRAYS)
    return FieldModel(description, processes, pd.DataFrame(header["held_out"]), *arrays)
