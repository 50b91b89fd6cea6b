from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import renyinp
from renyinp.cli import options
from renyinp.cli.console import say, show_path


def command(
    model: Annotated[str, Argument(metavar="MODEL", help="A model of images, or a folder that holds one.")],
    image: Annotated[Path, Argument(metavar="PICTURE", help="A picture file of any size.")],
    out: Annotated[Path, Option(metavar="FILE", help="The filled picture. The spread and the samples go beside it.")],
    mask: Annotated[
        Path | None, Option(metavar="FILE", help="A picture of the same size, which is white where to fill in.")
    ] = None,
    known: Annotated[int | None, Option(metavar="N", help="Keep only N pixels, chosen at random.")] = None,
    samples: Annotated[int, Option(metavar="N", help="How many plausible completions to draw.")] = 3,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    plugin: options.Plugins = None,
) -> None:
    """Fill in a picture with a model of images.

    Writes the mean, the spread and some samples, and prints their paths.
    """
    from renyinp.api.inpaint import output_paths

    found = renyinp.inpaint(model, image, mask, known=known, samples=samples, out=out, seed=seed, device=device)
    say(f"filled in {(~found.known).sum():,} of {found.known.size:,} pixels")
    for path in output_paths(out, samples):
        show_path(path)
