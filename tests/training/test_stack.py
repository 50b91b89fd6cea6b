"""The stacked and the captured step against a plain eager loop."""

import pytest
import torch
from helpers import narrow, small_run
from torch.optim.adam import adam

from renyinp import InputError, Notice, evaluate, train
from renyinp.extend import ModelConfig, NeuralProcess
from renyinp.training import stack
from renyinp.training.data.gp import RBF
from renyinp.training.devices import computing_in
from renyinp.training.feed import Feed
from renyinp.training.folder import Folder
from renyinp.training.loop import advance
from renyinp.training.padding import Shape
from renyinp.training.state import StackState
from renyinp.training.trainer import plan

CPU = torch.device("cpu")
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def nudged(run):
    """A network with no layer at exactly 0.

    Behind such a layer, the first gradients are about as small as their rounding, and Adam blows both up to full steps.
    """
    network, generator = run.build(), torch.Generator().manual_seed(run.seed)
    for weight in network.parameters():
        if not weight.any():
            weight.data = 0.1 * torch.randn(weight.shape, generator=generator)
    return network


def plainly_trained(run, device):
    network = nudged(run).to(device)
    optimiser = torch.optim.Adam(network.parameters(), run.training.learning_rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, run.training.steps)
    feed = Feed([run], [run.data.source("train")], network, device)
    for number in range(run.training.steps):
        optimiser.zero_grad()
        alpha = torch.tensor(run.objective.alpha_at(number, run.training.steps), device=device)
        tasks, noise = feed.batch(number)
        with computing_in("float32", device):
            run.objective.loss(network, tasks.select(0), noise[0], alpha).backward()
        if run.training.clip_norm:
            torch.nn.utils.clip_grad_norm_(network.parameters(), run.training.clip_norm)
        optimiser.step()
        schedule.step()
    return torch.nn.utils.parameters_to_vector(network.parameters()).detach()


def stacked(runs, device=CPU):
    state = StackState(runs, device, nudged)
    list(advance(state, lambda data, split: data.source(split)))
    return state


def assert_each_is_as_alone(model, device, objective=None, **training):
    kinds = [("rbf", 0.7, 0), ("rbf", 1.0, 0), ("periodic", "anneal", 1)]
    training["optimiser"] = "adam"
    runs = [
        small_run(model, data, {"name": "renyi", "alpha": alpha} | (objective or {}), seed, steps=6, **training)
        for data, alpha, seed in kinds
    ]
    start, weights = stack.Stack(runs, device, nudged).weights, stacked(runs, device).stack.weights
    errors = []
    for run, first, last in zip(runs, start, weights, strict=True):
        # Adam magnifies the rounding of a gradient that is 0 in theory, such as that of a key's bias.
        error, moved = (last - plainly_trained(run, device)).abs(), (last - first).abs()
        errors.append((error.quantile(0.95) / moved.mean()).item())
    # Now and then, rounding puts a ReLU on the other side of 0, and that one run drifts a little further.
    assert sorted(errors)[1] < 1e-3 and max(errors) < 2e-2


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "model",
    [*ModelConfig.members, narrow("np", flow_layers=2), narrow("anp", landmarks=3)],
    ids=[*ModelConfig.members, "flow", "nystrom"],
)
def test_each_run_of_a_stack_gets_what_plain_adam_gives_it_alone(model, device):
    if "flow_layers" in model:
        pytest.importorskip("zuko")
    assert_each_is_as_alone(model, torch.device(device))


@pytest.mark.parametrize("device", DEVICES)
def test_so_it_does_with_clipping_and_doubly_reparameterised_gradients(device):
    assert_each_is_as_alone("np", torch.device(device), {"gradient": "dreg"}, clip_norm=0.01)


@pytest.mark.parametrize("wrong", [{"beta1": 0.88}, {"beta2": 0.9}, {"weight_decay": 1e-3}])
def test_that_comparison_catches_a_wrong_update(monkeypatch, wrong):
    monkeypatch.setattr("renyinp.training.adam.adam", lambda *tensors, **settings: adam(*tensors, **settings | wrong))
    with pytest.raises(AssertionError):
        assert_each_is_as_alone("gpnp", CPU)


def test_so_it_does_when_a_cpu_takes_the_runs_in_turn(monkeypatch):
    monkeypatch.setattr(stack, "CPU_VMAP_WORK", 0)
    assert_each_is_as_alone("tnpd", CPU)


def test_so_it_does_when_only_some_of_the_runs_fit_in_memory_at_once(monkeypatch):
    sizes, differentiate = set(), stack._differentiate
    monkeypatch.setattr(stack.Stack, "runs_a_call", lambda *arguments: 2)
    monkeypatch.setattr(stack, "_differentiate", lambda *given: sizes.add(len(given[1])) or differentiate(*given))
    assert_each_is_as_alone("np", CPU)
    assert sizes == {2, 1}


