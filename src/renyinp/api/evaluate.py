"""`evaluate`: a model's scores on test tasks."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from renyinp.api.opening import AnyModel, held_out_source, opened
from renyinp.errors import InputError, counted, notify
from renyinp.method.streams import in_default_modes
from renyinp.training.data import DataConfig
from renyinp.training.data.bank import functions_in
from renyinp.training.data.config import Data
from renyinp.training.particles import PARTICLES
from renyinp.training.scores import Scores
from renyinp.training.scores.references import exact_gp
from renyinp.training.scores.test_tasks import (
    DEFAULT_TASKS,
    default_task_count,
    held_out_tasks,
    score,
    with_autoregressive_ll,
)

if TYPE_CHECKING:
    from renyinp.applied.inputs.observations.frames import Table

EXACT_GP = "exact-gp"


@in_default_modes
def evaluate(
    model: AnyModel,
    data: "Data | Table | None" = None,
    *,
    tasks: int | None = None,
    particles: int = PARTICLES,
    autoregressive: bool = False,
    seed: int = 0,
    device: str = "auto",
    data_dir: str | PathLike[str] | None = None,
) -> Scores:
    """Score a model on test tasks, and return the mean scores with their standard errors.

    - `model`: A model, its path, a module of `renyinp.nn`, or "pretrained". "exact-gp" is a Gaussian process that is
      told each task's true hyperparameters, which shows how well any model could do.
    - `data`: The data set to test on. The default is the model's own; any other needs as many inputs and outputs.
      A model from `fit` takes a table, and is scored on random gaps and forecasts in it.
    - `tasks`: How many test tasks. The default is 3,000, or the data's `test_tasks` if those are fewer.
    - `particles`: The draws of the latent variable for each task.
    - `autoregressive`: Whether to add `autoregressive_ll`, the joint log-likelihood by the chain rule.
      It costs a pass of the network for each target.
    - `seed`: The same seed gives the same tasks and scores.
    - `device`, `data_dir`: As for `train`.
    """
    if model == EXACT_GP:
        if data is None:
            raise InputError(
                "the exact GP needs data; choose from rbf, matern, periodic, eq, matern52, weakly-periodic"
            )
        return exact_gp(DataConfig.parse(data), DEFAULT_TASKS if tasks is None else tasks, seed)
    trained = opened(model, device)
    config, source = held_out_source(trained, data, data_dir)
    if tasks is None:
        tasks = default_task_count(config, None if data_dir is None else Path(data_dir))
    drawn = held_out_tasks(source, tasks, seed)
    if (functions := functions_in(source)) and functions < tasks:
        notify(
            f"the {tasks:,} test tasks are splits of only {counted(functions, 'series')}, so the standard errors say "
            "how exactly those are scored, and not how the score would change with others"
        )
    scores = score(trained, drawn, particles, seed)
    return with_autoregressive_ll(scores, trained, drawn, particles, seed) if autoregressive else scores
