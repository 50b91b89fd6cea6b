"""A model beside its baselines, as text and as a picture."""

import math
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.ticker import MaxNLocator, PercentFormatter

from renyinp.errors import counted
from renyinp.evaluation.baselines import MODEL, OWN_GP
from renyinp.evaluation.comparison import WIDTHS, against
from renyinp.prediction.splits import FORECAST, GAPS
from renyinp.report.canvas import GREY, PALETTE, canvas, label, shared_legend

CONSTANT = "constant_outputs"
"""The key, in the `attrs` of scores, of the outputs on which a comparison means nothing."""
_SHOWN_AS = {OWN_GP: "GP per series"}
_Shown = Callable[[float], str]


def score_lines(scores: pd.DataFrame, constant: Collection[str] = ()) -> list[str]:
    """A table for each output, and then how the model's CRPS compares with the best baseline's."""

    def cell(row: pd.Series, name: str, shown: _Shown, error_shown: _Shown) -> str:
        value, error = (math.nan if pd.isna(row[key]) else row[key] for key in (name, f"{name}_se"))
        return f"{shown(value):>10} " + (f"± {error_shown(error):<7}" if math.isfinite(error) else " " * 9)

    forms: list[tuple[str, _Shown, _Shown]] = [
        ("crps", partial(_significant, digits=4), partial(_significant, digits=2)),
        ("ll", "{:.2f}".format, "{:.2f}".format),
        ("rmse", partial(_significant, digits=4), partial(_significant, digits=2)),
        ("coverage", "{:.1%}".format, "{:.1%}".format),
    ]
    lines = []
    for output, rows in scores.groupby("output", sort=False):
        lines.append(f"{output}, over {counted(int(rows.tasks.iloc[0]), 'series')}")
        lines.append(f"{'':<15}{'CRPS':>10}{'LL':>20}{'RMSE':>20}{'90% covers':>22}")
        for _, row in rows.iterrows():
            lines.append((f"  {_shown(row.method):<13}" + "".join(cell(row, *form) for form in forms)).rstrip())
    return [*lines, _verdict(scores[~scores.output.isin(constant)])]


def _significant(value: float, digits: int) -> str:
    """With no exponent below a million.

    >>> _significant(216.4, 2)
    '220'
    """
    return f"{float(f'{value:.{digits}g}'):g}"


def _verdict(scores: pd.DataFrame) -> str:
    if scores.empty:
        return "With a constant column, these scores say nothing of the model."
    ratio, best = max((against(scores, MODEL, other), other) for other in scores.method.unique() if other != MODEL)
    return f"The model's CRPS is {ratio:.2f} times that of the best baseline, the {_shown(best)}. Lower is better."


def _shown(method: str) -> str:
    return _SHOWN_AS.get(method, method)


def draw_comparison(path: Path, splits: pd.DataFrame, outputs: Sequence[str]) -> None:
    """For each output: calibration, and CRPS by the size of the context for gaps and for forecasts."""
    colours = dict(zip(splits.method.unique(), PALETTE, strict=False))
    with canvas(path, 10, 0.6 + 2.9 * len(outputs)) as figure:
        for (calibration, *errors), output in zip(
            figure.subplots(len(outputs), 3, squeeze=False), outputs, strict=True
        ):
            calibration.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
            for method, colour in colours.items():
                rows = splits[(splits.output == output) & (splits.method == method)]
                style = {
                    "color": colour,
                    "label": _shown(method),
                    "marker": "o",
                    "markersize": 3,
                    "zorder": 2 + (method == MODEL),
                }
                calibration.plot(WIDTHS, [rows[f"within_{width}"].mean() for width in WIDTHS], **style)
                for axes, kind in zip(errors, (GAPS, FORECAST), strict=True):
                    axes.plot(rows[rows.kind == kind].groupby("context").crps.mean(), **style)
            calibration.set(title="Calibration", xlabel="interval", ylabel=f"share of {label(output, 20)} inside it")
            calibration.xaxis.set_major_formatter(PercentFormatter(1))
            calibration.yaxis.set_major_formatter(PercentFormatter(1))
            for axes, title in zip(errors, ("Random gaps", "Forecasts"), strict=True):
                axes.set(title=title, xlabel="known points", ylabel=f"CRPS of {label(output, 20)}", ylim=(0, None))
                axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        shared_legend(figure)
