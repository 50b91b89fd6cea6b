"""A model's forecasts of the past, beside forecasts that need no model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby
from operator import attrgetter

import numpy as np
import pandas as pd

from renyinp.applied.forecasts.filters.forecasts import Question
from renyinp.applied.forecasts.filters.questions import question_of
from renyinp.applied.forecasts.jobs.forecast_scores import LEVELS
from renyinp.applied.forecasts.jobs.naive import FOR_SERIES, Naive, NaiveMethod, scale_of, suited
from renyinp.applied.forecasts.jobs.windows import Window
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.screening import Screening, blanked
from renyinp.applied.inputs.observations.timelines import can_forecast
from renyinp.applied.jobs.answers import Request
from renyinp.applied.jobs.baselines import MODEL
from renyinp.applied.jobs.floors import is_an_amount
from renyinp.applied.jobs.panel import Panel
from renyinp.applied.jobs.summaries import Summaries, quantile_name, statistics_for, summarise
from renyinp.errors import InputError


def screened_forecasts(
    panel: Panel,
    observations: Observations,
    windows: Sequence[Window],
    screening: Screening,
    request: Request,
    naive: Naive = FOR_SERIES,
    warn: bool = False,
) -> pd.DataFrame:
    """A model's forecasts of some windows, and those of the baselines."""

    def forecast(screened: Observations, usable: Sequence[Window]) -> Summaries:
        splits = [window.split for window in usable]
        found = summarise(panel, screened, splits, replace(request, statistics=statistics_for(LEVELS)), warn)
        rows = np.concatenate([split.query for split in splits])
        return {statistic: values[np.sort(rows).searchsorted(rows)] for statistic, values in found.items()}

    return beside_the_baselines(forecast, observations, windows, screening, naive, LEVELS)


def beside_the_baselines(
    forecast: Callable[[Observations, Sequence[Window]], Summaries],
    observations: Observations,
    windows: Sequence[Window],
    screening: Screening,
    naive: Naive,
    levels: Sequence[float],
) -> pd.DataFrame:
    """Every method's forecasts. A window's past is screened without its future, and no typo is scored against.

    `forecast` answers for the rows of some windows, in their order.
    """
    observations = screening.without_codes_in_inputs(observations)
    in_all = screening.typos(observations)
    # Nearly always a window's typos are just the table's, and all such windows are forecast together.
    groups: list[tuple[np.ndarray, list[Window]]] = [(in_all, [])]
    for _, members in groupby(sorted(windows, key=attrgetter("number")), attrgetter("number")):
        together = list(members)
        is_past = np.zeros((len(in_all), 1), bool)
        is_past[np.concatenate([window.split.context for window in together])] = True
        is_typo = np.where(is_past, screening.typos(blanked(observations, ~is_past)), in_all)
        if (is_typo == in_all).all():
            groups[0][1].extend(together)
        else:
            groups.append((is_typo, together))
    screening.note(observations, np.any([is_typo for is_typo, _ in groups], 0))

    parts = []
    for is_typo, together in groups:
        screened = blanked(observations, is_typo)
        if usable := [window for window in together if can_forecast(screened, window.timeline)]:
            parts.append(_by_method(screened, usable, forecast(screened, usable), naive, levels))
    if not parts:
        raise InputError("without the values that were left out, no series is long enough for a backtest")
    return pd.concat(parts).sort_values(["series", "window"], ascending=[True, False], kind="stable", ignore_index=True)


def _by_method(
    observations: Observations, windows: Sequence[Window], found: Summaries, naive: Naive, levels: Sequence[float]
) -> pd.DataFrame:
    """A row for each method and hidden value, with the table's `row` and the series' `scale` at the origin."""
    rows = np.concatenate([each.split.query for each in windows])
    sizes = [len(each.leads) for each in windows]
    parts = []
    for output, (name, kind) in enumerate(zip(observations.schema.y, observations.schema.outputs, strict=True)):
        questions = [question_of(observations, each.timeline, output, each.split.query) for each in windows]
        questions = [each._replace(leads=each.leads.round().astype(int).clip(1)) for each in questions]
        shared = {
            "series": observations.series[rows],
            "row": rows,
            "output": name,
            "has_levels": bool(kind.levels),
            "window": np.repeat([each.number for each in windows], sizes),
            "lead": np.concatenate([each.leads for each in windows]),
            "actual": observations.y[rows, output],
            "side": observations.sides_at(rows)[:, output],
            "scale": np.repeat([scale_of(each.history) for each in questions], sizes),
        }
        methods = {MODEL: {statistic: values[:, output] for statistic, values in found.items()}}
        for method, baseline in suited(naive, questions, bool(kind.levels)).items():
            methods[method] = _summaries(baseline, questions, levels)
        for method, columns in methods.items():
            parts.append(pd.DataFrame(shared | {"method": method} | columns).dropna(subset="actual"))
    return pd.concat(parts, ignore_index=True)


def _summaries(baseline: NaiveMethod, questions: Sequence[Question], levels: Sequence[float]) -> Summaries:
    """A baseline's statistics. Like the model, it keeps a series that has never been negative from going below 0."""
    forecasts = [baseline(question) for question in questions]
    floors = [0 if is_an_amount(np.nanmin(question.history.y)) else -np.inf for question in questions]
    quantiles = np.hstack(
        [each.quantiles(np.array(levels)).clip(floor) for each, floor in zip(forecasts, floors, strict=True)]
    )
    means = np.concatenate([each.mean.clip(floor) for each, floor in zip(forecasts, floors, strict=True)])
    moments = {"mean": means, "std": np.concatenate([each.std for each in forecasts])}
    return moments | dict(zip(map(quantile_name, levels), quantiles, strict=True))
