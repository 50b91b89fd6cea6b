"""Tuning the forecaster's network to a user's own series."""

import copy
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator

from renyinp.applied.fitting.folds import HoldOut
from renyinp.applied.forecasts.filters.examples import BATCH, Examples, draw_leads
from renyinp.applied.forecasts.filters.forecasts import Question, in_batches
from renyinp.applied.forecasts.filters.learning import learn, losses_of
from renyinp.applied.forecasts.filters.network import Forecaster
from renyinp.applied.forecasts.filters.questions import question_of
from renyinp.applied.inputs.observations.links import links_of
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.timelines import LEAST_HISTORY, Timeline, can_forecast, timeline_of
from renyinp.applied.jobs.expected import expected_values
from renyinp.training.loop import OnProgress, Progress

STEPS = 600
_RATE = 1e-3
_CHECKS = 12
_MOST_EXAMPLES = 12_000
_MOST_FILTERED_STEPS = 2_500_000
"""The most steps filtered for training, and four times those for validation. It bounds a fit's time."""
_HOLD_OUT = HoldOut(time_share=0.1, series_share=0.15, least_series=10)
_EARLIEST = 0.35


class Origins(NamedTuple):
    """The rows of one series that may end a history: from `first` to before `stop`. Its targets end at `last`."""

    timeline: Timeline
    first: int
    stop: int
    last: int


def regular_series(observations: Observations) -> list[Timeline]:
    found = (
        timeline_of(observations, rows)
        for rows in observations.by_series(observations.known)
        if len(rows) > LEAST_HISTORY
    )
    return [timeline for timeline in found if timeline and can_forecast(observations, timeline)]


def tuned(
    start: Forecaster, observations: Observations, horizon: int, steps: int, seed: int, on_progress: OnProgress | None
) -> Forecaster:
    """The weights that do best on held-out series and on the latest stretch of the others, which may be `start`'s."""
    if links := links_of(observations):
        observations, _ = expected_values(observations, links)
    rng = np.random.default_rng(abs(seed))
    tell = on_progress or (lambda progress: None)
    training, validation = _divided(regular_series(observations), horizon, rng)
    names = ("Tuning the forecaster",)
    tell(Progress(names, 0, steps, np.nan, np.nan))
    examples = list(_examples(observations, training, horizon, min(1, steps / STEPS), rng))
    checks = list(_examples(observations, validation, horizon, 0.25 * min(1, steps / STEPS), rng))
    if not examples or not checks:
        return start
    network = copy.deepcopy(start).requires_grad_()
    best = start
    least = _mean_loss(start, checks)
    for step, loss in enumerate(learn(network, examples, steps, _RATE, rng), 1):
        if step % max(1, steps // _CHECKS) == 0 or step == steps:
            if (held_out := _mean_loss(network, checks)) < least:
                best = copy.deepcopy(network)
                least = held_out
            tell(Progress(names, step, steps, loss, -held_out))
    return best


def _divided(timelines: Sequence[Timeline], horizon: int, rng: Generator) -> tuple[list[Origins], list[Origins]]:
    training = []
    validation = []
    # With many series, a single horizon of each is enough to judge by.
    hold_out = _HOLD_OUT._replace(time_share=0) if len(timelines) > 100 else _HOLD_OUT
    counts = [len(each.rows) for each in timelines]
    for timeline, count, (end, is_whole) in zip(timelines, counts, hold_out.cuts(counts, horizon, rng), strict=True):
        first = max(LEAST_HISTORY, int(_EARLIEST * count))
        cut = max(first, end)
        if is_whole:
            validation.append(Origins(timeline, max(first, cut - horizon), count, count))
        else:
            training.append(Origins(timeline, first, cut, cut))
            validation.append(Origins(timeline, cut, count, count))
    return tuple([each for each in part if each.first < each.stop] for part in (training, validation))  # type: ignore[return-value]


def _examples(
    observations: Observations, origins: Sequence[Origins], horizon: int, share: float, rng: Generator
) -> Iterator[Examples]:
    """Batches of examples from random origins: a `share` of the most that a fit can afford."""
    if not origins:
        return
    outputs = observations.y.shape[1]
    possible = sum(each.stop - each.first for each in origins)
    affordable = min(_MOST_EXAMPLES, _MOST_FILTERED_STEPS / fmean(each.stop for each in origins))
    questions = []
    truths = []
    for chosen in rng.integers(len(origins), size=min(2 * possible * outputs, max(BATCH, int(share * affordable)))):
        (rows, lattice), first, stop, last = origins[chosen]
        end = rng.integers(first, stop)
        output = rng.integers(outputs)
        past = Timeline(rows[:end], lattice._replace(places=lattice.places[:end] - lattice.places[end - 1]))
        ahead = rows[end : min(end + horizon, last)]
        drawn = draw_leads(len(ahead), rng) - 1
        if can_forecast(observations, past) and not np.isnan(truth := observations.y[ahead[drawn], output]).all():
            question = question_of(observations, past, int(output), ahead)
            questions.append(question._replace(leads=question.leads[drawn]))
            truths.append(truth)
    yield from _batched(questions, truths)


def _batched(questions: Sequence[Question], truths: Sequence[np.ndarray]) -> Iterator[Examples]:
    for places in in_batches(questions):
        for part in np.array_split(places, -(-len(places) // BATCH)):
            histories, leads, inputs = zip(*(questions[at] for at in part), strict=True)
            truth = np.array([truths[at] for at in part])
            yield Examples.of(histories, np.array(leads).round().astype(np.int64).clip(1), truth, inputs)


@torch.no_grad()
def _mean_loss(network: Forecaster, batches: Sequence[Examples]) -> float:
    return torch.cat([losses_of(network, batch) for batch in batches]).mean().item()
