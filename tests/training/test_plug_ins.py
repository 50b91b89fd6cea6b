"""A researcher's own network trains rightly, one run at a time if need be, or is refused in one line."""

import pytest
import torch
from helpers import small_run
from torch import nn

from renyinp import InputError, train
from renyinp.extend import Gaussian, ModelConfig, NeuralProcess, Particles, check
from renyinp.training.contract import check_plug_in


class Encoded(NeuralProcess):
    def __init__(self, layer):
        super().__init__()
        self.kind = layer
        self.first, self.last = nn.Linear(2, 4), nn.Linear(4, 1)
        nn.init.zeros_(self.last.weight)
        layers = {"batch norm": nn.BatchNorm1d(4), "dropout": nn.Dropout(), "gru": nn.GRU(4, 4, batch_first=True)}
        layers["batch statistics"] = nn.BatchNorm1d(4, track_running_stats=False)
        self.layer = layers.get(layer)

    def forward(self, context, query, noise, guide=None):
        hidden = self.first(torch.cat([context.x, context.y], -1))
        if self.kind == "gru":
            hidden = self.layer(hidden)[0] if context.slots else hidden
        elif self.layer:
            hidden = self.layer(hidden.mT).mT
        if self.kind == "reads a value" and context.y.sum() > 0:
            hidden = hidden + 0
        weights = torch.ones_like(context.mask) if self.kind == "padding" else context.mask
        summary = (hidden * weights).sum(1, keepdim=True) / weights.sum(1, keepdim=True).clamp(min=1)
        if self.kind == "divides by 0":
            summary = summary / context.mask.sum(1, keepdim=True)
        mean = self.last(summary * (self.kind != "blind")).expand(-1, query.slots, -1)[None]
        if self.kind == "peeks" and guide is not None:
            mean = mean + guide.y
        if self.kind == "pools queries":
            mean = mean + query.x.sum(1, keepdim=True)
        self.has_posterior = self.kind in ("peeks", "idle posterior")
        found = Particles.from_prior(Gaussian(mean, torch.ones_like(mean)))
        if self.kind == "no particle axis":
            return found._replace(likelihood=found.likelihood.map(lambda part: part[0]))
        return found._replace(log_ratio=found.log_ratio + (self.kind == "ratio"))


@pytest.fixture
def runs_with(monkeypatch):
    monkeypatch.setattr(ModelConfig, "members", dict(ModelConfig.members))

    class WithLayer(ModelConfig):
        name: str = "encoded"
        layer: str

        def build(self, inputs, outputs):
            return Encoded(self.layer)

    return lambda layer: small_run({"name": "encoded", "layer": layer}, objective={"name": "ml"}).sweep(seeds=2)


@pytest.mark.parametrize(
    ("layer", "cause"),
    [
        ("batch norm", "running statistics"),
        ("batch statistics", "other tasks"),
        ("dropout", "random numbers"),
        ("padding", "padding"),
    ],
)
def test_a_network_that_would_train_wrongly_is_refused_before_anything_is_written(runs_with, tmp_path, layer, cause):
    state = torch.get_rng_state()
    with pytest.raises(InputError, match=f"^the model encoded .*{cause}.*$"):
        train(runs_with(layer), tmp_path / "runs")
    assert not (tmp_path / "runs").exists() and torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize(
    ("layer", "cause"),
    [
        ("dropout", "random numbers"),
        ("no particle axis", "a mean of the shape"),
        ("ratio", "not 0 without a guide"),
        ("divides by 0", "not finite"),
        ("peeks", "learn to copy them"),
        ("idle posterior", "never reads its guide"),
        ("gru", "order of the context"),
        ("blind", "ignores the context"),
        ("pools queries", "independent_queries"),
    ],
)
def test_check_names_each_broken_rule(runs_with, layer, cause):
    with pytest.raises(InputError, match=f"^the model encoded [^.]*{cause}[^.]*$"):
        check(runs_with(layer)[0].model)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda found, guide: found._replace(prior=found.prior.map(lambda part: part[:, None])), "noise.width"),
        (lambda found, guide: found._replace(decode=lambda z: torch.distributions.Normal(z, 1)), "decodes to a Normal"),
        (lambda found, guide: found._replace(decode=lambda z: found.decode(z).affine(guide.y, 1)), "copy them"),
    ],
)
def test_check_names_a_mistake_in_the_factors(monkeypatch, mistake, cause):
    network = ModelConfig.parse("linear").build(1, 1)
    sound = type(network).factors
    monkeypatch.setattr(type(network), "factors", lambda *given: mistake(sound(*given), given[-1]))
    with pytest.raises(InputError, match=cause):
        check("linear")
    with pytest.raises(InputError, match="takes the ModelConfig"):
        check(network)


@pytest.mark.parametrize("model", ModelConfig.choices())
def test_no_model_that_keeps_to_the_rules_is_refused(model):
    run = small_run(model)
    assert check_plug_in(run, run.data.source("train")) is None


@pytest.mark.parametrize("layer", ["gru", "reads a value"])
def test_a_network_that_vmap_refuses_trains_in_a_stack_as_it_does_alone(runs_with, tmp_path, layer):
    runs = runs_with(layer)
    together, (alone,) = train(runs, tmp_path / "together")[1], train(runs[1], tmp_path / "alone")
    assert alone.load().network.last.weight.abs().min() > 0
    torch.testing.assert_close(together.load().network.state_dict(), alone.load().network.state_dict())
