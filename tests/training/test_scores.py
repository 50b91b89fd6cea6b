import math

import numpy as np
import pytest
import scipy.integrate
import scipy.stats
import torch
from helpers import random_tasks
from torch.distributions import Categorical, MixtureSameFamily, Normal

from renyinp import InputError, Predictive, evaluate
from renyinp.extend import Gaussian, Tasks
from renyinp.training.scores import crps, score_tasks, summarise
from renyinp.training.scores.references import constant_ll, flat_line_ll

MEANS, STDS = torch.tensor([-2.0, 0.5, 3.0]).double(), torch.tensor([0.3, 1.0, 2.0]).double()
MIXTURE = Predictive(Gaussian(MEANS[:, None], STDS[:, None]))


def test_the_predictive_is_torchs_mixture():
    theirs, y = (
        MixtureSameFamily(Categorical(torch.ones(3).double()), Normal(MEANS, STDS)),
        torch.tensor([0.2]).double(),
    )
    torch.testing.assert_close(MIXTURE.log_prob(y), theirs.log_prob(y))
    torch.testing.assert_close(MIXTURE.cdf(y), theirs.cdf(y))
    torch.testing.assert_close((MIXTURE.mean[0], MIXTURE.std[0]), (theirs.mean, theirs.stddev))


def test_quantiles_invert_the_cdf():
    levels = [1e-4, 0.05, 0.5, 0.95]
    assert [MIXTURE.cdf(value).item() for value in MIXTURE.quantile(levels)] == pytest.approx(levels, rel=1e-6)
    with pytest.raises(InputError, match="between 0 and 1"):
        MIXTURE.quantile(1.0)


def test_samples_follow_the_cdf():
    levels = MIXTURE.cdf(MIXTURE.sample(5000, torch.Generator().manual_seed(0))[:, 0])
    assert scipy.stats.kstest(levels, "uniform").pvalue > 0.01


def test_a_change_of_units():
    y = torch.tensor([0.7]).double()
    torch.testing.assert_close(MIXTURE.affine(10, 4).log_prob(10 + 4 * y), MIXTURE.log_prob(y) - math.log(4))


def test_crps_is_the_integral_of_its_definition():
    def squared_gap(value, y):
        return (MIXTURE.cdf(torch.tensor([value]).double()).item() - (value >= y)) ** 2

    expected = scipy.integrate.quad(squared_gap, -20, 30, args=(1.25,), points=[-2, 1.25])[0]
    assert crps(MIXTURE, torch.tensor([1.25]).double()).item() == pytest.approx(expected, rel=1e-6)


def test_every_score_against_a_loop_over_tasks():
    tasks, generator = random_tasks([2, 0, 3], [4, 1, 2], outputs=2), torch.Generator().manual_seed(0)
    mean, std = torch.randn(5, 3, 7, 2, generator=generator), torch.rand(5, 3, 7, 2, generator=generator) + 0.2
    scores = summarise(score_tasks(Gaussian(mean, std), tasks))

    marginal, joint, context, squared, covered = [], [], [], [], []
    for task, (known, asked) in enumerate(zip([2, 0, 3], [4, 1, 2], strict=True)):
        normal = scipy.stats.norm(mean[:, task, 3 : 3 + asked], std[:, task, 3 : 3 + asked])
        y = tasks.target.y[task, :asked].numpy()
        marginal.append(np.log(normal.pdf(y).prod(2).mean(0)).mean())
        joint.append(np.log(normal.pdf(y).prod((1, 2)).mean()) / asked)
        squared.append(((normal.mean().mean(0) - y) ** 2).mean())
        covered.append((abs(normal.cdf(y).mean(0) - 0.5) <= 0.45).mean())
        if known:
            at_context = scipy.stats.norm(mean[:, task, :known], std[:, task, :known])
            context.append(np.log(at_context.pdf(tasks.context.y[task, :known]).prod(2).mean(0)).mean())
    expected = {"target_ll": marginal, "joint_ll": joint, "context_ll": context, "coverage": covered}
    for name, values in expected.items():
        assert getattr(scores, name) == pytest.approx(np.mean(values), rel=1e-4)
        assert getattr(scores, f"{name}_se") == pytest.approx(scipy.stats.sem(values), rel=1e-3)
    assert scores.rmse == pytest.approx(np.mean(squared) ** 0.5, rel=1e-4)


def test_a_prediction_of_nan_is_not_dropped_from_the_mean():
    tasks, mean = random_tasks([1, 1], [1, 1]), torch.zeros(1, 2, 2, 1)
    mean[0, 0] = math.nan
    assert summarise(score_tasks(Gaussian(mean, torch.ones_like(mean)), tasks)).target_ll == -math.inf


@pytest.mark.parametrize(("data", "least"), [("rbf", 1.45), ("matern", 1.04), ("periodic", 1.15)])
def test_the_exact_gp_is_calibrated_and_sets_the_ceiling(data, least):
    scores = evaluate("exact-gp", data, tasks=2000)
    assert scores.coverage == pytest.approx(0.9, abs=4 * scores.coverage_se)
    assert least < scores.target_ll < least + 0.2
    assert scores.joint_ll > scores.target_ll


def test_the_constant_reference_is_the_entropy_of_a_fitted_gaussian():
    context, target = random_tasks([1, 1], [50, 50])
    expected = -scipy.stats.norm(scale=3 * target.y.std(correction=0)).entropy()
    assert constant_ll(Tasks(context, target._replace(y=3 * target.y + 5))) == pytest.approx(expected, rel=1e-5)


def test_the_flat_line_has_each_contexts_own_level_and_spread():
    tasks = random_tasks([3, 9], [4, 6])
    contexts, targets = ([part.y[at][part.mask[at]].numpy() for at in (0, 1)] for part in tasks)
    usual = sum(len(y) * y.var() for y in contexts) / (2 + 8)
    laws = [scipy.stats.norm(y.mean(), ((y.var() + usual / len(y)) * (1 + 1 / len(y))) ** 0.5) for y in contexts]
    expected = sum(law.logpdf(y).mean() for law, y in zip(laws, targets, strict=True)) / 2
    assert flat_line_ll(tasks) == pytest.approx(expected, rel=1e-5)
