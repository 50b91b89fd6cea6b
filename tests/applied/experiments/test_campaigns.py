"""Choosing the next runs of an experiment, from earlier campaigns or from none."""

import itertools

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import torch

import renyinp
from renyinp import InputError, Notice, Predictive
from renyinp.applied.experiments.jobs.aims import Aim, ImprovementGrid
from renyinp.applied.experiments.jobs.regrets import _at_random, regrets_of
from renyinp.method.distributions import Gaussian
from renyinp.training.data.units import Scale, WarpShape

pytestmark = pytest.mark.filterwarnings("ignore::renyinp.Notice")

FACTORS = ["Ligand", "heat"]
CONES = {"PPh3": 145, "XPhos": 210, "dppf": 110, "SPhos": 200}
BY_FAMILY = [{"PPh3": 10, "XPhos": 35, "dppf": 0, "SPhos": 20}, {"PPh3": 35, "XPhos": 5, "dppf": 0, "SPhos": 10}]


def campaign(number):
    """Even substrates like XPhos, and odd ones PPh3. All like heat, which spoils the purity."""
    rng = np.random.default_rng(number)
    runs = pd.DataFrame(itertools.product(CONES, [40, 60, 80]), columns=FACTORS).assign(substrate=f"s{number}")
    runs["yield"] = runs.Ligand.map(BY_FAMILY[number % 2]) + runs.heat / 2 + rng.normal(0, 2) + rng.normal(size=12)
    return runs.assign(purity=105 - runs.heat / 7 + rng.normal(0, 0.2, 12)).round(1)


@pytest.fixture(scope="module")
def model():
    table = pd.concat(map(campaign, range(18)))
    settings = {"members": 1, "steps": 10, "goal": {"yield": "max"}}
    return renyinp.fit(table, task="substrate", x=FACTORS, y=["yield", "purity"], **settings)


def suggested(model, runs=None, **options):
    return renyinp.suggest(model, runs, **{"goal": {"yield": "max"}} | options)


def settings_of(runs):
    return list(zip(runs.Ligand, runs.heat, strict=True))


def gaussian(means, stds):
    return Predictive(Gaussian(*(torch.tensor([part]).double() for part in (means, stds))))


@pytest.mark.parametrize(("goal", "sign"), [("max", 1), ("min", -1)])
def test_the_gain_and_the_chance_are_those_of_the_closed_form(goal, sign):
    means, stds, best = np.array([0.0, 1, -1, 0.4]), np.array([1, 0.5, 0.7, 2]), 0.5
    predictive = gaussian([[mean, 96] for mean in means], [[std, 2] for std in stds])
    grid = ImprovementGrid.of(Aim.of(goal, None, ["b>95"], ["a", "b"]), np.array([[sign * best]]), predictive)
    chances = grid.marginal(predictive, len(means))
    lead, normal = sign * (means - best) / stds, scipy.stats.norm
    improvement = stds * (lead * normal.cdf(lead) + normal.pdf(lead))
    np.testing.assert_allclose(grid.gains(chances, grid.open_cells()), improvement * normal.cdf(0.5), atol=0.015)
    np.testing.assert_allclose(grid.chance_of_a_best(chances), normal.cdf(lead) * normal.cdf(0.5), rtol=1e-6)


@pytest.mark.parametrize(
    ("goal", "required", "chance"),
    [
        ("max", ["b>-0.1", "b<0.1"], 0.5 * 0.07966),
        ("max", ["b>0", "b>1"], 0.5 * 0.15866),
        ("max", ["a>1"], 0.15866),
        ("max", ["a<1"], 0.34134),
        ("min", ["a>-1", "b<0"], 0.34134 * 0.5),
    ],
)
def test_requirements_on_one_output_are_not_taken_as_independent(goal, required, chance):
    predictive = gaussian([[0, 0]], [[1, 1]])
    grid = ImprovementGrid.of(Aim.of({"a": goal}, None, required, ["a", "b"]), np.zeros((1, 1)), predictive)
    assert grid.chance_of_a_best(grid.marginal(predictive, 1)) == pytest.approx([chance], rel=1e-3)


