"""Saying where a model's answers can't be trusted. Arrays, tables, scores and the surrogate all get these."""

from dataclasses import replace

import numpy as np
import pandas as pd

from renyinp.errors import InputError, counted, notify
from renyinp.observations.observations import Observations
from renyinp.prediction.context import chosen_rows
from renyinp.prediction.forecast_warnings import warn_of_forecasts
from renyinp.prediction.predictor import Predictor
from renyinp.prediction.reference import REFERENCE_ROWS
from renyinp.prediction.routes import Routes
from renyinp.prediction.splits import Split

_NOTED_NOISE_SCALE = 3
"""A series is named from this many times the noise of training."""


def warn_about(predictor: Predictor, observations: Observations, routes: Routes | None = None) -> None:
    """Refuse what the model can't predict at all, and name the series for which it may be wrong.

    With `routes`, the limits of the network are only held against the rows that it reads or answers.
    """
    read = np.full(len(observations.x), routes is None)
    for split in routes.to_network if routes else []:
        read[split.context] = read[split.query] = True
    if read.any():
        of_network = (
            observations if read.all() else replace(observations, y=np.where(read[:, None], observations.y, np.nan))
        )
        _warn_of_the_network(predictor, of_network, read)
    if routes and routes.ahead and predictor.forecasting:
        warn_of_forecasts(predictor.forecasting, observations, routes.ahead)
    note_missing_inputs(observations)
    note_copies(observations)


def warn_of_inputs(predictor: Predictor, observations: Observations) -> None:
    """Those warnings alone that don't take the outputs to be right."""
    _note_doubts(predictor, replace(observations, y=np.full_like(observations.y, np.nan)), np.True_)
    note_missing_inputs(observations)
    note_copies(observations)


def _note_doubts(predictor: Predictor, observations: Observations, read: np.ndarray | np.bool_) -> None:
    for reason, rows in predictor.data.doubts(observations.x, observations.y).items():
        if (doubted := rows & read).any():
            notify(f"don't trust the predictions for {observations.listed(observations.series[doubted])}: {reason}")


def _warn_of_the_network(predictor: Predictor, observations: Observations, read: np.ndarray) -> None:
    if predictor.network.portable:
        _check_units(observations, np.unique(observations.series[read]))
        for name, values in zip(observations.schema.y, observations.y.T, strict=True):
            if np.isin(values[~np.isnan(values)], (0, 1)).all() and np.nanmin(values) < np.nanmax(values):
                notify(f"this model takes the 0s and 1s of {name!r} as real numbers; for probabilities, use fit")
        if observations.x.shape[1] > 1:
            where = observations.listed(observations.series[read])
            notify(f"further inputs count only in forecasts of regular series, so other rows of {where} ignore them")
    _note_doubts(predictor, observations, read)
    _note_misfits(predictor, observations)


def note_missing_inputs(observations: Observations) -> None:
    # An exposure is never guessed.
    names = observations.schema.x[: len(observations.schema.x) - observations.schema.has_exposure]
    for name, gaps in zip(names, np.isnan(observations.x).T, strict=False):
        if gaps.any():
            where = f"{counted(int(gaps.sum()), 'row')} of {observations.listed(observations.series[gaps])}"
            notify(f"column {name!r} is missing in {where}, and is taken as unknown there")


def note_copies(observations: Observations) -> None:
    copies = ~np.isnan(observations.y).all(1)
    copies[observations.known] = False
    if copies.any():
        where = f"{counted(int(copies.sum()), 'row')} of {observations.listed(observations.series[copies])}"
        notify(f"left out {where}: an exact copy of another row counts once")


def _check_units(observations: Observations, series: np.ndarray) -> None:
    """A portable model takes each series' units from its known rows."""
    distinct = pd.DataFrame(observations.y).groupby(observations.series).nunique().reindex(series, fill_value=0)
    for name, counts in zip(observations.schema.y, distinct.to_numpy().T, strict=True):
        if (counts == 0).any():
            raise InputError(
                f"this model needs a known value of {name!r}, but {observations.listed(series[counts == 0])} had none"
            )
        if (counts == 1).any():
            reason = "with one distinct value, the drift and the spread are guesses from its size"
            notify(f"don't trust {name!r} in {observations.listed(series[counts == 1])}: {reason}")


def _note_misfits(predictor: Predictor, observations: Observations) -> None:
    if predictor.reference is None:
        return
    splits = [
        Split(series, rows[chosen_rows(observations.x[rows], observations.y[rows], REFERENCE_ROWS)], rows[:0])
        for series, rows in enumerate(observations.by_series(observations.known))
        if len(rows) > 1
    ]
    scales = np.ones((len(observations.names), observations.y.shape[1]))
    for batch in predictor.batches(observations, splits):
        by_guess = [
            predictor.reference.noise_scale(each.context, each.sides).numpy() for each in predictor.completions(batch)
        ]
        scales[[splits[place].series for place in batch.places]] = np.min(by_guess, 0)
    for name, own in zip(observations.schema.y, scales.T, strict=True):
        if (misfits := np.flatnonzero(own >= _NOTED_NOISE_SCALE)).size:
            where = observations.listed(misfits)
            finding = f"{name!r} scatters up to {own.max():,.0f} times as much in {where} as in training"
            if predictor.network.scales_noise:
                # A wide interval on a skewed scale has a long tail, which carries the mean far from the data.
                advice = "look for a typo or another unit, and trust the median (quantile 0.5) more than the mean"
                notify(f"{finding}, so the intervals there are wider; {advice}")
            else:
                notify(f"{finding}, so don't trust the intervals there")