@pytest.mark.parametrize("model", ["np", "anp", "tnpd", "banp", "vnp", "cnp", "rtnp", "convgnp", "convnp"])
def test_a_stacks_step_runs_without_reading_a_value(model):
    runs = small_run(model).sweep(seeds=2)
    on_meta = stack.Stack(runs, torch.device("meta"))
    batch = Feed(runs, [run.data.source("train") for run in runs], on_meta.template, CPU).batch(0)
    batch = batch._replace(tasks=batch.tasks.to("meta"), noise=batch.noise.to("meta"))
    losses, gradients = on_meta.losses_and_gradients(batch, torch.zeros(2, device="meta"))
    assert losses.shape == (2,) and gradients.shape == on_meta.weights.shape


def test_runs_that_differ_in_seed_alpha_or_data_share_a_stack_and_others_do_not(tmp_path):
    alike = [*small_run().sweep([0, "anneal"], seeds=2), small_run(data="matern")]
    assert plan([*alike, small_run("anp"), alike[0]], Folder(tmp_path)) == [alike, [small_run("anp")]]


@pytest.mark.parametrize(("special", "general"), [("elbo", "renyi"), ("ml", "renyi-ml")])
def test_an_objective_that_fixes_alpha_shares_the_stack_of_its_general_form(special, general, tmp_path):
    runs = [small_run(objective={"name": name}, steps=4, optimiser="adam") for name in (special, general)]
    other = small_run(objective={"name": "pointwise"}, steps=4, optimiser="adam")
    assert plan([*runs, other], Folder(tmp_path)) == [runs, [other]]
    for run, weights in zip(runs, stacked(runs).stack.weights, strict=True):
        assert (weights - plainly_trained(run, CPU)).abs().quantile(0.95) < 1e-6


def test_a_stack_takes_as_many_runs_at_once_as_fit_in_memory_at_each_shape(monkeypatch):
    runs = small_run().sweep(seeds=8)
    together = stack.Stack(runs, CPU)
    feed = Feed(runs, [run.data.source("train") for run in runs], together.template, CPU)
    monkeypatch.setattr(stack, "activation_budget", lambda device: 4500)
    monkeypatch.setattr(stack.Stack, "_activation_bytes", lambda *arguments: 1000)
    assert [together.runs_a_call(feed.batch(0, Shape(n, n)), torch.zeros(8)) for n in (50, 100, 500)] == [4, 2, 1]


def test_a_diverging_run_is_named_and_leaves_its_neighbour_alone(tmp_path):
    sound, wild = small_run(), small_run(data={"name": "rbf", "scale": (1e30, 1e30), "noise_std": 1e29})
    with pytest.warns(Notice, match=f"{wild.name} diverged at step 1"):
        together = train([sound, wild], tmp_path / "together", device="cpu")
    assert [result.path.exists() for result in together] == [True, False]
    (alone,) = train(sound, tmp_path / "alone", device="cpu")
    torch.testing.assert_close(together[0].load().network.state_dict(), alone.load().network.state_dict())


def test_a_source_that_belies_its_shape_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(RBF, "shape", (1, 2))
    with pytest.raises(InputError, match=r"shape \(1, 1\), but its `shape` is \(1, 2\)"):
        train(small_run(), tmp_path)


def test_training_learns_to_use_the_context(tmp_path):
    run = small_run(narrow("anp", width=32), steps=400, batch_size=16, learning_rate=5e-3)
    (result,) = train(run, tmp_path)
    # A constant Gaussian scores −0.92.
    assert evaluate(result.path, tasks=200).target_ll > -0.55


def test_the_best_weights_on_validation_are_kept_and_patience_stops_a_run(monkeypatch):
    scores = iter([0.1, 0.5, 0.2, 0.3])
    seen = []

    def scripted(network, tasks):
        seen.append(torch.nn.utils.parameters_to_vector(network.parameters()))
        return torch.tensor([next(scores)])

    monkeypatch.setattr("renyinp.training.loop.validation_lls", scripted)
    state = stacked([small_run("cnp", steps=500, validations=10, patience=2)])
    assert (state.steps_done, state.tracks[0].best_step) == (200, 100)
    assert torch.equal(state.best_weights[0], seen[1])


@pytest.mark.gpu
def test_soap_learns_as_well_with_its_bases_renewed_between_captured_steps(monkeypatch):
    runs = small_run("cnp", steps=120, learning_rate=0.003, optimiser="soap", validation_tasks=256).sweep(seeds=2)
    captured = stacked(runs, torch.device("cuda"))
    monkeypatch.setattr(NeuralProcess, "capturable", False)
    eager = stacked(runs, torch.device("cuda"))
    assert [each.best_ll for each in captured.tracks] == pytest.approx(
        [each.best_ll for each in eager.tracks], abs=0.01
    )
