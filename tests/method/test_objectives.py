"""The objectives against closed forms, on a model where z ~ N(m, s²) and y_n ~ N(z x_n, σ²)."""

import math

import pytest
import torch
from helpers import narrow, noise_for, random_tasks
from torch import nn
from torch.distributions import MultivariateNormal, Normal, kl_divergence

from renyinp import InputError, Run
from renyinp.extend import Factors, Gaussian, ModelConfig, NeuralProcess, Noise, Objective, Points, Tasks
from renyinp.method.objectives import dreg

X, Y, SIGMA = torch.tensor([0.5, -1.0, 1.5]).double(), torch.tensor([0.7, -0.4, 1.1]).double(), 0.8
PRIOR, PROPOSAL = (0.2, 1.1), (0.45, 0.42)
PAPERS = ["renyi", "elbo", "ml", "renyi-ml", "pointwise"]


class LinearGaussian(NeuralProcess):
    noise, has_posterior, gaussian_factors = Noise(1), True, True

    def __init__(self, proposal=PROPOSAL):
        super().__init__()
        self.values = nn.Parameter(torch.tensor([*PRIOR, *proposal, SIGMA], dtype=torch.float64))

    def factors(self, context, query, guide):
        prior, posterior = Gaussian(*self.values[:2, None, None]), Gaussian(*self.values[2:4, None, None])

        def decode(z):
            mean = z[..., None] * query.x
            return Gaussian(mean, self.values[4].expand_as(mean))

        return Factors(prior, None if guide is None else posterior, decode)


def copies(count):
    target = Points(*(part[None, :, None].expand(count, -1, -1) for part in (X, Y, torch.ones(3, dtype=torch.bool))))
    return Tasks(target.resized(0), target)


def bound(model, name, particles=200_000, **settings):
    """The bound, with evenly spaced normal quantiles for noise, so that the Monte Carlo error is tiny."""
    objective = Objective.parse({"name": name, **settings})
    noise = torch.special.ndtri((torch.arange(particles).double() + 0.5) / particles).view(-1, 1, 1, 1)
    return -3 * objective.loss(model, copies(1), noise, torch.tensor(objective.alpha).double()).item()


def evidence():
    covariance = PRIOR[1] ** 2 * X.outer(X) + SIGMA**2 * torch.eye(3)
    return MultivariateNormal(PRIOR[0] * X, covariance).log_prob(Y).item()


def true_posterior():
    variance = 1 / (PRIOR[1] ** -2 + (X @ X).item() / SIGMA**2)
    return variance * (PRIOR[0] / PRIOR[1] ** 2 + (X @ Y).item() / SIGMA**2), math.sqrt(variance)


def renyi_divergence(q, p, alpha):
    mixed = alpha * p[1] ** 2 + (1 - alpha) * q[1] ** 2
    logs = math.log(p[1] / q[1]) + math.log(p[1] ** 2 / mixed) / (2 * (alpha - 1))
    return logs + alpha * (q[0] - p[0]) ** 2 / (2 * mixed)


@pytest.mark.parametrize("alpha", [0, 0.3, 0.7, 1.5, 2])
def test_renyi_is_the_evidence_minus_the_divergence_from_the_true_posterior(alpha):
    expected = evidence() - renyi_divergence(PROPOSAL, true_posterior(), alpha)
    assert bound(LinearGaussian(), "renyi", alpha=alpha) == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize("alpha", [0, 0.7, 1, 2])
def test_the_true_posterior_makes_every_bound_tight(alpha):
    assert bound(LinearGaussian(true_posterior()), "renyi", 3, alpha=alpha) == pytest.approx(evidence(), abs=1e-6)


def expected_log_likelihood(mean, std):
    return (Normal(mean * X, SIGMA).log_prob(Y) - (std * X / SIGMA) ** 2 / 2).sum().item()


def test_elbo_is_the_expected_log_likelihood_minus_torchs_kl():
    kl = kl_divergence(Normal(*PROPOSAL), Normal(*PRIOR)).item()
    assert bound(LinearGaussian(), "elbo") == pytest.approx(expected_log_likelihood(*PROPOSAL) - kl, abs=1e-4)


def test_the_objectives_that_draw_from_the_prior():
    model = LinearGaussian()
    assert bound(model, "ml") == pytest.approx(evidence(), abs=1e-4)
    expected = evidence() - renyi_divergence(PRIOR, true_posterior(), 0.3)
    assert bound(model, "renyi-ml") == pytest.approx(expected, abs=1e-4)
    assert bound(model, "renyi-ml", alpha=1) == pytest.approx(expected_log_likelihood(*PRIOR), abs=1e-4)


def test_pointwise_is_the_bound_over_the_marginals():
    marginals = Normal(PRIOR[0] * X, (SIGMA**2 + (PRIOR[1] * X) ** 2).sqrt()).log_prob(Y)
    assert bound(LinearGaussian(), "pointwise") == pytest.approx(marginals.sum().item(), abs=1e-4)
    expected = 3 * 2 * (0.5 * marginals).exp().mean().log().item()
    assert bound(LinearGaussian(), "pointwise", alpha=0.5) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("alpha", [0, 0.5])
