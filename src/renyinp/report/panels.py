"""A panel for each series of a table, with its points and bands."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from renyinp.data.table import TableData
from renyinp.observations.new_rows import NewRows, even_rows, spans_of
from renyinp.observations.tables import ParsedTable
from renyinp.prediction.answers import Request
from renyinp.prediction.predictor import Predictor
from renyinp.prediction.splits import at_new_rows
from renyinp.prediction.summaries import Summaries, quantile_name, statistics_for, summarise
from renyinp.report.canvas import BLUE, GREY, RED, canvas, label, shared_legend
from renyinp.report.choice import as_shown, grid_of, mark_dates, title_of

_POINTS, _PATHS = 120, 3


class Paths(NamedTuple):
    """Sample paths that have been drawn already, each as [rows, outputs]."""

    series: np.ndarray
    axis: np.ndarray
    values: list[np.ndarray]


def draw_panels(
    path: Path,
    scratch: Path,
    predictor: Predictor,
    table: ParsedTable,
    shown: np.ndarray,
    trained: TableData | None,
    band: tuple[float, float],
    paths: Paths,
    seed: int,
) -> None:
    observations, schema = table.observations, table.observations.schema
    outputs, count = len(schema.y), len(shown)
    points = _POINTS * np.isin(np.arange(len(observations.names)), shown)
    curve = even_rows(observations, spans_of(observations, trained), points)
    extended, splits = at_new_rows(observations, curve)
    found = summarise(predictor, extended, predictor.routes(extended, splits), Request(statistics_for(band), seed=seed))
    drawing, (rows, columns) = _Drawing(table, curve, found, band, paths), grid_of(count, outputs)
    with canvas(path, max(6.5, 3 * columns), max(4, 0.8 + 2.1 * rows), scratch) as figure:
        for index, (place, output) in enumerate(np.ndindex(count, outputs)):
            axes = figure.add_subplot(rows, columns, index + 1)
            drawing.draw(axes, shown[place], output)
            is_leftmost, is_lowest = index % columns == 0, index >= count * outputs - columns
            axes.set_ylabel(label(schema.y[output], 26) if outputs > 1 or is_leftmost else "")
            axes.set_xlabel(label(schema.x[schema.along]) if is_lowest else "")
        shared_legend(figure)


@dataclass(frozen=True)
class _Drawing:
    table: ParsedTable
    curve: NewRows
    found: Summaries
    band: tuple[float, float]
    paths: Paths

    def draw(self, axes: Axes, series: int, output: int) -> None:
        observations, schema = self.table.observations, self.table.observations.schema
        on_curve, given = self.curve.series == series, observations.series == series
        x = as_shown(self.table, self.curve.x[on_curve, schema.along], series)
        low, high = (self.found[quantile_name(level)][on_curve, output] for level in self.band)
        title = "{:g}% to {:g}%".format(*(100 * level for level in self.band))
        axes.fill_between(x, low, high, color=BLUE, alpha=0.18, linewidth=0, label=title)

        rows = np.flatnonzero(self.paths.series == series)
        rows = rows[self.paths.axis[rows].argsort(kind="stable")]
        for values in self.paths.values[:_PATHS]:
            along = as_shown(self.table, self.paths.axis[rows], series)
            axes.plot(along, values[rows, output], color=GREY, linewidth=0.7, alpha=0.7, label="sample paths")
        axes.plot(x, self.found["mean"][on_curve, output], color=BLUE, label="mean")
        points = as_shown(self.table, observations.axis[given], series), observations.y[given, output]
        axes.scatter(*points, color=RED, s=12, zorder=3, label="given")

        axes.set_title(title_of(observations, series))
        mark_dates(axes, self.table)
