"""Sources of tasks. Importing this package registers their names."""

from renyinp.training.data import autoregressive_tasks, gp, image_sets, predator_prey, synthetic, table
from renyinp.training.data.config import DataConfig
from renyinp.training.data.source import TaskSource

__all__ = [
    "DataConfig",
    "TaskSource",
    "autoregressive_tasks",
    "gp",
    "image_sets",
    "predator_prey",
    "synthetic",
    "table",
]
