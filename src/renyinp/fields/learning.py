"""Learning one output of a survey, and scoring it on what was held out."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from renyinp.fields import correction
from renyinp.fields.climate import Climate, Sites
from renyinp.fields.correction import FOLDS, Correction
from renyinp.fields.kernel import Kernel, log_evidence
from renyinp.fields.posterior import posterior
from renyinp.fields.process import Process
from renyinp.fields.scores import Scorer
from renyinp.fields.survey import Survey, Values
from renyinp.fields.trials import MOST_GIVEN, Dealer

STEPS = 400
_RATE, _LESSON = 0.1, 240
_TRIALS, _SCORED_TRIALS = 400, 150
_SMALL = MOST_GIVEN * FOLDS // (FOLDS - 1)
"""A single field of up to this many values is taken whole."""

Lesson = tuple[Sites, Tensor]


def learn(
    survey: Survey, known: Values, scorer: Scorer | None, steps: int, seed: int, on_step: Callable[[float], None]
) -> tuple[Process, pd.DataFrame]:
    """The kernel is learned on fields and stations that its climate hasn't seen, and the network on its errors there.

    That is what tells them how far to trust a climate. The final one is then learned from everything.
    """
    shift = float(known.values.mean())
    scale = float(known.values.std()) if known.values.min() < known.values.max() else max(abs(shift), 1.0) * 1e-3
    dealer, values = Dealer(survey, known, seed), (known.values - shift) / scale

    def climate_of(rows: np.ndarray | slice) -> Climate:
        return Climate.learned(known.places.select(rows), values[rows], known.fields[rows])

    has_climate = bool(survey.columns.space) and len(dealer.fields) >= FOLDS
    climates = [climate_of(dealer.for_the_climate(fold)) for fold in range(FOLDS)] if has_climate else []
    has_climate = has_climate and all(len(each.stations) for each in climates)
    climate = climate_of(slice(None)) if has_climate else Climate.none()
    climates = climates if has_climate else [climate] * FOLDS

    def lesson(fold: int, rows: np.ndarray) -> Lesson:
        return climates[fold].at(known.places.select(rows)), values[rows]

    def new_kernel() -> Kernel:
        widths = known.places.position.shape[1], known.places.covariates.shape[1]
        return Kernel(*widths, bool(survey.columns.time), climate.typical_log_spread)

    is_small = len(dealer.fields) == 1 and len(values) <= _SMALL
    if is_small:
        kernels = []
        for fold in range(FOLDS):
            whole = lesson(fold, np.flatnonzero(dealer.station_fold != fold))
            kernels.append(_trained(new_kernel(), [whole] * math.ceil(steps / 4), len(values)))
            on_step((fold + 1) / FOLDS)
    else:
        lessons = [lesson(step % FOLDS, dealer.lesson(step % FOLDS, _LESSON)) for step in range(steps)]
        kernels = [_trained(new_kernel(), lessons, len(values), on_step)]

    most = math.ceil(_TRIALS * min(1, steps / STEPS) / FOLDS) * FOLDS
    trials = list(dealer.trials(FOLDS if is_small else min(most, max(FOLDS, len(values) // 20))))
    with torch.no_grad():
        found = [
            posterior(kernels[fold % len(kernels)], *lesson(fold, given), lesson(fold, hidden)[0])
            for fold, given, hidden in trials
        ]
    network = Correction(seed)
    if trials:
        sizes = torch.tensor([len(each.hidden) for each in trials])
        surprises = [(values[each.hidden] - gp.mean) / gp.std for each, gp in zip(trials, found, strict=True)]
        folds = torch.tensor([each.fold for each in trials]).repeat_interleave(sizes)
        features, shares = torch.cat([gp.features for gp in found]), (1 / sizes.double()).repeat_interleave(sizes)
        network_steps = (
            min(steps, correction.STEPS)
            if len(np.unique(np.concatenate([each.hidden for each in trials]))) >= 500
            else 0
        )
        network.learn(features, torch.cat(surprises), folds, shares, network_steps, seed)

    scores = []
    for trial, gp in list(zip(trials, found, strict=True))[: _SCORED_TRIALS if scorer else 0]:
        assert scorer is not None
        sites, _ = lesson(trial.fold, trial.hidden)
        with torch.no_grad():
            particles = network(gp, trial.fold).affine(shift, scale)
        is_new = ~climates[trial.fold].is_station(sites.places.position)
        scores.append(scorer.scores(known, trial, particles, is_new, is_alone=len(dealer.fields) < FOLDS))
    return Process(shift, scale, climate, kernels, network), pd.concat(scores) if scores else pd.DataFrame()


def _trained(
    kernel: Kernel, lessons: Sequence[Lesson], count: int, on_step: Callable[[float], None] | None = None
) -> Kernel:
    """By the evidence of a lesson at each step. The prior weighs against all `count` values."""
    optimiser = torch.optim.Adam(kernel.parameters(), _RATE, betas=(0.8, 0.95))
    for step, (sites, values) in enumerate(lessons):
        optimiser.param_groups[0]["lr"] = _RATE * (1 + math.cos(math.pi * step / len(lessons))) / 2
        optimiser.zero_grad()
        with torch.enable_grad():
            loss = -log_evidence(kernel(sites).given(values)) / len(values) - kernel.log_prior() / count
            loss.backward()
        if torch.nn.utils.clip_grad_norm_(kernel.parameters(), 1.0).isfinite():
            optimiser.step()
        if on_step:
            on_step((step + 1) / len(lessons))
    return kernel.requires_grad_(False)
