"""Values so far from all others that they would set the scale, such as −9999."""

from dataclasses import replace

import numpy as np

from renyinp.errors import counted, notify
from renyinp.observations.observations import Observations

_GLITCH_SPANS = 30
"""In widths of an output's central 90%. A long tail, such as rainfall's, stays well within it."""


def without_glitches(observations: Observations) -> Observations:
    """Blank them, with a notice."""
    y = observations.y.copy()
    for output, values in enumerate(y.T):
        kind = observations.schema.outputs[output]
        if np.isnan(values).all() or kind.levels or (kind.kind == "count" and observations.schema.has_exposure):
            continue
        if (wild := are_glitches(values, observations.is_censored[:, output])).any():
            names = observations.listed(observations.series[wild])
            message = f"left out {counted(int(wild.sum()), 'value')} far from all others, in {names}"
            notify(f"{message}: {observations.first_output(output, wild)}")
            values[wild] = np.nan
    return replace(observations, y=y)


def are_glitches(values: np.ndarray, is_censored: np.ndarray) -> np.ndarray:
    low, high = np.nanquantile(values, [0.05, 0.95])
    distance = abs(values - (low + high) / 2)
    wild = (high > low) & (distance > _GLITCH_SPANS * (high - low)) & ~is_censored
    return wild & (wild.any() and not _ends_a_tail(distance, wild))


def _ends_a_tail(distance: np.ndarray, wild: np.ndarray) -> bool:
    """Whether other values lead up to the wild ones, as the largest countries' populations do."""
    return bool(distance[wild].min() < 3 * np.nanmax(distance[~wild]))
