"""What `diagnose` and a run's history say of the bound, against closed forms on a linear-Gaussian model."""

import json
import math
import warnings

import numpy as np
import pytest
import torch
from helpers import narrow, small_run
from matplotlib.figure import Figure
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import renyinp
from renyinp import Notice, Run, nn
from renyinp.extend import DataConfig, Factors, Gaussian, NeuralProcess, Noise, Points, Sizes, TaskSource
from renyinp.training.finished import history_of

TASKS = 4000


class Levels(DataConfig):
    """y = z + ε, both standard normal. A task has up to four context points, and three targets."""

    sizes: Sizes = Sizes(min_context=0, max_context=4, min_targets=3, max_points=7)

    def open(self, split, data_dir):
        return LevelSource(self.sizes)


class LevelSource(TaskSource):
    def __init__(self, sizes):
        self.sizes = sizes

    def sample(self, count, generator):
        y = torch.randn(count, 1, 1, generator=generator) + torch.randn(count, 7, 1, generator=generator)
        context = torch.arange(count) % 5
        return self.sizes.split(Points(0 * y, y, y.isfinite()), context, torch.full_like(context, 3))


class Conjugate(NeuralProcess):
    """The exact model of `Levels` in its first latent unit, with a posterior that is moved by `offset` of its stds."""

    noise = Noise(3)
    has_posterior = gaussian_factors = True

    def __init__(self, offset=0.0, std=1.0, reads_targets=True):
        super().__init__()
        self.offset, self.reads_targets = offset, reads_targets
        self.std = torch.nn.Parameter(torch.tensor(std))

    def belief(self, points, offset=0.0):
        variance = 1 / (1 + points.mask.sum(1))
        mean = variance * points.y.sum(1) + offset * variance.sqrt()
        pad = torch.nn.functional.pad
        return Gaussian(pad(mean, (0, 2)), pad(variance.sqrt(), (0, 2), value=1))

    def factors(self, context, query, guide):
        def decode(z):
            mean = z[:, :, None, :1].expand(-1, -1, query.slots, -1)
            return Gaussian(mean, self.std.expand_as(mean))

        posterior = guide and self.belief(context.join(guide) if self.reads_targets else context, self.offset)
        return Factors(self.belief(context), posterior, decode)


def diagnosed(network, tasks=TASKS, objective="renyi", **options):
    run = Run(model="np", data=Levels(name="levels"), objective=objective)
    return renyinp.diagnose(nn.Model.around(run, network), tasks=tasks, **options)


def test_with_the_exact_posterior_every_figure_has_its_closed_form():
    found = diagnosed(Conjugate())
    context = np.arange(5)
    information = np.log((context + 4) / (context + 1)).mean() / 2
    assert found.kl == pytest.approx(information, abs=0.03)
    assert (found.active_units, found.latent_units) == (1, 3)
    np.testing.assert_allclose(found.ess.ess, 32, rtol=1e-5)
    evidence = -math.log(math.tau * math.e) / 2 - information / 3
    np.testing.assert_allclose(found.bound.bound, found.bound.bound[0], atol=1e-5)
    assert found.bound.bound[0] == pytest.approx(evidence, abs=0.025)
    np.testing.assert_allclose(found.calibration.coverage, found.calibration.level, atol=0.015)
    assert list(found.by_context.least) == list(found.by_context.most) == list(context)
    marginal = -np.log(math.tau * math.e * (1 + 1 / (1 + context))) / 2
    assert (np.abs(found.by_context.target_ll - marginal) < 3.5 * found.by_context.se + 0.01).all()
    assert found.verdict == "The latent is in use, and at α = 0.7, 32.0 of 32 particles count."


def test_with_a_moved_posterior_the_bound_and_the_ess_have_their_closed_forms():
    offset = 0.6
    exact, found = (diagnosed(Conjugate(each), 200, particles=2048) for each in (0.0, offset))
    # The log-weights are normal with the variance offset², so the Rényi divergence of order α is α offset² / 2.
    gaps = found.bound.assign(gap=3 * (exact.bound.bound - found.bound.bound)).set_index("particles")
    np.testing.assert_allclose(gaps.gap[2048], found.ess.alpha * offset**2 / 2, atol=0.005)
    np.testing.assert_allclose(gaps.gap[1], offset**2 / 2, atol=0.005)
    np.testing.assert_allclose(found.ess.ess / 2048, np.exp(-(((1 - found.ess.alpha) * offset) ** 2)), rtol=0.01)


