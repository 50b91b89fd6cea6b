"""Saying where the forecaster's answers can't be trusted."""

from collections.abc import Sequence

import numpy as np

from renyinp.errors import counted, notify
from renyinp.observations.observations import Observations
from renyinp.prediction.questions import typo_rows
from renyinp.prediction.routes import Ahead


def warn_of_forecasts(observations: Observations, ahead: Sequence[Ahead]) -> None:
    for output in range(observations.y.shape[1]):
        _note_typos(observations, ahead, output)
        _note_flat_histories(observations, ahead, output)
    for at in range(observations.x.shape[1]):
        if at != observations.schema.along:
            _note_new_inputs(observations, ahead, at)


def _note_typos(observations: Observations, ahead: Sequence[Ahead], output: int) -> None:
    is_typo = np.zeros(len(observations.y), bool)
    for each in ahead:
        is_typo[typo_rows(observations, each.timeline.rows, output)] = True
    if is_typo.any():
        where = observations.listed(observations.series[is_typo])
        found = f"{counted(int(is_typo.sum()), 'value')} far from all others in {where}"
        first = observations.first_output(output, is_typo)
        notify(f"the forecast ignores {found}, so don't trust it if that is no typo: {first}")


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
            is_new = np.abs(future - (past.max() + past.min()) / 2) > np.ptp(past)
        new += [each.rows[0]] * bool(is_new.any())
    if new:
        where, name = observations.listed(observations.series[new]), observations.schema.x[at]
        reason = f"{name!r} takes values there unlike any in its past, so their effect is unknown"
        notify(f"don't trust the forecasts of {where}: {reason}")
