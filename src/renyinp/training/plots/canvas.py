"""Figures in one style, saved without a window and without touching matplotlib's global settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib.figure import Figure

from renyinp.errors import unknown
from renyinp.training.atomic import replacing
from renyinp.training.plots.fonts import use_fonts_that_cover

# These colours stay apart for colour-blind readers (Okabe and Ito).
BLUE, ORANGE, GREEN, RED, PURPLE, GREY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#666666"
PALETTE = (BLUE, ORANGE, GREEN, PURPLE, RED)
FORMATS = (".png", ".pdf", ".svg")


def check_format(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise unknown("picture format", path.suffix, FORMATS)


class PendingPicture(NamedTuple):
    """A picture's path, and the scratch file that stands for it until the command has succeeded."""

    path: Path
    scratch: Path


Sheet = Path | PendingPicture | Figure
"""Where a picture goes: to a file, or onto a user's own figure."""
Plot = str | PathLike[str] | Figure | None


@contextmanager
def canvas(sheet: Sheet, width: float, height: float) -> Iterator[Figure]:
    """A figure of that many inches, which is written when the block ends. A `$` stays a `$`.

    A user's own figure is only drawn on. It keeps any size that they gave it.
    """
    style = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
    with matplotlib.rc_context(style):  # type: ignore[arg-type]
        figure = sheet if isinstance(sheet, Figure) else Figure(dpi=110)
        if tuple(figure.get_size_inches()) == tuple(matplotlib.rcParams["figure.figsize"]):
            figure.set_size_inches(width, height)
        figure.set_layout_engine("constrained")
        yield figure
        use_fonts_that_cover(figure)
        if not isinstance(sheet, Figure):
            path, scratch = sheet if isinstance(sheet, PendingPicture) else (sheet, sheet)
            check_format(path)
            with replacing(scratch) as file:
                figure.savefig(file, format=path.suffix[1:].lower())


def shared_legend(figure: Figure) -> None:
    """One legend under the figure, with each label once."""
    pairs = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in figure.axes)
    handles = {label: handle for pair in pairs for handle, label in pair}
    if handles:
        figure.legend(handles.values(), handles, loc="outside lower center", ncols=min(len(handles), 6), frameon=False)


def label(name: str, most: int = 40) -> str:
    """A user's name for a title or an axis: on one line, and cut to fit."""
    text = "".join(char if char.isprintable() else " " for char in name)
    return text if len(text) <= most else text[: most - 1] + "…"
