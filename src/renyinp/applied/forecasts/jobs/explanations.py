"""A forecast as a sum of its level, its season, the holidays and each input. Any expert's can be split so."""

from dataclasses import replace

import numpy as np
import pandas as pd

from renyinp.applied.forecasts.filters.forecasts import MAX_LEAD
from renyinp.applied.forecasts.filters.questions import history_of
from renyinp.applied.inputs.observations.axes import varies_within_series
from renyinp.applied.inputs.observations.new_rows import NewRows, rows_at
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import at_new_rows
from renyinp.applied.inputs.observations.timelines import can_forecast, timeline_of
from renyinp.applied.inputs.observations.timetable import Timetable
from renyinp.applied.jobs.answers import Request
from renyinp.applied.jobs.columns import MEAN, ResultColumn
from renyinp.applied.jobs.panel import Panel
from renyinp.applied.jobs.summaries import Summaries, summarise

LEVEL = "level"
_SEASON = "season"
_HOLIDAYS = "holidays"
_OFTEN = 0.05


def part_columns(observations: Observations) -> list[ResultColumn]:
    schema = observations.schema
    titles = {LEVEL: LEVEL, _SEASON: _SEASON} | ({_HOLIDAYS: _HOLIDAYS} if observations.holidays else {})
    titles |= {f"from_{schema.x[at]}": schema.x[at] for at in _changing_inputs(observations)}
    return [ResultColumn(at, name, name, title, MEAN) for at in range(len(schema.y)) for name, title in titles.items()]


def parts_of(panel: Panel, timetable: Timetable, new: NewRows, mean: np.ndarray, request: Request) -> Summaries:
    """Parts that add up to the `mean` of the `new` rows. Each is what is lost by making it usual, the last first."""
    observations = timetable.observations
    request = replace(request, statistics={"mean": request.statistics["mean"]}, on_progress=None).with_paths(0)

    def means_at(known: Observations, rows: NewRows) -> np.ndarray:
        return summarise(panel, *at_new_rows(known, rows), request)["mean"]

    parts = {}
    usual = _usual_inputs(observations)
    changing = _changing_inputs(observations.with_rows(new.series, new.x))
    x = new.x.copy()
    for at in reversed(changing):
        x[:, at] = usual[new.series, at]
        without = means_at(observations, new._replace(x=x.copy()))
        parts[f"from_{observations.schema.x[at]}"] = mean - without
        mean = without

    # A whole season beyond the horizon shows what the season adds within it.
    seasons = _longest_seasons(timetable)
    horizons = np.bincount(new.series, minlength=len(seasons))
    counts = (horizons + np.minimum(seasons, MAX_LEAD - horizons)) * (horizons > 0)
    places = [
        timetable.after_origin(at, np.arange(1, count + 1)) if count else x[:0, 0] for at, count in enumerate(counts)
    ]
    further = rows_at(observations, places, timetable.slack)
    further.x[:, changing] = usual[further.series][:, changing]
    if observations.holidays:
        observations = replace(observations, holidays=replace(observations.holidays, in_blank_rows=False))
    by_series = np.split(means_at(observations, further), counts.cumsum()[:-1])
    ordinary = np.vstack([own[:horizon] for own, horizon in zip(by_series, horizons, strict=True)])
    level = np.vstack([_level(own, horizon) for own, horizon in zip(by_series, horizons, strict=True)])
    if observations.holidays:
        return parts | {LEVEL: level, _SEASON: ordinary - level, _HOLIDAYS: mean - ordinary}
    return parts | {LEVEL: level, _SEASON: mean - level}


def _level(means: np.ndarray, horizon: int) -> np.ndarray:
    """The mean over the season from each step on, less what the trend adds to that.

    >>> _level(np.array([[11.0], [10], [13], [12], [15]]), 3).ravel().tolist()
    [10.0, 11.0, 12.0]
    """
    if (season := len(means) - horizon) <= 1:
        return means[:horizon]
    sums = np.vstack([0 * means[:1], means.cumsum(0)])
    slope = (means[season:] - means[:horizon]) / season
    return (sums[season:-1] - sums[:horizon]) / season - slope * (season - 1) / 2


def _changing_inputs(observations: Observations) -> list[int]:
    varying = np.flatnonzero(varies_within_series(observations.x, observations.series)).tolist()
    return [at for at in varying if at != observations.schema.along]


def _usual_inputs(observations: Observations) -> np.ndarray:
    """Each series' usual inputs: a number's median, or 0 if it is often that, and a category's commonest level."""
    # A series with no past has only its blank rows to go by.
    rows = np.append(observations.known, np.flatnonzero(observations.known_counts[observations.series] == 0))
    inputs = pd.DataFrame(observations.x[rows])
    series = observations.series[rows]
    past = inputs.groupby(series)
    usual = past.median().mask(inputs.eq(0).groupby(series).mean() > _OFTEN, 0)
    for at, kind in enumerate(observations.schema.inputs):
        if kind.levels:
            usual[at] = past[at].agg(lambda levels: levels.mode().min())
    return usual.to_numpy()


def _longest_seasons(timetable: Timetable) -> np.ndarray:
    """Each series' longest season, in steps. A year of days is taken as whole weeks."""
    observations = timetable.observations
    seasons = np.ones(len(observations.names), int)
    for series, rows in enumerate(timetable.known):
        timeline = timeline_of(observations, rows) if len(rows) else None
        if (
            timeline
            and can_forecast(observations, timeline)
            and (periods := history_of(observations, timeline, 0).periods)
        ):
            seasons[series] = round(round(periods[-1] / periods[0]) * periods[0])
    return seasons
