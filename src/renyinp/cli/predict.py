import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import renyinp
from renyinp.cli import options, table_options
from renyinp.cli.console import progress_bar
from renyinp.errors import InputError


def command(
    *,
    model: options.ModelPath,
    table: table_options.TablePath,
    columns: table_options.Columns,
    holidays: table_options.Holidays = None,
    sold_out: table_options.SoldOut = None,
    like: Annotated[
        Path | None, Option(metavar="GRID", help="Make a map on this NetCDF grid, or at this table's places.")
    ] = None,
    resolution: table_options.Resolution = None,
    quantiles: Annotated[list[str], Option(metavar="Q,Q", help="The quantiles to add, with commas.")] = ["0.05,0.95"],  # noqa: B006
    samples: Annotated[int, Option(metavar="N", help="Add this many sample paths, a column each.")] = 0,
    grid: Annotated[
        int | None, Option(metavar="N", help="Predict N evenly spaced rows for each series, not the table's.")
    ] = None,
    horizon: Annotated[
        int | None, Option(metavar="H", help="Predict the next H steps of each series, not the table's rows.")
    ] = None,
    step: table_options.Step = None,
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
    noise: Annotated[bool, Option(help="Whether totals and samples include measurement noise.")] = True,
    explain: Annotated[
        bool, Option("--explain", help="Split a forecast into level, season, holidays and inputs.")
    ] = False,
    above: Annotated[
        list[str] | None,
        Option(metavar="[COL=]V", help="Add the probability of a value above V."),
    ] = None,
    below: Annotated[list[str] | None, Option(metavar="[COL=]V", help="As --above, for a value below V.")] = None,
    crossed: Annotated[
        bool, Option(help="Whether to add the probability of having crossed V by each row, which is slow.")
    ] = True,
    bounds: table_options.Bounds = None,
    out: table_options.OutTable = None,
    plot: table_options.Panels = None,
    series: table_options.Series = None,
    escape: Annotated[bool, Option(help="Whether to disarm text that a spreadsheet would run as a formula.")] = True,
    particles: Annotated[int | None, Option(metavar="K", help="Draws of the latent variable for each series.")] = None,
    seed: options.Seed = 0,
    reading: table_options.Reading,
    hardware: options.Hardware,
    plugin: options.Plugins = None,
) -> None:
    """Fill in the blanks of a table, forecast its next steps, or make a map.

    The model sees the rows of a series that have an output. Writes every row with its mean, std and quantiles.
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
            **columns.arguments(),
            holidays=holidays,
            sold_out=sold_out,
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
            above=_thresholds("--above", above),
            below=_thresholds("--below", below),
            crossed=crossed,
            bounds=table_options.read_bounds(bounds, columns.y) or None,
            out=out,
            series=series or (),
            plot=plot,
            escape=escape,
            particles=particles,
            seed=seed,
            **vars(hardware),
            **vars(reading),
            on_progress=show,
        )
    if out is None:
        if is_gridded(filled):
            filled = filled.to_dataframe().dropna(subset=list(filled)).reset_index()
        write_csv(filled, sys.stdout, escape=escape)


def _thresholds(option: str, given: list[str] | None) -> dict[str, list[str]] | list[str] | None:
    """The values of `--above` or `--below`, by output if they name one.

    >>> _thresholds("--above", ["kg=80", "kg=90"]), _thresholds("--above", ["80"])
    ({'kg': ['80', '90']}, ['80'])
    """
    by_output: dict[str, list[str]] = {}
    for name, _, line in (each.rpartition("=") for each in given or []):
        by_output.setdefault(name, []).append(line)
    if "" in by_output and len(by_output) > 1:
        raise InputError(f"name the output of every {option}, as in COL={by_output[''][0]}")
    return by_output.get("", by_output) or None
