"""Doubly reparameterised gradients for the Rényi bound (Tucker et al. 2019; Bauer and Mnih 2021)."""

from typing import cast

import torch
from torch import Tensor

from renyinp.method.distributions import Gaussian, NeuralProcess, Particles
from renyinp.method.tasks import Points, Tasks


def doubly_reparameterised(
    model: NeuralProcess, tasks: Tasks, scored: Points, noise: Tensor, alpha: Tensor
) -> Particles:
    """The model's usual particles, with gradients that reach both densities through z alone.

    The bound weights particle k's gradient by v = softmax((1 − α) log w). With h = αv + (1 − α)v²,
    the posterior should get h ∂log w/∂z, and the prior v ∂log p(Y | z)/∂z − h ∂log w/∂z along z̃,
    the same z written as a draw from the prior. So the decoder sees (h/v) z + (1 − h/v) z̃, and the
    density ratio, with its parameters fixed, sees (h/v)(z − z̃). Finding v costs one more decoding.
    """
    factors = model.factors(tasks.context, scored.query, tasks.target)
    prior = cast(Gaussian, factors.prior)
    posterior = cast(Gaussian, factors.posterior)
    with torch.no_grad():
        plain = factors.particles(noise)
        weights = ((1 - alpha) * (plain.log_likelihood(scored).sum(-1) + plain.log_ratio)).softmax(0)
        share = path_share(weights, alpha)[..., None]

    z = posterior.draw(noise[:, :, 0])
    fixed = z.detach()
    z_as_prior = prior.draw(((fixed - prior.mean) / prior.std).detach())
    # Both are 0 in value, and carry only a gradient.
    by_posterior = z - fixed
    by_prior = z_as_prior - z_as_prior.detach()
    decoded = factors.decode(fixed + share * by_posterior + (1 - share) * by_prior)
    compared = fixed + share * (by_posterior - by_prior)
    return Particles(decoded, prior.detach().log_density(compared) - posterior.detach().log_density(compared))


def path_share(weights: Tensor, alpha: Tensor) -> Tensor:
    """h / v = α + (1 − α)v: the factor on each particle's gradient through z, for normalised weights v."""
    return alpha + (1 - alpha) * weights
