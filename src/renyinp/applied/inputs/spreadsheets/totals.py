"""Telling rows and series of totals by their sums, whatever they are called.

Ordinary numbers can add up too: doses of 10, 20 and 30 do, and so does a dilution series, nearly.
So a sum counts only if chance can hardly explain it.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from renyinp.applied.inputs.spreadsheets.cells import distinct_cells, is_filled, matches, tidy_text
from renyinp.applied.inputs.spreadsheets.dates import looks_like_dates
from renyinp.applied.inputs.spreadsheets.numbers import LIKE_A_NUMBER, numbers_among

_MOST_CELLS = 500_000
"""A larger table came from a database and not from a spreadsheet, and searching it would take seconds."""
_FAR_BEYOND = 3
"""A sum stands out above this multiple of its largest part. The last of 10, 20, 30, 40 and 100 doesn't."""
_LEAST_ODDS = 35
"""The least odds against an accident. They are 25 for 10, 20, 30, 40, 100, and 39 for 40, 60, 80, 100, 280."""
_LEAST_PARTS = 3
_LARGEST_GAP = 0.005
"""The most that a sum may be off, as a share of it. Numbers that are rounded by more prove nothing."""
_SUMMED_SHARE = 0.9
"""The share of a series' values that must be sums. A few of its parts may have been corrected since."""
_FLOAT32_ERROR = 1e-6


def rows_of_totals(frame: pd.DataFrame, separator: str | None) -> list[int]:
    """The places of the rows that add up all the rows above them, those since the last total, or all those below."""
    levels = [frame.index.get_level_values(at).to_series() for at in range(frame.index.nlevels)]
    # A frame's index may hold a label or a date, but its plain numbers only count the rows.
    columns = [column for _, column in frame.items()] + [level for level in levels if level.dtype.kind in "OM"]
    columns = [column for column in columns if pd.api.types.infer_dtype(column) != "bytes"]
    if len(frame) < 3 or not 0 < len(frame) * len(columns) <= _MOST_CELLS:
        return []
    numbers = numbers_among(columns, separator)
    is_label, is_blank = np.transpose(list(map(_labels_and_blanks, columns)), (1, 2, 0))
    units = np.array([_last_digit(column) for column in numbers.T])
    parts = np.nan_to_num(numbers)
    above = parts.cumsum(0) - parts
    found: list[int] = []
    for row in sorted({0, len(frame) - 1, *np.flatnonzero(is_label.any(1)).tolist()}):
        start = found[-1] + 1 if found else 0
        blocks = [(1, len(frame))] if row == 0 else [(start, row), (0, row)]
        for first, last in blocks:
            sums = above[last - 1] + parts[last - 1] - above[first] - parts[found if first == 0 else []].sum(0)
            is_sum = np.abs(numbers[row] - sums) <= _rounding(numbers[row], units, last - first)
            if not is_sum.any():
                continue
            block = parts[np.setdiff1d(np.arange(first, last), found)]
            signs = int(is_label[row].any()) + int((is_label[row] | is_blank[row] | is_sum).all())
            if _is_no_accident(numbers[row], block, is_sum, units, signs):
                found.append(row)
                break
    return found


def _is_no_accident(cells: np.ndarray, parts: np.ndarray, is_sum: np.ndarray, units: np.ndarray, signs: int) -> bool:
    """Whether those of a row's `cells` that equal the sums of their columns' `parts` were meant to.

    The row needs two of three `signs`: a label, no ordinary cell, and a sum far beyond its parts.
    The odds against an accident are the number of values that a cell could have had, times how far out it is.
    """
    sizes = np.abs(cells)
    largest = np.abs(parts).max(0, initial=0)
    gaps = np.abs(cells - parts.sum(0))
    counts = (parts != 0).sum(0)
    is_telling = is_sum & (counts > 1) & (gaps < _LARGEST_GAP * sizes)
    # A row that is large all over, and a sum in few of its cells, is only a large row.
    if counts[is_telling].sum() < _LEAST_PARTS or (~is_sum & (sizes > largest)).sum() >= is_telling.sum():
        return False
    beyond = sizes[is_telling] / largest[is_telling]
    common_steps = units * np.gcd.reduce((parts / units).round().astype(np.int64))
    values = (sizes / np.maximum(common_steps, 2 * gaps).clip(units))[is_telling]
    # Each step of a dilution series is about the sum of the weaker ones, and twice the next.
    log_odds = np.log(values * beyond)[np.abs(beyond - 2) > 0.02].sum()
    return bool(signs + (beyond.max() > _FAR_BEYOND) >= 2 and log_odds >= np.log(_LEAST_ODDS))


def _labels_and_blanks(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Which cells are labels, and which blank. A label is a word among numbers, or a unique one, digits aside."""
    if column.dtype.kind != "O":
        return np.zeros(len(column), bool), column.isna().to_numpy()
    distinct, places = distinct_cells(column)
    text = tidy_text(distinct)
    is_word = is_filled(text) & ~matches(text, LIKE_A_NUMBER)
    is_word[is_word] = ~looks_like_dates(text[is_word])
    words = pd.factorize(text.str.replace("[0-9]", "", regex=True))[0][places]
    is_word, is_blank = is_word[places], ~is_filled(text)[places]
    is_rare = (np.bincount(words)[words] == 1) | (2 * is_word.sum() < (~is_blank).sum())
    return is_word & is_rare, is_blank


def series_of_totals(values: np.ndarray, series: np.ndarray, keys: Sequence[np.ndarray]) -> np.ndarray:
    """The series whose values are the sums of the other values with the same `keys`, such as the time."""
    together = pd.Series(values).groupby(list(keys))
    unit = _last_digit(values)
    gaps = np.abs(together.transform("sum").to_numpy() - 2 * values)
    is_sum = gaps <= _rounding(values, unit, together.transform("size").to_numpy())
    largest_parts = pd.Series(np.where(is_sum, 0, np.abs(values))).groupby(list(keys)).transform("max").to_numpy()
    found = []
    for number in np.flatnonzero(np.bincount(series, is_sum) > _SUMMED_SHARE * np.bincount(series)):
        rows = (series == number) & is_sum & (values != 0) & (largest_parts > 0)
        if rows.sum() < _LEAST_PARTS:
            continue
        totals, largest, gap = np.abs(values[rows]), largest_parts[rows], gaps[rows].max()
        # Series in fixed proportions, such as 1 to 2 to 3, add up at every time if they do at one.
        departs = np.abs(largest - totals * np.median(largest / totals)) > 2 * gap + _rounding(totals, unit, 1)
        is_far_beyond = (totals > _FAR_BEYOND * largest) & (totals > _LEAST_ODDS * max(unit, gap))
        if (departs | is_far_beyond).sum() >= _LEAST_PARTS:
            found.append(number)
    return np.array(found, int)


def _last_digit(values: np.ndarray) -> float:
    """The unit that some numbers were rounded to. It is at most 1, unless they have over 12 digits."""
    sizes = np.abs(values[np.isfinite(values)])
    finest = int(np.log10(sizes.max(initial=0) or 1)) - 12
    for unit in 10.0 ** np.arange(max(0, finest), finest - 1, -1):
        if np.allclose((sizes / unit).round() * unit, sizes, rtol=_FLOAT32_ERROR / 10, atol=0):
            break
    return float(unit)


def _rounding(totals: np.ndarray, unit: np.ndarray | float, parts: np.ndarray | int) -> np.ndarray:
    """How far rounding may move a sum: over three standard deviations. A spreadsheet adds more digits than it saves."""
    return unit * np.sqrt(parts) + _FLOAT32_ERROR * np.abs(totals)