def test_a_long_tail_of_poor_results_hides_no_difference_among_the_first_runs():
    latent = Gaussian(torch.tensor([[[0.0], [-0.2], [0.2]]]).double(), torch.full((1, 3, 1), 3.0).double())
    predictive = Scale(shift=[0], scale=[1], bends=[WarpShape(low=0, high=1e9, offset=0, gain=1)]).predictive(latent)
    aim = Aim.of("min", None, [], ["loss"])
    assert ImprovementGrid.of(aim, np.empty((0, 1)), predictive).thresholds[0][0] > -predictive.quantile(0.9).median()


def test_two_goals_gain_the_area_that_a_run_adds_under_the_front():
    predictive = gaussian([[2.5, 2.5], [0.5, 2.0]], [[0.5, 0.5], [0.01, 0.01]])
    grid = ImprovementGrid.of(
        Aim.of({"a": "max", "b": "max"}, None, [], "ab"), np.array([[1.0, 3], [3, 1]]), predictive
    )
    a, b = np.random.default_rng(0).normal(2.5, 0.5, (2, 100_000))
    areas = (a - 1) * (b - 1) + 0.2 * ((a - 3).clip(0) + (b - 3).clip(0))
    gains = grid.gains(grid.marginal(predictive, 2), grid.open_cells())
    np.testing.assert_allclose(gains, [areas.mean(), 0], atol=0.03)


def test_the_regret_of_random_runs_is_the_mean_over_every_order():
    scores = np.array([3.0, 9, 4, 4, 0])
    every = [regrets_of(scores, list(order)) for order in itertools.permutations(range(5), 3)]
    np.testing.assert_allclose(_at_random(scores, 3), np.mean(every, 0))


def test_a_fit_is_judged_by_its_regret_and_keeps_its_space(model, tmp_path):
    regrets = model.regrets.set_index("method").regret
    assert regrets["model"] < regrets["random"] / 2
    model.save(tmp_path / "model.safetensors")
    pd.testing.assert_frame_equal(suggested(tmp_path / "model.safetensors", count=2), suggested(model, count=2))


def test_a_first_batch_covers_both_families(model):
    assert sorted(settings_of(suggested(model, count=2))) == [("PPh3", 80), ("XPhos", 80)]


@pytest.mark.parametrize(("number", "best"), [(40, "XPhos"), (41, "PPh3")])
def test_one_run_tells_the_family_and_the_prediction_holds(model, number, best):
    runs = campaign(number).set_index(FACTORS)
    chosen = suggested(model, runs.loc[[("XPhos", 40)]].reset_index()).iloc[0]
    assert (chosen.substrate, chosen.Ligand, chosen.heat) == (f"s{number}", best, 80)
    assert chosen.yield_mean == pytest.approx(runs["yield"][best, 80], abs=8) and chosen.chance > 0.9


@pytest.mark.parametrize("cell", ["", "running", "Failed"])
def test_a_run_with_no_result_is_neither_repeated_nor_a_zero(model, cell):
    runs = pd.DataFrame({"ligand": ["xphos"] * 2, "heat": [40, 80], "yield": ["55", cell], "purity": ["99", ""]})
    chosen = suggested(model, runs, count=10).set_index(["ligand", "heat"])
    assert len(chosen) == 10 and not chosen.index.isin([("xphos", 40), ("xphos", 80)]).any()
    assert chosen.yield_mean["xphos", 60] == pytest.approx(65, abs=6)


def test_a_batch_allows_for_a_run_in_progress(model):
    first = suggested(model)[FACTORS].assign(**{"yield": "running", "purity": ""})
    assert settings_of(suggested(model, first)) == settings_of(suggested(model, count=2))[1:]


