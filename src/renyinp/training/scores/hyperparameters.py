"""The posterior over a GP task's hyperparameters, by quadrature. Their prior is the one that drew the tasks.

The length and the scale lie on grids. The posterior of a period can have a peak 100,000 times narrower than its
range, so a search first finds where its mass is, and periods are then drawn from there with importance weights.
"""

import math
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from renyinp.method.distributions.conditional import Conditional
from renyinp.training.data.gp import GPData, Hyperparameters, Range


class Effort(NamedTuple):
    """How finely to integrate. A test holds these to finer ones."""

    scales: int = 32
    lengths: int = 32
    periods: int = 384
    """With a period, this many pairs of a period and a length take the place of the grid of lengths."""
    cells_a_cycle: int = 16
    """At first, the search's cells are so narrow that a cycle's drift over the inputs' range takes this many."""
    refined_cells: int = 32
    """How many of the likeliest cells each round of the search cuts up."""
    particles: int = 128
    """How many equally likely hyperparameters make a prediction."""


_SEARCH_LENGTHS = 3
_ROUNDS = 4
_PIECES = 4
_TEMPERING = 0.7
"""The search's likelihoods are only approximate, so draws follow this power of them, which spreads them wider."""
_LEAST_SEARCH_NOISE = 1e-4
"""Less noise than this share of the variance would make a Cholesky factor fail in float32."""
_GOLDEN = (math.sqrt(5) - 1) / 2


class Posterior(NamedTuple):
    """Hyperparameters with their prior mass times their likelihood. Those weights sum to the evidence."""

    values: Hyperparameters
    log_weights: Float[Tensor, " values"]

    @property
    def log_evidence(self) -> Tensor:
        return self.log_weights.logsumexp(0)

    def resampled(self, count: int) -> Hyperparameters:
        """Equally likely hyperparameters, one from each of `count` equal slices of the posterior."""
        return self.values.select(_stratified(self.log_weights.softmax(0), count))


def posterior_of(data: GPData, x: Float[Tensor, "points 1"], y: Float[Tensor, " points"], effort: Effort) -> Posterior:
    lengths, scales, periods = data.ranges
    if periods[0] == periods[1]:
        length, log_prior = _log_spaced(lengths, _midpoints(effort.lengths))
        period = torch.full_like(length, periods[0])
    else:
        length, log_prior = _log_spaced(lengths, _evenly_spread(effort.periods, math.sqrt(2)))
        period, log_importance = _likely_periods(data, x, y, effort)
        log_prior = log_prior + log_importance
    scale, log_prior_of_scale = _log_spaced(scales, _midpoints(effort.scales))

    # One eigendecomposition of a correlation matrix gives the likelihood at every scale.
    eigenvalues, eigenvectors = torch.linalg.eigh(_correlations(data, x, length, period))
    squares = (y.double() @ eigenvectors).square()[:, None]
    variances = scale[:, None].square() * eigenvalues.clamp(min=0)[:, None] + data.noise_std**2
    log_likelihood = -(squares / variances + (math.tau * variances).log()).sum(-1) / 2
    grids = torch.broadcast_tensors(length[:, None], scale, period[:, None])
    values = Hyperparameters(*(grid.reshape(-1, 1, 1) for grid in grids))
    return Posterior(values, (log_prior[:, None] + log_prior_of_scale + log_likelihood).flatten())


def _likely_periods(data: GPData, x: Tensor, y: Tensor, effort: Effort) -> tuple[Tensor, Tensor]:
    """Periods drawn from the search's cells of frequency, and the log of each one's prior over its proposal."""
    shortest, longest = data.ranges[2]
    band = 1 / shortest - 1 / longest
    count = max(
        effort.refined_cells, math.ceil(effort.cells_a_cycle * band * float(x.max() - x.min() if len(x) else 0))
    )
    centres = 1 / longest + band * _midpoints(count)
    widths = torch.full_like(centres, band / count)
    fits = _cell_fits(data, x, y, centres, widths)
    for _ in range(_ROUNDS):
        order = (fits + (widths / centres.square()).log()).argsort(descending=True)
        cut, kept = order[: effort.refined_cells], order[effort.refined_cells :]
        new_centres = (centres[cut, None] + widths[cut, None] * (_midpoints(_PIECES) - 0.5)).flatten()
        new_widths = (widths[cut] / _PIECES).repeat_interleave(_PIECES)
        fits = torch.cat([fits[kept], _cell_fits(data, x, y, new_centres, new_widths)])
        centres = torch.cat([centres[kept], new_centres])
        widths = torch.cat([widths[kept], new_widths])

    # A uniform period gives its frequency f the density 1 / (f² times the range of periods).
    proposal = (_TEMPERING * fits + (widths / centres.square()).log()).softmax(0)
    cells = _stratified(proposal, effort.periods)
    frequency = centres[cells] + widths[cells] * (_evenly_spread(effort.periods, math.sqrt(3)) - 0.5)
    prior = widths[cells] / (frequency.square() * (longest - shortest))
    return 1 / frequency, (prior / proposal[cells]).log()


def _cell_fits(data: GPData, x: Tensor, y: Tensor, centres: Tensor, widths: Tensor) -> Tensor:
    """About the mean likelihood over each cell of frequencies, as a logarithm, and up to a constant.

    Within a cell each point's phase is uncertain, and the search counts that as noise. So a wide cell
    still scores well if it holds a narrow peak. The scale takes its best value.
    """
    if len(y) < 2:
        return torch.zeros_like(centres)
    length, _ = _log_spaced(data.ranges[0], _midpoints(_SEARCH_LENGTHS))
    phase_variance = (widths[:, None, None] * (x - x.mean())[:, 0]).square() / 12
    scale = y.square().mean().sqrt().clamp(*data.ranges[1])
    noise_variance = (data.noise_std / scale) ** 2 + (math.tau / length[:, None]).square() * phase_variance
    # The search only guides the draws, so float32 is exact enough, and twice as fast.
    correlations = _correlations(data, x, length.float(), 1 / centres[:, None].float())
    noise_variance = noise_variance.float().clamp(min=_LEAST_SEARCH_NOISE)
    given = Conditional.of(correlations, noise_variance, y.expand_as(noise_variance), y.isfinite())
    return (-len(y) / 2 * given.distance.log() - given.half_log_determinant).logsumexp(-1).double()


def _correlations(data: GPData, x: Tensor, length: Tensor, period: Tensor) -> Tensor:
    at_unit_scale = Hyperparameters(length[..., None, None], length.new_ones(()), period[..., None, None])
    return data.correlation((x.to(length) - x.to(length).T).abs(), at_unit_scale)


def _log_spaced(bounds: Range, places: Tensor) -> tuple[Tensor, Tensor]:
    """Values at these shares of the way between the bounds' logarithms, and their log mass under a uniform prior."""
    values = bounds[0] * (bounds[1] / bounds[0]) ** places
    return values, (values / values.sum()).log()


def _midpoints(count: int) -> Tensor:
    return (torch.arange(count, dtype=torch.float64) + 0.5) / count


def _evenly_spread(count: int, step: float) -> Tensor:
    """Numbers in (0, 1) of which any run is evenly spread, as multiples of an irrational step are."""
    return (0.5 + step * torch.arange(count, dtype=torch.float64)) % 1


def _stratified(probabilities: Tensor, count: int) -> Tensor:
    levels = (torch.arange(count) + _evenly_spread(count, _GOLDEN)) / count
    return torch.searchsorted(probabilities.cumsum(0), levels).clamp(max=len(probabilities) - 1)
