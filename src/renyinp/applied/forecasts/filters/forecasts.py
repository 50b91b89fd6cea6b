"""From histories to their forecasts, a batch at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from renyinp.applied.forecasts.filters.candidates import candidates_of
from renyinp.applied.forecasts.filters.filtering import Filtering
from renyinp.applied.forecasts.filters.histories import History
from renyinp.applied.forecasts.filters.network import Forecaster
from renyinp.applied.forecasts.filters.paths import at_scores, normal_scores
from renyinp.applied.forecasts.filters.peaks import stds_of_own_peaks, without_shared_peaks
from renyinp.applied.forecasts.filters.scales import PLAIN
from renyinp.applied.jobs.expert import Draws
from renyinp.method.distributions import Mixture

MAX_LEAD = 10_000
_MOST_SERIES = 128
_MOST_STEPS = 2**19
_MOST_LEADS = 2**13
"""A batch holds at most so many series, steps and leads, so that memory stays flat."""


class Question(NamedTuple):
    history: History
    leads: np.ndarray
    """How many steps after the last value each forecast lies. A fractional lead is interpolated."""
    inputs: np.ndarray | None = None
    """The further inputs at every step up to the last lead, with NaN where they aren't given."""


def in_batches(questions: Sequence[Question], most_steps: int = _MOST_STEPS) -> Iterator[list[int]]:
    """Batches of the indices of questions that have equally many seasons, and about one length."""
    groups = defaultdict(list)
    for place in sorted(range(len(questions)), key=lambda place: len(questions[place].history.y)):
        groups[len(questions[place].history.periods)].append(place)
    for places in groups.values():
        batch: list[int] = []
        most_ahead = 0.0
        for place in places:
            history, leads, _ = questions[place]
            ahead = max(1, leads.max(), (leads > 0).sum())
            most_ahead = max(most_ahead, ahead)
            if batch and len(batch) >= min(_MOST_SERIES, most_steps / len(history.y), _MOST_LEADS / most_ahead):
                yield batch
                batch = []
                most_ahead = ahead
            batch.append(place)
        yield batch


class Forecast:
    """The forecasts for a batch of questions, in the user's units, with their leads laid end to end."""

    @torch.no_grad()
    def __init__(self, network: Forecaster, questions: Sequence[Question]) -> None:
        counts = np.array([len(question.leads) for question in questions])
        self._is_real = torch.from_numpy(np.arange(counts.max()) < counts[:, None])
        padded = [question.leads[np.arange(counts.max()).clip(max=len(question.leads) - 1)] for question in questions]
        leads = np.array(padded, float).clip(1)
        self._shares = torch.from_numpy(leads % 1)
        whole = np.hstack([np.floor(leads), np.ceil(leads)]) if self._shares.any() else leads

        histories, lifts, stds_of_lifts = zip(
            *map(without_shared_peaks, (question.history for question in questions), whole), strict=True
        )
        self._filtering = Filtering(histories, whole.astype(np.int64), [question.inputs for question in questions])
        self._candidates = candidates_of(self._filtering)
        standardised, self._consensus = network(self._candidates)
        extra_stds = stds_of_own_peaks(self._filtering, histories), np.array(stds_of_lifts)
        means, stds, log_weights = _widened(standardised, self._filtering, *extra_stds).map(self._at_leads)

        scales = self._filtering.scales
        factors = self._at_leads(torch.from_numpy(self._filtering.factors * np.array(lifts)))
        shift, unit = (
            factors * torch.from_numpy(part[:, PLAIN].repeat(counts)) for part in (scales.shift, scales.unit)
        )
        self.mixture = Mixture(means.double(), stds.double(), log_weights.double().log_softmax(0)).affine(shift, unit)

    def paths(self, draws: Draws) -> Tensor:
        """Sample paths, as [paths, leads]."""
        scores = normal_scores(self._filtering, self._candidates, self._consensus, draws)
        return at_scores(self.mixture, scores[..., : self._is_real.shape[1]][:, self._is_real])

    def _at_leads(self, values: Tensor) -> Tensor:
        """The values at the leads, interpolated between those at the whole steps before and after each."""
        count = self._is_real.shape[1]
        return values[..., :count].lerp(values[..., -count:], self._shares.to(values.dtype))[..., self._is_real]


def _widened(mixture: Mixture, filtering: Filtering, of_own_peaks: np.ndarray, of_lifts: np.ndarray) -> Mixture:
    """The mixture, widened where an input lies outside its range in the past, or a peak has been seen only once."""
    scales = filtering.scales
    amounts = mixture.means + torch.from_numpy(scales.shift[:, :1] / scales.unit[:, :1])
    added = torch.from_numpy(np.hypot(filtering.extra_stds, of_own_peaks))
    shares = torch.from_numpy(np.hypot(filtering.stds_of_factors, of_lifts))
    return mixture._replace(stds=mixture.stds.hypot((added + shares * amounts.abs()).float()))
