"""Pictures of forecasts, of their parts and totals, and of a backtest."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator, PercentFormatter

from renyinp.applied.forecasts.jobs.explanations import LEVEL
from renyinp.applied.forecasts.jobs.forecast_scores import Backtest
from renyinp.applied.inputs.observations.new_rows import NewRows
from renyinp.applied.inputs.observations.sums import Cells
from renyinp.applied.inputs.observations.tables import ParsedTable
from renyinp.applied.jobs.columns import ResultColumn, level_probabilities
from renyinp.applied.jobs.summaries import Summaries, quantile_name
from renyinp.applied.jobs.thresholds import Threshold
from renyinp.applied.reports.choice import as_shown, panels_of, size_of, title_of
from renyinp.applied.reports.marks import draw_given, draw_levels
from renyinp.training.plots.canvas import BLUE, GREY, PALETTE, PURPLE, RED, Sheet, canvas, label, shared_legend
from renyinp.training.scores.metrics import INTERVAL

_LEAST_PAST = 36
_PATHS = 3
_MEASURES = {"sum": "total", "mean": "mean", "area": "area under it", "peak": "peak"}
Band = tuple[float, float]

_LINE: dict = {"color": PURPLE, "linestyle": "--", "linewidth": 1}


def draw_forecasts(
    sheet: Sheet, table: ParsedTable, shown: np.ndarray, new: NewRows, found: Summaries, band: Band
) -> None:
    observations = table.observations
    paths = [name for name in found if name.startswith("sample")][:_PATHS]
    known = observations.by_series(observations.known)
    with canvas(sheet, *size_of(len(shown), observations.y.shape[1])) as figure:
        for axes, series, output in panels_of(figure, table, shown, lambda series: title_of(observations, series)):
            own = new.series == series
            x = as_shown(table, new.x[own, observations.schema.along], series)
            past = known[series][-max(_LEAST_PAST, 3 * own.sum()) :]
            if (kind := observations.schema.outputs[output]).levels:
                draw_levels(axes, x, level_probabilities(found, output, kind)[own], kind, observations.schema.y[output])
                draw_given(axes, table, series, past, output)
                continue
            _draw_past(axes, table, series, past, output)
            for name in paths:
                axes.plot(x, found[name][own, output], color=GREY, linewidth=0.7, alpha=0.7, label="sample paths")
            origin = as_shown(table, observations.axis[past[-1:]], series)[0] if len(past) else x[0]
            _draw_forecast(axes, x, {name: values[own, output] for name, values in found.items()}, band, origin)
        shared_legend(figure)


def draw_totals(
    sheet: Sheet,
    table: ParsedTable,
    shown: np.ndarray,
    cells: Cells,
    found: Summaries,
    band: Band,
    lines: Sequence[Threshold],
) -> None:
    """A panel for each group, with its periods along it."""
    schema = table.observations.schema
    is_complete = cells.frame.get("complete", pd.Series(True, cells.frame.index)).to_numpy()
    times = pd.Index(cells.frame[table.source.column(schema.x[schema.along]).name])
    with canvas(sheet, *size_of(len(shown), len(schema.y))) as figure:
        for axes, group, output in panels_of(figure, table, shown, lambda group: label(cells.names[group], 34)):
            name = _MEASURES[cells.measure]
            for title, colour, kind in ((name, BLUE, is_complete), (f"incomplete {name}", GREY, ~is_complete)):
                if (own := (cells.groups == group) & kind).any():
                    low, high = (found[quantile_name(level)][own, output] for level in band)
                    axes.vlines(times[own], low, high, color=colour, alpha=0.4, linewidth=4, label=_named(band))
                    axes.plot(times[own], found["mean"][own, output], "o", color=colour, markersize=4, label=title)
            for line in (each for each in lines if each.output == output):
                axes.axhline(line.value, label=label(line.words), **_LINE)
        shared_legend(figure)


def draw_whole_totals(
    sheet: Sheet,
    outputs: Sequence[str],
    shown: np.ndarray,
    cells: Cells,
    found: Summaries,
    band: Band,
    lines: Sequence[Threshold],
) -> None:
    """A panel for each output, with a row for each group."""
    totals = np.flatnonzero(np.isin(cells.groups, shown))
    places = np.arange(len(totals))
    with canvas(sheet, 2 + 4.5 * len(outputs), 1.4 + 0.28 * len(totals)) as figure:
        for at, axes in enumerate(figure.subplots(1, len(outputs), squeeze=False, sharey=True)[0]):
            low, high = (found[quantile_name(level)][totals, at] for level in band)
            axes.hlines(places, low, high, color=BLUE, alpha=0.4, linewidth=4, label=_named(band))
            axes.plot(found["mean"][totals, at], places, "o", color=BLUE, markersize=4, label="expected")
            axes.set(title=label(f"{outputs[at]}: {_MEASURES[cells.measure]}", 50), ylim=(len(totals) - 0.5, -0.5))
            axes.set_yticks(places, [label(cells.names[group], 30) for group in cells.groups[totals]])
            for line in (each for each in lines if each.output == at):
                axes.axvline(line.value, label=f"the chance of being {label(line.words)}", **_LINE)
                for place, chance in zip(places, found[line.at_row][totals, at], strict=True):
                    axes.annotate(f" {chance:.0%}", (line.value, place - 0.1), color=PURPLE, fontsize=7)
        shared_legend(figure)


def draw_backtest(sheet: Sheet, table: ParsedTable, shown: np.ndarray, backtest: Backtest) -> None:
    """Draw the scores by lead, and each window's forecast. `backtest.forecasts` numbers its series and rows."""
    observations = table.observations
    forecasts = backtest.forecasts
    known = observations.by_series(observations.known)
    (width, height) = size_of(len(shown), observations.y.shape[1])
    with canvas(sheet, max(width, 8), height + 2.4) as figure:
        above, below = map(figure.add_subfigure, figure.add_gridspec(2, 1, height_ratios=[2.4, height]))  # type: ignore[call-overload]
        _draw_by_lead(above, backtest.by_lead)
        for axes, series, output in panels_of(below, table, shown, lambda series: title_of(observations, series)):
            own = forecasts[(forecasts.series == series) & (forecasts.output == observations.schema.y[output])]
            _draw_past(axes, table, series, known[series][-(len(own) + max(_LEAST_PAST, 2 * own.lead.max())) :], output)
            for _, window in own.groupby("window"):
                places = observations.axis[window.row]
                last_known = known[series][observations.axis[known[series]].searchsorted(places[:1]) - 1]
                origin = as_shown(table, observations.axis[last_known], series)[0]
                _draw_forecast(axes, as_shown(table, places, series), window, INTERVAL, origin)
        shared_legend(figure)


