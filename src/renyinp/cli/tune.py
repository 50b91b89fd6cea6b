from typing import Annotated

from typer import Option

import renyinp
from renyinp.cli import options
from renyinp.cli.console import progress_bar, show_path
from renyinp.cli.settings import overruled


def command(
    *,
    out: options.OutFolder,
    model: options.ModelName = None,
    data: Annotated[str | None, Option(metavar="NAME", help=f"{options.DATA}.")] = None,
    objective: Annotated[str | None, Option(metavar="NAME", help=f"{options.OBJECTIVES}.")] = None,
    alpha: Annotated[list[str] | None, Option(metavar="A ...", help="The α to try. Default: 0 to 2 by 0.1.")] = None,
    training: options.RecipeTraining,
    seeds: options.Seeds = 1,
    data_dir: options.DataDir = None,
    hardware: options.Hardware,
    plugin: options.Plugins = None,
) -> None:
    """Choose the Rényi α that does best on validation tasks.

    Trains a model for each α, and for each number of --particles. Prints their scores and the best model's path,
    and draws alpha.png.
    """
    from renyinp.method.objectives.objective import ALPHA_GRID

    names = {"model.name": model, "data.name": data, "objective.name": objective}
    run = renyinp.Run(**overruled(training.settings(), names))
    with progress_bar() as show:
        tuning = renyinp.tune(
            run,
            out,
            alphas=alpha or ALPHA_GRID,
            particles=training.particles,
            seeds=seeds,
            **vars(hardware),
            data_dir=data_dir,
            tensorboard=training.tensorboard,
            on_progress=show,
        )
    print(tuning.curve.round(4).to_string(index=False, na_rep=""))
    print(f"best alpha: {tuning.alpha:g}")
    if tuning.curve.particles.nunique() > 1:
        print(f"best particles: {tuning.particles}")
    print("model: ", end="")
    show_path(tuning.best.path)
