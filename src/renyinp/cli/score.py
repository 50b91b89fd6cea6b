from pathlib import Path
from typing import Annotated

from typer import Option

import renyinp
from renyinp.cli import options
from renyinp.cli.kinds import by_name
from renyinp.errors import printable


def command(
    model: options.ModelPath,
    table: options.TablePath,
    task: options.OwnTask = None,
    x: options.OwnInput = None,
    y: options.OwnOutputs = None,
    kind: options.Kinds = None,
    space: options.Space = None,
    time: options.Time = None,
    covariates: options.Covariates = None,
    context: Annotated[int, Option(metavar="N", help="The most points of a series that are left known.")] = 10,
    importance: Annotated[
        bool, Option("--importance", help="Also show how much each input matters, by shuffling it.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print a JSON list, with an object for each row.")] = False,
    plot: Annotated[Path | None, Option(metavar="FILE", help="A picture of calibration, and error by context.")] = None,
    seed: options.Seed = 0,
    keep_outliers: options.KeepOutliers = False,
    encoding: options.Encoding = "utf-8",
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    device: options.Device = "auto",
    plugin: options.Plugins = None,
) -> None:
    """Test a model on series that it hasn't seen.

    Hides points at random and as forecasts, and prints the scores of each output beside three baselines.
    """
    from renyinp.applied.reports.comparison import CONSTANT, score_lines

    scores = renyinp.score(
        model,
        table,
        task=task,
        x=x or (),
        y=y or (),
        kinds=by_name("--kind", kind or [], y or []),
        space=space or (),
        time=time,
        covariates=covariates,
        context=context,
        importance=importance,
        plot=plot,
        seed=seed,
        device=device,
        keep_outliers=keep_outliers,
        encoding=encoding,
        decimal=decimal,
        dates=dates,
    )
    if as_json:
        print(scores.to_json(orient="records", indent=2, double_precision=15))
        return
    for line in score_lines(scores, scores.attrs.get(CONSTANT, ())):
        print(printable(line))
