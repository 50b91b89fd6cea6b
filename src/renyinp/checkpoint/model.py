"""A trained model: saving it, loading it, and predicting from arrays."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from renyinp.checkpoint import file
from renyinp.config import Run
from renyinp.distributions import NeuralProcess
from renyinp.errors import InputError

MODEL_FILE = "model.safetensors"


@dataclass(frozen=True)
class TrainedModel:
    run: Run
    network: NeuralProcess
    step: int
    validation_ll: float

    def save(self, path: str | PathLike[str]) -> None:
        header = {
            "run": self.run.model_dump(mode="json"),
            "step": self.step,
            "validation_ll": self.validation_ll,
        }
        file.write(Path(path), "model", header, self.network.state_dict())


def load(path: str | PathLike[str]) -> TrainedModel:
    header, tensors = file.read(Path(path), "model")
    run = Run(**header["run"])
    network = run.build()
    network.load_state_dict(tensors)
    return TrainedModel(run, network.eval(), header["step"], header["validation_ll"])
