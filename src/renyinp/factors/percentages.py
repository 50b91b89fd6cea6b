"""Elsewhere 45% is 0.45. To a model that learned yields from 0 to 100, it must be 45."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from renyinp.observations.frames import UserFrame
from renyinp.spreadsheets.excel import Percentage

_MOST_AS_A_FRACTION = 1.5


def wholes_of(high_values: np.ndarray) -> list[int]:
    """What 100% is for each output, given a high value of it."""
    return np.where(high_values > _MOST_AS_A_FRACTION, 100, 1).tolist()


def in_points(source: UserFrame, names: Sequence[str]) -> UserFrame:
    """With the percentages of those columns as plain numbers out of 100."""
    frame = source.frame.copy()
    for name in names:
        if source.has(name) and not source.in_index(name) and (column := source.column(name)).dtype.kind == "O":
            frame[column.name] = column.astype(object).map(_points).astype(object)
    return replace(source, frame=frame)


def _points(cell: object) -> object:
    if isinstance(cell, Percentage):
        return round(100 * cell, 12)
    return cell.strip().removesuffix("%") if isinstance(cell, str) else cell
