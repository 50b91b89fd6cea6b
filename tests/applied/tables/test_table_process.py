"""The model for tables, against a plain Gaussian process for each value of z."""

import pytest
import scipy.stats
import torch
from helpers import noise_for, random_tasks

from renyinp import Predictive
from renyinp.extend import ModelConfig
from renyinp.method.streams import seeded_weights


@pytest.fixture
def network():
    with seeded_weights(0):
        config = ModelConfig.parse({"name": "lgp-table", "latent": 2, "components": 1})
        return config.build(2, 1).double().requires_grad_(False)


def tasks_of(known):
    return random_tasks([known], [3], 2, 1).map(lambda part: part if part.dtype == torch.bool else part.double())


def test_each_particle_is_an_exact_process_weighed_by_its_tempered_evidence(network):
    context, target = tasks_of(6)
    noise = noise_for(network, 1, 3).double()
    found = network(context, target.query, noise, target)
    x = context.join(target).x
    prior = network.own(network.gp.prior(x), network.gp.features(x), noise[:, :, 0])
    covariances = (network.gp.covariance(prior, prior) + prior.guarded_noise_variance.diag_embed())[:, 0, 0]
    freedom, evidence = network.gp.kernel.freedom.item(), []
    for particle, (mean, covariance) in enumerate(zip(prior.mean[:, 0, 0], covariances, strict=True)):
        residuals = context.y.flatten() - mean[:6]
        expected = mean[6:] + covariance[6:, :6] @ torch.linalg.solve(covariance[:6, :6], residuals)
        torch.testing.assert_close(found.likelihood.mean[particle].flatten(), expected)
        evidence.append(scipy.stats.multivariate_t(shape=covariance[:6, :6], df=freedom).logpdf(residuals))
    weights = (network.temper.sigmoid() * torch.tensor(evidence)).softmax(0)
    torch.testing.assert_close(found.log_ratio[:, 0].exp(), 3 * weights)


def test_resampled_particles_have_the_mean_of_the_weighted_proposals(network):
    context, target = tasks_of(12)
    weighted = network(context, target.query, network.proposals[:, None, None], target)
    weights = weighted.log_ratio.exp()[..., None, None]
    resampled = Predictive(network(context, target.query, noise_for(network, 1, 3, 2000).double()).likelihood)
    assert weights.std() > 0.5
    torch.testing.assert_close(resampled.mean, (weights * weighted.likelihood.mean).mean(0), atol=0.005, rtol=0)


def test_shrunk_to_nothing_it_has_the_mean_of_the_pooled_process(network):
    context, target = tasks_of(6)
    for weight in network.parameters():
        weight += 0.1
    network.shrink(0)
    found = network(context, target.query, noise_for(network, 1, 3).double(), target).likelihood.mean
    torch.testing.assert_close(found, network.gp.posterior(context, target.x).given.mean[:, 6:].expand_as(found))


def test_repeated_contexts_are_settled_as_each_would_be_alone(network):
    context, _ = random_tasks([12, 12, 5], [1, 1, 1], 2, 1)
    wild = context._replace(x=context.x.double(), y=context.y.double() * torch.tensor([0.1, 30, 0.1]).view(3, 1, 1))
    repeated = wild.map(lambda part: part[[1, 0, 1, 2, 0]])
    noise = torch.randn(1, 5, 1, 2, generator=torch.Generator().manual_seed(0)).double()
    together = network.settled_on(repeated, noise)
    assert (together.settled_scales.noise.flatten() > 1).tolist() == [True, False, True, False, False]
    for task in range(5):
        alone = network.settled_on(repeated.map(lambda part, task=task: part[[task]]), noise[:, [task]])
        torch.testing.assert_close(together.settled_z[:, [task]], alone.settled_z)
        torch.testing.assert_close([each[[task]] for each in together.settled_scales], list(alone.settled_scales))
