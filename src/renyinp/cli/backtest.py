import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import renyinp
from renyinp.cli import options
from renyinp.cli.console import progress_bar
from renyinp.cli.kinds import by_name
from renyinp.errors import printable

if TYPE_CHECKING:
    from renyinp.applied.forecasts.jobs.forecast_scores import Backtest

AsJson = Annotated[bool, Option("--json", help="Print the scores in all, by lead and by series as JSON.")]


def command(
    model: options.ModelPath,
    table: options.TablePath,
    horizon: Annotated[int, Option(metavar="H", help="How many steps ahead each forecast reaches.")],
    windows: Annotated[int, Option(metavar="W", help="How many times the origin is rolled back by H.")] = 3,
    by: options.RowGroups = None,
    task: options.OwnTask = None,
    x: options.OwnInput = None,
    y: options.OwnOutputs = None,
    kind: options.Kinds = None,
    holidays: options.HolidaysOf = None,
    sold_out: options.SoldOut = None,
    space: options.Space = None,
    time: options.Time = None,
    covariates: options.Covariates = None,
    as_json: AsJson = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="A table of every forecast, with what happened.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="A picture of the scores and some forecasts.")] = None,
    series: options.Series = None,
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
    """Test a model's forecasts on the table's own recent past.

    Prints scaled quantile loss, MASE, coverage and bias, beside those of forecasts that need no model.
    """
    with progress_bar() as on_progress:
        found = renyinp.backtest(
            model,
            table,
            horizon=horizon,
            windows=windows,
            by=by or (),
            task=task,
            x=x or (),
            y=y or (),
            kinds=by_name("--kind", kind or [], y or []),
            holidays=holidays,
            sold_out=sold_out,
            space=space or (),
            time=time,
            covariates=covariates,
            out=out,
            plot=plot,
            series=series or (),
            seed=seed,
            device=device,
            workers=workers,
            scheduler=scheduler,
            keep_outliers=keep_outliers,
            encoding=encoding,
            decimal=decimal,
            dates=dates,
            on_progress=on_progress,
        )
    show(found, as_json)


def show(found: "Backtest", as_json: bool) -> None:
    from renyinp.applied.reports.backtests import backtest_lines

    if as_json:
        frames = {name: each for name, each in vars(found).items() if name != "forecasts" and each is not None}
        records = {
            name: json.loads(each.to_json(orient="records", double_precision=15)) for name, each in frames.items()
        }
        print(json.dumps(records, indent=2))
        return
    for line in backtest_lines(found):
        print(printable(line))
