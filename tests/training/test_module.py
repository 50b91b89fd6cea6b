"""The models as torch modules, and the tasks as a torch data set."""

import copy
import warnings

import pytest
import torch
from helpers import narrow, random_tasks, small_run
from torch.utils.data import DataLoader

import renyinp
from renyinp import InputError, Notice, nn
from renyinp.extend import Gaussian, LowRankGaussian, Mixture, Objective

FACES = [nn.NP, nn.ANP, nn.CNP, nn.BANP, nn.TNPD, nn.TNPA, nn.TNPND, nn.VNP, nn.RTNP, nn.ConvCNP, nn.ConvGNP, nn.ConvNP]


def small(face, inputs=1, outputs=2, **settings):
    torch.manual_seed(0)
    sizes = narrow(face.name)
    del sizes["name"]
    return face(inputs, outputs, **sizes | settings)


def seeded():
    return torch.Generator().manual_seed(5)


@pytest.fixture(params=FACES, ids=lambda face: face.name)
def model(request):
    return small(request.param)


@pytest.fixture
def tasks():
    found = random_tasks([0, 3, 7], [4, 2, 5], outputs=2)
    found.context.mask[2, 1, 0] = found.target.mask[0, 0, 1] = False
    return found.cleaned()


@pytest.fixture
def batch(tasks):
    return (*tasks.context.with_nans(), *tasks.target.with_nans())


def test_the_loss_with_nans_is_that_of_training_with_masks(model, tasks, batch):
    noise = model.network.noise.draw(3, 3, model.network.scored(tasks).slots, seeded())
    expected = Objective.parse("pointwise").loss(model.network, tasks, noise, torch.tensor(0.4))
    loss = model.loss(*batch, objective="pointwise", alpha=0.4, particles=3, generator=seeded())
    assert loss.item() == expected.item()


def test_a_large_batch_taken_in_pieces_has_the_same_loss(model, batch, monkeypatch):
    whole = model.loss(*batch, particles=3, generator=seeded()).item()
    monkeypatch.setattr("renyinp.training.stack.CPU_POINTS", 24)
    assert model.loss(*batch, particles=3, generator=seeded()).item() == pytest.approx(whole, rel=1e-4)


def test_a_prediction_is_nan_only_at_padding_and_has_finite_gradients_in_x(model, tasks, batch):
    xc, yc, xt, yt = batch
    prediction = model(xc.requires_grad_(), yc, xt.requires_grad_(), particles=3)
    padding = ~tasks.target.present[..., None].expand_as(yt)
    for values in (prediction.mean, prediction.stddev, prediction.rsample([2])[1], prediction.quantile(0.1)):
        assert torch.equal(values.isnan(), padding)
    assert torch.equal(prediction.log_prob(yt) == 0, yt.isnan())
    total = prediction.log_prob(yt).sum() + prediction.joint_log_prob(yt).sum() + prediction.rsample().nansum()
    for gradient in torch.autograd.grad(total + prediction.stddev.nansum(), [xc, xt]):
        assert gradient.isfinite().all() and gradient.any()


def test_float64_autocast_the_meta_device_and_a_state_dict(model, batch):
    expected = model.loss(*batch, particles=3, generator=seeded()).item()
    other = type(model)(1, 2, **model.run.model.model_dump(exclude={"name"}))
    other.load_state_dict(model.state_dict())
    doubled = other.double().loss(*(part.double() for part in batch), particles=3, generator=seeded())
    assert doubled.dtype == torch.float64 and doubled.item() == pytest.approx(expected, rel=1e-4)
    with torch.autocast("cpu", torch.bfloat16):
        assert model.loss(*batch, particles=3, generator=seeded()).item() == pytest.approx(expected, rel=0.05)
    assert model.to("meta").loss(*(part.to("meta") for part in batch), particles=3).is_meta


@pytest.mark.parametrize("face", [nn.ANP, nn.TNPD], ids=lambda face: face.name)
def test_a_module_compiles_as_one_graph(face, batch):
    model = small(face)
    found = []
    for wrap in (lambda function: function, torch.compile(backend="eager", fullgraph=True)):
        torch.manual_seed(1)
        loss = wrap(model.loss)(*batch, alpha=0.5, particles=3)
        found.append([loss, *torch.autograd.grad(loss, list(model.parameters())), wrap(model)(*batch[:3]).mean])
    torch.testing.assert_close(*found, equal_nan=True, atol=1e-4, rtol=1e-3)


