"""The runs of an experiment, by each of its inputs."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from renyinp.applied.inputs.grids.columns import Columns
from renyinp.applied.inputs.observations.replicates import are_among
from renyinp.applied.jobs.columns import SPREAD, ResultColumn
from renyinp.applied.reports.maps import SUGGESTED, Picture
from renyinp.training.plots.canvas import BLUE, RED, Sheet, canvas, label, shared_legend

_MOST_INPUTS = 8


def draw_experiments(
    sheet: Sheet, names: Columns, pictures: Sequence[Picture], columns: Sequence[ResultColumn]
) -> None:
    rows = [(picture, output) for picture in pictures for output in range(len(names.y))]
    across = min(_MOST_INPUTS, len(names.x))
    with canvas(sheet, max(8, 3.2 * across), 0.6 + 2.8 * len(rows)) as figure:
        for panels, (picture, output) in zip(
            figure.subplots(len(rows), across, squeeze=False, sharey="row"), rows, strict=True
        ):
            for at, axes in enumerate(panels):
                _draw_runs(axes, picture, at, output, columns)
                axes.set_xlabel(label(names.x[at]))
                if levels := names.kinds[at].levels:
                    axes.set_xticks(range(len(levels)), [label(level, 10) for level in levels])
            panels[0].set(ylabel=label(names.y[output]), title=label(picture.title))
        shared_legend(figure)


def _draw_runs(axes: Axes, picture: Picture, at: int, output: int, columns: Sequence[ResultColumn]) -> None:
    known, values = picture.stations(output)
    axes.plot(known[:, at], values, "o", color=RED, markersize=3, label="given")
    own = [number for number, column in enumerate(columns) if column.output == output]
    stds = [picture.found[number] for number in own if columns[number].kind == SPREAD]
    is_suggested = picture.marks is not None and picture.marked == SUGGESTED
    shown = ~are_among(picture.x, known) if stds and not is_suggested else np.ones(len(picture.x), bool)
    x = picture.x[shown, at]
    middle = picture.found[own[0], shown]
    spread, text = (2 * stds[0][shown], "predicted ± 2 std") if stds else (None, columns[own[0]].title)
    axes.errorbar(x, middle, spread, fmt="s", color=BLUE, markersize=3, elinewidth=0.6, label=text)
    for rank, place in enumerate(zip(x, middle, strict=True) if is_suggested else (), 1):
        axes.annotate(str(rank), place, (3, 3), textcoords="offset points")
