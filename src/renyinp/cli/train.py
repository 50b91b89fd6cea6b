from itertools import product
from typing import Annotated

from typer import Exit, Option

import renyinp
from renyinp.cli import options
from renyinp.cli.console import progress_bar, show_path
from renyinp.cli.settings import overruled


def command(
    *,
    out: options.OutFolder,
    model: Annotated[list[str] | None, Option(metavar="NAME", help=f"{options.MODELS}. May be repeated.")] = None,
    data: Annotated[list[str] | None, Option(metavar="NAME", help=f"{options.DATA}. May be repeated.")] = None,
    objective: options.Objectives = None,
    alpha: options.Alphas = None,
    training: options.RecipeTraining,
    seeds: options.Seeds = 1,
    data_dir: options.DataDir = None,
    hardware: options.Hardware,
    plugin: options.Plugins = None,
) -> None:
    """Train a neural process on the paper's data sets, or on your own functions or images.

    Prints each model's path. Settings that you don't give come from the recipe. If it is stopped, the same command
    resumes. For a table of your own, use fit.
    """
    from renyinp.method.objectives.objective import note_few_particles
    from renyinp.training.run import objective_sweep

    settings = training.settings()
    choices: list[list] = [each or [None] for each in (model, data, objective)]
    bases = [
        renyinp.Run(**overruled(settings, dict(zip(("model.name", "data.name", "objective.name"), names, strict=True))))
        for names in product(*choices)
    ]
    runs = objective_sweep(bases, alpha, seeds, training.particles)
    if len({run.objective.alpha for run in runs}) > 1 and len(set(training.particles or ())) < 2:
        note_few_particles(run.objective for run in runs)
    with progress_bar() as show:
        results = renyinp.train(
            runs, out, **vars(hardware), data_dir=data_dir, tensorboard=training.tensorboard, on_progress=show
        )
    for result in results:
        if result.diverged_at is None:
            show_path(result.path)
    if any(result.diverged_at is not None for result in results):
        raise Exit(1)
