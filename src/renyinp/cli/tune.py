from typing import Annotated

from typer import Option

import renyinp
from renyinp.cli import options
from renyinp.cli.console import progress_bar, show_path
from renyinp.cli.settings import overruled, read_settings, run_flags


def command(
    out: options.OutFolder,
    model: options.ModelName = None,
    data: Annotated[str | None, Option(metavar="NAME", help=f"{options.DATA}.")] = None,
    recipe: options.Recipe = None,
    objective: options.ObjectiveName = None,
    alpha: Annotated[list[str] | None, Option(metavar="A ...", help="The grid. Default: 0 to 2 by 0.1.")] = None,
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
    """Choose α on validation tasks.

    Trains a grid of α as one stack, prints the curve and the best model, and draws alpha.png.
    """
    from renyinp.method.objectives.objective import ALPHA_GRID

    flags = run_flags(model, objective, particles, steps, seed)
    flags |= {"data.name": data, "recipe": recipe, "training.precision": precision}
    run = renyinp.Run(**overruled(read_settings(config), flags))
    with progress_bar() as show:
        tuning = renyinp.tune(
            run,
            out,
            alphas=alpha or ALPHA_GRID,
            seeds=seeds,
            device=device,
            data_dir=data_dir,
            workers=workers,
            scheduler=scheduler,
            on_progress=show,
        )
    print(tuning.curve.round(4).to_string(index=False, na_rep=""))
    print(f"best alpha: {tuning.alpha:g}\nmodel: ", end="")
    show_path(tuning.best.path)
