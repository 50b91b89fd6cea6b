"""The convolutional models, their grid, the low-rank likelihood, and the tasks of the autoregressive CNP paper."""

import pytest
import torch
from helpers import narrow, noise_for, random_points, small_run, write_images
from torch.distributions import MultivariateNormal

import renyinp
from renyinp import InputError, Notice, Run
from renyinp.extend import DataConfig, LowRankGaussian, ModelConfig, Particles, Points, Query
from renyinp.method.layers.lattice import InnerGrid
from renyinp.method.layers.unet import UNet

NAMES = ["convcnp", "convgnp", "convnp"]


def built(name, inputs=1, **changes):
    torch.manual_seed(0)
    return ModelConfig.parse(narrow(name, **changes)).build(inputs, 1)


def test_the_low_rank_density_is_that_of_the_full_covariance():
    source = torch.Generator().manual_seed(0)
    mean, noise, y = torch.rand(3, 1, 2, 6, 2, generator=source, dtype=torch.float64) + 0.1
    loadings, mask = torch.randn(3, 1, 2, 6, 2, generator=source).double(), torch.rand(2, 6, 2, generator=source) < 0.7
    found = Particles.from_prior(LowRankGaussian(mean, noise, loadings)).joint_log_likelihood(Points(y[0], y[0], mask))
    for task, real in enumerate(mask):
        own = loadings[:, 0, task, real]
        exact = MultivariateNormal(mean[0, task, real], own.T @ own + noise[0, task, real].square().diag())
        assert found[0, task].item() == pytest.approx(exact.log_prob(y[0, task, real]).item())


@pytest.mark.parametrize(("inputs", "side"), [(1, 16), (1, 400), (2, 16), (2, 40)])
def test_a_grid_keeps_the_total_of_its_points_and_reads_a_plane_exactly(inputs, side):
    lattice, points = InnerGrid(torch.ones(2, 1, inputs), side, side / 16), random_points([5, 3], inputs)
    amounts = lattice.spread(points)[:, 0].expm1().sum((1, 2))
    torch.testing.assert_close(amounts, torch.tensor([5.0, 3.0]))
    along = 1 + (torch.arange(side) - side / 2) / lattice.density
    plane = along[None] if inputs == 1 else along[:, None] - 2 * along
    read = lattice.read(torch.stack([plane, plane, 3 * plane, 3 * plane])[:, None], points.query)[..., 0]
    exact = points.x @ torch.tensor([1.0, -2.0][:inputs])
    torch.testing.assert_close(read, torch.stack([exact, 3 * exact]), atol=1e-4, rtol=0)


@pytest.mark.parametrize("inputs", [1, 2])
def test_the_unet_has_a_grid_for_each_level(inputs):
    levels = UNet(inputs, 3, 8, 4)(torch.zeros(2, 3, 16 ** (inputs - 1), 16))
    assert [each.shape[1::2] for each in levels] == [(4, 16), (8, 8), (8, 4), (8, 2)]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("inputs", [1, 2])
