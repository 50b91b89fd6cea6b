"""Under second derivatives, autocast, float64 and inference mode, a fast path is exact or steps aside."""

import pytest
import torch
from helpers import noise_for, random_tasks, small_run
from torch.autograd import forward_ad

from renyinp.method.layers import fused

MODELS = ["np", "anp", "banp", "tnpd", "vnp", "cnp", "rtnp", "convcnp", "convnp"]


@pytest.fixture(autouse=True)
def _fused_at_any_size(monkeypatch):
    monkeypatch.setattr(fused, "_LEAST_VALUES", 0)


def network_and_loss(model, dtype=torch.float32):
    run = small_run(model)
    network = run.build().to(dtype)
    tasks = random_tasks([3, 6], [4, 2]).map(lambda part: part.to(dtype) if part.is_floating_point() else part)
    noise = noise_for(network, 2, network.scored(tasks).slots)
    return network, lambda: run.objective.loss(network, tasks, noise, torch.tensor(0.7))


def gradient_of(loss, weights, **options):
    return torch.cat([each.flatten() for each in torch.autograd.grad(loss, weights, materialize_grads=True, **options)])


@pytest.mark.parametrize("model", ["np", "anp", "banp", "tnpd", "vnp"])
def test_a_hessian_vector_product_is_the_slope_of_the_gradient(model):
    network, loss = network_and_loss(model, torch.float64)
    weights = list(network.parameters())
    start = torch.nn.utils.parameters_to_vector(weights).detach()
    direction = torch.randn(start.shape, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    start += 0.01 * direction.flip(0)

    def gradient_at(step, **options):
        torch.nn.utils.vector_to_parameters(start + step * direction, weights)
        return gradient_of(loss(), weights, **options)

    found = gradient_of(gradient_at(0, create_graph=True) @ direction, weights)
    expected = (gradient_at(1e-7) - gradient_at(-1e-7)) / 2e-7
    assert (found - expected).norm() < 1e-4 * expected.norm()


@pytest.mark.filterwarnings("ignore:.*torch.jit.script.*")
@pytest.mark.parametrize("model", ["np", "tnpd"])
def test_batched_and_forward_derivatives_in_x_are_the_ordinary_ones(model):
    network, (context, target) = small_run(model).build(), random_tasks([5], [3])
    noise = noise_for(network, 1, 3)

    def mean(x):
        return network(context, target.query._replace(x=x), noise).likelihood.mean.sum((0, 1, 3))

    expected = torch.autograd.functional.jacobian(mean, target.x)
    torch.testing.assert_close(torch.autograd.functional.jacobian(mean, target.x, vectorize=True), expected)
    torch.testing.assert_close(torch.func.jacrev(mean)(target.x), expected)
    with forward_ad.dual_level():
        slopes = forward_ad.unpack_dual(mean(forward_ad.make_dual(target.x, torch.ones_like(target.x)))).tangent
    torch.testing.assert_close(slopes, expected.sum((1, 2, 3)))


@pytest.mark.parametrize("model", MODELS)
def test_a_loss_is_the_same_in_float64_under_autocast_and_in_inference_mode(model):
    network, loss = network_and_loss(model)
    expected = loss().item()
    assert network_and_loss(model, torch.float64)[1]().item() == pytest.approx(expected, rel=1e-4)
    with torch.inference_mode():
        assert loss().item() == pytest.approx(expected, rel=1e-5)
    with torch.autocast("cpu"):
        rounded = loss()
    assert rounded.item() == pytest.approx(expected, rel=0.05)
    assert gradient_of(rounded, list(network.parameters())).isfinite().all()
