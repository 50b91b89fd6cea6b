"""Scoring a model's forecasts of the past, beside forecasts that need no model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from statistics import NormalDist

import numpy as np
import pandas as pd

from renyinp.errors import InputError
from renyinp.experts.panel import Panel
from renyinp.experts.smoothing.questions import question_of
from renyinp.jobs.answers import Request
from renyinp.jobs.baselines import MODEL
from renyinp.jobs.naive import FOR_SERIES, Naive, scale_of
from renyinp.jobs.summaries import quantile_name, statistics_for, summarise
from renyinp.jobs.windows import Window
from renyinp.observations.observations import Observations
from renyinp.observations.screening import Screening, blanked
from renyinp.observations.timelines import can_forecast

DECILES = tuple(tenths / 10 for tenths in range(1, 10))
LEVELS = (0.05, *DECILES, 0.95)
SCORES = ["quantile_loss", "mase", "coverage_80", "coverage_90"]


@dataclass(frozen=True)
class Backtest:
    scores: pd.DataFrame
    """A row for each `output` and `method`."""
    by_lead: pd.DataFrame
    """The same for each `lead`."""
    by_series: pd.DataFrame
    """The same for each `series`."""
    forecasts: pd.DataFrame
    """Every forecast of the model, with its `window`, `lead`, `actual` value, mean, std and quantiles."""


def screened_forecasts(
    panel: Panel,
    observations: Observations,
    windows: Sequence[Window],
    screening: Screening,
    request: Request,
    naive: Naive = FOR_SERIES,
    warn: bool = False,
) -> pd.DataFrame:
    """A window's past is screened without its future. No forecast is scored against a typo."""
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
            parts.append(_forecasts(panel, screened, usable, request, naive, warn))
    if not parts:
        raise InputError("without the values that were left out, no series is long enough for a backtest")
    return pd.concat(parts).sort_values(["series", "window"], ascending=[True, False], kind="stable", ignore_index=True)


def _forecasts(
    panel: Panel, observations: Observations, windows: Sequence[Window], request: Request, naive: Naive, warn: bool
) -> pd.DataFrame:
    """A row for each method and hidden value, with the table's `row` and the series' `scale` at the origin."""
    rows = np.concatenate([each.split.query for each in windows])
    sizes = [len(each.leads) for each in windows]
    found = summarise(
        panel, observations, [each.split for each in windows], replace(request, statistics=statistics_for(LEVELS)), warn
    )
    places = np.sort(rows).searchsorted(rows)
    parts = []
    for output, name in enumerate(observations.schema.y):
        scales, baselines = _baselines(observations, windows, output, naive)
        shared = {
            "series": observations.series[rows],
            "row": rows,
            "output": name,
            "window": np.repeat([each.number for each in windows], sizes),
            "lead": np.concatenate([each.leads for each in windows]),
            "actual": observations.y[rows, output],
            "side": observations.sides_at(rows)[:, output],
            "scale": np.repeat(scales, sizes),
        }
        own = {statistic: values[places, output] for statistic, values in found.items()}
        for method, columns in ({MODEL: own} | baselines).items():
            parts.append(pd.DataFrame(shared | {"method": method} | columns).dropna(subset="actual"))
    return pd.concat(parts, ignore_index=True)


def scored(forecasts: pd.DataFrame, names: Sequence[str]) -> Backtest:
    """Each series counts once, and its errors are in units of its own scale. No quantile errs by passing a limit."""

    def error(level: float) -> pd.Series:
        errors = forecasts.actual - forecasts[quantile_name(level)]
        return errors.mask(forecasts.side * errors < 0, 0)

    pinball = sum(np.maximum(level * error(level), (level - 1) * error(level)) for level in DECILES) / len(DECILES)
    each = forecasts[["output", "method", "series", "lead"]].assign(
        series=np.array(names, object)[forecasts.series],
        quantile_loss=2 * pinball / forecasts.scale,
        mase=error(0.5).abs() / forecasts.scale,
        coverage_80=((error(0.1) >= 0) & (error(0.9) <= 0)).astype(float),
        coverage_90=((error(0.05) >= 0) & (error(0.95) <= 0)).astype(float),
    )
    by_series, by_lead = (
        each.groupby(["output", "method", key], sort=False)[SCORES].mean().reset_index() for key in ("series", "lead")
    )
    over_series = by_series.groupby(["output", "method"], sort=False)
    scores = over_series[SCORES].mean().assign(series=over_series.size()).reset_index()
    own = forecasts[forecasts.method == MODEL].drop(columns=["method", "scale", "side"])
    return Backtest(scores, by_lead.sort_values("lead", kind="stable", ignore_index=True), by_series, own)


def _baselines(
    observations: Observations, windows: Sequence[Window], output: int, naive: Naive
) -> tuple[list[float], dict[str, dict[str, np.ndarray]]]:
    scales, parts = [], {name: [] for name in naive}  # type: ignore[var-annotated]
    for window in windows:
        history, leads, *_ = question_of(observations, window.timeline, output, window.split.query)
        scales.append(scale_of(history))
        floor = np.full(len(leads), 0 if np.nanmin(history.y) >= 0 else -np.inf)
        for name, baseline in naive.items():
            parts[name].append((*baseline(history, leads.round().astype(int).clip(1)), floor))
    baselines = {}
    for name, own in parts.items():
        mean, std, floor = map(np.concatenate, zip(*own, strict=True))
        quantiles = {quantile_name(level): (mean + NormalDist().inv_cdf(level) * std).clip(floor) for level in LEVELS}
        baselines[name] = {"mean": mean, "std": std} | quantiles
    return scales, baselines
