"""`evaluate`: a model's scores on test tasks."""

from os import PathLike
from pathlib import Path

import numpy as np

from renyinp.data import DataConfig, TaskSource
from renyinp.data.bank import functions_in
from renyinp.data.images import ImageData
from renyinp.data.table import TableData
from renyinp.errors import InputError, counted, notify
from renyinp.evaluation.references import exact_gp
from renyinp.evaluation.scores import (
    DEFAULT_TASKS,
    Data,
    data_for,
    default_task_count,
    held_out_tasks,
    notify_of_default_settings,
    score,
    with_autoregressive_ll,
)
from renyinp.experts.neural.particles import PARTICLES
from renyinp.fitting.folds import source_of
from renyinp.metrics import Scores
from renyinp.observations.frames import Table, is_table
from renyinp.streams import in_default_modes
from renyinp.trained import TrainedModel, as_model
from renyinp.trained.tables import read_table_for

EXACT_GP = "exact-gp"


@in_default_modes
def evaluate(
    model: TrainedModel | str | PathLike[str],
    data: Data | Table | None = None,
    *,
    tasks: int | None = None,
    particles: int = PARTICLES,
    autoregressive: bool = False,
    seed: int = 0,
    device: str = "auto",
    data_dir: str | PathLike[str] | None = None,
) -> Scores:
    """Score a model on test tasks of its own data, or of any other with as many inputs and outputs.

    A model that was fitted to a table takes a table as `data`, and is scored on random gaps and
    forecasts in it. The model "exact-gp" is the posterior of a GP that is told each task's
    hyperparameters. By default there are 3,000 tasks, or the data's `test_tasks` if those are fewer.
    `autoregressive` adds `autoregressive_ll`, which costs a pass of the network for each target.
    """
    if model == EXACT_GP:
        if data is None:
            raise InputError(
                "the exact GP needs data; choose from rbf, matern, periodic, eq, matern52, weakly-periodic"
            )
        return exact_gp(DataConfig.parse(data), DEFAULT_TASKS if tasks is None else tasks, seed)
    trained = as_model(model, device)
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


def held_out_source(
    model: TrainedModel, data: Data | Table | None, data_dir: str | PathLike[str] | None
) -> tuple[DataConfig, TaskSource]:
    """The test data that a user names, or else the model's own."""
    own = model.run.data
    if isinstance(own, TableData) and is_table(data):
        observations = read_table_for(model, data).observations  # type: ignore[arg-type]
        if not len(observations.usable_series):
            raise InputError("the table has no series with two or more known rows")
        if observations.fingerprint() == own.fingerprint:
            notify("the model was fitted to this very table, so it will look too good")
        if np.isnan(observations.x[observations.usable_rows]).any():
            raise InputError("evaluate and plot need every input; for a table with gaps, use score or predict --plot")
        if observations.sides is not None and not own.links:
            raise InputError("this model was fitted to no censored value, so for a table with some, use score")
        return own, source_of(observations, observations.usable_series, own, observations.x)
    if is_table(data) and not isinstance(data, str):
        raise InputError(f"this model was trained on {own.label}, not on a table; name a data set")
    config = data_for(model, data, data_dir)  # type: ignore[arg-type]
    if isinstance(config, ImageData) and config.sample:
        notify(f"using the {config.title} in these files, not the official {config.official_title}")
    if not isinstance(own, TableData):
        notify_of_default_settings(own, data)  # type: ignore[arg-type]
    return config, config.source("test", None if data_dir is None else Path(data_dir))
