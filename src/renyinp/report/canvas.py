"""Figures in one style, saved without a window and without touching matplotlib's global settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from renyinp.atomic import replacing
from renyinp.errors import unknown
from renyinp.report.fonts import use_fonts_that_cover

# These colours stay apart for colour-blind readers (Okabe and Ito).
BLUE, ORANGE, GREEN, RED, PURPLE, GREY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#666666"
PALETTE = (BLUE, ORANGE, GREEN, PURPLE, RED)
FORMATS = (".png", ".pdf", ".svg")


def check_format(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise unknown("picture format", path.suffix, FORMATS)


@contextmanager
def canvas(path: Path, width: float, height: float, scratch: Path | None = None) -> Iterator[Figure]:
    """A figure of that many inches, written to `path`, or else `scratch`, when the block ends. A `$` stays a `$`."""
    check_format(path)
    style = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
    with matplotlib.rc_context(style):  # type: ignore[arg-type]
        figure = Figure(figsize=(width, height), dpi=110, layout="constrained")
        yield figure
        use_fonts_that_cover(figure)
        with replacing(scratch or path) as file:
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
