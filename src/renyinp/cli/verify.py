from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import renyinp
from renyinp.cli import options, table_options
from renyinp.cli.backtest import show


def command(
    *,
    forecasts: Annotated[Path, Argument(metavar="FORECASTS", help="A file that predict wrote.")],
    table: Annotated[Path, Argument(metavar="TABLE", help="A table of the series' past, and of what then happened.")],
    x: Annotated[list[str], Option("--x", metavar="COL", help="The column of time, then any inputs for a baseline.")],
    y: Annotated[str, Option("--y", metavar="COL", help="The output column.")],
    task: Annotated[list[str] | None, Option(metavar="COL", help="The column that tells the series apart.")] = None,
    kind: table_options.Kinds = None,
    by: table_options.RowGroups = None,
    as_json: options.AsJson = False,
    reading: table_options.Reading,
) -> None:
    """Score saved forecasts against what then happened.

    Prints the same scores as backtest, beside those of forecasts that need no model.
    """
    found = renyinp.verify(
        forecasts,
        table,
        x=x,
        y=y,
        task=task,
        kinds=table_options.by_output("--kind", kind, [y]),
        by=by or (),
        **vars(reading),
    )
    show(found, as_json)
