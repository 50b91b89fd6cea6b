"""A backtest in which the model knows nothing of what came after an origin."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from renyinp.data.table import TableData
from renyinp.errors import InputError, notify
from renyinp.evaluation.backtest import forecasts_of
from renyinp.fitting.forecaster import tuned
from renyinp.fitting.glitches import without_glitches
from renyinp.forecasting.network import Forecaster
from renyinp.observations.observations import Observations
from renyinp.prediction.answers import Request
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
            model = tuned_before(model, shipped_forecaster(), observations, first_origin, on_progress)
        model = replace(model, details=model.details.replace(tuning=tuning.replace(start=None)))
    elif _has_seen(model, observations, first_origin):
        raise InputError(f"{_SEEN}; {_ADVICE}, or give fit --horizon")
    predictor = model.predictor
    routes = predictor.routes(observations, [window.split for window in windows])
    warn_about(predictor, observations, routes)
    return forecasts_of(predictor, observations, windows, routes, request)


def tuned_before(
    model: TrainedModel, start: Forecaster, observations: Observations, origin: float, on_progress: OnProgress | None
) -> TrainedModel:
    tuning = model.details.tuning
    assert tuning is not None
    earlier = without_glitches(until(observations, origin))
    return replace(model, forecaster=tuned(start, earlier, tuning.horizon, tuning.steps, tuning.seed, on_progress))


def until(observations: Observations, place: float) -> Observations:
    """With every output after that place on the axis blank."""
    return replace(observations, y=np.where(observations.axis[:, None] <= place, observations.y, np.nan))


def _has_seen(model: TrainedModel, observations: Observations, first_origin: float) -> bool:
    """Other series of the same dates share their shocks. On any other axis, only the same series give anything away."""
    data = model.run.data
    if not isinstance(data, TableData) or (end := data.x_range[data.along][1]) <= first_origin:
        return False
    if data.inputs[data.along].kind == "date" and data.align == "none":
        return True
    return bool(np.isin(until(observations, end).digests(), model.seen).any())
