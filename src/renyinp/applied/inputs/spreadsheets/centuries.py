"""The century of a year that has only two digits."""

import numpy as np

_PIVOT = 69
"""By the custom of C's strptime, two digits are a year from 1969 to 2068."""
_CLEAR_GAP = 20


def full_years(years: np.ndarray, near: int | None) -> np.ndarray | None:
    """Years that lie together, around the year `near` if there is one. None if they could be cut anywhere.

    >>> [full_years(np.array(years), None).tolist() for years in ([68, 69], [99, 0], [20, 24])]
    [[1968, 1969], [1999, 2000], [2020, 2024]]
    """
    first = _first_year(np.unique(years)) if near is None else near - 50
    return None if first is None else first + (years - first) % 100


def _first_year(years: np.ndarray) -> int | None:
    """The custom holds unless it would tear a run of years apart. Then the century starts after their widest gap."""
    before = years[years < _PIVOT]
    after = years[years >= _PIVOT]
    if not len(before) or not len(after) or after.min() - before.max() >= _CLEAR_GAP:
        return 1900 + _PIVOT
    gaps = (years - np.roll(years, 1)) % 100
    second, widest = np.sort(gaps)[-2:]
    return 1900 + int(years[gaps.argmax()]) if widest >= max(_CLEAR_GAP / 2, 2 * second) else None
