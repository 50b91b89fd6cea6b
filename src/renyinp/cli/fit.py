from pathlib import Path
from typing import Annotated

from typer import Option

import renyinp
from renyinp.cli import options
from renyinp.cli.console import progress_bar, say
from renyinp.cli.settings import overruled, read_settings, run_flags


def command(
    table: options.TablePath,
    task: Annotated[str, Option(metavar="COL", help="The column that tells the series apart.")],
    x: Annotated[list[str], Option("--x", metavar="COL", help="An input column. May be repeated.")],
    y: Annotated[list[str], Option("--y", metavar="COL", help="An output column. May be repeated.")],
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    model: options.ModelName = None,
    objective: options.ObjectiveName = None,
    alpha: options.Alphas = None,
    particles: options.TrainingParticles = None,
    steps: options.Steps = None,
    seed: options.FirstSeed = None,
    config: options.Config = None,
    overwrite: options.Overwrite = False,
    encoding: options.Encoding = "utf-8",
    decimal: options.Decimal = None,
    device: options.Device = "auto",
    plugin: options.Plugins = None,
) -> None:
    """Learn from a table of related series.

    A fifth of the series is held out to choose when to stop and, if several are given, the best α.
    """
    from renyinp.tabular.fitting import model_path

    settings = read_settings(config, ("model", "objective", "training", "seed"))
    settings = overruled(settings, run_flags(model, objective, particles, steps, seed))
    with progress_bar() as show:
        fitted = renyinp.fit(
            table,
            task=task,
            x=x,
            y=y,
            out=out,
            model=settings.get("model", {}),
            objective=settings.get("objective"),
            alpha=alpha,
            training=settings.get("training"),
            seed=settings.get("seed", 0),
            device=device,
            overwrite=overwrite,
            encoding=encoding,
            decimal=decimal,
            on_progress=show,
        )
    say(f"kept step {fitted.step} of {fitted.run.objective.title}, the best on held-out series")
    print(model_path(out))
