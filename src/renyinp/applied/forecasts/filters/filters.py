"""Exponential smoothing, for many series and many settings at once.

A filter predicts level + drift + trend + transient + seasons, and moves each by its own share of the error
(Hyndman et al. 2008). The drift is a fixed share of the series' overall slope. The trend and the transient fade.
"""

from typing import NamedTuple

import numpy as np

from renyinp.applied.forecasts.filters.bank import FilterBank
from renyinp.applied.forecasts.filters.decomposition import Decomposition
from renyinp.applied.forecasts.filters.histories import Histories

RECENT_STEPS = 96
"""How many of the latest errors are kept, and how many steps are summarised at a time."""
HALF_LIVES = (1.5, 5.0, 25.0)
"""The half-lives of the short, medium and long running means of errors ("memories"), in usual leads."""
SHORT, MEDIUM, LONG = range(len(HALF_LIVES))


class Errors(NamedTuple):
    """Means of the errors of the past, each as [series, memories, filters]."""

    signed: np.ndarray
    absolute: np.ndarray
    squared: np.ndarray
    absolute_ahead: np.ndarray
    """The absolute error of forecasts at the usual lead. The other fields are of one step ahead."""


class Filtered(NamedTuple):
    """The state of every filter after the last value, as [series, filters], and how well each has done."""

    level: np.ndarray
    drift: np.ndarray
    trend: np.ndarray
    transient: np.ndarray
    seasons: list[np.ndarray]
    """Each season's pattern, as [positions, series, filters]."""
    errors: Errors
    recent: np.ndarray
    """The latest errors, as [steps, series, filters], with 0 where a value is missing."""


def memory_weights(histories: Histories) -> np.ndarray:
    """The weight of each step's error, as [series, memories, steps]. A series' first value has no error."""
    known = ~np.isnan(histories.y)
    ages = (-histories.steps / histories.usual_lead[:, None]).astype(np.float32)
    # Weights below 2⁻⁴⁰ would turn subnormal, which a CPU is slow at.
    weights = np.exp2(-(ages[:, None] / np.array(HALF_LIVES, np.float32)[:, None]).clip(max=40))
    weights *= (known & (known.cumsum(1) > 1))[:, None]
    return weights / weights.sum(2, keepdims=True)


def run_filters(histories: Histories, positions: np.ndarray, start: Decomposition, bank: FilterBank) -> Filtered:
    """The filters' final state and errors. `histories.y` must be standardised, since the work is in float32."""
    running = RunningFilters(histories, positions, start, bank)
    weights = memory_weights(histories)
    totals = np.zeros((len(Errors._fields), *weights.shape[:2], len(bank.limit)), np.float32)
    for stop in reversed(range(histories.y.shape[1], 0, -RECENT_STEPS)):
        steps = range(max(0, stop - RECENT_STEPS), stop)
        errors, errors_ahead = running.through(steps)
        for total, values in zip(totals, (errors, np.abs(errors), errors**2, np.abs(errors_ahead)), strict=True):
            total += weights[:, :, steps.start : stop] @ values.swapaxes(0, 1)
    states = running.level, running.drift, running.trend, running.transient
    return Filtered(*states, running.seasons, Errors(*totals), errors)


