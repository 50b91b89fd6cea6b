"""Intervals of a latent value, against closed forms and quadrature."""

import numpy as np
import pytest
import torch
from helpers import random_points
from scipy import stats

from renyinp import InputError
from renyinp.applied.tables.networks.pooled import PooledGP
from renyinp.extend import Link, Points, interval_points
from renyinp.method.distributions import Gaussian, Mixture
from renyinp.method.distributions.intervals import Intervals
from renyinp.method.streams import seeded_weights
from renyinp.training.data.units import Scale, Units, WarpShape
from renyinp.training.scores.kinds import log_tails, loss_of, share_covered

INF = float("inf")
ENDS = [(-INF, 0.3), (0.3, INF), (-1, 2), (-INF, -30), (40, INF), (7, 7.5), (-9, -8.99), (1, 1.001), (-50, 60)]


def tensor(*values):
    return torch.tensor(values, dtype=torch.float64)


def intervals(low, high):
    return Intervals.of(interval_points(low[..., :1], low, high))


@pytest.mark.parametrize(("low", "high"), ENDS)
def test_the_probability_and_moments_of_an_interval(low, high):
    own, gaussian = intervals(tensor(2 * low + 1), tensor(2 * high + 1)), Gaussian(tensor(1), tensor(2))
    inside = min(max(0, low), high)
    exact = stats.norm.logpdf(inside) - stats.truncnorm.logpdf(inside, low, high)
    assert own.log_prob(gaussian).item() == pytest.approx(exact, rel=1e-5, abs=1e-6)
    within = stats.truncnorm(low, high, 1, 2)
    assert [each.item() for each in own.truncated(gaussian)] == pytest.approx([within.mean(), within.std()], rel=2e-3)


@pytest.mark.parametrize(("low", "high"), [*ENDS, (-INF, INF), (2, 2), (1e6, INF)])
def test_gradients_are_finite_in_single_precision(low, high):
    mean, std = torch.zeros(1, requires_grad=True), torch.full((1,), 0.01, requires_grad=True)
    intervals(tensor(low).float(), tensor(high).float()).log_prob(Gaussian(mean, std)).backward()
    assert mean.grad.isfinite() and std.grad.isfinite()


def test_a_gp_reads_exact_intervals_as_it_reads_values():
    with seeded_weights(0):
        gp = PooledGP(1, 2).eval()
    points, x = random_points([5, 0, 3], outputs=2), torch.linspace(-1, 1, 4).expand(3, 4)[..., None]
    y = points.y.where(points.mask, torch.nan)
    as_intervals = interval_points(points.x, y, y)
    torch.testing.assert_close(gp(as_intervals), gp(points))
    for found, plain in zip(gp.posterior(as_intervals, x).given, gp.posterior(points, x).given, strict=True):
        torch.testing.assert_close(found[:, 5:], plain[:, 5:])


def test_a_gp_given_yes_no_and_an_exact_value_agrees_with_rejection_sampling():
    with seeded_weights(0):
        gp = PooledGP(1, 1).eval()
    x = tensor(-1, -0.5, 0, 0.4, 0.7)[None, :, None]
    low, high = tensor(0, 0.1, -INF, -0.3)[None, :, None], tensor(INF, INF, 0.5, 0.9)[None, :, None]
    prior = gp.prior(x)
    covariance = gp.covariance(prior, prior)[0, 0] + prior.noise[0, 0].square().diag()
    draws = np.random.default_rng(0).multivariate_normal(prior.mean[0, 0].numpy(), np.asarray(covariance), 400_000)
    kept = draws[((draws[:, :4] > low.numpy().ravel()) & (draws[:, :4] < high.numpy().ravel())).all(1), 4]
    context = interval_points(x[:, :4], low, high)
    found = [part[0, -1].item() for part in gp.posterior(context, x[:, 4:]).given]
    assert found == pytest.approx([kept.mean(), kept.std()], abs=0.01)
    assert gp(context).item() == pytest.approx(np.log(len(kept) / len(draws)), abs=0.03)


LINKS = (Link(kind="count"), Link(kind="binary"), Link(kind="ordinal", cuts=(-0.5, 1), values=(1, 2, 5)))
LINKS += (Link(kind="category", cuts=(0.4, -0.2, 0)), Link())
LOG = WarpShape(low=0, high=1e9, offset=1.5, gain=1)
UNITS = Units(
    x=Scale.identity(1), y=Scale.identity(7).replace(bends=[LOG] + [None] * 6), links=LINKS, has_exposure=True
)
EXPOSURES = tensor(0, 0.1, 1, 7, 1e6)[:, None]


