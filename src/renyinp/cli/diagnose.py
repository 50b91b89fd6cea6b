from pathlib import Path
from typing import Annotated

from typer import Option

import renyinp
from renyinp.cli import options
from renyinp.errors import printable


def command(
    model: options.ModelPath,
    data: options.OtherData = None,
    alpha: Annotated[float | None, Option(metavar="A", help="The α to judge. Default: that of training.")] = None,
    particles: Annotated[int | None, Option(metavar="K", help="The K to judge. Default: that of training.")] = None,
    tasks: Annotated[int, Option(metavar="N", help="How many validation tasks.")] = 512,
    plot: Annotated[Path | None, Option(metavar="FILE", help="A .png, .pdf or .svg picture of the tables.")] = None,
    as_json: options.AsJson = False,
    seed: options.Seed = 0,
    data_dir: options.DataDir = None,
    device: options.Device = "auto",
    plugin: options.Plugins = None,
) -> None:
    """Show what the bound and the latent are doing.

    Prints the KL, the active latent units, the weights' effective sample size, the bound by α and K, the calibration,
    and the log-likelihood by context size. It ends with a verdict, and what to try.
    """
    found = renyinp.diagnose(
        model,
        data,
        alpha=alpha,
        particles=particles,
        tasks=tasks,
        plot=plot,
        seed=seed,
        device=device,
        data_dir=data_dir,
    )
    for line in (found.to_json() if as_json else str(found)).split("\n"):
        print(printable(line))
