"""The seasons of a series: those that its calendar suggests, and those that its values show."""

import numpy as np

from renyinp.applied.forecasts.filters.decomposition import slope_of
from renyinp.applied.inputs.observations.axes import are_years
from renyinp.applied.inputs.observations.steps import DAY, DAYS_A_YEAR

MAX_SEASONS = 2
LEAST_CYCLES = 1.8
_PEAKS = 5
"""How many peaks of the autocorrelation are tried as periods."""
_MUCH = 0.25
"""A cycle explains much if it has this share of the best one's gain."""
_POINTS_A_CYCLE = 4
"""Spectra are this much finer than one cycle per series, so that a line between two frequencies loses little."""
_NEIGHBOURS = 12
_BY_CHANCE = 1e-3
"""A spectral line is tested against so many neighbouring frequencies, at this significance level."""
_LINE_CYCLES = 2.5
_LINE_SHARE = 0.2
"""A line matters only if its cycle repeats so often, and holds this share of the variance."""
_BAND_WIDTH = 0.15
"""A drifting cycle's frequency varies by up to this share."""
_BAND_STEPS = 300
_BAND_CYCLES = 8
_BAND_SHARE = 0.4
"""A band has no significance test, so it needs this many steps and cycles, and this share of the variance."""


def calendar_periods(step: float) -> tuple[float, ...]:
    """The periods, in steps of so many seconds, of the two shortest of a day, a week and a year that span steps.

    >>> calendar_periods(3600)
    (24.0, 168.0)
    """
    periods = [round(days * DAY / step, 6) for days in (1, 7, DAYS_A_YEAR)]
    return tuple(period for period in periods if period >= 2)[:MAX_SEASONS]


def periods_of_years(step: float, last: float) -> tuple[float, ...]:
    """The yearly period, if the axis holds numbers such as 2024.083 in steps of a month or a quarter."""
    period = round(1 / step)
    is_years = are_years(np.array(last)) and period in (4, 12) and abs(period * step - 1) < 0.01
    return (float(period),) if is_years else ()


def periods_beside(y: np.ndarray, suggested: tuple[float, ...]) -> tuple[float, ...]:
    """The periods that a calendar `suggested` or, if they leave a cycle such as a tide, those that fit best.

    >>> hours = np.arange(720)
    >>> tide = np.sin(2 * np.pi * hours / 12.42) + np.random.default_rng(0).normal(0, 0.1, 720)
    >>> [round(period, 2) for period in periods_beside(tide, (24.0, 168.0))]
    [12.42]
    """
    if not _leaves_a_cycle(y, suggested):
        return suggested
    found = periods_in(y, suggested)
    return suggested if set(found) <= set(suggested) else found


def _leaves_a_cycle(y: np.ndarray, periods: tuple[float, ...]) -> bool:
    """Whether the series less its trend and these seasons still has a cycle, of an exact length or a drifting one."""
    if len(y) < 2 * _NEIGHBOURS:
        return False
    steps = np.flatnonzero(~np.isnan(y))
    left = y[steps] - slope_of(y[None])[0] * steps
    left -= left.mean()
    for period in periods:
        left = _less_means(left, ((steps + 0.5) % period).astype(int))
    residuals = np.bincount(steps, left, len(y))
    power = _periodogram(residuals)
    peak = int(power.argmax())
    cycles = peak / _POINTS_A_CYCLE

    band = power[round((1 - _BAND_WIDTH) * peak) : round((1 + _BAND_WIDTH) * peak) + 1]
    is_a_band = len(y) >= _BAND_STEPS and cycles >= _BAND_CYCLES and band.sum() > _BAND_SHARE * power.sum()
    variance_of_the_line = 2 * power[peak] / len(left) ** 2
    is_large = cycles >= _LINE_CYCLES and variance_of_the_line >= _LINE_SHARE * np.mean(left**2)
    return bool(is_a_band or (is_large and _p_value_of_a_line(residuals, peak) < _BY_CHANCE))


