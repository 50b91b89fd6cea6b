import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import renyinp
from renyinp.cli import options, table_options
from renyinp.cli.console import progress_bar


def command(
    *,
    model: options.ModelPath,
    table: Annotated[
        Path | None,
        Argument(metavar="[TABLE]", help="The measurements so far. Experiments need none to start."),
    ] = None,
    count: Annotated[int, Option(metavar="N", help="How many measurements to choose for each series.")] = 1,
    goal: Annotated[
        list[str],
        Option(
            metavar="learn|[COL=]max|min",
            help="Reduce the error everywhere, or find the best value. Two goals are traded off.",
        ),
    ] = ["learn"],  # noqa: B006
    output: Annotated[
        str | None, Option(metavar="COL", help="Of several outputs, the one that the goal is about.")
    ] = None,
    require: Annotated[
        list[str] | None, Option(metavar="'COL>N'", help="A limit on another output. May be repeated.")
    ] = None,
    factors: Annotated[
        Path | None, Option(metavar="FILE", help="For experiments: a TOML file of the inputs' allowed settings.")
    ] = None,
    bounds: table_options.Bounds = None,
    candidates: Annotated[
        Path | None, Option(metavar="FILE", help="The inputs to choose among. Default: the blank rows, or a grid.")
    ] = None,
    horizon: Annotated[int | None, Option(metavar="H", help="Choose among the next H steps of each series.")] = None,
    step: table_options.Step = None,
    columns: table_options.Columns,
    mask: Annotated[
        Path | None, Option(metavar="GRID", help="The region for new sensors: a NetCDF grid, or a table of places.")
    ] = None,
    resolution: table_options.Resolution = None,
    out: table_options.OutTable = None,
    front: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the runs so far that no other beats in every goal.")
    ] = None,
    plot: table_options.Panels = None,
    series: table_options.Series = None,
    seed: options.Seed = 0,
    reading: table_options.Reading,
    device: options.Device = "auto",
    plugin: options.Plugins = None,
) -> None:
    """Choose what to measure next, or which experiments to run.

    Writes a batch of inputs for each series, chosen so that each adds most to those before it.
    """
    from renyinp.applied.inputs.spreadsheets.writer import write_csv

    with progress_bar() as show:
        chosen = renyinp.suggest(
            model,
            table,
            count=count,
            goal=table_options.read_goals(goal),
            require=require or (),
            factors=factors,
            front=front,
            bounds=table_options.read_bounds(bounds, columns.y) or None,
            output=output,
            candidates=candidates,
            horizon=horizon,
            step=step,
            **columns.arguments(),
            mask=mask,
            resolution=resolution,
            out=out,
            plot=plot,
            series=series or (),
            seed=seed,
            device=device,
            **vars(reading),
            on_progress=show,
        )
    if out is None:
        write_csv(chosen, sys.stdout)
