from typing import Annotated

from typer import Exit, Option

import renyinp
from renyinp.cli import options
from renyinp.cli.console import progress_bar
from renyinp.cli.settings import overruled, read_settings, run_flags


def command(
    out: options.OutFolder,
    model: options.ModelName = None,
    data: Annotated[list[str] | None, Option(metavar="NAME", help=f"{options.DATA}. May be repeated.")] = None,
    objective: options.ObjectiveName = None,
    alpha: options.Alphas = None,
    particles: options.TrainingParticles = None,
    steps: options.Steps = None,
    seeds: options.Seeds = 1,
    seed: options.FirstSeed = None,
    config: options.Config = None,
    data_dir: options.DataDir = None,
    device: options.Device = "auto",
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    plugin: options.Plugins = None,
) -> None:
    """Train on the paper's data sets (for a table, use fit).

    Prints each model's path. What isn't given is as in the paper. The same command again resumes.
    """
    settings = overruled(read_settings(config), run_flags(model, objective, particles, steps, seed))
    bases = [renyinp.Run(**overruled(settings, {"data.name": name})) for name in data or [None]]  # type: ignore[list-item]
    runs = [run for base in bases for run in base.sweep(alpha, seeds)]
    with progress_bar() as show:
        results = renyinp.train(
            dict.fromkeys(runs),
            out,
            device=device,
            data_dir=data_dir,
            workers=workers,
            scheduler=scheduler,
            on_progress=show,
        )
    for result in results:
        if result.diverged_at is None:
            print(result.path)
    if any(result.diverged_at is not None for result in results):
        raise Exit(1)
