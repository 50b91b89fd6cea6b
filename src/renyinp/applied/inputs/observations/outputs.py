"""From the cells of the outputs to numbers, each checked against its kind. A cell such as `<50` is censored."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from renyinp.applied.inputs.observations.columns import level_labels
from renyinp.applied.inputs.observations.levels import numbers_of_levels
from renyinp.applied.inputs.observations.unfinished import without_words
from renyinp.applied.inputs.spreadsheets.cells import MISSING, first_cell, matches
from renyinp.errors import InputError
from renyinp.training.data.links import ABOVE, BELOW
from renyinp.training.data.schema import Output

_MARK = r"\s*(?:[<>]=?|[≤≥])\s*"
_WITH_NO_LIMIT = r"\s*<?\s*(?i:[bl]?lo[dq]|bql|blq|bdl|n\.?d\.?|undetectable|not detected|traces?)\s*"
_FLAGS = {
    0: ("0", "no", "n", "false", "=", *MISSING),
    BELOW: ("1", "yes", "y", "true", "<", "left", "below"),
    ABOVE: ("2", ">", "right", "above"),
}
_SOLD_OUT = {0: _FLAGS[0], ABOVE: ("1", "yes", "y", "true", "x")}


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
        plain, sides, may_equal = _without_marks(without_words(column))
        if flags is not None:
            flagged = _sold_out_sides(flags) if output.flags_sell_outs else _flagged_sides(flags)
            if (opposed := sides * flagged < 0).any():
                raise InputError(f"{first_cell(column, opposed)}, but {flags.name!r} puts it on the other side")
            if (blank := (flagged != 0) & (column.isna() | column.isin([""])).to_numpy()).any():
                raise InputError(f"{first_cell(flags, blank)}, so {column.name!r} needs the limit there, not a blank")
            sides, may_equal = np.where(sides == 0, flagged, sides), may_equal | (sides == 0)
        return cls(column, output, plain, sides, may_equal)

    def checked(self, numbers: np.ndarray) -> np.ndarray:
        """The numbers, checked against the kind. A count's limit is made strict, so `≤5` becomes `<6`."""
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
    """The side of its limit on which each value lies, as [rows, outputs], or None if nothing is censored."""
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


def _without_marks(column: pd.Series) -> tuple[pd.Series, np.ndarray, np.ndarray]:
    """The column with plain limits, each cell's side, and whether the value may equal its limit, as in `≤5`."""
    sides = np.zeros(len(column), np.int8)
    may_equal = np.zeros(len(column), bool)
    if column.dtype.kind != "O":
        return column, sides, may_equal
    text = column.astype("string[pyarrow]").fillna("")
    if not text.str.contains("[<>≤≥a-zA-Z]").any():
        return column, sides, may_equal
    if (unlimited := matches(text, _WITH_NO_LIMIT)).any():
        raise InputError(f"{first_cell(column, unlimited)}, which has no number; write its limit, as in <50")
    text = text.str.replace("[\u00a0\u202f\u2009]", " ", regex=True)
    if not (marked := matches(text, _MARK + r"[-+−.,]*[0-9].*")).any():
        return column, sides, may_equal
    sides[marked] = np.where(text[marked].str.contains("[<≤]"), BELOW, ABOVE)
    may_equal[marked] = text[marked].str.contains("[=≤≥]")
    return (
        column.astype(object).where(~marked, text.str.replace(f"^{_MARK}", "", regex=True).astype(object)),
        sides,
        may_equal,
    )


def _flagged_sides(column: pd.Series) -> np.ndarray:
    """The side of its limit on which each value lies. The flag −1 is refused, since programs disagree on it."""
    allowed = "0 for an exact value, 1 or 'below' for one below its limit, or 2 or 'above' for one above it"
    return _sides(column, _FLAGS, allowed)


def _sold_out_sides(column: pd.Series) -> np.ndarray:
    return _sides(column, _SOLD_OUT, "1 or 'yes' where the stock ran out, and otherwise 0, 'no' or blank")


def _sides(column: pd.Series, flags_by_side: dict[int, tuple[str, ...]], allowed: str) -> np.ndarray:
    codes, distinct = pd.factorize(column)
    by_flag = {flag: side for side, flags in flags_by_side.items() for flag in flags}
    sides = np.append(level_labels(pd.Series(distinct, dtype=object)).map(by_flag).astype(float), 0)[codes]
    if (unclear := np.isnan(sides)).any():
        raise InputError(f"{first_cell(column, unclear)}, but a flag must be {allowed}")
    return sides.astype(np.int8)
