"""The data sets, each a `DataConfig` that opens a `TaskSource`. Importing this package registers their names.

The paper's are in `gp`, `image_sets` and `predator_prey`. `table`, `schema`, `units` and `links` describe the data
of a model that was fitted to a user's table, since a run's file records them. `own` and the files named after it
hold a researcher's own arrays and images.
"""

from renyinp.training.data import autoregressive_tasks, gp, image_sets, predator_prey, synthetic, table
from renyinp.training.data.config import DataConfig
from renyinp.training.data.source import TaskSource

DataConfig.homes = {
    "own-functions": "renyinp.training.data.own_functions",
    "own-images": "renyinp.training.data.own_images",
    "own-loop": "renyinp.training.data.own",
}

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
