"""A trained network with the run that made it, in memory and on disk."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Self

from torch import Tensor

from renyinp.errors import InputError
from renyinp.method.distributions import NeuralProcess
from renyinp.training import storage
from renyinp.training.devices import choose_device
from renyinp.training.run import Run

KIND = "model"
MODEL_FILE = "model.safetensors"
SHIPPED = ("pretrained", "pretrained-1")
"""The names of the models that come with the package. A file of such a name is given as "./pretrained"."""
_KEYS_OF_A_FIT = {"members", "details"}


@dataclass(frozen=True)
class TrainedNetwork:
    """A run's trained network. The weights are those of `step`, which scored best on validation tasks."""

    run: Run
    network: NeuralProcess = field(repr=False)
    step: int
    validation_ll: float

    @classmethod
    def from_stored(cls, run: Run, header: dict[str, Any], tensors: dict[str, Tensor]) -> Self:
        network = run.build()
        network.load_state_dict(tensors)
        return cls(run, network, header["step"], header["validation_ll"])

    @property
    def is_from_own_loop(self) -> bool:
        """Whether a researcher's own loop trained it. Its run then says nothing of how."""
        return self.step == 0

    def _header(self) -> dict[str, Any]:
        return {"run": self.run.model_dump(mode="json"), "step": self.step, "validation_ll": self.validation_ll}

    def save(self, path: str | PathLike[str]) -> None:
        storage.write(Path(path), KIND, self._header(), self.network.state_dict())


def load_network(path: str | PathLike[str], device: str = "auto") -> TrainedNetwork:
    """Open the file that training wrote for a run, or a folder that holds exactly one."""
    found = model_file(path)
    header, tensors = storage.read(found, KIND)
    with stored_run(found, header) as run:
        trained = TrainedNetwork.from_stored(run, header, tensors)
    trained.network.to(choose_device(device)).eval()
    return trained


def is_plain_network(given: object) -> bool:
    """Whether this is the path of a network alone, with nothing that `fit` adds."""
    if not isinstance(given, str | PathLike) or given in SHIPPED or not storage.holds(model_file(given), KIND):
        return False
    return _KEYS_OF_A_FIT.isdisjoint(storage.read_header(model_file(given), KIND))


@contextmanager
def stored_run(path: Path, header: dict[str, Any]) -> Iterator[Run]:
    """The run of a model's file. Inside the block, weights that don't fit its network are an `InputError`."""
    try:
        run = Run(**header["run"])
    except InputError as error:
        raise InputError(f"{path} needs code that isn't loaded (import it, or use --plugin): {error}") from None
    try:
        yield run
    except (RuntimeError, KeyError):
        raise InputError(f"the weights in {path} don't fit the model {run.model.name} as it is now defined") from None


def model_file(given: str | PathLike[str]) -> Path:
    """The path of a model's file: the given one, or that of the only model in a folder."""
    if not isinstance(given, str | PathLike):
        raise InputError(f"the model comes first, as a TrainedModel or a path, not as a {type(given).__name__}")
    if Path(given).suffix.lower() in (".csv", ".tsv", ".xlsx", ".parquet") and Path(given).is_file():
        raise InputError(f"{given} is a table, not a renyinp model; the model comes first")
    path = Path(given)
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
