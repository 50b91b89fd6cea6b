"""The effect of further inputs, such as a price, and of smooth cycles. It is taken out before filtering.

An input either multiplies a series, as a promotion does its sales, or adds to it.
"""

from typing import NamedTuple

import numpy as np
import scipy

from renyinp.experts.smoothing.decomposition import decompose
from renyinp.experts.smoothing.design import cycle_columns, input_columns, is_fine, novelty, smooth_periods
from renyinp.experts.smoothing.histories import Histories, History
from renyinp.observations.holidays import OF_ANY_HOLIDAY

_FINE_VALUES = 4000
"""An effect changes over the year, so where a day has many steps it is learned from this many of the latest."""
_PENALTIES = 10.0 ** np.arange(-4, 3.1, 0.5)
_SMOOTHING = (0.0, 0.6, 0.9, 0.98)
_FINE_SMOOTHING = (0.95,)
"""Where a day has many steps, the change in one step shows too little of a slow effect."""
_FOR_AMOUNTS = 5
_FOR_BENDS = 12
"""The log evidence that it takes for an effect to be an amount and not a share, and to bend."""
_GREATEST_LIFT = 1.5
_LEAST_FOR_GROWTH = 10
_MOST_ZEROS = 0.05
_VALUES_AN_EFFECT = 5
_HOLIDAY_SIZES = {(0, 0): 0, (0.3, 0): 1, (1, 0): 1, (0.3, 0.15): 3, (1, 0.4): 3, (1, 1): 3}
"""The sizes of the effects of any holiday and of each one, beside an input's, and the log evidence that they take."""


class Effect(NamedTuple):
    """On one scale of a series."""

    past: np.ndarray
    future: np.ndarray
    """At each lead, like the next."""
    doubt: np.ndarray
    """The std of what is unknown of it, where an input lies outside its range in the past."""
    leverage: float


class _Ridge(NamedTuple):
    log_evidence: float
    weights: np.ndarray
    leverage: float
    noise: float
    """The std of what it leaves."""


def has_effects(history: History) -> bool:
    return history.inputs is not None or bool(smooth_periods(history))


def effects_of(
    history: History, values: np.ndarray, leads: np.ndarray, future_inputs: np.ndarray | None
) -> list[Effect]:
    """For each scale of the history's `values`, what its cycles and its inputs add."""
    regression = _Regression(history, values, leads, future_inputs)
    return [regression.effect(scale, with_cycles=True) for scale in range(len(values))]


def log_shares_of(history: History, leads: np.ndarray, future_inputs: np.ndarray | None) -> Effect | None:
    """What its inputs add to the logarithm of an amount, unless they plainly add to the amount itself."""
    y = history.y[~np.isnan(history.y)]
    if history.inputs is None or history.may_be_negative or y.min() < 0 or (y == 0).mean() > _MOST_ZEROS:
        return None
    logs = np.log(history.y + (y.min() == 0) * y[y > 0].min() / 2)
    past = np.zeros(len(logs))
    future = np.zeros(len(leads))
    if history.shared and future_inputs is not None:
        past, future = history.shared.at(history.inputs, future_inputs[(leads - 1).clip(max=len(future_inputs) - 1)])
    regression = _Regression(history, np.stack([history.y, logs - past]), leads, future_inputs)
    of_amounts, of_logs = (ridge.noise for _, ridge in regression.fits)
    # The slope of the logarithm puts both fits' errors in the amount's units.
    log_evidence_for_amounts = len(y) * (np.log(of_logs / of_amounts) + np.nanmean(logs))
    if log_evidence_for_amounts > _FOR_AMOUNTS:
        return None
    own = regression.effect(1, with_cycles=False)
    whole = own._replace(past=own.past + past, future=own.future + future)
    usual = np.median(whole.past)
    growth = _growth_of_noise(logs - whole.past, (whole.past - usual).clip(0, _GREATEST_LIFT))
    of_the_lift = growth * (whole.future - usual).clip(0, _GREATEST_LIFT)
    of_new_inputs = np.hypot(own.doubt, regression.novelty * past.std())
    return whole._replace(doubt=np.hypot(of_new_inputs, of_the_lift))


