"""Predicting where an input is missing, and the model has not learned what such a gap means.

It is predicted at several plausible values in turn, and the answers are mixed. One typical value would give
an interval that claims to know the input.
"""

from statistics import NormalDist

import numpy as np
import torch
from torch import Tensor

from renyinp.data import DataConfig
from renyinp.data.table import TableData
from renyinp.prediction.batches import Batch

GUESSES = 12
"""It shares out evenly among two, three, four or six levels."""


def unlearned_gaps(data: DataConfig, x: np.ndarray) -> np.ndarray:
    """Which of some rows' inputs are missing, but for those that training often lacked too."""
    gaps = np.isnan(x)
    if isinstance(data, TableData):
        gaps[..., list(data.often_missing)] = False
    return gaps


def completions(data: DataConfig, batch: Batch) -> list[Batch]:
    """The batch with its gaps filled in each of `GUESSES` ways, or the batch alone if it has none."""
    parts = batch.context.x, batch.query.x
    context_gaps, query_gaps = (torch.from_numpy(unlearned_gaps(data, x.detach().numpy())) for x in parts)
    if not isinstance(data, TableData) or not (context_gaps.any() or query_gaps.any()):
        return [batch]
    return [
        batch._replace(
            context=batch.context._replace(x=guess.where(context_gaps, batch.context.x)),
            query=batch.query._replace(x=guess.where(query_gaps, batch.query.x)),
        )
        for guess in _guesses(data)
    ]


def _guesses(data: TableData) -> Tensor:
    """As [guesses, inputs]: numbers with the mean and spread of training, and the levels in turn."""
    shares = (np.arange(GUESSES) + 0.5) / GUESSES
    # Each input runs through them in its own order, so that two missing ones aren't always high together.
    shares = np.column_stack([np.random.default_rng(at).permutation(shares) for at in range(len(data.x))])
    scores = np.vectorize(NormalDist().inv_cdf)(shares)
    numbers = data.scaling.x.restore(torch.from_numpy(scores / scores.std(0))).numpy().clip(*np.array(data.x_range).T)
    levels = np.array([len(column.levels) for column in data.inputs])
    return torch.from_numpy(np.where(levels > 0, np.floor(shares * levels), numbers))
