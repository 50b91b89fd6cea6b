import numpy as np
import pandas as pd
import pytest
import scipy.integrate
import scipy.stats
import torch
from hypothesis import given
from hypothesis import strategies as st

from renyinp.applied.tables.networks.ensemble import stretched
from renyinp.method.distributions import Gaussian, Mixture, Predictive
from renyinp.method.tasks import Points
from renyinp.training.data.units import Scale, WarpShape
from renyinp.training.scores import crps
from renyinp.training.scores.metrics import marginal_ll

WARPED = Scale(shift=[1], scale=[0.5], bends=[WarpShape(low=0.5, high=40, offset=1.5, gain=0.8)])


def one(mean, std):
    return Gaussian(torch.tensor([[[mean]]]).double(), torch.tensor([[[std]]]).double())


def mixture(seed, spread=1.0, dtype=torch.float64):
    means, log_stds, logits = torch.randn(3, 3, 4, 5, 1, generator=torch.Generator().manual_seed(seed), dtype=dtype)
    return Mixture(spread * means, (spread * log_stds / 2 - 1).exp(), logits.log_softmax(0))


@given(st.floats(-1e4, 1e4))
def test_a_warp_is_undone_and_its_slope_is_its_derivative(value):
    y, warp = torch.tensor([value], dtype=torch.float64, requires_grad=True), WARPED.warp()
    z = warp.standardise(y)
    assert warp.restore(z).item() == pytest.approx(value, abs=1e-8)
    assert torch.autograd.grad(z, y)[0].item() == pytest.approx(warp.slope(y).item())


def test_a_logarithm_gives_the_lognormal():
    log = Scale(shift=[0], scale=[1e-9], bends=[WarpShape(low=1e-6, high=1e9, offset=np.log(2e9), gain=1)])
    found, law = log.predictive(one(1.0, 0.6)), scipy.stats.lognorm(0.6, scale=np.e)
    ours = found.mean, found.std, found.quantile(0.9), found.cdf([2.0]), found.log_prob([2.0])
    assert [each.item() for each in ours] == pytest.approx(
        [law.mean(), law.std(), law.ppf(0.9), law.cdf(2), law.logpdf(2)], rel=1e-4
    )
    assert found.affine(3, 2).quantile(0.9).item() == pytest.approx(3 + 2 * law.ppf(0.9))


def test_bounds_move_what_lies_past_them_onto_them():
    found = Scale(shift=[0], scale=[1], bounds=[(0, 2)]).predictive(one(0.5, 1.0))
    draws = found.sample(40_000, torch.Generator().manual_seed(0))
    assert (draws.min(), draws.max(), found.quantile(0.1), found.quantile(0.99)) == (0, 2, 0, 2)
    assert (found.mean.item(), found.std.item()) == pytest.approx((draws.mean().item(), draws.std().item()), rel=0.02)
    assert found.cdf([-0.1, 0, 2]).flatten().tolist() == pytest.approx([0, scipy.stats.norm.cdf(-0.5), 1])


def test_a_bound_is_scored_by_its_mass_and_nothing_lies_beyond_it():
    scale, law = Scale(shift=[0], scale=[1], bounds=[(0, 2)]), scipy.stats.norm(-2, 1)
    expected = [-np.inf, law.logcdf(0), law.logpdf(1), law.logsf(2), -np.inf]
    assert scale.predictive(one(-2.0, 1.0)).log_prob([-2, 0, 1, 2, 2.1]).flatten().tolist() == pytest.approx(expected)


def test_so_it_is_in_tasks_that_were_standardised_in_float32():
    scale = WARPED.replace(bounds=[(0.7, None)])
    z = scale.standardise(torch.tensor([[[0.7]]], dtype=torch.float64)).float()
    found = marginal_ll(Gaussian(z[None] - 1, torch.ones_like(z[None])), Points(z, z, z == z), scale.warp())
    assert found.item() == pytest.approx(scipy.stats.norm.logcdf(1), abs=1e-5)


@pytest.mark.parametrize("kind", [np.array, pd.Series, tuple, lambda levels: torch.tensor(levels, dtype=torch.float64)])
def test_levels_of_quantiles_come_in_any_array(kind):
    assert Predictive(one(0.0, 1.0)).quantile(kind([0.05, 0.95])).flatten().tolist() == pytest.approx(
        [-1.644854, 1.644854]
    )


@pytest.mark.parametrize("y", [0.8, 3.0, 30.0])
def test_the_crps_of_a_warped_mixture_is_its_integral(y):
    found = WARPED.predictive(mixture(0).map(lambda part: part[..., :1, :]))
    grid = torch.linspace(-20, 400, 84_001, dtype=torch.float64)
    integral = scipy.integrate.trapezoid((found.cdf(grid[:, None])[:, 0] - (grid >= y).double()).square(), grid)
    assert crps(found, torch.tensor([[y]])).item() == pytest.approx(integral, rel=0.005)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@given(st.integers(0, 1000), st.sampled_from([0.1, 1, 5]), st.sampled_from([1e-6, 0.05, 0.5, 0.99]))
def test_quantiles_are_those_that_bisection_finds(dtype, seed, spread, level):
    likelihood = mixture(seed, spread, dtype)
    exact = Predictive(likelihood.map(torch.Tensor.double))
    low, high = torch.tensor([-1e6, 1e6], dtype=torch.float64)
    for _ in range(70):
        below = exact.cdf(((low + high) / 2).expand(5, 1)) < level
        low, high = ((low + high) / 2).where(below, low), high.where(below, (low + high) / 2)
    found = Predictive(likelihood).quantile(level).double()
    # Between two far components the cdf is flat, and any value there has the level.
    assert (((found - low).abs() < 1e-4 * (1 + low.abs())) | ((exact.cdf(found) / level - 1).abs() < 1e-4)).all()


def test_stretching_keeps_each_particles_mean_and_scales_its_std():
    for likelihood in (mixture(0), one(1.0, 2.0)):
        wider = stretched(likelihood, 1.5)
        torch.testing.assert_close((wider.mean, wider.std), (likelihood.mean, 1.5 * likelihood.std))