def _growth_of_noise(left: np.ndarray, lifts: np.ndarray) -> float:
    """The std that each unit of lift adds, less what chance could show. Big promotions often differ the most."""
    known = ~np.isnan(left)
    squares = lifts[known] ** 2
    exposures = squares[1:] + squares[:-1]
    if len(exposures) < _LEAST_FOR_GROWTH or np.ptp(exposures) == 0:
        return 0.0
    line = scipy.stats.linregress(exposures, np.diff(left[known]) ** 2)
    return float(np.sqrt(max(0, line.slope - line.stderr)))


class _Regression:
    """Ridge regression of a history on some scales, on what the season and the recent level leave."""

    def __init__(
        self, history: History, values: np.ndarray, leads: np.ndarray, future_inputs: np.ndarray | None
    ) -> None:
        self.history = history
        self.leads = leads
        steps = np.arange(1 - len(history.y), leads.max() + 1)
        self.cycles = cycle_columns(history, steps)
        self.novelty = np.zeros(len(leads))
        designs = [self.cycles]
        self.holidays = np.zeros((0, len(steps)))
        if history.inputs is not None and future_inputs is not None:
            inputs = np.vstack([history.inputs, future_inputs])[: len(steps)]
            own, flags = np.hsplit(inputs, [inputs.shape[1] - history.holidays])
            flags = np.pad(np.nan_to_num(flags), [(0, len(steps) - len(flags)), (0, 0)]).T
            has_come = flags[:, : len(history.y)][:, ~np.isnan(history.y)].any(1)
            self.holidays = flags[has_come | (np.arange(len(flags)) < OF_ANY_HOLIDAY)]
            straight, bent = (input_columns(history, own, steps, may_bend) for may_bend in (False, True))
            choices = [bent] if is_fine(history) or len(bent) == len(straight) else [straight, bent]
            designs = [self.cycles + columns for columns in choices]
            at_leads = future_inputs[(leads - 1).clip(max=len(future_inputs) - 1)]
            self.novelty = novelty(history.inputs, at_leads).max(1)

        self.fits = self._fits(values, designs[0], len(steps))
        for columns in designs[1:]:
            for scale, (design, ridge) in enumerate(self._fits(values, columns, len(steps))):
                if ridge.log_evidence > self.fits[scale][1].log_evidence + _FOR_BENDS:
                    self.fits[scale] = design, ridge

    def effect(self, scale: int, with_cycles: bool) -> Effect:
        design, ridge = self.fits[scale]
        of_cycles, of_inputs = (
            ridge.weights[part] @ design[part] for part in (slice(len(self.cycles)), slice(len(self.cycles), None))
        )
        length = len(self.history.y)
        past, future = np.split(of_inputs + with_cycles * of_cycles, [length])
        # What a holiday does on a day unlike its earlier ones is only a guess from those.
        flags = slice(len(design) - len(self.holidays), None)
        of_holidays = ridge.weights[flags] @ design[flags][:, length - 1 + self.leads]
        doubt = self.novelty * np.sqrt(ridge.noise**2 + of_inputs[:length].var() + of_holidays**2)
        return Effect(past, future[self.leads - 1], doubt, ridge.leverage)

    def _fits(self, values: np.ndarray, columns: list[np.ndarray], steps: int) -> list[tuple[np.ndarray, _Ridge]]:
        history = self.history
        known = ~np.isnan(self.history.y)
        design = np.vstack([np.reshape(columns, (len(columns), steps)), self.holidays])
        seen = design[:, : len(known)][:, known]
        design = (design - seen.mean(1, keepdims=True)) / seen.std(1, keepdims=True).clip(1e-9)
        design[len(columns) :] *= seen[len(columns) :].std(1, keepdims=True) > 0
        rows = np.vstack([values, np.where(known, design[:, : len(known)], np.nan)])
        if is_fine(history):
            rows = rows[:, np.flatnonzero(known)[-_FINE_VALUES:][0] :]
        targets, rest = np.split(_without_short_seasons(history, rows), [len(values)])
        smoothing = _FINE_SMOOTHING if is_fine(history) else _SMOOTHING
        return [self._likeliest(design, target, rest, smoothing) for target in targets]

    def _likeliest(
        self, design: np.ndarray, target: np.ndarray, columns: np.ndarray, smoothing: tuple[float, ...]
    ) -> tuple[np.ndarray, _Ridge]:
        """Over the accounts of the level, and the sizes of holidays, dozens of which would blur the inputs' effects."""
        accounts = [_Errors(np.vstack([target, columns]), kept, len(smoothing) == 1) for kept in smoothing]
        flags = len(self.holidays)
        counts = [len(design) - flags, min(flags, OF_ANY_HOLIDAY), max(0, flags - OF_ANY_HOLIDAY)]
        fits = []
        for (of_any, of_each), cost in (_HOLIDAY_SIZES if flags else {(0, 0): 0}).items():
            sizes = np.repeat([1, of_any, of_each], counts)
            for ridge in (errors.best_ridge(sizes) for errors in accounts):
                fits.append(ridge._replace(log_evidence=ridge.log_evidence - cost, weights=sizes * ridge.weights))
        return design, max(fits, key=lambda fit: fit.log_evidence)


