"""Learning the climate, the kernels and the calibration of one latent value of a survey."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from renyinp.applied.fields.expert.climate import Climate, Locations
from renyinp.applied.fields.expert.correction import Correction, NewPlaces
from renyinp.applied.fields.expert.kernel import FREEDOM, Kernel
from renyinp.applied.fields.expert.process import Known, Process
from renyinp.applied.fields.jobs.field_splits import FOLDS, MOST_IN_A_SPLIT, FieldSplit, FieldSplitter
from renyinp.applied.fitting.checkpoints import Checkpoints
from renyinp.applied.gp.descent import Descent
from renyinp.applied.gp.propagation import TRAINING_ROUNDS
from renyinp.method.distributions import Gaussian
from renyinp.method.distributions.intervals import Intervals
from renyinp.method.streams import generator, uniform

CHECKPOINT_SECONDS = 5.0
_RATE = 0.1
_BATCH_ROWS = 240
_ENOUGH_TO_NARROW = 500
"""A few held-out errors can show that intervals are too narrow, but it would be rash to narrow them."""
_WILDEST = 8
_SCORE_OF_90 = 1.645


@dataclass(frozen=True)
class Effort:
    steps: int
    device: str
    checkpoints: Checkpoints
    name: str
    """The name of the checkpoints, which holds every setting that decides the kernels."""
    on_step: Callable[[int, int], None]
    """A function that is called with the number of steps done, and the total."""
    seeks_the_best: bool = False


class Learned(NamedTuple):
    process: Process
    by_fold: list[Process]
    """For each fold, the process that was learned without it."""
    rows: np.ndarray
    """The rows that were held out, by their places among the survey's measured ones."""
    surprises: Tensor
    """The held-out rows' errors, in stds."""


