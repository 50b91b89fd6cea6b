from datetime import timedelta
from typing import Annotated

from typer import Argument, Option

import renyinp
from renyinp.cli import options
from renyinp.cli.console import progress_bar, show_path

_NAMES = "all, table1, table2, table4 to table7, figure1 to figure7, extensions, convnp or particles."
_FILTER = "Words that a run must all match, such as np,rbf or alpha=0. May be repeated."


def command(
    *,
    experiments: Annotated[list[str], Argument(metavar="EXPERIMENT...", help=_NAMES)],
    budget: Annotated[
        str,
        Option(
            metavar="NAME", help="How much to train: smoke (minutes), quick, study, fast, fast32 or paper (in full)."
        ),
    ],
    out: options.OutFolder,
    only: Annotated[list[str] | None, Option(metavar="FILTER", help=_FILTER)] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List what is left, with a time estimate.")] = False,
    steps: options.Steps = None,
    seeds: Annotated[int | None, Option(metavar="N", help="How many seeds. Default: the budget's.")] = None,
    data_dir: options.DataDir = None,
    hardware: options.Hardware,
    precision: options.Precision = None,
) -> None:
    """Rerun the paper's tables and figures.

    Writes report.md, with CSV, LaTeX and pictures beside it. If it is stopped, the same command resumes.
    """
    with progress_bar() as show:
        done = renyinp.reproduce(
            experiments,
            out,
            budget=budget,
            only=only or (),
            steps=steps,
            seeds=seeds,
            dry_run=dry_run,
            **vars(hardware),
            precision=precision,
            data_dir=data_dir,
            on_progress=show,
        )
    if done.report:
        show_path(done.report)
        return
    for run, left, seconds in done.pending:
        print(f"{run.name:<58}{left:>9,} steps  {timedelta(seconds=round(seconds))}")
    total = timedelta(seconds=round(sum(each.seconds for each in done.pending)))
    print(f"{len(done.pending)} runs left, estimated time {total}")
