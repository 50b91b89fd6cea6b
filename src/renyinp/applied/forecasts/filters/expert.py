"""The filters as experts: for forecasts of a regular series, for small counts, and for filling gaps."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Protocol

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from renyinp.applied.forecasts.filters.both_ways import Interpolation
from renyinp.applied.forecasts.filters.counts import CountForecast, are_small_counts
from renyinp.applied.forecasts.filters.forecasts import Forecast, Question, in_batches
from renyinp.applied.forecasts.filters.histories import History
from renyinp.applied.forecasts.filters.network import Forecaster
from renyinp.applied.forecasts.filters.peaks import shared_peaks
from renyinp.applied.forecasts.filters.questions import (
    history_of,
    question_of,
    question_within,
    rows_ahead,
    rows_within,
)
from renyinp.applied.forecasts.filters.shared_effects import LEAST_SERIES, Amounts, SharedEffects
from renyinp.applied.forecasts.filters.warnings import note_new_inputs
from renyinp.applied.inputs.observations.notes import note_flat_series
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import Split
from renyinp.applied.inputs.observations.timelines import (
    LEAST_HISTORY,
    MAX_HISTORY,
    Timeline,
    can_forecast,
    timeline_of,
)
from renyinp.applied.jobs.expert import Belief, Claim, Draws, Expert, Marginals
from renyinp.errors import notify
from renyinp.method.distributions import Mixture
from renyinp.training.data.units import Units

_SPLITS_AT_ONCE = 2048
_MOST_TO_POOL = 200
_MOST_FOR_PEAKS = 50
_LEAST_TO_SMOOTH = 12
_MOST_FOR_THE_NETWORK = 256


class Answers(Protocol):
    """The predictions for a batch of questions, laid end to end."""

    mixture: Mixture

    def paths(self, draws: Draws) -> Tensor: ...


@dataclass(frozen=True)
class _Filters(Expert):
    units: Units
    may_be_negative: tuple[bool, ...]
    """Whether each latent value may go below 0, although it never has. If not, it is taken for an amount."""
    needs_values = True

    def claims(self, observations: Observations, split: Split) -> Claim:
        timeline = timeline_of(observations, split.context) if len(split.context) >= LEAST_HISTORY else None
        if timeline is None or not can_forecast(observations, timeline):
            return Claim.to_none_of(split)
        return Claim(split._replace(query=split.query[self._reaches(observations, split, timeline)]), timeline)

    def beliefs(self, observations: Observations, claims: Sequence[Claim]) -> Iterator[Belief]:
        for start in range(0, len(claims), _SPLITS_AT_ONCE):
            some = claims[start : start + _SPLITS_AT_ONCE]
            by_output = [
                [
                    self._shared(self._question(observations, timeline, output, split.query), split, output)
                    for split, timeline in some
                ]
                for output in range(observations.y.shape[1])
            ]
            for batch in self._in_batches(by_output[0]):
                queries = [some[at].split.query for at in batch]
                places = np.repeat(start + np.array(batch), [len(query) for query in queries])
                questions = [[each[at] for at in batch] for each in by_output]
                yield _FilterBelief(np.concatenate(queries), places, questions, self._in_batches, self._answer())

    def warn_of_inputs(self, observations: Observations, claims: Sequence[Claim]) -> None:
        note_new_inputs(observations, claims)

    def warn_of_values(self, observations: Observations, claims: Sequence[Claim]) -> None:
        note_flat_series(observations, [claim.split for claim in claims])

    def _shared(self, question: Question, split: Split, output: int) -> Question:
        return question

    @abstractmethod
    def _reaches(self, observations: Observations, split: Split, timeline: Timeline) -> np.ndarray: ...

    @abstractmethod
    def _question(self, observations: Observations, timeline: Timeline, output: int, rows: np.ndarray) -> Question: ...

    @abstractmethod
    def _answer(self) -> Callable[[Sequence[Question]], Answers]: ...

    def _in_batches(self, questions: Sequence[Question]) -> Iterator[list[int]]:
        return in_batches(questions)


@dataclass(frozen=True)
class Forecasting(_Filters):
    network: Forecaster = field(kw_only=True)
    start: float = -np.inf
    """A series that ends before this place on the axis is left to an expert that was trained on what came next."""
    effects: dict[tuple[int, int], SharedEffects | None] = field(default_factory=dict, kw_only=True)
    """The inputs' effects on all the series, by origin and output."""
    peaks: dict[tuple[int, int, float], pd.Series | None] = field(default_factory=dict, kw_only=True)
    """The peaks that the series share, by origin, output and the length of the season."""

    def informed(self, observations: Observations, claims: Sequence[Claim]) -> "Forecasting":
        """The expert with the effects and peaks that series share. A series split twice at an origin would leak."""
        by_origin = defaultdict(list)
        for claim in claims:
            by_origin[claim.split.origin].append(claim)
        effects = {}
        peaks = {}
        for origin, together in by_origin.items():
            if LEAST_SERIES <= len(together) == len({claim.split.series for claim in together}):
                timelines = [claim.found for claim in together]
                for output in range(observations.y.shape[1]):
                    if observations.x.shape[1] > 1:
                        amounts = (_amounts(observations, each, output) for each in _some(timelines, _MOST_TO_POOL))
                        effects[origin, output] = SharedEffects.of(amounts)
                    for season, found in (
                        () if self.may_be_negative[output] else _peaks(observations, timelines, output)
                    ):
                        peaks[origin, output, season] = found
        return replace(self, effects=effects, peaks=peaks)

    def _shared(self, question: Question, split: Split, output: int) -> Question:
        history = question.history
        peaks = self.peaks.get((split.origin, output, history.unconfirmed))
        peaks = peaks if peaks is not None and _can_have_peaks(history) else None
        shared = self.effects.get((split.origin, output))
        return question._replace(history=history._replace(shared=shared, shared_peaks=peaks))

    def warn_of_inputs(self, observations: Observations, claims: Sequence[Claim]) -> None:
        super().warn_of_inputs(observations, claims)
        if shortened := [split.series for split, timeline in claims if len(timeline.rows) < len(split.context)]:
            notify(
                f"the forecasts of {observations.listed(np.array(shortened))} read only the last {MAX_HISTORY:,} steps"
            )

    def _reaches(self, observations: Observations, split: Split, timeline: Timeline) -> np.ndarray:
        return rows_ahead(observations, timeline, split.query) & (observations.axis[split.context[-1]] >= self.start)

    def _question(self, observations: Observations, timeline: Timeline, output: int, rows: np.ndarray) -> Question:
        return question_of(observations, timeline, output, rows, self.may_be_negative[output])

    def _answer(self) -> Callable[[Sequence[Question]], Answers]:
        return partial(Forecast, self.network)


