from pathlib import Path
from typing import Annotated

from typer import Option

import renyinp
from renyinp.cli import options
from renyinp.cli.console import show_path


def command(
    model: options.ModelPath,
    out: Annotated[Path, Option(metavar="FILE", help="A .png, .pdf or .svg file.")],
    data: options.OtherData = None,
    tasks: Annotated[int, Option(metavar="N", help="How many test tasks to draw.")] = 4,
    seed: options.Seed = 0,
    data_dir: options.DataDir = None,
    device: options.Device = "auto",
    plugin: options.Plugins = None,
) -> None:
    """Draw a trained model's predictions on test tasks.

    Shows the context points, the truth, the mean, the 90% interval and latent draws. For images, it completes them.
    """
    renyinp.plot(model, out, data, tasks=tasks, seed=seed, device=device, data_dir=data_dir)
    show_path(out)
