"""Each layer against a plain version, or against torch's own."""

import pytest
import torch
from helpers import random_points
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from renyinp import Run
from renyinp.extend import Gaussian
from renyinp.method.layers.aggregation import bayesian_aggregate
from renyinp.method.layers.attention import Attention, Keys, landmark_means, pseudo_inverse
from renyinp.method.layers.blocks import AttentiveBlock, PostNormBlock
from renyinp.method.layers.flow import ConditionalFlow
from renyinp.method.layers.mlp import ParticleMLP
from renyinp.method.models.vnp import ModulatedLinear


@pytest.fixture(autouse=True)
def _seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


# The larger size is cut into uneven blocks, and goes through the convolution.
@pytest.mark.parametrize(("particles", "tasks", "points", "width"), [(3, 2, 4, 8), (17, 16, 40, 128)])
@pytest.mark.parametrize("per_point", [False, True])
def test_the_particle_mlp_is_an_mlp_of_repeated_inputs(particles, tasks, points, width, per_point):
    layer = ParticleMLP(5, 7, width, 2, 3)
    at_point, z = torch.randn(tasks, points, 5), torch.randn(particles, tasks, points if per_point else 1, 7)
    repeated = torch.cat([at_point.expand(particles, -1, -1, -1), z.expand(-1, -1, points, -1)], -1)
    fast, plain = layer(at_point, z), layer.rest(layer.first(repeated).relu())
    torch.testing.assert_close(fast, plain)
    gradients = (torch.autograd.grad(output.square().mean(), list(layer.parameters())) for output in (fast, plain))
    torch.testing.assert_close(*gradients, atol=2e-5, rtol=1e-3)


def test_the_post_norm_block_is_torchs_transformer_layer_attending_to_the_context():
    ours, theirs = PostNormBlock(8, 2, 12), nn.TransformerEncoderLayer(8, 2, 12, dropout=0, batch_first=True)
    projections = ours.attention.query, ours.attention.key, ours.attention.value
    theirs.self_attn.in_proj_weight.data = torch.cat([layer.weight for layer in projections])
    theirs.self_attn.out_proj, theirs.linear1, theirs.linear2 = ours.output, ours.feed_forward[0], ours.feed_forward[2]
    tokens, hidden = torch.randn(2, 7, 8), (torch.arange(7) >= 4).expand(7, 7)
    everything = Keys(torch.ones(2, 4, dtype=torch.bool))
    torch.testing.assert_close(ours(tokens, tokens[:, :4], everything), theirs(tokens, hidden))


def test_the_attentive_block_follows_its_formula():
    block, (query, key, value) = AttentiveBlock(8, 2), torch.randn(3, 1, 5, 8)
    q, k, v = block.attention.query(query), block.attention.key(key), block.attention.value(value)
    heads = [(q[..., part] @ k[..., part].mT / 8**0.5).softmax(-1) @ v[..., part] for part in (slice(4), slice(4, 8))]
    hidden = block.first_norm(q + torch.cat(heads, -1))
    expected = block.second_norm(hidden + block.output(hidden).relu())
    torch.testing.assert_close(block(query, key, value, Keys(torch.ones(1, 5, dtype=torch.bool))), expected)


def test_bayesian_aggregation_is_one_kalman_update_after_another():
    observed, log_variance = torch.randn(2, 1, 5, 3)
    mean, variance = torch.zeros(3), torch.ones(3)
    for value, noise in zip(observed[0, :4], log_variance[0, :4].exp(), strict=True):
        gain = variance / (variance + noise)
        mean, variance = mean + gain * (value - mean), (1 - gain) * variance
    pooled = bayesian_aggregate(observed, log_variance, torch.arange(5)[None] < 4)
    torch.testing.assert_close((pooled.mean[0], pooled.std[0]), (mean, variance.sqrt()))


def test_a_modulated_layer_is_a_linear_layer_with_scaled_normalised_weights():
    layer, hidden, style = ModulatedLinear(6), torch.randn(1, 1, 4, 6), torch.randn(1, 1, 6)
    weight = layer.shared.weight * layer.style(style)[0]
    weight = weight / (weight.square().sum(1, keepdim=True) + 1e-8).sqrt()
    torch.testing.assert_close(layer(hidden, style), hidden @ weight.T)


def test_a_flow_starts_as_its_gaussian_and_its_density_is_that_of_its_draws():
    flow, base, noise = (
        ConditionalFlow(4, 8, 3),
        Gaussian(torch.randn(1, 4), torch.rand(1, 4) + 0.5),
        torch.randn(1, 1, 4),
    )
    torch.testing.assert_close(flow(base).log_density(noise), base.log_density(noise))
    for weight in flow.parameters():
        weight.data += 0.3 * torch.randn_like(weight)
    latent = flow(base)
    jacobian = torch.autograd.functional.jacobian(latent.draw, noise).view(4, 4)
    expected = torch.distributions.Normal(0, 1).log_prob(noise).sum() - jacobian.slogdet().logabsdet
    assert not torch.allclose(latent.draw(noise), base.draw(noise), atol=0.01)
    torch.testing.assert_close(latent.log_density(latent.draw(noise)).squeeze(), expected, atol=1e-4, rtol=1e-4)


def test_landmarks_average_equal_groups_of_neighbours():
    points = random_points([6, 2])
    pool = landmark_means(points, 3)
    torch.testing.assert_close((pool @ points.x)[0, :, 0], points.x[0, :, 0].sort().values.view(3, 2).mean(1))
    assert pool[1].sum(-1).tolist() == [1, 1, 0]


def test_the_iterative_pseudo_inverse_inverts_a_well_conditioned_kernel():
    kernel = (3 * torch.eye(6) + 0.3 * torch.randn(6, 6)).softmax(-1)
    torch.testing.assert_close(pseudo_inverse(kernel), torch.linalg.pinv(kernel), atol=1e-4, rtol=1e-4)


def test_nystrom_attention_nears_exact_attention_as_landmarks_are_added():
    attention, points = Attention(8, 2), random_points([200])
    tokens = torch.sin(points.x * torch.arange(1, 9) / 3) * 3
    exact, *approximations = (
        attention(attention.query(tokens), tokens, tokens, Keys.of(points, landmarks)) for landmarks in (0, 2, 32)
    )
    few, many = ((each - exact).norm() / exact.norm() for each in approximations)
    assert many < 0.05 < few


@pytest.mark.parametrize("name", ["anp", "tnpd", "vnp"])
def test_nystrom_arithmetic_is_linear_in_the_context(name):
    def operations(count, landmarks):
        network = Run(model={"name": name, "landmarks": landmarks}, data="rbf").build().to("meta")
        context, query = (random_points([size]).map(lambda part: part.to("meta")) for size in (count, 10))
        with FlopCounterMode(display=False) as counter:
            network(context, query.query, network.noise.draw(1, 1, 10, torch.Generator()).to("meta"))
        return counter.get_total_flops()

    assert operations(100_000, 16) < 101 * operations(1000, 16)
    assert operations(100_000, 0) > 1000 * operations(1000, 0)
