"""Point masses, or many equal values, at one end of an output's range: dry days, a full score, or a detection limit."""

from collections.abc import Sequence

import numpy as np

from renyinp.applied.inputs.observations.observations import Observations
from renyinp.errors import notify
from renyinp.training.data.units import Bounds

_LEAST_SHARE = 0.1
_TIMES_THE_NEXT = 4
_LEAST_DISTINCT = 8


def point_masses_in(observations: Observations) -> list[Bounds]:
    """For each output, the value of any point mass at its low end and at its high end.

    As exact values, they would teach the model that this output often has no noise. So each is read as a bound.
    """
    rows = observations.usable_rows
    axis = observations.axis[rows]
    found: list[Bounds] = []
    schema = observations.schema
    for name, output, values in zip(schema.y, schema.outputs, observations.y[rows].T, strict=True):
        low, high = (_point_mass(values, axis, end) if output.is_plain else None for end in (0, -1))
        for value, side in ((low, "below"), (high, "above")):
            if value is not None:
                share = (values == value).sum() / np.isfinite(values).sum()
                finding = f"{name!r} is {value:g} in {share:.0%} of its rows, so it is taken never to go {side} that"
                notify(f"{finding}; if that stands for a detection limit, write the limit, as in <0.5")
        found.append((low, high))
    return found


def at_point_masses(bounds: Sequence[Bounds], masses: Sequence[Bounds]) -> list[Bounds]:
    """The bounds, with a point mass in place of each end that has one."""
    return [
        (given[0] if low is None else low, given[1] if high is None else high)
        for given, (low, high) in zip(bounds or [(None, None)] * len(masses), masses, strict=True)
    ]


def _point_mass(values: np.ndarray, axis: np.ndarray, end: int) -> float | None:
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) < _LEAST_DISTINCT:
        return None
    stands_out = counts[end] >= max(_LEAST_SHARE * counts.sum(), _TIMES_THE_NEXT * counts[1:-1].max())
    # An index that starts at 100 in every series may yet fall below that.
    is_at_several_places = np.ptp(axis[values == distinct[end]]) > 0
    return float(distinct[end]) if stands_out and is_at_several_places else None
