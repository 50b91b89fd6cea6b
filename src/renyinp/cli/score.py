from pathlib import Path
from typing import Annotated

from typer import Option

import renyinp
from renyinp.cli import options, table_options
from renyinp.errors import printable


def command(
    *,
    model: options.ModelPath,
    table: table_options.TablePath,
    columns: table_options.Columns,
    context: Annotated[int, Option(metavar="N", help="The most points of a series that the model sees.")] = 10,
    importance: Annotated[
        bool, Option("--importance", help="Also show how much each input matters, by shuffling it.")
    ] = False,
    as_json: options.AsJson = False,
    plot: Annotated[Path | None, Option(metavar="FILE", help="A picture of calibration and errors.")] = None,
    seed: options.Seed = 0,
    reading: table_options.Reading,
    device: options.Device = "auto",
    plugin: options.Plugins = None,
) -> None:
    """Test a model on series that it hasn't seen, beside baselines.

    Hides some points of each series, at random or at its end, and prints how well each output is predicted there.
    """
    from renyinp.applied.reports.comparison import CONSTANT, score_lines

    scores = renyinp.score(
        model,
        table,
        **columns.arguments(),
        context=context,
        importance=importance,
        plot=plot,
        seed=seed,
        device=device,
        **vars(reading),
    )
    if as_json:
        print(scores.to_json(orient="records", indent=2, double_precision=15))
        return
    for line in score_lines(scores, scores.attrs.get(CONSTANT, ())):
        print(printable(line))
