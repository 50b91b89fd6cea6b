"""Fitting, predicting and scoring counts, levels and censored values."""

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import ROOT, lines_table, small_run, ward_table

import renyinp
from renyinp import InputError
from renyinp.applied.reports.comparison import score_lines
from renyinp.extend import DataConfig, Link, Points, Sizes, TaskSource, interval_points

pytestmark = pytest.mark.filterwarnings("ignore::renyinp.Notice")

OUTPUTS = ["kg", "fits", "relapse", "grade", "diet", "load"]
WARD = ROOT / "tests/formats/2/ward/model.safetensors"
"""A fit to `ward_table(80)`, with every kind of output, and the weeks as the exposure."""
QUICK = {"task": "id", "x": "day", "steps": 6, "members": 1, "training": {"validation_tasks": 16, "validations": 1}}


def later(known=3, series=3):
    table = ward_table(series, seed=1).astype(dict.fromkeys(OUTPUTS, object))
    table.loc[table.day >= known, OUTPUTS] = None
    return table


def test_the_command_fits_a_mix_of_kinds_and_beats_the_constant_rate(command, tmp_path):
    ward_table(30, 4).to_csv(tmp_path / "ward.csv", index=False)
    columns = [
        "--task",
        "id",
        "--x",
        "day",
        "--x",
        "dose",
        "--y",
        "fits",
        "--y",
        "relapse",
        "--y",
        "diet",
        "--y",
        "load",
    ]
    options = [
        "--kind",
        "fits=count",
        "--exposure",
        "weeks",
        "--steps",
        15,
        "--members",
        2,
        "--out",
        tmp_path / "model",
    ]
    status, _, said = command("fit", tmp_path / "ward.csv", *columns, *options)
    assert status == 0 and all(text in said for text in ("Brier score", "RPS", "log loss", "probability of 'yes'"))
    scores = renyinp.load(tmp_path / "model").held_out.pivot(index="output", columns="method", values="crps")
    assert (scores.model < scores["constant rate"]).all()


def test_each_kind_has_its_own_columns(tmp_path):
    found = renyinp.predict(WARD, later(), samples=2, plot=tmp_path / "ward.png")
    assert all(
        found[f"{name}_{each}"].dtype.kind == "i" for name in ("fits", "relapse") for each in ("q0.95", "sample2")
    )
    assert found.relapse_std.tolist() == pytest.approx(np.sqrt(found.relapse_mean * (1 - found.relapse_mean)).tolist())
    for name, levels in {"grade": ["none", "mild", "severe"], "diet": ["fish", "meat", "veg"]}.items():
        assert found[[f"{name}_p_{level}" for level in levels]].sum(axis=1).tolist() == pytest.approx([1] * len(found))
        assert set(found[f"{name}_sample1"]) <= set(levels)
    assert found.diet_likeliest.tolist() == found.filter(like="diet_p_").idxmax(axis=1).str[7:].tolist()
    assert "diet_mean" not in found and (found["load_q0.05"] >= 0).all() and (tmp_path / "ward.png").exists()


def test_files_frames_and_arrays_agree_and_cells_stay_as_typed(tmp_path):
    table = later(series=1).assign(load=["<30", "41.5", ">90", None, None, None])
    table.to_csv(tmp_path / "new.csv", index=False)
    expected = renyinp.predict(WARD, table)
    for suffix, read in {"csv": pd.read_csv, "xlsx": pd.read_excel, "parquet": pd.read_parquet}.items():
        renyinp.predict(WARD, tmp_path / "new.csv", out=tmp_path / f"filled.{suffix}")
        filled = read(tmp_path / f"filled.{suffix}")
        assert filled.load[[0, 2]].tolist() == ["<30", ">90"] and filled.relapse[0] == table.relapse[0]
        assert filled.load_mean.tolist() == pytest.approx(expected.load_mean.tolist())
    found = renyinp.load(WARD).predict(table[:3], table[:3], table)
    np.testing.assert_allclose(found.mean[:, 1:3], expected[["fits_mean", "relapse_mean"]], rtol=1e-4)
    np.testing.assert_allclose(found.level_probabilities(3), expected.filter(like="grade_p_"), rtol=1e-4)


