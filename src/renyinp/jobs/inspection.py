"""Looking at a trained model: its scores and its predictions on tasks that it has not seen."""

import warnings
from os import PathLike
from pathlib import Path

import pandas as pd

from renyinp.atomic import refuse_to_overwrite
from renyinp.checkpoint import TrainedModel, opened
from renyinp.checkpoint.inference import PARTICLES
from renyinp.data import DataConfig, TaskSource
from renyinp.data.images import ImageData
from renyinp.data.table import TableData
from renyinp.errors import InputError, Notice, check_range
from renyinp.evaluation.references import exact_gp
from renyinp.evaluation.scoring import DEFAULT_TASKS, Data, data_for, held_out_tasks, score, with_autoregressive_ll
from renyinp.metrics import Scores
from renyinp.report.canvas import canvas, check_format, shared_legend
from renyinp.report.predictions import IMAGE_PANELS, draw_curve, draw_image
from renyinp.streams import generator
from renyinp.tabular.parsing import Table, read_like
from renyinp.tabular.sources import source_of

EXACT_GP = "exact-gp"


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
    hyperparameters. By default there are 3,000 tasks, or the whole test set if that is smaller.
    `autoregressive` adds `autoregressive_ll`, which costs a pass of the network for each target.
    """
    if model == EXACT_GP:
        if data is None:
            raise InputError("the exact GP needs data; choose from rbf, matern, periodic")
        return exact_gp(DataConfig.parse(data), DEFAULT_TASKS if tasks is None else tasks, seed)
    trained = opened(model, device)
    config, source = _test_source(trained, data, data_dir)
    if tasks is None:
        tasks = max(2, min(DEFAULT_TASKS, config.test_tasks(None if data_dir is None else Path(data_dir))))
    drawn = held_out_tasks(source, tasks, seed)
    scores = score(trained, drawn, particles, seed)
    return with_autoregressive_ll(scores, trained, drawn, particles, seed) if autoregressive else scores


def plot(
    model: TrainedModel | str | PathLike[str],
    out: str | PathLike[str],
    data: Data | Table | None = None,
    *,
    tasks: int = 4,
    seed: int = 0,
    device: str = "auto",
    data_dir: str | PathLike[str] | None = None,
) -> None:
    """Draw test tasks with their context, truth, mean, 90% interval and latent draws, or complete images."""
    check_range("tasks", tasks, 1, 24)
    check_format(Path(out))
    refuse_to_overwrite(Path(out), model, data)
    trained = opened(model, device)
    config, source = _test_source(trained, data, data_dir)
    drawn = source.whole(tasks, generator(seed, "test"))
    singles = [drawn.select(slice(index, index + 1)).trimmed() for index in range(tasks)]
    title = f"{trained.run.model.name} on {config.title}, trained with {trained.run.objective.title}"
    if isinstance(config, ImageData):
        with canvas(Path(out), 8, 0.6 + 1.35 * tasks) as figure:
            grid = figure.subplots(tasks, len(IMAGE_PANELS), squeeze=False)
            for row, task in zip(grid, singles, strict=True):
                draw_image(row, trained, task, seed)
            for axes, name in zip(grid[0], IMAGE_PANELS, strict=True):
                axes.set_title(name)
            figure.colorbar(grid[0, IMAGE_PANELS.index("std")].images[0], ax=grid, label="std", shrink=0.6)
            figure.suptitle(f"{title}; blue pixels are hidden")
        return
    outputs = config.shape[1]
    panels = [(task, output) for task in singles for output in range(outputs)]
    columns = min(len(panels), max(2, outputs))
    rows = -(-len(panels) // columns)
    with canvas(Path(out), max(6.5, 4.8 * columns), 0.7 + 2.6 * rows) as figure:
        for index, (task, output) in enumerate(panels, 1):
            draw_curve(figure.add_subplot(rows, columns, index), trained, config, task, output, seed)
        figure.suptitle(title)
        shared_legend(figure)


def _test_source(
    model: TrainedModel, data: Data | Table | None, data_dir: str | PathLike[str] | None
) -> tuple[DataConfig, TaskSource]:
    own = model.run.data
    if isinstance(own, TableData) and isinstance(data, str | PathLike | pd.DataFrame):
        series = read_like(data, own)
        if not len(series.usable()):
            raise InputError("the table has no task with two or more observed rows")
        if series.fingerprint() == own.fingerprint:
            warnings.warn("the model was fitted to this very table, so it will look too good", Notice, stacklevel=3)
        return own, source_of(series, own, series.usable())
    if isinstance(data, PathLike | pd.DataFrame):
        raise InputError(f"this model was trained on {own.label}, not on a table; name a data set")
    config = data_for(model, data, data_dir)
    if isinstance(config, ImageData) and config.sample:
        warnings.warn(f"using the {config.title} in these files, not the official {config.official_title}", Notice, 3)
    if config.name == own.name and isinstance(data, str) and own.model_dump(exclude_defaults=True).keys() - {"sample"}:
        warnings.warn(f"{data} has its default settings here; name no data to keep those of training", Notice, 3)
    return config, config.source("test", None if data_dir is None else Path(data_dir))
