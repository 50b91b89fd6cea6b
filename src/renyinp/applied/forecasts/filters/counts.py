"""Forecasts of small counts, by Poisson filters that forget at several rates (Harvey and Fernandes 1989).

A Gaussian that is cut at 0 would put the mean of a rare sale too high.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.special import gammaln, ndtr
from torch import Tensor

from renyinp.applied.forecasts.filters.design import novelty
from renyinp.applied.forecasts.filters.forecasts import Question
from renyinp.applied.forecasts.filters.histories import Histories
from renyinp.applied.forecasts.filters.paths import loadings_of, shared_shocks
from renyinp.applied.inputs.observations.holidays import OF_ANY_HOLIDAY
from renyinp.applied.jobs.expert import Draws
from renyinp.method.distributions import Mixture

_MOST_MEAN = 4
_MOST_COUNT = 16
_COUNTS = np.arange(32)
_LATEST = 1000
_LAGS = (1, 4, 5, 6, 7, 12, 24, 52)
_KEPT = np.array([1, 0.99, 0.97, 0.93, 0.85, 0.7])
"""The share of its past that each filter keeps at a step."""
_PRIOR_COUNT = 0.5
_TEMPERING = 0.7
_BLUR = 0.15
"""The std about each count, which gives a real output a density and all but vanishes on rounding."""


def are_small_counts(values: np.ndarray) -> bool:
    """Whether the values are small whole numbers, with zeros, that vary at least as chance would. A rota doesn't."""
    values = values[~np.isnan(values)][-_LATEST:]
    if not len(values) or values.min() != 0:
        return False
    if values.max() > _MOST_COUNT or values.mean() > _MOST_MEAN or (values % 1).any():
        return False
    # Poisson counts differ by twice their mean in square, whatever the lag.
    squares = [np.square(values[lag:] - values[:-lag]).mean() for lag in _LAGS if 2 * lag < len(values)]
    return bool(min(squares, default=0) >= values.mean())


class CountForecast:
    """Forecasts for a batch of questions, laid end to end. A count is negative binomial about a gamma rate."""

    def __init__(self, questions: Sequence[Question]) -> None:
        histories = Histories.of([each.history._replace(y=each.history.y[-_LATEST:]) for each in questions])
        counts = np.array([len(each.leads) for each in questions])
        self._is_real = np.arange(counts.max()) < counts[:, None]
        self._leads = np.ones(self._is_real.shape, int)
        self._leads[self._is_real] = np.concatenate([each.leads for each in questions]).round().clip(1)
        self._origins = histories.origins

        past_factors, factors = _factors(histories, questions, self._leads)
        weights, rates, rate_variances, dispersions, errors = _filtered(histories.y, past_factors)
        self._loadings = loadings_of(errors, histories.origins, histories.y)
        # The means and variances are [filters, series, leads].
        means = rates[..., None] * factors
        of_the_rate = means**2 * rate_variances[..., None] * (1 + (self._leads - 1) * (1 - _KEPT[:, None, None]))
        variances = dispersions[..., None] * (means + of_the_rate)
        chances = sum(
            weight[:, None, None] * np.exp(_log_chance(_COUNTS, mean[..., None], variance[..., None]))
            for weight, mean, variance in zip(weights, means, variances, strict=True)
        )
        chances = np.asarray(chances)[self._is_real]
        self._chances = chances / chances.sum(1, keepdims=True)

        weights = weights[..., None]
        between = (means - (weights * means).sum(0)) ** 2
        lasting = (weights * (dispersions[..., None] * of_the_rate + between)).sum(0)
        self._lasting_share = lasting / (weights * (variances + between)).sum(0)
        self._means = (weights * means).sum(0)[self._is_real]
        self._rate_spread = np.sqrt(np.log1p(lasting[self._is_real] / self._means**2))

        log_weights = torch.from_numpy(self._chances.T).clamp(min=1e-300).log()
        # The floor turns whatever lies below it into a 0.
        centres = torch.from_numpy(np.where(_COUNTS, _COUNTS, -1.0))[:, None].expand_as(log_weights)
        self.mixture = Mixture(centres, torch.full_like(log_weights, _BLUR), log_weights)

    def paths(self, draws: Draws) -> Tensor:
        """Sample paths of the counts or, without noise, of their rate, as [paths, leads]."""
        shocks, lasting = shared_shocks(self._loadings, self._origins, self._leads, draws)
        if not draws.noise:
            scores = np.broadcast_to(lasting, (draws.paths, *self._is_real.shape))[:, self._is_real]
            return torch.from_numpy(self._means * np.exp(self._rate_spread * scores - self._rate_spread**2 / 2))
        passing = np.take_along_axis(shocks, self._leads[None] - 1, 2)
        scores = np.sqrt(self._lasting_share) * lasting + np.sqrt(1 - self._lasting_share) * passing
        levels = torch.from_numpy(ndtr(scores[:, self._is_real]).T).contiguous()
        return torch.searchsorted(torch.from_numpy(self._chances.cumsum(1)), levels).T.double()