class Learner:
    """The fit of one latent value. The kernel is learned and calibrated on rows that its climate hasn't seen.

    Only those show how far to trust a climate. The final climate is learned from all the rows.
    """

    def __init__(self, splitter: FieldSplitter, values: Intervals, effort: Effort, year: float | None) -> None:
        """`values` has an entry for each of the survey's measured rows, with neither end where this one is missing."""
        self.splitter = splitter
        self.known = Known(splitter.places, values)
        self.effort = effort
        self.year = year
        self.is_small = is_small(splitter)
        *self.by_fold, self.climate = self._climates()

    def learn(self, splits: Sequence[FieldSplit], has_intervals_to_calibrate: bool) -> Learned:
        kernels = self._kernels()
        by_fold = [Process(climate, [kernels[fold % len(kernels)]]) for fold, climate in enumerate(self.by_fold)]
        splits = splits if has_intervals_to_calibrate else []
        rows = np.concatenate([np.zeros(0, int), *(self._with_values(split.hidden) for split in splits)])
        surprises = torch.cat([torch.zeros(0), *(self._surprises(by_fold[split.fold], split) for split in splits)])
        unknown = torch.cat([torch.zeros(0), *map(self._unknown_variances, splits)])
        correction = _correction(surprises, rows, unknown)
        by_fold = [replace(process, correction=correction) for process in by_fold]
        return Learned(Process(self.climate, kernels, correction), by_fold, rows, surprises)

    def _climates(self) -> list[Climate]:
        """A climate without each fold, and then the whole one. All are empty if any fold leaves too little."""
        splitter = self.splitter
        if splitter.survey.columns.space and len(splitter.fields) >= FOLDS:
            parts = [*map(splitter.for_the_climate, range(FOLDS)), np.arange(len(splitter.station))]
            expected = self.known.values.expected
            found = [
                Climate.learned(splitter.places.select(rows), expected[rows], splitter.field_of[rows], self.year)
                for rows in map(self._with_values, parts)
            ]
            if all(len(each.stations) for each in found):
                return found
        return [Climate.none()] * (FOLDS + 1)

    def _with_values(self, rows: np.ndarray) -> np.ndarray:
        return rows[self.known.values.select(rows).mask.numpy()]

    def _kernels(self) -> list[Kernel]:
        steps = self.effort.steps
        if not self.is_small:
            folds = [step % FOLDS for step in range(steps)]
            return [self._trained([(fold, self.splitter.batch(fold, _BATCH_ROWS)) for fold in folds], 0, 1)]
        wholes = [(fold, np.flatnonzero(self.splitter.station_fold != fold)) for fold in range(FOLDS)]
        return [self._trained([whole] * math.ceil(steps / 4), fold, FOLDS) for fold, whole in enumerate(wholes)]

    def _trained(self, batches: Sequence[tuple[int, np.ndarray]], number: int, count: int) -> Kernel:
        """Kernel `number` of `count`, by the evidence of some rows of a fold at each step."""
        position, covariates, _ = self.splitter.places
        has_time = bool(self.splitter.survey.columns.time)
        kernel = Kernel(position.shape[1], covariates.shape[1], has_time, self.climate).to(self.effort.device)
        # One small field can't tell how smooth it is, so its kernels start from both views.
        if self.is_small and self.splitter.survey.columns.space and number % 2 == 0:
            kernel.start_rough()
        if self.effort.seeks_the_best:
            kernel.start_local()
        # A fitted slope has no uncertainty, and a few runs can't support one. The drift has both.
        kernel.changes["slopes"].requires_grad_(not self.is_small or bool(self.splitter.survey.columns.space))
        start = [weight.detach().clone() for weight in kernel.parameters()]
        all_values = int(self.known.values.mask.sum())
        batch_at = cache(self._batch(batches)) if self.is_small else self._batch(batches)

        def loss(step: int) -> Tensor:
            locations, values = batch_at(0 if self.is_small else step)
            evidence = kernel(locations).given(values, TRAINING_ROUNDS).log_evidence(values.low.new_tensor(FREEDOM))
            return -evidence / max(1, len(values.low)) - kernel.log_prior(start) / all_values

        weights = [weight for weight in kernel.parameters() if weight.requires_grad]
        descent = Descent(weights, len(batches), _RATE, momentum=0.8, clip_norm=1.0)
        name = f"{self.effort.name} {number}"
        if (state := self.effort.checkpoints.read(name)) is not None:
            descent.resume(state)
        saved = time.monotonic()
        self._tell(descent, number, count)
        for done in descent.run(loss):
            if done == descent.steps or time.monotonic() - saved >= CHECKPOINT_SECONDS:
                self.effort.checkpoints.write(name, descent.state())
                saved = time.monotonic()
            self._tell(descent, number, count)
        return kernel.cpu().requires_grad_(False)

    def _tell(self, descent: Descent, number: int, count: int) -> None:
        self.effort.on_step(number * descent.steps + descent.done, count * descent.steps)

    def _batch(self, batches: Sequence[tuple[int, np.ndarray]]) -> Callable[[int], tuple[Locations, Intervals]]:
        def at(step: int) -> tuple[Locations, Intervals]:
            fold, rows = batches[step]
            places, values = self.known.select(self._with_values(rows))
            tensors = (part.to(self.effort.device) for part in self.by_fold[fold].in_season(places).tensors)
            return Locations.of_tensors(tensors), Intervals(*(part.to(self.effort.device) for part in values))

        return at

    def _unknown_variances(self, split: FieldSplit) -> Tensor:
        """The variance that the fold's climate leaves unknown at each hidden row. It is 0 at its own stations."""
        return self.by_fold[split.fold].at(self.splitter.places.select(self._with_values(split.hidden))).unknown.sum(-1)

    @torch.no_grad()
    def _surprises(self, process: Process, split: FieldSplit) -> Tensor:
        """The hidden values' errors, in stds. An interval stands at a random place within the probability it holds."""
        places, values = self.known.select(self._with_values(split.hidden))
        (posterior,) = process.posteriors(self.known.select(self._with_values(split.given)), process.locations(places))
        belief = Gaussian(*posterior.moments()[:2])
        below = belief.log_cdf(values.low).exp().where(values.has_low, 0)
        up_to = belief.log_cdf(values.high).exp().where(values.has_high, 1)
        share = below.lerp(up_to, uniform(below.shape, generator(0, "validation", int(split.hidden[0]))).double())
        scores = torch.special.ndtri(share).clamp(-_WILDEST, _WILDEST)
        return ((values.low - belief.mean) / belief.std).where(values.is_exact, scores)


def is_small(splitter: FieldSplitter) -> bool:
    return len(splitter.fields) == 1 and len(splitter.station) <= MOST_IN_A_SPLIT


def _correction(surprises: Tensor, rows: np.ndarray, unknown: Tensor) -> Correction:
    is_new = unknown > 0
    counts = [len(np.unique(rows[among.numpy()])) for among in (~is_new, is_new)]
    if min(counts) < _ENOUGH_TO_NARROW:
        return Correction(_stretch(surprises, len(np.unique(rows))))
    new_places = NewPlaces(_stretch(surprises[is_new], counts[1]), float(unknown[is_new].quantile(0.1)))
    return Correction(_stretch(surprises[~is_new], counts[0]), new_places)


def _stretch(surprises: Tensor, distinct_values: int) -> float:
    if distinct_values >= _ENOUGH_TO_NARROW:
        return max(0.1, float(surprises.abs().quantile(0.9)) / _SCORE_OF_90)
    return max(1.0, float(surprises.clamp(-_WILDEST, _WILDEST).square().mean().nan_to_num().sqrt()))
