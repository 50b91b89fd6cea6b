"""A model of series, with a table of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from renyinp.applied import refusals
from renyinp.applied.fitting.bounds import overruled_bounds
from renyinp.applied.fitting.scales import standardising
from renyinp.applied.forecasts.fit.backtesting import blind_after
from renyinp.applied.forecasts.jobs.naive import FOR_SERIES
from renyinp.applied.inputs.observations.axes import varies_within_series
from renyinp.applied.inputs.observations.candidates import as_candidates, candidates_in, read_candidates
from renyinp.applied.inputs.observations.horizon import horizon_rows, known_until
from renyinp.applied.inputs.observations.new_rows import check_axis
from renyinp.applied.inputs.observations.screening import Screening
from renyinp.applied.inputs.observations.splits import at_new_rows, hiding
from renyinp.applied.inputs.observations.sums import Cells, Sums, whole_series
from renyinp.applied.inputs.observations.tables import Names, ParsedTable
from renyinp.applied.inputs.observations.timetable import Timetable
from renyinp.applied.inputs.spreadsheets.spelling import Spelling
from renyinp.applied.jobs.anomalies import Tails
from renyinp.applied.jobs.expected import expected_values
from renyinp.applied.jobs.panel import Panel
from renyinp.applied.jobs.rows import Job
from renyinp.applied.jobs.scores import ScoredSplits
from renyinp.applied.jobs.suggestions import Offer
from renyinp.applied.models import TrainedModel
from renyinp.applied.reports.choice import shown_series
from renyinp.applied.reports.decisions import draw_anomalies
from renyinp.applied.reports.panels import Drawing, RowPlaces, draw_panels
from renyinp.applied.tables.expert.baselines import pooled_baselines, unpooled_baselines
from renyinp.applied.tables.fit.description import constant_outputs
from renyinp.applied.with_data.model_with_data import Findings, InTime, ModelWithData, Search
from renyinp.errors import InputError, notify
from renyinp.training.data.table import TableData
from renyinp.training.plots.canvas import Sheet
from renyinp.training.scores.metrics import INTERVAL

MAX_SCORED_SERIES = 1000
_ANOMALY_PANELS = 12


@dataclass(frozen=True)
class ModelWithSeries(ModelWithData):
    model: TrainedModel
    parsed: ParsedTable

    runs_along_an_axis: ClassVar = True

    @property
    def table(self) -> ParsedTable:
        return self.parsed

    def restored(self, result: pd.DataFrame) -> Any:
        return self.table.source.restored(result, same_rows=False)

    @property
    def subjects(self) -> set[str]:
        return {refusals.SERIES}

    @property
    def spelling(self) -> Spelling:
        return replace(self.given.spelling, remembered=self.table.habits.over(self.model.habits))

    @property
    def screening(self) -> Screening:
        return self.model.screening(self.given.keep_outliers)

    @cached_property
    def panel(self) -> Panel:
        return self.model.panel_for(
            self.observations, overruled_bounds(self.observations, self.given.bounds, self.model.bounds)
        )

    @property
    def panel_to_judge(self) -> Panel:
        return self.model.panel_for(self.unscreened)

    @property
    def screened_table(self) -> ParsedTable:
        return replace(self.table, observations=self.observations)

    @property
    def trained(self) -> TableData | None:
        return self.model.run.data if isinstance(self.model.run.data, TableData) else None

    def in_time(self) -> InTime:
        return _SeriesInTime(self)

    def whole_totals(self, job: Job, sums: Sums) -> Cells:
        return whole_series(self.table, job.observations, job.asked, sums)

    def splits_and_baselines(self, most_known: int) -> tuple[ScoredSplits, dict[str, Panel]]:
        observations = self.observations
        reader = self.model.reader
        scored = ScoredSplits.by_split(hiding(observations, self._series_to_score(), self.given.seed, most_known))
        if self.model.details.gave_way:
            notify("this model is the pooled GP with calibrated intervals, since its network lost to that GP")
        if self.model.baseline is not None:
            return scored, pooled_baselines(reader, self.model.baseline)
        outputs = self.model.outputs_in_own_units(observations)
        values = expected_values(observations, outputs.links)[0].y if outputs.links else observations.y
        x = observations.with_only_its_axis().x if self.model.forecaster and reader.network.portable else observations.x
        return scored, unpooled_baselines(reader, standardising(x), standardising(values), outputs)

    @property
    def knows_a_population(self) -> bool:
        return self.trained is not None and self.model.own_rows is None

    def inputs_to_shuffle(self) -> dict[str, list[int]]:
        """The columns to shuffle for each input's importance, by its name. An exposure is left out."""
        schema = self.observations.schema
        return {name: [at] for at, name in enumerate(schema.x[: len(schema.x) - schema.has_exposure])}

    def constant_outputs(self) -> tuple[str, ...]:
        return tuple(constant_outputs(self.observations))

    def offer(self, search: Search) -> Offer:
        table = self.screened_table
        observations = self.observations
        varying = self.model.varying_inputs
        if search.horizon is not None:
            timetable = Timetable(observations, search.step, self.unscreened.last_known)
            new, frame = as_candidates(table, horizon_rows(timetable, search.horizon, varying))
        elif search.candidates is None:
            new, frame = candidates_in(table, self.trained, varying)
        else:
            new, frame = read_candidates(search.candidates, table, self.spelling, varying)
        return Offer(*at_new_rows(observations, new), frame, lambda split: observations.select(split.context))

    def shown(self, asked: Names, among: np.ndarray | None = None) -> np.ndarray:
        check_axis(self.observations.schema)
        return shown_series(self.observations.names, asked, self.observations.y.shape[1], among)

    def draw_rows(self, sheet: Sheet, shown: np.ndarray, findings: Findings) -> None:
        job = findings.job
        trained = None if job.new is None else self.trained
        places = RowPlaces.of_rows(job.observations, job.asked)
        if varies_within_series(job.observations.x, job.observations.series).sum() > 1:
            # Nothing says what the further inputs are between the rows.
            curves = Drawing(self.screened_table, places, findings.found, findings.band)
        else:
            curves = Drawing.of_curves(self.panel, self.screened_table, shown, trained, findings.band, self.given.seed)
        paths = [values for name, values in findings.found.items() if name.startswith("sample")]
        draw_panels(sheet, replace(curves, paths=paths, path_places=places), shown)

    def draw_anomalies(self, sheet: Sheet, asked: Names, tails: Tails, of_series: np.ndarray) -> None:
        if asked:
            return draw_anomalies(sheet, self.table, self.shown(asked), tails)
        worst = np.argsort(of_series, kind="stable")[: max(1, _ANOMALY_PANELS // self.unscreened.y.shape[1])]
        if len(worst) < len(of_series):
            notify(
                f"the plot shows the least probable {len(worst)} of {len(of_series):,} series; --series picks others"
            )
        return draw_anomalies(sheet, self.table, worst, tails)

    def draw_suggestions(self, sheet: Sheet, shown: np.ndarray, offer: Offer, chosen: np.ndarray) -> None:
        reach = RowPlaces.of_rows(offer.observations, np.arange(offer.first, len(offer.observations.x)))
        drawing = Drawing.of_curves(self.panel, self.screened_table, shown, None, INTERVAL, self.given.seed, reach)
        draw_panels(sheet, drawing, shown, RowPlaces.of_rows(offer.observations, offer.first + chosen))

    def _series_to_score(self) -> np.ndarray:
        observations = self.observations
        series = observations.usable_series
        if not len(series):
            raise InputError("the table has no series with two or more known rows, so there is nothing to hide")
        if (seen := np.flatnonzero(np.isin(observations.digests(), self.model.seen))).size:
            notify(f"the model was fitted to {observations.listed(seen)}, so it will look too good")
        if len(series) <= MAX_SCORED_SERIES:
            return series
        notify(f"scoring {MAX_SCORED_SERIES:,} of the {len(series):,} series, at random")
        return np.random.default_rng(abs(self.given.seed)).choice(series, MAX_SCORED_SERIES, replace=False)


class _SeriesInTime(InTime):
    naive: ClassVar = FOR_SERIES

    def __init__(self, loaded: ModelWithSeries) -> None:
        self.loaded = loaded
        self.table = loaded.table
        self.varying_inputs = loaded.model.varying_inputs

    @property
    def screening(self) -> Screening:
        return self.loaded.screening

    def until(self, ends: np.ndarray | None) -> tuple[ParsedTable, Panel]:
        loaded = self.loaded if ends is None else self.loaded.knowing(known_until(self.loaded.unscreened, ends))
        return loaded.screened_table, loaded.panel

    def blind_after(self, origin: float) -> Panel:
        loaded = self.loaded
        model = blind_after(loaded.model, loaded.unscreened, origin, loaded.screening, loaded.given.on_progress)
        return model.panel_for(loaded.unscreened)
