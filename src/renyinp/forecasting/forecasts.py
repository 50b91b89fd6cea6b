"""From histories to their forecasts, a batch at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from renyinp.distributions import Mixture, Warp, WarpedPredictive
from renyinp.forecasting.candidates import candidates_of
from renyinp.forecasting.filtering import Filtering
from renyinp.forecasting.histories import History
from renyinp.forecasting.network import Forecaster
from renyinp.forecasting.paths import at_scores, normal_scores

LEAST_HISTORY = 6
MAX_LEAD = 10_000
_MOST_SERIES, _MOST_STEPS, _MOST_LEADS, _MOST_DRAWS = 128, 2**19, 2**14, 2**22
"""What a batch may hold, so that memory stays flat."""


class Question(NamedTuple):
    history: History
    leads: np.ndarray
    """In steps. Between two whole ones, the forecast is interpolated."""
    inputs: np.ndarray | None = None
    """The further inputs at every step up to the last lead, with NaN where they aren't given."""
    bounds: tuple[float, float] = (-np.inf, np.inf)


class Forecast(NamedTuple):
    """The leads of some questions, end to end."""

    predictive: WarpedPredictive
    paths: Tensor
    """As [paths, leads]."""


def in_batches(questions: Sequence[Question], paths: int = 0) -> Iterator[list[int]]:
    """The places of questions that have equally many seasons, and about one length."""
    groups = defaultdict(list)
    for place in sorted(range(len(questions)), key=lambda place: len(questions[place].history.y)):
        groups[len(questions[place].history.periods)].append(place)
    for places in groups.values():
        batch: list[int] = []
        most_leads, farthest = 0, 0.0
        for place in places:
            history, leads, *_ = questions[place]
            most_leads, farthest = max(most_leads, len(leads)), max(farthest, leads.max())
            room = _MOST_STEPS / len(history.y), _MOST_LEADS / most_leads, _MOST_DRAWS / (farthest * max(8, paths))
            if batch and len(batch) >= min(_MOST_SERIES, *room):
                yield batch
                batch, most_leads, farthest = [], len(leads), leads.max()
            batch.append(place)
        yield batch


@torch.no_grad()
def forecast(network: Forecaster, questions: Sequence[Question], paths: int = 0, seed: int = 0) -> Forecast:
    counts = np.array([len(question.leads) for question in questions])
    real = torch.from_numpy(np.arange(counts.max()) < counts[:, None])
    padded = [np.minimum(np.arange(counts.max()), count - 1) for count in counts]
    leads = np.array([question.leads[at] for question, at in zip(questions, padded, strict=True)], float).clip(1)
    inputs, is_between = [question.inputs for question in questions], bool((leads % 1).any())
    whole = np.hstack([np.floor(leads), np.ceil(leads)]) if is_between else leads

    filtering = Filtering([question.history for question in questions], whole.astype(np.int64), inputs)
    candidates = candidates_of(filtering)
    mixture, consensus = network(candidates)
    mixture = _with_doubts(mixture, filtering)
    share = torch.from_numpy(leads % 1)

    def at_leads(values: Tensor) -> Tensor:
        return values[..., : leads.shape[1]].lerp(values[..., -leads.shape[1] :], share.to(values.dtype))[..., real]

    means, stds, log_weights = mixture.map(at_leads)
    mixture = Mixture(means.double(), stds.double(), log_weights.double().log_softmax(0))
    warp = _warp(filtering, questions, counts, at_leads(torch.from_numpy(filtering.factors)))
    drawn = mixture.means.new_empty(0, counts.sum())
    if paths:
        scores = normal_scores(filtering, candidates, consensus, paths, seed)[..., : leads.shape[1]]
        drawn = warp.restore(at_scores(mixture, scores[:, real]))
    return Forecast(WarpedPredictive(mixture.map(lambda part: part[:, None]), warp), drawn)


def _with_doubts(mixture: Mixture, filtering: Filtering) -> Mixture:
    """Wider, where an input lies outside its range in the past."""
    if not filtering.doubts.any() and not filtering.doubts_of_factors.any():
        return mixture
    scales = filtering.scales
    amounts = mixture.means + torch.from_numpy(scales.shift[:, :1] / scales.unit[:, :1])
    doubts = torch.from_numpy(filtering.doubts) + torch.from_numpy(filtering.doubts_of_factors) * amounts.abs()
    return mixture._replace(stds=mixture.stds.hypot(doubts.float()))


def _warp(filtering: Filtering, questions: Sequence[Question], counts: np.ndarray, factors: Tensor) -> Warp:
    """A straight one into each lead's units. A series that has never been negative stops at 0."""
    scales, (floor, ceiling) = filtering.scales, np.array([question.bounds for question in questions], float).T
    floor = np.where(scales.never_negative & np.isneginf(floor), 0, floor)
    shift, unit, floor, ceiling = (
        torch.from_numpy(np.repeat(part, counts)) for part in (scales.shift[:, 0], scales.unit[:, 0], floor, ceiling)
    )
    shift, unit = shift * factors, unit * factors
    return Warp(shift, unit, shift, shift, torch.zeros_like(shift), torch.ones_like(shift), floor, ceiling)
