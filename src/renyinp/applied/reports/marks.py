"""Drawing known values and the probabilities of levels, as each kind of output needs."""

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from renyinp.applied.inputs.observations.tables import ParsedTable
from renyinp.applied.reports.choice import as_shown
from renyinp.training.data.links import ABOVE, BELOW
from renyinp.training.data.schema import Output
from renyinp.training.plots.canvas import BLUE, RED, label

_MARKS = {0: ("o", "given"), BELOW: ("v", "below this limit"), ABOVE: ("^", "above this limit")}


def draw_given(
    axes: Axes, table: ParsedTable, series: int, rows: np.ndarray, at: int, on_a_scale: bool = False
) -> None:
    """Draw known values. Unless `on_a_scale`, one of several levels is a coloured dot above their probabilities."""
    observations = table.observations
    output = table.observations.schema.outputs[at]
    if not observations.known_counts[series]:
        axes.update_datalim([(place, 0) for place in _places_of(axes, table, series)], updatey=False)
    rows = rows[~np.isnan(observations.y[rows, at])]
    x = as_shown(table, observations.axis[rows], series)
    y = observations.y[rows, at]
    if len(output.levels) > 2 and not on_a_scale:
        colours = _colours(output)[np.searchsorted(output.numbers, y)]
        axes.scatter(x, np.full(len(x), 1.06), c=colours, s=22, edgecolors="black", linewidths=0.5, zorder=3)
        return
    if output.kind != "binary" and output.levels and not on_a_scale:
        y = np.searchsorted(output.numbers, y)
    sides = np.zeros(len(rows)) if observations.sides is None else observations.sides[rows, at]
    for side, (marker, name) in _MARKS.items():
        if (own := sides == side).any():
            axes.scatter(x[own], y[own], color=RED, s=24 if side else 12, marker=marker, zorder=3, label=name)


def _places_of(axes: Axes, table: ParsedTable, series: int) -> np.ndarray:
    """The places of all a series' rows, in the plot's own numbers."""
    x = as_shown(table, table.observations.axis[table.observations.series == series], series)
    axes.xaxis.update_units(x)
    return np.asarray(axes.convert_xunits(x))


def draw_levels(axes: Axes, x: np.ndarray, chances: np.ndarray, output: Output, name: str) -> None:
    """The probability of the second of two levels as a line, and those of more levels stacked in their order."""
    if len(output.levels) == 2:
        axes.plot(x, chances[:, 1], color=BLUE, marker="." * (len(x) == 1), label="probability")
        axes.set(ylim=(-0.06, 1.06), ylabel=f"{label(name, 16)}: {label(output.levels[1], 12)}")
    else:
        names = [f"{label(name, 12)}: {label(level, 12)}" for level in output.levels]
        axes.stackplot(x, chances.T, colors=_colours(output), labels=names, linewidth=0)
        axes.set(ylim=(0, 1.12), ylabel=label(name, 26))
    axes.set_yticks([0, 0.5, 1])
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _colours(output: Output) -> np.ndarray:
    if output.kind == "ordinal":
        return matplotlib.colormaps["viridis"](np.linspace(0.95, 0.1, len(output.levels)))
    return matplotlib.colormaps["tab10" if len(output.levels) <= 10 else "tab20"](np.arange(len(output.levels)))
