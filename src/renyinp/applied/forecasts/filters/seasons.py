"""The seasons of a series: those that its calendar suggests, and those that its values show."""

import numpy as np

from renyinp.applied.forecasts.filters.decomposition import slope_of
from renyinp.applied.inputs.observations.axes import are_years
from renyinp.applied.inputs.observations.steps import DAY, DAYS_A_YEAR

MAX_SEASONS = 2
LEAST_CYCLES = 1.8
_PEAKS = 5
_MUCH = 0.25
_LONG = 300
_LEAST_OTHER_CYCLES = 2.5
_LEAST_SHARE = 0.2
_BY_CHANCE = 1e-3
_AROUND = 12
"""A cycle that no calendar suggests must repeat so often, hold such a share of the variance, and be so unlikely."""
_DRIFTING_CYCLES = 8
_DRIFT = 0.15
_DRIFTING_SHARE = 0.4
"""Or it repeats more often, with a length that varies by up to this share, and holds more of the variance."""


def calendar_periods(step: float) -> tuple[float, ...]:
    """The shortest of a day, a week and a year, in steps of so many seconds.

    >>> calendar_periods(3600)
    (24.0, 168.0)
    """
    periods = [round(days * DAY / step, 6) for days in (1, 7, DAYS_A_YEAR)]
    return tuple(period for period in periods if period >= 2)[:MAX_SEASONS]


def periods_of_years(step: float, last: float) -> tuple[float, ...]:
    """Numbers such as 2024.083 are years, and months of them."""
    period = round(1 / step)
    is_years = are_years(np.array(last)) and period in (4, 12) and abs(period * step - 1) < 0.01
    return (float(period),) if is_years else ()


def periods_beside(y: np.ndarray, suggested: tuple[float, ...]) -> tuple[float, ...]:
    """Those that a calendar has `suggested` or, if they leave a plain cycle such as a tide, the best of all.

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
    """Whether the spectrum of what the periods leave has one line far above those around it, or one strong band."""
    if len(y) < 2 * _AROUND:
        return False
    known = ~np.isnan(y)
    steps = np.arange(len(y))
    left = (y - slope_of(y[None])[0] * steps)[known]
    left -= left.mean()
    for period in periods:
        places = ((steps[known] + 0.5) % period).astype(int)
        left -= (np.bincount(places, left) / np.bincount(places).clip(1))[places]
    filled = np.zeros(len(y))
    filled[known] = left
    # With four points to each cycle of the whole series, a line between two frequencies loses little.
    power = np.abs(np.fft.rfft(filled, 4 * len(y))) ** 2
    peak = int(power.argmax())
    band = power[round((1 - _DRIFT) * peak) : round((1 + _DRIFT) * peak) + 1]
    if peak >= 4 * _DRIFTING_CYCLES and len(y) >= _LONG and band.sum() > _DRIFTING_SHARE * power.sum():
        return True
    if peak < 4 * _LEAST_OTHER_CYCLES or 2 * power[peak] < _LEAST_SHARE * len(left) * (left @ left):
        return False
    tapered = np.abs(np.fft.rfft(filled * np.hanning(len(y)), 4 * len(y))) ** 2
    around = peak + 4 * np.r_[-_AROUND // 2 - 1 : -1, 2 : _AROUND // 2 + 2]
    around = around[(around > 0) & (around < len(power))]
    chance = len(y) / 2 * (1 + tapered[peak] / tapered[around].sum().clip(1e-300)) ** -(len(around) / 2)
    return bool(chance < _BY_CHANCE)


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
    """The gain of a cycle over its cost, and what it leaves: by two waves or, if it is whole, by its positions."""
    angles = 2 * np.pi * steps[:, None] * np.array([1, 2]) / period
    waves = np.hstack([np.cos(angles), np.sin(angles)])
    accounts = [(values - waves @ np.linalg.lstsq(waves, values)[0], 6.0 if period % 1 else 5.0)]
    if not period % 1:
        places = steps % int(period)
        left, ramp = (
            each - (np.bincount(places, each) / np.bincount(places).clip(1))[places] for each in (values, steps)
        )
        # A sharp peak tilts the line that was taken out before, so the slope is fitted again.
        accounts.append((left - ramp * (ramp @ left) / max(ramp @ ramp, 1), period))

    def gain(left: np.ndarray, parameters: float) -> float:
        explained = np.log(_unforeseen(values) / max(_unforeseen(left), 1e-12 * (values @ values)))
        return float((len(values) - parameters) * explained - parameters * max(3, 0.75 * np.log(len(values))))

    return max(((gain(*account), account[0]) for account in accounts), key=lambda fit: fit[0])


def _unforeseen(changes: np.ndarray) -> float:
    """The sum of squares that an AR(1) process leaves, in which each change carries on a share of the one before.

    A smooth series rises and falls in long runs, and a few of those would otherwise pass for a cycle.
    """
    later, earlier = changes[1:], changes[:-1]
    carried_on = np.clip(later @ earlier / max(earlier @ earlier, 1e-300), 0, 1)
    return float(np.square(later - carried_on * earlier).sum() + (1 - carried_on**2) * changes[0] ** 2)
