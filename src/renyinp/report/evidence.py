"""The page of all the evidence: what the records say of the paper."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from renyinp.config import Run
from renyinp.errors import counted
from renyinp.evaluation.groups import labels_of, settings_of
from renyinp.paper.budget import FAST, PAPER, QUICK, STUDY
from renyinp.paper.catalogue import catalogue
from renyinp.paper.claims import TOLERANCE, judge_figures
from renyinp.paper.layout import Cell, Table
from renyinp.paper.ledger import Estimate, Ledger
from renyinp.paper.record import RunRecord
from renyinp.paper.setting import TEST, Need, Trial
from renyinp.paper.study import ledgers_of
from renyinp.paper.tables import EXTENSIONS, TABLE_7, TABLES
from renyinp.report import tables
from renyinp.report.study import study_sections

SHOWN_BUDGETS = (PAPER, FAST, STUDY, QUICK)
_TABLES = [table for table in (*TABLES, EXTENSIONS) if table is not TABLE_7]
_SCORES = {
    "target_ll": "Target LL",
    "constant_ll": "Constant",
    "flat_line_ll": "Flat line",
    "context_ll": "Context LL",
    "joint_ll": "Joint LL",
    "crps": "CRPS",
    "coverage": "Coverage",
}

_OPENING = """# Results

`renyinp results` writes this page from the records of finished runs. [Reproducing the paper](reproduce.md) says how
to add to them. The claims that fail on their mathematics are in [the method](method.md#corrections-to-the-paper)."""

_FIGURES = f"""## The paper's figures

A figure holds if ours, at the paper's protocol, is within {TOLERANCE} of it, or within twice the paper's std."""

_NO_EVIDENCE = """# Results

These runs decide none of the paper's claims, since they have other settings or use sample data. Scores are the
mean ± std over seeds. `renyinp compare` gives the paired differences between runs in the folders of `train`."""

_RUNS = f"""## Every run

Mean ± std over seeds. Runs of the quick budget have {QUICK.summary}.
Those of the fast budget follow [the fast recipe](training.md#the-fast-recipe), and all others the paper's.
“Constant” is the target LL of one Gaussian for each output, fitted to the test targets themselves. “Flat line” is that
of each context's mean and spread. Seconds are of one run's training, on a machine that may have had other work."""


def evidence(records: Sequence[RunRecord], picture: str | None = None) -> str:
    ledgers = [Ledger(records, budget, any_steps=True) for budget in SHOWN_BUDGETS]
    paper, fast, _, quick = ledgers
    used = {record.run for ledger in ledgers for record in ledger.used(catalogue(ledger.budget).values())}
    others = [record for record in records if record.run not in used]
    if not used:
        return f"{_NO_EVIDENCE}\n\n{_by_settings(others)}\n"
    figures = judge_figures(paper)
    headers = ["Model", "Test data", "Objective", "Budget", "Runs", *_SCORES.values(), "Seconds", "Hardware"]
    sections = [
        _OPENING,
        *study_sections(ledgers_of(records), picture),
        *([_FIGURES, tables.markdown_table(["Claim", "Verdict", "Evidence"], figures)] if figures else []),
        _RUNS,
        tables.markdown_table(headers, (row for ledger in ledgers for row in _runs(ledger))),
        *_left_out(others),
        f"## Comparisons\n\n{tables.LEGEND} Rows and columns with nothing to compare are left out.",
    ]
    for ledger in (paper, fast, quick):
        for table in _TABLES:
            if shown := _compared(table, ledger):
                heading = f"### {table.heading}, {ledger.budget.name} budget"
                sections += [heading, table.caption, tables.markdown(shown, ledger)]
    return "\n\n".join(sections) + "\n"


def _left_out(records: Sequence[RunRecord]) -> list[str]:
    """The runs that are no evidence on the paper still get their scores."""
    if not records:
        return []
    reason = "runs of other settings and runs on sample data are no evidence on the paper"
    return [f"Left out above: {counted(len(records), 'record')}, since {reason}.", _by_settings(records)]


def _by_settings(records: Sequence[RunRecord]) -> str:
    groups: dict[Run, list[RunRecord]] = defaultdict(list)
    for record in records:
        groups[record.run.replace(seed=0)].append(record)
    rows = []
    for name, (run, group) in zip(labels_of([settings_of(run) for run in groups]), groups.items(), strict=True):
        estimates = [Estimate.of(group, score, TEST.name, full=False) for score in _SCORES]
        names = (text.replace("|", "\\|") for text in (run.model.name, run.data.title, name))
        rows.append([*names, tables.describe_budget(estimates[0]), *map(tables.mean_and_std, estimates)])
    return tables.markdown_table(["Model", "Data", "Settings that differ", "Runs", *_SCORES.values()], rows)


def _runs(ledger: Ledger) -> list[list[str]]:
    """Each run once, with the trials that the tables show, or else with its usual one."""
    of_tables = (need for table in _TABLES for need in table.needs)
    others = (Need(need.setting) for experiment in catalogue(ledger.budget).values() for need in experiment.needs)
    rows: dict[tuple[Run, Trial], list[str]] = {}
    for need in dict.fromkeys([*of_tables, *others]):
        for found in ledger.estimates(Cell(need.setting, trial=need.trial)):
            rows.setdefault((found.run, need.trial), _row(need, found, ledger.budget.name))
    return list(rows.values())


def _row(need: Need, found: Estimate, budget: str) -> list[str]:
    setting, trial = need
    estimates = (Estimate.of(found.records, score, trial.name, found.full) for score in _SCORES)
    return [
        setting.model,
        trial.data(found.run.data).title + f", {trial.name}" * bool(trial.changes),
        ", ".join([setting.objective, *setting.changes]),
        budget,
        tables.describe_budget(found),
        # An older record lacks the newer scores.
        *("" if found.by_seed and not each.by_seed else tables.mean_and_std(each) for each in estimates),
        f"{sum(record.seconds for record in found.records) / len(found.records):,.0f}",
        "; ".join(sorted({record.hardware for record in found.records})),
    ]


def _compared(table: Table, ledger: Ledger) -> Table | None:
    """The table cut down to the rows and columns in which the last row of a block meets another."""
    blocks = []
    columns = set[int]()
    for block in table.blocks:
        *others, last = block.rows
        met = {row: {at for at, cell in enumerate(row.cells) if ledger.compare(last.cells[at], cell)} for row in others}
        if any(met.values()):
            blocks.append(block._replace(rows=(*filter(met.get, others), last)))
            columns = columns.union(*met.values())
    kept = sorted(columns)
    blocks = [
        block._replace(rows=tuple(row._replace(cells=tuple(row.cells[at] for at in kept)) for row in block.rows))
        for block in blocks
    ]
    notes = tuple(table.column_notes[at] for at in kept) if table.column_notes else ()
    return replace(table, blocks=tuple(blocks), column_notes=notes) if blocks else None
