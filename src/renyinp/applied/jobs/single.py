"""The distribution at one split's rows, however many experts answer them."""

from collections.abc import Sequence

import numpy as np
import torch

from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import Split
from renyinp.applied.jobs.answers import checked_routes, note_caveats
from renyinp.applied.jobs.expert import Claim
from renyinp.applied.jobs.panel import Panel, Route
from renyinp.errors import InputError
from renyinp.method.distributions import Likelihood, Mixture, Predictive, Warp
from renyinp.method.distributions.mixture import joined


def predictive_of(
    panel: Panel, observations: Observations, split: Split, particles: int | None, seed: int
) -> Predictive:
    """The distribution at a split's rows, which must be sorted, as [rows, outputs]."""
    routes = [route for route in checked_routes(panel, observations, [split]) if route.claims]
    pieces = [
        (prediction, piece, warp)
        for route in routes or [Route(panel.experts[-1], [Claim(split)], [0])]
        for prediction in panel.predictions(observations, route)
        for piece, warp in prediction.latent_marginals(particles, seed)
    ]
    rows = np.concatenate([np.zeros(0, int), *(prediction.rows[piece.at] for prediction, piece, _ in pieces)])
    if not pieces or len(rows) < len(split.query):
        raise InputError("this model needs at least one point to predict, and every input at each")
    note_caveats(caveat for _, piece, _ in pieces for caveat in piece.caveats)
    order = torch.from_numpy(rows.argsort())
    likelihood = _end_to_end([piece.likelihood for _, piece, _ in pieces]).map(lambda part: part[..., order, :])
    first = pieces[0][0]
    x = torch.from_numpy(observations.x[split.query])
    if len(routes) <= 1 and first.ends is None:
        return first.units.predictive(likelihood, x)
    # Each row gets a warp of its own, since each expert has its own units.
    by_piece = [
        [part.expand(piece.likelihood[0].shape[-2:]) for part in warp or prediction.units.y.warp()]
        for prediction, piece, warp in pieces
    ]
    return first.units.predictive(
        likelihood, x, Warp(*(torch.cat(parts)[order] for parts in zip(*by_piece, strict=True)))
    )


def _end_to_end(likelihoods: Sequence[Likelihood]) -> Likelihood:
    """The likelihoods joined along their rows. If their particles differ in number or kind, each becomes a mixture."""
    if len({each[0].shape[:-2] for each in likelihoods}) == 1:
        return joined(likelihoods, -2)
    mixtures = [Predictive(each).components for each in likelihoods]
    count = max(len(mixture.means) for mixture in mixtures)
    return joined([_padded(mixture, count) for mixture in mixtures], -2)


def _padded(mixture: Mixture, count: int) -> Mixture:
    """The mixture as one particle, padded to `count` components with some of no weight."""
    padded = mixture.map(lambda part: part[torch.arange(count).clamp(max=len(part) - 1), None].double())
    padded.log_weights[len(mixture.means) :] = -torch.inf
    return padded