def _without_short_seasons(history: History, rows: np.ndarray) -> np.ndarray:
    """The known steps of each row. With the shorter season gone from them all, an input can't take its credit."""
    periods = [period for period in history.periods if period not in smooth_periods(history)][:1]
    histories = Histories(rows, np.tile(periods, (len(rows), 1)), np.zeros(len(rows), int))
    positions = histories.positions(histories.steps)
    found = decompose(histories, positions)
    for season, places in zip(found.seasons, positions, strict=True):
        rows = rows - np.take_along_axis(season.pattern, places, 1)
    return (rows - found.slope[:, None] * histories.steps)[:, ~np.isnan(rows[0])]


class _Errors:
    """One account of the wandering level: each row less its smoothed past, which leaves nearly independent errors."""

    def __init__(self, rows: np.ndarray, kept: float, may_be_alike: bool) -> None:
        """The first row is the target."""
        start = rows[:, : max(1, round(1 / (1 - kept)))].mean(1, keepdims=True)
        self.errors = scipy.signal.lfilter([1, -1], [1, -kept], rows - start)[:, 1:]
        self.products = self.errors @ self.errors.T
        self.may_be_alike = may_be_alike

    def best_ridge(self, sizes: np.ndarray) -> _Ridge:
        """On the columns times their `sizes`, under the likeliest penalty."""
        count = self.errors.shape[1]
        spread = self.products[0, 0] + 1e-300
        eigenvalues, directions = np.linalg.eigh(sizes[:, None] * self.products[1:, 1:] * sizes)
        eigenvalues = eigenvalues.clip(0)
        along = directions.T @ (sizes * self.products[0, 1:])
        worth = float(count)
        if self.may_be_alike:
            # Errors that follow one another are worth fewer independent ones.
            weights = sizes * (directions @ (along / (eigenvalues + count * _PENALTIES[0])))
            plain = self.errors[0] - weights @ self.errors[1:]
            alike = np.clip(plain[1:] @ plain[:-1] / (plain @ plain + 1e-300), 0, 0.9)
            worth *= (1 - alike) / (1 + alike)

        penalties = count * _PENALTIES[:, None]
        left = np.maximum(spread - (along**2 / (eigenvalues + penalties)).sum(1), 1e-9 * spread)
        log_evidence = -worth / 2 * np.log(left) - np.log1p(eigenvalues / penalties).sum(1) / 2
        # A few values can be fitted exactly by a few inputs, and the evidence would then believe any effect.
        is_affordable = (eigenvalues / (eigenvalues + penalties)).sum(1) <= count / _VALUES_AN_EFFECT
        best = np.where(is_affordable, log_evidence, -np.inf).argmax()
        shrunk = eigenvalues + penalties[best]
        leverage = min((eigenvalues / shrunk).sum() / worth, 0.5)
        return _Ridge(log_evidence[best], directions @ (along / shrunk), leverage, np.sqrt(left[best] / count))
