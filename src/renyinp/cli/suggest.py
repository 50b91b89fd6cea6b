import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import renyinp
from renyinp.cli import options
from renyinp.cli.bounds import bounds_by_output
from renyinp.cli.console import progress_bar
from renyinp.cli.kinds import by_name, goals_in


def command(
    model: options.ModelPath,
    table: Annotated[
        Path | None, Argument(metavar="[TABLE]", help="What has been measured so far. A campaign needs none to start.")
    ] = None,
    count: Annotated[int, Option(metavar="N", help="How many measurements to choose for each series.")] = 1,
    goal: Annotated[
        list[str],
        Option(metavar="learn|[COL=]max|min", help="Learn the whole course, or find the best. Two are traded off."),
    ] = ["learn"],  # noqa: B006
    output: Annotated[
        str | None, Option(metavar="COL", help="Of several outputs, the one that the goal is about.")
    ] = None,
    require: Annotated[
        list[str] | None, Option(metavar="'COL>N'", help="What another output must keep to. May be repeated.")
    ] = None,
    factors: Annotated[
        Path | None, Option(metavar="FILE", help="A TOML file of the factors' settings, and the limits among them.")
    ] = None,
    bounds: options.OutputBounds = None,
    candidates: Annotated[
        Path | None, Option(metavar="FILE", help="The inputs to choose among. Default: the blank rows, or a grid.")
    ] = None,
    horizon: Annotated[int | None, Option(metavar="H", help="Or choose among the next H steps of each series.")] = None,
    step: options.Step = None,
    task: options.OwnTask = None,
    x: options.OwnInput = None,
    y: options.OwnOutputs = None,
    kind: options.Kinds = None,
    space: options.Space = None,
    time: options.Time = None,
    covariates: options.Covariates = None,
    mask: Annotated[
        Path | None, Option(metavar="GRID", help="The region for new sensors: a NetCDF grid, or a table of places.")
    ] = None,
    resolution: options.Resolution = None,
    out: options.OutTable = None,
    front: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the runs so far that no other beats in every goal.")
    ] = None,
    plot: options.Panels = None,
    series: options.Series = None,
    seed: options.Seed = 0,
    keep_outliers: options.KeepOutliers = False,
    encoding: options.Encoding = "utf-8",
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    device: options.Device = "auto",
    plugin: options.Plugins = None,
) -> None:
    """Choose what to measure next.

    For each series, writes a batch of places whose members don't repeat one another; for a campaign, its next runs.
    """
    from renyinp.applied.inputs.spreadsheets.writer import write_csv

    with progress_bar() as show:
        chosen = renyinp.suggest(
            model,
            table,
            count=count,
            goal=goals_in(goal),
            require=require or (),
            factors=factors,
            front=front,
            bounds=bounds_by_output(bounds or [], y or []) or None,
            output=output,
            candidates=candidates,
            horizon=horizon,
            step=step,
            task=task,
            x=x or (),
            y=y or (),
            kinds=by_name("--kind", kind or [], y or []),
            space=space or (),
            time=time,
            covariates=covariates,
            mask=mask,
            resolution=resolution,
            out=out,
            plot=plot,
            series=series or (),
            seed=seed,
            device=device,
            keep_outliers=keep_outliers,
            encoding=encoding,
            decimal=decimal,
            dates=dates,
            on_progress=show,
        )
    if out is None:
        write_csv(chosen, sys.stdout)