def test_a_count_grows_with_its_exposure_and_needs_one():
    table = later(series=1).assign(weeks=[4, 4, 4, 0, 2, 8], day=[0, 1, 2, 3, 3, 3])
    none, short, long = renyinp.predict(WARD, table).fits_mean[3:]
    assert none == pytest.approx(0, abs=1e-9) and 3 < long / short < 5
    year = renyinp.predict(WARD, table.assign(weeks=[4, 4, 4, 8, 52, 520])).fits_mean[3:].to_numpy() / [8, 52, 520]
    assert year == pytest.approx(year[0], rel=0.02)
    with pytest.raises(InputError, match="can't be predicted without its exposure"):
        renyinp.predict(WARD, table.assign(weeks=[4, 3, 4, 1, None, 8]))


def test_one_output_informs_another():
    def relapse(kg):
        table = later(known=0, series=1).assign(dose=0, kg=[kg, kg, kg, None, None, None])
        return renyinp.predict(WARD, table).relapse_mean.iloc[-1]

    assert relapse(62) + 0.3 < relapse(80)


def test_a_limit_says_less_than_a_value_even_to_a_model_that_never_saw_one():
    model, row = renyinp.fit(lines_table(), y="kg", **QUICK), lines_table(1)[:2]
    exact, below, above = (
        renyinp.predict(model, row.assign(kg=[cell, None])).iloc[1] for cell in ("990", "<990", ">990")
    )
    assert below.kg_mean + 10 < exact.kg_mean < above.kg_mean - 10 and below.kg_std > 2 * exact.kg_std
    with pytest.raises(InputError, match="fitted to no censored value"):
        renyinp.evaluate(model, row.assign(kg=["<990", "1000"]))


@pytest.mark.parametrize("rate", [0.05, 3e6])
def test_counts_may_be_mostly_zero_or_in_the_millions(rate):
    rng, table = np.random.default_rng(0), lines_table(40, 5)
    table["n"] = rng.poisson(rate * np.repeat(rng.gamma(4, 0.25, 40), 5) * rng.gamma(20, 0.05, 200))
    model = renyinp.fit(table, y="n", kinds={"n": "count"}, **QUICK)
    found = renyinp.predict(model, table.assign(n=table.n.where(table.day < 3)))[table.day >= 3]
    assert found.n_mean.mean() == pytest.approx(table.n.mean(), rel=0.6 if rate < 1 else 0.2)
    assert found["n_q0.05"].min() >= 0 and table.n[found.index].between(found["n_q0.05"], found["n_q0.95"]).mean() > 0.8


def test_a_censored_fit_finds_the_mean_below_its_limits_with_any_network():
    table = lines_table(40, 4).assign(kg=np.random.default_rng(0).normal(100, 10, 160).round(1))
    table = table.assign(flag=(table.kg < 103).astype(int), kg=table.kg.clip(lower=103))
    for model in ("gpnp", "cnp"):
        fitted = renyinp.fit(
            table, y="kg", censored="flag", model=model, **QUICK | {"steps": 40 if model == "cnp" else 6}
        )
        assert fitted.predict([], [], [1.5]).quantile(0.5).item() == pytest.approx(100, abs=2.5)


def test_scores_are_proper_for_their_kind_and_a_loss_is_said_first(tmp_path):
    table = ward_table(8, seed=2)
    scores = renyinp.score(WARD, table, plot=tmp_path / "score.png").set_index(["output", "method"])
    assert (
        scores.brier.relapse.model == scores.crps.relapse.model and scores.log_loss.fits.model == -scores.ll.fits.model
    )
    rate, share = ((each.relapse == "yes").mean() for each in (ward_table(80), table))
    assert scores.brier.relapse["constant rate"] == pytest.approx(
        share * (1 - rate) ** 2 + (1 - share) * rate**2, abs=0.03
    )
    assert scores.coverage.relapse.isna().all() and scores.calibration_error.grade.notna().all()
    scores["crps"] = np.where(scores.index.get_level_values("method") == "model", 0.5, 1)
    scores.loc[("relapse", "constant rate"), "crps"] = 0.4
    *_, loss, overall = score_lines(scores.reset_index())
    assert loss == "The model loses to the constant rate on relapse: its Brier score is higher by 25.0%."
    assert overall.startswith("The model's loss is 0.58 times")


