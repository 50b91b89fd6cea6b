"""What the study's runs say of each of the paper's claims. These verdicts are apart from those at its own protocol."""

from typing import NamedTuple

from renyinp.metrics.paired import Difference
from renyinp.paper.arms import TITLES
from renyinp.paper.claims import CLAIMS, Claim
from renyinp.paper.layout import Cell
from renyinp.paper.ledger import Ledger
from renyinp.paper.setting import Setting
from renyinp.paper.tables import CONVNP

_CONVNP_ROWS = CONVNP.blocks[0].rows
BEYOND_THE_PAPER = Claim(
    "Beyond the paper: it raises the ConvNP's", [(_CONVNP_ROWS[-1].cells[0], row.cells[0]) for row in _CONVNP_ROWS[:-1]]
)
STUDIED = (*CLAIMS, BEYOND_THE_PAPER)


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


def _subject(cell: Cell, ledger: Ledger) -> str:
    noisy = " with a noisy context" if cell.setting.data_changes else ""
    return f"{TITLES[cell.setting.model]} on {cell.trial.data(ledger.data(cell.setting)).title}{noisy}"


def _arm(setting: Setting) -> str:
    changes = Setting(
        setting.model, setting.data, setting.objective, setting.model_changes, (), setting.objective_changes
    ).changes
    return ", ".join([setting.objective, *changes])
