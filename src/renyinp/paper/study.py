"""What the records say of each gain that the paper claims."""

import math
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import product
from typing import NamedTuple

import scipy

from renyinp.method.objectives.objective import PAPER_PARTICLES
from renyinp.paper.arms import TITLES
from renyinp.paper.budget import FAST, FAST_32, PAPER, STUDY
from renyinp.paper.claims import CLAIMS, PaperClaim, target_pairs
from renyinp.paper.layout import Cell
from renyinp.paper.ledger import Estimate, Ledger
from renyinp.paper.record import RunRecord
from renyinp.paper.setting import Setting
from renyinp.paper.tables import CONVNP, TABLE_1
from renyinp.training.run import Run
from renyinp.training.scores.paired import Difference

STUDIED = (
    *CLAIMS,
    PaperClaim("Beyond the paper: it raises the ConvNP's", target_pairs(CONVNP)),
)
ALL_OF_TABLE_1 = PaperClaim("It raises every target LL of Table 1", target_pairs(TABLE_1))
"""Every comparison of Table 1, with the paper's ties and losses. These are shown, and decide none of its claims."""


LEAST_SKILL = 0.1
"""A baseline must beat a flat line by this much. A network that draws only flat lines gains up to 0.02."""


class Outcome(StrEnum):
    NOT_REPRODUCED = "not reproduced"
    NOT_SEEN = "not seen in short runs"
    UNDECIDED = "too close to call"
    HELD = "held"
    HELD_IN_SHORT_RUNS = "held in short runs"
    FEW_PARTICLES = "too few particles"
    VOID = "void"


class Contrast(NamedTuple):
    """One of a claim's comparisons: the setting that should win, minus another."""

    subject: str
    favoured: str
    other: str
    difference: Difference
    printed_gain: float | None
    is_void: bool
    is_full: bool
    """Whether its runs follow the paper's protocol."""
    run: Run
    """One run of the setting that should win."""

    @property
    def outcome(self) -> Outcome:
        if self.is_void:
            return Outcome.VOID
        if self.run.objective.particles < PAPER_PARTICLES:
            return Outcome.FEW_PARTICLES
        if self.difference.low > 0:
            return Outcome.HELD if self.is_full else Outcome.HELD_IN_SHORT_RUNS
        is_refuted = self.difference.high < max(0, self.printed_gain or 0)
        if is_refuted and not self.is_full:
            return Outcome.NOT_SEEN
        return Outcome.NOT_REPRODUCED if is_refuted and self.difference.pairs >= PAPER.seeds else Outcome.UNDECIDED

    @property
    def gives_a_verdict(self) -> bool:
        return self.outcome not in (Outcome.VOID, Outcome.FEW_PARTICLES) and not math.isnan(self.difference.low)


def ledgers_of(records: Sequence[RunRecord]) -> list[Ledger]:
    """The ledgers that bear on a claim: the paper's protocol first, and then the shorter budgets."""
    shorter = (Ledger(records, budget, any_steps=True) for budget in (FAST_32, FAST, STUDY))
    return [Ledger(records, PAPER), *shorter]


def contrasts_of(claim: PaperClaim, ledgers: Sequence[Ledger]) -> list[Contrast]:
    """The claim's comparisons for which both sides have runs, each from the first ledger that is informative."""
    contrasts = []
    for favoured, other in claim.pairs:
        if found := [each for ledger in ledgers for each in _contrasts(favoured, other, ledger)]:
            contrasts.append(min(found, key=_weakness))
    return contrasts


def _weakness(contrast: Contrast) -> tuple[bool, bool]:
    """A sort key that puts last a comparison with no interval, or a void one whose runs may only be too short."""
    return math.isnan(contrast.difference.low), contrast.is_void and not contrast.is_full


def deciding(contrasts: list[Contrast]) -> Contrast:
    """The least favourable comparison at the paper's protocol or, if none there gives a verdict, in shorter runs."""

    def precedence(contrast: Contrast) -> tuple[bool, bool, int, float]:
        rank = list(Outcome).index(contrast.outcome)
        return not contrast.gives_a_verdict, not contrast.is_full, rank, contrast.difference.mean

    return min(contrasts, key=precedence)


def _contrasts(favoured: Cell, other: Cell, ledger: Ledger) -> Iterator[Contrast]:
    """The comparison of two cells at each length of run that both have."""
    gain = round(favoured.printed.mean - other.printed.mean, 2) if favoured.printed and other.printed else None
    for ours, baseline in product(ledger.estimates(favoured), ledger.estimates(other)):
        if difference := ours.minus(baseline):
            scores = next(record.trials[other.trial.name] for record in baseline.records if record.diverged_at is None)
            flat = max(scores.get(name, -math.inf) for name in ("flat_line_ll", "constant_ll"))
            names = _subject(favoured, ledger), _arm(favoured.setting), _arm(other.setting)
            yield Contrast(*names, difference, gain, baseline.mean < flat + LEAST_SKILL, ours.full, ours.run)


class Lengths(NamedTuple):
    """A setting's scores in short and in long runs, with its rank among its model's objectives in each. 1 is best."""

    subject: str
    arm: str
    short: Estimate
    long: Estimate
    short_rank: int
    long_rank: int


def at_both_lengths(shorter: Ledger, paper: Ledger) -> list[Lengths]:
    """Table 1's target LLs, wherever two or more objectives have run at both lengths."""
    found = []
    for block in TABLE_1.blocks:
        for cells in zip(*(row.cells for row in block.rows), strict=True):
            both = [
                (cell, short, long)
                for cell in cells
                if cell.score == "target_ll" and (short := shorter.estimate(cell)) and (long := paper.estimate(cell))
                if long.full and short.by_seed and long.by_seed
            ]
            if len(both) < 2:
                continue
            ranks = scipy.stats.rankdata([(-short.mean, -long.mean) for _, short, long in both], "min", axis=0)
            for (cell, short, long), (short_rank, long_rank) in zip(both, ranks.astype(int).tolist(), strict=True):
                found.append(Lengths(_subject(cell, shorter), _arm(cell.setting), short, long, short_rank, long_rank))
    return found


def _subject(cell: Cell, ledger: Ledger) -> str:
    noisy = " with a noisy context" if cell.setting.data_changes else ""
    return f"{TITLES[cell.setting.model]} on {cell.trial.data(ledger.data(cell.setting)).title}{noisy}"


def _arm(setting: Setting) -> str:
    changes = Setting(
        setting.model, setting.data, setting.objective, setting.model_changes, (), setting.objective_changes
    ).changes
    return ", ".join([setting.objective, *changes])
