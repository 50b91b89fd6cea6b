"""A panel for each task of a table, with its points and bands."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from renyinp.atomic import replacing
from renyinp.checkpoint import TrainedModel
from renyinp.data.table import TableData
from renyinp.errors import Notice
from renyinp.metrics.scores import INTERVAL
from renyinp.report.canvas import BLUE, GREY, RED, canvas, label, shared_legend
from renyinp.tabular.grids import grid_of
from renyinp.tabular.predicting import predicted
from renyinp.tabular.series import ONLY, Series

MAX_PANELS = 24
_POINTS, _PATHS = 120, 3


@contextmanager
def panels(
    path: Path,
    model: TrainedModel,
    series: Series,
    trained: TableData | None,
    levels: Sequence[float],
    asked: Series,
    answers: pd.DataFrame,
    seed: int,
) -> Iterator[None]:
    """Draw at once, but put the picture at `path` only if the block ends well. `answers` are those for `asked`."""
    (task, inputs, outputs), axis = series.columns, series.axis
    count = min(len(series.names), max(1, MAX_PANELS // len(outputs)))
    if count < len(series.names):
        warnings.warn(f"the plot shows the first {count} of {len(series.names):,} tasks, by name", Notice, stacklevel=4)
    low, high = (min(levels), max(levels)) if len(levels) > 1 else INTERVAL
    grid, dated = grid_of(series, _POINTS, trained, count), series.kinds[axis].kind == "date"
    found = predicted(model, series, grid, [low, high], seed=seed)
    values = found.to_numpy().reshape(count, _POINTS, len(outputs), -1)
    # After each output's mean, std and quantiles come its sample paths.
    paths = answers.to_numpy().reshape(len(answers), len(outputs), -1)[..., 2 + len(levels) :][..., :_PATHS]

    def along(rows: np.ndarray) -> np.ndarray:
        return (1e3 * rows[:, axis]).astype("datetime64[ms]") if dated else rows[:, axis]

    columns = min(len(outputs), 8) if len(outputs) > 1 else min(4, math.ceil(math.sqrt(count)))
    rows = math.ceil(count * len(outputs) / columns)
    with replacing(path) as scratch:
        with canvas(path, max(6.5, 3 * columns), max(4, 0.8 + 2.1 * rows), scratch) as figure:
            for index, (at, output) in enumerate(np.ndindex(count, len(outputs)), 1):
                axes, x = figure.add_subplot(rows, columns, index), along(grid.x[grid.task == at])
                mean, _, below, above = values[at, :, output].T
                axes.fill_between(
                    x, below, above, color=BLUE, alpha=0.18, linewidth=0, label=f"{100 * low:g}% to {100 * high:g}%"
                )
                ordered = asked.order[asked.task[asked.order] == at]
                for sample in paths[ordered, output].T:
                    axes.plot(
                        along(asked.x[ordered]), sample, color=GREY, linewidth=0.7, alpha=0.7, label="sample paths"
                    )
                axes.plot(x, mean, color=BLUE, label="mean")
                own = series.task == at
                axes.scatter(along(series.x[own]), series.y[own, output], color=RED, s=12, zorder=3, label="given")
                axes.set_title("" if series.names == [ONLY] else label(f"{task} {series.names[at]}", 34))
                axes.set_ylabel(label(outputs[output], 26) if len(outputs) > 1 or (index - 1) % columns == 0 else "")
                axes.set_xlabel(label(inputs[axis]) if index > count * len(outputs) - columns else "")
                if dated:
                    axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
                    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
            shared_legend(figure)
        yield
