"""Forecasts whose outcome is known, for the network to learn from."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from renyinp.forecasting.candidates import Candidates, candidates_of
from renyinp.forecasting.filtering import Filtering
from renyinp.forecasting.histories import History
from renyinp.forecasting.synthetic import FREQUENCIES, draw_series

LEADS = 8
"""Of each example, drawn at random from its horizon."""
BATCH = 64


class Examples(NamedTuple):
    candidates: Candidates
    truth: Tensor
    """As [series, leads], standardised as the candidates are, with NaN for a missing value."""

    @classmethod
    def of(
        cls, histories: Sequence[History], leads: np.ndarray, truth: np.ndarray, inputs: Sequence | None = None
    ) -> "Examples":
        filtering = Filtering(histories, leads, inputs)
        scales = filtering.scales
        standardised = (truth / filtering.factors - scales.shift[:, :1]) / scales.unit[:, :1]
        return cls(candidates_of(filtering), torch.from_numpy(standardised.astype(np.float32)))


def draw_leads(horizon: int, rng: Generator) -> np.ndarray:
    return np.sort(np.resize(rng.permutation(horizon), LEADS)) + 1


def synthetic_examples(batches: int, rng: Generator) -> Iterator[Examples]:
    """A batch has one frequency, and about one length."""
    shares = np.array([frequency.share for frequency in FREQUENCIES])
    for kind in rng.choice(len(FREQUENCIES), batches, p=shares / shares.sum()):
        frequency = FREQUENCIES[kind]
        length = round(np.exp(rng.uniform(*np.log(frequency.lengths))))
        histories, leads, truth = [], [], []
        for _ in range(BATCH):
            horizon = frequency.horizon * rng.choice([1, 2, 2, 2, 2, 4]) // 2
            past, future = np.split(draw_series(frequency, length + horizon, rng), [length])
            if length > 20 and rng.random() < 0.1:
                past[1:-1][rng.random(length - 2) < rng.uniform(0, 0.4)] = np.nan
            histories.append(History(past, frequency.periods))
            leads.append(draw_leads(horizon, rng))
            truth.append(future[leads[-1] - 1])
        yield Examples.of(histories, np.array(leads), np.array(truth))
