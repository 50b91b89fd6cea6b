"""The effect of further inputs, such as a price, and of smooth cycles. It is taken out before filtering.

An input either multiplies a series, as a promotion does its sales, or adds to it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from renyinp.applied.forecasts.filters.decomposition import decompose
from renyinp.applied.forecasts.filters.design import (
    REACH,
    cycle_columns,
    input_columns,
    is_fine,
    novelty,
    reliance_on_single_steps,
    smooth_periods,
)
from renyinp.applied.forecasts.filters.histories import Histories, History
from renyinp.applied.forecasts.filters.holiday_columns import HolidayColumns
from renyinp.applied.forecasts.filters.scales import LOGARITHM, PLAIN
from renyinp.applied.inputs.observations.holidays import OF_ANY_HOLIDAY, ON_A_HOLIDAY

_FINE_VALUES = 4000
"""An effect changes over the year, so where a day has many steps it is learned from this many of the latest."""
_PENALTIES = 10.0 ** np.arange(-4, 3.1, 0.5)
_SMOOTHING = (0.0, 0.6, 0.9, 0.98)
_FINE_SMOOTHING = (0.95,)
"""The only smoothing where a day has many steps, since one step's change shows too little of a slow effect."""
_FOR_AMOUNTS = 5
_FOR_BENDS = 12
"""The log evidence that it takes for an effect to be an amount and not a share, and to bend."""
_GREATEST_LIFT = 1.5
"""How far, in logs, inputs may move an amount past all that they have done to it before."""
_OWN_LIFT = np.log1p(REACH)
"""The part of that lift which a series' own regression may give. The rest needs the evidence of other series."""
_FOR_A_LEVEL = 6
_LEAST_FOR_GROWTH = 10
_MOST_ZEROS = 0.05
_VALUES_AN_EFFECT = 5
_HOLIDAY_SIZES = {(0.3, 0): 1, (1, 0): 1, (0.3, 0.15): 3, (1, 0.4): 3, (1, 1): 3}
"""The sizes of the effects of any holiday and of each one, beside an input's, and the log evidence that they take."""
_HOLIDAY_FORMS = {(0.3, 1): 0, (1, 0): 2}
"""The sizes of the effects that hold on any day and only on workdays, and their cost. Most holidays are days off."""
_FIRST_HOLIDAY = 0.35
"""The std of the share that a holiday takes or adds, for a series that has met none."""
_SEEN_ONCE = 0.5
"""The std of an effect that only one step shows, as a share of that effect."""


class Effect(NamedTuple):
    """What inputs and cycles add to a series, on one scale."""

    past: np.ndarray
    future: np.ndarray
    """The effect at each lead."""
    extra_std: np.ndarray
    """The effect's std at each lead, where an input or a holiday is rare or unlike those of the past."""
    leverage: float


class _Ridge(NamedTuple):
    log_evidence: float
    weights: np.ndarray
    leverage: float
    noise: float
    """The std of the residuals."""
    left_out: Callable[[], np.ndarray]
    """A function that returns the leave-one-out error at each step."""


def has_effects(history: History) -> bool:
    return history.inputs is not None or bool(smooth_periods(history))


def effects_of(
    history: History, values: np.ndarray, log_unit: float, leads: np.ndarray, future_inputs: np.ndarray | None
) -> list[Effect]:
    """What the history's cycles and inputs add to each scale of its `values`, whose logarithms are in `log_unit`s."""
    regression = _Regression(history, values, leads, future_inputs)
    return [regression.with_cycles(PLAIN, np.inf), regression.with_cycles(LOGARITHM, _OWN_LIFT / log_unit)]


