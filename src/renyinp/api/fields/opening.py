"""Whether a job is about fields and, if so, its model and its data."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

from renyinp.api.fields.guessing import runs_along_a_time
from renyinp.api.load import load
from renyinp.devices import choose_device
from renyinp.errors import InputError, notify
from renyinp.fields.covariates import Covariates
from renyinp.fields.doubts import check_sizes
from renyinp.fields.fitting import describe, fit_fields
from renyinp.fields.inputs import Opened, habits_of, never_valid, open_for, open_new
from renyinp.fields.model import FieldModel
from renyinp.fields.netcdf import is_gridded
from renyinp.fields.places import Columns
from renyinp.fields.screening import Ranges, screened
from renyinp.fields.situation import Situation
from renyinp.fields.survey import Survey
from renyinp.observations.tables import named_columns, read_new_table
from renyinp.spreadsheets.spelling import Spelling
from renyinp.trained import TrainedModel, as_model
from renyinp.training.loop import OnProgress, counting

MAX_PRETRAINED_INPUTS = 8

Model = TrainedModel | FieldModel | str | PathLike[str]


def any_model(model: Model, device: str) -> TrainedModel | FieldModel:
    if isinstance(model, FieldModel):
        choose_device(device)
        return model
    return as_model(model, device) if isinstance(model, TrainedModel) else load(model, device=device)


def refuse(job: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None and value is not False and not (isinstance(value, tuple | list | dict) and not value):
            raise InputError(f"--{name} is not for {job}")


@dataclass(frozen=True)
class Question:
    """What a user gave to any verb that uses a model."""

    model: TrainedModel | FieldModel
    data: Any
    columns: Columns
    spelling: Spelling
    seed: int
    on_progress: OnProgress | None = None
    keep_outliers: bool = False

    def is_about_fields(self, looks_ahead: bool = False, asks_for_other_inputs: bool = False) -> bool:
        """The shipped model takes several inputs as an experiment's, unless one of them is plainly a time."""
        model, columns = self.model, self.columns
        if isinstance(model, FieldModel):
            return True
        is_shipped, has_space = model.columns is None and model.forecaster, columns.space or is_gridded(self.data)
        if not is_shipped and (has_space or columns.time):
            raise InputError("this model is for series; for fields, use pretrained, or make one with fit --space")
        if has_space or columns.time:
            return True
        if not is_shipped or looks_ahead or len(columns.x) < 2 or not columns.y:
            return False
        named = named_columns(columns.task, columns.x, columns.y)
        parsed = read_new_table(self.data, named, self.spelling, is_for_forecasts=True)
        return not runs_along_a_time(parsed.observations, asks_for_other_inputs)

    def opened(self, covariates: Covariates, keep_lazy: bool = False) -> tuple[Situation, Opened]:
        """No shipped weights could know a region or an experiment, so "pretrained" learns from the rows it is given."""
        if isinstance(self.model, FieldModel):
            opened = open_for(self.model, self.data, self.columns, self.spelling, covariates, keep_lazy)
            check_sizes(situation := Situation.of(self.model, self._screened(opened, self.model.ranges)))
            return situation, opened
        if (count := len(self.columns.inputs)) > MAX_PRETRAINED_INPUTS:
            raise InputError(f"pretrained takes up to {MAX_PRETRAINED_INPUTS} inputs, not {count}; use fit")
        opened = open_new(self.data, self.columns, self.spelling, covariates)
        description = describe(survey := self._screened(opened), habits_of(opened), None, None, self.seed)
        notify("with space or several inputs, pretrained learns from these rows alone; fit also says how well it does")
        model = fit_fields(survey, description, never_valid(opened), counting("learn", self.on_progress), scored=False)
        return Situation(model, survey, model.own_rows[:0]), opened

    def _screened(self, opened: Opened, trained: Ranges = ()) -> Survey:
        return opened.survey if self.keep_outliers else screened(opened.survey, trained)
