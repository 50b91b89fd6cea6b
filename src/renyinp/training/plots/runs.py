"""Groups of runs side by side, as text and as a picture."""

import math
from collections.abc import Hashable
from itertools import cycle, product
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from renyinp.errors import counted
from renyinp.training.plots.canvas import BLUE, GREY, PALETTE, Sheet, canvas, label
from renyinp.training.plots.latex import escaped

_HEADERS = ["setting", "seeds", "target LL", "CRPS", "90% covers", "LL difference (95%)", "against"]
_LINES = ("-", "--", ":", "-.")
_ONE_SEED = "* With one seed in common, the interval is over tasks, and leaves out the luck of training."


def comparison_lines(groups: pd.DataFrame) -> list[str]:
    """The lines of the table that `compare` prints for each set of test tasks."""
    lines = []
    for data, rows in groups.groupby("data", sort=False):
        cells = [_HEADERS, *map(_cells, rows.to_dict("records"))]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines.append(_heading(str(data), rows))
        lines += ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    return lines + _legend(groups)


def comparison_latex(groups: pd.DataFrame) -> str:
    """The same table for a paper. The highest target LL on each set of test tasks is bold."""
    body = [r"\toprule", " & ".join(map(escaped, _HEADERS[:-1])) + r" \\"]
    for data, rows in groups.groupby("data", sort=False):
        references = " or ".join(rows.against.dropna().unique())
        title = _heading(str(data), rows) + f"; differences are from {references}" * bool(references)
        body += [r"\midrule", rf"\multicolumn{{6}}{{l}}{{\emph{{{escaped(title)}}}}} \\"]
        for row in rows.to_dict("records"):
            setting, *numbers, _ = _cells(row)
            cells = [f"{{{escaped(setting)}}}", *(escaped(cell.replace("-", "−")) for cell in numbers)]
            if row["target_ll"] == rows.target_ll.max():
                cells[2] = rf"\textbf{{{cells[2]}}}"
            body.append(" & ".join(cells) + r" \\")
    opening = [r"\begin{table}", r"\centering\small", rf"\caption{{{escaped(' '.join(_legend(groups)))}}}"]
    tabular = [r"\begin{tabular}{lrrrrr}", *body, r"\bottomrule", r"\end{tabular}"]
    return "\n".join([*opening, *tabular, r"\end{table}", ""])


def _heading(data: str, rows: pd.DataFrame) -> str:
    exact = (rows.target_ll + rows.target_gap).max()
    ceiling = "" if math.isnan(exact) else f", on which the exact GP has {exact:.3f}"
    return f"{data}, over {counted(int(rows.tasks.iloc[0]), 'test task')}{ceiling}"


def _legend(groups: pd.DataFrame) -> list[str]:
    spread = "Scores are the mean ± std over seeds. " * bool(groups.seeds.max() > 1)
    has_one_seed = bool((groups.paired_over == "tasks").any())
    return [f"{spread}A higher LL is better, and a lower CRPS.", *[_ONE_SEED] * has_one_seed]


def _cells(row: dict[Hashable, Any]) -> list[str]:
    def score(name: str, form: str) -> str:
        mean = row[name]
        std = row[f"{name}_std"]
        return "" if math.isnan(mean) else f"{mean:{form}}" + ("" if math.isnan(std) else f" ± {std:{form}}")

    difference = "" if math.isnan(row["difference"]) else f"{row['difference']:+z.3f}"
    if not math.isnan(row["low"]):
        difference += f" ({row['low']:+z.3f} to {row['high']:+z.3f})" + "*" * (row["paired_over"] == "tasks")
    seeds = f"{row['seeds']}" + (f", {row['diverged']} diverged" if row["diverged"] else "")
    scores = score("target_ll", ".3f"), score("crps", ".3f"), score("coverage", ".1%")
    return [row["setting"], seeds, *scores, difference, "" if pd.isna(row["against"]) else row["against"]]


def draw_runs(sheet: Sheet, groups: pd.DataFrame, curves: pd.DataFrame) -> None:
    """Draw the learning curves, and beside them the paired differences, for each set of test tasks."""
    sets = list(groups.groupby("data", sort=False))
    heights = [max(3.2, 0.3 * len(rows)) for _, rows in sets]
    styles = dict(zip(groups.setting.unique(), cycle(product(_LINES, PALETTE)), strict=False))
    with canvas(sheet, 12, sum(heights)) as figure:
        grid = figure.subplots(len(sets), 2, squeeze=False, height_ratios=heights, width_ratios=(3, 2))
        for (learning, differences), (data, rows) in zip(grid, sets, strict=True):
            for setting in curves[curves.data == data].setting.unique():
                line, colour = styles[setting]
                by_step = curves[(curves.data == data) & (curves.setting == setting)].groupby("step").validation_ll
                learning.fill_between(
                    by_step.min().index, by_step.min(), by_step.max(), color=colour, alpha=0.2, linewidth=0
                )
                learning.plot(by_step.mean(), color=colour, linestyle=line, marker=".", label=label(setting, 50))
            title = "Learning" + ": mean and range over seeds" * bool(rows.seeds.max() > 1)
            learning.set(title=title, xlabel="step", ylabel="validation LL")
            if learning.lines:
                learning.legend(frameon=False)
            compared = rows.dropna(subset="difference")
            over_tasks = (compared.paired_over == "tasks").tolist()
            names = [label(name, 50) + "*" * weak for name, weak in zip(compared.setting, over_tasks, strict=True)]
            draw_differences(differences, names, compared, [GREY if weak else BLUE for weak in over_tasks])
            references = set(compared.against)
            other = label(references.pop(), 40) if len(references) == 1 else "each one's reference"
            differences.set(
                title=f"{label(str(data))}\nPaired differences, with 95% intervals",
                xlabel=f"test LL minus that of {other}",
            )
        if (groups.paired_over == "tasks").any():
            figure.supxlabel(_ONE_SEED, fontsize="medium")


def draw_differences(axes: Axes, names: list[str], rows: pd.DataFrame, colours: str | list[str] = BLUE) -> None:
    """Draw a point and an interval for each name, from the columns `difference`, `low` and `high`."""
    places = range(len(names))
    axes.axvline(0, color=GREY, linewidth=1)
    axes.hlines(places, rows.low, rows.high, color=colours)
    axes.scatter(rows.difference, places, color=colours, zorder=3)
    axes.set_yticks(places, names)
    axes.set_ylim(max(1, len(names)) - 0.5, -0.5)
