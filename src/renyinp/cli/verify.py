from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import renyinp
from renyinp.cli import options
from renyinp.cli.backtest import AsJson, show
from renyinp.cli.kinds import by_name


def command(
    forecasts: Annotated[Path, Argument(help="A file that predict wrote.")],
    table: Annotated[Path, Argument(help="The series' past, and what then happened.")],
    x: Annotated[list[str], Option("--x", metavar="COL", help="The time, and any further inputs for a baseline.")],
    y: Annotated[str, Option("--y", metavar="COL", help="The output.")],
    task: Annotated[list[str] | None, Option(metavar="COL", help="Tells several series apart.")] = None,
    kind: options.Kinds = None,
    by: options.RowGroups = None,
    as_json: AsJson = False,
    keep_outliers: options.KeepOutliers = False,
    encoding: options.Encoding = "utf-8",
    decimal: options.Decimal = None,
    dates: options.Dates = None,
) -> None:
    """Score saved forecasts against what then happened."""
    found = renyinp.verify(
        forecasts,
        table,
        x=x,
        y=y,
        task=task,
        kinds=by_name("--kind", kind or [], [y]),
        by=by or (),
        keep_outliers=keep_outliers,
        encoding=encoding,
        decimal=decimal,
        dates=dates,
    )
    show(found, as_json)