@pytest.fixture(scope="module")
def predictive():
    generator = torch.Generator().manual_seed(0)
    means, spreads, logits = torch.randn(3, 2, 3, 5, 7, generator=generator)
    return UNITS.predictive(Mixture(means / 2, 0.3 + spreads.sigmoid() / 2, logits.log_softmax(0)), EXPOSURES)


@pytest.fixture(scope="module")
def draws(predictive):
    return predictive.sample(40_000, torch.Generator().manual_seed(1))


def test_every_kinds_moments_quantiles_and_probabilities_are_those_of_its_samples(predictive, draws):
    assert (draws[..., :4] % 1 == 0).all() and (draws[:, 0, 0] == 0).all()
    torch.testing.assert_close(predictive.mean, draws.mean(0), rtol=0.02, atol=0.02)
    torch.testing.assert_close(predictive.std, draws.std(0), rtol=0.04, atol=0.02)
    upper = predictive.quantile(0.8)
    assert (upper[:, :4] % 1 == 0).all()
    assert ((draws <= upper).double().mean(0) > 0.79).all() and ((draws < upper).double().mean(0) < 0.81).all()
    y = draws[0]
    for found, happens in (
        (predictive.cdf(y), draws <= y),
        (predictive.log_below(y).exp(), draws < y),
        (predictive.log_above(y).exp(), draws > y),
        (predictive.log_prob(y).exp()[:, :4], (draws == y)[..., :4]),
    ):
        torch.testing.assert_close(found, happens.double().mean(0), rtol=0, atol=0.012)
    assert predictive.level_probabilities(3).sum(-1).tolist() == pytest.approx([1] * 5)
    with pytest.raises(InputError, match="has levels"):
        predictive.level_probabilities(0)


def test_training_scores_an_observation_as_its_prediction_does(predictive, draws):
    for at, part in enumerate(predictive.parts[:4]):
        mask = (torch.arange(5) == at).expand(5, 5)
        own = Intervals.of(UNITS.standardised(Points(EXPOSURES, draws[0], mask)))
        by_particle = own.log_prob(predictive.particles.map(torch.Tensor.double)).where(own.mask, 0).sum(-1)
        expected = by_particle.logsumexp(0) - np.log(3)
        torch.testing.assert_close(part.log_prob(draws[0, :, [at]])[:, 0], expected, rtol=1e-4, atol=1e-4)


def test_an_observation_comes_back_from_its_interval(draws):
    points = Points(EXPOSURES[1:4], draws[0, 1:4], torch.ones(3, 5, dtype=torch.bool))
    sides = torch.zeros(3, 5).index_put((torch.tensor([0, 1]), torch.tensor(4)), torch.tensor([-1.0, 1]))
    restored, found = UNITS.restored(UNITS.standardised(points, sides))
    torch.testing.assert_close(restored.y, points.y)
    assert found.tolist() == sides.tolist()


def test_the_ranked_probability_score_is_the_crps_of_the_samples(predictive, draws):
    y, first, second = draws[0], draws[:20_000], draws[20_000:]
    for at, limits in ((0, (-INF, INF)), (0, (2.0, 40.0)), (1, (-INF, INF)), (4, (0.2, INF))):
        clipped, other, own = (each[..., [at]].clamp(*limits) for each in (first, second, y))
        expected = (clipped - own).abs().mean(0) - (clipped - other).abs().mean(0) / 2
        torch.testing.assert_close(loss_of(predictive.parts[at], y[:, [at]], limits), expected, rtol=0.04, atol=0.015)
    chances = predictive.level_probabilities(3)
    brier = (chances - (torch.arange(4) == y[:, [3]]).double()).square().sum(-1, keepdim=True)
    torch.testing.assert_close(loss_of(predictive.parts[3], y[:, [3]]), brier)


def test_a_right_distribution_covers_its_width_with_counts_and_censored_values(predictive, draws):
    for at, limit in ((0, -INF), (4, 0.3)):
        part, y = predictive.parts[at], draws[:1500, 2:3, [at]].expand(-1, 5, 1)
        tails = [log_tails(part, each.clamp(min=limit), -(each < limit).long()) for each in y[:500]]
        below, above = (torch.stack(side)[:, 2].exp() for side in zip(*tails, strict=True))
        assert share_covered(below, above, 0.8).mean().item() == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize(
    "settings", [{"kind": "binary", "cuts": (0, 1)}, {"kind": "ordinal", "cuts": (1, 0)}, {"values": (1,)}]
)
def test_an_impossible_link_is_refused(settings):
    with pytest.raises(InputError):
        Link(**settings)
