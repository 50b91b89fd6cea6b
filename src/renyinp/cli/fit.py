from pathlib import Path
from typing import Annotated

from typer import Option

import renyinp
from renyinp.cli import options
from renyinp.cli.bounds import bounds_by_output
from renyinp.cli.console import progress_bar, say, show_path
from renyinp.cli.kinds import by_name, goals_in
from renyinp.cli.settings import overruled, read_settings, run_flags
from renyinp.errors import counted
from renyinp.training.atomic import check_output_file


def command(
    table: options.TablePath,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    task: Annotated[
        list[str] | None, Option(metavar="COL", help="The column that tells the series apart. May be repeated.")
    ] = None,
    x: Annotated[list[str] | None, Option("--x", metavar="COL", help="An input column. May be repeated.")] = None,
    y: Annotated[list[str] | None, Option("--y", metavar="COL", help="An output column. May be repeated.")] = None,
    space: options.Space = None,
    time: options.Time = None,
    covariates: options.Covariates = None,
    category: Annotated[
        list[str] | None, Option(metavar="COL", help="An input whose numbers are only labels. May be repeated.")
    ] = None,
    kind: options.Kinds = None,
    censored: Annotated[
        list[str] | None,
        Option(metavar="[OUTPUT=]COL", help="Flags a value as a limit: 1 if the truth is below, 2 if above."),
    ] = None,
    exposure: Annotated[
        str | None, Option(metavar="COL", help="What multiplies the counts, such as days at risk.")
    ] = None,
    bounds: options.OutputBounds = None,
    align: Annotated[str | None, Option(metavar="start", help="Measure time from each series' first row.")] = None,
    horizon: Annotated[
        int | None, Option(metavar="H", help="Learn to forecast H steps, and end with a backtest.")
    ] = None,
    goal: Annotated[
        str | None, Option(metavar="[COL=]max|min", help="For campaigns: end with how soon the best run is found.")
    ] = None,
    holidays: options.HolidaysOf = None,
    sold_out: options.SoldOut = None,
    start: Annotated[
        str | None, Option("--from", metavar="MODEL", help="An earlier fit to go on from, or pretrained.")
    ] = None,
    model: options.ModelName = None,
    members: Annotated[int | None, Option(metavar="N", help="Networks to average, from 1 to 5.")] = None,
    objective: options.ObjectiveNames = None,
    alpha: options.Alphas = None,
    particles: options.TrainingParticles = None,
    steps: options.Steps = None,
    seed: options.FirstSeed = None,
    config: options.Config = None,
    overwrite: options.Overwrite = False,
    keep_outliers: options.KeepOutliers = False,
    encoding: options.Encoding = "utf-8",
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    device: options.Device = "auto",
    plugin: options.Plugins = None,
) -> None:
    """Learn from related series, from fields over space, or from one experiment.

    Ends with the model's scores on held-out series, beside those of three baselines, or with a backtest.
    """
    from renyinp.applied.reports.backtests import verdict_lines
    from renyinp.applied.reports.campaigns import regret_lines
    from renyinp.applied.reports.comparison import score_lines
    from renyinp.applied.saved_fit import model_path

    check_output_file(model_path(out), config, *(plugin or []))
    settings = read_settings(config, ("model", "objective", "training", "seed"))
    settings = overruled(settings, run_flags(model, None, particles, steps, seed))
    training = dict(settings.get("training", {}))
    with progress_bar() as show:
        fitted = renyinp.fit(
            table,
            task=task,
            x=x or (),
            y=y or (),
            space=space or (),
            time=time,
            covariates=covariates,
            out=out,
            categories=category or (),
            kinds=by_name("--kind", kind or [], y or []),
            censored=by_name("--censored", censored or [], y or []) or None,
            exposure=exposure,
            bounds=bounds_by_output(bounds or [], y or []),
            align=align,
            horizon=horizon,
            goal=goals_in([goal]) if goal else None,
            holidays=holidays,
            sold_out=sold_out,
            start=start,
            model=settings.get("model"),
            members=members,
            objective=[settings.get("objective", {}) | {"name": name} for name in objective or []]
            or settings.get("objective"),
            alpha=alpha,
            steps=training.pop("steps", None),
            training=training,
            seed=settings.get("seed", 0),
            device=device,
            overwrite=overwrite,
            keep_outliers=keep_outliers,
            encoding=encoding,
            decimal=decimal,
            dates=dates,
            on_progress=show,
        )
    show_path(model_path(out))
    if isinstance(fitted, renyinp.FieldModel):
        say("Scores on held-out values, given most of the others in their field. They also tuned the model:")
        for line in score_lines(fitted.held_out, fitted.description.constant_outputs):
            say(line)
        return
    if fitted.regrets is not None:
        for line in regret_lines(fitted.regrets):
            say(line)
    elif fitted.held_out is not None:
        say(f"Scores on held-out series, which also tuned the model ({fitted.run.objective.title}):")
        for line in score_lines(fitted.held_out, fitted.details.constant_outputs):
            say(line)
    if fitted.related is not None:
        say(f"The neural process has {fitted.related.usual_share:.0%} of a forecast, and more for a new series.")
    if fitted.backtest is not None and fitted.details.tuning is not None:
        windows = counted(fitted.details.tuning.windows, "window")
        ahead = counted(fitted.details.tuning.horizon, "step")
        say(f"A backtest of {ahead} ahead in the table's last {windows}, by a fit to the rows before:")
        for line in verdict_lines(fitted.backtest):
            say(line)
