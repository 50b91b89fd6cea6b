"""A user's table as test tasks for a model that was fitted to one like it."""

import numpy as np

from renyinp.applied.fitting.folds import source_of
from renyinp.applied.inputs.observations.frames import Table
from renyinp.applied.models import TrainedModel
from renyinp.applied.models.tables import read_table_for
from renyinp.errors import InputError, notify
from renyinp.training.data import TaskSource
from renyinp.training.data.table import TableData


def tasks_of_table(model: TrainedModel, own: TableData, data: Table) -> TaskSource:
    """Random gaps and forecasts in the table's series. `own` describes the table that the model was fitted to."""
    observations = read_table_for(model, data).observations
    if not len(observations.usable_series):
        raise InputError("the table has no series with two or more known rows")
    if observations.fingerprint() == own.fingerprint:
        notify("the model was fitted to this very table, so it will look too good")
    if np.isnan(observations.x[observations.usable_rows]).any():
        raise InputError("evaluate and plot need every input; for a table with gaps, use score or predict --plot")
    if observations.sides is not None and not own.links:
        raise InputError("this model was fitted to no censored value, so for a table with some, use score")
    return source_of(observations, observations.usable_series, own, observations.x)
