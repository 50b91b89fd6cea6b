"""A picture of what makes up each forecast."""

from collections.abc import Sequence

import numpy as np

from renyinp.applied.forecasts.jobs.explanations import LEVEL
from renyinp.applied.inputs.observations.new_rows import NewRows
from renyinp.applied.inputs.observations.tables import ParsedTable
from renyinp.applied.jobs.columns import ResultColumn
from renyinp.applied.jobs.summaries import Summaries
from renyinp.applied.reports.choice import as_shown, panels_of, size_of, title_of
from renyinp.training.plots.canvas import GREY, Sheet, canvas, label, shared_legend


def draw_parts(
    sheet: Sheet, table: ParsedTable, shown: np.ndarray, new: NewRows, found: Summaries, parts: Sequence[ResultColumn]
) -> None:
    """What raises a forecast is stacked above its level, and what lowers it below."""
    observations = table.observations
    with canvas(sheet, *size_of(len(shown), observations.y.shape[1])) as figure:
        for axes, series, output in panels_of(figure, table, shown, lambda series: title_of(observations, series)):
            own = new.series == series
            x = as_shown(table, new.x[own, observations.schema.along], series)
            level = found[LEVEL][own, output]
            top = level
            bottom = level
            width = 0.8 * np.diff(x).min() if len(x) > 1 else 0.8
            for number, part in enumerate(each for each in parts if each.output == output and each.suffix != LEVEL):
                added = found[part.statistic][own, output]
                start = np.where(added > 0, top, bottom)
                axes.bar(x, added, width, bottom=start, color=f"C{number % 10}", label=label(part.title, 20))
                top = top + added.clip(min=0)
                bottom = bottom + added.clip(max=0)
            axes.plot(x, level, color=GREY, linewidth=1.2, label=LEVEL)
            axes.plot(x, found["mean"][own, output], "k.", markersize=4, label="forecast")
            axes.use_sticky_edges = False
        shared_legend(figure)
