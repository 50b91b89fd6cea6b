"""All that a model, an objective or a source of tasks of your own is built from."""

from renyinp.data import DataConfig, TaskSource
from renyinp.data.bank import BankSource, RaggedBank
from renyinp.data.links import Link
from renyinp.data.sizes import Sizes
from renyinp.distributions import Factors, Gaussian, LowRankGaussian, Mixture, NeuralProcess, Noise, Particles
from renyinp.distributions.intervals import interval_points
from renyinp.models import ModelConfig
from renyinp.objectives import Objective
from renyinp.tasks import Points, Query, Tasks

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
    "interval_points",
]
