"""Every filter's forecast of some histories, and what is known of how far to trust each."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from renyinp.forecasting.filtering import Filtering
from renyinp.forecasting.filters import memory_weights
from renyinp.forecasting.scales import SCALES, Scales

FILTER_FEATURES, SERIES_FEATURES, LEAD_FEATURES = 24, 13, 4


class Candidates(NamedTuple):
    """Values are standardised by each series' own mean and std. Filters of both scales share one axis."""

    means: Tensor
    """As [series, filters, leads], like the next."""
    log_stds: Tensor
    log_evidence: Tensor
    """As [series, filters]: tempered, and minus infinity where the logarithm doesn't exist."""
    filter_features: Tensor
    series_features: Tensor
    lead_features: Tensor
    floor: Tensor
    """Where 0 lies, for a series that has never been negative, and otherwise minus infinity."""
    latest: Tensor
    """The last value."""


def candidates_of(filtering: Filtering) -> Candidates:
    scales, sizes = filtering.scales, filtering.error_sizes()
    spread = filtering.spread()
    means, stds = filtering.means(), filtering.stds(sizes) * spread[:, None]
    means, stds = _on_the_plain_scale(filtering.by_scale(means), filtering.by_scale(stds), scales, filtering.values)
    log_sizes = _comparable(filtering, sizes)
    floor = np.where(scales.never_negative, -scales.shift[:, 0] / scales.unit[:, 0], -np.inf)
    parts = (
        means,
        np.log(stds),
        _log_evidence(filtering, log_sizes),
        _filter_features(filtering, sizes, log_sizes),
        _series_features(filtering, sizes),
        _lead_features(filtering, spread),
        floor,
        filtering.values[:, 0, -1],
    )
    return Candidates(*(torch.from_numpy(np.ascontiguousarray(part, np.float32)) for part in parts))


def _comparable(filtering: Filtering, sizes: np.ndarray) -> np.ndarray:
    """The logs of the sizes in the plain scale's units, by the slope of the logarithm at the values of the past."""
    scales, weights = filtering.scales, memory_weights(filtering.given)
    logs = np.nan_to_num(filtering.values[:, 1] * scales.unit[:, 1:] + scales.shift[:, 1:])
    log_slope = (weights * logs[:, None]).sum(2) + np.log(scales.unit[:, 1:] / scales.unit[:, :1])
    log_sizes = filtering.by_scale(np.log(sizes))
    log_sizes[:, 1] += log_slope[:, None, :, None]
    log_sizes[:, 1] = np.where(scales.has_logarithm[:, None, None, None], log_sizes[:, 1], log_sizes[:, 0])
    by_filter = np.moveaxis(log_sizes, -1, 2).reshape(len(logs), -1, *sizes.shape[1:3])
    return by_filter - by_filter.min(1, keepdims=True)


def _log_evidence(filtering: Filtering, log_sizes: np.ndarray) -> np.ndarray:
    """Every filter is wrong, so the evidence counts for far fewer values than there are."""
    one_step, ahead = log_sizes[:, :, :2, 1:].mean((2, 3)), log_sizes[:, :, 2, 1:].mean(2)
    counts = filtering.counts[::SCALES, None].clip(max=200)
    evidence = -0.4 * counts**0.8 * (one_step + 0.3 * ahead)
    evidence[~filtering.scales.has_logarithm, len(filtering.bank.limit) :] = -np.inf
    return evidence


def _filter_features(filtering: Filtering, sizes: np.ndarray, log_sizes: np.ndarray) -> np.ndarray:
    state, bank, size = filtering.filtered, filtering.bank, sizes[:, 1, 1]
    missing = [np.zeros_like(bank.limit)] * (2 - len(bank.has_season))
    settings = [
        *bank[:2],
        bank.trend_gain**0.5,
        bank.trend_kept,
        bank.transient_gain,
        (bank.limit < 10) - 2 * bank.jumps,
    ]
    settings += [*bank.has_season, *missing, *bank.season_gain**0.5, *missing]
    slope = (state.drift + state.trend) * filtering.rows.usual_lead[:, None]
    own = [state.errors.signed[:, 0] * 3, state.recent[-1], slope]
    is_logarithm = (np.arange(len(size)) % SCALES)[:, None]
    ahead = 2 * filtering.excess_ahead(sizes)
    each = np.broadcast_arrays(*settings, is_logarithm, ahead, *(np.arcsinh(part / size) for part in own))
    relative = np.arcsinh(8 * log_sizes).reshape(*log_sizes.shape[:2], -1) - 1
    return np.concatenate([filtering.by_filter(np.stack(each, -1, dtype=np.float32)), relative], -1)


def _series_features(filtering: Filtering, sizes: np.ndarray) -> np.ndarray:
    y, scales, counts = filtering.given.y, filtering.scales, filtering.counts[::SCALES]
    best = np.log(sizes[::SCALES].min(3))
    noise = np.exp(best[:, 1, 1]) * scales.unit[:, 0]
    seasons = [
        part for each in filtering.start.seasons for part in (each.strength[1::SCALES], each.leverage[::SCALES] ** 0.5)
    ]
    features = [
        np.log(counts.clip(max=600)) - 4,
        np.log(filtering.given.usual_lead) - 2,
        (y == 0).sum(1) / counts * 2,
        np.log((noise / np.abs(scales.shift[:, 0] - scales.zero).clip(noise / 3)).clip(1e-3)) / 2 + 1.5,
        scales.has_logarithm,
        best[:, 1, 1].clip(-5) / 2 + 0.5,
        2 * (best[:, 1, 0] - best[:, 1, 1]).clip(-2),
        2 * (best[:, 1, 1] - best[:, 1, 2]).clip(-2),
        3 * (best[:, 0, 1] - best[:, 1, 1]).clip(max=1.5),
        *seasons,
        *[0 * counts] * (4 - len(seasons)),
    ]
    return np.stack(features, -1)


def _lead_features(filtering: Filtering, spread: np.ndarray) -> np.ndarray:
    leads, usual, counts = filtering.leads, filtering.given.usual_lead[:, None], filtering.counts[::SCALES, None]
    features = [
        np.log(leads.clip(max=200)) - 1.5,
        np.log(leads / usual).clip(max=2.5),
        np.log(leads / counts).clip(-5, 1) / 2 + 1,
    ]
    return np.stack([*features, 2 * np.log(spread[::SCALES]).clip(-2)], -1)


def _on_the_plain_scale(
    means: np.ndarray, stds: np.ndarray, scales: Scales, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From [series, scales, filters, leads]. A filter of logarithms gives its median, and the slope there its std."""
    (shift, log_shift), (unit, log_unit) = (part.T[..., None, None] for part in (scales.shift, scales.unit))
    least, most = (extreme(values[:, 1], 1)[:, None, None] for extreme in (np.nanmin, np.nanmax))
    # Growth is followed for twice the range of the past, and no further.
    reach = 2 * (most - least) + 1
    median = np.exp((log_shift + log_unit * means[:, 1].clip(least - reach, most + reach)).clip(max=600))
    is_used = scales.has_logarithm[:, None, None]
    of_logs = np.where(is_used, (median - scales.offset[:, None, None] - shift) / unit, means[:, 0]).clip(max=1e12)
    stds_of_logs = np.where(is_used, median * log_unit * stds[:, 1] / unit, stds[:, 0]).clip(1e-12, 1e12)
    return np.concatenate([means[:, 0], of_logs], 1), np.concatenate([stds[:, 0], stds_of_logs], 1)
