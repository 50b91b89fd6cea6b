"""TNP-A and TNP-ND give true joint densities, and `evaluate` scores those."""

import pytest
import torch
from helpers import narrow, random_tasks

import renyinp
from renyinp import nn
from renyinp.method.streams import generator
from renyinp.training.data import DataConfig


def made(name, outputs=1):
    torch.manual_seed(0)
    return nn.Model(narrow(name), outputs=outputs).double()


def test_each_target_of_tnpa_reads_the_context_and_just_the_targets_before_it():
    network = made("tnpa").network
    context, target = (side._replace(x=side.x.double(), y=side.y.double()) for side in random_tasks([3], [4]))
    noise = torch.zeros(1, 1, 1, 0)

    def means(y):
        return network(context, target.query, noise, target._replace(y=y)).likelihood.mean.flatten()

    reads = torch.autograd.functional.jacobian(means, target.y).view(4, 4) != 0
    assert torch.equal(reads, torch.ones(4, 4, dtype=torch.bool).tril(-1))
    assert means(target.y)[0].item() == pytest.approx(
        network(context, target.query, noise).likelihood.mean.flatten()[0].item()
    )


def test_the_density_of_tnpnd_is_that_of_a_gaussian_with_a_triangular_factor():
    xc, yc, xt, yt = (torch.randn(1, 3, channels, generator=generator(0, "test")).double() for channels in (1, 2, 1, 2))
    prediction = made("tnpnd", outputs=2)(xc, yc, xt)
    factor = prediction.particles.loadings.view(6, 6).T
    assert torch.equal(factor, factor.tril()) and factor[-1].all()
    law = torch.distributions.MultivariateNormal(prediction.mean.flatten(), factor @ factor.T + 1e-6 * torch.eye(6))
    assert prediction.joint_log_prob(yt).item() == pytest.approx(law.log_prob(yt.flatten()).item(), rel=1e-6)


@pytest.mark.parametrize("name", ["tnpa", "tnpnd"])
def test_the_joint_score_is_minus_the_loss_of_training(name):
    model = made(name).float()
    context, target = DataConfig.parse("rbf").source("test").sample(6, generator(0, "test"))
    batch = (*context.with_nans(), *target.with_nans())
    scores = renyinp.evaluate(model, "rbf", tasks=6)
    assert scores.joint_ll == pytest.approx(-model.loss(*batch).item(), rel=2e-5)
    by_task = model(*batch[:3]).log_prob(batch[3]).sum((1, 2)) / target.present.sum(1)
    assert scores.target_ll == pytest.approx(by_task.mean().item(), rel=2e-5) != scores.joint_ll
