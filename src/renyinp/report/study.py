"""The study's section of the results, and its chart."""

from collections import defaultdict
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator

from renyinp.errors import InputError
from renyinp.paper.budget import STUDY
from renyinp.paper.ledger import Ledger
from renyinp.paper.study import ALL_OF_TABLE_1, STUDIED, Contrast, at_both_lengths, contrasts_of, weakest
from renyinp.report.canvas import BLUE, GREY, RED, canvas, shared_legend
from renyinp.report.runs import draw_differences
from renyinp.report.tables import describe_budget, markdown_table, mean_and_std

_OPENING = f"""## The study

These verdicts are at [the study's budget](reproduce.md#the-study): {STUDY.summary}.
They say nothing certain of the paper's longer runs. A difference is in target LL, with its paired 95% interval over
seeds. A claim held if all its comparisons so far did, and failed if any did. Its row shows the one that decides.
The second table also has the comparisons of Table 1 in which the paper claims no gain."""

NO_STUDY = "these folders have no comparison of the study budget to draw; compare --plot draws any runs"
_LENGTHS = "Do short runs rank as long ones do? These have run both in the study and at the paper's protocol."
_COLOURS = {"held": BLUE, "too close to call": GREY, "failed": RED}
_TICKS = (0.03, 0.1, 0.3, 1, 3, 10)


def study_sections(study: Ledger, paper: Ledger) -> list[str]:
    found = [(claim, contrasts_of(claim, study)) for claim in STUDIED]
    if not _all_contrasts(study):
        return []
    verdicts = [
        [
            claim.text,
            *(_cells(weakest(contrasts)) if contrasts else ["not run", "", "", ""]),
            f"{len(contrasts)} of {len(claim.pairs)}",
        ]
        for claim, contrasts in found
    ]
    every = [[*_cells(each), str(each.difference.pairs)] for each in _all_contrasts(study)]
    headers = ["Verdict", "Comparison", "Difference", "Steps"]
    return [
        _OPENING,
        markdown_table(["Claim", *headers, "Comparisons run"], verdicts),
        markdown_table([*headers, "Seeds"], every),
        *_lengths(study, paper),
    ]


def draw_study(path: Path, ledger: Ledger) -> None:
    """A panel for each thing that the Rényi objective is compared with."""
    by_other: dict[str, list[Contrast]] = defaultdict(list)
    for contrast in _all_contrasts(ledger):
        by_other[contrast.other].append(contrast)
    if not by_other:
        raise InputError(NO_STUDY)
    heights = [len(contrasts) for contrasts in by_other.values()]
    with canvas(path, 9, 1.1 + 0.3 * len(heights) + 0.21 * sum(heights)) as figure:
        panels = figure.subplots(len(heights), squeeze=False, sharex=True, height_ratios=heights)[:, 0]
        for axes, (other, contrasts) in zip(panels, by_other.items(), strict=True):
            rows = pd.DataFrame([each.difference for each in contrasts]).rename(columns={"mean": "difference"})
            names = [f"{each.subject}: {each.favoured}, {each.steps:,} steps" for each in contrasts]
            draw_differences(axes, names, rows, [_COLOURS[each.difference.verdict] for each in contrasts])
            axes.set_title(f"Against {other}", loc="left", fontsize="medium", fontweight="bold", pad=2)
        _stretch_near_zero(panels[-1])
        panels[-1].set_xlabel("gain in target LL, with its 95% interval; the scale is stretched near 0")
        for verdict, colour in _COLOURS.items():
            panels[-1].plot([], [], marker="o", color=colour, label=verdict)
        shared_legend(figure)
        figure.suptitle("Does the Rényi objective help? Short runs, paired by seed")


def _stretch_near_zero(axes: Axes) -> None:
    """Gains run from thousandths on the GPs to whole nats on Hare-Lynx."""
    axes.set_xscale("asinh", linear_width=_TICKS[0])
    axes.xaxis.set_major_locator(FixedLocator([0, *(sign * tick for tick in _TICKS for sign in (1, -1))]))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()


def _lengths(study: Ledger, paper: Ledger) -> list[str]:
    rows = [
        [
            f"{each.subject}: {each.arm}",
            *(f"{mean_and_std(found)}, {describe_budget(found)}" for found in (each.short, each.long)),
            str(each.short_rank),
            str(each.long_rank),
        ]
        for each in at_both_lengths(study, paper)
    ]
    headers = ["Setting", "Short", "Long", "Rank when short", "Rank when long"]
    return [_LENGTHS, markdown_table(headers, rows)] if rows else []


def _all_contrasts(ledger: Ledger) -> list[Contrast]:
    contrasts = (each for claim in (ALL_OF_TABLE_1, *STUDIED) for each in contrasts_of(claim, ledger))
    return list({_name(each): each for each in contrasts}.values())


def _name(contrast: Contrast) -> str:
    return f"{contrast.subject}: {contrast.favoured} against {contrast.other}"


def _cells(contrast: Contrast) -> list[str]:
    return [contrast.difference.verdict, _name(contrast), contrast.difference.text(), f"{contrast.steps:,}"]
