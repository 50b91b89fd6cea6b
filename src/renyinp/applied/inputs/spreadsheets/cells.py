"""The text of a column's cells, and pointing at one in a message."""

import re
import unicodedata

import numpy as np
import pandas as pd

MISSING = ["", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", "-", "–", "—", "?", ".", "\\n"]
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\ufeff\u00ad"))
_ESCAPE = r"^' ?([-+=@])"
"""The apostrophe that a result has before text that a spreadsheet would run."""


def tidy_name(name: object) -> str:
    """A name without what the eye can't see: stray or unusual spaces, and the two ways to encode an accent.

    An apostrophe that only keeps a spreadsheet from running the name is no part of it either.

    >>> tidy_name(" North\\u00a0 store\\u200b")
    'North store'
    >>> tidy_name("'+44 London")
    '+44 London'
    """
    return re.sub(_ESCAPE, r"\1", " ".join(unicodedata.normalize("NFC", str(name)).translate(_INVISIBLE).split()))


def column_key(name: object) -> str:
    """A column's name as it is compared, which is also without its letter case."""
    return tidy_name(name).casefold()


def tidy_text(column: pd.Series) -> pd.Series:
    """Each cell in lower case, with plain spaces and minus signs, and empty where its value is missing."""
    # Arrow's strings match patterns in the same way under every version of pandas, and quickly.
    text = column.astype("string[pyarrow]").fillna("")
    text = text.str.replace("[\u00a0\u202f\u2009]", " ", regex=True).str.strip().str.lower().str.replace("−", "-")
    return text.where(~text.isin(MISSING), "").str.replace(_ESCAPE, r"\1", regex=True)


def distinct_cells(column: pd.Series) -> tuple[pd.Series, np.ndarray | slice]:
    """The first cell with each text, so that it is parsed only once, and each cell's position among those."""
    if not isinstance(column.dtype, pd.StringDtype):
        return column, slice(None)
    places = pd.factorize(column, use_na_sentinel=False)[0]
    return column.iloc[np.flatnonzero(np.diff(np.maximum.accumulate(places), prepend=-1))], places


def matches(text: pd.Series, pattern: str) -> np.ndarray:
    """Which cells the pattern matches from their start to their end."""
    return text.str.fullmatch(f"(?:{pattern})").to_numpy(bool)


def is_filled(text: pd.Series) -> np.ndarray:
    return (text != "").to_numpy(bool)


def first_cell(column: pd.Series, among: np.ndarray) -> str:
    """Where the first of some cells stands, and what it holds."""
    at = int(np.argmax(among))
    return f"column {column.name!r} has {str(column.iloc[at])[:60]!r} in {row_name(column.index, at)}"


def row_name(labels: pd.Index, at: int) -> str:
    """A file's line number or a frame's row label, for a message."""
    return f"{'line' if labels.name == 'line' else 'row'} {labels[at]}"
