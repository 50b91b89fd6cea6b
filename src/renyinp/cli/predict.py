import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import renyinp
from renyinp.cli import options
from renyinp.errors import InputError


def command(
    model: options.ModelPath,
    table: options.TablePath,
    task: options.OwnTask = None,
    x: options.OwnInput = None,
    y: options.OwnOutputs = None,
    quantiles: Annotated[list[str], Option(metavar="Q,Q", help="Levels between 0 and 1, with commas.")] = ["0.05,0.95"],  # noqa: B006
    samples: Annotated[int, Option(metavar="N", help="Add this many sample paths, a column each.")] = 0,
    grid: Annotated[
        int | None, Option(metavar="N", help="Predict N evenly spaced rows for each series, not the table's.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A .csv, .tsv, .xlsx or .parquet file. Default: stdout.")
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="A picture with a panel for each series.")] = None,
    escape: Annotated[bool, Option(help="Put an apostrophe before text that a spreadsheet would run.")] = True,
    particles: Annotated[int | None, Option(metavar="K", help="Latent draws for each series.")] = None,
    seed: options.Seed = 0,
    encoding: options.Encoding = "utf-8",
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    device: options.Device = "auto",
    plugin: options.Plugins = None,
) -> None:
    """Fill in the blanks of a table.

    In each series, the rows with a y are given to the model. Writes every row with its mean, std and quantiles.
    """
    from renyinp.spreadsheets.writer import write_csv

    given = ",".join(quantiles)
    try:
        levels = [float(level) for level in given.split(",") if level.strip()]
    except ValueError:
        raise InputError(f"quantiles must be numbers between 0 and 1, such as 0.05,0.95, not {given!r}") from None
    filled = renyinp.predict(
        model,
        table,
        task=task,
        x=x or (),
        y=y or (),
        quantiles=levels,
        samples=samples,
        grid=grid,
        out=out,
        plot=plot,
        escape=escape,
        particles=particles,
        seed=seed,
        device=device,
        encoding=encoding,
        decimal=decimal,
        dates=dates,
    )
    if out is None:
        write_csv(filled, sys.stdout, escape=escape)
