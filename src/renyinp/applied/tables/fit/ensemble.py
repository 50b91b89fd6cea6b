"""The steps of a fit: describe the table, train a network for each fold, keep the best candidate, and calibrate it."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any, cast

import numpy as np
import pandas as pd
import torch

from renyinp.applied.experiments.fit import space_of_campaigns
from renyinp.applied.fitting.bounds import checked_bounds, guessed_amounts
from renyinp.applied.fitting.checkpoints import Checkpoints
from renyinp.applied.fitting.folds import Folds
from renyinp.applied.fitting.settings import FitSettings
from renyinp.applied.forecasts.fit.horizons import HorizonPlan
from renyinp.applied.inputs.observations.axes import varies_within_series
from renyinp.applied.inputs.observations.screening import CodesAlone, Screening
from renyinp.applied.inputs.observations.splits import hiding
from renyinp.applied.inputs.observations.tables import ParsedTable
from renyinp.applied.jobs.baselines import MODEL
from renyinp.applied.jobs.panel import Panel
from renyinp.applied.jobs.scores import ScoredSplits, summary, try_methods
from renyinp.applied.models import TrainedModel, load
from renyinp.applied.models.base import Model
from renyinp.applied.models.details import FitDetails
from renyinp.applied.tables.expert.baselines import pooled_baselines
from renyinp.applied.tables.expert.expert import NeuralExpert
from renyinp.applied.tables.fit import gp
from renyinp.applied.tables.fit.calibration import DRAWS, HeldOut, calibrated
from renyinp.applied.tables.fit.description import constant_outputs, continued, describe
from renyinp.applied.tables.fit.members import PooledGPs
from renyinp.applied.tables.fit.warps import marking_amounts, with_output_warps
from renyinp.errors import InputError, notify
from renyinp.training.atomic import write_text
from renyinp.training.data import DataConfig
from renyinp.training.data.table import TableData
from renyinp.training.folder import HISTORY_FILE, Folder
from renyinp.training.run import Run
from renyinp.training.trainer import FinishedRun, OnProgress, train_on

_CALIBRATED_SERIES = 200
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

    def with_data(self, data: DataConfig) -> "Plan":
        """The same fit, under another description of the same table."""
        assert isinstance(data, TableData)
        candidates = [run.replace(data=data) for run in self.candidates]
        details = self.details.replace(candidates=_digests(candidates))
        return Plan(candidates, replace(self.gps, data=data), details, self.horizon)

    def could_make(self, stored: Model) -> bool:
        """Whether a stored model comes from one of the candidates, with the same tuning of its forecaster."""
        tuning = self.horizon.tuning if self.horizon else None
        return comes_from(self.candidates, stored) and cast(TrainedModel, stored).details.tuning == tuning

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
    candidates = settings.candidates(data, len(observations.usable_series))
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
    return Plan(candidates, PooledGPs(data, folds, gp_steps, earlier), details)


def _digests(runs: Sequence[Run]) -> tuple[str, ...]:
    return tuple(sorted(run.digest for run in runs))


def fit_ensemble(plan: Plan, device: str, on_progress: OnProgress | None = None) -> TrainedModel:
    """Train the plan's model in a temporary folder, which leaves no file behind."""
    with tempfile.TemporaryDirectory() as scratch:
        return train_ensemble(plan, Path(scratch), device, on_progress)[0]


def train_ensemble(plan: Plan, work: Path, device: str, on_progress: OnProgress | None) -> tuple[TrainedModel, str]:
    """The trained model, and its first member's history. Any stopped runs in the folder `work` resume."""
    data = plan.gps.data
    folds = plan.gps.folds
    runs = [
        run.replace(data=data.replace(fold=fold), seed=(run.seed + fold) % 2**63)
        for run in plan.candidates
        for fold in range(data.networks)
    ]
    results = train_on(runs, folds.source, Folder(work), device, on_progress, plan.gps.starting_network)  # type: ignore[arg-type]
    best = _best_of([results[first : first + data.networks] for first in range(0, len(results), data.networks)])
    members = [load(result.path, device=device) for result in best]
    for member in members:
        plan.gps.restrain(member.network)
    model = _assembled(members, plan)
    if plan.horizon is not None:
        model = plan.horizon.fitted(model, Checkpoints(work), on_progress)
    return model, (best[0].folder / HISTORY_FILE).read_text()


def _best_of(candidates: list[list[FinishedRun]]) -> list[FinishedRun]:
    sound = [runs for runs in candidates if all(result.diverged_at is None for result in runs)]
    if not sound:
        raise InputError("training diverged, so there is no model")
    return max(sound, key=lambda runs: fmean(result.validation_ll or 0 for result in runs))


def _assembled(members: Sequence[TrainedModel], plan: Plan) -> TrainedModel:
    """The members as one calibrated and scored model. Member k held out fold k, so it is judged on that fold."""
    data = plan.gps.data
    folds = plan.gps.folds
    baseline = plan.gps.baseline
    earlier = plan.gps.earlier
    observations = folds.observations
    seed = folds.seed
    most = _CALIBRATED_SERIES // len(members)
    held_out = [
        HeldOut(replace(member, details=plan.details).reader, hiding(observations, folds.held_out(fold)[:most], seed))
        for fold, member in enumerate(members)
    ]
    network = calibrated(held_out, observations, seed)

    tried = []
    for fold, (alone, (uncalibrated, splits)) in enumerate(zip(network.members(), held_out, strict=True)):
        reader = replace(uncalibrated, network=alone)
        methods = {MODEL: Panel((NeuralExpert(reader, data.units),))} | pooled_baselines(reader, baseline.of_fold(fold))
        tried.append(try_methods(methods, observations, ScoredSplits.by_split(splits), seed, DRAWS))

    seen = torch.from_numpy(observations.digests()[observations.usable_series])
    return TrainedModel(
        run=members[0].run,
        network=network,
        step=round(fmean(member.step for member in members)),
        validation_ll=fmean(member.validation_ll for member in members),
        baseline=baseline,
        held_out=summary(pd.concat(tried), data.table_schema),
        seen=torch.cat([seen, earlier.seen] if earlier else [seen]).unique(),
        details=plan.details,
    )
