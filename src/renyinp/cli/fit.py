from pathlib import Path
from typing import Annotated

from typer import Option

import renyinp
from renyinp.cli import options
from renyinp.cli.console import progress_bar, say
from renyinp.cli.settings import overruled, read_settings, run_flags
from renyinp.errors import InputError


def command(
    table: options.TablePath,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    task: Annotated[str | None, Option(metavar="COL", help="The column that tells the series apart.")] = None,
    x: Annotated[list[str] | None, Option("--x", metavar="COL", help="An input column. May be repeated.")] = None,
    y: Annotated[list[str] | None, Option("--y", metavar="COL", help="An output column. May be repeated.")] = None,
    category: Annotated[
        list[str] | None, Option(metavar="COL", help="An input whose numbers are only labels. May be repeated.")
    ] = None,
    bounds: Annotated[
        list[str] | None, Option(metavar="[COL=]LOW:HIGH", help="An output's range, such as 0:1 or conc=0:")
    ] = None,
    start: Annotated[str | None, Option("--from", metavar="MODEL", help="An earlier fit to go on from.")] = None,
    model: options.ModelName = None,
    members: Annotated[int | None, Option(metavar="N", help="Networks to average, from 1 to 5.")] = None,
    objective: options.ObjectiveName = None,
    alpha: options.Alphas = None,
    particles: options.TrainingParticles = None,
    steps: options.Steps = None,
    seed: options.FirstSeed = None,
    config: options.Config = None,
    overwrite: options.Overwrite = False,
    encoding: options.Encoding = "utf-8",
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    device: options.Device = "auto",
    plugin: options.Plugins = None,
) -> None:
    """Learn from a table of related series.

    Ends with the model's scores on held-out series, beside those of three baselines.
    """
    from renyinp.report.comparison import score_lines
    from renyinp.tabular.fitting import model_path

    settings = read_settings(config, ("model", "objective", "training", "seed"))
    settings = overruled(settings, run_flags(model, objective, particles, steps, seed))
    with progress_bar() as show:
        fitted = renyinp.fit(
            table,
            task=task,
            x=x or (),
            y=y or (),
            out=out,
            categories=category or (),
            bounds=_by_output(bounds or [], y or []),
            start=start,
            model=settings.get("model"),
            members=members,
            objective=settings.get("objective"),
            alpha=alpha,
            training=settings.get("training"),
            seed=settings.get("seed", 0),
            device=device,
            overwrite=overwrite,
            encoding=encoding,
            decimal=decimal,
            dates=dates,
            on_progress=show,
        )
    print(model_path(out), flush=True)
    if fitted.held_out is not None:
        say(f"Scores on held-out series, which also tuned the model ({fitted.run.objective.title}):")
        for line in score_lines(fitted.held_out):
            say(line)


def _by_output(bounds: list[str], outputs: list[str]) -> dict[str, tuple[float | None, float | None]]:
    """Bounds with no name are those of every output.

    >>> _by_output(["0:", "share=0,1"], ["conc", "share"])
    {'conc': (0.0, None), 'share': (0.0, 1.0)}
    """
    found: dict[str, tuple[float | None, float | None]] = {}
    for given in bounds:
        name, _, ends = given.rpartition("=")
        try:
            low, high = (float(end) if end.strip() else None for end in ends.split(":" if ":" in ends else ","))
        except ValueError:
            raise InputError(f"bounds are written as 0:1, 0: or COL=0:100, not {given!r}") from None
        if not name and not outputs:
            raise InputError(f"without --y, bounds need their output, as in COL={ends}")
        found |= dict.fromkeys([name] if name else outputs, (low, high))
    return found
