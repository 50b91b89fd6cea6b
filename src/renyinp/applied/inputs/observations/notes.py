"""Notes on a table's own rows, whichever model reads them."""

from collections.abc import Sequence

import numpy as np

from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import Split
from renyinp.errors import counted, notify


def note_missing_inputs(observations: Observations) -> None:
    # An exposure is never guessed.
    names = observations.schema.x[: len(observations.schema.x) - observations.schema.has_exposure]
    for name, gaps in zip(names, np.isnan(observations.x).T, strict=False):
        if gaps.any():
            where = f"{counted(int(gaps.sum()), 'row')} of {observations.listed(observations.series[gaps])}"
            notify(f"column {name!r} is missing in {where}, and is taken as unknown there")


def are_copies(observations: Observations) -> np.ndarray:
    """Which rows have an output, and only repeat another row."""
    copies = ~np.isnan(observations.y).all(1)
    copies[observations.known] = False
    return copies


def note_copies(observations: Observations) -> None:
    if (copies := are_copies(observations)).any():
        where = f"{counted(int(copies.sum()), 'row')} of {observations.listed(observations.series[copies])}"
        notify(f"left out {where}: an exact copy of another row counts once")


def note_flat_series(observations: Observations, splits: Sequence[Split]) -> None:
    """Note the series with one distinct value, for a model that scales each series by its known values."""
    for at, (name, output) in enumerate(zip(observations.schema.y, observations.schema.outputs, strict=True)):
        if not output.levels and (
            flat := [each.series for each in splits if _is_flat(observations.y[each.context, at])]
        ):
            where = observations.listed(np.array(flat))
            notify(f"don't trust {name!r} in {where}: with one distinct value, the spread is a guess from its size")


def _is_flat(values: np.ndarray) -> bool:
    return bool(np.fmin.reduce(values, initial=np.nan) == np.fmax.reduce(values, initial=np.nan))
