"""Every filter's forecast of some histories, and what is known of how far to trust each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from renyinp.forecasting.decomposition import Decomposition, decompose
from renyinp.forecasting.filters import Bank, Filtered, bank_for, memory_weights, run_filters
from renyinp.forecasting.histories import Histories, History
from renyinp.forecasting.regression import effect_of, has_effects
from renyinp.forecasting.scales import SCALES, Scales, on_both_scales

FILTER_FEATURES, SERIES_FEATURES, LEAD_FEATURES = 24, 13, 4
_SLOWING = 3
_LEAST_ERROR = 1e-4
"""In stds of the series. Below that, float32 can't tell filters apart."""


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


class Filtering:
    """Runs the bank over histories with equally many seasons. Its arrays have a row for each series and scale."""

    def __init__(
        self, histories: Sequence[History], leads: np.ndarray, future_inputs: Sequence[np.ndarray | None] | None = None
    ) -> None:
        """`leads` is [series, leads], and a series' future inputs have a row for every step up to its last."""
        self.given, self.leads = Histories.of(histories), leads
        self.values, self.scales = on_both_scales(self.given.y, self.given.usual_lead)
        self.bank: Bank = bank_for(self.given.periods.shape[1])

        left, self.effects = self.values.copy(), np.zeros((len(leads), SCALES, leads.shape[1]))
        self.leverage = np.zeros(len(leads))
        for at, history in enumerate(histories):
            if has_effects(history):
                own = left[at, :, -len(history.y) :]
                effect = effect_of(history, own, leads[at], future_inputs[at] if future_inputs else None)
                own -= effect.past
                self.effects[at], self.leverage[at] = effect.future, effect.leverage

        self.rows = self.given.repeated(SCALES)._replace(y=left.reshape(-1, left.shape[2]))
        positions = self.rows.positions(self.rows.steps)
        self.start: Decomposition = decompose(self.rows, positions)
        self.filtered: Filtered = run_filters(self.rows, positions, self.start, self.bank)
        self.counts = (~np.isnan(self.rows.y)).sum(1)

    def candidates(self) -> Candidates:
        scales, sizes = self.scales, self._error_sizes()
        spread = self._spread()
        means, stds = self._means(), self._stds(sizes) * spread[:, None]
        means, stds = _on_the_plain_scale(self._by_scale(means), self._by_scale(stds), scales, self.values)
        log_sizes = self._comparable(sizes)
        floor = np.where(scales.never_negative, -scales.shift[:, 0] / scales.unit[:, 0], -np.inf)
        parts = (
            means,
            np.log(stds),
            self._log_evidence(log_sizes),
            self._filter_features(sizes, log_sizes),
            self._series_features(sizes),
            self._lead_features(spread),
            floor,
            self.values[:, 0, -1],
        )
        return Candidates(*(torch.from_numpy(np.ascontiguousarray(part, np.float32)) for part in parts))

    def _by_scale(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(-1, SCALES, *values.shape[1:])

    def _by_filter(self, values: np.ndarray) -> np.ndarray:
        """From [rows, filters, ...] to [series, the filters of both scales, ...]."""
        return values.reshape(len(self.leads), -1, *values.shape[2:])

    def _means(self) -> np.ndarray:
        state, bank, leads = self.filtered, self.bank, self.leads.repeat(SCALES, 0)
        lead, kept = leads[:, None].astype(np.float32), bank.trend_kept[:, None]
        growth = state.drift[..., None] * lead + state.trend[..., None] * ((1 - kept**lead) / (1 - kept))
        # Fast growth seldom lasts, so on the logarithmic scale it slows as it adds up.
        slowing = (_SLOWING * self.scales.unit[:, 1, None, None]).astype(np.float32)
        rise = growth[1::SCALES].clip(0)
        growth[1::SCALES] += np.log1p(slowing * rise) / slowing - rise
        means = state.level[..., None] + growth
        means += state.transient[..., None] * bank.transient_kept[:, None] ** (lead - 1)
        for table, places in zip(state.seasons, self.rows.positions(leads), strict=True):
            means += table[places, np.arange(len(places))[:, None]].swapaxes(1, 2)
        return means + self.effects.reshape(len(means), 1, -1).astype(np.float32)

    def _error_sizes(self) -> np.ndarray:
        """The rms, mean absolute and mean absolute error ahead, as [rows, kinds, memories, filters].

        They are scaled up for what the seasons, the drift and the inputs were fitted to.
        """
        errors, leverage = self.filtered.errors, self.leverage.repeat(SCALES)[:, None]
        leverage = leverage + self.bank.drift_share / self.counts[:, None]
        for season, has in zip(self.start.seasons, self.bank.has_season, strict=True):
            leverage = leverage + season.leverage[:, None] * has
        flattery = np.sqrt((1 + leverage) / (1 - leverage).clip(0.2))[:, None, None]
        least = np.where(self.scales.is_constant, 1, _LEAST_ERROR).repeat(SCALES)[:, None, None, None]
        sizes = np.stack([np.sqrt(errors.squared), errors.absolute, errors.absolute_ahead], 1)
        return np.maximum(sizes * flattery, least).astype(np.float32)

    def _stds(self, sizes: np.ndarray) -> np.ndarray:
        bank, leads = self.bank, self.leads.repeat(SCALES, 0)
        growth = np.cumsum(bank.response(leads.max()) ** 2, 1).T[leads - 1].swapaxes(1, 2)
        for periods, gain in zip(self.rows.periods.T, bank.season_gain, strict=True):
            growth += ((leads - 1) // periods[:, None])[:, None] * (gain * (gain + 2 * bank.level_gain))[:, None]
        # The drift is itself an estimate.
        growth += (leads**2 / self.counts[:, None])[:, None] * (0.3 * bank.level_gain**2)[:, None]
        one_step = (sizes[:, 0, 1] + 1.25 * sizes[:, 1, 1]) / 2
        # A long history shows how the errors have really grown up to the usual lead.
        usual = self.rows.usual_lead[:, None]
        trust = (np.log(leads) / np.log(usual)).clip(max=1) * self.counts[:, None] / (self.counts[:, None] + 15 * usual)
        excess = self._excess_ahead(sizes)[..., None] * trust[:, None].astype(np.float32)
        return one_step[..., None] * np.sqrt(growth, dtype=np.float32) * np.exp(excess)

    def _excess_ahead(self, sizes: np.ndarray) -> np.ndarray:
        """The log of how much worse each filter has done at the usual lead than its own account of errors expects."""
        usual = self.rows.usual_lead
        expected = np.cumsum(self.bank.response(usual.max()) ** 2, 1).T[usual - 1] ** 0.5
        return np.log(sizes[:, 2, 1:].mean(1) / sizes[:, 1, 1:].mean(1) / expected).clip(-2, 2).astype(np.float32)

    def _spread(self) -> np.ndarray:
        """How noisy each lead's position in the shorter season is."""
        leads = self.leads.repeat(SCALES, 0)
        if not self.start.seasons:
            return np.ones(leads.shape, np.float32)
        return np.take_along_axis(self.start.seasons[0].spread, self.rows.positions(leads)[0], 1).astype(np.float32)

    def _comparable(self, sizes: np.ndarray) -> np.ndarray:
        """The logs of the sizes in the plain scale's units, by the slope of the logarithm at the values of the past."""
        scales, weights = self.scales, memory_weights(self.given)
        logs = np.nan_to_num(self.values[:, 1] * scales.unit[:, 1:] + scales.shift[:, 1:])
        log_slope = (weights * logs[:, None]).sum(2) + np.log(scales.unit[:, 1:] / scales.unit[:, :1])
        log_sizes = self._by_scale(np.log(sizes))
        log_sizes[:, 1] += log_slope[:, None, :, None]
        log_sizes[:, 1] = np.where(scales.never_negative[:, None, None, None], log_sizes[:, 1], log_sizes[:, 0])
        by_filter = np.moveaxis(log_sizes, -1, 2).reshape(len(logs), -1, *sizes.shape[1:3])
        return by_filter - by_filter.min(1, keepdims=True)

    def _log_evidence(self, log_sizes: np.ndarray) -> np.ndarray:
        """Every filter is wrong, so the evidence counts for far fewer values than there are."""
        one_step, ahead = log_sizes[:, :, :2, 1:].mean((2, 3)), log_sizes[:, :, 2, 1:].mean(2)
        counts = self.counts[::SCALES, None].clip(max=200)
        evidence = -0.4 * counts**0.8 * (one_step + 0.3 * ahead)
        evidence[~self.scales.never_negative, len(self.bank.limit) :] = -np.inf
        return evidence

    def _filter_features(self, sizes: np.ndarray, log_sizes: np.ndarray) -> np.ndarray:
        state, bank, size = self.filtered, self.bank, sizes[:, 1, 1]
        missing = [np.zeros_like(bank.limit)] * (2 - len(bank.has_season))
        settings = [
            *bank[:2],
            bank.trend_gain**0.5,
            bank.trend_kept,
            bank.transient_gain,
            (bank.limit < 10) - 2 * bank.jumps,
        ]
        settings += [*bank.has_season, *missing, *bank.season_gain**0.5, *missing]
        slope = (state.drift + state.trend) * self.rows.usual_lead[:, None]
        own = [state.errors.signed[:, 0] * 3, state.recent[-1], slope]
        is_logarithm = (np.arange(len(size)) % SCALES)[:, None]
        ahead = 2 * self._excess_ahead(sizes)
        each = np.broadcast_arrays(*settings, is_logarithm, ahead, *(np.arcsinh(part / size) for part in own))
        relative = np.arcsinh(8 * log_sizes).reshape(*log_sizes.shape[:2], -1) - 1
        return np.concatenate([self._by_filter(np.stack(each, -1, dtype=np.float32)), relative], -1)

    def _series_features(self, sizes: np.ndarray) -> np.ndarray:
        y, scales, counts = self.given.y, self.scales, self.counts[::SCALES]
        best = np.log(sizes[::SCALES].min(3))
        noise = np.exp(best[:, 1, 1]) * scales.unit[:, 0]
        seasons = [
            part for each in self.start.seasons for part in (each.strength[1::SCALES], each.leverage[::SCALES] ** 0.5)
        ]
        features = [
            np.log(counts.clip(max=600)) - 4,
            np.log(self.given.usual_lead) - 2,
            (y == 0).sum(1) / counts * 2,
            np.log((noise / np.abs(scales.shift[:, 0]).clip(noise / 3)).clip(1e-3)) / 2 + 1.5,
            scales.never_negative,
            best[:, 1, 1].clip(-5) / 2 + 0.5,
            2 * (best[:, 1, 0] - best[:, 1, 1]).clip(-2),
            2 * (best[:, 1, 1] - best[:, 1, 2]).clip(-2),
            3 * (best[:, 0, 1] - best[:, 1, 1]).clip(max=1.5),
            *seasons,
            *[0 * counts] * (4 - len(seasons)),
        ]
        return np.stack(features, -1)

    def _lead_features(self, spread: np.ndarray) -> np.ndarray:
        leads, usual, counts = self.leads, self.given.usual_lead[:, None], self.counts[::SCALES, None]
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
    is_used = scales.never_negative[:, None, None]
    of_logs = np.where(is_used, (median - scales.offset[:, None, None] - shift) / unit, means[:, 0]).clip(max=1e12)
    stds_of_logs = np.where(is_used, median * log_unit * stds[:, 1] / unit, stds[:, 0]).clip(1e-12, 1e12)
    return np.concatenate([means[:, 0], of_logs], 1), np.concatenate([stds[:, 0], stds_of_logs], 1)
