"""A panel for each series of a table, with its points and bands."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from renyinp.applied.inputs.observations.new_rows import even_rows, spans_of
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import at_new_rows
from renyinp.applied.inputs.observations.tables import ParsedTable
from renyinp.applied.jobs.answers import Request
from renyinp.applied.jobs.columns import level_probabilities, level_statistics
from renyinp.applied.jobs.expert import Draws
from renyinp.applied.jobs.panel import Panel
from renyinp.applied.jobs.summaries import Summaries, quantile_name, statistics_for, summarise
from renyinp.applied.reports.choice import as_shown, grid_of, mark_dates, title_of
from renyinp.applied.reports.marks import draw_given, draw_levels
from renyinp.training.data.table import TableData
from renyinp.training.plots.canvas import BLUE, GREEN, GREY, Sheet, canvas, label, shared_legend

_POINTS = 120
_PATHS = 3


class RowPlaces(NamedTuple):
    """Where some rows of a result lie."""

    series: np.ndarray
    axis: np.ndarray

    @classmethod
    def of_rows(cls, observations: Observations, rows: np.ndarray) -> "RowPlaces":
        return cls(observations.series[rows], observations.axis[rows])

    def of(self, series: int) -> np.ndarray:
        """The rows of one series, along the axis."""
        rows = np.flatnonzero(self.series == series)
        return rows[self.axis[rows].argsort(kind="stable")]


@dataclass(frozen=True)
class Drawing:
    table: ParsedTable
    places: RowPlaces
    found: Summaries
    band: tuple[float, float]
    paths: list[np.ndarray] = field(default_factory=list)
    """Sample paths that have been drawn already, each as [rows, outputs]."""
    path_places: RowPlaces | None = None

    @classmethod
    def of_curves(
        cls,
        panel: Panel,
        table: ParsedTable,
        shown: np.ndarray,
        trained: TableData | None,
        band: tuple[float, float],
        seed: int,
        reach: RowPlaces | None = None,
    ) -> "Drawing":
        """A drawing of smooth curves over the span of each shown series, widened to any places in `reach`."""
        observations = table.observations
        spans = spans_of(table.observations, trained)
        if reach is not None:
            np.minimum.at(spans[:, 0], *reach)
            np.maximum.at(spans[:, 1], *reach)
        curve = even_rows(observations, spans, _POINTS * np.isin(np.arange(len(observations.names)), shown))
        extended, splits = at_new_rows(observations, curve)
        request = Request(statistics_for(band) | level_statistics(observations.schema), Draws(seed=seed))
        found = summarise(panel, extended, splits, request)
        return cls(table, RowPlaces(curve.series, curve.x[:, observations.schema.along]), found, band)

    def rows_of(self, series: int) -> tuple[np.ndarray, np.ndarray]:
        """One series' rows in `found`, and their places as the user knows them."""
        rows = self.places.of(series)
        return rows, as_shown(self.table, self.places.axis[rows], series)

    def draw(self, axes: Axes, series: int, at: int) -> None:
        observations = self.table.observations
        (rows, x) = self.rows_of(series)
        if (output := observations.schema.outputs[at]).levels:
            draw_levels(axes, x, level_probabilities(self.found, at, output)[rows], output, observations.schema.y[at])
        else:
            low, high = (self.found[quantile_name(level)][rows, at] for level in self.band)
            title = "{:g}% to {:g}%".format(*(100 * level for level in self.band))
            axes.fill_between(x, low, high, color=BLUE, alpha=0.18, linewidth=0, label=title)
            self._draw_paths(axes, series, at)
            axes.plot(x, self.found["mean"][rows, at], color=BLUE, label="mean")
        draw_given(axes, self.table, series, np.flatnonzero(observations.series == series), at)
        mark_dates(axes, self.table)

    def _draw_paths(self, axes: Axes, series: int, at: int) -> None:
        places = self.path_places or self.places
        rows = places.of(series)
        for values in self.paths[:_PATHS]:
            along = as_shown(self.table, places.axis[rows], series)
            axes.plot(along, values[rows, at], color=GREY, linewidth=0.7, alpha=0.7, label="sample paths")


def draw_panels(sheet: Sheet, drawing: Drawing, shown: np.ndarray, suggested: RowPlaces | None = None) -> None:
    """Draw a panel for each series and output. `suggested` places are numbered in order within each series."""
    table = drawing.table
    schema = drawing.table.observations.schema
    outputs = len(schema.y)
    count = len(shown)
    rows, columns = grid_of(count, outputs)
    with canvas(sheet, max(6.5, 3 * columns), max(4, 0.8 + 2.1 * rows)) as figure:
        for index, (place, output) in enumerate(np.ndindex(count, outputs)):
            series = shown[place]
            axes = figure.add_subplot(rows, columns, index + 1, title=title_of(table.observations, series))
            is_leftmost = index % columns == 0
            is_lowest = index >= count * outputs - columns
            axes.set_ylabel(label(schema.y[output], 26) if outputs > 1 or is_leftmost else "")
            axes.set_xlabel(label(schema.x[schema.along]) if is_lowest else "")
            drawing.draw(axes, series, output)
            if suggested is not None:
                _draw_suggested(axes, as_shown(table, suggested.axis[suggested.series == series], series))
        shared_legend(figure)


def _draw_suggested(axes: Axes, places: np.ndarray) -> None:
    for rank, x in enumerate(places, 1):
        axes.axvline(x, color=GREEN, linestyle="--", linewidth=1, label="measure here")
        axes.annotate(f" {rank}", (x, 0.98), xycoords=axes.get_xaxis_transform(), color=GREEN, va="top")