def test_once_every_run_is_made_only_the_best_is_repeated(model):
    with pytest.warns(Notice, match="these repeat"):
        assert settings_of(suggested(model, campaign(40), count=4)) == [("XPhos", 80)]


def test_behind_a_sure_winner_come_good_runs_and_not_long_shots(model):
    chosen = suggested(model, campaign(40).iloc[[0, 3]], count=3)
    assert chosen.yield_mean.min() > 50


@pytest.mark.parametrize("require", ["purity > 95", "Purity≥95%"])
def test_a_requirement_keeps_the_heat_down(model, require):
    assert set(suggested(model, goal="max", require=require, count=2).heat) == {60}


def test_percentages_mean_what_the_earlier_results_did(model, tmp_path):
    runs = campaign(40).iloc[[0, 3]]
    runs.assign(**{"yield": runs["yield"].astype(str) + " %"}).to_csv(tmp_path / "runs.csv", index=False)
    with pd.ExcelWriter(tmp_path / "runs.xlsx") as book:
        runs.assign(**{"yield": runs["yield"] / 100}).to_excel(book, index=False)
        for cell in book.sheets["Sheet1"]["D"]:
            cell.number_format = "0.0%"
    for name in ("runs.csv", "runs.xlsx"):
        assert suggested(model, tmp_path / name).yield_mean[0] == pytest.approx(suggested(model, runs).yield_mean[0])


def test_predict_reads_percentages_as_the_stored_model_learned_them(model, tmp_path):
    model.save(tmp_path / "model.safetensors")
    runs = campaign(40).round(1)
    runs.loc[runs.index[2:], ["yield", "purity"]] = np.nan
    with_signs = runs.assign(**{"yield": runs["yield"].map("{}%".format, na_action="ignore")})
    expected = renyinp.predict(model, runs, above={"yield": 50}).filter(like="yield_")
    found = renyinp.predict(tmp_path / "model.safetensors", with_signs, above={"yield": "50%"}).filter(like="yield_")
    pd.testing.assert_frame_equal(found, expected)


def test_a_plate_can_be_pasted_under_the_runs(model, tmp_path):
    runs = campaign(40).iloc[[0, 3]]
    plate = suggested(model, runs).assign(**{"yield": 20.0, "purity": 94.0})
    lines = [f"{line}{',' * (plate.shape[1] - runs.shape[1])}\n" for line in runs.to_csv(index=False).splitlines()]
    (tmp_path / "runs.csv").write_text("".join(lines) + plate.to_csv(index=False, header=False))
    expected = suggested(model, pd.concat([runs, plate[runs.columns]]))
    assert suggested(model, tmp_path / "runs.csv").yield_mean[0] == pytest.approx(expected.yield_mean[0])


def test_the_front_has_the_runs_that_no_other_beats(model, tmp_path):
    runs = campaign(40).iloc[:7].assign(purity=lambda runs: 105 - runs.heat / 8)
    files = {"front": tmp_path / "front.csv", "plot": tmp_path / "front.png"}
    suggested(model, runs, goal={"yield": "max", "purity": "max"}, **files)
    assert settings_of(pd.read_csv(files["front"])) == [("XPhos", 40), ("XPhos", 60), ("XPhos", 80)]
    assert files["plot"].exists()


def test_a_new_ligand_borrows_from_those_like_it(model):
    ligands = {name: {"cone": cone} for name, cone in (CONES | {"Bulky": 212, "Small": 108}).items()}
    candidates = pd.DataFrame({"Ligand": ["Small", "Bulky"], "heat": 80})
    options = {"factors": {"ligand": ligands}, "candidates": candidates, "count": 2}
    with pytest.warns(Notice, match="never saw"):
        chosen = suggested(model, campaign(40).iloc[[3]], **options)
    assert chosen.Ligand.tolist() == ["Bulky", "Small"]
    assert chosen.yield_mean[0] > chosen.yield_mean[1] + 10


