import numpy as np
import pandas as pd
import pytest
import scipy.stats
import torch
from helpers import narrow, noise_for, observations_in, random_points, random_tasks
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from renyinp import Run
from renyinp.applied.fitting.folds import Folds, SeriesSource
from renyinp.applied.tables.expert.baselines import own_gp
from renyinp.applied.tables.fit.description import describe
from renyinp.applied.tables.fit.gp import fit_gps, new_gps, shared_frequency
from renyinp.applied.tables.fit.warps import with_output_warps
from renyinp.applied.tables.networks.pooled import PooledGP
from renyinp.applied.tables.networks.pooled_process import TRAINED_CONTEXT
from renyinp.extend import Points
from renyinp.method.distributions import Gaussian
from renyinp.method.streams import generator
from renyinp.training.data.bank import RaggedBank
from renyinp.training.data.sizes import Sizes


def seeded_gp(inputs=2, outputs=2, flexible=True):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        gp = PooledGP(inputs, outputs, flexible)
        gp.last += 0.3 * torch.randn_like(gp.last)
    return gp


def dense(gp, x, output):
    prior = gp.prior(x[None])
    covariance = gp.covariance(prior, prior)[0, output] + prior.noise[0, output].square().diag()
    return prior.mean[0, output].numpy(), covariance.numpy()


def conditioned(mean, covariance, given, values, at):
    gain = np.linalg.solve(covariance[np.ix_(given, given)], covariance[given, at])
    return mean[at] + gain @ (values[given] - mean[given]), np.sqrt(covariance[at, at] - gain @ covariance[given, at])


@pytest.mark.parametrize("flexible", [False, True])
def test_the_likelihood_is_scipys_with_gaps_left_out(flexible):
    gp, points = seeded_gp(flexible=flexible), random_points([6, 9], 2, 2)
    gp.frequency.fill_(0.7)
    points.mask[0, 2, 1] = False
    kept = points.mask[0, :, 1]
    mean, covariance = dense(gp, points.x[0, kept], 1)
    law = (
        scipy.stats.multivariate_t(mean, covariance, 2 + np.exp(2))
        if flexible
        else scipy.stats.multivariate_normal(mean, covariance)
    )
    assert gp(points)[0, 1].item() == pytest.approx(law.logpdf(points.y[0, kept, 1]), rel=1e-5)


def test_queries_and_left_out_points_get_the_gaussian_conditional():
    gp, (context, target) = seeded_gp(), random_tasks([5], [3], 2, 2)
    mean, covariance = dense(gp, torch.cat([context.x[0], target.x[0]]), 0)
    found = gp.posterior(context, target.x).given
    for at in range(8):
        expected = conditioned(
            mean, covariance, [each for each in range(5) if each != at], context.y[0, :, 0].numpy(), at
        )
        assert (found.mean[0, at, 0].item(), found.std[0, at, 0].item()) == pytest.approx(expected, rel=1e-5)


def test_an_untrained_network_predicts_what_its_gp_does():
    network, (context, target) = Run(model="gpnp", data="rbf").build(), random_tasks([5], [4])
    likelihood = network(context, target.query, noise_for(network, 1, 4)).likelihood
    mean, std = (part[:, 5:].float() for part in network.gp.posterior(context, target.x).given)
    torch.testing.assert_close(likelihood.mean[0], mean)
    torch.testing.assert_close(likelihood.std[0], std, rtol=0.05, atol=0)


def test_a_short_context_is_read_whole_beside_a_long_one():
    network = Run(model=narrow("gpnp"), data="rbf").build()
    network.decoder.rest[-1].weight.data.fill_(0.1)
    tasks, noise = random_tasks([7, TRAINED_CONTEXT + 20], [4, 4]), noise_for(network, 1, 4)
    context, target = tasks.select(slice(0, 1)).trimmed()
    together = network(tasks.context, tasks.target.query, noise).likelihood.mean[:, :1]
    torch.testing.assert_close(together, network(context, target.query, noise).likelihood.mean)


def bank_of(curves, x):
    return RaggedBank.of([(torch.tensor(x)[:, None], torch.tensor(curve)[:, None]) for curve in curves])


