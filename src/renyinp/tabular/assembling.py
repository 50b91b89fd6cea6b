"""From one network for each fold to a calibrated model, with its scores on the series that each never saw."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
import pandas as pd
import torch

from renyinp.checkpoint import TrainedModel
from renyinp.checkpoint.baseline import Baseline
from renyinp.data.units import Units
from renyinp.nn.ensemble import Ensemble, stretched
from renyinp.tabular.comparing import NOMINAL, covered, summary, try_methods
from renyinp.tabular.methods import methods, particles
from renyinp.tabular.sources import Folds
from renyinp.tabular.trials import Trials, draw_trials

_SERIES = 200
_STRETCHES = np.geomspace(0.9, 2.5, 9)
_DRAWS = 4


def assemble(
    members: Sequence[TrainedModel], baseline: Baseline, folds: Folds, earlier: TrainedModel | None
) -> TrainedModel:
    run, series, seed = members[0].run, folds.series, folds.seed
    units, outputs = run.data.units, series.columns[2]
    numbers: list[int] = [member.run.data.fold for member in members]  # type: ignore[attr-defined]
    trials = [draw_trials(series, folds.held_out(fold)[: _SERIES // len(members)], seed) for fold in numbers]
    network = Ensemble([member.network for member in members], _stretch(members, trials, units, seed))
    network.to(next(network.parameters()).device)
    splits = [
        try_methods(methods(alone, units, baseline.of_fold(fold), seed, _DRAWS), tried, outputs)
        for alone, fold, tried in zip(network.members(), numbers, trials, strict=True)
    ]
    step, score = round(fmean(member.step for member in members)), fmean(member.validation_ll for member in members)
    seen = torch.cat(
        [torch.from_numpy(series.digests()[series.usable()]), *([earlier.seen] if earlier else [])]
    ).unique()
    return TrainedModel(run, network, step, score, baseline, summary(pd.concat(splits), outputs), seen)


def _stretch(members: Sequence[TrainedModel], trials: Sequence[Trials], units: Units, seed: int) -> torch.Tensor:
    """For each output, the factor on the spread at which the 90% intervals cover 90% of the held-out values."""
    shares = []
    for member, tried in zip(members, trials, strict=True):
        for _, tasks in tried.batches():
            likelihood, (_, y, mask) = particles(member.network, units, tasks, seed, _DRAWS), tasks.target
            inside = [covered(units.y.predictive(stretched(likelihood, by)), y, [NOMINAL])[0] for by in _STRETCHES]
            shares.append((torch.stack(inside) * mask).sum(2) / mask.sum(1))
    coverage = torch.cat(shares, 1).nanmean(1).cummax(0).values.numpy()
    # The same series chose when to stop, which flatters them. More than this made small tables over-cover.
    wanted = NOMINAL + min(0.005, 0.25 / sum(tried.labels.task.nunique() for tried in trials))
    return torch.tensor([np.interp(wanted, each, _STRETCHES) for each in coverage.T]).nan_to_num(1).float()