def test_the_marginal_bound_is_that_of_each_target_alone(alpha):
    marginals = Normal(PRIOR[0] * X, (SIGMA**2 + (PRIOR[1] * X) ** 2).sqrt()).log_prob(Y)
    variances = 1 / (PRIOR[1] ** -2 + X**2 / SIGMA**2)
    posteriors = zip(variances * (PRIOR[0] / PRIOR[1] ** 2 + X * Y / SIGMA**2), variances.sqrt(), strict=True)
    expected = marginals.sum() - sum(renyi_divergence(PROPOSAL, each, alpha) for each in posteriors)
    assert bound(LinearGaussian(), "renyi-marginal", alpha=alpha) == pytest.approx(expected.item(), abs=0.03)


def gradient_errors(alpha):
    """How many standard errors lie between the mean doubly reparameterised gradient and the mean plain one."""
    model, generator, differences = LinearGaussian((0.0, 0.8)), torch.Generator().manual_seed(0), []
    for _ in range(30):
        noise = model.noise.draw(4, 4000, 1, generator).double()
        losses = [
            Objective.parse({"name": "renyi", "gradient": kind}).loss(model, copies(4000), noise, torch.tensor(alpha))
            for kind in ("dreg", "plain")
        ]
        torch.testing.assert_close(*losses)
        differences.append(torch.autograd.grad(losses[0] - losses[1], model.values)[0])
    differences = torch.stack(differences)
    torch.testing.assert_close(differences[:, 4], torch.zeros(30).double())
    return (differences.mean(0) / differences.std(0) * 30**0.5)[:4].abs()


@pytest.mark.parametrize("alpha", [0.0, 0.7, 1.0, 1.6])
def test_doubly_reparameterised_gradients_are_unbiased(alpha):
    assert gradient_errors(alpha).max() < 3.5


@pytest.mark.parametrize("share", [lambda weights, alpha: torch.ones_like(weights), lambda weights, alpha: weights])
def test_weights_of_v_or_v_squared_would_be_biased(monkeypatch, share):
    monkeypatch.setattr(dreg, "path_share", share)
    assert gradient_errors(0.5).max() > 10


def test_at_the_true_posterior_its_doubly_reparameterised_gradient_has_no_noise():
    model, noise = LinearGaussian(true_posterior()), Noise(1).draw(4, 1, 1, torch.Generator().manual_seed(0)).double()
    loss = Objective.parse({"name": "renyi", "gradient": "dreg"}).loss(model, copies(1), noise, torch.tensor(0.7))
    assert torch.autograd.grad(loss, model.values)[0][2:4].abs().max() < 1e-9


@pytest.mark.parametrize("name", PAPERS)
def test_a_batchs_loss_is_the_mean_of_its_tasks_when_all_sizes_are_equal(name):
    network, objective = ModelConfig.parse(narrow("np")).build(1, 1), Objective.parse(name)
    tasks, noise, alpha = random_tasks([2] * 4, [2] * 4), noise_for(network, 4, 4, 4), torch.tensor(objective.alpha)
    alone = [objective.loss(network, tasks.select(slice(at, at + 1)), noise[:, at : at + 1], alpha) for at in range(4)]
    torch.testing.assert_close(objective.loss(network, tasks, noise, alpha), torch.stack(alone).mean())


@pytest.mark.parametrize("name", PAPERS)
def test_a_missing_target_is_as_if_left_out(name):
    network, objective = ModelConfig.parse(narrow("np")).build(1, 1), Objective.parse(name)
    (context, target), noise, alpha = random_tasks([3], [5]), noise_for(network, 1, 1), torch.tensor(objective.alpha)
    kept = torch.tensor([True, False, True, True, True])
    gappy = Points(target.x, target.y.where(kept[:, None], math.nan), kept[None, :, None]).cleaned()
    torch.testing.assert_close(
        objective.loss(network, Tasks(context, gappy), noise, alpha),
        objective.loss(network, Tasks(context, target.map(lambda part: part[:, kept])), noise, alpha),
    )


def test_annealing_falls_linearly_from_one_to_zero():
    objective = Objective.parse({"name": "renyi", "alpha": "anneal"})
    assert [objective.alpha_at(step, 5) for step in range(5)] == [1, 0.75, 0.5, 0.25, 0]


@pytest.mark.parametrize(
    ("model", "objective", "said"),
    [
        ("tnpd", {"name": "renyi"}, ["no posterior"]),
        ("cnp", {"name": "renyi"}, ["no posterior", "alpha has no effect"]),
        ("np", {"particles": 1}, ["alpha has no effect"]),
        ("np", {}, []),
    ],
)
def test_notices(model, objective, said):
    run = Run(model=narrow(model), data="rbf", objective=objective)
    notices = run.objective.notices(run.build(), model)
    assert len(notices) == len(said)
    assert all(part in notice for part, notice in zip(said, notices, strict=True))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": "renyi", "alpah": 0.7}, "alpah"),
        ({"name": "renyi", "alpha": 2.5}, "from 0 to 2"),
        ({"name": "renyi", "alpha": math.nan}, "from 0 to 2"),
        ({"name": "elbo", "alpha": 0.5}, "use renyi"),
        ({"name": "renyi", "particles": 0}, "particles"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        Objective.parse(settings)
