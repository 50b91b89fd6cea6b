"""Filling the gaps of a series, by filters run forwards and backwards (Fraser and Potter 1969), in linear time.

At each step, neither direction has read that step's value. Their predictions are weighed by their precision.
So the known steps show how good each filter is at filling a gap, and how large its errors are.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from renyinp.applied.forecasts.filters.adjusting import Adjusted
from renyinp.applied.forecasts.filters.filtering import LEAST_ERROR
from renyinp.applied.forecasts.filters.filters import RunningFilters
from renyinp.applied.forecasts.filters.forecasts import Question
from renyinp.applied.forecasts.filters.network import COMPONENT_WEIGHTS, COMPONENT_WIDTHS
from renyinp.applied.forecasts.filters.paths import at_scores
from renyinp.applied.forecasts.filters.scales import LOGARITHM, PLAIN, SCALES, on_the_plain_scale
from renyinp.applied.jobs.expert import Draws
from renyinp.method.distributions import Mixture

_KEPT_FILTERS = 4
"""How many of the best filters are mixed, on each scale."""
_LEAST_SHARE = 0.02
"""The least share of an error's variance that is taken for noise, and the least for signal."""
_TEMPERING_POWER = 0.7
_FARTHEST = 10_000
_MOST_SKEW = 0.7
_NODES = torch.tensor([-6.3, -4.4, -2.9, -1.85, -1.1, -0.5, 0, 0.5, 1.1, 1.85, 2.9, 4.4, 6.3], dtype=torch.float64)
_WILDEST = 5
"""The most that one error counts for in a filter's error size, in rms errors."""


class Interpolation:
    """The answers, in the user's units, to a batch of questions whose leads are 0 or less, laid end to end."""

    MOST_STEPS = 2**15

    def __init__(self, questions: Sequence[Question]) -> None:
        histories = [question.history for question in questions]
        last_inputs = [None if each.inputs is None else each.inputs[-1:] for each in histories]
        adjusted = Adjusted(histories, np.ones((len(histories), 1), int), last_inputs, spares_troughs=False)
        filters = _BothWays(adjusted)
        weights, best = filters.best()
        means, stds, noise_shares, lasting = filters.at_every_step(best)
        means = means.reshape(len(histories), SCALES, *means.shape[1:]) + adjusted.past_effects[:, :, None]
        means, stds = on_the_plain_scale(means, stds.reshape(means.shape), adjusted.scales, adjusted.values)

        def mixed(values: np.ndarray) -> np.ndarray:
            return (weights[..., None] * values.reshape(means.shape)).sum(1)

        mean = mixed(means)
        std = np.sqrt(mixed(stds**2 + (means - mean[:, None]) ** 2))
        self._noise_shares = mixed(noise_shares)
        self._lasting = mixed(lasting)
        self._asked = (
            np.arange(len(questions)).repeat([len(question.leads) for question in questions]),
            np.concatenate([question.leads for question in questions]).astype(int) - 1,
        )
        shift, unit = (
            part[:, PLAIN, None] * adjusted.past_factors for part in (adjusted.scales.shift, adjusted.scales.unit)
        )
        self._seed = int(np.nansum(adjusted.given.y).view(np.uint64))
        # As far as the filters of logarithms are trusted, an error is a factor, and `mean` is a median.
        size = shift + unit * mean + adjusted.scales.offset[:, None] * adjusted.past_factors
        on_logarithms = weights[:, _KEPT_FILTERS:].sum(1, keepdims=True)
        skew = (on_logarithms * unit * std / np.maximum(size, unit * std)).clip(1e-6, _MOST_SKEW)
        self.mixture = _skewed(
            *(torch.from_numpy(part[self._asked]) for part in (shift + unit * mean, unit * std, skew))
        )

    def paths(self, draws: Draws) -> Tensor:
        """Sample paths. The signal's errors last from step to step within a gap, and the noise is new at each."""
        rng = np.random.default_rng([draws.seed % 2**64, self._seed])
        series, columns = self._asked
        order = np.lexsort([columns, series])
        follows = np.append(False, (np.diff(series[order]) == 0) & (np.diff(columns[order]) == 1))
        kept = self._lasting[self._asked][order] * follows
        signal = rng.standard_normal((len(order), draws.paths))
        for at in np.flatnonzero(kept > 0):
            signal[at] = kept[at] * signal[at - 1] + np.sqrt(1 - kept[at] ** 2) * signal[at]
        noise_shares = self._noise_shares[self._asked][:, None]
        scores = np.sqrt(1 - noise_shares) * signal[order.argsort()]
        scores += draws.noise * np.sqrt(noise_shares) * rng.standard_normal(scores.shape)
        return at_scores(self.mixture, torch.from_numpy(scores.T))