def test_a_shift_far_from_training_changes_no_likelihood(name, inputs):
    network, target = built(name, inputs, extent=16), random_points([4, 4], inputs, seed=1)
    target.x[:, 0], target.x[:, 1] = -4, 4
    context, noise = random_points([0, 6], inputs), noise_for(network, 2, 4)

    def likelihood(shift):
        known, asked = (each._replace(x=each.x + shift) for each in (context, target))
        return network(known, asked.query, noise).joint_log_likelihood(asked)

    torch.testing.assert_close(likelihood(40), likelihood(0), atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("name", NAMES)
def test_a_trained_grid_grows_to_hold_wide_inputs_up_to_its_limit(name):
    network, x = built(name).eval(), torch.tensor([[[-30.0], [30.0]]])
    real, noise = torch.ones(1, 2, 1, dtype=torch.bool), noise_for(built(name), 1, 2)
    with pytest.warns(Notice, match="more than the model's extent of 8"):
        low, high = (
            network(Points(x, y * x.abs(), real), Query(x, real[..., 0]), noise).likelihood.mean for y in (0, 1)
        )
    assert (low != high).all()
    with pytest.raises(InputError, match="so far apart"):
        network(Points(1e4 * x, x, real), Query(x, real[..., 0]), noise)


@pytest.mark.parametrize("name", NAMES)
def test_tasks_taken_a_few_at_a_time_get_the_same_answer(name, monkeypatch):
    network, context, target = built(name).eval(), random_points([0, 2, 5]), random_points([4, 4, 4], seed=1)
    arguments = context, target.query, noise_for(network, 1, 4), target
    whole = network(*arguments)
    monkeypatch.setattr("renyinp.method.models.conv._CELLS_AT_ONCE", 32)
    torch.testing.assert_close(network(*arguments), whole)


def test_three_inputs_or_too_fine_a_grid_are_refused():
    with pytest.raises(InputError, match="one or two inputs"):
        built("convcnp", 3)
    with pytest.raises(InputError, match="65,536 cells"):
        built("convcnp", 2, density=100)


@pytest.mark.parametrize(
    ("name", "joint", "marginal"),
    [("eq", -0.249, -0.662), ("matern52", -0.365, -0.774), ("weakly-periodic", -0.625, -1.009)],
)
def test_the_exact_gp_has_the_published_likelihoods(name, joint, marginal):
    scores = renyinp.evaluate("exact-gp", name, tasks=800)
    assert scores.joint_ll == pytest.approx(joint, abs=0.02)
    assert scores.target_ll == pytest.approx(marginal, abs=0.05)


@pytest.mark.parametrize(("name", "targets"), [("eq", 50), ("sawtooth", 100)])
def test_the_tasks_have_up_to_thirty_known_points_and_a_fixed_number_of_targets(name, targets):
    tasks = DataConfig.parse(name).source("test").sample(300, torch.Generator().manual_seed(0))
    assert set(tasks.context.extent.tolist()) == set(range(31)) and set(tasks.target.extent.tolist()) == {targets}


def test_a_sawtooth_has_two_to_four_teeth_a_unit_in_either_direction():
    curves = DataConfig.parse("sawtooth").source("test").whole(60, torch.Generator().manual_seed(0)).target
    slopes = (curves.y.diff(dim=1) / curves.x.diff(dim=1)).median(1).values
    assert 2 <= slopes.abs().min() < 2.3 and 3.7 < slopes.abs().max() <= 4.001 and slopes.min() < 0 < slopes.max()


def test_the_gaussian_model_learns_how_targets_vary_together_and_draws_smooth_paths(tmp_path):
    model = narrow("convgnp", extent=5, density=8, waves=12)
    (result,) = renyinp.train(
        Run(
            model=model,
            data="eq",
            training={"steps": 120, "batch_size": 8, "validations": 1, "validation_tasks": 8, "learning_rate": 0.01},
        ),
        tmp_path,
    )
    scores = renyinp.evaluate(result.path, tasks=64)
    assert scores.joint_ll > max(-0.6, scores.target_ll + 0.3)
    paths = renyinp.load(result.path).sample([-1.5], [0.0], [1.0, 1.02], 100)[..., 0]
    assert torch.corrcoef(paths.T)[0, 1] > 0.5


@pytest.mark.parametrize("name", NAMES)
def test_a_stack_of_them_trains_on_images(name, tmp_path):
    write_images(tmp_path)
    run = small_run(narrow(name, extent=3.5, density=4), "mnist", steps=2, validations=1, validation_tasks=2)
    with pytest.warns() as caught:
        results = renyinp.train(run.sweep(seeds=2), tmp_path / "runs", data_dir=tmp_path)
        renyinp.evaluate(results[0].path, tasks=2, particles=2, data_dir=tmp_path)
    assert not [each for each in caught if "extent" in str(each.message) or "performance" in str(each.message)]
    assert results[0].validation_ll != results[1].validation_ll
