"""Whether a series' times lie on a regular step, and on which of its steps each lies."""

from typing import NamedTuple

import numpy as np

DAY, DAYS_A_YEAR = 86_400, 365.2425
MONTH = DAYS_A_YEAR / 12 * DAY
TOLERANCE = 0.12
"""In steps. It lets months have 28 to 31 days, and days 23 to 25 hours."""
_LONG = 200


class Lattice(NamedTuple):
    step: float
    places: np.ndarray
    """Of each time, counted in steps up to the last, which is 0."""


def lattice_of(times: np.ndarray, are_seconds: bool) -> Lattice | None:
    """None if the sorted times are irregular, repeat, or leave most steps empty.

    >>> lattice_of(np.array([1.0, 1.5, 2.0, 3.0]), False).places.tolist()
    [-4, -3, -2, 0]
    """
    gaps = np.diff(times)
    if not len(gaps) or gaps.min() <= 0:
        return None
    shortest = gaps[gaps < (1 + 2 * TOLERANCE) * gaps.min()]
    step = float(np.median(shortest) if are_seconds else shortest.mean())
    months = max(1, round(step / MONTH))
    # Four weeks would pass for a month, but their length never varies.
    if are_seconds and abs(step / MONTH - months) < TOLERANCE and (step % (7 * DAY) or np.ptp(shortest) > DAY / 2):
        step = months * MONTH
    counts = (gaps / step).round()
    filled = len(gaps) / counts.sum()
    if np.abs(gaps / step - counts).max() > TOLERANCE or filled < (
        0.1 if len(times) >= _LONG else 0.25 if are_seconds else 0.5
    ):
        return None
    return Lattice(step, np.append(-counts[::-1].cumsum()[::-1], 0).astype(np.int64))
