from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import renyinp
from renyinp.cli import options
from renyinp.errors import printable

_AGAINST = "The setting that the others are compared with, such as elbo, alpha=1 or np,elbo. Default: the first."


def command(
    folders: Annotated[
        list[Path], Argument(metavar="DIR...", help="Output folders of train, tune or reproduce, or model files.")
    ],
    data: Annotated[str | None, Option(metavar="NAME", help="One data set for all. Default: each one's own.")] = None,
    against: Annotated[str | None, Option(metavar="SETTING", help=_AGAINST)] = None,
    tasks: options.TestTasks = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="A picture of learning curves and differences.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="A table with each run's scores on each task.")] = None,
    latex: Annotated[Path | None, Option(metavar="FILE", help="A .tex file for the table that is printed.")] = None,
    as_json: options.AsJson = False,
    particles: options.TestParticles = 50,
    seed: options.Seed = 0,
    data_dir: options.DataDir = None,
    device: options.Device = "auto",
    plugin: options.Plugins = None,
) -> None:
    """Compare trained models on the same test tasks.

    Groups the runs by the settings that differ, and prints means over seeds and paired differences with 95% intervals.
    """
    from renyinp.training.plots.runs import comparison_lines

    groups = renyinp.compare(
        folders,
        data,
        against=against,
        tasks=tasks,
        out=out,
        plot=plot,
        latex=latex,
        particles=particles,
        seed=seed,
        device=device,
        data_dir=data_dir,
    ).groups
    if as_json:
        print(groups.to_json(orient="records", indent=2, double_precision=15))
        return
    for line in comparison_lines(groups):
        print(printable(line))
