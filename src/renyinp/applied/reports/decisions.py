"""Pictures of thresholds and of anomalies."""

from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import PercentFormatter

from renyinp.applied.inputs.observations.tables import ParsedTable
from renyinp.applied.jobs.anomalies import SUSPECT, Tails
from renyinp.applied.jobs.thresholds import Threshold
from renyinp.applied.reports.choice import as_shown, mark_dates, panels_of, size_of, title_of
from renyinp.applied.reports.marks import draw_given
from renyinp.applied.reports.panels import Drawing
from renyinp.training.plots.canvas import BLUE, GREEN, ORANGE, PURPLE, Sheet, canvas, label, shared_legend

CROSSING_ROWS = 6


def draw_crossings(sheet: Sheet, drawing: Drawing, shown: np.ndarray, lines: Sequence[Threshold]) -> None:
    """A row for each series and line: the prediction with the line, and beside it the two probabilities."""
    table = drawing.table
    schema = drawing.table.observations.schema
    count = len(shown) * len(lines)
    with canvas(sheet, 9, 1.2 + 2.1 * count) as figure:
        for (values, chances), (place, number) in zip(
            figure.subplots(count, 2, squeeze=False, sharex="row"), np.ndindex(len(shown), len(lines)), strict=True
        ):
            series = shown[place]
            line = lines[number]
            values.set(title=title_of(table.observations, series), ylabel=label(schema.y[line.output], 26))
            drawing.draw(values, series, line.output)
            if not schema.outputs[line.output].levels:
                values.axhline(line.value, color=PURPLE, linestyle="--", linewidth=1, label="the line")
            rows, x = drawing.rows_of(series)
            for statistic, colour, name in ((line.at_row, ORANGE, "at this row"), (line.by_then, GREEN, "by then")):
                if statistic not in drawing.found:
                    continue
                chances.plot(
                    x, drawing.found[statistic][rows, line.output], color=colour, marker="." * (len(x) < 30), label=name
                )
            chances.set(title=label(f"{schema.y[line.output]} {line.words}"), ylim=(-0.03, 1.03))
            chances.yaxis.set_major_formatter(PercentFormatter(1))
            mark_dates(chances, table)
        for axes in figure.axes[-2:]:
            axes.set_xlabel(label(schema.x[schema.along]))
        shared_legend(figure)


def draw_anomalies(sheet: Sheet, table: ParsedTable, shown: np.ndarray, tails: Tails) -> None:
    observations = table.observations
    known = observations.by_series(observations.known)
    with canvas(sheet, *size_of(len(shown), observations.y.shape[1])) as figure:
        for axes, series, at in panels_of(figure, table, shown, lambda series: title_of(observations, series)):
            rows = known[series][~np.isnan(tails.expected[known[series], at])]
            output = observations.schema.outputs[at]
            x = as_shown(table, observations.axis[rows], series)
            is_odd = tails.log_probabilities[rows, at] < np.log(SUSPECT)
            axes.plot(x, tails.expected[rows, at], color=BLUE, linewidth=1, label="expected when left out")
            draw_given(axes, table, series, known[series], at, on_a_scale=True)
            if is_odd.any():
                ring = {"s": 110, "facecolors": "none", "edgecolors": "black", "zorder": 4}
                axes.scatter(x[is_odd], observations.y[rows[is_odd], at], label=f"rarer than {SUSPECT:g}", **ring)  # type: ignore[arg-type]
            if output.levels:
                axes.set_yticks(output.numbers, [label(level, 12) for level in output.levels])
        shared_legend(figure)
