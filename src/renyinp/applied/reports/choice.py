"""Which series a picture shows, and how it names and places them."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import FigureBase

from renyinp.applied.inputs.observations.observations import ONLY_SERIES, Observations
from renyinp.applied.inputs.observations.tables import Names, ParsedTable, as_names
from renyinp.applied.inputs.spreadsheets.cells import tidy_name
from renyinp.errors import InputError, notify, unknown
from renyinp.training.plots.canvas import label

MAX_PANELS = 24


def shown_series(
    names: Sequence[str], asked: Names, outputs: int, among: np.ndarray | None = None, most: int = MAX_PANELS
) -> np.ndarray:
    """The places of the names that were asked for, in any letter case, or else of the first that fit."""
    among = np.arange(len(names)) if among is None else among
    if not (wanted := [tidy_name(name) for name in as_names(asked)]):
        count = max(1, most // outputs)
        if count < len(among):
            notify(f"the plot shows the first {count} of {len(among):,} series, by name; --series picks others")
        return among[:count]
    if len(wanted) * outputs > max(MAX_PANELS, outputs):
        raise InputError(f"a plot has at most {MAX_PANELS} panels, and each series takes {outputs}")
    places = {names[at].casefold(): at for at in among.tolist()} | {names[at]: at for at in among.tolist()}
    for name in wanted:
        if name not in places and name.casefold() not in places:
            raise unknown("series", name, [repr(names[at][:40]) for at in among[:20]] + ["…"] * (len(among) > 20))
    return np.unique([places[name if name in places else name.casefold()] for name in wanted])


def grid_of(series: int, outputs: int) -> tuple[int, int]:
    """The rows and columns of the panels."""
    columns = min(outputs, 8) if outputs > 1 else min(4, math.ceil(math.sqrt(series)))
    return math.ceil(series * outputs / columns), columns


def title_of(observations: Observations, series: int) -> str:
    if observations.names == [ONLY_SERIES]:
        return ""
    columns = observations.schema.series_columns
    return label((f"{columns[0]} " if len(columns) == 1 else "") + observations.names[series], 34)


def as_shown(table: ParsedTable, axis: np.ndarray, series: int) -> np.ndarray:
    """Places on the axis as the user knows them. Dates are on the clock of the series' last row."""
    observations = table.observations
    values = axis + observations.origins[series]
    zones = table.zones.get(observations.schema.along)
    if zones is None:
        return values
    last_row = np.flatnonzero(observations.series == series)[-1:]
    return (1e3 * zones.select(last_row).to_local_at_any_time(values)).astype("datetime64[ms]")


def mark_dates(axes: Axes, table: ParsedTable) -> None:
    if table.observations.schema.along in table.zones:
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))


def size_of(series: int, outputs: int) -> tuple[float, float]:
    rows, columns = grid_of(series, outputs)
    return max(8, 3.6 * columns), max(3.6, 0.8 + 2.1 * rows)


def panels_of(
    figure: FigureBase, table: ParsedTable, shown: np.ndarray, title: Callable[[int], str]
) -> Iterator[tuple[Axes, int, int]]:
    outputs = table.observations.schema.y
    rows, columns = grid_of(len(shown), len(outputs))
    for index, (place, output) in enumerate(np.ndindex(len(shown), len(outputs))):
        axes = figure.add_subplot(rows, columns, index + 1, title=title(shown[place]))
        axes.set_ylabel(label(outputs[output], 26) if len(outputs) > 1 or index % columns == 0 else "")
        yield axes, shown[place], output
        mark_dates(axes, table)