@pytest.mark.parametrize(
    ("network", "options", "verdict"),
    [
        (Conjugate(reads_targets=False), {}, "KL from posterior to prior is 0.000 nats a task, so the decoder uses z"),
        (Conjugate(reads_targets=False, std=1000.0), {}, "0.000 nats a task, and the particles predict much alike"),
        (Conjugate(std=math.nan), {}, "outputs are not finite"),
        (Conjugate(std=3.0), {}, "The model is too cautious"),
        (Conjugate(std=1000.0), {"objective": "renyi-ml"}, "The latent has collapsed: all the particles predict alike"),
        (Conjugate(offset=20.0), {"alpha": 0}, "The weights have collapsed onto one particle"),
        (Conjugate(std=0.3), {"alpha": 1}, "The model is overconfident"),
        (Conjugate(), {"particles": 1}, "α does nothing with one particle"),
    ],
)
def test_the_verdict_names_what_is_wrong(network, options, verdict):
    assert verdict in str(diagnosed(network, 100, **options)).splitlines()[-1]


@pytest.mark.parametrize(("model", "panels"), [("vnp", 4), ("tnpd", 4), ("convnp", 4), ("cnp", 2)])
def test_each_kind_of_model_has_the_figures_that_it_can(model, panels):
    found = renyinp.diagnose(nn.Model(narrow(model)), "rbf", tasks=4, plot=(figure := Figure()))
    assert (found.kl is None, found.latent_units is None) == (model in ("tnpd", "cnp"), model != "convnp")
    assert len(figure.axes) == panels and json.loads(found.to_json())["verdict"] == found.verdict


def test_each_runs_history_reaches_progress_and_tensorboard(command, tmp_path):
    reports = []
    runs = small_run(steps=100, validations=2).sweep([0, 1])
    results = renyinp.train(runs, tmp_path, tensorboard=True, on_progress=reports.append)
    for result in results:
        history = history_of(result)
        assert reports[-1].by_run[result.run.name] == history[-1]
        logged = EventAccumulator(str(result.folder)).Reload()
        for name in ("loss", "validation_ll", "ess", "kl"):
            expected = [(each["step"], pytest.approx(each[name])) for each in history]
            assert [(each.step, each.value) for each in logged.Scalars(name)] == expected
    low, high = (history_of(result)[-1] for result in results)
    assert low["ess"] < 3 == pytest.approx(high["ess"]) and low["kl"] > 0
    printed = json.loads(command("diagnose", results[0].path, "--tasks", 8, "--json").out)
    assert (printed["alpha"], printed["particles"], printed["ess"][-2]) == (0, 3, {"alpha": 1, "ess": pytest.approx(3)})


def test_train_says_when_a_latent_has_collapsed(tmp_path, monkeypatch):
    monkeypatch.setattr("renyinp.api.train._STEPS_TO_JUDGE_A_LATENT", 5)
    with pytest.warns(Notice, match="the latent has collapsed in np-rbf.* and 1 other run: the KL"):
        renyinp.train(small_run(steps=5).sweep(seeds=2), tmp_path)
    monkeypatch.setattr("renyinp.method.models.np.NP.build", lambda *_: Conjugate())
    with warnings.catch_warnings(action="error"):
        renyinp.train(small_run(steps=5), tmp_path / "sound")


def test_tune_and_train_vary_the_particles_too(command, tmp_path):
    tuning = renyinp.tune(small_run(), tmp_path, alphas=[0, 0.5], particles=[32, 2])
    assert tuning.curve[["particles", "alpha"]].values.tolist() == [[2, 0], [2, 0.5], [32, 0], [32, 0.5]]
    best = tuning.curve.loc[tuning.curve.validation_ll.idxmax()]
    objective = tuning.best.run.objective
    assert (tuning.alpha, tuning.particles) == (best.alpha, best.particles) == (objective.alpha, objective.particles)
    (tmp_path / "run.toml").write_text("[model]\nname = 'np'\nwidth = 4\n[training]\nsteps = 1\nvalidation_tasks = 2")
    arguments = "--data", "rbf", "--particles", 1, 2, "--config", tmp_path / "run.toml", "--out", tmp_path / "more"
    paths = command("train", *arguments).out.split()
    assert [renyinp.load(path).run.objective.particles for path in paths] == [1, 2]
