from pathlib import Path
from typing import Annotated

from typer import Option

import renyinp
from renyinp.cli import options, table_options
from renyinp.cli.console import progress_bar
from renyinp.errors import check_range, printable


def command(
    *,
    model: options.ModelPath,
    table: table_options.TablePath,
    columns: table_options.Columns,
    holidays: table_options.Holidays = None,
    top: Annotated[int, Option(metavar="N", help="How many rows, and how many series, to print.")] = 10,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A table of all the rows, the least probable first.")
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="A picture of the least probable series.")] = None,
    series: table_options.Series = None,
    seed: options.Seed = 0,
    reading: table_options.Reading,
    device: options.Device = "auto",
    plugin: options.Plugins = None,
) -> None:
    """Find the values and the series that are probably wrong.

    Predicts each value from the others, and ranks the rows by the probability of a value so extreme.
    """
    from renyinp.applied.reports.anomalies import anomaly_lines

    check_range("top", top, 1, 10_000)
    with progress_bar() as show:
        found = renyinp.anomalies(
            model,
            table,
            **columns.arguments(),
            holidays=holidays,
            out=out,
            plot=plot,
            series=series or (),
            seed=seed,
            device=device,
            **vars(reading),
            on_progress=show,
        )
    for line in anomaly_lines(found.rows, found.series, top):
        print(printable(line))
