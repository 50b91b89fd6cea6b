"""A model of fields, with a table or a grid of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from renyinp.applied import refusals
from renyinp.applied.fields.expert.kriging import field_baselines
from renyinp.applied.fields.expert.stations import Stations
from renyinp.applied.fields.fit.fields import fit_fields, plan_fields
from renyinp.applied.fields.jobs.field_splits import scored_splits_of, splits_to_score
from renyinp.applied.fields.jobs.maps import Mapper
from renyinp.applied.fitting.bounds import overruled_bounds
from renyinp.applied.fitting.checkpoints import Checkpoints
from renyinp.applied.forecasts.fit.backtesting import SEEN
from renyinp.applied.forecasts.jobs.naive import FOR_STATIONS
from renyinp.applied.inputs.grids.arrays import ArraySurvey
from renyinp.applied.inputs.grids.covariates import Covariates
from renyinp.applied.inputs.grids.in_time import by_station
from renyinp.applied.inputs.grids.opening import Opened, habits_of, never_valid
from renyinp.applied.inputs.grids.regions import totals_by_field
from renyinp.applied.inputs.grids.screening import FieldScreening
from renyinp.applied.inputs.grids.tables import TableSurvey
from renyinp.applied.inputs.observations.horizon import known_until
from renyinp.applied.inputs.observations.sums import Cells, Sums
from renyinp.applied.inputs.observations.tables import Names, ParsedTable
from renyinp.applied.inputs.spreadsheets.spelling import Spelling
from renyinp.applied.jobs.anomalies import SUSPECT, Tails
from renyinp.applied.jobs.answers import Request
from renyinp.applied.jobs.columns import ResultColumn, level_statistics, result_columns
from renyinp.applied.jobs.panel import Panel
from renyinp.applied.jobs.rows import Job
from renyinp.applied.jobs.scores import ScoredSplits
from renyinp.applied.jobs.suggestions import Offer
from renyinp.applied.jobs.summaries import statistics_for
from renyinp.applied.models.fields import FieldModel
from renyinp.applied.reports.choice import shown_series
from renyinp.applied.reports.experiments import draw_experiments
from renyinp.applied.reports.maps import EXCESS, MAX_ROWS, Picture, draw_maps
from renyinp.applied.with_data.field_context import FieldContext
from renyinp.applied.with_data.model_with_data import Findings, InTime, ModelWithData, Search
from renyinp.applied.with_data.sites import SiteSearch
from renyinp.errors import InputError, notify
from renyinp.training.plots.canvas import Sheet


@dataclass(frozen=True)
class ModelWithFields(ModelWithData):
    opened: Opened
    covariates: Covariates
    fitted: FieldModel | None
    """The fitted model, or None for "pretrained", which learns a region or an experiment from the given rows."""

    runs_along_an_axis: ClassVar = False

    @property
    def table(self) -> ParsedTable:
        assert isinstance(self.opened, TableSurvey), "whatever needs a table is refused for a grid"
        return self.opened.table

    def restored(self, result: pd.DataFrame) -> Any:
        return result if self.grid else self.table.source.restored(result, same_rows=False)

    @property
    def subjects(self) -> set[str]:
        columns = self.opened.survey.columns
        holds = {refusals.UNTIMED: not columns.time, refusals.EXPERIMENT: not columns.space}
        return {refusals.FIELDS, *(subject for subject, is_so in holds.items() if is_so)}

    @property
    def spelling(self) -> Spelling:
        habits = habits_of(self.opened)
        return replace(self.given.spelling, remembered=habits.over(self.fitted.habits) if self.fitted else habits)

    @property
    def screening(self) -> FieldScreening:
        if self.fitted is None:
            return FieldScreening(self.given.keep_outliers, columns=self.opened.survey.columns)
        return replace(self.fitted.screening(self.given.keep_outliers), columns=self.opened.survey.columns)

    @cached_property
    def context(self) -> FieldContext:
        survey = replace(self.opened.survey, observations=self.observations)
        if self.fitted is not None:
            context = FieldContext(self.fitted, survey, self.covariates)
            context.check()
            return context
        plan = plan_fields(survey, habits_of(self.opened), self.given.bounds, None, self.given.seed)
        notify("with space or several inputs, pretrained learns from these rows alone; fit also says how well it does")
        plan = replace(plan, blanks=never_valid(self.opened))
        model = fit_fields(plan, "cpu", self.given.on_progress, Checkpoints(), scored=False)
        return FieldContext(replace(model, own_rows=model.own_rows[:0]), survey, self.covariates)

    @cached_property
    def panel(self) -> Panel:
        own = self.context.model.bounds
        return Panel((self.context.expert,), overruled_bounds(self.observations, self.given.bounds, own) or own)

    def in_time(self) -> InTime:
        return _StationsInTime(self)

    def whole_totals(self, job: Job, sums: Sums) -> Cells:
        refusals.refuse([refusals.SCATTERED], {"--total area": sums.measure == "area"})
        survey = self.context.survey
        regions = [self.table.source.column(name) for name in sums.by or ()]
        return totals_by_field(job.observations, survey.axes.frame, survey.field_of, regions, sums.measure, None)

    def splits_and_baselines(self, most_known: int) -> tuple[ScoredSplits, dict[str, Panel]]:
        context = self.context
        survey = context.survey
        model = context.model
        if set(survey.digests()) & set(model.description.digests):
            notify("the model learned from some of these very values, so it will look too good; fit's scores are fair")
        own_rows = None if context.expert.own is None else model.own_rows
        if not (splits := splits_to_score(survey, model.encoder, own_rows, self.given.seed)):
            raise InputError("no field has three or more values, so there is nothing to hide")
        hidden = model.encoder.places(self.observations.x[np.concatenate([split.query for split in splits])])
        is_new = ~model.processes[0].climate.is_station(hidden.position).numpy()
        return scored_splits_of(survey, splits, is_new), field_baselines(context.expert)

    def inputs_to_shuffle(self) -> dict[str, list[int]]:
        """Each input's columns. The two coordinates are shuffled together."""
        columns = self.opened.survey.columns
        further = {name: [at] for at, name in enumerate(columns.x, len(columns.space))}
        return ({", ".join(columns.space): [0, 1]} if columns.space else {}) | further

    def constant_outputs(self) -> tuple[str, ...]:
        return self.context.model.description.constant_outputs

    def offer(self, search: Search) -> Offer:
        return SiteSearch(self.given, self.spelling, self.context, self.opened, search.candidates).offer(self.panel)

    def shown(self, asked: Names, among: np.ndarray | None = None) -> np.ndarray:
        survey = self.opened.survey
        return shown_series(survey.names, asked, len(survey.columns.y), most=MAX_ROWS)

    def draw_rows(self, sheet: Sheet, shown: np.ndarray, findings: Findings) -> None:
        values = np.array([findings.found[column.statistic][:, column.output] for column in findings.columns])
        self.draw(sheet, [self._picture(field, values) for field in shown], findings.columns)

    def draw_anomalies(self, sheet: Sheet, asked: Names, tails: Tails, of_series: np.ndarray) -> None:
        survey = self.context.survey
        of_rows = np.nan_to_num(tails.of_rows)
        of_fields = np.zeros(len(survey.times))
        np.minimum.at(of_fields, survey.field_of, of_rows)
        shown = self.shown(asked) if asked else of_fields.argsort()[: max(1, MAX_ROWS // len(survey.columns.y))]
        outputs = range(len(survey.columns.y))
        columns = [ResultColumn(at, "expected", "", "expected when left out") for at in outputs]
        columns += [ResultColumn(at, "excess", "", "given less expected", EXCESS) for at in outputs]
        values = np.hstack([tails.expected, self.unscreened.y - tails.expected]).T
        pictures = []
        for field in shown:
            suspects = self.unscreened.x[(survey.field_of == field) & (of_rows < np.log(SUSPECT))]
            pictures.append(self._picture(field, values)._replace(marks=suspects, marked=f"rarer than {SUSPECT:g}"))
        self.draw(sheet, pictures, columns)

    def draw_suggestions(self, sheet: Sheet, shown: np.ndarray, offer: Offer, chosen: np.ndarray) -> None:
        context = self.context
        survey = context.survey
        last = len(survey.times) - 1
        marks = offer.observations.x[offer.first + chosen, survey.columns.place]
        x = offer.backdrop if survey.columns.space else marks
        schema = self.observations.schema
        columns = result_columns(schema, [])
        request = Request(statistics_for([]) | level_statistics(schema))
        (found,) = Mapper(self.panel, survey, columns, request).eagerly([last], [x])
        self.draw(sheet, [Picture(context.title(last), context.known(last), x, found, marks)], columns)

    def draw(self, sheet: Sheet, pictures: Sequence[Picture], columns: Sequence[ResultColumn]) -> None:
        survey = self.opened.survey
        if survey.columns.space:
            draw_maps(sheet, survey.columns, survey.units or self.context.model.description.units, pictures, columns)
        else:
            draw_experiments(sheet, survey.columns, pictures, columns)

    @property
    def grid(self) -> ArraySurvey | None:
        return self.opened if isinstance(self.opened, ArraySurvey) else None

    def _picture(self, field: int, values: np.ndarray) -> Picture:
        """The picture of one field, from `values` as [columns, the table's rows]."""
        context = self.context
        rows = context.survey.field_of == field
        x = self.observations.x[rows, context.survey.columns.place]
        return Picture(context.title(field), context.known(field), x, values[:, rows])


class _StationsInTime(InTime):
    naive: ClassVar = FOR_STATIONS
    varying_inputs = ()

    def __init__(self, loaded: ModelWithFields) -> None:
        self.loaded = loaded
        self.table, self.runs = by_station(loaded.opened.survey, loaded.table)

    @property
    def screening(self) -> FieldScreening:
        return replace(self.loaded.screening, runs=self.runs)

    def until(self, ends: np.ndarray | None) -> tuple[ParsedTable, Panel]:
        loaded = self.loaded if ends is None else self._knowing(ends)
        stations = replace(self.table.observations, x=loaded.observations.x, y=loaded.observations.y)
        return replace(self.table, observations=stations), self._by_station(loaded.panel)

    def blind_after(self, origin: float) -> Panel:
        loaded = self._knowing(origin)
        model = loaded.fitted
        survey = self.loaded.context.survey if model else None
        if model and survey and set(survey.digests(after=origin)) & set(model.description.digests):
            notify(f"{SEEN}, so it is fitted again to the rows before them")
            before = replace(survey, observations=loaded.observations)
            bounds = dict(zip(survey.columns.y, model.bounds, strict=True))
            plan = plan_fields(before, model.habits, bounds, model.description.steps, model.description.seed)
            loaded = replace(
                loaded, fitted=fit_fields(plan, "cpu", loaded.given.on_progress, Checkpoints(), scored=False)
            )
        return self._by_station(loaded.panel)

    def _knowing(self, ends: np.ndarray | float) -> ModelWithFields:
        return self.loaded.knowing(replace(self.loaded.unscreened, y=known_until(self.table.observations, ends).y))

    def _by_station(self, panel: Panel) -> Panel:
        (expert,) = panel.experts
        return replace(panel, experts=(Stations(expert, self.runs, self.loaded.unscreened.names),))  # type: ignore[arg-type]
