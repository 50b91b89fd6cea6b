"""Fields as maps, with their stations; and experiments, by each input."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import Collection
from matplotlib.colors import CenteredNorm, Normalize
from matplotlib.figure import Figure

from renyinp.fields.maps import Column
from renyinp.fields.places import Columns, unwrapped
from renyinp.fields.situation import Situation
from renyinp.observations.tables import Names
from renyinp.report.canvas import BLUE, RED, canvas, label, shared_legend
from renyinp.report.choice import shown_series

MAX_ROWS = 4
EXCESS, _SUGGESTED = "given less expected", "suggested"
_MOST_PANELS_A_ROW, _MOST_DRAWN_STATIONS = 4, 2000


class Picture(NamedTuple):
    field: int
    x: np.ndarray
    """The coordinates of the places or, for an experiment, all their inputs."""
    found: np.ndarray
    """As [columns, places]."""
    marks: np.ndarray | None = None


def shown_fields(situation: Situation, asked: Names) -> list[int]:
    return shown_series(situation.survey.names, asked, len(situation.survey.columns.y), most=MAX_ROWS).tolist()


def draw_fields(
    path: Path,
    scratch: Path,
    situation: Situation,
    pictures: Sequence[Picture],
    columns: Sequence[Column],
    marked: str = _SUGGESTED,
) -> None:
    """A row for each field and output, with the mean, the std, and any probabilities and samples that fit."""
    names = situation.survey.columns
    rows = [(picture, output) for picture in pictures for output in range(len(names.y))]
    if not names.space:
        with canvas(path, max(8, 3.2 * min(8, len(names.x))), 0.6 + 2.8 * len(rows), scratch) as figure:
            _draw_experiments(figure, situation, rows, columns)
        return
    drawn = [
        sorted(
            (at for at, each in enumerate(columns) if each.output == output and each.suffix[0] != "q"),
            key=lambda at: columns[at].suffix.startswith("sample"),
        )[:_MOST_PANELS_A_ROW]
        for output in range(len(names.y))
    ]
    every = np.vstack([picture.x[np.isfinite(picture.found[0]), :2] for picture in pictures] + [pictures[0].x[:0, :2]])
    every = every if len(every) else pictures[0].x[:, :2]
    every = _as_drawn(names, every[np.isfinite(every).all(1)], every)
    stretch = 1 / max(0.3, math.cos(math.radians(every[:, 1].mean()))) if names.is_on_sphere else 1.0
    shape = stretch * (np.ptp(every[:, 1]) or 1) / (np.ptp(every[:, 0]) or 1)
    across = max(map(len, drawn))
    with canvas(path, 4.9 * across, 0.4 + len(rows) * (0.9 + 3.7 * np.clip(shape, 0.35, 1.3)), scratch) as figure:
        figure.set_layout_engine("compressed")
        for panels, (picture, output) in zip(figure.subplots(len(rows), across, squeeze=False), rows, strict=True):
            stations = _stations(situation, picture.field, output)
            levels = np.append(picture.found[drawn[output][0]], stations[:, -1])
            shared = Normalize(*np.nanquantile(levels, [0.002, 0.998])) if np.isfinite(levels).any() else Normalize()
            for axes, at in zip(panels, drawn[output], strict=False):
                title = f"{_title(situation, picture.field)}: " * bool(situation.survey.names[0])
                axes.set(
                    title=label(f"{title}{names.y[output]} {columns[at].suffix}", 50), xlabel=label(names.space[0])
                )
                axes.set_aspect(stretch if 0.2 < shape < 5 else "auto")
                drawing = _draw_map(axes, names, every, picture, at, columns[at].suffix, stations, shared)
                units = (situation.survey.units or situation.model.description.units or [""] * len(names.y))[output]
                figure.colorbar(drawing, ax=axes, label="" if columns[at].suffix.startswith("p_") else label(units))
                if picture.marks is not None and len(picture.marks):
                    _draw_marks(axes, _as_drawn(names, picture.marks, every), marked)
                _crop(axes, every)
            panels[0].set_ylabel(label(names.space[1]))
            for axes in panels[len(drawn[output]) :]:
                axes.remove()
        shared_legend(figure)


def _draw_map(
    axes: Axes,
    names: Columns,
    every: np.ndarray,
    picture: Picture,
    at: int,
    suffix: str,
    stations: np.ndarray,
    shared: Normalize,
) -> Collection:
    styles: dict[str, dict] = {
        "std": {"cmap": "magma_r", "norm": Normalize()},
        "p": {"cmap": "Reds", "norm": Normalize(0, 1)},
        EXCESS: {"cmap": "coolwarm", "norm": CenteredNorm()},
    }
    kind = suffix.partition("_")[0]
    is_value, style = kind not in styles, styles.get(kind, {"cmap": "viridis", "norm": shared})
    is_placed = np.isfinite(picture.x[:, :2]).all(1)
    x, values = _as_drawn(names, picture.x[is_placed], every), picture.found[at, is_placed]
    (along, column), (up, row) = (np.unique(each, return_inverse=True) for each in x.T)
    if min(len(along), len(up)) > 1 and len(along) * len(up) <= 4 * len(x):
        cells = np.full((len(up), len(along)), np.nan)
        cells[row, column] = values
        drawn: Collection = axes.pcolormesh(along, up, cells, shading="nearest", rasterized=True, **style)
    else:
        drawn = axes.scatter(
            x[:, 0],
            x[:, 1],
            c=values,
            s=np.clip(20_000 / max(1, len(x)), 1, 60),
            marker="s",
            linewidths=0,
            rasterized=True,
            **style,
        )
    if 0 < len(stations) <= _MOST_DRAWN_STATIONS and kind != EXCESS:
        size = np.clip(3000 / len(stations), 2, 22)
        filled = {"c": stations[:, -1], "s": size, "edgecolors": "white", "linewidths": size / 40, **style}
        paint: dict = filled if is_value else {"c": BLUE, "s": size / 3, "label": "stations"}
        drawn_at = _as_drawn(names, stations, every)
        axes.scatter(drawn_at[:, 0], drawn_at[:, 1], **paint)
    return drawn


def _draw_marks(axes: Axes, marks: np.ndarray, name: str) -> None:
    """Suggestions show their ranks. Any other mark is a ring, which hides nothing."""
    fill = "white" if name == _SUGGESTED else "none"
    axes.scatter(marks[:, 0], marks[:, 1], s=150, facecolors=fill, edgecolors="black", label=name)
    for rank, (along, up) in enumerate(marks if name == _SUGGESTED else (), 1):
        axes.text(along, up, str(rank), ha="center", va="center", fontsize=7)


def _crop(axes: Axes, answered: np.ndarray) -> None:
    """To the places that have an answer, since a mask may leave out most of its grid."""
    low, high = answered.min(0) - 0.1 * np.ptp(answered, axis=0), answered.max(0) + 0.1 * np.ptp(answered, axis=0)
    if (low < high).all():
        axes.set(xlim=np.clip(axes.get_xlim(), low[0], high[0]), ylim=np.clip(axes.get_ylim(), low[1], high[1]))


def _title(situation: Situation, field: int) -> str:
    name, labels = situation.survey.names[field].removesuffix(" 00:00:00"), situation.survey.axes.frame.columns
    return f"{labels[0]} {name}" if len(labels) == 1 else name


def _as_drawn(names: Columns, x: np.ndarray, among: np.ndarray) -> np.ndarray:
    return np.column_stack([unwrapped(x[:, 0], among[:, 0]) if names.is_on_sphere else x[:, 0], x[:, 1]])


def _stations(situation: Situation, field: int, output: int) -> np.ndarray:
    inputs = len(situation.survey.columns.inputs)
    rows = np.vstack([np.asarray(each) for each in situation.known(field)[:2]])[:, [*range(inputs), inputs + output]]
    return rows[np.isfinite(rows).all(1)]


def _draw_experiments(
    figure: Figure, situation: Situation, rows: list[tuple[Picture, int]], columns: Sequence[Column]
) -> None:
    names = situation.survey.columns
    for panels, (picture, output) in zip(
        figure.subplots(len(rows), min(8, len(names.x)), squeeze=False, sharey="row"), rows, strict=True
    ):
        known = _stations(situation, picture.field, output)
        found = {each.suffix: picture.found[at] for at, each in enumerate(columns) if each.output == output}
        measured = {row.tobytes() for row in known[:, :-1]}
        is_new = np.array([row.tobytes() not in measured for row in picture.x]) | ("std" not in found)
        for at, (axes, name, kind) in enumerate(zip(panels, names.x, names.kinds, strict=False)):
            axes.plot(known[:, at], known[:, -1], "o", color=RED, markersize=3, label="given")
            middle, spread = next(iter(found.values()))[is_new], 2 * found["std"][is_new] if "std" in found else None
            text = "expected when left out" if spread is None else "predicted ± 2 std"
            axes.errorbar(
                picture.x[is_new, at], middle, spread, fmt="s", color=BLUE, markersize=3, elinewidth=0.6, label=text
            )
            for rank, place in enumerate(
                zip(picture.x[is_new, at], middle, strict=True)
                if picture.marks is not None and spread is not None
                else (),
                1,
            ):
                axes.annotate(str(rank), place, (3, 3), textcoords="offset points")
            axes.set_xlabel(label(name))
            if kind.levels:
                axes.set_xticks(range(len(kind.levels)), [label(level, 10) for level in kind.levels])
        panels[0].set(ylabel=label(names.y[output]), title=label(_title(situation, picture.field)))
    shared_legend(figure)
