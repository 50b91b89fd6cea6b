"""Sample paths whose every step has the forecast's own distribution.

Normal scores are drawn with the dependence that the filters imply, and each is then turned into the forecast's
quantile. Series share their random numbers as far as their latest errors agree, so a total over series is as
uncertain as their errors were together, and no matrix of all pairs is needed.
"""

import numpy as np
import scipy
import torch
from torch import Tensor

from renyinp.applied.forecasts.filters.candidates import FilterForecasts
from renyinp.applied.forecasts.filters.filtering import Filtering
from renyinp.applied.forecasts.filters.filters import RECENT_STEPS
from renyinp.applied.forecasts.filters.network import Consensus
from renyinp.applied.forecasts.filters.scales import SCALES
from renyinp.applied.jobs.expert import Draws
from renyinp.method.distributions import Mixture

_NODES = torch.linspace(-5, 5, 33, dtype=torch.float64)
_SHOCKS = 0
_LASTING = 1


def normal_scores(filtering: Filtering, candidates: FilterForecasts, consensus: Consensus, draws: Draws) -> Tensor:
    """Correlated standard normal draws, as [paths, series, leads]. Without noise, they vary less."""
    leads = filtering.leads
    origins = filtering.given.origins
    weights = consensus.weights[..., 0].numpy()
    responses = _responses(filtering, weights)
    shocks, lasting = shared_shocks(
        loadings_of(_errors(filtering, weights), origins, filtering.given.y), origins, leads, draws
    )
    stds = np.sqrt(np.cumsum(responses**2, 1))
    if not draws.noise:
        # What is left of a shock one step later was no noise.
        responses[:, 0] = responses[:, 1].clip(max=1)
    summed = scipy.signal.fftconvolve(shocks, responses[None], axes=2)[..., : responses.shape[1]]
    passing = np.take_along_axis(summed / stds, leads[None] - 1, 2)

    share = _lasting_share(candidates, consensus)
    return share * torch.from_numpy(lasting) + (1 - share.square()).sqrt() * torch.from_numpy(passing)


def shared_shocks(
    loadings: np.ndarray, origins: np.ndarray, leads: np.ndarray, draws: Draws
) -> tuple[np.ndarray, np.ndarray]:
    """Standard normal shocks for every step, as [paths, series, steps], and a lasting one, as [paths, series, 1]."""
    shocks = np.zeros((draws.paths, len(leads), max(2, leads.max())), np.float32)
    lasting = np.empty((draws.paths, len(leads), 1), np.float32)
    for origin in np.unique(origins).tolist():
        own = origins == origin
        lasting[:, own, 0] = _shared(draws.seed, _LASTING, 0, draws.paths) @ loadings[own].T
        for ahead in range(leads[own].max()):
            shocks[:, own, ahead] = _shared(draws.seed, _SHOCKS, origin + 1 + ahead, draws.paths) @ loadings[own].T
    return shocks, lasting


def at_scores(mixture: Mixture, scores: Tensor) -> Tensor:
    """The quantiles of a mixture of [values] at the normal scores [paths, values], read from a table of its cdf."""
    mixture = mixture.map(Tensor.double)
    nodes = (mixture.means + mixture.stds * _NODES[:, None, None]).flatten(0, 1).sort(0).values
    levels = mixture.map(lambda part: part[:, None]).log_cdf(nodes).exp().clamp(1e-12, 1 - 1e-12)
    table = torch.special.ndtri(levels).T.contiguous()
    nodes = nodes.T
    wanted = scores.double().T.contiguous()
    above = torch.searchsorted(table, wanted).clamp(1, table.shape[1] - 1)
    low = table.gather(1, above - 1)
    high = table.gather(1, above)
    share = ((wanted - low) / (high - low).clamp(min=1e-12)).clamp(0, 1)
    return nodes.gather(1, above - 1).lerp(nodes.gather(1, above), share).T


def _shared(seed: int, stream: int, step: int, count: int) -> np.ndarray:
    """The random numbers of one moment. They are the same in every batch and on every worker."""
    rng = np.random.default_rng([seed % 2**64, stream, step % 2**64])
    return rng.standard_normal((count, RECENT_STEPS), np.float32)


def _errors(filtering: Filtering, weights: np.ndarray) -> np.ndarray:
    """Each series' latest standardised errors, averaged over the filters, as [series, steps]."""
    state = filtering.filtered
    errors = state.recent / state.errors.absolute[:, 1].clip(1e-6)
    return np.einsum("tsf,sf->st", errors.reshape(len(errors), len(weights), -1), weights)


def loadings_of(errors: np.ndarray, origins: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each series' latest errors, by their moment, as a unit vector. Two of these multiply to their correlation."""
    errors = errors[:, -RECENT_STEPS:].clip(-4, 4)
    moments = origins[:, None] + np.arange(1 - errors.shape[1], 1)
    loadings = np.zeros((len(errors), RECENT_STEPS), np.float32)
    np.put_along_axis(loadings, moments % RECENT_STEPS, errors, 1)
    # A series with no errors, such as a constant, gets a direction that its values pick.
    for at in np.flatnonzero(np.abs(loadings).max(1) < 1e-3):
        known = y[at][~np.isnan(y[at])]
        loadings[at] = np.random.default_rng(known[-RECENT_STEPS:].view(np.uint64)).normal(size=RECENT_STEPS)
    return loadings / np.linalg.norm(loadings, axis=1, keepdims=True)


def _responses(filtering: Filtering, weights: np.ndarray) -> np.ndarray:
    """How far a shock moves each later step, as [series, steps]."""
    bank = filtering.bank
    later = np.arange(max(2, filtering.leads.max()))
    weights = weights.reshape(len(weights), SCALES, -1).sum(1)
    responses = weights @ bank.response(len(later))
    for periods, gains in zip(filtering.given.periods.T, bank.season_gain, strict=True):
        responses += (weights @ gains)[:, None] * ((later % periods.round()[:, None] == 0) & (later > 0))
    return responses.astype(np.float32)


def _lasting_share(candidates: FilterForecasts, consensus: Consensus) -> Tensor:
    """The share of each lead's std that comes from not knowing which filter is right, and so lasts."""
    apart = candidates.means - consensus.mean[:, None]
    side = apart.sum(2, keepdim=True).sign()
    lasting = 1.25 * (consensus.weights * side * apart).sum(1)
    return (lasting / consensus.std).clamp(-0.99, 0.99)
