"""One campaign of a sheet of runs: what may be run next, and what the model expects of that."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from renyinp.applied.experiments.factors.domain import Domain
from renyinp.applied.experiments.factors.runs import in_the_users_terms
from renyinp.applied.experiments.jobs.aims import Aim
from renyinp.applied.experiments.jobs.next_runs import (
    Batch,
    Options,
    filling_runs,
    promising_runs,
    runs_worth_repeating,
)
from renyinp.applied.experiments.jobs.surrogate import CampaignSurrogate, FreshStart, StandIns
from renyinp.applied.fields.fit.fields import LEAST_PLACES, fit_fields, plan_fields
from renyinp.applied.fitting.bounds import checked_bounds, overruled_bounds
from renyinp.applied.fitting.checkpoints import Checkpoints
from renyinp.applied.inputs.grids.survey import survey_of_runs
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.results import check_free
from renyinp.applied.inputs.observations.splits import asking
from renyinp.applied.inputs.spreadsheets.cells import column_key
from renyinp.applied.inputs.spreadsheets.spelling import Habits
from renyinp.applied.jobs.answers import note_caveats
from renyinp.applied.jobs.columns import level_statistics, result_columns, result_frame
from renyinp.applied.jobs.panel import Panel
from renyinp.applied.jobs.summaries import statistics_for
from renyinp.applied.models import TrainedModel
from renyinp.applied.with_data.model_with_data import Given
from renyinp.applied.with_data.run_sheets import RunSheet
from renyinp.errors import InputError, counted, notify, some_of
from renyinp.training.data.schema import Column
from renyinp.training.data.units import Bounds
from renyinp.training.scores.metrics import INTERVAL

PLATE = 96
"""The most runs of a batch. More blank rows than this are a list to choose from."""
_STEPS = 160
_YOUNG = 256
"""The number of runs beyond which a campaign's own outweigh what the earlier campaigns taught."""
_NEGLIGIBLE = 0.1
"""A smaller chance that the earlier campaigns mislead is ignored: a 90% interval leaves that much out anyway."""


