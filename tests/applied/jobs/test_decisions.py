"""Thresholds, anomalies, next measurements and importances."""

import io

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import ROOT, dated, lines_table, ward_table
from scipy import stats

import renyinp
from renyinp import InputError, Notice, Predictive
from renyinp.applied.jobs.anomalies import log_tail_probability
from renyinp.applied.jobs.measurements import most_informative, most_promising
from renyinp.method.distributions import Gaussian

pytestmark = pytest.mark.filterwarnings("ignore::renyinp.Notice")
WARD = ROOT / "tests/formats/2/ward/model.safetensors"


@pytest.fixture(scope="module")
def model():
    """Of straight lines with a noise of 1. An input `arm` raises a value by 15, and `room` does nothing."""
    return renyinp.fit(with_arms(40, 0), task="id", x=["day", "arm", "room"], y="kg", steps=40, members=3)


def with_arms(series, seed):
    table, rng = lines_table(series, seed=seed), np.random.default_rng(seed)
    arm, room = rng.integers(2, size=(2, len(table)))
    return table.assign(arm=arm, room=room, kg=table.kg + 15 * arm + 15 * table.day)


def beginning(table, known=3):
    return table.assign(kg=table.kg.where(table.day < known))


def test_tails_are_exact_far_out():
    predictive, y = Predictive(Gaussian(torch.zeros(1, 1), torch.ones(1, 1))), torch.tensor([30.0], dtype=torch.float64)
    assert predictive.log_above(y).item() == predictive.log_below(-y).item() == pytest.approx(stats.norm.logsf(30))
    assert log_tail_probability(predictive, -y, 0 * y).item() == pytest.approx(np.log(2) + stats.norm.logsf(30))
    assert log_tail_probability(predictive, y / 10, y.sign()).exp().item() == pytest.approx(stats.norm.sf(3))


def test_a_line_at_a_quantile_has_its_probability_and_crossings_follow_the_paths(model, tmp_path):
    table = beginning(with_arms(1, 5).assign(arm=1, kg=1000 + 15.0 * np.arange(8)))
    line = round(renyinp.predict(model, table, quantiles=0.7)["kg_q0.7"][5], 3)
    found = renyinp.predict(
        model, table, above=[line, 1260], below={"KG": line}, samples=400, plot=tmp_path / "lines.png"
    )
    assert found[f"kg_p_above_{line}"][5] == pytest.approx(0.3, abs=1e-3) == 1 - found[f"kg_p_below_{line}"][5]
    assert 0 < found.kg_p_above_1260[7] == found.kg_crossed_above_1260[7] < 1e-12
    of_paths = (found.filter(like="sample")[3:].cummax() > line).mean(axis=1)
    assert found[f"kg_crossed_above_{line}"].tolist() == pytest.approx([0, 0, 0, *of_paths], abs=0.1)
    assert (found[f"kg_crossed_below_{line}"] == 1).all()


def test_a_forecasts_crossing_counts_only_its_new_steps():
    table = dated(np.random.default_rng(0).normal(50, 5, 200))
    with pytest.warns(Notice, match="has been above 58 already in the series; only the new steps count"):
        found = renyinp.predict("pretrained", table, x="date", y="y", horizon=12, above=58)
    assert found.y_p_above_58.between(0.02, 0.13).all() and found.y_crossed_above_58.is_monotonic_increasing
    assert found.y_crossed_above_58.iloc[-1] == pytest.approx(1 - (1 - found.y_p_above_58).prod(), abs=0.12)


def test_lines_of_grades_and_counts_on_the_command_line(command, tmp_path):
    ward_table(1).to_csv(tmp_path / "ward.csv", index=False)
    lines = ["--above", "grade=Mild", "--below", "fits=1", "--above", "relapse=no", "--no-crossed"]
    found = pd.read_csv(io.StringIO(command("predict", WARD, tmp_path / "ward.csv", *lines).out))
    np.testing.assert_allclose(
        found[["grade_p_above_mild", "relapse_p_above_no"]], found[["grade_p_severe", "relapse_mean"]]
    )
    for line, message in {
        "diet=veg": "no order",
        "relapse=yes": "give --above relapse=no",
        "kg=1,2": "repeat it",
        "grade=bad": "one of none, mild",
        "kg=x": "a plain number",
        "7": "whose",
    }.items():
        assert message in command("predict", WARD, tmp_path / "ward.csv", "--above", line).err


def test_a_typo_comes_first_and_drags_no_neighbour_along(model, command, tmp_path):
    table = with_arms(25, 7)
    truth, table.loc[[11, 13], "kg"] = table.kg[11], table.kg[[11, 13]] * [10, 1.05]
    table.loc[table.id == "020", "kg"] += 600
    found = renyinp.anomalies(model, table)
    typos = found.rows[found.rows.id != "020"]
    assert typos.index[:2].tolist() == [11, 13] and found.rows.kg_expected[11] == pytest.approx(truth, abs=5)
    assert found.rows.tail_probability[[10, 12, 14]].min() > 0.005 and set(found.series.id[:2]) == {"001", "020"}
    assert np.quantile(typos.tail_probability, [0.25, 0.75]) == pytest.approx([0.25, 0.75], abs=0.15)

    table[:24].to_csv(tmp_path / "table.csv", index=False)
    model.save(tmp_path / "model")
    files = ["--out", tmp_path / "ranked.csv", "--plot", tmp_path / "ranked.png", "--top", 1]
    printed = command("anomalies", tmp_path / "model", tmp_path / "table.csv", *files).out
    assert "Of 24 rows, 2 had" in printed and pd.read_csv(tmp_path / "ranked.csv").line[:2].tolist() == [13, 15]


