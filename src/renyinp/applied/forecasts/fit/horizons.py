"""The part of a fit that looks ahead: it learns to forecast, and backtests that on the table's last windows."""

from dataclasses import dataclass, replace

import numpy as np

from renyinp.applied.fitting.bounds import checked_bounds
from renyinp.applied.fitting.checkpoints import Checkpoints
from renyinp.applied.fitting.settings import FitSettings
from renyinp.applied.forecasts.filters.histories import Histories
from renyinp.applied.forecasts.filters.questions import history_of
from renyinp.applied.forecasts.fit.process import STEPS, RelatedPlan
from renyinp.applied.forecasts.jobs.backtest import screened_forecasts
from renyinp.applied.forecasts.jobs.forecast_scores import scored
from renyinp.applied.forecasts.jobs.windows import Window, rolling_windows
from renyinp.applied.inputs.observations.axes import are_years, varies_within_series
from renyinp.applied.inputs.observations.horizon import MAX_HORIZON
from renyinp.applied.inputs.observations.screening import Screening, blanked
from renyinp.applied.inputs.observations.tables import ParsedTable
from renyinp.applied.inputs.observations.timelines import regular_series
from renyinp.applied.inputs.observations.timetable import Timetable
from renyinp.applied.jobs.answers import Request
from renyinp.applied.models import TrainedModel, load
from renyinp.applied.models.base import Model
from renyinp.applied.models.details import FitDetails, ForecasterTuning
from renyinp.applied.models.files import PRETRAINED, shipped_forecaster
from renyinp.applied.refusals import FORECASTER, refuse, subjects_of_kinds
from renyinp.errors import InputError, check_range
from renyinp.training.loop import OnProgress

LONG_SERIES = 48
"""A series of this many steps is longer than any that the table model trains on."""
_MOST_WINDOWS = 3
_MOST_STEPS = 100_000
_LATEST_SHARE = 0.1


@dataclass(frozen=True)
class HorizonPlan:
    table: ParsedTable
    tuning: ForecasterTuning
    earlier: TrainedModel | None
    windows: list[Window]
    screening: Screening

    def fitted(self, model: TrainedModel, checkpoints: Checkpoints, on_progress: OnProgress | None) -> TrainedModel:
        """The model trained to forecast on the whole table, with the backtest of its first stage."""
        observations = self.table.observations
        screened = self.screening.screened(observations)
        tuning = self.tuning
        forecaster = (self.earlier and self.earlier.forecaster) or shipped_forecaster()
        plan = RelatedPlan(tuning.horizon, tuning.steps, tuning.seed, self.earlier.related if self.earlier else None)
        start = replace(model, forecaster=forecaster, details=model.details.replace(tuning=tuning.replace(start=None)))

        kept = checkpoints.path(f"first stage of {tuning.model_dump_json()}")
        if kept and kept.exists():
            first = load(kept, device="cpu").related
        else:
            first = plan.first_stage(screened, forecaster, on_progress, min(each.origin for each in self.windows))
            if kept:
                replace(start, related=first).save(kept)

        panel = replace(start, related=first or plan.earlier).panel_for(observations)
        forecasts = screened_forecasts(panel, observations, self.windows, self.screening, Request({}))
        return replace(
            start,
            related=plan.finished(first, screened, on_progress) if first else plan.earlier,
            backtest=scored(forecasts, observations.names).scores,
            details=model.details.replace(tuning=tuning),
        )

    def made(self, stored: Model) -> bool:
        """Whether a stored model is what this plan makes of the shipped one."""
        own = self.table.observations.schema, self.tuning
        return isinstance(stored, TrainedModel) and (stored.details.columns, stored.details.tuning) == own


def plan_horizon(table: ParsedTable, settings: FitSettings, beside_a_table_model: bool = False) -> HorizonPlan:
    observations = table.observations
    subjects = {FORECASTER, *subjects_of_kinds([output.kind for output in observations.schema.outputs])}
    refuse(subjects, {"--exposure": observations.schema.has_exposure, "fit --horizon": True})
    screening = Screening(settings.keep_outliers, by_series=True)
    screened = blanked(observations, screening.typos(observations))
    if not (timelines := regular_series(screened)):
        Timetable(observations).check_regular()
        raise InputError("learning to forecast needs a series with at least 7 known values on a regular step")
    earlier = settings.earlier
    before = earlier.details.tuning if earlier else None
    if (horizon := before.horizon if before and settings.horizon is None else settings.horizon) is None:
        longest = history_of(screened, max(timelines, key=lambda each: len(each.rows)), 0)
        horizon = max(1, min(int(Histories.of([longest]).usual_lead[0]), len(longest.y) // 4))
    steps = STEPS if settings.steps is None else min(settings.steps, STEPS) if beside_a_table_model else settings.steps
    check_range("horizon", horizon, 1, MAX_HORIZON)
    check_range("steps", steps, 1, _MOST_STEPS)
    inherited = earlier.bounds if earlier else ()
    count = int(np.clip(observations.known_counts.max() // (5 * horizon), 1, _MOST_WINDOWS))
    tuning = ForecasterTuning(
        windows=count,
        horizon=horizon,
        steps=steps,
        seed=settings.seed,
        end=max(observations.axis[observations.known].max(), before.end if before else -np.inf),
        start=_latest_stretch(table) if beside_a_table_model else None,
        bounds=tuple(checked_bounds(screened, settings.bounds, inherited)),
        holidays=observations.holidays.place if observations.holidays else None,
        calendar=observations.holidays.calendar if observations.holidays else None,
        fingerprint=observations.fingerprint() + " with outliers" * settings.keep_outliers,
        after=before.fingerprint + before.after if before else "",
    )
    windows = rolling_windows(Timetable(observations), horizon, count)
    return HorizonPlan(table, tuning, earlier, windows, screening)


def has_long_series(table: ParsedTable) -> bool:
    """Whether most rows are of long, regular series that reach the table's end, and so will be forecast beyond it."""
    observations = table.observations
    kind = observations.schema.inputs[observations.schema.along].kind
    if observations.schema.align != "none" or observations.known_counts.max() < LONG_SERIES:
        return False
    # On another axis, such as a battery's cycle, the table's series show what comes next for a new one.
    if kind != "date" and not (kind == "number" and are_years(observations.axis)):
        return False
    start = _latest_stretch(table)
    long = [each.rows for each in regular_series(observations) if len(each.rows) >= LONG_SERIES]
    return 2 * sum(len(rows) for rows in long if observations.axis[rows[-1]] >= start) > len(observations.known)


def _latest_stretch(table: ParsedTable) -> float:
    """Where the table's last tenth starts. The table model has seen too little of what follows there."""
    times = table.observations.axis[table.observations.known]
    return float(times.max() - _LATEST_SHARE * np.ptp(times))


def fit_from_pretrained(
    plan: HorizonPlan, device: str, on_progress: OnProgress | None, checkpoints: Checkpoints
) -> TrainedModel:
    """The shipped model, with a neural process for this table, and the table's columns."""
    observations = plan.table.observations
    earlier = plan.earlier
    varying = np.flatnonzero(varies_within_series(observations.x, observations.series)).tolist()
    before = earlier.details if earlier else FitDetails()
    details = FitDetails(
        habits=plan.table.habits.over(before.habits),
        varying_inputs=tuple(sorted({*varying, *before.varying_inputs})),
        columns=observations.schema,
        tuning=plan.tuning,
    )
    return plan.fitted(replace(load(PRETRAINED, device=device), details=details), checkpoints, on_progress)
