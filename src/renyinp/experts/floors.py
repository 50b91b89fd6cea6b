"""Saying where the floor at 0 is an assumption, and no finding."""

from collections.abc import Sequence

import numpy as np

from renyinp.errors import notify
from renyinp.observations.observations import Observations
from renyinp.observations.splits import Split

_STEADY = -0.9
_LEAST_VALUES = 3


def note_floor(observations: Observations, output: int, series: Sequence[int] | np.ndarray) -> None:
    if len(series):
        where = f"{observations.schema.y[output]!r} has never been negative in {observations.listed(np.array(series))}"
        notify(f"{where}, so its forecast stops at 0; if it can go lower, give --bounds : or a lower bound below 0")


def note_falling_series(observations: Observations, output: int, splits: Sequence[Split]) -> None:
    note_floor(observations, output, [each.series for each in splits if _heads_below_0(observations, each, output)])


def _heads_below_0(observations: Observations, split: Split, output: int) -> bool:
    """Whether it has fallen steadily, along a line that passes 0 before the last query."""
    rows = split.context[~np.isnan(observations.y[split.context, output])]
    times = observations.axis[rows]
    values = observations.y[rows, output]
    if len(rows) < _LEAST_VALUES or times[-1] <= times[0] or values.min() <= 0:
        return False
    slope = (values[-1] - values[0]) / (times[-1] - times[0])
    reach = observations.axis[split.query].max() - times[-1]
    return bool(reach > 0 and values[-1] + slope * reach < 0 and np.corrcoef(times, values)[0, 1] < _STEADY)