def log_shares_of(history: History, leads: np.ndarray, future_inputs: np.ndarray | None) -> Effect | None:
    """What the inputs add to the logarithm of an amount, or None if they plainly add to the amount itself."""
    y = history.y[~np.isnan(history.y)]
    if history.inputs is None or history.may_be_negative or y.min() < 0 or (y == 0).mean() > _MOST_ZEROS:
        return None
    # A shop that shuts on holidays loses no share of its sales, but all of them.
    if history.holidays and history.inputs[history.y == 0, ON_A_HOLIDAY - history.holidays].any():
        return None
    logs = np.log(history.y + (y.min() == 0) * y[y > 0].min() / 2)
    past = np.zeros(len(logs))
    future = np.zeros(len(leads))
    if history.shared and future_inputs is not None:
        past, future = history.shared.at(history.inputs, future_inputs[(leads - 1).clip(max=len(future_inputs) - 1)])
    # Holidays are always shares, since an amount that fits a busy day would be too much on a quiet one.
    may_add = history.inputs.shape[1] > history.holidays
    regression = _Regression(history, np.stack([logs - past, *[history.y] * may_add]), leads, future_inputs)
    noises = [ridge.noise for _, ridge in regression.fits]
    # The slope of the logarithm puts both fits' errors in the amount's units.
    if may_add and len(y) * (np.log(noises[0] / noises[1]) + np.nanmean(logs)) > _FOR_AMOUNTS:
        return None
    own = regression.of_inputs(0, _OWN_LIFT)
    ends = (own.past + past).min() - _GREATEST_LIFT, (own.past + past).max() + _GREATEST_LIFT
    whole = own._replace(past=own.past + past, future=(own.future + future).clip(*ends))
    of_the_lift = may_add * _std_of_lifts(logs - whole.past, whole, _GREATEST_LIFT)
    of_new_inputs = np.hypot(own.extra_std, regression.novelty * past.std())
    before, ahead = np.split(regression.holidays.kinds % 2, [len(logs)])
    of_a_first_holiday = _FIRST_HOLIDAY * ahead[leads - 1] * (not before[~np.isnan(logs)].any())
    return whole._replace(extra_std=np.linalg.norm([of_new_inputs, of_the_lift, of_a_first_holiday], axis=0))


def _greatest_shown(values: np.ndarray, effects: np.ndarray) -> float:
    """The effect that would repeat the greatest value from the latest level, or else the effects' greatest rise.

    The level may have drifted against a slow input, so that an old effect would give far more than it once did.
    """
    level = (values - effects)[~np.isnan(values)][-_FOR_A_LEVEL:].mean()
    rise = (effects - np.minimum.accumulate(effects)).max()
    return float(max(np.nanmax(values) - level, effects[-1] + rise))


def _std_of_lifts(left: np.ndarray, effect: Effect, most: float) -> np.ndarray:
    """The noise that each lead's lift adds, less what chance could show. Big promotions often differ the most."""
    lifts, ahead = ((each - np.median(effect.past)).clip(0, most) for each in (effect.past, effect.future))
    known = ~np.isnan(left)
    squares = lifts[known] ** 2
    exposures = squares[1:] + squares[:-1]
    if len(exposures) < _LEAST_FOR_GROWTH or np.ptp(exposures) == 0:
        return np.zeros(len(ahead))
    # This runs for every series and origin, where SciPy's linregress would spend most of its time on checks.
    (spread, shared), (_, scatter) = np.cov(exposures, np.diff(left[known]) ** 2)
    slope = shared / spread
    standard_error = np.sqrt(max(0, scatter / spread - slope**2) / (len(exposures) - 2))
    return ahead.clip(max=(1 + REACH) * lifts.max()) * np.sqrt(max(0, slope - standard_error))