def test_a_fit_goes_on_from_one_with_kinds_and_what_it_cannot_do_is_refused():
    table = ward_table(10, 4)
    first = renyinp.fit(table, y="relapse", **QUICK)
    assert (
        renyinp.fit(ward_table(10, 4, seed=3), start=first, steps=3, members=1).run.data.links == first.run.data.links
    )
    total = renyinp.predict(first, table, horizon=3, total="horizon")
    assert total["relapse_q0.95"].isin(range(4)).all() and total.relapse_mean.between(0, 3).all()
    for call, message in (
        (lambda: renyinp.fit(table, start=first, kinds={"relapse": "real"}), "keeps its kinds"),
        (lambda: renyinp.fit(table, y="fits", kinds={"fits": "count"}, bounds=(0, 99), **QUICK), "takes no bounds"),
        (lambda: renyinp.backtest(WARD, later(), horizon=1), "score tests it"),
        (lambda: renyinp.predict(WARD, later(), horizon=1, total="horizon"), "can't be added up"),
    ):
        with pytest.raises(InputError, match=message):
            call()


class Steps(DataConfig):
    """A count and a category that rise with x or, with `limit`, one real value that is censored below it."""

    name: str = "steps"
    sizes: Sizes = Sizes(max_context=6, max_points=12)
    limit: bool = False

    @property
    def links(self):
        return (Link(),) if self.limit else (Link(kind="count"), Link(kind="category", cuts=(0, 0)))

    def open(self, split, data_dir):
        return StepSource(self)


class StepSource(TaskSource):
    def __init__(self, data):
        self.data = data

    def sample(self, count, generator):
        x = 3 * torch.rand(count, 12, 1, generator=generator)
        points = Points(x, torch.cat([(x * x).floor(), x.floor()], -1), torch.ones(count, 12, 2, dtype=torch.bool))
        if self.data.limit:
            points = interval_points(x, x.where(x > 1, -torch.inf), x.clamp(min=1))
        return self.data.sizes.split(points, *self.data.sizes.draw(torch.full((count,), 12), generator))


del DataConfig.members["steps"]


@pytest.mark.parametrize(
    ("model", "objective", "limit"),
    [
        ("np", {"name": "renyi", "gradient": "dreg"}, False),
        ("anp", {"name": "elbo"}, True),
        ("tnpd", {"name": "renyi-ml"}, False),
        ("rtnp", {"name": "pointwise"}, False),
        ("cnp", {"name": "ml"}, True),
        ("linear", {"name": "tempered"}, False),
    ],
)
def test_a_researchers_links_train_in_a_stack_under_any_objective(model, objective, limit, tmp_path, monkeypatch):
    monkeypatch.setitem(DataConfig.members, "steps", Steps)
    run = small_run(model, Steps(limit=limit), objective, steps=30, learning_rate=0.01, validations=1)
    result, _ = renyinp.train(run.sweep(seeds=2), tmp_path)
    before, after = (
        renyinp.evaluate(each, tasks=16, particles=3)
        for each in (renyinp.TrainedModel(run, run.build(), 0, 0), result.path)
    )
    assert after.target_ll > before.target_ll + 0.2 and np.isfinite([after.crps, after.coverage]).all()
    if model == "np":
        renyinp.plot(result.path, tmp_path / "curves.png", tasks=1)
        assert (renyinp.load(result.path).sample([1], [[1, 1]], [0.5, 2.5], 3) % 1 == 0).all()