class _BothWays:
    """Both directions' predictions, combined, as [steps, rows, filters]. Variances are over that of one step."""

    def __init__(self, adjusted: Adjusted) -> None:
        self.adjusted = adjusted
        self.y = adjusted.rows.y.T[..., None].astype(np.float32)
        self.is_known = ~np.isnan(self.y)
        bank = adjusted.bank
        self.noise = (1 - bank.response(2)[:, 1]).clip(_LEAST_SHARE, 1 - _LEAST_SHARE).astype(np.float32)
        self.growth = bank.variance_growth(min(len(self.y), _FARTHEST)).T.astype(np.float32) - self.noise

        forwards, backwards = self._predictions()
        of_forwards = self._precisions(self.is_known)
        of_backwards = self._precisions(self.is_known[::-1])[::-1]
        self.signal = 1 / (of_forwards + of_backwards).clip(1e-12)
        """The variance of the combined prediction, without the noise."""
        self.means = (of_forwards * forwards + of_backwards * backwards) * self.signal
        self.sizes = self._error_sizes()

    def best(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights of the best filters, as [series, filters of both scales], and their indices in each row."""
        adjusted = self.adjusted
        scales = adjusted.scales
        counts = adjusted.counts[:, None]
        log_variances = np.log(self.signal + self.noise, where=self.is_known, out=np.zeros_like(self.signal))
        log_errors = np.log(self.sizes) + log_variances.sum(0) / (2 * counts)
        # The slope of the logarithm puts its errors in plain units. Its shift is the mean of its values.
        log_slope = scales.shift[:, LOGARITHM] + np.log(scales.unit[:, LOGARITHM] / scales.unit[:, PLAIN])
        log_errors[LOGARITHM::SCALES] += np.where(scales.has_logarithm, log_slope, np.inf)[:, None]
        best = log_errors.argsort(1, kind="stable")[:, :_KEPT_FILTERS]
        log_evidence = -(counts**_TEMPERING_POWER) * np.take_along_axis(log_errors, best, 1)
        return torch.from_numpy(log_evidence.reshape(len(log_slope), -1)).softmax(1).numpy(), best

    def at_every_step(self, filters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The means, the stds, the noise's share of each variance, and the signal's correlation with the step before.

        Each is [rows, the `filters`, steps]. A known step's own value now counts too.
        """
        means, signal = (np.take_along_axis(part, filters[None], 2) for part in (self.means, self.signal))
        noise = self.noise[filters]
        gain = self.is_known * signal / (signal + noise)
        means = means + gain * np.nan_to_num(self.y - means)
        signal = (1 - gain) * signal
        between_neighbours = self.growth[0, filters] / 2
        lasting = (1 - between_neighbours / signal).clip(0, 1 - 1e-6)
        stds = np.take_along_axis(self.sizes, filters, 1) * np.sqrt(signal + noise) * self._spread()
        mean, std, share, lasts = (part.transpose(1, 2, 0) for part in (means, stds, noise / (signal + noise), lasting))
        return mean, std, share, lasts

    def _predictions(self) -> tuple[np.ndarray, np.ndarray]:
        adjusted = self.adjusted
        rows = adjusted.rows
        start = adjusted.start
        both = type(rows)(np.vstack([rows.y, rows.y[:, ::-1]]), *(np.concatenate([part] * 2) for part in rows[1:]))
        positions = np.concatenate([adjusted.positions, adjusted.positions[..., ::-1]], 1)
        seasons = [season._replace(pattern=np.vstack([season.pattern] * 2)) for season in start.seasons]
        starts = start._replace(slope=np.append(start.slope, -start.slope), seasons=seasons)
        forwards, backwards = np.split(RunningFilters(both, positions, starts, adjusted.bank).predictions(), 2, 1)
        return forwards, backwards[::-1]

    def _precisions(self, is_known: np.ndarray) -> np.ndarray:
        """The precision of one direction's signal: 0 before the first value, and low while a filter has seen few."""
        steps = np.arange(len(is_known))[:, None]
        seen = is_known[..., 0].cumsum(0) - is_known[..., 0]
        latest = np.maximum.accumulate(np.where(is_known[..., 0], steps, 0))
        distance = (steps - np.roll(latest, 1, 0)).clip(1, len(self.growth))
        early = (1 / seen.clip(1)).astype(np.float32)[..., None]
        return (seen > 0)[..., None] / (self.growth[distance - 1] + early * self.noise)

    def _error_sizes(self) -> np.ndarray:
        """Each filter's rms leave-one-out error, as [rows, filters]."""
        adjusted = self.adjusted
        squares = np.nan_to_num((self.y - self.means) ** 2) / (self.signal + self.noise)
        counts = adjusted.counts[:, None]
        most = _WILDEST**2 * squares.sum(0) / counts
        sizes = np.sqrt(np.minimum(squares, most.astype(np.float32)).sum(0) / counts) * adjusted.optimism()
        return np.maximum(sizes, np.where(adjusted.scales.is_constant, 1, LEAST_ERROR).repeat(SCALES)[:, None])

    def _spread(self) -> np.ndarray | float:
        """How noisy each step's position in the shorter season is."""
        seasons = self.adjusted.start.seasons
        return np.take_along_axis(seasons[0].spread, self.adjusted.positions[0], 1).T[..., None] if seasons else 1.0


def _skewed(median: Tensor, std: Tensor, skew: Tensor) -> Mixture:
    """A Gaussian mixture that approximates median + std (exp(skew z) − 1) / skew, for a z with heavy tails."""
    widths, weights = torch.tensor([COMPONENT_WIDTHS, COMPONENT_WEIGHTS], dtype=torch.float64)[..., None]
    (spacing,) = torch.gradient(_NODES)
    shares = spacing * (weights / widths * (-((_NODES / widths) ** 2) / 2).exp()).sum(0)
    shares /= shares.sum()
    blur = spacing / 2
    # The blur adds to the variance, so everything is drawn in until it is z's again.
    shrink = ((weights * widths**2).sum() / (shares @ (_NODES**2 + blur**2))).sqrt()
    logs = skew * shrink * _NODES[:, None]
    stds = std * shrink * blur[:, None] * logs.exp()
    return Mixture(median + std * logs.expm1() / skew, stds, shares.log()[:, None].expand_as(stds))
