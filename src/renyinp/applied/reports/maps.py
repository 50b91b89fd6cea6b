"""Fields as maps, with their stations."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import Collection
from matplotlib.colors import CenteredNorm, Normalize
from matplotlib.ticker import MaxNLocator, PercentFormatter

from renyinp.applied.inputs.grids.columns import Columns, unwrapped
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.jobs.columns import CHANCE, SPREAD, ResultColumn
from renyinp.training.plots.canvas import BLUE, Sheet, canvas, label, shared_legend

MAX_ROWS = 4
EXCESS = "excess"
"""The kind of a column that has given values less expected ones."""
SUGGESTED = "suggested"
_MOST_PANELS_A_ROW = 4
_MOST_DRAWN_STATIONS = 2000
_DIGITS_ALONG_A_PANEL = 26
"""How many digits of tick labels fit along a panel, with their gaps."""


class Picture(NamedTuple):
    """What is drawn of one field."""

    title: str
    known: Observations
    x: np.ndarray
    """The coordinates of the places or, for an experiment, all their inputs."""
    found: np.ndarray
    """The results, as [columns, places]."""
    marks: np.ndarray | None = None
    marked: str = SUGGESTED

    def stations(self, output: int) -> tuple[np.ndarray, np.ndarray]:
        """The inputs and the values of the stations that measured an output."""
        has_value = ~np.isnan(self.known.y[:, output])
        return self.known.x[has_value], self.known.y[has_value, output]


def draw_maps(
    sheet: Sheet, names: Columns, units: Sequence[str], pictures: Sequence[Picture], columns: Sequence[ResultColumn]
) -> None:
    """A row for each field and output, with the mean, the std, and any probabilities and samples that fit."""
    rows = [(picture, output) for picture in pictures for output in range(len(names.y))]
    drawn = [_drawn_columns(columns, output) for output in range(len(names.y))]
    frame = _Frame(names, pictures)
    across = max(map(len, drawn))
    with canvas(sheet, 4.9 * across, 0.4 + len(rows) * (0.9 + 3.7 * np.clip(frame.shape, 0.35, 1.3))) as figure:
        figure.set_layout_engine("compressed")
        for panels, (picture, output) in zip(figure.subplots(len(rows), across, squeeze=False), rows, strict=True):
            levels = np.append(picture.found[drawn[output][0]], picture.stations(output)[1])
            shared = Normalize(*np.nanquantile(levels, [0.002, 0.998])) if np.isfinite(levels).any() else Normalize()
            for axes, at in zip(panels, drawn[output], strict=False):
                column = columns[at]
                drawing = _draw_map(axes, frame, picture, picture.found[at], column, shared)
                if column.kind == CHANCE:
                    figure.colorbar(drawing, ax=axes, format=PercentFormatter(1))
                else:
                    figure.colorbar(drawing, ax=axes, label=label(units[output]) if units else "")
                subject = ", ".join(filter(None, [names.y[output], picture.title]))
                axes.set_title(f"{label(subject, 44)}\n{label(column.title, 44)}")
                frame.arrange(axes)
            panels[0].set_ylabel(label(names.space[1]))
            for axes in panels[len(drawn[output]) :]:
                axes.remove()
        shared_legend(figure)


def _drawn_columns(columns: Sequence[ResultColumn], output: int) -> list[int]:
    own = [at for at, each in enumerate(columns) if each.output == output and not each.title.endswith("quantile")]
    if columns[own[0]].kind == CHANCE:
        own = [at for at in own if columns[at].kind != SPREAD]
    return sorted(own, key=lambda at: columns[at].suffix.startswith("sample"))[:_MOST_PANELS_A_ROW]


class _Frame:
    """What all the panels share: the places that have an answer, since a mask may leave out most of its grid."""

    def __init__(self, names: Columns, pictures: Sequence[Picture]) -> None:
        self.names = names
        answered = np.vstack([picture.x[np.isfinite(picture.found[0]), :2] for picture in pictures])
        answered = answered if len(answered) else pictures[0].x[:, :2]
        self._among = answered[np.isfinite(answered).all(1)]
        places = self.placed(self._among)
        self._stretch = 1 / max(0.3, math.cos(math.radians(places[:, 1].mean()))) if names.is_on_sphere else 1.0
        width, height = np.ptp(places, axis=0)
        self.shape = self._stretch * (height or 1) / (width or 1)
        self._low = places.min(0) - 0.1 * np.ptp(places, axis=0)
        self._high = places.max(0) + 0.1 * np.ptp(places, axis=0)

    def placed(self, x: np.ndarray) -> np.ndarray:
        return np.column_stack([unwrapped(x[:, 0], self._among[:, 0]) if self.names.is_on_sphere else x[:, 0], x[:, 1]])

    def arrange(self, axes: Axes) -> None:
        keeps_its_shape = 0.2 < self.shape < 5
        axes.set_aspect(self._stretch if keeps_its_shape else "auto")
        axes.set_xlabel(label(self.names.space[0]))
        if (self._low < self._high).all():
            axes.set_xlim(*np.clip(axes.get_xlim(), self._low[0], self._high[0]))
            axes.set_ylim(*np.clip(axes.get_ylim(), self._low[1], self._high[1]))
        width = min(1, 1.3 / self.shape) if keeps_its_shape else 1
        digits = 3 + max(len(f"{tick:.10g}") for tick in MaxNLocator(5).tick_values(*axes.get_xlim()))
        axes.xaxis.set_major_locator(
            MaxNLocator(max(1, round(1.5 * width * _DIGITS_ALONG_A_PANEL / digits)), min_n_ticks=1)
        )
        axes.ticklabel_format(useOffset=False, style="plain")


def _draw_map(
    axes: Axes, frame: _Frame, picture: Picture, values: np.ndarray, column: ResultColumn, shared: Normalize
) -> Collection:
    styles: dict[str, dict] = {
        SPREAD: {"cmap": "magma_r", "norm": Normalize()},
        CHANCE: {"cmap": "Reds", "norm": Normalize(0, 1)},
        EXCESS: {"cmap": "coolwarm", "norm": CenteredNorm()},
    }
    style = styles.get(column.kind, {"cmap": "viridis", "norm": shared})
    is_placed = np.isfinite(picture.x[:, :2]).all(1)
    drawn = _draw_values(axes, frame.placed(picture.x[is_placed]), values[is_placed], style)
    stations, readings = picture.stations(column.output)
    if 0 < len(stations) <= _MOST_DRAWN_STATIONS and column.kind != EXCESS:
        size = np.clip(3000 / len(stations), 2, 22)
        along, up = frame.placed(stations).T
        if column.kind == CHANCE and column.suffix == "mean":
            axes.scatter(along, up, c=readings, s=size, edgecolors="black", linewidths=size / 40, **style)
        elif column.kind in styles:
            axes.scatter(along, up, c=BLUE, s=size / 3, label="stations")
        else:
            axes.scatter(along, up, c=readings, s=size, edgecolors="white", linewidths=size / 40, **style)
    if picture.marks is not None and len(picture.marks):
        _draw_marks(axes, frame.placed(picture.marks), picture.marked)
    return drawn


def _draw_values(axes: Axes, x: np.ndarray, values: np.ndarray, style: dict) -> Collection:
    """Draw the values as cells if the places fill a fair part of a grid, and otherwise as dots."""
    along, column = np.unique(x[:, 0], return_inverse=True)
    up, row = np.unique(x[:, 1], return_inverse=True)
    if min(len(along), len(up)) > 1 and len(along) * len(up) <= 4 * len(x):
        cells = np.full((len(up), len(along)), np.nan)
        cells[row, column] = values
        return axes.pcolormesh(along, up, cells, shading="nearest", rasterized=True, **style)
    size = np.clip(20_000 / max(1, len(x)), 1, 60)
    return axes.scatter(x[:, 0], x[:, 1], c=values, s=size, marker="s", linewidths=0, rasterized=True, **style)


def _draw_marks(axes: Axes, marks: np.ndarray, name: str) -> None:
    """Suggestions show their ranks. Any other mark is a ring, which hides nothing."""
    fill = "white" if name == SUGGESTED else "none"
    axes.scatter(marks[:, 0], marks[:, 1], s=150, facecolors=fill, edgecolors="black", label=name)
    for rank, (along, up) in enumerate(marks if name == SUGGESTED else (), 1):
        axes.text(along, up, str(rank), ha="center", va="center", fontsize=7)
