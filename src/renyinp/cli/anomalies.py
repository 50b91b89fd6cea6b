from pathlib import Path
from typing import Annotated

from typer import Option

import renyinp
from renyinp.cli import options
from renyinp.cli.console import progress_bar
from renyinp.cli.kinds import by_name
from renyinp.errors import check_range, printable


def command(
    model: options.ModelPath,
    table: options.TablePath,
    task: options.OwnTask = None,
    x: options.OwnInput = None,
    y: options.OwnOutputs = None,
    kind: options.Kinds = None,
    holidays: options.HolidaysOf = None,
    space: options.Space = None,
    time: options.Time = None,
    covariates: options.Covariates = None,
    top: Annotated[int, Option(metavar="N", help="How many rows, and how many series, to print.")] = 10,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A table of all the rows, the least probable first.")
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="A picture of the least probable series.")] = None,
    series: options.Series = None,
    seed: options.Seed = 0,
    keep_outliers: options.KeepOutliers = False,
    encoding: options.Encoding = "utf-8",
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    device: options.Device = "auto",
    plugin: options.Plugins = None,
) -> None:
    """Find the values and the series that are probably wrong.

    Predicts each value without itself, and ranks the rows by the probability of one as far out.
    """
    from renyinp.applied.reports.anomalies import anomaly_lines

    check_range("top", top, 1, 10_000)
    with progress_bar() as show:
        found = renyinp.anomalies(
            model,
            table,
            task=task,
            x=x or (),
            y=y or (),
            kinds=by_name("--kind", kind or [], y or []),
            holidays=holidays,
            space=space or (),
            time=time,
            covariates=covariates,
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
    for line in anomaly_lines(found.rows, found.series, top):
        print(printable(line))
