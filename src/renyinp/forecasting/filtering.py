"""The bank of filters over a batch of histories: each filter's forecast, and how large its errors have been."""

from collections.abc import Sequence

import numpy as np

from renyinp.forecasting.decomposition import Decomposition, decompose
from renyinp.forecasting.filters import Bank, Filtered, bank_for, run_filters
from renyinp.forecasting.histories import Histories, History
from renyinp.forecasting.regression import effects_of, has_effects, log_shares_of
from renyinp.forecasting.scales import SCALES, on_both_scales

_SLOWING = 3
_LEAST_ERROR = 1e-4
"""In stds of the series. Below that, float32 can't tell filters apart."""


class Filtering:
    """Runs the bank over histories with equally many seasons. Its arrays have a row for each series and scale."""

    def __init__(
        self, histories: Sequence[History], leads: np.ndarray, future_inputs: Sequence[np.ndarray | None] | None = None
    ) -> None:
        """`leads` is [series, leads], and a series' future inputs have a row for every step up to its last."""
        self.leads = leads
        self.factors = np.ones(leads.shape)
        """What inputs multiply each lead by. The filters see the history without such effects."""
        self.doubts_of_factors = np.zeros(leads.shape)
        """As shares, where the next is in standardised units."""
        self.doubts = np.zeros(leads.shape)
        self.leverage = np.zeros(len(leads))
        future_inputs = future_inputs or [None] * len(histories)
        histories = [self._without_shares(at, each, future_inputs[at]) for at, each in enumerate(histories)]

        self.given = Histories.of(histories)
        may_be_negative = np.array([history.may_be_negative for history in histories])
        self.values, self.scales = on_both_scales(self.given.y, self.given.usual_lead, may_be_negative)
        self.bank: Bank = bank_for(self.given.periods.shape[1])
        left, self.effects = self.values.copy(), np.zeros((len(leads), SCALES, leads.shape[1]))
        for at, history in enumerate(histories):
            if has_effects(history):
                own = left[at, :, -len(history.y) :]
                effects = effects_of(history, own, leads[at], future_inputs[at])
                own -= [effect.past for effect in effects]
                self.effects[at] = [effect.future for effect in effects]
                self.doubts[at] = effects[0].doubt
                self.leverage[at] = max(self.leverage[at], *(effect.leverage for effect in effects))
        self.rows = self.given.repeated(SCALES)._replace(y=left.reshape(-1, left.shape[2]))
        positions = self.rows.positions(self.rows.steps)
        self.start: Decomposition = decompose(self.rows, positions)
        self.filtered: Filtered = run_filters(self.rows, positions, self.start, self.bank)
        self.counts = (~np.isnan(self.rows.y)).sum(1)

    def _without_shares(self, at: int, history: History, future_inputs: np.ndarray | None) -> History:
        if (effect := log_shares_of(history, self.leads[at], future_inputs)) is None:
            return history
        self.factors[at] = np.exp(effect.future)
        self.doubts_of_factors[at] = effect.doubt
        self.leverage[at] = effect.leverage
        return history._replace(y=history.y / np.exp(effect.past), inputs=None)

    def by_scale(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(-1, SCALES, *values.shape[1:])

    def by_filter(self, values: np.ndarray) -> np.ndarray:
        """From [rows, filters, ...] to [series, the filters of both scales, ...]."""
        return values.reshape(len(self.leads), -1, *values.shape[2:])

    def means(self) -> np.ndarray:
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

    def error_sizes(self) -> np.ndarray:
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

    def stds(self, sizes: np.ndarray) -> np.ndarray:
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
        excess = self.excess_ahead(sizes)[..., None] * trust[:, None].astype(np.float32)
        return one_step[..., None] * np.sqrt(growth, dtype=np.float32) * np.exp(excess)

    def excess_ahead(self, sizes: np.ndarray) -> np.ndarray:
        """The log of how much worse each filter has done at the usual lead than its own account of errors expects."""
        usual = self.rows.usual_lead
        expected = np.cumsum(self.bank.response(usual.max()) ** 2, 1).T[usual - 1] ** 0.5
        return np.log(sizes[:, 2, 1:].mean(1) / sizes[:, 1, 1:].mean(1) / expected).clip(-2, 2).astype(np.float32)

    def spread(self) -> np.ndarray:
        """How noisy each lead's position in the shorter season is."""
        leads = self.leads.repeat(SCALES, 0)
        if not self.start.seasons:
            return np.ones(leads.shape, np.float32)
        return np.take_along_axis(self.start.seasons[0].spread, self.rows.positions(leads)[0], 1).astype(np.float32)
