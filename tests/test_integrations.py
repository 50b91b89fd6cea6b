"""scikit-learn and BoTorch."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from botorch.acquisition import qKnowledgeGradient, qLogExpectedImprovement
from botorch.acquisition.objective import ScalarizedPosteriorTransform
from botorch.models import ModelList
from botorch.optim import optimize_acqf
from botorch.sampling import ListSampler, SobolQMCNormalSampler
from helpers import lines_table, narrow
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from renyinp import NeuralProcessClassifier, NeuralProcessRegressor, load, predict
from renyinp.botorch import Surrogate

pytestmark = pytest.mark.usefixtures("untrained_baseline")

TINY = {"model": narrow("gpnp", layers=1), "members": 1, "steps": 4, "training": {"validation_tasks": 4}}
KNOWN = torch.tensor([[0.0], [1.0]]).double(), torch.tensor([[1020.0], [1023.0]]).double()


@pytest.fixture(scope="module")
def regressor():
    table = lines_table(40)
    return NeuralProcessRegressor(**TINY | {"steps": 50}).fit(table[["day"]], table.kg, groups=table.id)


@pytest.mark.filterwarnings("ignore::renyinp.Notice")
@parametrize_with_checks([NeuralProcessRegressor(steps=1), NeuralProcessClassifier(steps=1)])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_conditioning_gives_what_the_table_function_does(regressor, tmp_path):
    rows = lines_table(1, seed=1)
    expected = predict(regressor.model_, rows.assign(kg=rows.kg.where(rows.day < 3)))
    unknown = regressor.condition().predict(rows[["day"]], return_std=True)[1]
    regressor.save(tmp_path / "model")
    for each in (regressor, pickle.loads(pickle.dumps(regressor)), NeuralProcessRegressor.load(tmp_path / "model")):
        mean, std = each.condition(rows[["day"]][:3], rows.kg[:3]).predict(rows[["day"]], return_std=True)
        np.testing.assert_allclose([mean, std], expected[["kg_mean", "kg_std"]].T, rtol=1e-5)
    np.testing.assert_allclose(
        regressor.predict_quantiles(rows[["day"]], [0.95, 0.05]), expected[["kg_q0.95", "kg_q0.05"]], rtol=1e-5
    )
    assert regressor.sample_y(rows[["day"]], 3).shape == (8, 3) and (std < unknown / 3).all()


@pytest.mark.filterwarnings("ignore::renyinp.Notice")
@pytest.mark.parametrize("ordered", [False, True])
def test_a_classifier_follows_the_series_that_it_is_conditioned_on(ordered):
    table = lines_table(30, 5).assign(size=lambda rows: pd.cut(rows.kg, [0, 980, 1020, 2000], labels=list("abc")))
    classifier = NeuralProcessClassifier(ordered=ordered, **TINY).fit(table[["day"]], table["size"], groups=table.id)
    for label in "ac":
        chances = classifier.condition(table[["day"]][:3], [label] * 3).predict_proba(table[["day"]][3:5])
        assert chances.sum(1) == pytest.approx(1) and classifier.predict(table[["day"]][3:5]).tolist() == [label] * 2
    with pytest.raises(ValueError, match="none of the classes"):
        classifier.condition(table[["day"]][:1], ["z"])


def test_a_pipeline_with_two_outputs():
    table = lines_table()
    x, y = table[["day"]].to_numpy(), np.column_stack([table.kg, -table.kg])
    pipeline = clone(make_pipeline(StandardScaler(), NeuralProcessRegressor(**TINY)))
    pipeline.fit(x, y, neuralprocessregressor__groups=table.id)
    pipeline[-1].condition(pipeline[:-1].transform(x[:4]), y[:4])
    np.testing.assert_allclose(pipeline.predict(x[4:8]), y[4:8], rtol=0.02)
    assert pipeline[-1].predict_quantiles(x[:1] * 0, [0.1, 0.5, 0.9]).shape == (1, 2, 3)


def test_the_posterior_has_the_models_moments_and_about_its_gps_correlations(regressor):
    model, x = regressor.model_, torch.tensor([[3.0], [7.0], [6.0]]).double()
    posterior, expected = Surrogate(model, *KNOWN).posterior(x.expand(2, 3, 1)), model.predict(*KNOWN, x)
    torch.testing.assert_close(
        (posterior.mean[1], posterior.variance[1].sqrt()), (expected.mean, expected.std), rtol=1e-4, atol=0
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        draws = posterior.rsample(torch.Size([2000]))[:, 0, :, 0]
    torch.testing.assert_close(draws.T.corrcoef(), model.sample(*KNOWN, x, 2000)[..., 0].T.corrcoef(), atol=0.1, rtol=0)


@pytest.mark.parametrize("q", [1, 2])
def test_identical_candidates_are_worth_the_same_and_the_gradient_is_right(regressor, q):
    value = qLogExpectedImprovement(Surrogate(regressor.model_, *KNOWN), best_f=1030.0)
    x = torch.tensor([[4.0, 2.5], [6.0, 1.5], [4.0, 2.5]]).double()[:, :q, None].requires_grad_()
    found = value(x)
    assert found[0].item() == pytest.approx(found[2].item(), abs=1e-4) and found[0] != found[1]
    step = torch.tensor([0.02, 0.0])[:q, None]
    slope = (value(x.detach() + step) - value(x.detach() - step)) / 0.04
    torch.testing.assert_close(torch.autograd.grad(found.sum(), x)[0][:, 0, 0], slope, rtol=0.1, atol=0.01)


def test_a_fantasy_is_the_gaussian_conditional_and_serves_the_knowledge_gradient(regressor):
    surrogate, x = Surrogate(regressor.model_, *KNOWN), torch.tensor([[6.0], [7.0]]).double()
    joint = surrogate.posterior(x).distribution
    (first, shared), (_, second) = joint.covariance_matrix
    told = surrogate.condition_on_observations(x[:1], joint.mean[:1, None] + 5).posterior(x[1:])
    torch.testing.assert_close(told.mean[0, 0], joint.mean[1] + 5 * shared / first)
    torch.testing.assert_close(told.variance[0, 0], second - shared**2 / first)
    gradient = qKnowledgeGradient(surrogate, num_fantasies=2)
    # The first point is to be measured. The others are where each fantasy then takes its best to be.
    measured_late, measured_early = gradient(torch.tensor([[6.0, 7, 0], [0.5, 7, 0]]).double()[..., None])
    assert measured_late.isfinite() and measured_late != measured_early


@pytest.mark.parametrize("noise", [3.0, 1e6])
def test_a_told_value_counts_for_less_the_more_noise_it_has(regressor, noise):
    surrogate, x = Surrogate(regressor.model_, *KNOWN), torch.tensor([[6.0], [7.0]]).double()
    joint, noise = surrogate.posterior(x).distribution, torch.tensor([[noise]]).double()
    (first, shared), (_, second) = joint.covariance_matrix
    told = surrogate.condition_on_observations(x[:1], joint.mean[:1, None] + 5, noise=noise).posterior(x[1:])
    torch.testing.assert_close(told.mean, joint.mean[1] + 5 * shared / (first + noise))
    fantasy = surrogate.fantasize(x[:1], SobolQMCNormalSampler(torch.Size([256]), 0), observation_noise=noise)
    means, variances = fantasy.posterior(x[1:]).mean, fantasy.posterior(x[1:]).variance
    torch.testing.assert_close(variances[0], second - shared**2 / (first + noise))
    assert means.var() == pytest.approx((second - variances[0]).item(), rel=0.1)


def test_an_empty_fantasy_changes_nothing_and_a_list_of_surrogates_takes_a_mask(regressor):
    surrogate, x = Surrogate(regressor.model_, *KNOWN), torch.tensor([[6.0]]).double()
    samplers = ListSampler(*[SobolQMCNormalSampler(torch.Size([3]), 0)] * 2)
    fantasy = ModelList(surrogate, surrogate).fantasize(x, samplers, evaluation_mask=torch.tensor([[True, False]]))
    before, after = surrogate.posterior(x + 1), fantasy.posterior(x + 1)
    torch.testing.assert_close(after.mean[..., 1:], before.mean.expand(3, 1, 1))
    torch.testing.assert_close(after.variance[..., 1:], before.variance.expand(3, 1, 1))
    assert (after.variance[..., 0] < 0.9 * before.variance).all()


def test_a_surrogate_refuses_what_it_cannot_be_told(regressor):
    surrogate, x = Surrogate(regressor.model_, *KNOWN), torch.tensor([[6.0]]).double()
    with pytest.raises(ValueError, match="must be finite"):
        surrogate.condition_on_observations(x, x * torch.nan)
    with pytest.raises(ValueError, match="is a variance"):
        surrogate.condition_on_observations(x, x, noise=-x)
    with pytest.raises(ValueError, match="evaluation_mask"):
        surrogate.fantasize(x, SobolQMCNormalSampler(torch.Size([2])), evaluation_mask=torch.tensor([[False]]))


def test_a_surrogate_made_under_a_callers_modes_has_its_usual_mean_and_slope(regressor):
    x = torch.tensor([[6.0]]).double()
    with torch.inference_mode(), torch.autocast("cpu"):
        surrogate = Surrogate(regressor.model_, *KNOWN)
        mean = surrogate.posterior(x).mean
    usual = surrogate.posterior(x.requires_grad_()).mean
    assert mean.item() == pytest.approx(usual.item(), abs=1e-3) and torch.autograd.grad(usual, x)[0] > 0


def test_the_optimiser_finds_the_top_of_a_rising_line(regressor):
    value = qLogExpectedImprovement(Surrogate(regressor.model_, *KNOWN), best_f=1023.0)
    best, _ = optimize_acqf(value, torch.tensor([[0.0], [7.0]]).double(), q=1, num_restarts=2, raw_samples=8)
    assert best.item() == pytest.approx(7, abs=0.1)


def test_several_outputs_and_a_transform():
    x, y = torch.arange(5.0)[:, None].double(), torch.randn(5, 2, generator=torch.Generator().manual_seed(0)).double()
    surrogate, asked = Surrogate("pretrained", x, y), torch.tensor([[[1.5], [6.0]]]).double()
    summed = surrogate.posterior(asked, posterior_transform=ScalarizedPosteriorTransform(torch.ones(2).double()))
    assert surrogate.num_outputs == 2
    torch.testing.assert_close(summed.mean, surrogate.posterior(asked).mean.sum(-1, keepdim=True))


def test_a_category_is_its_levels_place_in_the_known_points_too():
    table = lines_table().assign(arm=lambda rows: np.where(rows.id < "006", "b", "a"))
    fitted = NeuralProcessRegressor(**TINY).fit(table[["day", "arm"]], table.kg, table.id)
    surrogate = Surrogate(fitted, torch.tensor([[0.0, 1], [1, 1]]), KNOWN[1])
    expected = fitted.model_.predict([[0, "b"], [1, "b"]], KNOWN[1], [[5, "b"]]).mean
    torch.testing.assert_close(surrogate.posterior(torch.tensor([[5.0, 1]]).double()).mean, expected)
    with pytest.raises(ValueError, match="one of its levels: a, b"):
        surrogate.posterior(torch.tensor([[5.0, 2]]))


@pytest.mark.filterwarnings("ignore::renyinp.Notice")
@pytest.mark.parametrize("q", [1, 2])
def test_one_known_point_gives_a_finite_gradient(q):
    x = torch.tensor([[[0.5], [2.0]]]).double()[:, :q].requires_grad_()
    value = qLogExpectedImprovement(Surrogate("pretrained", KNOWN[0][1:], KNOWN[1][1:]), best_f=1023.0)
    assert torch.autograd.grad(value(x).sum(), x)[0].isfinite().all()


@pytest.mark.parametrize("outputs", [1, 2])
def test_a_tiny_output_keeps_the_models_own_variance(outputs):
    x, asked = torch.arange(6.0)[:, None].double(), torch.tensor([[1.5], [2.5], [7.0]]).double()
    y = 1e-7 * torch.cat([x.sin(), 3 * x.cos()], 1)[:, :outputs]
    expected = load("pretrained-1").predict(x, y, asked).std.square()
    torch.testing.assert_close(Surrogate("pretrained", x, y).posterior(asked).variance, expected, rtol=1e-3, atol=0)


@pytest.mark.filterwarnings("ignore::renyinp.Notice")
def test_with_no_groups_it_predicts_from_its_own_rows_and_so_does_its_file(command, tmp_path):
    rng = np.random.default_rng(0)
    x, asked = (pd.DataFrame(rng.uniform(0, 6, (count, 2)), columns=["a", "b"]) for count in (60, 5))
    y = (np.sin(x.a) + np.cos(x.b)).rename("depth")
    fitted = NeuralProcessRegressor(**TINY).fit(x, y)
    found = fitted.predict(asked)
    np.testing.assert_allclose(found, fitted.condition(x, y).predict(asked), atol=1e-5)
    fitted.save(tmp_path / "model")
    np.testing.assert_allclose(NeuralProcessRegressor.load(tmp_path / "model").predict(asked), found, atol=1e-5)
    asked.assign(depth=np.nan).to_csv(tmp_path / "new.csv", index=False)
    written = pd.read_csv(io.StringIO(command("predict", tmp_path / "model", tmp_path / "new.csv").out))
    np.testing.assert_allclose(written.depth_mean, found, atol=1e-5)


def test_groups_that_had_no_name_take_any_column_later():
    table = lines_table()
    model = NeuralProcessRegressor(**TINY).fit(table[["day"]], table.kg, table.id.to_numpy()).model_
    np.testing.assert_allclose(
        predict(model, table, task="id").kg_mean[:8], predict(model, table[:8]).kg_mean, rtol=1e-6
    )


@pytest.mark.filterwarnings("ignore::renyinp.Notice")
def test_features_may_be_called_y_or_series_and_be_months_as_numbers():
    table = lines_table()
    months = pd.DataFrame({"y": 202301 + table.day + 94 * (table.day > 5) + 6 * (table.day <= 5), "series": 1.0})
    regressor = NeuralProcessRegressor(**TINY).fit(months, table.kg.to_numpy(), groups=table.id.to_numpy())
    found = regressor.condition(months[:8], table.kg[:8]).predict(months[:8])
    expected = predict(regressor.model_, months[:8].assign(series_="a", y_=table.kg[:8]))
    np.testing.assert_allclose(found, expected.y__mean)


@pytest.mark.filterwarnings("ignore::renyinp.Notice")
def test_grades_keep_the_order_of_an_ordered_categorical():
    table, names = lines_table(), ["low", "medium", "high"]
    grades = pd.qcut(table.kg, 3, labels=names)
    by_name, by_number = (
        NeuralProcessClassifier(**TINY, ordered=True)
        .fit(table[["day"]], y, groups=table.id)
        .condition(table[["day"]][:3], y[:3])
        for y in (grades, grades.cat.codes)
    )
    assert by_name.classes_.tolist() == names
    np.testing.assert_allclose(by_name.predict_proba(table[["day"]][:8]), by_number.predict_proba(table[["day"]][:8]))
