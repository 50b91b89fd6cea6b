from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

import renyinp
from renyinp.cli import options, table_options
from renyinp.cli.console import progress_bar, say, show_path
from renyinp.cli.settings import overruled, read_settings
from renyinp.training.atomic import check_output_file


@dataclass(frozen=True)
class FitColumns(table_options.Columns):
    """The options for a table's columns, with the help that suits a new model."""

    task: Annotated[
        list[str] | None, Option(metavar="COL", help="The column that tells the series apart. May be repeated.")
    ] = None
    x: Annotated[list[str] | None, Option(metavar="COL", help="An input column. May be repeated.")] = None
    y: Annotated[list[str] | None, Option(metavar="COL", help="An output column. May be repeated.")] = None


def command(
    *,
    table: table_options.TablePath,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    columns: FitColumns,
    category: Annotated[
        list[str] | None, Option(metavar="COL", help="An input whose numbers are only labels. May be repeated.")
    ] = None,
    censored: Annotated[
        list[str] | None,
        Option(metavar="[OUTPUT=]COL", help="A column that has 1 where the true value is lower, and 2 where higher."),
    ] = None,
    exposure: Annotated[
        str | None, Option(metavar="COL", help="A column that multiplies the counts, such as days at risk.")
    ] = None,
    bounds: table_options.Bounds = None,
    align: Annotated[str | None, Option(metavar="start", help="Measure time from each series' first row.")] = None,
    horizon: Annotated[
        int | None, Option(metavar="H", help="Learn to forecast H steps, and end with a backtest.")
    ] = None,
    goal: Annotated[
        str | None, Option(metavar="[COL=]max|min", help="For experiments: report how soon it finds the best run.")
    ] = None,
    holidays: table_options.Holidays = None,
    sold_out: table_options.SoldOut = None,
    start: Annotated[
        str | None, Option("--from", metavar="MODEL", help="A model to start from: an earlier fit, or pretrained.")
    ] = None,
    model: options.ModelName = None,
    members: Annotated[int | None, Option(metavar="N", help="Networks to average, from 1 to 5.")] = None,
    objective: options.Objectives = None,
    alpha: options.Alphas = None,
    training: options.Training,
    overwrite: options.Overwrite = False,
    reading: table_options.Reading,
    device: options.Device = "auto",
    plugin: options.Plugins = None,
) -> None:
    """Learn a model from related series, from maps, or from one experiment.

    Ends with the model's scores on held-out series, beside those of three baselines, or with a backtest.
    """
    from renyinp.applied.reports.backtests import fit_backtest_lines
    from renyinp.applied.reports.campaigns import regret_lines
    from renyinp.applied.reports.comparison import score_lines
    from renyinp.applied.saved_fit import model_path

    check_output_file(model_path(out), training.config, *(plugin or []))
    settings = read_settings(training.config, ("model", "objective", "training", "seed"))
    settings = overruled(training.over(settings), {"model.name": model})
    section = dict(settings.get("training", {}))
    with progress_bar() as show:
        fitted = renyinp.fit(
            table,
            out=out,
            categories=category or (),
            **columns.arguments(),
            censored=table_options.by_output("--censored", censored, columns.y) or None,
            exposure=exposure,
            bounds=table_options.read_bounds(bounds, columns.y),
            align=align,
            horizon=horizon,
            goal=table_options.read_goals([goal]) if goal else None,
            holidays=holidays,
            sold_out=sold_out,
            start=start,
            model=settings.get("model"),
            members=members,
            objective=[settings.get("objective", {}) | {"name": name} for name in objective or []]
            or settings.get("objective"),
            alpha=alpha,
            steps=section.pop("steps", None),
            training=section,
            seed=settings.get("seed", 0),
            device=device,
            overwrite=overwrite,
            **vars(reading),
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
        if fitted.details.gave_way:
            say(fitted.details.giving_way_in_words)
        method = "the pooled GP" if fitted.details.gave_way else fitted.run.objective.title
        say(f"Scores on held-out series, which also tuned the model ({method}):")
        for line in score_lines(fitted.held_out, fitted.details.constant_outputs):
            say(line)
    if fitted.related is not None:
        say(fitted.related.share_in_words)
    if fitted.backtest is not None and fitted.details.tuning is not None:
        for line in fit_backtest_lines(fitted.backtest, fitted.details.tuning):
            say(line)