def _factors(histories: Histories, questions: Sequence[Question], leads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What the seasons and the inputs multiply each step of the past by, and each lead."""
    length = histories.y.shape[1]
    steps = np.hstack([np.broadcast_to(histories.steps, histories.y.shape), leads])
    factors = np.ones(steps.shape)
    by_series = zip(factors, histories.y, histories.positions(steps).swapaxes(0, 1), questions, leads, strict=True)
    for own, y, seasons, question, own_leads in by_series:
        for classes in (*seasons, *_classes_of_inputs(question, length, own_leads)):
            own *= _shrunk_ratios(y, own[:length], classes[:length], classes.max() + 1)[classes]
        if not np.nansum(y):
            # Zeros say nothing of inputs unlike theirs, such as a first price. There they count as one step.
            own[length:] *= np.isfinite(y).sum() ** _novelty_of_inputs(question, own_leads).clip(max=1)
    return factors[:, :length], factors[:, length:]


def _novelty_of_inputs(question: Question, leads: np.ndarray) -> np.ndarray:
    """How far each lead's most unusual input, other than a holiday, lies outside the range of the past."""
    past = question.history.inputs
    if past is None or question.inputs is None:
        return np.zeros(len(leads))
    beyond = novelty(past, question.inputs[(leads - 1).clip(max=len(question.inputs) - 1)])
    return beyond[:, : past.shape[1] - question.history.holidays].max(1, initial=0)


def _classes_of_inputs(question: Question, length: int, leads: np.ndarray) -> list[np.ndarray]:
    """Each input as classes, cut at its least value and its terciles. Sales are too few to tell holidays apart."""
    past = question.history.inputs
    if past is None or question.inputs is None:
        return []
    before = np.full((max(0, length - len(past)), past.shape[1]), np.nan)
    inputs = np.vstack([before, past[-length:], question.inputs[(leads - 1).clip(max=len(question.inputs) - 1)]])
    count = past.shape[1] - max(0, question.history.holidays - OF_ANY_HOLIDAY)
    varying = [column for column in inputs.T[:count] if np.isfinite(column[:length]).any()]
    return [np.nanquantile(column[:length], [0, 1 / 3, 2 / 3]).searchsorted(column) for column in varying]


def _shrunk_ratios(y: np.ndarray, factors: np.ndarray, classes: np.ndarray, size: int) -> np.ndarray:
    """Observed over expected counts in each class, such as a weekday, shrunk towards 1 as far as chance explains."""
    exposure = factors * ~np.isnan(y)
    seen = np.bincount(classes, np.nan_to_num(y), size)
    expected = np.bincount(classes, exposure, size) * seen.sum() / exposure.sum()
    if (freedom := (expected > 0).sum() - 1) < 1:
        return np.ones(size)
    misfit = ((seen - expected) ** 2 / expected.clip(1e-9)).sum()
    beyond_chance = misfit - freedom - 1 - np.sqrt(2 * freedom + 2)
    variance = beyond_chance / (expected.sum() - expected @ expected / expected.sum())
    return (seen + 1 / variance) / (expected + 1 / variance) if variance > 0 else np.ones(size)


def _filtered(y: np.ndarray, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The weights, the rates, their relative variances and the dispersions, as [filters, series]; and the errors."""
    is_known = ~np.isnan(y.T)
    counts = np.nan_to_num(y.T)
    exposures = factors.T * is_known
    seen = np.zeros((len(counts) + 1, len(_KEPT), len(y)))
    exposed = np.zeros_like(seen)
    for step, (count, exposure) in enumerate(zip(counts, exposures, strict=True)):
        seen[step + 1] = _KEPT[:, None] * (seen[step] + count)
        exposed[step + 1] = _KEPT[:, None] * (exposed[step] + exposure)
    # The first filter forgets nothing, and its rate is the prior of the others.
    usual = (seen[:, :1] + _PRIOR_COUNT) / exposed[:, :1].clip(1)
    rates = (seen + _PRIOR_COUNT) / (exposed + _PRIOR_COUNT / usual)
    rate_variances = 1 / (seen + _PRIOR_COUNT)

    is_scored = (is_known & (is_known.cumsum(0) > 1))[:, None]
    means = rates[:-1] * factors.T[:, None]
    variances = means + means**2 * rate_variances[:-1]
    errors = is_scored * (counts[:, None] - means) / np.sqrt(variances)
    dispersions = (is_scored * (counts[:, None] - means) ** 2).sum(0) / (is_scored * variances).sum(0)
    dispersions = dispersions.clip(1)
    log_evidence = (is_scored * _log_chance(counts[:, None], means, dispersions * variances)).sum(0)
    weights = torch.from_numpy(_TEMPERING * log_evidence).softmax(0).numpy()
    return weights, rates[-1], rate_variances[-1], dispersions, (weights * errors).sum(1).T


def _log_chance(count: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The log probability of a count under a negative binomial, whose variance must be above its mean.

    >>> np.exp(_log_chance(np.arange(3), np.array(1.0), np.array(2.0))).round(3).tolist()
    [0.5, 0.25, 0.125]
    """
    success = (mean / variance).clip(max=1 - 1e-9)
    size = mean * success / (1 - success)
    ways = gammaln(count + size) - gammaln(size) - gammaln(count + 1)
    return ways + size * np.log(success) + count * np.log1p(-success)
