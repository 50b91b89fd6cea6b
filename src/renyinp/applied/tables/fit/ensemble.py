"""Training a network for each fold, and making one calibrated model of the best candidate's."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import pandas as pd
import torch

from renyinp.applied.fitting.checkpoints import Checkpoints
from renyinp.applied.inputs.observations.splits import hiding
from renyinp.applied.jobs.baselines import MODEL
from renyinp.applied.jobs.panel import Panel
from renyinp.applied.jobs.scores import ScoredSplits, against, summary, try_methods
from renyinp.applied.models import TrainedModel, load
from renyinp.applied.tables.expert.baselines import pooled_baselines
from renyinp.applied.tables.expert.expert import NeuralExpert
from renyinp.applied.tables.expert.reader import Reader
from renyinp.applied.tables.fit.calibration import CALIBRATED_SERIES, DRAWS, HeldOut, calibrated
from renyinp.applied.tables.fit.plan import Plan
from renyinp.applied.tables.networks.ensemble import Ensemble
from renyinp.errors import InputError
from renyinp.method.distributions import NeuralProcess
from renyinp.training.devices import device_of
from renyinp.training.folder import HISTORY_FILE, Folder
from renyinp.training.trainer import FinishedRun, OnProgress, train_on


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
    """The members as one model or, if they lose to the baseline on held-out series, the baseline in their place."""
    observations = plan.gps.folds.observations
    earlier = plan.gps.earlier
    details = plan.details
    reader = replace(members[0], details=details).reader
    network, held_out = _calibrated_and_scored([member.network for member in members], reader, plan)
    telling = held_out[~held_out.output.isin(details.constant_outputs)]
    if plan.may_give_way and len(telling) and (ratio := against(telling, MODEL)) > 1:
        gps = [member.to(device_of(network)) for member in plan.gps.baseline.as_members()]
        network, held_out = _calibrated_and_scored(gps, reader, plan)
        details = details.replace(losing_ratio=ratio)

    seen = torch.from_numpy(observations.digests()[observations.usable_series])
    return TrainedModel(
        run=members[0].run,
        network=network,
        step=round(fmean(member.step for member in members)),
        validation_ll=fmean(member.validation_ll for member in members),
        baseline=plan.gps.baseline,
        held_out=held_out,
        seen=torch.cat([seen, earlier.seen] if earlier else [seen]).unique(),
        details=details,
    )


def _calibrated_and_scored(
    members: Sequence[NeuralProcess], reader: Reader, plan: Plan
) -> tuple[Ensemble, pd.DataFrame]:
    """The calibrated ensemble, and its scores. Member k held out fold k, so it is judged on that fold."""
    data = plan.gps.data
    folds = plan.gps.folds
    observations = folds.observations
    seed = folds.seed
    most = CALIBRATED_SERIES // len(members)
    held_out = [
        HeldOut(replace(reader, network=member), hiding(observations, folds.held_out(fold)[:most], seed))
        for fold, member in enumerate(members)
    ]
    network = calibrated(held_out, observations, seed)

    tried = []
    for fold, (alone, (_, splits)) in enumerate(zip(network.members(), held_out, strict=True)):
        own = replace(reader, network=alone)
        baselines = pooled_baselines(own, plan.gps.baseline.of_fold(fold))
        methods = {MODEL: Panel((NeuralExpert(own, data.units),))} | baselines
        tried.append(try_methods(methods, observations, ScoredSplits.by_split(splits), seed, DRAWS))
    return network, summary(pd.concat(tried), data.table_schema)
