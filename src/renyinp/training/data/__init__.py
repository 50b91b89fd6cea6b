"""The data sets, each a `DataConfig` that opens a `TaskSource`. Importing this package registers their names.

The paper's are in `gp`, `image_sets` and `predator_prey`. `table`, `schema`, `units` and `links` describe the data
of a model that was fitted to a user's table, since a run's file records them.
"""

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
