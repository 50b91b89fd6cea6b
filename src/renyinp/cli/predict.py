import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import renyinp
from renyinp.cli import options
from renyinp.cli.bounds import bounds_by_output
from renyinp.cli.console import progress_bar
from renyinp.cli.kinds import by_name
from renyinp.errors import InputError


def command(
    model: options.ModelPath,
    table: options.TablePath,
    task: options.OwnTask = None,
    x: options.OwnInput = None,
    y: options.OwnOutputs = None,
    kind: options.Kinds = None,
    holidays: options.HolidaysOf = None,
    sold_out: options.SoldOut = None,
    space: options.Space = None,
    time: options.Time = None,
    covariates: options.Covariates = None,
    like: Annotated[
        Path | None, Option(metavar="GRID", help="Make a map on this NetCDF grid, or at this table's places.")
    ] = None,
    resolution: options.Resolution = None,
    quantiles: Annotated[list[str], Option(metavar="Q,Q", help="Levels between 0 and 1, with commas.")] = ["0.05,0.95"],  # noqa: B006
    samples: Annotated[int, Option(metavar="N", help="Add this many sample paths, a column each.")] = 0,
    grid: Annotated[
        int | None, Option(metavar="N", help="Predict N evenly spaced rows for each series, not the table's.")
    ] = None,
    horizon: Annotated[
        int | None, Option(metavar="H", help="Predict the next H steps of each series, not the table's rows.")
    ] = None,
    step: options.Step = None,
    origin: Annotated[
        str | None, Option(metavar="TIME", help="Forecast every series from this time. Default: its last value.")
    ] = None,
    total: Annotated[
        list[str] | None,
        Option(
            metavar="OVER",
            help="Add up over each day, week, month, quarter or year, the horizon, or the series; "
            "or take the sum, mean, area or peak. May be repeated.",
        ),
    ] = None,
    by: Annotated[
        list[str] | None, Option(metavar="COL", help="Add the series up within this column's groups.")
    ] = None,
    noise: Annotated[bool, Option(help="Totals and samples are of measurements, and not of what is measured.")] = True,
    explain: Annotated[
        bool, Option("--explain", help="Split a forecast into level, season, holidays and inputs.")
    ] = False,
    above: Annotated[
        list[str] | None, Option(metavar="[COL=]V", help="Add the probability of being above V, and of having been.")
    ] = None,
    below: Annotated[list[str] | None, Option(metavar="[COL=]V", help="The same for being below V.")] = None,
    crossed: Annotated[
        bool, Option(help="With a line, add the probability of having crossed it, which is slow.")
    ] = True,
    bounds: Annotated[
        list[str] | None,
        Option(metavar="[COL=]LOW:HIGH", help="An output's range. With : alone, it may turn negative."),
    ] = None,
    out: options.OutTable = None,
    plot: options.Panels = None,
    series: options.Series = None,
    escape: Annotated[bool, Option(help="Put an apostrophe before text that a spreadsheet would run.")] = True,
    particles: Annotated[int | None, Option(metavar="K", help="Latent draws for each series.")] = None,
    seed: options.Seed = 0,
    workers: options.ForecastWorkers = None,
    scheduler: options.ForecastScheduler = None,
    keep_outliers: options.KeepOutliers = False,
    encoding: options.Encoding = "utf-8",
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    device: options.Device = "auto",
    plugin: options.Plugins = None,
) -> None:
    """Fill in the blanks of a table, forecast its next steps, or make a map.

    In each series, the rows with a y are given to the model. Writes every row with its mean, std and quantiles.
    """
    from renyinp.applied.inputs.grids.netcdf import is_gridded
    from renyinp.applied.inputs.spreadsheets.writer import write_csv

    given = ",".join(quantiles)
    try:
        levels = [float(level) for level in given.split(",") if level.strip()]
    except ValueError:
        raise InputError(f"quantiles must be numbers between 0 and 1, such as 0.05,0.95, not {given!r}") from None
    with progress_bar() as show:
        filled: Any = renyinp.predict(
            model,
            table,
            task=task,
            x=x or (),
            y=y or (),
            kinds=by_name("--kind", kind or [], y or []),
            holidays=holidays,
            sold_out=sold_out,
            space=space or (),
            time=time,
            covariates=covariates,
            like=like,
            resolution=resolution,
            quantiles=levels,
            samples=samples,
            grid=grid,
            horizon=horizon,
            step=step,
            origin=origin,
            total=total or (),
            by=by or (),
            noise=noise,
            explain=explain,
            above=_lines("--above", above),
            below=_lines("--below", below),
            crossed=crossed,
            bounds=bounds_by_output(bounds or [], y or []) or None,
            out=out,
            series=series or (),
            plot=plot,
            escape=escape,
            particles=particles,
            seed=seed,
            device=device,
            keep_outliers=keep_outliers,
            encoding=encoding,
            decimal=decimal,
            dates=dates,
            workers=workers,
            scheduler=scheduler,
            on_progress=show,
        )
    if out is None:
        if is_gridded(filled):
            filled = filled.to_dataframe().dropna(subset=list(filled)).reset_index()
        write_csv(filled, sys.stdout, escape=escape)


def _lines(option: str, given: list[str] | None) -> dict[str, list[str]] | list[str] | None:
    """
    >>> _lines("--above", ["kg=80", "kg=90"]), _lines("--above", ["80"])
    ({'kg': ['80', '90']}, ['80'])
    """
    by_output: dict[str, list[str]] = {}
    for name, _, line in (each.rpartition("=") for each in given or []):
        by_output.setdefault(name, []).append(line)
    if "" in by_output and len(by_output) > 1:
        raise InputError(f"name the output of every {option}, as in COL={by_output[''][0]}")
    return by_output.get("", by_output) or None