def test_fitting_finds_the_mean_curve_the_spread_and_the_noise():
    rng, x = np.random.default_rng(0), np.linspace(-1.7, 1.7, 10)
    bends = scipy.stats.zscore(rng.normal(size=(120, 1))) / 2
    bank = bank_of(np.abs(x) + bends * x**2 + rng.normal(0, 0.05, (120, 10)), x)
    gps = new_gps(2, bank, flexible=False, seed=0)
    fit_gps(gps, bank, torch.arange(120) % 5, 200, 0)
    prior = gps[0].prior(torch.tensor(x)[None, :, None])
    np.testing.assert_allclose(prior.mean[0, 0], np.abs(x), atol=0.25)
    np.testing.assert_allclose(prior.std[0, 0], np.hypot(0.5 * x**2, 0.05), atol=0.1)
    assert prior.noise.mean().item() == pytest.approx(0.05, rel=0.3)


def test_a_season_is_found_where_there_is_one():
    rng, x = np.random.default_rng(0), np.linspace(-1.7, 1.7, 60)
    noise = rng.normal(0, 0.3, (20, 60))
    waves = np.sin(2 * np.pi * 2.3 * x + rng.uniform(0, 7, (20, 1)))
    assert shared_frequency(bank_of(waves + noise + 3 * x, x)).item() == pytest.approx(2.3, abs=0.05)
    assert shared_frequency(bank_of(noise, x)) == shared_frequency(bank_of(noise.cumsum(1), x)) == 0


@pytest.mark.parametrize("shape", [np.exp, lambda z: -np.exp(z), lambda z: z])
def test_the_warp_undoes_a_skew_and_adds_none(shape):
    rng = np.random.default_rng(0)
    z = (rng.normal(0, 1, (80, 1)) + rng.normal(0, 0.3, (80, 6))).flatten()
    table = pd.DataFrame({"id": np.arange(480) // 6, "x": np.arange(480) % 6, "y": shape(z)})
    series = observations_in(table, "id", "x", "y")
    warped = with_output_warps(describe(series), Folds(series, 0), 100).units.y.standardise(torch.from_numpy(series.y))
    assert abs(np.corrcoef(warped[:, 0], z)[0, 1]) > 0.98


def test_the_gp_per_task_is_scikit_learns_at_some_point_of_its_grid():
    tasks = random_tasks([8], [3]).map(lambda part: part if part.dtype == torch.bool else part.double())
    found = own_gp(Gaussian(torch.zeros(1), torch.ones(1)), tasks.context, tasks.target.x)

    def sklearns(length, size, noise):
        kernel = ConstantKernel(1) + size**2 * Matern(length, nu=1.5) + WhiteKernel(noise**2)
        fitted = GaussianProcessRegressor(kernel, optimizer=None).fit(tasks.context.x[0], tasks.context.y[0])
        return np.concatenate(fitted.predict(tasks.target.x[0], return_std=True))

    ours = torch.cat([found.mean.flatten(), found.std.flatten()]).numpy()
    grid = [(length, size, 0.7) for length in (0.25, 0.5, 1, 2, 4) for size in (0.25, 0.5, 1, 2)]
    assert any(np.allclose(ours, sklearns(*point), atol=1e-5) for point in grid)


@pytest.mark.parametrize("forecasts", [0.0, 1.0])
def test_a_tables_training_tasks_share_no_point_between_context_and_targets(forecasts):
    bank = RaggedBank.of([(torch.arange(count)[:, None],) * 2 for count in (2, 9, 300)])
    sizes = Sizes(min_context=0, max_context=48, min_targets=1, max_points=64)
    tasks = SeriesSource(bank, sizes, forecasts).sample(600, generator(0, "test"))
    ordered = []
    for at in range(600):
        known, hidden = (Points(*points).x[points.present].flatten().tolist() for points in tasks.select(at))
        assert hidden and len({*known, *hidden}) == len(known) + len(hidden)
        ordered.append(max(known, default=-1) < min(hidden))
    assert all(ordered) == bool(forecasts)
    assert {0, 1, 48} <= set(tasks.context.extent.tolist())
