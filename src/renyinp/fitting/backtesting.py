"""A backtest in which the model knows nothing of what came after an origin."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from operator import attrgetter

import numpy as np
import pandas as pd

from renyinp.data.table import TableData
from renyinp.errors import InputError, notify
from renyinp.evaluation.backtest import forecasts_of
from renyinp.fitting.forecaster import tuned
from renyinp.forecasting.network import Forecaster
from renyinp.observations.horizon import known_until
from renyinp.observations.observations import Observations
from renyinp.observations.screening import Screening, blanked, note_typos
from renyinp.prediction.answers import Request
from renyinp.prediction.predictor import Predictor
from renyinp.prediction.questions import can_forecast
from renyinp.prediction.warnings import warn_about
from renyinp.prediction.windows import Window
from renyinp.trained import TrainedModel
from renyinp.trained.files import shipped_forecaster
from renyinp.training.loop import OnProgress

_SEEN = "the model was fitted to rows that the backtest hides"
_ADVICE = "fit it to the rows before the first window"


def honest_forecasts(
    model: TrainedModel,
    observations: Observations,
    windows: Sequence[Window],
    screening: Screening,
    request: Request,
    on_progress: OnProgress | None,
) -> pd.DataFrame:
    """A forecaster that has seen the windows is tuned again without them. Any other such model is refused."""
    first_origin, tuning = min(window.origin for window in windows), model.details.tuning
    if tuning is not None:
        if tuning.end > first_origin:
            if tuning.after:
                raise InputError(f"{_SEEN}, and went on from another fit, so it can't be fitted again; {_ADVICE}")
            notify(f"{_SEEN}, so it is fitted again to the rows before them")
            model = tuned_before(model, shipped_forecaster(), observations, first_origin, screening, on_progress)
        model = replace(model, details=model.details.replace(tuning=tuning.replace(start=None)))
    elif _has_seen(model, observations, first_origin):
        raise InputError(f"{_SEEN}; {_ADVICE}, or give fit --horizon")
    return screened_forecasts(model.predictor, observations, windows, screening, request, warn=True)


def screened_forecasts(
    predictor: Predictor,
    observations: Observations,
    windows: Sequence[Window],
    screening: Screening,
    request: Request,
    warn: bool = False,
) -> pd.DataFrame:
    """A window's past is screened without its future. No forecast is scored against a typo."""
    observations = screening.without_codes_in_inputs(observations)
    in_all = screening.typos(observations)
    # Nearly always a window's typos are just the table's, and all such windows are forecast together.
    groups: list[tuple[np.ndarray, list[Window]]] = [(in_all, [])]
    for _, members in groupby(sorted(windows, key=attrgetter("number")), attrgetter("number")):
        together, is_past = list(members), np.zeros((len(in_all), 1), bool)
        is_past[np.concatenate([window.split.context for window in together])] = True
        is_typo = np.where(is_past, screening.typos(blanked(observations, ~is_past)), in_all)
        if (is_typo == in_all).all():
            groups[0][1].extend(together)
        else:
            groups.append((is_typo, together))
    note_typos(observations, np.any([is_typo for is_typo, _ in groups], 0))

    parts = []
    for is_typo, together in groups:
        screened = blanked(observations, is_typo)
        if usable := [window for window in together if can_forecast(screened, window.timeline)]:
            routes = predictor.routes(screened, [window.split for window in usable])
            if warn:
                warn_about(predictor, screened, routes)
            parts.append(forecasts_of(predictor, screened, usable, routes, request))
    if not parts:
        raise InputError("without the values that were left out, no series is long enough for a backtest")
    return pd.concat(parts).sort_values(["series", "window"], ascending=[True, False], kind="stable", ignore_index=True)


def tuned_before(
    model: TrainedModel,
    start: Forecaster,
    observations: Observations,
    origin: float,
    screening: Screening,
    on_progress: OnProgress | None,
) -> TrainedModel:
    tuning = model.details.tuning
    assert tuning is not None
    earlier = screening.screened(known_until(observations, origin))
    return replace(model, forecaster=tuned(start, earlier, tuning.horizon, tuning.steps, tuning.seed, on_progress))


def _has_seen(model: TrainedModel, observations: Observations, first_origin: float) -> bool:
    """Other series of the same dates share their shocks. On any other axis, only the same series give anything away."""
    data = model.run.data
    if not isinstance(data, TableData) or (end := data.x_range[data.along][1]) <= first_origin:
        return False
    if data.inputs[data.along].kind == "date" and data.align == "none":
        return True
    return bool(np.isin(known_until(observations, end).digests(), model.seen).any())
