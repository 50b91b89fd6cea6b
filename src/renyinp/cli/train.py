from itertools import product
from typing import Annotated

from typer import Exit, Option

import renyinp
from renyinp.cli import options
from renyinp.cli.console import progress_bar, show_path
from renyinp.cli.settings import overruled, read_settings, run_flags


def command(
    out: options.OutFolder,
    model: Annotated[list[str] | None, Option(metavar="NAME", help=f"{options.MODELS}. May be repeated.")] = None,
    data: Annotated[list[str] | None, Option(metavar="NAME", help=f"{options.DATA}. May be repeated.")] = None,
    recipe: options.Recipe = None,
    objective: options.ObjectiveNames = None,
    alpha: options.Alphas = None,
    particles: options.TrainingParticles = None,
    steps: options.Steps = None,
    seeds: options.Seeds = 1,
    seed: options.FirstSeed = None,
    config: options.Config = None,
    data_dir: options.DataDir = None,
    device: options.Device = "auto",
    precision: options.Precision = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    plugin: options.Plugins = None,
) -> None:
    """Train on the paper's data sets (for a table, use fit).

    Prints each model's path. What isn't given is as in the recipe. The same command again resumes.
    """
    from renyinp.training.run import objective_sweep

    flags = run_flags(None, None, particles, steps, seed) | {"recipe": recipe, "training.precision": precision}
    settings = overruled(read_settings(config), flags)
    choices: list[list] = [each or [None] for each in (model, data, objective)]
    bases = [
        renyinp.Run(**overruled(settings, dict(zip(("model.name", "data.name", "objective.name"), names, strict=True))))
        for names in product(*choices)
    ]
    runs = objective_sweep(bases, alpha, seeds)
    with progress_bar() as show:
        results = renyinp.train(
            runs,
            out,
            device=device,
            data_dir=data_dir,
            workers=workers,
            scheduler=scheduler,
            on_progress=show,
        )
    for result in results:
        if result.diverged_at is None:
            show_path(result.path)
    if any(result.diverged_at is not None for result in results):
        raise Exit(1)
