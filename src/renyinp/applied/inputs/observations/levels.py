"""From the cells of an output with levels to the numbers that stand for them, and back."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from renyinp.applied.inputs.observations.columns import level_labels
from renyinp.applied.inputs.spreadsheets.cells import MISSING, first_cell
from renyinp.errors import InputError
from renyinp.training.data.schema import Output

NO = ("0", "0,0", "0.00", "0,00", "no", "n", "false", "negative", "neg", "absent", "normal")
YES = ("1", "1,0", "1.00", "1,00", "yes", "y", "true", "positive", "pos", "present", "abnormal")


def is_blank_level(labels: pd.Series, levels: Iterable[str]) -> pd.Series:
    """Which labels are missing values, as `NA` is. `none` is a level, unless the `levels` are yes and no."""
    return labels.isin(MISSING) & ((labels != "none") | (set(levels) <= {*NO, *YES, *MISSING}))


def numbers_of_levels(column: pd.Series, output: Output) -> np.ndarray:
    """The number of each cell's level, or NaN for a blank. Any spelling of yes and no will do."""
    known = level_labels(pd.Series(output.levels, dtype=object)).tolist()
    codes, distinct = pd.factorize(column)
    labels = level_labels(pd.Series(distinct, dtype=object))
    by_label = dict(zip(known, output.numbers, strict=True))
    if output.kind == "binary":
        for words in (NO, YES):
            if len(own := [label for label in known if label in words]) == 1:
                by_label |= dict.fromkeys(words, by_label[own[0]])
    numbers = labels.map(by_label).astype(float)
    if output.values:
        as_numbers = pd.to_numeric(labels.str.replace(",", "."), errors="coerce").astype(float)
        numbers = numbers.fillna(as_numbers.map(dict(zip(output.values, output.numbers, strict=True))))
    is_forbidden = np.append(numbers.isna() & ~is_blank_level(labels, known), False)[codes]
    if is_forbidden.any():
        levels = ", ".join(repr(level[:40]) for level in output.levels)
        cause = f"{first_cell(column, is_forbidden)}, but it is {output.kind}, with the levels {levels}"
        raise InputError(f"{cause}; correct the cell, or list every level in the --kind of fit")
    return np.append(numbers, np.nan)[codes]


def as_given(numbers: np.ndarray, output: Output, by_name: bool = False) -> ArrayLike:
    """Values that the output can take, in its own terms: whole numbers where they are, and levels by name.

    Yes and no are 1 and 0, whose mean is their probability, unless they are asked for `by_name`.
    """
    if not output.is_numeric or (by_name and output.kind == "binary"):
        places = np.where(np.isnan(numbers), -1, np.searchsorted(output.numbers, numbers))
        return pd.Categorical.from_codes(places, pd.Index(output.levels), ordered=output.kind == "ordinal")
    are_whole = output.kind != "real" and (numbers % 1 == 0).all() and np.abs(numbers).max(initial=0) < 2**53
    return numbers.astype(np.int64) if are_whole else numbers