def interval_of(model, runs, ligand, cones, **columns):
    """Of the yield at a heat of 60."""
    factors = {"ligand": {name: {"cone": cone} for name, cone in cones.items()}}
    candidates = pd.DataFrame({"Ligand": [ligand], "heat": 60})
    return suggested(model, runs, factors=factors, candidates=candidates, **columns).filter(like="yield_q").iloc[0]


def test_a_ligand_beyond_the_known_ones_may_beat_them_all_and_one_run_shows_it(model):
    runs, cones = campaign(40).iloc[[0, 3, 6]], CONES | {"Huge": 300}
    best_known = runs["yield"].max() + 10
    low, high = interval_of(model, runs, "Huge", cones)
    assert low < best_known + 20 < high
    runs = pd.concat([runs, runs[1:2].assign(**{"Ligand": "Huge", "yield": best_known + 10})])
    for ligand, truth in {"Huge": best_known + 20, "XPhos": best_known}.items():
        low, high = interval_of(model, runs, ligand, cones)
        assert truth - 10 < low < truth < high < truth + 10


def test_a_campaign_unlike_the_earlier_ones_is_led_by_its_own_runs(model):
    """Its yield falls with the heat, whatever the ligand. Its purity is as usual."""
    every = campaign(40).assign(**{"yield": lambda runs: 120 - 1.2 * runs.heat})
    runs = every.iloc[[2, 5, 4, 11, 0]]
    with pytest.warns(Notice, match="unlike the earlier campaigns"):
        chosen = suggested(model, runs, candidates=every[FACTORS], count=7)
    chosen = chosen.merge(every, on=FACTORS, suffixes=("_blank", ""))
    assert chosen.heat[:2].tolist() == [40, 40]
    assert chosen["yield"].between(chosen["yield_q0.05"], chosen["yield_q0.95"]).all()
    assert (chosen["purity_q0.95"] - chosen["purity_q0.05"]).max() < 2


def test_a_lone_campaign_allows_for_a_trend_beyond_its_ligands():
    cones = {f"L{cone}": cone for cone in (110, 125, 140, 155, 170, 210)}
    runs = pd.DataFrame(itertools.product(list(cones)[:-1], [40, 80]), columns=FACTORS)
    runs["yield"] = runs.Ligand.map(cones) / 2 + runs.heat / 10 - 36
    low, high = interval_of("pretrained", runs, "L210", cones, x=FACTORS, y="yield")
    assert low < 75 < high


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"factors": {"heet": [40]}}, "choose from Ligand, heat"),
        ({"factors": {"heat": ["hot"]}}, "holds numbers"),
        ({"require": "purity"}, "can't read the requirement"),
        ({"require": "purity>101"}, "no run is expected to meet the requirements: 'purity' goes from 9"),
        ({"factors": {"ligand": ["X-Phos"]}}, "did you mean 'XPhos'"),
        ({"require": ["purity>97", "purity<95"]}, "no result can meet both 'purity>97' and 'purity<95'"),
        ({"require": ["purity<=97", "purity>97"]}, "no result can meet both"),
        ({"candidates": campaign(0).rename(columns={"heat": "temp"})}, "lack the factor 'heat', and have .*'temp'"),
        ({"candidates": campaign(0).assign(Ligand=["PPh3", None, None] * 4)}, "'Ligand' has .* in row 1.* merged"),
        ({"goal": "max"}, "one output"),
        ({"runs": campaign(0).assign(**{"yield": "failed", "purity": ""})}, "every run has been made"),
        ({"runs": campaign(0).iloc[:2].assign(heat=[40, None])}, "needs a setting of every factor"),
    ],
)
def test_a_wrong_question_gets_its_cause(model, options, words):
    with pytest.raises(InputError, match=words):
        suggested(model, **{"runs": campaign(0).iloc[:2]} | options)