def test_it_draws_from_torchs_generator_unless_given_one(batch):
    model = small(nn.NP)
    torch.manual_seed(5)
    first, second = (model.loss(*batch).item() for _ in range(2))
    state = torch.get_rng_state()
    assert first == model.loss(*batch, generator=seeded()).item() != second
    model(*batch[:3], generator=seeded()).rsample()
    assert torch.equal(torch.get_rng_state(), state)


def test_draws_of_a_mixture_have_the_gradient_of_its_mean():
    means, stds, logits = (torch.tensor(pair, requires_grad=True) for pair in ([-1.0, 2.0], [1.0, 1.5], [0.5, 0.0]))
    mixture = Mixture(means, stds, logits.log_softmax(0)).map(lambda part: part.view(2, 1, 1, 1, 1))
    prediction = nn.Prediction(mixture, torch.ones(1, 1, 1) > 0, seeded())
    values = prediction.mean.sum(), prediction.rsample([100_000]).mean()
    exact, sampled = (
        [each, *torch.autograd.grad(each, [means, stds, logits], retain_graph=True, materialize_grads=True)]
        for each in values
    )
    torch.testing.assert_close(sampled, exact, atol=0.02, rtol=0)


@pytest.mark.parametrize("kind", ["particles", "low rank"])
def test_the_points_of_a_draw_vary_together(kind):
    ones = torch.ones(1, 1, 2, 1)
    if kind == "particles":
        likelihood = Gaussian(torch.cat([ones, -ones]), torch.cat([ones, ones]))
    else:
        likelihood = LowRankGaussian(0 * ones, ones, ones[None])
    draws = nn.Prediction(likelihood, ones[0] > 0, seeded()).sample([40_000]).flatten(1)
    torch.testing.assert_close(draws.T.cov(), torch.tensor([[2.0, 1.0], [1.0, 2.0]]), atol=0.06, rtol=0)


def test_a_saved_module_is_a_model_like_any_other(tmp_path):
    model = small(nn.VNP, outputs=1).double()
    model.save(tmp_path / "plain.safetensors")
    with_data = nn.Model(narrow("vnp"), data="rbf")
    with_data.load_state_dict(model.state_dict())
    with_data.save(tmp_path / "rbf.safetensors")
    scores = renyinp.evaluate(model, data="rbf", tasks=6)
    assert scores == renyinp.evaluate(tmp_path / "rbf.safetensors", tasks=6)
    assert scores == renyinp.evaluate(
        torch.nn.Sequential(nn.Model.load(tmp_path / "plain.safetensors")), "rbf", tasks=6
    )
    assert model.training and next(model.parameters()).dtype == torch.float64
    assert renyinp.load(tmp_path / "plain.safetensors").predict([0], [1], [0.5]).std.item() > 0
    renyinp.plot(model, tmp_path / "own.svg", "rbf", tasks=1)
    assert "trained with" not in (tmp_path / "own.svg").read_text()
    with pytest.raises(InputError, match="name the data"):
        renyinp.evaluate(model)
    with pytest.raises(InputError, match=r"has 1 input\(s\) and 2 output"):
        nn.NP(outputs=1, data="lotka-volterra")


def test_a_module_of_functions_works_in_their_units_and_any_other_notes_large_values(tmp_path):
    data = renyinp.Functions(2000 + torch.arange(9), 1e5 + 100 * torch.randn(20, 9, generator=seeded()))
    batch = next(iter(nn.TaskDataset(data, 4)))
    model = small(nn.NP, outputs=1, data=data)
    with warnings.catch_warnings(action="error"):
        assert 5 < model.loss(*batch) < 8
    model.save(tmp_path / "own.safetensors")
    assert (nn.Model.load(tmp_path / "own.safetensors")(*batch[:3]).mean.nanmean() - 1e5).abs() < 100
    with pytest.warns(Notice, match="data=renyinp.Functions"):
        (unscaled := small(nn.NP, outputs=1)).loss(*batch)
    with pytest.warns(Notice, match="splits of only|other units") as notes:
        renyinp.evaluate(unscaled, data)
    assert "other units" in str(notes[-1].message)


