"""The study's section of the results, and its chart."""

from pathlib import Path

import pandas as pd

from renyinp.errors import InputError
from renyinp.paper.budget import STUDY
from renyinp.paper.ledger import Ledger
from renyinp.paper.study import STUDIED, Contrast, contrasts_of, weakest
from renyinp.report.canvas import canvas
from renyinp.report.runs import draw_differences
from renyinp.report.tables import markdown_table

_OPENING = f"""## The study

These verdicts are at [the study's budget](reproduce.md#the-study): {STUDY.summary}.
They say nothing certain of the paper's longer runs. A difference is in target LL, with its paired 95% interval over
seeds. A claim held if all its comparisons so far did, and failed if any did. Its row shows the one that decides."""


def study_sections(ledger: Ledger) -> list[str]:
    found = [(claim, contrasts_of(claim, ledger)) for claim in STUDIED]
    if not any(contrasts for _, contrasts in found):
        return []
    verdicts = [
        [
            claim.text,
            *(_cells(weakest(contrasts)) if contrasts else ["not run", "", ""]),
            f"{len(contrasts)} of {len(claim.pairs)}",
        ]
        for claim, contrasts in found
    ]
    every = [[*_cells(each), str(each.difference.pairs), f"{each.steps:,}"] for each in _all_contrasts(ledger)]
    return [
        _OPENING,
        markdown_table(["Claim", "Verdict", "Comparison", "Difference", "Comparisons run, of the paper's"], verdicts),
        markdown_table(["Verdict", "Comparison", "Difference", "Seeds", "Steps"], every),
    ]


def draw_study(path: Path, ledger: Ledger) -> None:
    contrasts = _all_contrasts(ledger)
    if not contrasts:
        raise InputError("the picture shows the comparisons of the study budget, but these folders have none")
    rows = pd.DataFrame([each.difference for each in contrasts]).rename(columns={"mean": "difference"})
    with canvas(path, 8, 1.1 + 0.27 * len(contrasts)) as figure:
        axes = figure.add_subplot()
        draw_differences(axes, [_name(each) for each in contrasts], rows)
        axes.set_xlabel("the first's target LL less the second's, with its 95% interval")
        figure.suptitle("Does the Rényi objective help? Short runs, paired by seed")


def _all_contrasts(ledger: Ledger) -> list[Contrast]:
    return list({_name(each): each for claim in STUDIED for each in contrasts_of(claim, ledger)}.values())


def _name(contrast: Contrast) -> str:
    return f"{contrast.subject}: {contrast.favoured} against {contrast.other}"


def _cells(contrast: Contrast) -> list[str]:
    return [contrast.difference.verdict, _name(contrast), contrast.difference.text()]
