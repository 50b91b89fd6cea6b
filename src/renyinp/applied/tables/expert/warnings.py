"""Warnings of where a network's answers can't be trusted. Only the rows that it reads or answers are checked."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from renyinp.applied.inputs.observations.notes import note_copies, note_flat_series, note_missing_inputs
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import Split
from renyinp.applied.tables.expert.context import chosen_rows
from renyinp.applied.tables.expert.reader import Reader
from renyinp.applied.tables.expert.reference import REFERENCE_ROWS
from renyinp.errors import notify

_NOTED_SCATTER = 3
"""A warning names any series whose values scatter this many times as much as in training."""


def warn_of_inputs(reader: Reader, observations: Observations, splits: Sequence[Split]) -> None:
    is_read = _are_read(observations, splits)
    if reader.network.portable and observations.x.shape[1] > reader.data.shape[0] and is_read.any():
        where = observations.listed(observations.series[is_read])
        notify(f"further inputs need six known values and a regular step, so some rows of {where} ignore them")
    _note_novel(reader, observations, observations.x, np.full_like(observations.y, np.nan), is_read)
    note_missing_inputs(observations)
    note_copies(observations)


def warn_of_values(reader: Reader, observations: Observations, splits: Sequence[Split]) -> None:
    is_read = _are_read(observations, splits)
    if not is_read.all():
        observations = replace(observations, y=np.where(is_read[:, None], observations.y, np.nan))
    if reader.network.portable:
        note_flat_series(observations, splits)
    _note_novel(reader, observations, np.full_like(observations.x, np.nan), observations.y, is_read)
    _note_misfits(reader, observations)


def _are_read(observations: Observations, splits: Sequence[Split]) -> np.ndarray:
    is_read = np.zeros(len(observations.x), bool)
    for split in splits:
        is_read[split.context] = is_read[split.query] = True
    return is_read


def _note_novel(reader: Reader, observations: Observations, x: np.ndarray, y: np.ndarray, is_read: np.ndarray) -> None:
    for reason, rows in reader.data.doubts(x, y).items() if is_read.any() else ():
        if (suspect := rows & is_read).any():
            notify(f"don't trust the predictions for {observations.listed(observations.series[suspect])}: {reason}")


def _note_misfits(reader: Reader, observations: Observations) -> None:
    if reader.reference is None:
        return
    splits = [
        Split(series, rows[chosen_rows(observations.x[rows], observations.y[rows], REFERENCE_ROWS)], rows[:0])
        for series, rows in enumerate(observations.by_series(observations.known))
        if len(rows) > 1
    ]
    scales = np.ones((len(observations.names), observations.y.shape[1]))
    for batch in reader.batches(observations, splits):
        by_guess = [reader.reference.scatter(each.context, each.sides).numpy() for each in reader.completions(batch)]
        scales[[splits[place].series for place in batch.places]] = np.min(by_guess, 0)
    for name, own in zip(observations.schema.y, scales.T, strict=True):
        if (misfits := np.flatnonzero(own >= _NOTED_SCATTER)).size:
            where = observations.listed(misfits)
            finding = f"{name!r} scatters up to {own.max():,.0f} times as much in {where} as in training"
            if reader.network.scales_noise:
                # A wide interval on a skewed scale has a long tail, which carries the mean far from the data.
                advice = "look for a typo or another unit, and trust the median (quantile 0.5) more than the mean"
                notify(f"{finding}, so the intervals there are wider; {advice}")
            else:
                notify(f"{finding}, so don't trust the intervals there")
