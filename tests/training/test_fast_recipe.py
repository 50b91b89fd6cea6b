"""SOAP, sharp first layers, and the recipe that joins them."""

import json

import pytest
import torch
from helpers import narrow, small_run
from pytorch_optimizer import SOAP

from renyinp import InputError, Run, load, reproduce, train
from renyinp.training import soap
from renyinp.training.loop import Stepper
from renyinp.training.state import StackState

CPU = torch.device("cpu")
SHAPES = {
    "a.weight": (4, 3),
    "a.bias": (4,),
    "norm.weight": (3,),
    "norm.bias": (3,),
    "b.weight": (4, 4),
    "c.weight": (3, 3),
}
"""Layers that are square with their bias, so that the first gradient settles every eigenvector."""


def as_layers(row):
    a, bias, norm, b, c = row.split([12, 4, 6, 16, 9])
    return [torch.column_stack([a.view(4, 3), bias]), norm.clone(), b.view(4, 4).clone(), c.view(3, 3).clone()]


def errors_against_the_published_soap():
    generator = torch.Generator().manual_seed(0)
    weights = torch.randn(2, 47, generator=generator)
    theirs = [[layer.requires_grad_() for layer in as_layers(row)] for row in weights]
    settings = {"lr": 0.01, "betas": (0.95, 0.99), "weight_decay": 0, "precondition_frequency": 40}
    optimisers = [SOAP(layers, **settings) for layers in theirs]
    ours = soap.Soap(weights, {name: torch.Size(shape) for name, shape in SHAPES.items()})
    for step in range(130):
        gradient = torch.randn(2, 47, generator=generator) * torch.linspace(0.2, 3, 47) + weights
        for layers, optimiser, row in zip(theirs, optimisers, gradient, strict=True):
            for layer, own in zip(layers, as_layers(row), strict=True):
                layer.grad = own
            optimiser.step()
        # Their first step only finds the bases, as ours does under a warm-up.
        ours.update(gradient, torch.tensor(0.01 if step else 0.0))
        ours.between_steps(step + 1)
    pairs = (
        pair for row, layers in zip(weights, theirs, strict=True) for pair in zip(as_layers(row), layers, strict=True)
    )
    return [(own - other).abs().max().item() for own, other in pairs]


def test_each_run_of_a_stack_gets_what_a_published_soap_gives_it_alone():
    assert max(errors_against_the_published_soap()) < 1e-3


@pytest.mark.parametrize(("name", "wrong"), [("BASIS_STEPS", 20), ("BETAS", (0.95, 0.95)), ("_WIDEST", 3)])
def test_that_comparison_catches_a_wrong_update(monkeypatch, name, wrong):
    monkeypatch.setattr(soap, name, wrong)
    assert max(errors_against_the_published_soap()) > 5e-3


def stepped(runs, steps, checkpoint=None):
    state = StackState(runs, CPU)
    if checkpoint:
        state.restore(checkpoint)
    take_step = Stepper(state, lambda data, split: data.source(split))
    for _ in range(steps):
        take_step()
    return state


@pytest.mark.parametrize("stop", [1, 30, 41])
def test_a_stack_resumes_bit_for_bit_across_a_change_of_basis(tmp_path, stop):
    runs = small_run(steps=45, optimiser="soap", warm_up=0.1).sweep(seeds=2)
    stepped(runs, stop).save(tmp_path / "checkpoint")
    resumed = stepped(runs, 45 - stop, tmp_path / "checkpoint")
    torch.testing.assert_close(resumed.step.state, stepped(runs, 45).step.state, atol=0, rtol=0)


def test_a_run_that_diverges_leaves_the_rest_of_its_stack_alone():
    runs = small_run(steps=45, optimiser="soap").sweep(seeds=2)
    state = StackState(runs, CPU)
    state.stack.weights[0] = torch.nan
    take_step = Stepper(state, lambda data, split: data.source(split))
    for _ in range(45):
        take_step()
    assert state.step.healthy.tolist() == [False, True]
    assert state.stack.weights[1].equal(stepped(runs, 45).stack.weights[1])


