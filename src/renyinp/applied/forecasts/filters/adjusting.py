"""Histories as the filters see them: on both scales, and without the effects of their inputs and smooth cycles."""

from collections.abc import Sequence

import numpy as np

from renyinp.applied.forecasts.filters.bank import bank_for
from renyinp.applied.forecasts.filters.decomposition import decompose
from renyinp.applied.forecasts.filters.histories import Histories, History
from renyinp.applied.forecasts.filters.regression import effects_of, has_effects, log_shares_of
from renyinp.applied.forecasts.filters.scales import LOGARITHM, PLAIN, SCALES, on_both_scales


class Adjusted:
    """A batch of histories that have equally many seasons. `rows` has a row for each series and scale."""

    def __init__(
        self,
        histories: Sequence[History],
        leads: np.ndarray,
        future_inputs: Sequence[np.ndarray | None] | None = None,
        spares_troughs: bool = True,
    ) -> None:
        """`leads` is [series, leads], and a series' future inputs have a row for every step up to its last lead.

        If it `spares_troughs`, the logarithm is of a value plus the depth of the latest trough.
        """
        self.leads = leads
        self.factors = np.ones(leads.shape)
        """What inputs multiply each lead by. The filters see the history without such effects."""
        self.past_factors = np.ones((len(leads), max(len(history.y) for history in histories)))
        self.stds_of_factors = np.zeros(leads.shape)
        """The uncertainty of each factor, as a share of it. `extra_stds` is that of the effects, standardised."""
        self.extra_stds = np.zeros(leads.shape)
        self.leverage = np.zeros(len(leads))
        future_inputs = future_inputs or [None] * len(histories)
        histories = [self._without_shares(at, each, future_inputs[at]) for at, each in enumerate(histories)]

        self.given = Histories.of(histories)
        may_be_negative = np.array([history.may_be_negative for history in histories])
        recent_steps = self.given.usual_lead if spares_troughs else np.ones(len(histories), int)
        self.values, self.scales = on_both_scales(self.given.y, recent_steps, may_be_negative)
        self.effects = np.zeros((len(leads), SCALES, leads.shape[1]))
        """What inputs and cycles add to each lead."""
        self.past_effects = np.zeros(self.values.shape)
        for at, history in enumerate(histories):
            if has_effects(history):
                self._find_effects(at, history, future_inputs[at])
        left = self.values - self.past_effects
        self.rows = self.given.repeated(SCALES)._replace(y=left.reshape(-1, left.shape[2]))
        self.counts = (~np.isnan(self.rows.y)).sum(1)
        self.positions = self.rows.positions(self.rows.steps)
        self.start = decompose(self.rows, self.positions)
        self.bank = bank_for(self.given.periods.shape[1])

    def optimism(self) -> np.ndarray:
        """The factor by which each filter's error std is too small, since seasons, drift and inputs were fitted."""
        leverage = self.leverage.repeat(SCALES)[:, None] + self.bank.drift_share / self.counts[:, None]
        for season, has in zip(self.start.seasons, self.bank.has_season, strict=True):
            leverage = leverage + season.leverage[:, None] * has
        return np.sqrt((1 + leverage) / (1 - leverage).clip(0.2))

    def _without_shares(self, at: int, history: History, future_inputs: np.ndarray | None) -> History:
        if (effect := log_shares_of(history, self.leads[at], future_inputs)) is None:
            return history
        self.factors[at] = np.exp(effect.future)
        self.past_factors[at, -len(history.y) :] = np.exp(effect.past)
        self.stds_of_factors[at] = effect.extra_std
        self.leverage[at] = effect.leverage
        return history._replace(y=history.y / np.exp(effect.past), inputs=None, holidays=0)

    def _find_effects(self, at: int, history: History, future_inputs: np.ndarray | None) -> None:
        own = slice(-len(history.y), None)
        log_unit = self.scales.unit[at, LOGARITHM]
        effects = effects_of(history, self.values[at, :, own], log_unit, self.leads[at], future_inputs)
        self.past_effects[at, :, own] = [effect.past for effect in effects]
        self.effects[at] = [effect.future for effect in effects]
        self.extra_stds[at] = effects[PLAIN].extra_std
        self.leverage[at] = max(self.leverage[at], *(effect.leverage for effect in effects))
