"""Words that stand in an output's cell for a run that has no result. They are missing values, and never zeros."""

import numpy as np
import pandas as pd

from renyinp.applied.inputs.spreadsheets.cells import tidy_text

FAILED = ("failed", "fail", "aborted", "crashed")
IN_PROGRESS = ("running", "pending", "in progress")
UNFINISHED = (*FAILED, *IN_PROGRESS)


def says(column: pd.Series, words: tuple[str, ...]) -> np.ndarray:
    if column.dtype.kind != "O":
        return np.zeros(len(column), bool)
    return tidy_text(column).isin(words).to_numpy(bool)


def without_words(column: pd.Series) -> pd.Series:
    is_a_word = says(column, UNFINISHED)
    return column.astype(object).mask(is_a_word, "") if is_a_word.any() else column
