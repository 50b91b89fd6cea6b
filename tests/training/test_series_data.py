import math

import numpy as np
import pytest
import scipy.stats
import torch

from renyinp import InputError
from renyinp.extend import BankSource, DataConfig, RaggedBank, Sizes
from renyinp.method.streams import generator
from renyinp.training.data import predator_prey
from renyinp.training.data.bank import distinct_positions
from renyinp.training.data.gp import Hyperparameters, exact_posterior


def sample(data, count, split="test", seed=0):
    return DataConfig.parse(data).source(split).sample(count, generator(seed, split))


def test_gp_tasks_follow_the_protocol():
    context, target = sample("rbf", 6000)
    known, asked = context.present.sum(1), target.present.sum(1)
    assert (known.min(), known.max(), asked.min(), (known + asked).max()) == (3, 46, 3, 49)
    assert scipy.stats.chisquare(known.bincount()[3:]).pvalue > 0.001
    assert scipy.stats.kstest(context.x[context.present][:, 0], "uniform", (-2, 4)).pvalue > 0.001
    # E[s²] for s ~ U(0.1, 1), plus the noise.
    assert target.y[:, 0].square().mean().item() == pytest.approx(0.37 + 0.02**2, abs=0.025)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("rbf", math.exp(-0.5 * 0.6**2)),
        ("matern", (1 + 5**0.5 * 0.6 + 5 * 0.6**2 / 3) * math.exp(-(5**0.5) * 0.6)),
        ("periodic", math.exp(-2 * math.sin(math.pi * 0.3 / 0.4) ** 2 / 0.5**2)),
    ],
)
def test_kernels(name, expected):
    drawn, x = Hyperparameters(*torch.tensor([0.5, 2, 0.4]).double().view(3, 1, 1, 1)), torch.zeros(1, 1, 1).double()
    assert DataConfig.parse(name).covariance(x, x + 0.3, drawn).item() == pytest.approx(4 * expected)


def test_the_exact_posterior_is_the_textbooks_and_ignores_padding():
    data = DataConfig.parse("matern")
    tasks, drawn = data.open("test", None).sample_with_hyperparameters(1, generator(0, "test"))
    (context, target), count = tasks, int(tasks.context.extent)
    x, y = context.x[:, :count], context.y[:, :count].double()
    gain = data.covariance(target.x, x, drawn) @ (data.covariance(x, x, drawn) + 0.02**2 * torch.eye(count)).inverse()
    mean, covariance = exact_posterior(data, drawn, context, target.x)
    prior = data.covariance(target.x, target.x, drawn) + 0.02**2 * torch.eye(target.slots)
    torch.testing.assert_close((mean, covariance), (gain @ y, prior - gain @ data.covariance(x, target.x, drawn)))


def test_streams_repeat_and_are_separate():
    draws = [sample("rbf", 2, split, seed).context.x for split in ("train", "validation", "test") for seed in (0, 1)]
    assert len({tuple(x.flatten().tolist()) for x in draws}) == 6
    assert torch.equal(sample("rbf", 2, "train").context.x, draws[0])


def test_noise_corrupts_the_contexts_outputs_alone():
    clean, noisy = sample("rbf", 500), sample({"name": "rbf", "context_noise": 0.3}, 500)
    assert all(map(torch.equal, (*clean.target, clean.context.x), (*noisy.target, noisy.context.x)))
    residual = ((noisy.context.y - 0.7 * clean.context.y) / 0.3)[clean.context.mask]
    assert scipy.stats.kstest(residual, "norm").pvalue > 0.001
    assert not noisy.context.y[~clean.context.mask].any()


def test_positions_are_distinct_and_uniform_in_every_slot():
    positions = distinct_positions(torch.tensor([7] * 5000 + [2]), 4, generator(0, "test"))
    assert (positions[:-1].sort().values.diff() > 0).all()
    assert all(scipy.stats.chisquare(slot.bincount()).pvalue > 0.001 for slot in positions[:-1].T)
    assert sorted(positions[-1, :2].tolist()) == [0, 1]


def counting_bank(lengths):
    """x counts a function's points, and y is the function's number."""
    return RaggedBank.of([(torch.arange(n)[:, None], torch.full((n, 1), index)) for index, n in enumerate(lengths)])