class _Regression:
    """Ridge regression of a history on some scales, on what the season and the recent level leave."""

    def __init__(
        self, history: History, values: np.ndarray, leads: np.ndarray, future_inputs: np.ndarray | None
    ) -> None:
        self.history = history
        self.values = values
        self.leads = leads
        steps = np.arange(1 - len(history.y), leads.max() + 1)
        self.cycles = cycle_columns(history, steps)
        self.novelty = np.zeros(len(leads))
        self.straight: list[np.ndarray] = []
        designs = [self.cycles]
        self.holidays = HolidayColumns(np.zeros((0, len(steps))), np.zeros(len(steps)), np.zeros(len(steps), int))
        if history.inputs is not None and future_inputs is not None:
            inputs = np.vstack([history.inputs, future_inputs])[: len(steps)]
            own = inputs[:, : inputs.shape[1] - history.holidays]
            if history.holidays:
                self.holidays = HolidayColumns.of(history, inputs, len(steps))
            self.straight, bent = (input_columns(history, own, steps, may_bend) for may_bend in (False, True))
            choices = [bent] if is_fine(history) or len(bent) == len(self.straight) else [self.straight, bent]
            designs = [self.cycles + columns for columns in choices]
            at_leads = future_inputs[(leads - 1).clip(max=len(future_inputs) - 1)]
            self.novelty = novelty(history.inputs, at_leads)[:, : own.shape[1] + OF_ANY_HOLIDAY].max(1)

        self.fits = self._fits(values, designs[0], len(steps))
        for columns in designs[1:]:
            for scale, (design, ridge) in enumerate(self._fits(values, columns, len(steps))):
                if ridge.log_evidence > self.fits[scale][1].log_evidence + _FOR_BENDS:
                    self.fits[scale] = design, ridge

    def with_cycles(self, scale: int, most_beyond: float) -> Effect:
        """What cycles and inputs together add to one scale."""
        design, ridge = self.fits[scale]
        of_cycles = ridge.weights[: len(self.cycles)] @ design[: len(self.cycles)]
        past, future = np.split(of_cycles, [len(self.history.y)])
        own = self.of_inputs(scale, most_beyond)
        of_the_lift = bool(self.straight) * _std_of_lifts(self.values[scale] - past - own.past, own, np.inf)
        extra_std = np.hypot(own.extra_std, of_the_lift)
        return Effect(own.past + past, own.future + future[self.leads - 1], extra_std, own.leverage)

    def of_inputs(self, scale: int, most_beyond: float) -> Effect:
        """What inputs add to one scale. It passes their past effects by at most half their range, or `most_beyond`."""
        design, ridge = self.fits[scale]
        length = len(self.history.y)
        past, future = np.split(ridge.weights[len(self.cycles) :] @ design[len(self.cycles) :], [length])
        # Inputs that have moved together can have huge weights that cancel, so their sum needs a reach of its own.
        reach = REACH * np.ptp(past)
        free = future[self.leads - 1]
        ceiling = min(past.max() + min(reach, most_beyond), _greatest_shown(self.values[scale], past) + most_beyond)
        held = free.clip(past.min() - reach, ceiling)
        beyond_reach = np.abs(free - held).clip(max=reach)
        extra_std = np.hypot(self.novelty * np.sqrt(ridge.noise**2 + past.var()), beyond_reach)
        if self.straight:
            known = np.flatnonzero(~np.isnan(self.history.y))[-_FINE_VALUES:]
            reliance = reliance_on_single_steps(self.straight, known, length - 1 + self.leads, past - np.median(past))
            extra_std = np.hypot(extra_std, _SEEN_ONCE * reliance)
        if self.history.holidays:
            flags = slice(-2 * len(self.holidays.flags), None)
            errors = ridge.left_out()
            steps = np.flatnonzero(~np.isnan(self.history.y))[-len(errors) :]
            of_holidays = self.holidays.extra_std(ridge.weights[flags] @ design[flags], steps, errors, ridge.noise)
            extra_std = np.hypot(extra_std, of_holidays[length - 1 + self.leads])
        return Effect(past, held, extra_std, ridge.leverage)

    def _fits(self, values: np.ndarray, columns: list[np.ndarray], steps: int) -> list[tuple[np.ndarray, _Ridge]]:
        history = self.history
        known = ~np.isnan(self.history.y)
        design = np.vstack([np.reshape(columns, (len(columns), steps)), self.holidays.flags])
        spreads = design[:, : len(known)][:, known].std(1, keepdims=True)
        # A column that has varied only by rounding, if at all, teaches nothing.
        design /= np.where(spreads > 1e-9 * np.ptp(design, 1, keepdims=True), spreads, np.inf)
        design = np.vstack([design, design[len(columns) :] * self.holidays.workdays])
        design -= design[:, : len(known)][:, known].mean(1, keepdims=True)
        rows = np.vstack([values, np.where(known, design[:, : len(known)], np.nan)])
        if is_fine(history):
            rows = rows[:, np.flatnonzero(known)[-_FINE_VALUES:][0] :]
        targets, rest = np.split(_without_short_seasons(history, rows), [len(values)])
        smoothing = _FINE_SMOOTHING if is_fine(history) else _SMOOTHING
        return [self._likeliest(design, target, rest, smoothing) for target in targets]

    def _likeliest(
        self, design: np.ndarray, target: np.ndarray, columns: np.ndarray, smoothing: tuple[float, ...]
    ) -> tuple[np.ndarray, _Ridge]:
        """The best fit over smoothings of the level and sizes of holidays, dozens of which would blur other effects."""
        by_smoothing = [_Errors(np.vstack([target, columns]), kept, len(smoothing) == 1) for kept in smoothing]
        flags = len(self.holidays.flags)
        without = np.repeat([1.0, 0.0], [len(design) - 2 * flags, 2 * flags])
        costs = [(without, 0)]
        for (of_any, of_each), cost in _HOLIDAY_SIZES.items() if flags else ():
            sizes = np.where(np.arange(flags) < OF_ANY_HOLIDAY, of_any, of_each)
            for form, more in _HOLIDAY_FORMS.items() if self.holidays.workdays.any() else [((1, 0), 0)]:
                costs.append((np.append(without[: -2 * flags], np.outer(form, sizes)), cost + more))
        fits = [errors.best_ridge(sizes, cost) for sizes, cost in costs for errors in by_smoothing]
        # Months are too few to fit every flag, and a ridge would spread one holiday's effect over many.
        if _VALUES_AN_EFFECT * flags > len(target):
            fits += [errors.stepwise_ridge(without) for errors in by_smoothing]
        return design, max(fits, key=lambda fit: fit.log_evidence)


