"""The two scales on which each series is filtered: as it is, and its logarithm."""

from typing import NamedTuple

import numpy as np

from renyinp.applied.jobs.floors import is_an_amount

SCALES = 2
PLAIN, LOGARITHM = range(SCALES)
_FARTHEST_ZERO = 2
"""How many ranges below a series its 0 is put, if that lies further off, as kelvin's does, or is no floor."""


class BothScales(NamedTuple):
    """`shift` and `unit` standardise a series on each scale, as [series, scales]."""

    offset: np.ndarray
    """What is added before the logarithm, so that a 0 has one."""
    zero: np.ndarray
    """The value from which a series' size is measured."""
    never_negative: np.ndarray
    has_logarithm: np.ndarray
    """Whether the second scale is used. It is not for a series of one or two values that may be negative."""
    shift: np.ndarray
    unit: np.ndarray
    is_constant: np.ndarray


def on_both_scales(y: np.ndarray, usual_lead: np.ndarray, may_be_negative: np.ndarray) -> tuple[np.ndarray, BothScales]:
    """The standardised values, as [series, scales, steps]."""
    least = np.nanmin(y, 1)
    most = np.nanmax(y, 1)
    never_negative = is_an_amount(least) & ~may_be_negative
    is_constant = least == most
    reach = _FARTHEST_ZERO * (most - least)
    # Yes and no have only two latent values, and a logarithm would bend their forecast towards the lower.
    has_values_between = ((least[:, None] < y) & (y < most[:, None])).any(1)
    is_0_moved = ((~never_negative & has_values_between) | (least > reach)) & ~is_constant
    zero = np.where(is_0_moved, least - reach, 0)
    has_logarithm = never_negative | is_0_moved
    typical = np.nansum(y, 1) / (y > 0).sum(1).clip(1)
    offset = np.where(least > zero, 0, np.where(typical > 0, 0.1 * typical, 1))
    # In a season's trough, a small change is a large share. This keeps it from moving the peaks by as much.
    recent = np.where(np.arange(y.shape[1], 0, -1) <= usual_lead[:, None], y, np.nan)
    offset = np.maximum(offset, np.nanmean(recent, 1) - np.nanmin(recent, 1))
    offset -= zero
    both = np.stack([y, np.log(np.where(has_logarithm[:, None], y + offset[:, None], 1 + 0 * y))], 1)
    shift = np.nanmean(both, 2)
    unit = np.nanstd(both, 2)
    # With one distinct value, all that is known of a series' noise is that it hasn't shown yet.
    guess = np.column_stack([np.where(most != 0, np.abs(most), 1), np.ones(len(y))])
    unit = np.where(is_constant[:, None] | (unit == 0), guess / (~np.isnan(y)).sum(1, keepdims=True), unit)
    return (both - shift[..., None]) / unit[..., None], BothScales(
        offset, zero, never_negative, has_logarithm, shift, unit, is_constant
    )


def on_the_plain_scale(
    means: np.ndarray, stds: np.ndarray, scales: BothScales, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Means and stds of [series, scales, filters, steps] on the plain scale, as [series, all filters, steps].

    A filter of logarithms gives its median, and the slope there its std.
    """
    shift, log_shift = scales.shift.T[..., None, None]
    unit, log_unit = scales.unit.T[..., None, None]
    least, most = (extreme(values[:, LOGARITHM], 1)[:, None, None] for extreme in (np.nanmin, np.nanmax))
    # Growth is followed for twice the range of the past, and no further.
    reach = 2 * (most - least) + 1
    logs = log_shift + log_unit * means[:, LOGARITHM].clip(least - reach, most + reach)
    median = np.exp(logs.clip(max=600))
    is_used = scales.has_logarithm[:, None, None]
    of_logs = np.where(is_used, (median - scales.offset[:, None, None] - shift) / unit, means[:, PLAIN])
    stds_of_logs = np.where(is_used, median * log_unit * stds[:, LOGARITHM] / unit, stds[:, PLAIN])
    return (
        np.concatenate([means[:, PLAIN], of_logs.clip(max=1e12)], 1),
        np.concatenate([stds[:, PLAIN], stds_of_logs.clip(1e-12, 1e12)], 1),
    )
