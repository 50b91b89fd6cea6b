"""The two scales on which each series is filtered: as it is, and its logarithm."""

from typing import NamedTuple

import numpy as np

SCALES = 2


class Scales(NamedTuple):
    """`shift` and `unit` standardise a series on each scale, as [series, scales]."""

    offset: np.ndarray
    """What is added before the logarithm, so that a 0 has one."""
    never_negative: np.ndarray
    """Only these series have a logarithm. For the others, the second scale is not used."""
    shift: np.ndarray
    unit: np.ndarray
    is_constant: np.ndarray


def on_both_scales(y: np.ndarray, usual_lead: np.ndarray) -> tuple[np.ndarray, Scales]:
    """The standardised values, as [series, scales, steps]."""
    least, most = np.nanmin(y, 1), np.nanmax(y, 1)
    never_negative, is_constant = least >= 0, least == most
    typical = np.nansum(y, 1) / (y > 0).sum(1).clip(1)
    offset = np.where(least > 0, 0, np.where(typical > 0, 0.1 * typical, 1))
    # In a season's trough, a small change is a large share. This keeps it from moving the peaks by as much.
    recent = np.where(np.arange(y.shape[1], 0, -1) <= usual_lead[:, None], y, np.nan)
    offset = np.maximum(offset, np.nanmean(recent, 1) - np.nanmin(recent, 1))
    both = np.stack([y, np.log(np.where(never_negative[:, None], y + offset[:, None], 1 + 0 * y))], 1)
    shift, unit = np.nanmean(both, 2), np.nanstd(both, 2)
    # With one distinct value, all that is known of a series' noise is that it hasn't shown yet.
    guess = np.column_stack([np.where(most != 0, np.abs(most), 1), np.ones(len(y))])
    unit = np.where(is_constant[:, None] | (unit == 0), guess / (~np.isnan(y)).sum(1, keepdims=True), unit)
    return (both - shift[..., None]) / unit[..., None], Scales(offset, never_negative, shift, unit, is_constant)