def test_one_campaign_alone_goes_from_a_design_to_the_best_run_that_can_be_made():
    share = {"from": 0, "to": 1}
    factors = {"a": share, "b": share, "layers": {"from": 1, "to": 9, "whole": True}, "limits": "a + b = 1"}
    options = {"goal": "min", "y": "seconds", "factors": factors}
    runs = renyinp.suggest("pretrained", count=14, **options)[["a", "b", "layers"]]
    runs["seconds"] = 1 + 900 * (runs.a - 0.3) ** 2 + 20 * (runs.layers - 4) ** 2
    best = renyinp.suggest("pretrained", runs, **options).iloc[0]
    assert best.a == pytest.approx(0.3, abs=0.12) and best.a + best.b == pytest.approx(1) and best.layers in (3, 4, 5)
    assert best["seconds_q0.05"] >= 0
    with pytest.raises(InputError, match="far from a"):
        renyinp.suggest("pretrained", runs.assign(a=100 * runs.a, b=100 * runs.b), **options)


def test_a_few_runs_promise_no_great_result_in_the_corners():
    names = list("abcdef")
    options = {"goal": "max", "y": "y", "factors": {name: {"from": 0, "to": 1} for name in names}}

    def with_results(runs):
        return runs.assign(y=100 + 50 * np.exp(-2 * ((runs[names] - 0.6) ** 2).sum(axis=1)))

    runs = with_results(renyinp.suggest("pretrained", count=8, **options))
    plate = with_results(renyinp.suggest("pretrained", runs, count=4, **options))
    assert plate.chance.mean() < 0.5 and (plate.y > plate["y_q0.05"]).all() and plate.y.mean() > runs.y.mean()


@pytest.mark.parametrize("made", [0, 9])
def test_a_lone_campaign_may_have_one_category_as_its_only_factor(made):
    ligands = pd.DataFrame({"ligand": list("abcdefghij"), "y": np.arange(10.0)})
    chosen = renyinp.suggest("pretrained", ligands[:made], x="ligand", y="y", goal="max", candidates=ligands)
    assert chosen.ligand[0] in set(ligands.ligand[made:]) and "chance" in chosen


def falling(seed=0):
    """The result falls along a line from 52 to 2, which goes on to −8 at a heat of 120."""
    rng = np.random.default_rng(seed)
    heat = np.linspace(0, 100, 12)
    return pd.DataFrame({"dose": rng.uniform(0, 1, 12), "heat": heat, "y": 52 - heat / 2 + rng.normal(0, 0.5, 12)})


def interval_beyond(model, runs, **options):
    candidates = pd.DataFrame({"dose": [0.5], "heat": 120})
    chosen = renyinp.suggest(model, runs, x=["dose", "heat"], y="y", goal="min", candidates=candidates, **options)
    return chosen.filter(like="y_q").iloc[0].tolist()


@pytest.mark.parametrize("touches_0", [False, True])
def test_a_result_that_falls_towards_0_may_pass_it(touches_0):
    runs = falling()
    shift = touches_0 * runs.y.min()
    with pytest.warns(Notice, match="'y' has never been negative but heads below 0"):
        low, high = interval_beyond("pretrained", runs.assign(y=runs.y - shift))
    assert low < -8 - shift < 0 <= high


def test_a_floor_holds_if_results_rest_on_it_or_it_is_stated_and_can_be_lifted():
    runs = falling()
    assert interval_beyond("pretrained", runs.assign(y=(runs.y - 15).clip(0)))[0] == 0
    assert interval_beyond("pretrained", runs, bounds=(0, None))[0] == 0
    low, high = interval_beyond("pretrained", runs, bounds=(None, None))
    assert low < -8 < high < 0


def test_a_model_of_campaigns_only_guesses_its_floor():
    table = pd.concat([falling(seed).assign(id=seed) for seed in range(8)])
    model = renyinp.fit(table, task="id", x=["dose", "heat"], y="y", goal="min", members=1, steps=10)
    assert interval_beyond(model, falling(9))[0] < 0
    weak = falling(9).assign(id=9, y=lambda runs: (runs.y / 10 + 1).where(runs.heat < 10))
    assert renyinp.predict(model, weak)["y_q0.05"].min() == 0