def _draw_by_lead(figure: FigureBase, by_lead: pd.DataFrame) -> None:
    loss, coverage = figure.subplots(1, 2)
    coverage.axhline(0.9, color=GREY, linestyle=":", linewidth=1)
    for (method, rows), colour in zip(by_lead.groupby("method", sort=False), PALETTE, strict=False):
        for axes, name in ((loss, "quantile_loss"), (coverage, "coverage_90")):
            axes.plot(rows.groupby("lead")[name].mean(), color=colour, marker="o", markersize=3, label=method)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    loss.set(xlabel="steps ahead", title="Scaled quantile loss", ylim=(0, None))
    coverage.set(xlabel="steps ahead", title="Inside the 90% interval", ylim=(0, 1.03))
    coverage.yaxis.set_major_formatter(PercentFormatter(1))


def _draw_past(axes: Axes, table: ParsedTable, series: int, rows: np.ndarray, output: int) -> None:
    observations = table.observations
    rows = rows[~np.isnan(observations.y[rows, output])]
    draw_given(axes, table, series, rows[observations.is_censored[rows, output]], output)
    x = as_shown(table, observations.axis[rows], series)
    axes.plot(
        x, observations.y[rows, output], color=RED, linewidth=1, marker="." * (len(rows) < 30), label="actual", zorder=3
    )


def _draw_forecast(axes: Axes, x: np.ndarray, found: Summaries | pd.DataFrame, band: Band, origin: float) -> None:
    low, high = (found[quantile_name(level)] for level in band)
    if len(x) > 1:
        axes.fill_between(x, low, high, color=BLUE, alpha=0.18, linewidth=0, label=_named(band))
    else:
        axes.vlines(x, low, high, color=BLUE, alpha=0.3, linewidth=4, label=_named(band))
    axes.plot(x, found["mean"], color=BLUE, linewidth=1.2, marker="." * (len(x) == 1), label="forecast", zorder=4)
    axes.axvline(origin, color=GREY, linestyle=":", linewidth=1, label="origin")


def _named(band: Band) -> str:
    return "{:g}% to {:g}%".format(*(100 * level for level in band))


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