def test_a_bank_draws_each_function_once_and_never_repeats_a_point():
    context, target = BankSource(counting_bank([2, 5, 60, 200]), Sizes()).sample(8, generator(0, "test"))
    assert target.y[:, 0, 0].view(2, 4).sort().values.tolist() == [[0, 1, 2, 3]] * 2
    for x, y, mask in zip(*context.join(target), strict=True):
        assert len(x[mask].unique()) == mask.sum() and len(y[mask].unique()) == 1


@pytest.mark.parametrize("forecasts", [0.0, 1.0])
def test_in_a_forecast_the_context_comes_first(forecasts):
    context, target = BankSource(counting_bank([9, 80]), Sizes(), forecasts).sample(200, generator(0, "test"))
    ordered = context.x.where(context.mask, -1).amax(1) < target.x.where(target.mask, 99).amin(1)
    assert ordered.all() if forecasts else ordered.float().mean() < 0.1


def plain_gillespie(rng, states):
    time, (predators, prey) = 0.0, (int(50 + rng.normal()), int(100 + rng.normal()))
    for _ in range(states - 1):
        rates = np.array([0.01 * predators * prey, 0.5 * predators, prey, 0.01 * predators * prey])
        time += rng.exponential(1 / rates.sum())
        event = np.searchsorted(rates.cumsum(), rng.random() * rates.sum())
        predators, prey = predators + (1, -1, 0, 0)[event], prey + (0, 0, 1, -1)[event]
    return time, predators, prey


def test_the_vectorised_simulation_matches_a_plain_one():
    time, populations, lengths = predator_prey.simulate(2000, 200, 200, seed=0)
    assert (lengths == 200).all() and (abs(np.diff(populations, axis=1)).sum(2) == 1).all()
    rng = np.random.default_rng(1)
    plain = np.array([plain_gillespie(rng, 200) for _ in range(300)]).T
    for ours, theirs in zip([time[:, -1], *populations[:, -1].T], plain, strict=True):
        assert scipy.stats.ks_2samp(ours, theirs).pvalue > 0.001


def test_kept_states_are_uniform_over_events():
    kept = np.concatenate([predator_prey.simulate(1, 100, 10, seed)[0][0] for seed in range(100)])
    assert scipy.stats.ks_2samp(kept, predator_prey.simulate(200, 100, 100, seed=0)[0].ravel()).pvalue > 0.001


def test_a_series_ends_at_its_extinction():
    _, populations, lengths = predator_prey.simulate(20, 20_000, 20_000, seed=0)
    assert (lengths < 20_000).any()
    for series, length in zip(populations, lengths, strict=True):
        assert series[: length - 1].all() and (length == 20_000 or not series[length - 1].all())


def test_lotka_volterra_is_standardised_by_the_context_and_cached(monkeypatch, tmp_path):
    monkeypatch.setenv("RENYINP_CACHE", str(tmp_path))
    data = {"name": "lotka-volterra", "series": 5}
    context, target = tasks = sample(data, 40)
    assert context.present.sum(1).min() >= 15 and target.present.sum(1).min() >= 15
    known = torch.cat([context.x, context.y], -1)[0, context.present[0]]
    torch.testing.assert_close(torch.std_mean(known, 0), (torch.ones(3), torch.zeros(3)), atol=1e-4, rtol=0)

    predator_prey._simulated.cache_clear()
    with monkeypatch.context() as patch:
        patch.delattr(predator_prey, "simulate")
        assert torch.equal(sample(data, 40).target.y, tasks.target.y)
    predator_prey._simulated.cache_clear()
    next(tmp_path.rglob("*.safetensors")).write_bytes(b"damaged")
    assert torch.equal(sample(data, 40).target.y, tasks.target.y)


def test_hare_lynx_splits_give_the_known_score_of_no_model():
    context, target = sample("hare-lynx", 300)
    assert context.y.shape == (300, 30, 2) and target.y.shape == (300, 61, 2) and target.mask.all()
    assert torch.distributions.Normal(0, 1).log_prob(target.y).sum(-1).mean().item() == pytest.approx(-2.97, abs=0.06)
    with pytest.raises(InputError, match="kept for testing"):
        sample("hare-lynx", 1, "train")