def test_the_pretrained_model_finds_typos_and_says_what_it_cannot_judge():
    wave = dated(30 + 5 * np.sin(np.arange(60) / 4) + np.random.default_rng(0).normal(0, 0.3, 60)).assign(id="long")
    wave.loc[[20, 59], "y"] *= 10
    with pytest.warns(Notice, match="leaves out 2 rows of series 'short'"):
        found = renyinp.anomalies(
            "pretrained", pd.concat([wave, dated([1, 2]).assign(id="short")]), task="id", x="date", y="y"
        )
    assert set(found.rows.index[:2]) == {20, 59} and found.rows.tail_probability.iloc[2] > 1e-3


def test_every_kind_has_a_tail_probability():
    rows = renyinp.anomalies(WARD, ward_table(12, seed=4)).rows
    assert (
        rows.filter(like="_tail_probability").drop(columns="series_tail_probability").mean().between(0.35, 0.95).all()
    )
    assert set(rows.relapse_expected) == {"yes", "no"}


def smooth_paths(mean=0.0):
    x = np.linspace(0, 1, 41)
    covariance = np.exp(-((x[:, None] - x) ** 2) / 0.05) + 1e-3 * np.eye(41)
    return mean + np.random.default_rng(0).multivariate_normal(0 * x, covariance, 2000)


def test_a_batch_that_learns_is_spread_out_and_one_that_climbs_tries_each_peak():
    places, gains = most_informative(smooth_paths()[..., None], 3)
    assert sorted(places) == pytest.approx([6, 20, 34], abs=2) and (gains > 0.1).all() and gains.sum() < 1
    peaks = smooth_paths(3 * np.sin(np.linspace(0, 2 * np.pi, 41)) ** 2)
    places, gains = most_promising(peaks, best_known=3, count=2, is_measured=np.zeros(peaks.shape[1], bool))
    assert sorted(places) == pytest.approx([10, 30], abs=1) and gains[0] == pytest.approx(stats.norm.pdf(0), abs=0.04)


def test_suggest_takes_blank_rows_a_grid_or_a_file(model, command, tmp_path):
    table = with_arms(2, 3)
    assert renyinp.suggest(model, beginning(table), goal="max").day.tolist() == [7, 7]
    assert renyinp.suggest(model, table[table.day > 4], goal="min").day.tolist() == [0, 0]
    assert renyinp.suggest(model, beginning(table), horizon=2, goal="max").day.tolist() == [4, 4]
    table[table.day < 2].to_csv(tmp_path / "table.csv", index=False)
    (tmp_path / "options.csv").write_text("Day;ARM\n2,5;1\n6;1\n6;1\n")
    model.save(tmp_path / "model")
    arguments = [tmp_path / "model", tmp_path / "table.csv", "--candidates", tmp_path / "options.csv", "--count", 3]
    _, printed, said = command("suggest", *arguments, "--plot", tmp_path / "next.png")
    found = pd.read_csv(io.StringIO(printed), dtype={"id": str})
    assert found[["id", "day", "rank"]].values.tolist() == [
        [id, *row] for id in ("000", "001") for row in ([6, 1], [2.5, 2])
    ]
    assert "fewer than 3 candidates" in said and found.gain[0] > 0.4


def test_a_blank_cell_among_the_candidates_is_named(model):
    with pytest.raises(InputError, match=r"in the candidates, column 'arm' has .* in row 1"):
        renyinp.suggest(model, beginning(with_arms(1, 3)), candidates=pd.DataFrame({"day": [5, 6], "arm": [1, None]}))


def test_the_pretrained_model_measures_inside_a_gap():
    x = np.concatenate([np.linspace(0, 3, 12), np.linspace(8, 10, 8)]) + 0.01 * np.sin(np.arange(20))
    found = renyinp.suggest("pretrained", pd.DataFrame({"x": x, "y": np.sin(x)}), x="x", y="y", count=2)
    assert found.x.between(3.5, 7.5).all() and np.ptp(found.x) > 0.7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 0}, "count must be from 1 to 50"),
        ({"goal": "best"}, "choose from learn, max, min"),
        ({"goal": "max"}, "give --output"),
        ({"goal": "max", "output": "diet"}, "no greatest"),
        ({}, "every place has been measured"),
        ({"candidates": pd.DataFrame({"week": [1]})}, "the column 'day'"),
        ({"candidates": pd.DataFrame({"id": ["x"], "day": [1]})}, "no series of the table"),
        ({"candidates": pd.DataFrame({"day": range(2001)})}, "2,000 candidates for a series"),
    ],
)
def test_a_mistake_in_a_suggestion_is_named(options, message):
    with pytest.raises(InputError, match=message):
        renyinp.suggest(WARD, ward_table(1), **options)


def test_only_the_inputs_that_matter_raise_the_loss(model, command, tmp_path):
    table = with_arms(10, 9)
    found = renyinp.score(model, table, importance=True, context=2).dropna(subset="input").set_index("input")
    assert (found.increase[["day", "arm"]] > 3 * found.increase_se[["day", "arm"]]).all()
    assert abs(found.increase.room) < 0.05 * found.increase.arm
    table[:24].to_csv(tmp_path / "table.csv", index=False)
    flags = ["--task", "id", "--x", "day", "--y", "kg", "--importance", "--plot", tmp_path / "inputs.png"]
    assert "when an input is shuffled" in command("score", "pretrained", tmp_path / "table.csv", *flags).out
