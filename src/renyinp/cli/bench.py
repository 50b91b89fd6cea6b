import sys
from typing import Annotated

from typer import Option

import renyinp
from renyinp.cli import options
from renyinp.cli.console import say


def command(
    model: Annotated[
        list[str] | None, Option(metavar="NAME", help="A model to time. May be repeated. Default: np, anp, tnpd, rtnp.")
    ] = None,
    data: Annotated[str, Option(metavar="NAME", help="A data set, as for train.")] = "rbf",
    stack: Annotated[int, Option(metavar="N", help="Train this many seeds at once, and give the time for each.")] = 1,
    steps: Annotated[int, Option(metavar="N", help="Training steps in a round.")] = 64,
    rounds: Annotated[int, Option(metavar="N", help="How many times each implementation is timed.")] = 4,
    as_json: options.AsJson = False,
    precision: options.Precision = None,
    data_dir: options.DataDir = None,
    device: options.Device = "auto",
) -> None:
    """Time training and prediction on this machine.

    Prints the milliseconds and the memory that each takes, beside those of a textbook implementation.
    """
    import pandas as pd

    from renyinp.api.bench import MODELS
    from renyinp.training.devices import choose_device, describe_hardware

    if sys.stderr.isatty():
        say("timing; this takes about a minute for each model, and needs an idle machine")
    table = renyinp.bench(
        model or MODELS,
        data,
        stack=stack,
        steps=steps,
        rounds=rounds,
        precision=precision or "float32",
        device=device,
        data_dir=data_dir,
    )
    if as_json:
        print(table.to_json(orient="records", indent=2))
        return
    print(describe_hardware(choose_device(device)))
    print(f"{'':<44}{'ms':>9}  {'speed-up (range)':<21}{'peak MB':>8}  share of matmul rate")
    for row in table.to_dict("records"):
        ratio = "" if pd.isna(row["speedup"]) else "{speedup:.2f} ({least:.2f} to {most:.2f})".format_map(row)
        share = "" if pd.isna(row["matmul_share"]) else f"{row['matmul_share']:.0%}"
        line = "{model:<6}{work:<22}{implementation:<16}{ms:>9.2f}".format_map(row)
        print(f"{line}  {ratio:<21}{row['peak_mb']:>8.0f}  {share}".rstrip())
