"""Inputs at which a model of fields can't be trusted."""

import numpy as np
from scipy.spatial import KDTree

from renyinp.applied.fields.expert.reading import Encoder
from renyinp.applied.inputs.grids.columns import Columns
from renyinp.errors import InputError, notify

FAR = 1.0
_NEAR = 0.25
"""Both distances are in spreads of the places of training."""
_SAMPLE = 2000
_BEYOND = 0.1
"""How far an input may lie outside its range in training without a note, as a share of that range."""
_PEAKS = 0.05
"""The share of a map that may lie beyond every station without a note, as its corners and peaks often do."""


def remoteness(encoder: Encoder, outline: np.ndarray, x: np.ndarray) -> np.ndarray:
    """How far each place is from those of training, in spreads of those."""
    positions = encoder.columns.positions
    return KDTree(positions(outline)).query(positions(x))[0] / encoder.scales.radius


def check_places(encoder: Encoder, outline: np.ndarray, known: np.ndarray, asked: np.ndarray) -> None:
    columns = encoder.columns
    names = ("stations", "places to predict") if columns.space else ("known rows", "rows to predict")
    for what, x in zip(names, (known, asked), strict=True):
        if len(sample := some_rows(x[np.isfinite(x).all(1)])):
            if columns.space:
                _check_region(encoder, outline, what, sample)
            _check_covariates(columns, outline, what, sample)


def some_rows(x: np.ndarray) -> np.ndarray:
    return x if len(x) <= _SAMPLE else x[np.random.default_rng(0).choice(len(x), _SAMPLE, replace=False)]


def _check_region(encoder: Encoder, outline: np.ndarray, what: str, x: np.ndarray) -> None:
    first, second = map(repr, encoder.columns.space)
    distance = remoteness(encoder, outline, x)
    mistakes = {
        f"{first} and {second} are swapped": x[:, 1::-1],
        f"the sign of {first} is changed": x[:, :2] * [-1, 1],
        f"the sign of {second} is changed": x[:, :2] * [1, -1],
    }
    for mistake, mended in mistakes.items() if np.median(distance) > FAR else ():
        if np.median(remoteness(encoder, outline, mended)) < _NEAR:
            raise InputError(f"the {what} lie far from those of training, but among them if {mistake}")
    if (is_far := distance > FAR).mean() > _PEAKS or distance.max() > 2 * FAR:
        example = ", ".join(f"{each:g}" for each in x[distance.argmax(), :2])
        notify(f"{_share(is_far)} of the {what} lie far outside the region of training, such as ({example})")


def _check_covariates(columns: Columns, outline: np.ndarray, what: str, x: np.ndarray) -> None:
    for at in range(columns.covariates.start, columns.covariates.stop):
        low = outline[:, at].min()
        high = outline[:, at].max()
        beyond = np.maximum(low - x[:, at], x[:, at] - high) / (high - low or 1e-300)
        if (beyond > _BEYOND).mean() > _PEAKS * bool(columns.space) or beyond.max() > 1:
            is_number = columns.kinds[at].kind == "number"
            span = f" of {low:g} to {high:g}, as far as {x[beyond.argmax(), at]:g}" if is_number else ""
            found = f"{_share(beyond > _BEYOND)} of the {what} have {columns.inputs[at]!r}"
            notify(f"{found} outside its range in training{span}; check its units, since answers there are guesses")


def _share(flags: np.ndarray) -> str:
    return f"{flags.mean():.0%}" if flags.mean() >= 0.01 else "under 1%"
