"""What a fit to related series settles before it trains: the table's description, and the candidate runs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from renyinp.applied.experiments.fit import space_of_campaigns
from renyinp.applied.fitting.bounds import checked_bounds, guessed_amounts
from renyinp.applied.fitting.folds import Folds
from renyinp.applied.fitting.settings import FitSettings
from renyinp.applied.forecasts.fit.horizons import HorizonPlan
from renyinp.applied.inputs.observations.axes import varies_within_series
from renyinp.applied.inputs.observations.screening import CodesAlone, Screening
from renyinp.applied.inputs.observations.tables import ParsedTable
from renyinp.applied.models import TrainedModel
from renyinp.applied.models.base import Model
from renyinp.applied.models.details import FitDetails
from renyinp.applied.tables.fit import gp
from renyinp.applied.tables.fit.description import constant_outputs, continued, describe
from renyinp.applied.tables.fit.members import PooledGPs
from renyinp.applied.tables.fit.warps import marking_amounts, with_output_warps
from renyinp.errors import notify
from renyinp.method.models import TABLE_MODEL
from renyinp.training.atomic import write_text
from renyinp.training.data import DataConfig
from renyinp.training.data.table import TableData
from renyinp.training.run import Run

_DATA_FILE = "table.json"
_COMPUTED: Any = {
    "scaling": {"x": True, "y": {"shift", "scale", "bends"}, "links": {"__all__": {"cuts"}}},
    "y_range": True,
    "staggered_length": True,
}
"""The fields of a table's description whose last digits vary with the CPU, and so can't tell two fits apart."""


@dataclass(frozen=True)
class Plan:
    """What a fit settles before any network trains: the candidate runs, the pooled GPs and the details to save."""

    candidates: list[Run]
    gps: PooledGPs
    details: FitDetails
    horizon: HorizonPlan | None = None
    may_give_way: bool = False
    """Whether the baseline takes the networks' place if they lose to it."""

    def with_data(self, data: DataConfig) -> "Plan":
        """The same fit, under another description of the same table."""
        assert isinstance(data, TableData)
        candidates = [run.replace(data=data) for run in self.candidates]
        details = self.details.replace(candidates=_digests(candidates))
        return replace(self, candidates=candidates, gps=replace(self.gps, data=data), details=details)

    def could_make(self, stored: Model) -> bool:
        """Whether a stored model comes from one of the candidates, with the same tuning of its forecaster."""
        tuning = self.horizon.tuning if self.horizon else None
        if not comes_from(self.candidates, stored):
            return False
        details = cast(TrainedModel, stored).details
        return details.tuning == tuning and (self.may_give_way or not details.gave_way)

    def resumed_in(self, work: Path) -> "Plan":
        """The plan in the units that a stopped fit began with in this folder, since its runs' names include them."""
        with suppress(FileNotFoundError, ValueError):
            begun = TableData.model_validate_json((work / _DATA_FILE).read_bytes())
            if begun.model_dump(exclude=_COMPUTED) == self.gps.data.model_dump(exclude=_COMPUTED):
                return self.with_data(begun)
        write_text(work / _DATA_FILE, self.gps.data.model_dump_json())
        return self


def comes_from(runs: Sequence[Run], stored: Model) -> bool:
    """Whether a stored model is the result of one of the runs, on any CPU."""

    def as_asked(run: Run) -> tuple[dict, dict]:
        return run.model_dump(exclude={"data"}), run.data.model_dump(exclude=_COMPUTED)

    return isinstance(stored, TrainedModel) and as_asked(stored.run) in map(as_asked, runs)


def plan_fit(table: ParsedTable, settings: FitSettings) -> Plan:
    earlier = settings.earlier
    space = space_of_campaigns(table, settings.has_a_goal) if settings.horizon is None else None
    observations = (CodesAlone if space else Screening)(settings.keep_outliers).screened(table.observations)
    before = earlier.run.data if earlier and isinstance(earlier.run.data, TableData) else None
    inherited = before.scaling.y.bounds if before else ()
    data = describe(observations, checked_bounds(observations, settings.bounds, inherited, are_runs=bool(space)))
    if space:
        data = data.replace(forecasts=0)
    folds = Folds(observations, settings.seed)
    constant = constant_outputs(observations)
    candidates = settings.candidates(data, len(observations.usable_series), are_campaigns=bool(space))
    members = min(settings.member_count(candidates[0]), len(folds))

    # A quick trial of the network gets a quick GP too.
    gp_steps = min(gp.STEPS, 3 * candidates[0].training.steps)
    if earlier and before:
        if (seen := np.flatnonzero(np.isin(observations.digests(), earlier.seen))).size:
            message = f"the earlier model was fitted to {observations.listed(seen)}, so the intervals may be too narrow"
            notify(f"{message}, and the held-out scores too good")
        data = continued(data, before, earlier.run.digest)
    else:
        amounts = guessed_amounts(observations, settings.bounds) if space else []
        data = marking_amounts(with_output_warps(data, folds, gp_steps // 2, bool(space), amounts), amounts)
    data = data.replace(networks=members)
    candidates = [run.replace(data=data) for run in candidates]

    varying = np.flatnonzero(varies_within_series(observations.x, observations.series)).tolist()
    before_details = earlier.details if earlier else FitDetails()
    details = FitDetails(
        habits=table.habits.over(before_details.habits),
        varying_inputs=tuple(sorted({*varying, *before_details.varying_inputs})),
        constant_outputs=tuple(constant),
        candidates=_digests(candidates),
        space=space,
    )
    may_give_way = _may_give_way(candidates[0], settings, are_campaigns=bool(space))
    return Plan(candidates, PooledGPs(data, folds, gp_steps, earlier), details, may_give_way=may_give_way)


def _may_give_way(run: Run, settings: FitSettings, are_campaigns: bool) -> bool:
    """Whether a loss to the baseline on held-out series is a reason to replace the networks."""
    if settings.sets_a_network or run.model.name != TABLE_MODEL:
        return False
    # Campaigns are judged by how soon they find the best run, where the pooled GP does worse even when its CRPS wins.
    if are_campaigns:
        return False
    # A baseline that goes on from a file before format 5 has other units than the model.
    baseline = settings.earlier.baseline if settings.earlier else None
    return baseline is None or baseline.plain is None


def _digests(runs: Sequence[Run]) -> tuple[str, ...]:
    return tuple(sorted(run.digest for run in runs))