def _p_value_of_a_line(residuals: np.ndarray, peak: int) -> float:
    """Fisher's (1929) test for a hidden periodicity, against nearby frequencies alone, since noise may be coloured.

    If the peak holds a share g of the power of itself and m independent neighbours, p ≈ frequencies · (1 − g)^m.
    """
    power = _periodogram(residuals * np.hanning(len(residuals)))
    # The Hann window spreads a line over the frequency on each side, and leaves half of the others independent.
    distances = _POINTS_A_CYCLE * np.arange(2, 2 + _NEIGHBOURS // 2)
    neighbours = np.append(peak - distances[::-1], peak + distances)
    neighbours = neighbours[(neighbours > 0) & (neighbours < len(power))]
    odds = power[peak] / power[neighbours].sum().clip(1e-300)
    return len(residuals) / 2 * (1 + odds) ** -(len(neighbours) / 2)


def _periodogram(values: np.ndarray) -> np.ndarray:
    return np.abs(np.fft.rfft(values, _POINTS_A_CYCLE * len(values))) ** 2


def _less_means(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Each value less the mean of all the values at its place in a season."""
    return values - (np.bincount(places, values) / np.bincount(places).clip(1))[places]


def periods_in(y: np.ndarray, suggested: tuple[float, ...] = ()) -> tuple[float, ...]:
    """The cycles that explain more of the values than they cost, by the Bayesian information criterion.

    >>> steps = np.arange(300)
    >>> periods_in(steps % 6 + 2.0 * (steps % 42 > 29) + np.random.default_rng(0).normal(0, 0.1, 300))
    (6.0, 42.0)
    """
    known = ~np.isnan(y)
    steps = np.arange(len(y))
    left = y - slope_of(y[None])[0] * steps
    left = np.nan_to_num(left - np.nanmean(left))
    # Each value loses what the one before predicts, or a wandering level would pass for a long cycle.
    kept = left[1:] @ left[:-1] / max(left @ left, 1e-300)
    surprises = left[1:] - kept * left[:-1]
    usable = known[1:] & known[:-1]
    surprises = surprises[usable]
    steps = steps[1:][usable]
    found: list[float] = []
    candidates = _candidates(left, len(y) / LEAST_CYCLES)
    # A year of days is 365.2425 of them, whatever its peak in the spectrum says.
    others = [each for each in candidates if all(abs(each / own - 1) * len(y) / own > 0.25 for own in suggested)]
    candidates = sorted([*others, *suggested])
    while candidates and len(found) < MAX_SEASONS and surprises @ surprises > 1e-12 * (left @ left):
        fits = {period: _fit(surprises, steps, period) for period in candidates}
        best = max(fits, key=lambda period: fits[period][0])
        if fits[best][0] <= 0:
            break
        # A day is learned sooner than the week that holds it, so a shorter cycle that explains much comes first.
        best = min(period for period in fits if best % period == 0 and fits[period][0] >= _MUCH * fits[best][0])
        found.append(best)
        surprises = fits[best][1]
        candidates = [period for period in candidates if abs(period / best - 1) > 0.1]
    return tuple(sorted(found))


def _candidates(values: np.ndarray, longest: float) -> list[float]:
    """The highest peaks of the autocorrelation, of the values and of their changes, and that of the spectrum."""
    size = 2 ** int(np.log2(len(values)) + 6)
    periods = set()
    for series in (np.diff(values), values):
        power = np.abs(np.fft.rfft(series, size)) ** 2
        correlation = np.fft.irfft(power[::16])[: int(longest) + 2]
        peaks = 1 + np.flatnonzero((correlation[1:-1] > correlation[:-2]) & (correlation[1:-1] >= correlation[2:]))
        highest = peaks[np.argsort(-correlation[peaks])[:_PEAKS]]
        periods |= {float(peak) for peak in (*peaks[:2], *highest) if peak > 1}
    slowest = int(np.ceil(size / longest))
    if slowest < size / 3:
        period = size / (slowest + int(power[slowest : size // 3].argmax()))
        # Over the whole series, a whole number of steps would drift from it by this share of a cycle.
        drift = abs(round(period) / period - 1) * len(values) / period
        periods |= {float(round(period))} | ({period} if drift > 0.04 else set())
    return sorted(period for period in periods if period <= longest)


def _fit(values: np.ndarray, steps: np.ndarray, period: float) -> tuple[float, np.ndarray]:
    """A cycle's gain over its cost, and its residuals, fitted by two waves or, for a whole period, by positions."""
    angles = 2 * np.pi * steps[:, None] * np.array([1, 2]) / period
    waves = np.hstack([np.cos(angles), np.sin(angles)])
    fits = [(values - waves @ np.linalg.lstsq(waves, values)[0], 6.0 if period % 1 else 5.0)]
    if not period % 1:
        left, ramp = (_less_means(each, steps % int(period)) for each in (values, steps))
        # A sharp peak tilts the line that was taken out before, so the slope is fitted again.
        fits.append((left - ramp * (ramp @ left) / max(ramp @ ramp, 1), period))

    def gain(left: np.ndarray, parameters: float) -> float:
        explained = np.log(_unforeseen(values) / max(_unforeseen(left), 1e-12 * (values @ values)))
        return float((len(values) - parameters) * explained - parameters * max(3, 0.75 * np.log(len(values))))

    return max(((gain(left, parameters), left) for left, parameters in fits), key=lambda fit: fit[0])


def _unforeseen(changes: np.ndarray) -> float:
    """The sum of squares that an AR(1) process leaves, in which each change carries on a share of the one before.

    A smooth series rises and falls in long runs, and a few of those would otherwise pass for a cycle.
    """
    later, earlier = changes[1:], changes[:-1]
    carried_on = np.clip(later @ earlier / max(earlier @ earlier, 1e-300), 0, 1)
    return float(np.square(later - carried_on * earlier).sum() + (1 - carried_on**2) * changes[0] ** 2)
