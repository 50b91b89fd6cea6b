"""The fast paths give the plain ones' gradients, and the benchmark compares like with like."""

import json

import pytest
import torch
from helpers import noise_for, random_tasks, small_run
from torch import nn

from renyinp import Run
from renyinp.method.layers import fused
from renyinp.method.layers.mlp import ParticleMLP
from renyinp.paper.speed import gauges, textbook
from renyinp.training import stack
from renyinp.training.feed import TrainingBatch


@pytest.mark.parametrize("values", [1, 2000, 10**6], ids=["by point", "by task", "whole"])
@pytest.mark.parametrize(("depth", "tasks"), [(2, 3), (3, 3), (5, 1)])
def test_the_fused_decoder_has_the_plain_ones_values_and_gradients(monkeypatch, values, depth, tasks):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        decoder = ParticleMLP(5, 4, 64, 6, depth)
        points, z, weights = torch.randn(3, 7, 5), torch.randn(4, tasks, 1, 4), torch.randn(4, 3, 7, 6)

    def answer():
        output = decoder(points.requires_grad_(), z.requires_grad_())
        gradients = torch.autograd.grad((output * weights).sum(), [points, z, *decoder.parameters()])
        return "_PlainFallback" in output.grad_fn.name(), [output, *gradients]

    was_fused, plain = answer()
    monkeypatch.setattr(fused, "_VALUES_A_THREAD", values)
    monkeypatch.setattr(fused, "_LEAST_VALUES", 0)
    is_fused, fast = answer()
    assert is_fused and not was_fused
    torch.testing.assert_close(fast, plain, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", ["np", "anp", "tnpd"])
def test_the_textbook_has_our_weights_loss_and_gradients(name, monkeypatch):
    run = Run(model=name, data="rbf")
    ours, theirs = run.build(), textbook.MODELS[name](run.model, 1, 1)
    if name == "tnpd":
        pairs = [(ours.embedding, theirs.embedding)]
        for block, layer in zip(ours.blocks, theirs.encoder.layers, strict=True):
            projections = block.attention.query, block.attention.key, block.attention.value
            layer.self_attn.in_proj_weight.data = torch.cat([each.weight.data for each in projections])
            pairs += zip(
                [block.output, *block.feed_forward[::2], block.first_norm, block.second_norm],
                [layer.self_attn.out_proj, layer.linear1, layer.linear2, layer.norm1, layer.norm2],
                strict=True,
            )
    else:
        pairs = [(ours.encoder.embedding, theirs.latent_before), (ours.encoder.after, theirs.latent_after)]
        pairs += zip(list(ours.summary.children())[:2], [theirs.before, theirs.after], strict=True)
        if name == "anp":
            pairs += zip(
                [ours.encoder.self_attention, *list(ours.summary.children())[2:]], theirs.attentions, strict=True
            )
    pairs.append((ours.decoder, theirs.decoder))
    for source, copy in pairs:
        nn.utils.vector_to_parameters(nn.utils.parameters_to_vector(source.parameters()).detach(), copy.parameters())
    assert len({sum(weight.numel() for weight in each.parameters()) for each in (ours, theirs)}) == 1

    tasks = random_tasks([20] * 4, [15] * 4)
    scored = ours.scored(tasks).slots
    noise = noise_for(ours, 4, scored, 32)
    monkeypatch.setattr(torch.distributions.Normal, "rsample", lambda self, _: self.loc + self.scale * noise[:, :, 0])
    monkeypatch.setattr(torch, "rand", lambda *shape, device: noise)
    x, y, _ = tasks.context.join(tasks.target)
    fast = run.objective.loss(ours, tasks, noise, torch.tensor(run.objective.alpha))
    plain = textbook.loss(theirs(x, y, 20, 32), run.objective.alpha, scored)
    (fast + plain).backward()
    assert fast.item() == pytest.approx(plain.item(), rel=1e-5)
    for pair in pairs:
        found, expected = (torch.cat([weight.grad.flatten() for weight in each.parameters()]) for each in pair)
        assert (found - expected).norm() < 1e-3 * expected.norm()


def test_the_gauges_count_known_work():
    def work():
        kept = torch.zeros(1000)
        for _ in range(5):
            (kept + 1).view(10, 100).relu_()

    assert gauges.peak_bytes(work, 2) == 8000
    run, tasks = Run(model="np", data="rbf"), random_tasks([20] * 4, [15] * 4)
    batch = TrainingBatch(tasks.map(lambda part: part[None]), noise_for(run.build(), 4, 1, 32)[None])
    widest = 3 * 2 * 32 * 4 * 35 * 128**2
    assert widest < gauges.step_operations(run, [batch]) < 1.3 * widest


def test_bench_reports_each_work_for_each_implementation(command):
    rows = json.loads(command("bench", "--model", "tnpd", "--steps", 1, "--rounds", 1, "--stack", 2, "--json").out)
    assert [row["implementation"] for row in rows] == ["renyinp", "textbook"] * 3
    assert rows[0]["speedup"] == pytest.approx(rows[1]["ms"] / rows[0]["ms"]) and rows[0]["matmul_share"] > 0
    assert all(row["peak_mb"] > 0 for row in rows)


@pytest.mark.parametrize("name", ["np", "tnpd", "vnp", "rtnp"])
def test_a_batch_taken_in_pieces_has_the_whole_ones_loss_and_gradient(name, monkeypatch):
    runs, tasks = stack.Stack([small_run(name)], torch.device("cpu")), random_tasks([0, 3, 7, 2, 5], [4, 2, 5, 0, 1])
    noise = noise_for(runs.template, 5, runs.template.scored(tasks).slots)
    batch, alphas = TrainingBatch(tasks.map(lambda part: part[None]), noise[None]), torch.tensor([0.7])
    whole = runs.losses_and_gradients(batch, alphas)
    monkeypatch.setattr(stack, "CPU_POINTS", 24)
    assert len(list(stack.pieces(runs.template, runs.runs[0].objective, TrainingBatch(tasks, noise)))) == 3
    torch.testing.assert_close(runs.losses_and_gradients(batch, alphas), whole, rtol=1e-4, atol=1e-5)
