"""Predicting where an input is missing.

The model predicts at several plausible values in turn, and the answers are mixed. One typical value would give
an interval that claims to know the input.
"""

from collections.abc import Collection

import numpy as np
import torch
from torch import Tensor

from renyinp.applied.tables.expert.batches import Batch
from renyinp.applied.tables.expert.reference import ReferenceGP
from renyinp.training.data.table import TableData

GUESSES = 12
"""How many values are tried for a missing input. Twelve shares out evenly among two, three, four or six levels."""
_CANDIDATES = 4 * GUESSES


def completions(batch: Batch, data: TableData, varying: Collection[int], reference: ReferenceGP | None) -> list[Batch]:
    """The batch with its gaps filled in each of `GUESSES` ways. `varying` inputs change within a series."""
    context = batch.context
    query = batch.query
    is_varying = torch.tensor([at in varying for at in range(len(data.x))])
    plausible = _plausible(data, GUESSES)
    guesses = plausible[:, None].expand(-1, len(context.x), -1)
    # The known outputs say something of an input that is the same throughout a series.
    informed = context.x.isnan().any(1) & ~is_varying
    if reference is not None and informed.any():
        guesses = _likely(batch, data, reference).where(informed, guesses)

    completed = []
    for number, guess in enumerate(guesses[:, :, None]):
        # One guess for all the rows of a varying input would claim that it doesn't vary.
        by_row = plausible[(number + 1 + torch.arange(context.slots)) % GUESSES]
        known = context._replace(x=_filled(context.x, by_row.where(is_varying, guess)))
        completed.append(batch._replace(context=known, query=query._replace(x=_filled(query.x, guess))))
    return completed


def _plausible(data: TableData, count: int) -> Tensor:
    """Plausible inputs, as [count, inputs]: numbers with training's mean and spread, and levels in equal shares."""
    shares = (np.arange(count) + 0.5) / count
    # Each input runs through the shares in its own order, so that two missing ones aren't always high together.
    shares = np.column_stack([np.random.default_rng(at).permutation(shares) for at in range(len(data.x))])
    scores = torch.special.ndtri(torch.from_numpy(shares))
    numbers = data.scaling.x.restore(scores / scores.std(0, correction=0)).numpy().clip(*np.array(data.x_range).T)
    levels = np.array([len(column.levels) for column in data.inputs])
    return torch.from_numpy(np.where(levels > 0, np.floor(shares * levels), numbers))


def _likely(batch: Batch, data: TableData, reference: ReferenceGP) -> Tensor:
    """Plausible inputs, as [guesses, splits, inputs], resampled by how well each explains the context."""
    candidates = _plausible(data, _CANDIDATES)
    context = batch.context
    evidence = [
        reference.log_evidence(context._replace(x=_filled(context.x, each)), batch.sides).sum(-1) for each in candidates
    ]
    cumulative = torch.stack(evidence, -1).softmax(-1).cumsum(-1)
    levels = ((torch.arange(GUESSES, dtype=torch.float64) + 0.5) / GUESSES).repeat(len(cumulative), 1)
    return candidates[torch.searchsorted(cumulative, levels).clamp(max=_CANDIDATES - 1).T]


def _filled(x: Tensor, guess: Tensor) -> Tensor:
    return guess.where(x.isnan(), x)
