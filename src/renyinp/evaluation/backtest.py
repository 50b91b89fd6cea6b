"""Scoring a model's forecasts of the past, beside those of seasonal naive and a drift."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
import pandas as pd

from renyinp.evaluation.baselines import MODEL
from renyinp.evaluation.naive import DRIFT, SEASONAL_NAIVE, drift, scale_of, seasonal_naive
from renyinp.observations.observations import Observations
from renyinp.prediction.answers import Request
from renyinp.prediction.predictor import Predictor
from renyinp.prediction.questions import question_of
from renyinp.prediction.routes import Routes
from renyinp.prediction.summaries import quantile_name, statistics_for, summarise
from renyinp.prediction.windows import Window

DECILES = tuple(tenths / 10 for tenths in range(1, 10))
LEVELS = (0.05, *DECILES, 0.95)
SCORES = ["quantile_loss", "mase", "coverage_80", "coverage_90"]
_BASELINES = {SEASONAL_NAIVE: seasonal_naive, DRIFT: drift}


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


def forecasts_of(
    predictor: Predictor, observations: Observations, windows: Sequence[Window], routes: Routes, request: Request
) -> pd.DataFrame:
    """A row for each method and hidden value, with the table's `row` and the series' `scale` at the origin."""
    rows, sizes = np.concatenate([each.split.query for each in windows]), [len(each.leads) for each in windows]
    found = summarise(predictor, observations, routes, replace(request, statistics=statistics_for(LEVELS)))
    places, parts = np.sort(rows).searchsorted(rows), []
    for output, name in enumerate(observations.schema.y):
        scales, baselines = _baselines(observations, windows, output)
        shared = {
            "series": observations.series[rows],
            "row": rows,
            "output": name,
            "window": np.repeat([each.number for each in windows], sizes),
            "lead": np.concatenate([each.leads for each in windows]),
            "actual": observations.y[rows, output],
            "scale": np.repeat(scales, sizes),
        }
        own = {statistic: values[places, output] for statistic, values in found.items()}
        for method, columns in ({MODEL: own} | baselines).items():
            parts.append(pd.DataFrame(shared | {"method": method} | columns).dropna(subset="actual"))
    return pd.concat(parts, ignore_index=True)


def scored(forecasts: pd.DataFrame, names: Sequence[str]) -> Backtest:
    """Each series counts once, and its errors are in units of its own scale."""
    actual, levels = forecasts.actual.to_numpy()[:, None], np.array(DECILES)
    errors = actual - forecasts[[quantile_name(level) for level in DECILES]].to_numpy()
    each = forecasts[["output", "method", "series", "lead"]].assign(
        series=np.array(names, object)[forecasts.series],
        quantile_loss=2 * np.maximum(levels * errors, (levels - 1) * errors).mean(1) / forecasts.scale,
        mase=(forecasts.actual - forecasts["q0.5"]).abs() / forecasts.scale,
        coverage_80=forecasts.actual.between(forecasts["q0.1"], forecasts["q0.9"]).astype(float),
        coverage_90=forecasts.actual.between(forecasts["q0.05"], forecasts["q0.95"]).astype(float),
    )
    by_series, by_lead = (
        each.groupby(["output", "method", key], sort=False)[SCORES].mean().reset_index() for key in ("series", "lead")
    )
    over_series = by_series.groupby(["output", "method"], sort=False)
    scores = over_series[SCORES].mean().assign(series=over_series.size()).reset_index()
    own = forecasts[forecasts.method == MODEL].drop(columns=["method", "scale"])
    return Backtest(scores, by_lead.sort_values("lead", kind="stable", ignore_index=True), by_series, own)


def _baselines(
    observations: Observations, windows: Sequence[Window], output: int
) -> tuple[list[float], dict[str, dict[str, np.ndarray]]]:
    scales, parts = [], {name: [] for name in _BASELINES}  # type: ignore[var-annotated]
    for window in windows:
        history, leads, *_ = question_of(observations, window.timeline, output, window.split.query)
        scales.append(scale_of(history))
        floor = np.full(len(leads), 0 if np.nanmin(history.y) >= 0 else -np.inf)
        for name, baseline in _BASELINES.items():
            parts[name].append((*baseline(history, leads.round().astype(int).clip(1)), floor))
    baselines = {}
    for name, own in parts.items():
        mean, std, floor = map(np.concatenate, zip(*own, strict=True))
        quantiles = {quantile_name(level): (mean + NormalDist().inv_cdf(level) * std).clip(floor) for level in LEVELS}
        baselines[name] = {"mean": mean, "std": std} | quantiles
    return scales, baselines
