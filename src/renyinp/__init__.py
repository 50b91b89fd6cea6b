"""Rényi Neural Processes: learn from many related functions, and predict a new one with its uncertainty."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from renyinp.checkpoint import TrainedModel, load
    from renyinp.config import Run
    from renyinp.distributions import Predictive
    from renyinp.errors import InputError, Notice
    from renyinp.jobs.demonstration import demo, elnino
    from renyinp.jobs.inspection import evaluate, plot
    from renyinp.jobs.prediction import predict
    from renyinp.jobs.reproduction import reproduce
    from renyinp.jobs.scoring import score
    from renyinp.jobs.timing import bench
    from renyinp.jobs.tuning import tune
    from renyinp.objectives import renyi_bound
    from renyinp.tabular.estimator import NeuralProcessRegressor
    from renyinp.tabular.fitting import fit
    from renyinp.training import train

# Each name is imported on first use, so that `renyinp --help` doesn't wait for torch.
_HOMES = {
    "checkpoint": ["TrainedModel", "load"],
    "config": ["Run"],
    "distributions": ["Predictive"],
    "errors": ["InputError", "Notice"],
    "jobs.demonstration": ["demo", "elnino"],
    "jobs.inspection": ["evaluate", "plot"],
    "jobs.prediction": ["predict"],
    "jobs.reproduction": ["reproduce"],
    "jobs.scoring": ["score"],
    "jobs.timing": ["bench"],
    "jobs.tuning": ["tune"],
    "objectives": ["renyi_bound"],
    "tabular.estimator": ["NeuralProcessRegressor"],
    "tabular.fitting": ["fit"],
    "training": ["train"],
}

__all__ = [
    "InputError",
    "NeuralProcessRegressor",
    "Notice",
    "Predictive",
    "Run",
    "TrainedModel",
    "bench",
    "demo",
    "elnino",
    "evaluate",
    "fit",
    "load",
    "plot",
    "predict",
    "renyi_bound",
    "reproduce",
    "score",
    "train",
    "tune",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"renyinp.{home}"), name)
    raise AttributeError(f"module 'renyinp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
