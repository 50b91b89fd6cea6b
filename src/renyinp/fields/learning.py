"""Learning one output of a survey, and scoring it on what was held out."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from renyinp.config import Training
from renyinp.errors import notify
from renyinp.fields import correction
from renyinp.fields.climate import Climate, Sites
from renyinp.fields.correction import FOLDS, Correction
from renyinp.fields.kernel import Kernel, log_evidence
from renyinp.fields.posterior import Posterior, posterior
from renyinp.fields.process import Process
from renyinp.fields.scores import Scorer
from renyinp.fields.survey import Survey, Values
from renyinp.fields.trials import MOST_IN_A_TRIAL, Dealer, Trial
from renyinp.training.schedule import learning_rate

STEPS = 400
_RATE, _LESSON = 0.1, 240
_TRIALS, _SCORED_TRIALS = 400, 75
_LEAST_FOR_A_NETWORK = 500
_WILD = 10

Lesson = tuple[Sites, Tensor]


class Learner:
    """The kernel is learned on fields and stations that its climate hasn't seen, and the network on its errors there.

    That is what tells them how far to trust a climate. The final one is learned from everything.
    """

    def __init__(self, survey: Survey, known: Values, steps: int, seed: int) -> None:
        self.columns, self.known, self.steps, self.seed = survey.columns, known, steps, seed
        self.dealer, self.shift = Dealer(survey, known, seed), float(known.values.mean())
        varies = known.values.min() < known.values.max()
        self.scale = float(known.values.std()) if varies else max(abs(self.shift), 1.0) * 1e-3
        self.values = (known.values - self.shift) / self.scale
        self.is_small = len(self.dealer.fields) == 1 and len(self.values) <= MOST_IN_A_TRIAL
        *self.by_fold, self.climate = self._climates()

    def learn(self, scorer: Scorer | None, on_step: Callable[[float], None]) -> tuple[Process, pd.DataFrame]:
        """With a `scorer`, the frame has the scores of each held-out value."""
        kernels = self._kernels(on_step)
        count = min(FOLDS * math.ceil(min(_TRIALS, self.steps) / FOLDS), max(FOLDS, len(self.values) // 20))
        trials = list(self.dealer.trials(FOLDS if self.is_small else count))
        with torch.no_grad():
            found = [
                posterior(kernels[fold % len(kernels)], *self._lesson(fold, given), self._lesson(fold, hidden)[0])
                for fold, given, hidden, _ in trials
            ]
        network, scores = self._network(trials, found).requires_grad_(False), [pd.DataFrame()]
        for trial, gp in zip(trials[: 2 * _SCORED_TRIALS], found, strict=False):
            if scorer is not None and trial.is_dense:
                particles = network(gp, trial.fold).affine(self.shift, self.scale)
                is_new = ~self.by_fold[trial.fold].is_station(self.known.places.position[trial.hidden])
                scores.append(scorer.scores(self.known, trial, particles, is_new, len(self.dealer.fields) < FOLDS))
        return Process(self.shift, self.scale, self.climate, kernels, network, self._extent()), pd.concat(scores)

    def _extent(self) -> tuple[float, float]:
        """Rounded outwards, so that it is no value of any field."""
        low, high = map(float, self.known.values.aminmax())
        unit = 10.0 ** math.floor(math.log10(self.scale))
        return unit * math.floor(low / unit), unit * math.ceil(high / unit)

    def _climates(self) -> list[Climate]:
        """One without each fold, and then the whole; or none at all, if any fold leaves too little."""
        if self.columns.space and len(self.dealer.fields) >= FOLDS:
            parts: list[np.ndarray | slice] = [*map(self.dealer.for_the_climate, range(FOLDS)), slice(None)]
            found = [
                Climate.learned(self.known.places.select(rows), self.values[rows], self.known.fields[rows])
                for rows in parts
            ]
            if all(len(each.stations) for each in found):
                return found
        return [Climate.none()] * (FOLDS + 1)

    def _lesson(self, fold: int, rows: np.ndarray) -> Lesson:
        return self.by_fold[fold].at(self.known.places.select(rows)), self.values[rows]

    def _kernels(self, on_step: Callable[[float], None]) -> list[Kernel]:
        position, covariates, _ = self.known.places
        settings = position.shape[1], covariates.shape[1], bool(self.columns.time), self.climate
        if not self.is_small:
            folds = (step % FOLDS for step in range(self.steps))
            lessons = [self._lesson(fold, self.dealer.lesson(fold, _LESSON)) for fold in folds]
            return [_trained(Kernel(*settings), lessons, len(self.values), on_step)]
        kernels = []
        for fold in range(FOLDS):
            whole = self._lesson(fold, np.flatnonzero(self.dealer.station_fold != fold))
            kernels.append(_trained(Kernel(*settings), [whole] * math.ceil(self.steps / 4), len(self.values)))
            on_step((fold + 1) / FOLDS)
        return kernels

    def _network(self, trials: list[Trial], found: list[Posterior]) -> Correction:
        network = Correction(self.seed)
        if not trials:
            return network
        hidden, sizes = (
            np.concatenate([each.hidden for each in trials]),
            torch.tensor([len(each.hidden) for each in trials]),
        )
        mean, std, features = (torch.cat([getattr(gp, name) for gp in found]) for name in ("mean", "std", "features"))
        surprises, folds = (self.values[hidden] - mean) / std, torch.tensor([each.fold for each in trials])
        worst, usual = surprises.abs().max(), surprises.abs().quantile(0.9, interpolation="lower")
        if self.is_small and worst > _WILD * max(1, float(usual) / 1.645):
            value = float(self.known.values[hidden[surprises.abs().argmax()]])
            notify(f"the value {value:g} is far from what the others predict; if it is a typo, it spoils every answer")
        if len(np.unique(hidden)) < _LEAST_FOR_A_NETWORK:
            network.widen(surprises)
        else:
            shares, steps = (1 / sizes.double()).repeat_interleave(sizes), min(self.steps, correction.STEPS)
            network.learn(features, surprises, folds.repeat_interleave(sizes), shares, steps, self.seed)
        return network


def _trained(
    kernel: Kernel, lessons: Sequence[Lesson], count: int, on_step: Callable[[float], None] | None = None
) -> Kernel:
    """By the evidence of a lesson at each step. The prior weighs against all `count` values."""
    schedule = Training(steps=len(lessons), learning_rate=_RATE)
    optimiser = torch.optim.Adam(kernel.parameters(), _RATE, betas=(0.8, 0.95))
    for step, (sites, values) in enumerate(lessons):
        optimiser.param_groups[0]["lr"] = learning_rate(schedule, step)
        optimiser.zero_grad()
        with torch.enable_grad():
            loss = -log_evidence(kernel(sites).given(values)) / len(values) - kernel.log_prior() / count
            loss.backward()
        if torch.nn.utils.clip_grad_norm_(kernel.parameters(), 1.0).isfinite():
            optimiser.step()
        if on_step:
            on_step((step + 1) / len(lessons))
    return kernel.requires_grad_(False)
