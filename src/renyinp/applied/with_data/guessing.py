"""Whether `pretrained` takes a table with several inputs as series in time, or as the runs of an experiment."""

import numpy as np

from renyinp.applied.inputs.observations.axes import are_years
from renyinp.applied.inputs.observations.observations import Observations

_MOSTLY = 0.8


def runs_along_a_time(observations: Observations, asks_for_other_inputs: bool) -> bool:
    """Dates and years are times. Numbers that rise by 1 may as well be a factor, so what is asked decides.

    The model of series reads further inputs only ahead, and that of an experiment everywhere.
    """
    schema = observations.schema
    order = observations.order
    if schema.inputs[schema.along].kind in ("date", "duration"):
        return True
    steps = np.diff(observations.axis[order])[np.diff(observations.series[order]) == 0]
    if not len(steps) or steps.min() <= 0 or np.isclose(steps, np.median(steps), rtol=0.02).mean() < _MOSTLY:
        return False
    if are_years(observations.axis):
        return True
    if np.median(steps) != 1 or asks_for_other_inputs:
        return False

    last_known = np.fmax(observations.last_known, -np.inf)
    is_blank = np.isnan(observations.y).all(1)
    is_ahead = (observations.axis > last_known[observations.series])[is_blank]
    if len(is_ahead) and is_ahead.all():
        return True
    # A log of events is written in the order of time, and a design in any.
    as_given = np.argsort(observations.series, kind="stable")
    given_steps = np.diff(observations.axis[as_given])[np.diff(observations.series[as_given]) == 0]
    is_in_order = (given_steps > 0).all() or (given_steps < 0).all()
    return bool(is_in_order and (is_ahead.any() or not len(is_ahead) or len(observations.names) > 1))
