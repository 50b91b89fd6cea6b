"""A model beside its baselines, as a picture."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from renyinp.data.schema import TableSchema
from renyinp.evaluation.baselines import MODEL
from renyinp.evaluation.comparison import WIDTHS, reliability
from renyinp.prediction.splits import FORECAST, GAPS
from renyinp.report.canvas import BLUE, GREY, PALETTE, canvas, label, shared_legend
from renyinp.report.comparison import LOSS_NAMES, shown_name

_LEAST_SHARE = 0.002
"""A bin with fewer of the probabilities than this would show only noise."""


def draw_comparison(path: Path, splits: pd.DataFrame, schema: TableSchema, shuffled: pd.DataFrame | None) -> None:
    """For each output: calibration, its loss by the size of the context for gaps and forecasts, and any importances."""
    colours, columns = dict(zip(splits.method.unique(), PALETTE, strict=False)), 3 if shuffled is None else 4
    with canvas(path, 3.33 * columns, 0.6 + 2.9 * len(schema.y)) as figure:
        for row, name, output in zip(
            figure.subplots(len(schema.y), columns, squeeze=False), schema.y, schema.outputs, strict=True
        ):
            calibration, errors, loss = row[0], row[1:3], f"{LOSS_NAMES[output.kind]} of {label(name, 20)}"
            calibration.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
            for method, colour in colours.items():
                rows = splits[(splits.output == name) & (splits.method == method)]
                style = {
                    "color": colour,
                    "label": shown_name(method),
                    "marker": "o",
                    "markersize": 3,
                    "zorder": 2 + (method == MODEL),
                }
                if output.levels:
                    bins = reliability(rows).loc[lambda bins: bins.share >= _LEAST_SHARE]
                    calibration.plot(bins.predicted, bins.happened, **style)
                else:
                    calibration.plot(WIDTHS, [rows[f"within_{width}"].mean() for width in WIDTHS], **style)
                for axes, kind in zip(errors, (GAPS, FORECAST), strict=True):
                    axes.plot(rows[rows.kind == kind].groupby("context").crps.mean(), **style)
            if output.levels:
                calibration.set(title="Reliability", xlabel="probability", ylabel=f"how often {label(name, 20)} was so")
            else:
                calibration.set(title="Calibration", xlabel="interval", ylabel=f"share of {label(name, 20)} inside it")
            calibration.xaxis.set_major_formatter(PercentFormatter(1))
            calibration.yaxis.set_major_formatter(PercentFormatter(1))
            for axes, title in zip(errors, ("Random gaps", "Forecasts"), strict=True):
                axes.set(title=title, xlabel="known points", ylabel=loss, ylim=(0, None))
                axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            if shuffled is not None:
                _draw_importances(row[3], shuffled[shuffled.output == name].sort_values("increase"), loss)
        shared_legend(figure)


def draw_field_comparison(
    path: Path, tried: pd.DataFrame, outputs: Sequence[str], shuffled: pd.DataFrame | None
) -> None:
    """For each output: calibration, the CRPS, and any importances."""
    columns = 2 if shuffled is None else 3
    with canvas(path, 3.8 * columns, 0.6 + 2.9 * len(outputs)) as figure:
        for row, name in zip(figure.subplots(len(outputs), columns, squeeze=False), outputs, strict=True):
            loss = f"CRPS of {label(name, 20)}"
            row[0].plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
            for colour, (method, rows) in zip(
                PALETTE, tried[tried.output == name].groupby("method", sort=False), strict=False
            ):
                style = {"color": colour, "label": method, "marker": "o", "markersize": 3}
                row[0].plot(WIDTHS, [rows[f"within_{width}"].mean() for width in WIDTHS], **style)
                row[1].bar(method, rows.groupby("series").crps.mean().mean(), color=colour)
            row[0].set(title="Calibration", xlabel="interval", ylabel=f"share of {label(name, 20)} inside it")
            row[1].set(title="Error", ylabel=loss)
            if shuffled is not None:
                _draw_importances(row[2], shuffled[shuffled.output == name].sort_values("increase"), loss)
        shared_legend(figure)


def _draw_importances(axes: Axes, rows: pd.DataFrame, loss: str) -> None:
    axes.barh(range(len(rows)), rows.increase, xerr=2 * rows.increase_se.fillna(0), color=BLUE, alpha=0.6)
    axes.set_yticks(range(len(rows)), [label(name, 16) for name in rows.input])
    axes.axvline(0, color=GREY, linewidth=1)
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.set(title="When shuffled, ± 2 errors", xlabel=f"rise in the {loss}")
