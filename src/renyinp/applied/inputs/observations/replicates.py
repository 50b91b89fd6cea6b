"""Telling replicates, which are more evidence, from copies of a row, which are not."""

import numpy as np
import pandas as pd


def starts_a_run(rows: np.ndarray) -> np.ndarray:
    """Which of some sorted rows differ from the one before. One missing value equals another."""
    same = (rows[1:] == rows[:-1]) | (np.isnan(rows[1:]) & np.isnan(rows[:-1]))
    return np.append(True, ~same.all(1))[: len(rows)]


def counted_rows(series: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Which of some sorted rows count as evidence, and are no mere copies.

    A series shows that it has replicates by differing outputs at the same inputs. Then equal rows count too, up to
    as many as it usually has at one place. In any other series they count once, since a model would take 20 copies
    of a row as proof that there is no noise.

    >>> def count(y): return int(counted_rows(np.zeros(len(y)), np.zeros((len(y), 1)), np.array(y)[:, None]).sum())
    >>> count([0.0] * 9 + [1.0]), count([5.1] * 20)
    (10, 1)
    """
    new_place = starts_a_run(np.column_stack([series, x]))
    new_row = starts_a_run(np.column_stack([series, x, y]))
    if new_row.all():
        return new_row
    firsts = np.flatnonzero(new_row)
    copies = np.diff(firsts, append=len(x))
    owner = series[firsts]
    place = new_place.cumsum()[firsts]

    # A series that was pasted twice as a whole has an even number of every row.
    new_series = starts_a_run(owner[:, None])
    copies //= np.gcd.reduceat(copies, np.flatnonzero(new_series))[new_series.cumsum() - 1]

    places = pd.DataFrame({"series": owner, "copies": copies}).groupby(place)
    sizes = places.agg(series=("series", "first"), rows=("copies", "sum"), different=("copies", "size"))
    usual = sizes[sizes.different > 1].groupby("series").rows.quantile(0.5, interpolation="lower")
    allowed = np.minimum(copies, usual.reindex(owner, fill_value=1).to_numpy())

    run = new_row.cumsum() - 1
    return np.arange(len(x)) - firsts[run] < allowed[run]


def are_among(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Which rows equal one of the others. One missing value equals another."""
    groups = pd.DataFrame(np.vstack([rows, others])).groupby(list(range(rows.shape[1])), dropna=False).ngroup()
    return np.isin(groups[: len(rows)], groups[len(rows) :])


def means_by_setting(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The mean of `y` at each distinct row of `x`, since the best of some replicates was only lucky."""
    return pd.DataFrame(y).groupby(list(np.nan_to_num(x, nan=np.inf).T)).mean().to_numpy() if len(x) else y
