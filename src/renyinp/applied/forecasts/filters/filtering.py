"""The bank of filters over a batch of histories: each filter's forecast, and how large its errors have been."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from renyinp.applied.forecasts.filters.adjusting import Adjusted
from renyinp.applied.forecasts.filters.filters import LONG, MEDIUM, Filtered, run_filters
from renyinp.applied.forecasts.filters.scales import LOGARITHM, SCALES

_SLOWING = 3
LEAST_ERROR = 1e-4
"""The least size of an error, in stds of the series. Below that, float32 can't tell filters apart."""
_STD_OVER_MEAN_ERROR = 1.25
"""The std of a normal distribution over its mean absolute error."""
_DRIFT_VARIANCE = 0.3
_LEADS_FOR_HALF_TRUST = 15
"""The errors' observed growth counts as much as the filter's formula in a history of this many usual leads."""


class ErrorSizes(NamedTuple):
    """The sizes of the filters' past errors, each as [rows, memories, filters]."""

    rms: np.ndarray
    absolute: np.ndarray
    ahead: np.ndarray
    """The mean absolute error at the usual lead. The others are of one step."""


class Filtering(Adjusted):
    """A batch of histories after filtering. Arrays have a row for each series and scale."""

    @cached_property
    def filtered(self) -> Filtered:
        return run_filters(self.rows, self.positions, self.start, self.bank)

    def by_scale(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(-1, SCALES, *values.shape[1:])

    def by_filter(self, values: np.ndarray) -> np.ndarray:
        """The values reshaped from [rows, filters, ...] to [series, filters of both scales, ...]."""
        return values.reshape(len(self.leads), -1, *values.shape[2:])

    def means(self) -> np.ndarray:
        state = self.filtered
        leads = self.leads.repeat(SCALES, 0)
        lead = leads[:, None].astype(np.float32)
        kept = self.bank.trend_kept[:, None]
        growth = state.drift[..., None] * lead + state.trend[..., None] * ((1 - kept**lead) / (1 - kept))
        # Fast growth seldom lasts, so on the logarithmic scale it slows as it adds up.
        slowing = (_SLOWING * self.scales.unit[:, LOGARITHM, None, None]).astype(np.float32)
        rise = growth[LOGARITHM::SCALES].clip(0)
        growth[LOGARITHM::SCALES] += np.log1p(slowing * rise) / slowing - rise
        means = state.level[..., None] + growth
        means += state.transient[..., None] * self.bank.transient_kept[:, None] ** (lead - 1)
        for table, places in zip(state.seasons, self.rows.positions(leads), strict=True):
            means += table[places, np.arange(len(places))[:, None]].swapaxes(1, 2)
        return means + self.effects.reshape(len(means), 1, -1).astype(np.float32)

    @cached_property
    def error_sizes(self) -> ErrorSizes:
        errors = self.filtered.errors
        optimism = self.optimism()[:, None]
        least = np.where(self.scales.is_constant, 1, LEAST_ERROR).repeat(SCALES)[:, None, None]
        sizes = np.sqrt(errors.squared), errors.absolute, errors.absolute_ahead
        return ErrorSizes(*(np.maximum(size * optimism, least).astype(np.float32) for size in sizes))

    def stds(self) -> np.ndarray:
        bank = self.bank
        leads = self.leads.repeat(SCALES, 0)
        counts = self.counts[:, None]
        growth = bank.variance_growth(leads.max()).T[leads - 1].swapaxes(1, 2)
        for periods, gain in zip(self.rows.periods.T, bank.season_gain, strict=True):
            growth += ((leads - 1) // periods[:, None])[:, None] * (gain * (gain + 2 * bank.level_gain))[:, None]
        # The drift is itself an estimate.
        growth += (leads**2 / counts)[:, None] * (_DRIFT_VARIANCE * bank.level_gain**2)[:, None]
        sizes = self.error_sizes
        one_step = (sizes.rms[:, MEDIUM] + _STD_OVER_MEAN_ERROR * sizes.absolute[:, MEDIUM]) / 2
        # A long history shows how the errors have really grown up to the usual lead.
        usual = self.rows.usual_lead[:, None]
        trust = (np.log(leads) / np.log(usual)).clip(max=1) * counts / (counts + _LEADS_FOR_HALF_TRUST * usual)
        excess = self.excess_ahead()[..., None] * trust[:, None].astype(np.float32)
        return one_step[..., None] * np.sqrt(growth, dtype=np.float32) * np.exp(excess)

    def excess_ahead(self) -> np.ndarray:
        """The log of each filter's errors at the usual lead, over those that its one-step errors imply."""
        usual = self.rows.usual_lead
        expected = self.bank.variance_growth(usual.max()).T[usual - 1] ** 0.5
        ahead = self.error_sizes.ahead[:, [MEDIUM, LONG]].mean(1)
        one_step = self.error_sizes.absolute[:, [MEDIUM, LONG]].mean(1)
        return np.log(ahead / one_step / expected).clip(-2, 2).astype(np.float32)

    def spread(self) -> np.ndarray:
        """How noisy each lead's position in the shorter season is."""
        leads = self.leads.repeat(SCALES, 0)
        if not self.start.seasons:
            return np.ones(leads.shape, np.float32)
        return np.take_along_axis(self.start.seasons[0].spread, self.rows.positions(leads)[0], 1).astype(np.float32)
