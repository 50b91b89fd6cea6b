"""Reading a user's data for a model, as series or as fields."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike

from renyinp.applied import refusals
from renyinp.applied.inputs.grids.covariates import Covariates
from renyinp.applied.inputs.grids.netcdf import is_gridded
from renyinp.applied.inputs.grids.opening import open_for, open_new
from renyinp.applied.inputs.observations.declarations import Declared
from renyinp.applied.inputs.observations.tables import named_columns, read_new_table
from renyinp.applied.models import TrainedModel
from renyinp.applied.models.base import Model
from renyinp.applied.models.fields import FieldModel
from renyinp.applied.models.files import any_model
from renyinp.applied.models.tables import read_table_for
from renyinp.applied.with_data.fields import ModelWithFields
from renyinp.applied.with_data.guessing import runs_along_a_time
from renyinp.applied.with_data.model_with_data import Given, ModelWithData
from renyinp.applied.with_data.series import ModelWithSeries
from renyinp.errors import InputError

MAX_PRETRAINED_INPUTS = 8
_LOOKING_AHEAD = ("--horizon", "suggest --horizon", "--grid", "backtest")
_ASKING_FOR_OTHER_INPUTS = ("--like", "suggest")

AnyModel = Model | str | PathLike[str]


def open_case(model: AnyModel, device: str, given: Given, options: Mapping[str, object]) -> ModelWithData:
    """`options` are whatever else the verb was given, by their names in the table of refusals."""
    model = any_model(model, device)
    options = {**options, "--kind": given.kinds, "--covariates": given.covariates, "--resolution": given.resolution}
    options |= {"--holidays": given.holidays, "--sold-out": given.sold_out}
    is_fitted = not isinstance(model, TrainedModel) or model.columns is not None
    about_fields = is_about_fields(model, given, options)
    holds = {refusals.FITTED: is_fitted, refusals.GRID: is_gridded(given.data), refusals.SERIES: not about_fields}
    holds[refusals.NO_FORECASTER] = about_fields or not (isinstance(model, TrainedModel) and model.forecaster)
    refusals.refuse([subject for subject, is_so in holds.items() if is_so], options)
    case = (
        _of_series(model, given) if isinstance(model, TrainedModel) and not about_fields else _of_fields(model, given)
    )
    kinds = [output.kind for output in case.unscreened.schema.outputs]
    refusals.refuse(case.subjects | refusals.subjects_of_kinds(kinds), options)
    return case


def is_about_fields(model: Model, given: Given, options: Mapping[str, object]) -> bool:
    """The shipped model takes several inputs as an experiment's, unless one of them is plainly a time."""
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
    return not runs_along_a_time(parsed.observations, asks_for_other_inputs)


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
