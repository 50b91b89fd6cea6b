"""A field's Gaussian process, given its known values."""

from typing import NamedTuple

import torch
from torch import Tensor

from renyinp.fields.climate import Sites
from renyinp.fields.kernel import Kernel, own_scale
from renyinp.fields.patches import patches
from renyinp.fields.sampling import prior_draws
from renyinp.streams import generator, normal

FEATURES = 9
_PAIRS_AT_ONCE = 2**17


class Posterior(NamedTuple):
    """Of a new observation at each site, in the output's standardised units."""

    mean: Tensor
    std: Tensor
    scale: Tensor
    """The field's own, near the site. It is in `std` already."""
    features: Tensor
    """What the network reads."""
    errors: Tensor
    """Coherent draws of (value − mean) / std, as [sites, draws]."""


class Draws(NamedTuple):
    samples: int = 0
    seed: int = 0
    noise_seed: int = 0
    """For the noise of the new observations, which must differ between the parts of one map."""


def posterior(kernel: Kernel, known: Sites, values: Tensor, asked: Sites, draws: Draws = Draws()) -> Posterior:  # noqa: B008
    """A draw is one from the prior, less what kriging would make of it from the known places (Matheron's rule)."""
    at_known, at_asked, sites = kernel(known), kernel(asked), len(asked.usual)
    drawn_known, drawn = (values.new_zeros(count, draws.samples) for count in (len(values), sites))
    if draws.samples:
        for each, prior, seed in ((drawn_known, at_known, draws.seed), (drawn, at_asked, draws.noise_seed)):
            noise = normal(each.shape, generator(seed, "noise", 1 + (each is drawn)))
            each += prior_draws(prior, draws.samples, draws.seed) + prior.noise_variance.sqrt()[:, None] * noise

    sums = values.new_zeros(sites, 6)
    for patch in patches(known.places.nearness, asked.places.nearness):
        own = at_known.select(patch.known)
        given = own.given(values[patch.known])
        surprises = torch.div(*given.left_out()).clamp(-5, 5) / (scale := own_scale(given))
        evidence = torch.column_stack([surprises * 0 + 1, surprises, surprises.square()])
        whitened_draws = torch.linalg.solve_triangular(given.factor, drawn_known[patch.known], upper=False)
        size, own_precision = _PAIRS_AT_ONCE // max(32, len(patch.known)), 1 / own.variance
        for rows, weights in zip(patch.asked.split(size), patch.weights.split(size), strict=True):
            prior = at_asked.select(rows)
            across, variance = prior.covariance(own), prior.variance
            reach = given.reach(across)
            std = (variance - reach.square().sum(-1)).maximum(prior.noise_variance).sqrt()
            # The neighbours' own surprises, each by the fourth power of its correlation with the site.
            nearby = (across.square_() * own_precision / variance[:, None]).square_() @ evidence
            found = torch.column_stack([given.shift(reach), std, scale.expand(len(rows)), nearby])
            sums[rows] += weights[:, None] * found
            drawn[rows] -= weights[:, None] * (reach @ whitened_draws)

    shift, std, scale, support, lean, roughness = sums.T
    mean, prior_std = at_asked.mean + shift, at_asked.variance.sqrt()
    features = [
        (std / prior_std).log(),
        (shift / prior_std).asinh(),
        mean.asinh(),
        asked.log_spread,
        (asked.doubts.sum(-1).sqrt() / std).log1p(),
        scale.log(),
        support.log1p(),
        lean / (1 + support),
        ((1 + roughness) / (1 + support)).log(),
    ]
    return Posterior(mean, scale * std, scale, torch.column_stack(features), drawn / std[:, None])
