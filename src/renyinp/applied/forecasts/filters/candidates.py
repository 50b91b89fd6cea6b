"""Every filter's forecast of some histories, and what is known of how far to trust each."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from renyinp.applied.forecasts.filters.bank import NO_LIMIT
from renyinp.applied.forecasts.filters.filtering import ErrorSizes, Filtering
from renyinp.applied.forecasts.filters.filters import LONG, MEDIUM, SHORT, memory_weights
from renyinp.applied.forecasts.filters.scales import LOGARITHM, PLAIN, SCALES, on_the_plain_scale

FILTER_FEATURES = 24
SERIES_FEATURES = 13
LEAD_FEATURES = 4
_TEMPERING = 0.4
_TEMPERING_POWER = 0.8
_MOST_COUNTED = 200
"""No filter is the true model, so n values, up to this many, count as evidence for only 0.4 n^0.8."""
_WEIGHT_AHEAD = 0.3
"""The weight of the errors at the usual lead, beside those of one step."""


class FilterForecasts(NamedTuple):
    """The network's input, standardised by each series' mean and std. Filters of both scales share one axis."""

    means: Tensor
    """The means and the `log_stds` are [series, filters, leads]."""
    log_stds: Tensor
    log_evidence: Tensor
    """The tempered log evidence, as [series, filters]. It is −∞ where a series has no logarithm."""
    filter_features: Tensor
    series_features: Tensor
    lead_features: Tensor
    floor: Tensor
    """Where 0 lies, for a series that has never been negative, and otherwise minus infinity."""
    latest: Tensor
    """The last value."""


def candidates_of(filtering: Filtering) -> FilterForecasts:
    scales = filtering.scales
    spread = filtering.spread()
    by_scale = filtering.by_scale(filtering.means()), filtering.by_scale(filtering.stds() * spread[:, None])
    means, stds = on_the_plain_scale(*by_scale, scales, filtering.values)
    log_excess = _log_excess_errors(filtering)
    parts = (
        means,
        np.log(stds),
        _log_evidence(filtering, log_excess),
        _filter_features(filtering, log_excess),
        _series_features(filtering),
        _lead_features(filtering, spread),
        np.where(scales.never_negative, -scales.shift[:, PLAIN] / scales.unit[:, PLAIN], -np.inf),
        filtering.values[:, PLAIN, -1],
    )
    return FilterForecasts(*(torch.from_numpy(np.ascontiguousarray(part, np.float32)) for part in parts))


def _log_excess_errors(filtering: Filtering) -> ErrorSizes:
    """The log of each filter's errors over the best filter's, as [series, filters of both scales, memories].

    Errors of the logarithm are put in plain units by its slope at the values of the past.
    """
    scales = filtering.scales
    log_unit = scales.unit[:, LOGARITHM, None]
    logs = np.nan_to_num(filtering.values[:, LOGARITHM] * log_unit + scales.shift[:, LOGARITHM, None])
    log_slope = (memory_weights(filtering.given) * logs[:, None]).sum(2) + np.log(
        log_unit / scales.unit[:, PLAIN, None]
    )

    def log_excess(sizes: np.ndarray) -> np.ndarray:
        plain, of_logs = filtering.by_scale(np.log(sizes)).swapaxes(0, 1)
        of_logs = np.where(scales.has_logarithm[:, None, None], of_logs + log_slope[..., None], plain)
        every = np.concatenate([plain, of_logs], -1, dtype=np.float32).swapaxes(1, 2)
        return every - every.min(1, keepdims=True)

    return ErrorSizes(*map(log_excess, filtering.error_sizes))


def _log_evidence(filtering: Filtering, log_excess: ErrorSizes) -> np.ndarray:
    rms, absolute, ahead = (each[..., [MEDIUM, LONG]].mean(-1) for each in log_excess)
    counts = filtering.counts[::SCALES, None].clip(max=_MOST_COUNTED)
    evidence = -_TEMPERING * counts**_TEMPERING_POWER * ((rms + absolute) / 2 + _WEIGHT_AHEAD * ahead)
    of_logarithms = slice(len(filtering.bank.limit), None)
    evidence[~filtering.scales.has_logarithm, of_logarithms] = -np.inf
    return evidence


# The numbers in the features below only bring each near the range of −1 to 1. The shipped weights depend on them.


def _filter_features(filtering: Filtering, log_excess: ErrorSizes) -> np.ndarray:
    state = filtering.filtered
    bank = filtering.bank
    absent_seasons = [np.zeros_like(bank.limit)] * (2 - len(bank.has_season))
    settings = [
        bank.level_gain,
        bank.drift_share,
        bank.trend_gain**0.5,
        bank.trend_kept,
        bank.transient_gain,
        (bank.limit < NO_LIMIT) - 2 * bank.jumps,
        *bank.has_season,
        *absent_seasons,
        *bank.season_gain**0.5,
        *absent_seasons,
    ]
    usual_error = filtering.error_sizes.absolute[:, MEDIUM]
    recent_bias = 3 * state.errors.signed[:, SHORT]
    last_error = state.recent[-1]
    rise_ahead = (state.drift + state.trend) * filtering.rows.usual_lead[:, None]
    is_logarithm = (np.arange(len(usual_error)) % SCALES)[:, None]
    in_errors = (np.arcsinh(part / usual_error) for part in (recent_bias, last_error, rise_ahead))
    own = np.broadcast_arrays(*settings, is_logarithm, 2 * filtering.excess_ahead(), *in_errors)
    beside_the_best = np.arcsinh(8 * np.concatenate(log_excess, -1)) - 1
    return np.concatenate([filtering.by_filter(np.stack(own, -1, dtype=np.float32)), beside_the_best], -1)


def _series_features(filtering: Filtering) -> np.ndarray:
    scales = filtering.scales
    counts = filtering.counts[::SCALES]
    log_rms, log_absolute, _ = (np.log(sizes[PLAIN::SCALES].min(-1)) for sizes in filtering.error_sizes)
    log_usual = log_absolute[:, MEDIUM]
    noise = np.exp(log_usual) * scales.unit[:, PLAIN]
    size = np.abs(scales.shift[:, PLAIN] - scales.zero).clip(noise / 3)
    share_of_zeros = (filtering.given.y == 0).sum(1) / counts
    heaviness_of_tails = log_rms[:, MEDIUM] - log_usual
    seasons = [
        part
        for season in filtering.start.seasons
        for part in (season.strength[LOGARITHM::SCALES], season.leverage[PLAIN::SCALES] ** 0.5)
    ]
    features = [
        np.log(counts.clip(max=600)) - 4,
        np.log(filtering.given.usual_lead) - 2,
        2 * share_of_zeros,
        np.log((noise / size).clip(1e-3)) / 2 + 1.5,
        scales.has_logarithm,
        log_usual.clip(-5) / 2 + 0.5,
        2 * (log_absolute[:, SHORT] - log_usual).clip(-2),
        2 * (log_usual - log_absolute[:, LONG]).clip(-2),
        3 * heaviness_of_tails.clip(max=1.5),
        *seasons,
        *[0 * counts] * (4 - len(seasons)),
    ]
    return np.stack(features, -1)


def _lead_features(filtering: Filtering, spread: np.ndarray) -> np.ndarray:
    leads = filtering.leads
    usual = filtering.given.usual_lead[:, None]
    counts = filtering.counts[::SCALES, None]
    features = [
        np.log(leads.clip(max=200)) - 1.5,
        np.log(leads / usual).clip(max=2.5),
        np.log(leads / counts).clip(-5, 1) / 2 + 1,
    ]
    return np.stack([*features, 2 * np.log(spread[::SCALES]).clip(-2)], -1)
