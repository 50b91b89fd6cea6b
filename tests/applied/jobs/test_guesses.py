"""Which model answers, along which input, and that a result holds only what was given."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import ROOT, dated, narrow

import renyinp
from renyinp import InputError, Notice
from renyinp.applied.inputs.grids.opening import named_parts
from renyinp.applied.inputs.spreadsheets.spelling import Spelling
from renyinp.applied.with_data.model_with_data import Given
from renyinp.applied.with_data.opening import is_about_fields

pytestmark = pytest.mark.filterwarnings("ignore::renyinp.Notice")

EXPERIMENT = ROOT / "tests/formats/2/experiment"


def runs(blank=(), order=None):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"dose": np.arange(1, 31), "heat": rng.uniform(0, 10, 30)})
    table["truth"] = table.dose + 8 * table.heat
    table["y"] = table.truth.mask(table.dose.isin(blank)) + rng.normal(0, 0.2, 30)
    return table if order else table.sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    ("table", "is_an_experiment"),
    [
        (runs([4, 17, 30]), True),
        (runs(), True),
        (runs([4, 17], order=True), True),
        (runs([4, 29, 30], order=True), False),
        (runs([29, 30]), False),
        (runs([4, 17]).assign(dose=lambda rows: rows.dose + 1990), False),
        (runs([4, 17]).assign(dose=lambda rows: pd.to_datetime(rows.dose, unit="D")), False),
    ],
)
def test_which_model_answers_is_the_same_in_either_order_of_the_inputs(table, is_an_experiment):
    for x in (["dose", "heat"], ["heat", "dose"]):
        given = Given(table, named_parts(None, (), x, None, "y"), Spelling())
        assert is_about_fields(renyinp.load("pretrained"), given, {}) == is_an_experiment


def test_a_factor_that_counts_up_does_not_hide_the_others(monkeypatch):
    monkeypatch.setattr("renyinp.applied.fields.fit.fields.STEPS", 80)
    found = renyinp.predict("pretrained", runs([4, 11, 17, 30]), x=["dose", "heat"], y="y").query("y != y")
    np.testing.assert_allclose(found.y_mean, found.truth, atol=1)


@pytest.mark.parametrize("has_dates", [True, False])
def test_a_forecast_finds_its_time_wherever_it_stands_among_the_inputs(has_dates):
    price = np.random.default_rng(0).integers(4, 9, 64)
    table = dated([*(200 - 9 * price[:60] + np.arange(60) % 3), *[np.nan] * 4], "W").assign(price=price)
    table = table if has_dates else table.assign(date=table.index)
    first, second = (
        renyinp.predict("pretrained", table, x=x, y="y", horizon=4) for x in (["date", "price"], ["price", "date"])
    )
    pd.testing.assert_frame_equal(first, second, check_like=True)
    tuned = renyinp.fit(table, x=["price", "date"], y="y", horizon=4, steps=1)
    assert tuned.columns.x[tuned.columns.along] == "date"


@pytest.fixture(scope="module")
def of_campaigns():
    rows = pd.MultiIndex.from_product([range(8), list("abc"), list("pqr")], names=["id", "base", "ligand"]).to_frame(
        False
    )
    rows["y"] = 30 * (rows.base == "b") + 10 * (rows.ligand == "q") + np.random.default_rng(0).normal(0, 1, len(rows))
    return renyinp.fit(rows, task="id", x=["base", "ligand"], y="y", model=narrow("gpnp"), members=1, steps=20)


def test_only_rows_that_were_offered_are_suggested_each_once_and_as_they_were_spelt(of_campaigns, tmp_path):
    known = pd.DataFrame({"id": [99], "base": "a", "ligand": "p", "y": 0.0})
    offered = pd.DataFrame({"base": ["B", "b", "c", "a"], "ligand": ["q", "q", "r", "p"]})
    found = renyinp.suggest(of_campaigns, known, candidates=offered[:1], goal="max")
    assert found[["base", "ligand"]].to_numpy().tolist() == [["B", "q"]] and found.y_mean[0] > 25
    with pytest.warns(Notice, match="fewer than 4 candidates that are new"):
        found = renyinp.suggest(of_campaigns, known, candidates=offered, goal="max", count=4)
    assert found[["base", "ligand"]].to_numpy().tolist() == [["B", "q"], ["c", "r"]]
    with pytest.raises(InputError, match="a plot needs an input of numbers"):
        renyinp.suggest(of_campaigns, known, candidates=offered, plot=tmp_path / "next.png", on_progress=pytest.fail)
    as_enums = pl.from_pandas(known).with_columns(pl.col("base").cast(pl.Enum(["a"])))
    assert renyinp.suggest(of_campaigns, as_enums, candidates=offered[2:3])["base"].to_list() == ["c"]


def test_an_experiment_repeats_neither_a_candidate_nor_a_poor_run():
    model, made = renyinp.load(EXPERIMENT / "model.safetensors"), pd.read_csv(EXPERIMENT / "history.csv")
    poor = made.nsmallest(5, "purity").drop(columns="purity")
    new = pd.DataFrame({"heat": [170, 170, 110], "minutes": [60, 60, 10], "mixer": "new"})
    with pytest.warns(Notice, match="there are fewer than 6 candidates"):
        found = renyinp.suggest(model, made, candidates=pd.concat([poor, new]), goal="max", count=6)
    assert found.heat.tolist() == [170, 110]
    assert len(renyinp.suggest(model, made, candidates=new, count=3)) == 2
    with pytest.raises(InputError, match="every run has been made"):
        renyinp.suggest(model, made, candidates=poor, goal="max")
    assert renyinp.suggest(model, made.assign(mixer=made.mixer.str.upper()), goal="max").mixer[0] == "NEW"
