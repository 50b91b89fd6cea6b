"""Reading a user's data for a model, as series or as fields."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike

import numpy as np

from renyinp.applied import refusals
from renyinp.applied.inputs.grids.covariates import Covariates
from renyinp.applied.inputs.grids.netcdf import is_gridded
from renyinp.applied.inputs.grids.opening import open_for, open_new
from renyinp.applied.inputs.observations.axes import are_years
from renyinp.applied.inputs.observations.declarations import Declared
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.tables import named_columns, read_new_table
from renyinp.applied.models import TrainedModel
from renyinp.applied.models.base import Model
from renyinp.applied.models.fields import FieldModel
from renyinp.applied.models.files import any_model
from renyinp.applied.models.tables import read_table_for
from renyinp.applied.with_data.fields import ModelWithFields
from renyinp.applied.with_data.model_with_data import Given, ModelWithData
from renyinp.applied.with_data.series import ModelWithSeries
from renyinp.errors import InputError

MAX_PRETRAINED_INPUTS = 8
_LOOKING_AHEAD = ("--horizon", "suggest --horizon", "--grid", "backtest")
_ASKING_FOR_OTHER_INPUTS = ("--like", "suggest")

AnyModel = Model | str | PathLike[str]
_MOSTLY = 0.8


def open_with_data(model: AnyModel, device: str, given: Given, options: Mapping[str, object]) -> ModelWithData:
    """A model with its data. `options` are the command's other arguments, by their names in `refusals`."""
    model = any_model(model, device)
    options = {**options, "--kind": given.kinds, "--covariates": given.covariates, "--resolution": given.resolution}
    options |= {"--holidays": given.holidays, "--sold-out": given.sold_out}
    is_fitted = not isinstance(model, TrainedModel) or model.columns is not None
    about_fields = is_about_fields(model, given, options)
    holds = {refusals.FITTED: is_fitted, refusals.GRID: is_gridded(given.data), refusals.SERIES: not about_fields}
    holds[refusals.NO_FORECASTER] = about_fields or not (isinstance(model, TrainedModel) and model.forecaster)
    refusals.refuse([subject for subject, is_so in holds.items() if is_so], options)
    loaded = (
        _of_series(model, given) if isinstance(model, TrainedModel) and not about_fields else _of_fields(model, given)
    )
    kinds = [output.kind for output in loaded.unscreened.schema.outputs]
    refusals.refuse(loaded.subjects | refusals.subjects_of_kinds(kinds), options)
    return loaded


def is_about_fields(model: Model, given: Given, options: Mapping[str, object]) -> bool:
    """Whether the data are fields. The shipped model takes several inputs as an experiment's, unless one is a time."""
    if not isinstance(model, TrainedModel):
        return True
    columns = given.columns
    is_shipped = model.columns is None and model.forecaster is not None
    if columns.space or columns.time or is_gridded(given.data):
        if not is_shipped:
            raise InputError("this model is for series; for fields, use pretrained, or make one with fit --space")
        return True
    looks_ahead, asks_for_other_inputs = (
        any(refusals.is_given(options.get(name)) for name in names)
        for names in (_LOOKING_AHEAD, _ASKING_FOR_OTHER_INPUTS)
    )
    if not is_shipped or looks_ahead or len(columns.x) < 2 or not columns.y:
        return False
    named = named_columns(columns.task, columns.x, columns.y)
    parsed = read_new_table(given.data, named, given.spelling, (), Declared(given.kinds or {}), is_for_forecasts=True)
    return not _runs_along_a_time(parsed.observations, asks_for_other_inputs)


def _of_series(model: TrainedModel, given: Given) -> ModelWithSeries:
    columns = given.columns
    declared = Declared(given.kinds or {}, sold_out=given.sold_out)
    table = read_table_for(
        model, given.data, columns.task, columns.x, columns.y, given.spelling, declared, given.holidays
    )
    return ModelWithSeries(given, table.observations, model, table)


def _of_fields(model: Model, given: Given) -> ModelWithFields:
    covariates = Covariates(given.covariates, *filter(is_gridded, (given.template, given.data)))
    if isinstance(model, FieldModel):
        spelling = replace(given.spelling, remembered=model.habits)
        own = model.description
        opened = open_for(own.columns, own.units, given.data, given.columns, spelling, covariates, given.may_be_lazy)
        return ModelWithFields(given, opened.survey.observations, opened, covariates, model)
    if (count := len(given.columns.inputs)) > MAX_PRETRAINED_INPUTS:
        raise InputError(f"pretrained takes up to {MAX_PRETRAINED_INPUTS} inputs, not {count}; use fit")
    opened = open_new(given.data, given.columns, given.spelling, covariates, Declared(given.kinds or {}))
    return ModelWithFields(given, opened.survey.observations, opened, covariates, None)


def _runs_along_a_time(observations: Observations, asks_for_other_inputs: bool) -> bool:
    """Whether a table holds series in time, and not an experiment. Numbers that rise by 1 may be either.

    Then the question decides: the model of series reads further inputs only ahead, and an experiment's everywhere.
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
