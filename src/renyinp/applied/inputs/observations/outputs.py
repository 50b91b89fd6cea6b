"""From the cells of the outputs to numbers, each checked against its kind."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from renyinp.applied.inputs.observations.censoring import flagged_sides, sold_out_sides, without_marks
from renyinp.applied.inputs.observations.levels import numbers_of_levels
from renyinp.applied.inputs.observations.unfinished import without_words
from renyinp.applied.inputs.spreadsheets.cells import first_cell
from renyinp.errors import InputError
from renyinp.training.data.links import BELOW
from renyinp.training.data.schema import Output


class OutputCells(NamedTuple):
    """One output, on its way to numbers. The table's columns are parsed together, since they share a decimal mark."""

    column: pd.Series
    output: Output
    to_parse: pd.Series
    sides: np.ndarray
    may_equal: np.ndarray

    @classmethod
    def of(cls, column: pd.Series, output: Output, flags: pd.Series | None = None) -> "OutputCells":
        if output.levels:
            none = np.zeros(len(column), np.int8)
            return cls(column, output, pd.Series(numbers_of_levels(column, output), column.index), none, none > 0)
        plain, sides, may_equal = without_marks(without_words(column))
        if flags is not None:
            flagged = sold_out_sides(flags) if output.flags_sell_outs else flagged_sides(flags)
            if (opposed := sides * flagged < 0).any():
                raise InputError(f"{first_cell(column, opposed)}, but {flags.name!r} puts it on the other side")
            if (blank := (flagged != 0) & (column.isna() | column.isin([""])).to_numpy()).any():
                raise InputError(f"{first_cell(flags, blank)}, so {column.name!r} needs the limit there, not a blank")
            sides, may_equal = np.where(sides == 0, flagged, sides), may_equal | (sides == 0)
        return cls(column, output, plain, sides, may_equal)

    def checked(self, numbers: np.ndarray) -> np.ndarray:
        """A count's limit becomes one that it can't equal, so `≤5` is `<6`."""
        if self.output.kind != "count":
            return numbers
        is_exact = self.sides == 0
        if (forbidden := (numbers < 0) | (is_exact & (numbers % 1 > 0))).any():
            raise InputError(f"{first_cell(self.column, forbidden)}, but a count is a whole number from 0 up")
        below = np.where(self.may_equal, np.floor(numbers) + 1, np.ceil(numbers))
        above = np.where(self.may_equal, np.ceil(numbers) - 1, np.floor(numbers))
        if (forbidden := (self.sides == BELOW) & (below == 0)).any():
            raise InputError(f"{first_cell(self.column, forbidden)}, but no count is below 0")
        return np.where(is_exact, numbers, np.where(self.sides == BELOW, below, above))


def sides_of(cells: Sequence[OutputCells], y: np.ndarray) -> np.ndarray | None:
    """As [rows, outputs], or None if nothing is censored."""
    if not any(each.sides.any() for each in cells):
        return None
    sides = np.where(np.isnan(y), 0, np.column_stack([each.sides for each in cells])).astype(np.int8)
    return sides if sides.any() else None


def check_exposure(column: pd.Series, exposure: np.ndarray, counts: np.ndarray) -> None:
    if (negative := exposure < 0).any():
        raise InputError(f"{first_cell(column, negative)}, but an exposure can't be negative")
    if (blank := np.isnan(exposure) & ~np.isnan(counts).all(1)).any():
        raise InputError(f"{first_cell(column, blank)}, but every count needs its exposure")
    if (impossible := (exposure == 0) & (counts > 0).any(1)).any():
        raise InputError(f"{first_cell(column, impossible)}, so the count there must be 0")