@dataclass(frozen=True)
class Counting(Forecasting):
    """The expert for series whose outputs are all small counts."""

    def claims(self, observations: Observations, split: Split) -> Claim:
        is_plain = not (observations.sides is not None or any(self.may_be_negative))
        if is_plain and all(map(are_small_counts, observations.y[split.context].T)):
            return super().claims(observations, split)
        return Claim.to_none_of(split)

    def _answer(self) -> Callable[[Sequence[Question]], Answers]:
        return CountForecast


@dataclass(frozen=True)
class Smoothing(_Filters):
    """The expert for a series' own steps. A short series with no further input leaves its gaps to the network."""

    def _reaches(self, observations: Observations, split: Split, timeline: Timeline) -> np.ndarray:
        is_within = rows_within(observations, timeline, split.query)
        if observations.has_further_inputs or len(split.context) > _MOST_FOR_THE_NETWORK:
            return is_within
        return (
            is_within
            & np.isin(observations.axis[split.query], observations.axis[split.context])
            & (len(split.context) >= _LEAST_TO_SMOOTH)
        )

    def _question(self, observations: Observations, timeline: Timeline, output: int, rows: np.ndarray) -> Question:
        return question_within(observations, timeline, output, rows, self.may_be_negative[output])

    def _answer(self) -> Callable[[Sequence[Question]], Answers]:
        return Interpolation

    def _in_batches(self, questions: Sequence[Question]) -> Iterator[list[int]]:
        return in_batches(questions, Interpolation.MOST_STEPS)


