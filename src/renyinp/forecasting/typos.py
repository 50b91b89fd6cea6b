"""A value so far from all the others of its series that it is likelier a typo than news."""

import numpy as np

_RANGES, _LEAST_VALUES = 3, 12


def typos_in(y: np.ndarray) -> np.ndarray:
    """The places of one or two lone values that lie over three times the range of the rest beyond it.

    Two in a row are a shift of the level. A series that is mostly at its least, such as 0, is allowed any spike.

    >>> typos_in(np.array([5, 6, 7, 60, 6, 5, 4, 5, 6, 7, 6, 5.0])).tolist()
    [3]
    """
    places = np.flatnonzero(~np.isnan(y))
    order = y[places].argsort()
    values = y[places[order]]
    if len(values) >= _LEAST_VALUES and values[len(values) // 2] > values[0]:
        for low, high in ((0, 2), (2, 0), (1, 1), (0, 1), (1, 0)):
            rest = values[low : len(values) - high]
            gaps = [rest[0] - values[low - 1]] * bool(low) + [values[-high] - rest[-1]] * bool(high)
            if min(gaps) > _RANGES * (rest[-1] - rest[0]) > 0:
                wild = np.sort(np.append(order[:low], order[len(order) - high :]))
                return places[wild] if (np.diff(wild) > 1).all() else places[:0]
    return places[:0]
