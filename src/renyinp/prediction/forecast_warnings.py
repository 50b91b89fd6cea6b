"""Saying where the forecaster's answers can't be trusted."""

from collections.abc import Sequence

import numpy as np

from renyinp.errors import notify
from renyinp.forecasting.design import novelty
from renyinp.observations.observations import Observations
from renyinp.prediction.routes import Ahead, Forecasting

_BEYOND = 0.1
"""As a share of an input's range in a series' past."""
_STEADY = -0.9


def warn_of_forecasts(forecasting: Forecasting, observations: Observations, ahead: Sequence[Ahead]) -> None:
    for output in range(observations.y.shape[1]):
        _note_flat_histories(observations, ahead, output)
        if forecasting.assumes_a_floor(output):
            note_floor(
                observations, output, [each.rows[0] for each in ahead if _heads_below_0(observations, each, output)]
            )
    for at in range(observations.x.shape[1]):
        if at != observations.schema.along:
            _note_new_inputs(observations, ahead, at)


def note_floor(observations: Observations, output: int, rows: Sequence[int] | np.ndarray) -> None:
    if len(rows):
        series = observations.listed(observations.series[rows])
        where = f"{observations.schema.y[output]!r} has never been negative in {series}"
        notify(f"{where}, so its forecast stops at 0; if it can go lower, give --bounds : or a lower bound below 0")


def _heads_below_0(observations: Observations, ahead: Ahead, output: int) -> bool:
    """Whether it has fallen steadily, along a line that passes 0 before the last row to forecast."""
    times, y = observations.axis[ahead.timeline.rows], observations.y[ahead.timeline.rows, output]
    times, y = times[~np.isnan(y)] - times[-1], y[~np.isnan(y)]
    reach = observations.axis[ahead.rows].max() - observations.axis[ahead.timeline.rows[-1]]
    return bool(y.min() > 0 and y[-1] + (y[0] - y[-1]) / times[0] * reach < 0 and np.corrcoef(times, y)[0, 1] < _STEADY)


def _note_flat_histories(observations: Observations, ahead: Sequence[Ahead], output: int) -> None:
    values = ((each.rows[0], observations.y[each.timeline.rows, output]) for each in ahead)
    if flat := [row for row, y in values if np.nanmin(y) == np.nanmax(y)]:
        where = f"{observations.schema.y[output]!r} in {observations.listed(observations.series[flat])}"
        notify(f"don't trust {where}: with one distinct value, the spread is a guess from its size")


def _note_new_inputs(observations: Observations, ahead: Sequence[Ahead], at: int) -> None:
    new, is_category = [], bool(observations.schema.inputs[at].levels)
    for each in ahead:
        past, future = (
            values[~np.isnan(values)]
            for values in (observations.x[rows, at] for rows in (each.timeline.rows, each.rows))
        )
        if is_category or not len(past):
            is_new = ~np.isin(future, past)
        else:
            is_new = novelty(past[:, None], future[:, None]) > _BEYOND
        new += [each.rows[0]] * bool(is_new.any())
    if new:
        where, name = observations.listed(observations.series[new]), observations.schema.x[at]
        reason = f"{name!r} takes values there unlike any in its past, so their effect is a guess"
        notify(f"don't trust the forecasts of {where}: {reason}")