@dataclass(frozen=True)
class Campaign:
    sheet: RunSheet
    series: int
    given: Given

    @cached_property
    def rows(self) -> np.ndarray:
        """The campaign's rows, in the order of the sheet."""
        return np.flatnonzero(self.sheet.runs.observations.series == self.series)

    @cached_property
    def domain(self) -> Domain:
        """The runs that the campaign could make. An input that is no factor keeps its last value."""
        space = self.sheet.space
        held = self._last_inputs.copy()
        held[[column_key(name) in map(column_key, space.properties) for name in self.sheet.schema.x]] = np.nan
        return Domain(space, self.sheet.schema, held)

    @cached_property
    def known(self) -> Observations:
        runs = self.sheet.runs
        known = runs.observations.select(self.rows[runs.has_a_result[self.rows]])
        x = np.where(np.isnan(known.x), self.domain.held, known.x)
        return replace(known, x=x).regrouped(np.zeros_like(known.series), [known.names[self.series]])

    @cached_property
    def options(self) -> Options:
        """The runs to choose among. Blank rows are in progress, unless so many that they must be the candidates."""
        runs = self.sheet.runs
        x = runs.observations.x
        rows = self.rows[~np.isnan(x[self.rows, self.domain.scales[0].column])]
        unsettled = rows[~runs.has_a_result[rows]]
        blank = unsettled[~(runs.has_failed | runs.is_said_to_run)[unsettled]]
        options = Options(self.domain, self._listed(), x[rows], self._filled(x[unsettled]))
        may_be_a_list = len(blank) and options.listed is None and not self.sheet.is_stated
        if may_be_a_list and (len(blank) > PLATE or options.are_used_up):
            notify("the candidates are the table's blank rows; write 'running' as the result of a run in progress")
            others = self._filled(x[np.setdiff1d(unsettled, blank)])
            return Options(self.domain, self._filled(x[blank]), x[np.setdiff1d(rows, blank)], others)
        if len(blank):
            notify(f"the batch allows for {counted(len(blank), 'run')} with no result yet, as being in progress")
        if failed := int(runs.has_failed[rows].sum()):
            notify(f"the model learns nothing from {counted(failed, 'failed run')}; if one gave nothing, write 0")
        if len(unsettled) > PLATE:
            return replace(options, unsettled=options.unsettled[-PLATE:])
        return options

    @cached_property
    def surrogate(self) -> CampaignSurrogate | None:
        """What the model expects of further runs, or None while there are too few results to learn from."""
        model = self.sheet.model
        if not isinstance(model, TrainedModel):
            return self._from_its_own_runs(() if model is None else self._bounds(model.bounds))
        panel = model.panel_for(self.known)
        plain = CampaignSurrogate(Panel(panel.experts[-1:], self._bounds(model.bounds)), self.known, self.given.seed)
        learned = Domain(self.sheet.learned, self.sheet.schema, self.domain.held)
        stand_ins = StandIns(plain, self.domain, learned, model.array_schema)
        fresh_start = FreshStart(plain, self.domain, np.flatnonzero(~stand_ins.are_new(self.known.x).any(1)))
        may_be_misled = 0 < len(self.known.x) <= _YOUNG and fresh_start.log_odds.max().sigmoid() > _NEGLIGIBLE
        return replace(plain, stand_ins=stand_ins, fresh_start=fresh_start if may_be_misled else None)

    def next_runs(self, aim: Aim, count: int) -> Batch:
        if self.surrogate is None:
            notify(f"a model needs {LEAST_PLACES} results, so these runs only spread over the space")
            x = filling_runs(self.options, count, self.given.seed)
            batch = Batch(x, *np.full((2, len(x)), np.nan))
        elif self.options.are_used_up:
            batch = runs_worth_repeating(self.surrogate, self.options, aim, count)
            notify("every run has been made, so these repeat the ones that may be the best")
            return batch
        else:
            batch = promising_runs(self.surrogate, self.options, aim, count)
            self._warn(self.surrogate, batch.x)
        if len(batch.x) < count:
            where = self.known.listed(np.zeros(1, int))
            notify(f"there are fewer than {count} candidates that are new for {where}")
        return batch

    def frame_of(self, batch: Batch) -> pd.DataFrame:
        """A batch as a table that starts with the sheet's own columns and blank results, ready to be pasted there."""
        source = self.sheet.source
        schema = self.sheet.schema
        names = {name: source.column(name).iloc[self.rows[[0] * len(batch.x)]].array for name in schema.series_columns}
        runs = pd.concat([pd.DataFrame(names), in_the_users_terms(batch.x, schema, self.sheet.spellings)], axis=1)
        runs = runs.assign(**dict.fromkeys(schema.y, np.nan))
        runs = runs.rename(columns={name: source.column(name).name for name in runs.columns if source.has(name)})
        own_order = [name for name in source.frame.columns.unique() if name in runs]
        runs = runs[[*own_order, *runs.columns.drop(own_order)]]
        ranks = pd.DataFrame({"rank": np.arange(len(batch.x)) + 1, "gain": batch.gains, "chance": batch.chances})
        columns = result_columns(schema, INTERVAL)
        check_free(runs, [*ranks, *(column.name(schema) for column in columns)])
        if self.surrogate is None:
            blank = pd.DataFrame(np.nan, ranks.index, [column.name(schema) for column in columns])
            return pd.concat([runs, ranks, blank], axis=1)
        _, predictive, warnings = self.surrogate.marginals(batch.x)
        note_caveats(warnings)
        statistics = statistics_for(INTERVAL) | level_statistics(schema)
        found = {name: statistic(predictive).numpy() for name, statistic in statistics.items()}
        return pd.concat([runs, ranks, result_frame(schema, columns, found)], axis=1)

    def front(self, aim: Aim) -> pd.DataFrame:
        """The runs that no other beats in every goal."""
        known = self.known
        rows = np.flatnonzero(aim.is_on_the_front(known.y))
        rows = rows[aim.scores(known.y[rows])[:, 0].argsort()]
        runs = in_the_users_terms(known.x[rows], known.schema, self.sheet.spellings)
        if known.schema.series_columns:
            runs.insert(0, " / ".join(known.schema.series_columns), known.names[0])
        return pd.concat([runs, pd.DataFrame(known.y[rows], columns=list(known.schema.y))], axis=1)

    @property
    def _last_inputs(self) -> np.ndarray:
        x = self.sheet.runs.observations.x
        return pd.DataFrame(np.vstack([np.full(x.shape[1], np.nan), x[self.rows]])).ffill().to_numpy()[-1]

    def _filled(self, x: np.ndarray) -> np.ndarray:
        return self.domain.described(np.where(np.isnan(x), self.domain.held, x))

    def _listed(self) -> np.ndarray | None:
        if self.sheet.candidates is None:
            return None
        offered = self.sheet.candidates.observations
        x = offered.x
        if offered.schema.series_columns and self.sheet.schema.series_columns:
            x = x[np.array(offered.names)[offered.series] == self.known.names[0]]
        if not len(x):
            raise InputError(f"the candidates lack a row for {self.known.names[0]!r}")
        x = self._filled(x)
        x = x[~pd.DataFrame(x).duplicated().to_numpy()]
        if self.sheet.is_stated and not len(x := x[self.domain.allows(x)]):
            raise InputError("none of the candidates keeps to the factors and their limits")
        return x

    def _bounds(self, own: tuple[Bounds, ...]) -> tuple[Bounds, ...]:
        """The user's bounds, or else the model's own, apart from any that this campaign has passed."""
        ends = np.array(own[: self.known.y.shape[1]], float).reshape(-1, 2)
        if len(ends):
            ends[(self.known.y < ends[:, 0]).any(0), 0] = -np.inf
            ends[(self.known.y > ends[:, 1]).any(0), 1] = np.inf
        kept = tuple((None if np.isnan(low) else low, None if np.isnan(high) else high) for low, high in ends.tolist())
        return overruled_bounds(self.known, self.given.bounds, kept) or kept

    def _from_its_own_runs(self, inherited: tuple[Bounds, ...]) -> CampaignSurrogate | None:
        """A GP of the campaign's runs. Levels' properties are inputs, so an untried level borrows from similar ones."""
        if np.isfinite(self.known.y).sum(0).min() < LEAST_PLACES:
            return None
        known = self.known
        names = [f"property {at}" for at in range(self.domain.properties_at(known.x).shape[1])]
        kinds = (*known.schema.inputs, *[Column()] * len(names))
        known = replace(known, schema=known.schema.replace(x=(*known.schema.x, *names), kinds=kinds))
        found = checked_bounds(known, self.given.bounds, inherited, are_runs=True)
        bounds = dict(zip(known.schema.y, found, strict=False))
        survey = survey_of_runs(replace(known, x=self._as_read(known.x)))
        plan = replace(plan_fields(survey, Habits(), bounds, _STEPS, self.given.seed), seeks_the_best=True)
        model = fit_fields(plan, "cpu", self.given.on_progress, Checkpoints(), scored=False)
        model = replace(model, own_rows=model.own_rows[:0])
        panel = model.panel_for(survey.observations, self._bounds(tuple(found)))
        # The process has hardly any trend, but a property may well have one, of about a std of the results to its own.
        beyond = partial(self.domain.beyond, self.known.x)
        return CampaignSurrogate(panel, replace(known, x=self.known.x), self.given.seed, None, self._as_read, beyond)

    def _as_read(self, x: np.ndarray) -> np.ndarray:
        """The GP's inputs: the factors, each on a log scale if its range is, and then the levels' properties."""
        x = x.copy()
        for scale in self.domain.scales:
            if scale.factor.is_logarithmic and (self.known.x[:, scale.column] > 0).all():
                x[:, scale.column] = scale.fractions(x[:, scale.column])
        return np.hstack([x, self.domain.properties_at(x)])

    def _warn(self, surrogate: CampaignSurrogate, x: np.ndarray) -> None:
        if surrogate.stand_ins is None:
            return
        if surrogate.fresh_start and surrogate.fresh_start.log_odds.max() > 0:
            notify(f"{self.known.listed(np.zeros(1, int))} seems unlike the earlier campaigns, so those count for less")
        every = np.vstack([self.known.x, x])
        is_new = surrogate.stand_ins.are_new(every)
        for at in np.flatnonzero(is_new.any(0)).tolist():
            frame = in_the_users_terms(every[is_new[:, at]], self.sheet.schema, self.sheet.spellings)
            levels = some_of(list(map(str, frame.iloc[:, at].unique())))
            notify(f"the model never saw {levels} in {frame.columns[at]!r}, so it goes by the levels most like that")
        known = replace(self.known, x=surrogate.stand_ins.guessed(self.known.x, 0).x)
        observations, split = asking(known, surrogate.stand_ins.guessed(x, 0).x)
        surrogate.panel.warn(observations, surrogate.panel.routes(observations, [split]))
