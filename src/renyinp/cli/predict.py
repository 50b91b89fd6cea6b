import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import renyinp
from renyinp.atomic import refuse_to_overwrite, replacing
from renyinp.cli import options
from renyinp.errors import InputError


def command(
    model: options.ModelPath,
    table: options.TablePath,
    task: Annotated[str | None, Option(metavar="COL", help="For pretrained: tells several series apart.")] = None,
    x: Annotated[list[str] | None, Option("--x", metavar="COL", help="For pretrained: the input column.")] = None,
    y: Annotated[list[str] | None, Option("--y", metavar="COL", help="For pretrained: an output column.")] = None,
    quantiles: Annotated[str, Option(metavar="Q,Q", help="Levels between 0 and 1, with commas.")] = "0.05,0.95",
    out: Annotated[Path | None, Option(metavar="FILE", help="The CSV file to write. Default: stdout.")] = None,
    escape: Annotated[bool, Option(help="Put an apostrophe before text that a spreadsheet would run.")] = True,
    particles: options.TestParticles = 50,
    seed: options.Seed = 0,
    encoding: options.Encoding = "utf-8",
    decimal: options.Decimal = None,
    device: options.Device = "auto",
    plugin: options.Plugins = None,
) -> None:
    """Fill in the blanks of a table.

    Within each task, the rows with a y are the context. Writes every row with its mean, std and quantiles.
    """
    from renyinp.checkpoint.model import model_file
    from renyinp.tabular.writing import write_csv

    try:
        levels = [float(level) for level in quantiles.split(",") if level.strip()]
    except ValueError:
        raise InputError(f"quantiles must be numbers between 0 and 1, such as 0.05,0.95, not {quantiles!r}") from None
    if out:
        refuse_to_overwrite(out, table, model_file(model))
    filled = renyinp.predict(
        model,
        table,
        task=task,
        x=x or (),
        y=y or (),
        quantiles=levels,
        particles=particles,
        seed=seed,
        device=device,
        encoding=encoding,
        decimal=decimal,
    )
    if out is None:
        write_csv(filled, sys.stdout, escape=escape)
        return
    with replacing(out) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        write_csv(filled, file, escape=escape)
