"""The report of one reproduction."""

from collections.abc import Sequence
from pathlib import Path

from renyinp.paper.budget import Budget
from renyinp.paper.layout import Charts, Experiment, Gallery, Table
from renyinp.paper.ledger import Ledger
from renyinp.paper.reports import tables
from renyinp.paper.reports.figures import draw_charts, draw_gallery
from renyinp.training.atomic import write_text

REPORT_FILE = "report.md"


def write_report(experiments: Sequence[Experiment], ledger: Ledger, budget: Budget, out: Path) -> Path:
    """Write `report.md`, and beside it CSV and LaTeX for each table, and a PNG for each figure."""
    used = {record.hardware for record in ledger.used(experiments)}
    sections = [
        f"# Rényi Neural Processes: a reproduction\n\nBudget: **{budget.name}** ({budget.summary}). {tables.LEGEND}"
    ]
    for experiment in experiments:
        stem = out / experiment.name
        body = f"![{experiment.heading}]({experiment.name}.png)"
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
