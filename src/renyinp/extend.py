"""All that a model, an objective or a source of tasks of your own is built from."""

from renyinp.method.distributions import Factors, Gaussian, LowRankGaussian, Mixture, NeuralProcess, Noise, Particles
from renyinp.method.distributions.intervals import interval_points
from renyinp.method.models import ModelConfig
from renyinp.method.objectives import Objective
from renyinp.method.tasks import Points, Query, Tasks
from renyinp.training.contract import check
from renyinp.training.data import DataConfig, TaskSource
from renyinp.training.data.bank import BankSource, RaggedBank
from renyinp.training.data.links import Link
from renyinp.training.data.sizes import Sizes

__all__ = [
    "BankSource",
    "DataConfig",
    "Factors",
    "Gaussian",
    "Link",
    "LowRankGaussian",
    "Mixture",
    "ModelConfig",
    "NeuralProcess",
    "Noise",
    "Objective",
    "Particles",
    "Points",
    "Query",
    "RaggedBank",
    "Sizes",
    "TaskSource",
    "Tasks",
    "check",
    "interval_points",
]