def test_a_trained_run_loads_as_a_module_with_the_same_predictions(tmp_path):
    (result,) = renyinp.train(small_run("cnp"), tmp_path)
    x, y, asked = torch.randn(3, 1, 4, 1)
    expected = result.load().predict(x[0], y[0], asked[0])
    found = nn.Model.load(result.path)(x, y, asked)
    torch.testing.assert_close([found.mean[0], found.stddev[0]], [expected.mean.float(), expected.std.float()])
    with pytest.raises(InputError, match=r"use renyinp\.load"):
        nn.Model.load("pretrained")


def test_modules_are_compared_apart_unless_they_share_a_name(tmp_path):
    renyinp.train(small_run().sweep(seeds=2), tmp_path / "runs")
    first = small(nn.NP, outputs=1)
    second = copy.deepcopy(first)
    second.network.decoder.rest[-1].bias.data += 1
    apart = renyinp.compare([tmp_path / "runs", first, second], "rbf", tasks=6, plot=tmp_path / "runs.png").groups
    assert list(apart.setting) == ["model=np, objective=renyi", "own np", "own np 2"]
    lls = [renyinp.evaluate(each, "rbf", tasks=6).target_ll for each in (first, second)]
    assert list(apart.target_ll[1:]) == pytest.approx(lls)

    named = {"ours_1 & 2": [first, second], "Their NP": tmp_path / "runs"}
    found = renyinp.compare(named, "rbf", against="their np", tasks=6, latex=tmp_path / "table.tex")
    ours = found.groups.iloc[0]
    assert (ours.seeds, ours.against, ours.paired_over) == (2, "Their NP", "seeds")
    row = next(line for line in (tmp_path / "table.tex").read_text().splitlines() if "ours" in line)
    assert row.startswith(r"{ours\_1 \& 2} & 2 & ") and f"$-${-sum(lls) / 2:.3f} $\\pm$" in row


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"xc": torch.zeros(3, 7)}, r"xc must be a tensor of \[batch, points, 1\], not \[3, 7\]"),
        ({"yt": torch.zeros(3, 4, 2)}, r"yt must have the shape \[3, 5, 2\]"),
        ({"xt": torch.zeros(1, 3, 5, 1)}, "batch_size=None"),
        ({"yc": torch.zeros(3, 7, 2).double()}, "yc is torch.float64"),
        ({"alpha": 3}, "from 0 to 2"),
        ({"alpha": "anneal"}, "each step's number"),
        ({"alpha": 0.5, "objective": "elbo"}, "fixes alpha"),
        ({"particles": 0}, "particles"),
    ],
)
def test_a_wrong_call_says_what_is_wanted(batch, change, message):
    with pytest.raises(InputError, match=message):
        small(nn.NP).loss(**dict(zip(["xc", "yc", "xt", "yt"], batch, strict=True)) | change)


def test_an_alpha_with_no_effect_is_noted(batch):
    with pytest.warns(Notice, match="one particle"):
        small(nn.NP).loss(*batch, alpha=0.3, particles=1)


def firsts(batches):
    return [batch[0][0, 0, 0].item() for batch in batches]


def test_batches_have_tasks_of_like_size_and_each_pass_of_training_is_new():
    data = nn.TaskDataset("rbf", batches=256)
    batches = list(data)
    real = sum(part.isfinite().sum() for xc, _, xt, _ in batches for part in (xc, xt))
    assert len(batches) == 256 and real > 0.85 * sum(xc.numel() + xt.numel() for xc, _, xt, _ in batches)
    few = nn.TaskDataset("rbf", 2, batches=3)
    assert not set(firsts(few)) & set(firsts(few))
    held_out = nn.TaskDataset("rbf", 2, batches=3, split="validation")
    assert firsts(held_out) == firsts(held_out) != firsts(nn.TaskDataset("rbf", 2, batches=3, seed=0))


def test_workers_and_ranks_share_a_pass_and_repeat_nothing(monkeypatch):
    data = nn.TaskDataset("rbf", 2, batches=5, seed=0)
    assert len(set(firsts(DataLoader(data, batch_size=None, num_workers=2)))) == 5
    for name, answer in {"is_initialized": lambda: True, "get_world_size": lambda: 2, "get_rank": [0, 1].pop}.items():
        monkeypatch.setattr(torch.distributed, name, answer)
    assert len(set(firsts(data) + firsts(data))) == 10
