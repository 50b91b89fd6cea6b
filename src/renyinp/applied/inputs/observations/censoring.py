"""Values that are only known to lie past a limit: cells such as `<50`, and rows that another column flags."""

import numpy as np
import pandas as pd

from renyinp.applied.inputs.observations.columns import level_labels
from renyinp.applied.inputs.spreadsheets.cells import MISSING, first_cell, matches
from renyinp.errors import InputError
from renyinp.training.data.links import ABOVE, BELOW

_MARK = r"\s*(?:[<>]=?|[≤≥])\s*"
_WITH_NO_LIMIT = r"\s*<?\s*(?i:[bl]?lo[dq]|bql|blq|bdl|n\.?d\.?|undetectable|not detected|traces?)\s*"
_FLAGS = {
    0: ("0", "no", "n", "false", "=", *MISSING),
    BELOW: ("1", "yes", "y", "true", "<", "left", "below"),
    ABOVE: ("2", ">", "right", "above"),
}
_SOLD_OUT = {0: _FLAGS[0], ABOVE: ("1", "yes", "y", "true", "x")}


def without_marks(column: pd.Series) -> tuple[pd.Series, np.ndarray, np.ndarray]:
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


def flagged_sides(column: pd.Series) -> np.ndarray:
    """1 is below the row's value and 2 is above it. −1 is refused, since programs disagree on its side."""
    allowed = "0 for an exact value, 1 or 'below' for one below its limit, or 2 or 'above' for one above it"
    return _sides(column, _FLAGS, allowed)


def sold_out_sides(column: pd.Series) -> np.ndarray:
    return _sides(column, _SOLD_OUT, "1 or 'yes' where the stock ran out, and otherwise 0, 'no' or blank")


def _sides(column: pd.Series, flags_by_side: dict[int, tuple[str, ...]], allowed: str) -> np.ndarray:
    codes, distinct = pd.factorize(column)
    by_flag = {flag: side for side, flags in flags_by_side.items() for flag in flags}
    sides = np.append(level_labels(pd.Series(distinct, dtype=object)).map(by_flag).astype(float), 0)[codes]
    if (unclear := np.isnan(sides)).any():
        raise InputError(f"{first_cell(column, unclear)}, but a flag must be {allowed}")
    return sides.astype(np.int8)
