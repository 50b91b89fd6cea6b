"""A panel for each series of a table, with its points and bands."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from numpy.typing import ArrayLike

from renyinp.atomic import replacing
from renyinp.data.table import TableData
from renyinp.errors import notify
from renyinp.metrics.scores import INTERVAL
from renyinp.observations.new_rows import NewRows, even_rows, spans_of
from renyinp.observations.observations import ONLY_SERIES
from renyinp.observations.tables import ParsedTable
from renyinp.prediction.predictor import Predictor
from renyinp.prediction.splits import at_new_rows
from renyinp.prediction.summaries import Summaries, quantile_name, statistics_for, summarise
from renyinp.report.canvas import BLUE, GREY, RED, canvas, label, shared_legend

MAX_PANELS = 24
_POINTS, _PATHS = 120, 3


class Paths(NamedTuple):
    """Sample paths that have been drawn already, each as [rows, outputs]."""

    series: np.ndarray
    axis: np.ndarray
    values: list[np.ndarray]


@contextmanager
def panels(
    path: Path,
    predictor: Predictor,
    table: ParsedTable,
    trained: TableData | None,
    quantiles: ArrayLike,
    paths: Paths,
    seed: int,
) -> Iterator[None]:
    """Draw at once, but put the picture at `path` only if the block ends well."""
    observations, schema = table.observations, table.observations.schema
    outputs = len(schema.y)
    count = min(len(observations.names), max(1, MAX_PANELS // outputs))
    if count < len(observations.names):
        notify(f"the plot shows the first {count} of {len(observations.names):,} series, by name")
    levels = np.unique(quantiles)
    band = (levels[0], levels[-1]) if len(levels) > 1 else INTERVAL
    curve = even_rows(observations, spans_of(observations, trained)[:count], _POINTS)
    found = summarise(predictor, *at_new_rows(observations, curve), statistics_for(band), seed=seed)
    drawing = _Drawing(table, curve, found, band, paths)

    columns = min(outputs, 8) if outputs > 1 else min(4, math.ceil(math.sqrt(count)))
    rows = math.ceil(count * outputs / columns)
    with replacing(path) as scratch:
        with canvas(path, max(6.5, 3 * columns), max(4, 0.8 + 2.1 * rows), scratch) as figure:
            for index, (series, output) in enumerate(np.ndindex(count, outputs)):
                axes = figure.add_subplot(rows, columns, index + 1)
                drawing.draw(axes, series, output)
                is_leftmost, is_lowest = index % columns == 0, index >= count * outputs - columns
                axes.set_ylabel(label(schema.y[output], 26) if outputs > 1 or is_leftmost else "")
                axes.set_xlabel(label(schema.x[schema.along]) if is_lowest else "")
            shared_legend(figure)
        yield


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
        x = self._shown(self.curve.x[on_curve, schema.along], series)
        low, high = (self.found[quantile_name(level)][on_curve, output] for level in self.band)
        title = "{:g}% to {:g}%".format(*(100 * level for level in self.band))
        axes.fill_between(x, low, high, color=BLUE, alpha=0.18, linewidth=0, label=title)

        rows = np.flatnonzero(self.paths.series == series)
        rows = rows[self.paths.axis[rows].argsort(kind="stable")]
        for values in self.paths.values[:_PATHS]:
            along = self._shown(self.paths.axis[rows], series)
            axes.plot(along, values[rows, output], color=GREY, linewidth=0.7, alpha=0.7, label="sample paths")
        axes.plot(x, self.found["mean"][on_curve, output], color=BLUE, label="mean")
        points = self._shown(observations.axis[given], series), observations.y[given, output]
        axes.scatter(*points, color=RED, s=12, zorder=3, label="given")

        if observations.names != [ONLY_SERIES]:
            prefix = f"{schema.series_columns[0]} " if len(schema.series_columns) == 1 else ""
            axes.set_title(label(prefix + observations.names[series], 34))
        if schema.along in self.table.zones:
            axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
            axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))

    def _shown(self, axis: np.ndarray, series: int) -> np.ndarray:
        """Places on the axis as the user knows them. Dates are on the clock of the series' last row."""
        observations = self.table.observations
        values, zones = axis + observations.origins[series], self.table.zones.get(observations.schema.along)
        if zones is None:
            return values
        last_row = np.flatnonzero(observations.series == series)[-1:]
        return (1e3 * zones.select(last_row).to_local(values)).astype("datetime64[ms]")