class RunningFilters:
    """The filters as they go through the steps. Every array is [series, filters], and changes in place."""

    def __init__(self, histories: Histories, positions: np.ndarray, start: Decomposition, bank: FilterBank) -> None:
        known = ~np.isnan(histories.y)
        self.series = np.arange(len(histories.y))
        shape = (len(known), len(bank.limit))
        first = known.argmax(1)
        self.y, self.known = (values.T[..., None].astype(np.float32) for values in (np.nan_to_num(histories.y), known))
        # Until a filter has seen enough, its level is the plain mean of all values so far.
        self.least_gain = (1 / known.cumsum(1).clip(1)).T[..., None].astype(np.float32)
        self.positions = positions.transpose(2, 0, 1)
        self.lead = histories.usual_lead
        self.bank = FilterBank(*(np.repeat(part[..., None, :], shape[0], -2) for part in bank))

        self.seasons = [
            (season.pattern.T[..., None] * has).astype(np.float32)
            for season, has in zip(start.seasons, bank.has_season, strict=True)
        ]
        self.drift = start.slope[:, None].astype(np.float32) * bank.drift_share
        self.trend, self.transient = np.zeros((2, *shape), np.float32)
        opening = sum(
            table[places[self.series, first], self.series]
            for table, places in zip(self.seasons, positions, strict=True)
        )
        self.level = self.y[first, self.series] - opening - self.drift
        self.has_begun = (known.cumsum(1) > 0).T[..., None].astype(np.float32)
        moves = np.abs(np.diff(histories.y, axis=1))
        usual_move = np.nansum(moves, 1) / (~np.isnan(moves)).sum(1).clip(1)
        self.typical = np.repeat(np.where(usual_move > 0, usual_move, 1)[:, None], shape[1], 1).astype(np.float32)

        self.drift_ahead = self.drift * self.lead[:, None].astype(np.float32)
        kept = self.bank.trend_kept
        lead = self.lead[:, None].astype(np.float32)
        self.trend_ahead, self.transient_ahead = (1 - kept**lead) / (1 - kept), self.bank.transient_kept ** (lead - 1)
        # A ring of the forecasts, without seasons, for the next usual lead. It starts as the first level's line.
        later = (np.arange(self.lead.max())[:, None] - first) % self.lead + 1
        self.ahead = self.level + self.drift * later[..., None].astype(np.float32)
        self.first = first

    def through(self, steps: range) -> tuple[np.ndarray, np.ndarray]:
        errors, errors_ahead = np.empty((2, len(steps), *self.level.shape), np.float32)
        for step, error, error_ahead in zip(steps, errors, errors_ahead, strict=True):
            self._step(step, error, error_ahead)
        return errors, errors_ahead

    def predictions(self) -> np.ndarray:
        """Run through all the steps, and return each filter's one-step predictions, as [steps, series, filters]."""
        predictions = np.empty((len(self.y), *self.level.shape), np.float32)
        error, error_ahead = np.empty((2, *self.level.shape), np.float32)
        for step, prediction in enumerate(predictions):
            np.add(self.level + self.drift * self.has_begun[step], self.trend + self.transient, out=prediction)
            for table, places in zip(self.seasons, self.positions[step], strict=True):
                prediction += table[places, self.series]
            self._step(step, error, error_ahead)
        return predictions

    def _step(self, step: int, error: np.ndarray, error_ahead: np.ndarray) -> None:
        bank = self.bank
        known = self.known[step]
        cells = [(places, self.series) for places in self.positions[step]]
        seasonal = [table[cell] for table, cell in zip(self.seasons, cells, strict=True)]
        adjusted = self.y[step] - sum(seasonal)
        self.level += self.drift * self.has_begun[step] + self.trend
        np.multiply(adjusted - self.level - self.transient, known, out=error)

        most = bank.limit * self.typical
        counted = np.maximum(np.minimum(error, most), -most)
        self.typical += (np.abs(error) - self.typical) * (np.float32(0.15) * known)
        # The level and the seasons learn from the transient too, or a lasting change would never reach them.
        lasting = counted + self.transient * known
        self.level += np.maximum(bank.level_gain, self.least_gain[step]) * lasting + bank.jumps * (error - counted)
        self.trend = bank.trend_kept * (self.trend + bank.trend_gain * counted)
        self.transient = bank.transient_kept * (self.transient + bank.transient_gain * counted)
        for table, cell, value, gain in zip(self.seasons, cells, seasonal, bank.season_gain, strict=True):
            table[cell] = value + gain * lasting

        slot = step % self.lead, self.series
        np.subtract(adjusted, self.ahead[slot], out=error_ahead)
        forecast = self.level + self.drift_ahead + self.trend_ahead * self.trend + self.transient_ahead * self.transient
        begun = self.first <= step
        self.ahead[slot[0][begun], slot[1][begun]] = forecast[begun]