def test_an_update_reads_no_value_so_a_graph_can_hold_it():
    weights = torch.zeros(2, 47, device="meta")
    optimiser = soap.Soap(weights, {name: torch.Size(shape) for name, shape in SHAPES.items()})
    before = {name: id(tensor) for name, tensor in optimiser.state.items()}
    optimiser._adam.update = lambda *_: None  # The fused kernel has no stand-in for this device.
    optimiser.update(torch.zeros_like(weights), weights.new_zeros(()))
    assert {name: id(tensor) for name, tensor in optimiser.state.items()} == before


@pytest.mark.parametrize("model", ["np", "anp", "banp", "cnp", "tnpd"])
def test_sharp_layers_bend_within_the_range_of_x_and_leave_all_else_as_it_was(model):
    plain, sharp = (
        small_run(narrow(model, first_slope=slope, first_reach=1.5)).build().state_dict() for slope in (0, 3)
    )
    changed = [name for name in plain if name.endswith("weight") and not plain[name].equal(sharp[name])]
    assert len(changed) == {"np": 3, "anp": 4, "banp": 2, "cnp": 2, "tnpd": 1}[model]
    for name in changed:
        (column,) = (plain[name] != sharp[name]).any(0).nonzero()[:, 0]
        slopes, biases = sharp[name][:, column], sharp[name.replace("weight", "bias")]
        assert column == (16 if "decoder" in name and model != "banp" else 0)
        assert 2 < slopes.abs().max() <= 3 and 1 < (biases / slopes).abs().max() <= 1.5


def test_the_recipe_is_ordinary_settings_that_can_be_overruled():
    run = Run(model="np", data="rbf", recipe="fast")
    assert run.recipe == "fast" and Run(**run.model_dump()) == run and run.model.first_slope > 0
    changed = Run(model="np", data="rbf", objective={"particles": 32}, training={"steps": 7}, recipe="fast")
    assert (changed.objective.particles, changed.training) == (32, run.training.replace(steps=7))
    assert Run(model="np", data="rbf", recipe="paper").name == "np-rbf-renyi-a0.7-s0-07d24f1090"
    with pytest.raises(InputError, match="unknown recipe 'slow'; choose from paper, fast"):
        Run(model="np", data="rbf", recipe="slow")


def test_runs_that_are_no_evidence_share_their_test_tasks_whatever_their_optimiser(command, tmp_path, monkeypatch):
    monkeypatch.setattr("renyinp.api.results.DEFAULT_TASKS", 20)
    for optimiser in ("adam", "soap"):
        training = {"optimiser": optimiser, "steps": 1, "validation_tasks": 4}
        train(Run(model={"name": "cnp", "width": 8}, data="rbf", training=training), tmp_path)
    rows = [line.split(" | ") for line in command("results", tmp_path).out.splitlines() if line.startswith("| cnp")]
    adam, soap = (row[5:7] for row in rows)
    assert adam == soap


def test_tune_takes_the_recipe(command, tmp_path):
    chosen = ("--model", "np", "--data", "rbf", "--alpha", 0, 1, "--steps", 1)
    tuned = command("tune", "--recipe", "fast", *chosen, "--out", tmp_path)
    assert load(tuned.out.split("model: ")[-1].strip()).run.recipe == "fast"


def test_the_commands_take_the_recipe_and_their_results_name_it(command, tmp_path):
    trained = command(
        "train", "--model", "cnp", "--data", "rbf", "--recipe", "fast", "--steps", 3, "--out", tmp_path / "a"
    )
    assert load(trained.out.strip()).run.recipe == "fast"
    assert "| fast |" in command("results", tmp_path / "a").out
    report = reproduce("extensions", tmp_path / "b", budget="fast", only="cnp", steps=3, seeds=1).report
    (record,) = (tmp_path / "b/records").iterdir()
    assert json.loads(record.read_text())["run"]["training"]["optimiser"] == "soap"
    assert "the fast recipe" in report.read_text()