def _some(timelines: Sequence[Timeline], most: int) -> Sequence[Timeline]:
    return timelines[:: max(1, -(-len(timelines) // most))]


def _can_have_peaks(history: History) -> bool:
    """Whether a peak can multiply the series, which must then be never negative and seldom 0."""
    return bool(np.nanmin(history.y) >= 0 and np.nanquantile(history.y, 0.25) > 0)


def _peaks(
    observations: Observations, timelines: Sequence[Timeline], output: int
) -> Iterator[tuple[float, pd.Series | None]]:
    """The season that the youngest series of each step can't confirm, with the peaks that its peers show."""
    by_step = defaultdict(list)
    for timeline in sorted(timelines, key=lambda each: np.ptp(each.lattice.places)):
        by_step[timeline.lattice.step.length].append(timeline)
    for peers in by_step.values():
        if season := history_of(observations, peers[0], output).unconfirmed:
            seasoned = [each for each in peers if np.ptp(each.lattice.places) > season / 2]
            histories = (history_of(observations, each, output) for each in _some(seasoned, _MOST_FOR_PEAKS))
            yield season, shared_peaks(list(filter(_can_have_peaks, histories)), season)


def _amounts(observations: Observations, timeline: Timeline, output: int) -> Amounts:
    """One series, for pooling effects. A season that is long, or no whole number of steps, is taken as none."""
    history = history_of(observations, timeline, output)
    assert history.inputs is not None
    season = next((int(each) for each in history.periods[:1] if not each % 1 and 2 * each < len(history.y)), 1)
    return Amounts(history.y, history.inputs[:, : history.inputs.shape[1] - history.holidays], season)


@dataclass
class _FilterBelief(Belief):
    rows: np.ndarray
    places: np.ndarray
    questions: list[list[Question]]
    """A question for each latent value and series."""
    in_batches: Callable[[Sequence[Question]], Iterator[list[int]]]
    answer: Callable[[Sequence[Question]], Answers]

    def marginals(self, particles: int | None, seed: int) -> Iterator[Marginals]:
        fields = (self._gathered(lambda answers, at=at: answers.mixture[at]) for at in range(len(Mixture._fields)))  # type: ignore[misc]
        yield Marginals(np.arange(len(self.rows)), Mixture(*(part[:, None] for part in fields)))

    def paths(self, draws: Draws) -> Tensor:
        return self._gathered(lambda answers: answers.paths(draws))

    def _gathered(self, values_of: Callable[[Answers], Tensor]) -> Tensor:
        """The values of all the batches, each [any, its rows], joined as [any, rows, latents]."""
        columns = []
        for batches in self._answers:
            values = torch.cat([values_of(answers) for _, answers in batches], 1)
            columns.append(values[:, np.concatenate([at for at, _ in batches]).argsort()])
        return torch.stack(columns, -1)

    @cached_property
    def _answers(self) -> list[list[tuple[np.ndarray, Answers]]]:
        """Each latent value's batches, with their rows. Two outputs of one series may differ in their seasons."""
        sizes = [len(question.leads) for question in self.questions[0]]
        rows_of = np.split(np.arange(len(self.rows)), np.cumsum(sizes)[:-1])
        return [
            [
                (np.concatenate([rows_of[at] for at in batch]), self.answer([questions[at] for at in batch]))
                for batch in self.in_batches(questions)
            ]
            for questions in self.questions
        ]
