"""What the study's runs say of each of the paper's claims. These verdicts are apart from those at its own protocol."""

from typing import NamedTuple

import scipy.stats

from renyinp.metrics.paired import Difference
from renyinp.paper.arms import TITLES
from renyinp.paper.claims import CLAIMS, Claim, target_pairs
from renyinp.paper.layout import Cell
from renyinp.paper.ledger import Estimate, Ledger
from renyinp.paper.setting import Setting
from renyinp.paper.tables import CONVNP, TABLE_1

_CONVNP_ROWS = CONVNP.blocks[0].rows
BEYOND_THE_PAPER = Claim(
    "Beyond the paper: it raises the ConvNP's", [(_CONVNP_ROWS[-1].cells[0], row.cells[0]) for row in _CONVNP_ROWS[:-1]]
)
STUDIED = (*CLAIMS, BEYOND_THE_PAPER)
ALL_OF_TABLE_1 = Claim("It raises every target LL of Table 1", target_pairs(TABLE_1))
"""The paper prints some ties and losses. Those comparisons are shown too, and decide none of its claims."""


class Contrast(NamedTuple):
    """One of a claim's comparisons: the setting that should win, minus another."""

    subject: str
    favoured: str
    other: str
    difference: Difference
    steps: int


def contrasts_of(claim: Claim, ledger: Ledger) -> list[Contrast]:
    """Those for which both sides have runs."""
    return [
        Contrast(
            _subject(favoured, ledger),
            _arm(favoured.setting),
            _arm(other.setting),
            difference,
            estimate.run.training.steps,
        )
        for favoured, other in claim.pairs
        if (difference := ledger.compare(favoured, other)) and (estimate := ledger.estimate(favoured))
    ]


def weakest(contrasts: list[Contrast]) -> Contrast:
    """The one that decides the claim: it holds only if all do, and fails if any does."""
    order = {"failed": 0, "too close to call": 1, "held": 2}
    return min(contrasts, key=lambda each: (order[each.difference.verdict], each.difference.mean))


class Lengths(NamedTuple):
    """A setting that has both short and long runs, with its rank among its model's others that have. 1 is the best."""

    subject: str
    arm: str
    short: Estimate
    long: Estimate
    short_rank: int
    long_rank: int


def at_both_lengths(study: Ledger, paper: Ledger) -> list[Lengths]:
    """Table 1's target LLs, wherever two or more objectives ran both in the study and at the paper's protocol."""
    found = []
    for block in TABLE_1.blocks:
        for cells in zip(*(row.cells for row in block.rows), strict=True):
            both = [
                (cell, short, long)
                for cell in cells
                if cell.score == "target_ll" and (short := study.estimate(cell)) and (long := paper.estimate(cell))
                if long.full and short.by_seed and long.by_seed
            ]
            if len(both) < 2:
                continue
            ranks = scipy.stats.rankdata([(-short.mean, -long.mean) for _, short, long in both], "min", axis=0)
            for (cell, short, long), (short_rank, long_rank) in zip(both, ranks.astype(int).tolist(), strict=True):
                found.append(Lengths(_subject(cell, study), _arm(cell.setting), short, long, short_rank, long_rank))
    return found


def _subject(cell: Cell, ledger: Ledger) -> str:
    noisy = " with a noisy context" if cell.setting.data_changes else ""
    return f"{TITLES[cell.setting.model]} on {cell.trial.data(ledger.data(cell.setting)).title}{noisy}"


def _arm(setting: Setting) -> str:
    changes = Setting(
        setting.model, setting.data, setting.objective, setting.model_changes, (), setting.objective_changes
    ).changes
    return ", ".join([setting.objective, *changes])
