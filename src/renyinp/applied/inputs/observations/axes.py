"""Which of a table's inputs its series run along."""

import numpy as np

from renyinp.applied.inputs.observations.lattice import TIMES_FOR_AN_OWN_STEP, lattice_of
from renyinp.applied.inputs.observations.steps import Times
from renyinp.training.data.schema import TableSchema


def are_years(values: np.ndarray) -> bool:
    return bool(values.min() > 1500 and values.max() < 2200)


def varies_within_series(x: np.ndarray, series: np.ndarray) -> np.ndarray:
    """For each input, whether any series has two different values of it."""
    varies = np.zeros(x.shape[1], bool)
    for at, column in enumerate(x.T):
        least, most = np.full((2, series.max(initial=0) + 1), np.nan)
        np.fmin.at(least, series, column)
        np.fmax.at(most, series, column)
        varies[at] = (most > least).any()
    return varies


def axis_of(x: np.ndarray, series: np.ndarray, schema: TableSchema, is_for_forecasts: bool) -> int:
    """The input that series run along: the first that varies in one and is no category, unless another is a time.

    Dates or years on a regular step are a time. For a model that forecasts, so are any dates or regular numbers.
    """
    ordered = [at for at, kind in enumerate(schema.inputs[: len(schema.x) - schema.has_exposure]) if not kind.levels]
    varies = varies_within_series(x, series)
    changing = [at for at in ordered if varies[at]]
    if len(changing) < 2:
        return next(iter(changing or ordered), 0)
    longest = x[series == np.bincount(series).argmax()]

    def likeness_to_time(at: int) -> tuple[bool, ...]:
        times = np.sort(longest[:, at])
        kind = schema.inputs[at].kind
        is_whole = len(times) >= TIMES_FOR_AN_OWN_STEP and not np.isnan(times).any()
        lattice = lattice_of(Times(times, times), kind) if is_whole else None
        is_dated = kind != "number" or (lattice is not None and are_years(times))
        if not is_for_forecasts:
            return (is_dated and lattice is not None,)
        return is_dated, lattice is not None, lattice is not None and lattice.step.length == 1

    return max(changing, key=likeness_to_time)
