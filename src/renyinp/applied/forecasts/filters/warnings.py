"""Notes on inputs and holidays for which a forecast can't be trusted."""

from collections.abc import Sequence

import numpy as np

from renyinp.applied.forecasts.filters.design import novelty
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.jobs.expert import Claim
from renyinp.errors import notify

_BEYOND = 0.1
"""An input is new if it lies this share of its past range outside that range."""


def note_new_inputs(observations: Observations, claims: Sequence[Claim]) -> None:
    for at in range(observations.x.shape[1]):
        if at != observations.schema.along:
            _note_new_values(observations, claims, at)
    note_unknown_holidays(observations, claims)


def note_unknown_holidays(observations: Observations, claims: Sequence[Claim]) -> None:
    if (holidays := observations.holidays) and claims:
        rows = np.concatenate([part for split, _ in claims for part in (split.context[:1], split.query)])
        years = 1970 + observations.times(rows).local.astype("datetime64[s]").astype("datetime64[Y]").astype(int)
        first, last = holidays.calendar.years
        if years.min() < first or years.max() > last:
            known = f"the holidays of {holidays.place} are known in full only from {first} to {last}"
            notify(f"{known}, so one in another year may be taken for an ordinary day")


def _note_new_values(observations: Observations, claims: Sequence[Claim], at: int) -> None:
    is_category = bool(observations.schema.inputs[at].levels)
    series = []
    for split, timeline in claims:
        past, asked = (observations.x[rows, at] for rows in (timeline.rows, split.query))
        past = past[~np.isnan(past)]
        asked = asked[~np.isnan(asked)]
        if is_category or not len(past):
            is_new = ~np.isin(asked, past)
        else:
            is_new = novelty(past[:, None], asked[:, None]) > _BEYOND
        if is_new.any():
            series.append(split.series)
    if series:
        reason = f"{observations.schema.x[at]!r} takes values there unlike any in its past, so their effect is a guess"
        notify(f"don't trust the forecasts of {observations.listed(np.array(series))}: {reason}")
