"""A model that knows nothing of what came after an origin, as a backtest needs."""

from dataclasses import replace

import numpy as np

from renyinp.data.table import TableData
from renyinp.errors import InputError, notify
from renyinp.experts.smoothing.network import Forecaster
from renyinp.fitting.forecaster import tuned
from renyinp.observations.horizon import known_until
from renyinp.observations.observations import Observations
from renyinp.observations.screening import Screening
from renyinp.trained import TrainedModel
from renyinp.trained.files import shipped_forecaster
from renyinp.training.loop import OnProgress

SEEN = "the model was fitted to rows that the backtest hides"
_ADVICE = "fit it to the rows before the first window"


def blind_after(
    model: TrainedModel, observations: Observations, origin: float, screening: Screening, on_progress: OnProgress | None
) -> TrainedModel:
    """A forecaster that has seen what follows the origin is tuned again without it. Any other such model is refused."""
    tuning = model.details.tuning
    if tuning is None:
        if _has_seen(model, observations, origin):
            raise InputError(f"{SEEN}; {_ADVICE}, or give fit --horizon")
        return model
    if tuning.end > origin:
        if tuning.after:
            raise InputError(f"{SEEN}, and went on from another fit, so it can't be fitted again; {_ADVICE}")
        notify(f"{SEEN}, so it is fitted again to the rows before them")
        model = tuned_before(model, shipped_forecaster(), observations, origin, screening, on_progress)
    return replace(model, details=model.details.replace(tuning=tuning.replace(start=None)))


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