def _without_short_seasons(history: History, rows: np.ndarray) -> np.ndarray:
    """The known steps of each row, less its trend and whole-step seasons, so that no input takes their credit."""
    periods = [period for period in history.periods if period not in smooth_periods(history)]
    # An input such as a workday's flag may stand for the week, but a holiday shows only against it.
    periods = periods if history.holidays else periods[:1]
    histories = Histories(rows, np.tile(periods, (len(rows), 1)), np.zeros(len(rows), int))
    positions = histories.positions(histories.steps)
    found = decompose(histories, positions)
    for season, places in zip(found.seasons, positions, strict=True):
        rows = rows - np.take_along_axis(season.pattern, places, 1)
    return (rows - found.slope[:, None] * histories.steps)[:, ~np.isnan(rows[0])]


class _Errors:
    """Each row less its smoothed past, which removes a wandering level and leaves nearly independent errors."""

    def __init__(self, rows: np.ndarray, kept: float, may_be_alike: bool) -> None:
        """The first row is the target."""
        start = rows[:, : max(1, round(1 / (1 - kept)))].mean(1, keepdims=True)
        self.errors = scipy.signal.lfilter([1, -1], [1, -kept], rows - start)[:, 1:]
        self.products = self.errors @ self.errors.T
        self.worth = count = self.errors.shape[1]
        if may_be_alike:
            # Errors that follow one another are worth fewer independent ones. Fits compare only at the same worth.
            ridge = self.products[1:, 1:] + count * _PENALTIES[0] * np.eye(len(rows) - 1)
            plain = self.errors[0] - np.linalg.solve(ridge, self.products[0, 1:]) @ self.errors[1:]
            alike = np.clip(plain[1:] @ plain[:-1] / (plain @ plain + 1e-300), 0, 0.9)
            self.worth *= (1 - alike) / (1 + alike)

    def best_ridge(self, sizes: np.ndarray, cost: float) -> _Ridge:
        """Ridge regression on the columns times their `sizes`, at the likeliest penalty. Its evidence pays `cost`."""
        count = self.errors.shape[1]
        spread = self.products[0, 0] + 1e-300
        used = np.flatnonzero(sizes)
        eigenvalues, turned = np.linalg.eigh((sizes[:, None] * self.products[1:, 1:] * sizes)[np.ix_(used, used)])
        eigenvalues = eigenvalues.clip(0)
        directions = np.zeros((len(sizes), len(used)))
        directions[used] = sizes[used, None] * turned
        along = directions.T @ self.products[0, 1:]
        penalties = count * _PENALTIES[:, None]
        left = np.maximum(spread - (along**2 / (eigenvalues + penalties)).sum(1), 1e-9 * spread)
        log_evidence = -self.worth / 2 * np.log(left) - np.log1p(eigenvalues / penalties).sum(1) / 2
        # A few values can be fitted exactly by a few inputs, and the evidence would then believe any effect.
        is_affordable = (eigenvalues / (eigenvalues + penalties)).sum(1) <= count / _VALUES_AN_EFFECT
        best = np.where(is_affordable, log_evidence, -np.inf).argmax()
        shrunk = eigenvalues + penalties[best]
        leverage = min((eigenvalues / shrunk).sum() / self.worth, 0.5)
        weights = directions @ (along / shrunk)

        def left_out() -> np.ndarray:
            own_shares = (1 / shrunk) @ (directions.T @ self.errors[1:]) ** 2
            return (self.errors[0] - weights @ self.errors[1:]) / (1 - own_shares)

        return _Ridge(log_evidence[best] - cost, weights, leverage, np.sqrt(left[best] / count), left_out)

    def stepwise_ridge(self, sizes: np.ndarray) -> _Ridge:
        """Forward selection: columns of size 0 join one by one, while each earns the log evidence that it costs."""
        sizes = sizes.copy()
        ridge = self.best_ridge(sizes, 0)
        for joined in range(1, np.count_nonzero(sizes == 0)):
            slopes = self.products[0, 1:] - self.products[1:, 1:] @ ridge.weights
            sizes[np.argmax((sizes == 0) * slopes**2 / (self.products.diagonal()[1:] + 1e-9))] = 1
            if (richer := self.best_ridge(sizes, joined * np.log(len(sizes)))).log_evidence <= ridge.log_evidence:
                break
            ridge = richer
        return ridge
