"""The report of one reproduction, and the page of all the evidence."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from renyinp.atomic import write_text
from renyinp.experiments.budget import PAPER, QUICK, Budget
from renyinp.experiments.claims import CLAIMS, SIGNIFICANCE, TOLERANCE, judge, judge_figures
from renyinp.experiments.layout import Cell, Charts, Experiment, Gallery, Table
from renyinp.experiments.ledger import Estimate, Ledger
from renyinp.experiments.record import RunRecord
from renyinp.experiments.tables import EXTENSIONS, TABLES
from renyinp.report import tables
from renyinp.report.figures import draw_charts, draw_gallery

REPORT_FILE = "report.md"


def write_report(experiments: Sequence[Experiment], ledger: Ledger, budget: Budget, out: Path) -> Path:
    """`report.md`, and beside it CSV and LaTeX for each table, and a PNG for each figure."""
    used = {record.hardware for found in _estimates(experiments, ledger) for record in found.records}
    sections = [
        f"# Rényi Neural Processes: a reproduction\n\nBudget: **{budget.name}** ({budget.summary}). {tables.LEGEND}"
    ]
    for experiment in experiments:
        stem, body = out / experiment.name, f"![{experiment.heading}]({experiment.name}.png)"
        if isinstance(experiment, Table):
            body = tables.markdown(experiment, ledger)
            write_text(stem.with_suffix(".csv"), tables.table_frame(experiment, ledger).to_csv(index=False))
            write_text(stem.with_suffix(".tex"), tables.latex(experiment, ledger))
        elif isinstance(experiment, Charts):
            write_text(stem.with_suffix(".csv"), tables.charts_frame(experiment, ledger).to_csv(index=False))
            draw_charts(experiment, ledger, stem.with_suffix(".png"))
        elif isinstance(experiment, Gallery):
            draw_gallery(experiment, ledger, out / "runs", stem.with_suffix(".png"))
        sections.append(f"## {experiment.heading}\n\n{experiment.caption}\n\n{body}")
    write_text(out / REPORT_FILE, "\n\n".join([*sections, f"Hardware: {'; '.join(sorted(used)) or 'no runs'}.\n"]))
    return out / REPORT_FILE


def evidence(records: Sequence[RunRecord]) -> str:
    """What the records say of the paper. Smoke runs and runs on sample data are no evidence, and are left out."""
    ledger = Ledger(records, (PAPER, QUICK), any_steps=True)
    verdicts = [*judge_figures(ledger), *(judge(claim, ledger) for claim in CLAIMS)]
    sections = [
        "# Results\n\n`renyinp results` writes this page from the records of finished runs; "
        "[Reproducing the paper](reproduce.md) says how to add to them.",
        "## The paper's claims\n\n"
        f"Only runs of the paper's protocol decide a claim. A figure holds if ours is within {TOLERANCE} of it, or "
        f"within twice the paper's std. A gain holds if every decided comparison has p < {SIGNIFICANCE} in its favour. "
        "The claims that fail on their mathematics are in [the method](method.md#corrections-to-the-paper).\n\n"
        + tables.markdown_table(["Claim", "Verdict", "Evidence"], verdicts),
        f"## Tables\n\n{tables.LEGEND} Here they have {QUICK.summary}. Rows and columns with no run are left out.",
    ]
    for table in (*TABLES[:-1], EXTENSIONS):
        if shown := _with_runs(table, ledger):
            sections.append(f"### {table.heading}\n\n{table.caption}\n\n{tables.markdown(shown, ledger)}")
    return "\n\n".join([*sections, _other_scores(ledger)]) + "\n"


def _estimates(experiments: Sequence[Experiment], ledger: Ledger) -> list[Estimate]:
    needs = dict.fromkeys(need for experiment in experiments for need in experiment.needs)
    return [found for setting, trial in needs if (found := ledger.estimate(Cell(setting, trial=trial)))]


def _with_runs(table: Table, ledger: Ledger) -> Table | None:
    """The table cut down to what has runs. One whose own last rows have none would only repeat Table 1."""
    blocks = []
    for block in table.blocks:
        rows = tuple(row for row in block.rows if any(map(ledger.estimate, row.cells)))
        if block.rows[-1] in rows and (table is TABLES[0] or len(rows) > 1 or table is TABLES[1]):
            blocks.append(block._replace(rows=rows))
    columns = zip(*(row.cells for block in blocks for row in block.rows), strict=True)
    kept = [at for at, cells in enumerate(columns) if any(map(ledger.estimate, cells))]
    blocks = [
        block._replace(rows=tuple(row._replace(cells=tuple(row.cells[at] for at in kept)) for row in block.rows))
        for block in blocks
    ]
    notes = tuple(table.column_notes[at] for at in kept) if table.column_notes else ()
    return replace(table, blocks=tuple(blocks), column_notes=notes, ranked=False) if blocks else None


def _other_scores(ledger: Ledger) -> str:
    shown = ("target_ll", "constant_ll", "joint_ll", "crps", "coverage")
    rows = []
    for setting, trial in dict.fromkeys(need for table in (*TABLES, EXTENSIONS) for need in table.needs):
        for budget in ledger.budgets:
            single = Ledger(ledger.records, [budget], any_steps=True)
            found = [each for score in (*shown, "seconds") if (each := single.estimate(Cell(setting, score, trial)))]
            if len(found) > len(shown):
                changes = sorted(setting.words - {setting.model, setting.data, setting.objective})
                hardware = Counter(record.hardware for record in found[0].records).most_common(1)[0][0]
                names = [
                    setting.model,
                    trial.data(found[0].run.data).title,
                    ", ".join([setting.objective, *changes]),
                ]
                scores = [f"{each.mean:.3f}" for each in found[:-1]]
                rows.append([*names, tables.describe_budget(found[0]), *scores, f"{found[-1].mean:,.0f}", hardware])
    headers = [
        "Model",
        "Test data",
        "Objective",
        "Runs",
        "Target LL",
        "Constant",
        "Joint LL",
        "CRPS",
        "Coverage",
    ]
    return (
        "## Every run\n\nMeans over seeds. “Constant” is the target LL of one Gaussian for each output, fitted to the "
        "test targets themselves. Seconds are of one run's training, on a machine that may have had other work.\n\n"
        + tables.markdown_table([*headers, "Seconds", "Hardware"], rows)
    )
