"""Sources of tasks. Importing this package registers their names."""

from renyinp.data import autoregressive_tasks, gp, image_sets, predator_prey, synthetic, table
from renyinp.data.config import DataConfig
from renyinp.data.source import TaskSource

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
