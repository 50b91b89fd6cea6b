"""Choosing a fit's job, reading its table, and choosing which experts it trains."""

from dataclasses import replace
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from renyinp.applied.fields.fit.fields import fit_fields, plan_fields
from renyinp.applied.fitting.checkpoints import Checkpoints
from renyinp.applied.fitting.settings import FitSettings
from renyinp.applied.forecasts.fit.horizons import fit_from_pretrained, has_long_series, plan_horizon
from renyinp.applied.inputs.grids.netcdf import Gridded, is_gridded
from renyinp.applied.inputs.grids.opening import Opened, habits_of, never_valid
from renyinp.applied.inputs.grids.screening import FieldScreening
from renyinp.applied.inputs.observations.declarations import Declared
from renyinp.applied.inputs.observations.frames import Table
from renyinp.applied.inputs.observations.tables import Names, ParsedTable, as_names, named_columns, read_new_table
from renyinp.applied.inputs.spreadsheets.spelling import Spelling
from renyinp.applied.models import TrainedModel
from renyinp.applied.models.fields import FieldModel
from renyinp.applied.models.tables import names_agree, read_table_for
from renyinp.applied.saved_fit import Destination, history_path
from renyinp.applied.tables.fit.ensemble import fit_ensemble, train_ensemble
from renyinp.applied.tables.fit.plan import Plan, comes_from, plan_fit
from renyinp.errors import InputError, notify
from renyinp.training.atomic import write_text
from renyinp.training.data.schema import UNNAMED_SERIES
from renyinp.training.devices import choose_device


class Job(Enum):
    """What a fit learns from. A single function is fitted as one field, with no coordinates."""

    FIELDS = auto()
    SERIES = auto()
    ONE_FUNCTION = auto()


def choose_job(table: Table | Gridded, task: Names | None, space: Names, time: str | None, may_forecast: bool) -> Job:
    if is_gridded(table) or as_names(space) or time is not None:
        return Job.FIELDS
    if as_names(task) or may_forecast:
        return Job.SERIES
    return Job.ONE_FUNCTION


class Naming(NamedTuple):
    """The columns that a user named in a table of series, and what they declared of them."""

    task: Names | None
    x: Names
    y: Names
    categories: Names
    align: str | None
    declared: Declared

    def read(self, table: Table, spelling: Spelling, settings: FitSettings) -> ParsedTable:
        earlier = settings.earlier
        if earlier is not None and (earlier.columns is not None or earlier.forecaster is None):
            return self._read_as_before(earlier, table, spelling)
        if not as_names(self.x) or not as_names(self.y):
            raise InputError("name the table's columns with --task, --x and --y")
        named = named_columns(self.task, self.x, self.y).replace(align=self.align or "none")
        is_for_forecasts = settings.horizon is not None or earlier is not None
        return read_new_table(table, named, spelling, as_names(self.categories), self.declared, is_for_forecasts)

    def _read_as_before(self, earlier: TrainedModel, table: Table, spelling: Spelling) -> ParsedTable:
        if self.declared != Declared():
            raise InputError("a fit that goes on from another keeps its kinds of output, its flags and its exposure")
        data = earlier.columns
        if data is None or (earlier.baseline is None and earlier.forecaster is None):
            raise InputError("a fit can go on only from pretrained, or from a model that this version's fit made")
        if not names_agree(data, None if data.task == UNNAMED_SERIES else self.task, self.x, self.y):
            columns = (
                f"series {', '.join(data.series_columns)}, inputs {', '.join(data.x)} and outputs {', '.join(data.y)}"
            )
            raise InputError(f"the earlier model has {columns}; name the same, in that order")
        if self.align not in (None, data.align):
            raise InputError(
                f"the earlier model was fitted with --align {data.align}, and a fit that goes on keeps that"
            )
        parsed = read_table_for(earlier, table, self.task, spelling=spelling)
        if parsed.observations.sides is not None and not data.output_kinds:
            raise InputError("the earlier model was fitted to no censored value, so fit this table without --from")
        return parsed


def fit_to_series(table: ParsedTable, settings: FitSettings, destination: Destination) -> TrainedModel:
    destination = destination._replace(device=str(choose_device(destination.device)))
    if settings.only_learns_to_forecast():
        horizon = plan_horizon(table, settings)
        learn = partial(fit_from_pretrained, horizon, destination.device, destination.on_progress)
        return destination.stored(horizon.made) or destination.saved(learn)
    plan = plan_fit(table, settings)
    is_the_default = settings.model is None and not table.observations.schema.output_kinds and not plan.details.space
    if settings.horizon is not None or (is_the_default and has_long_series(table)):
        plan = replace(plan, horizon=plan_horizon(table, settings, beside_a_table_model=True))
    return _table_model(plan, destination)


def _table_model(plan: Plan, destination: Destination) -> TrainedModel:
    path, _, device, on_progress = destination
    if stored := destination.stored(plan.could_make):
        plan = plan.with_data(stored.run.data)
        # A model that won among other candidates may not win among these.
        if len(plan.candidates) == 1 or stored.details.candidates == plan.details.candidates:
            return stored

    def train(checkpoints: Checkpoints) -> TrainedModel:
        if path is None or (work := checkpoints.folder) is None:
            return fit_ensemble(plan, device, on_progress)
        model, history = train_ensemble(plan.resumed_in(work), work, device, on_progress)
        # This refuses to replace the model of a candidate that has lost.
        destination.stored(partial(comes_from, [model.run]))
        write_text(history_path(path), history)
        return model

    return destination.saved(train)


def fit_to_fields(opened: Opened, settings: FitSettings, destination: Destination, scored: bool = True) -> FieldModel:
    columns = opened.survey.columns
    screened = FieldScreening(settings.keep_outliers, columns=columns).screened(opened.survey.observations)
    if not columns.space and columns.kinds[0].kind == "date":
        notify("with no --task, this is one function, and its cycles are not learned; to forecast it, give --horizon")
    survey = replace(opened.survey, observations=screened)
    plan = plan_fields(survey, habits_of(opened), settings.bounds, settings.steps, settings.seed)
    plan = replace(plan, blanks=never_valid(opened))
    device = "cpu" if destination.device.lower() == "auto" else str(choose_device(destination.device))
    learn = partial(fit_fields, plan, device, destination.on_progress, scored=scored)
    return destination.stored(plan.made) or destination.saved(learn)
