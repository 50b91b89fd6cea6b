"""What `summary` and `score` say of a model whose truth is known, and `summary` of every stored kind."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT
from matplotlib.figure import Figure

import renyinp
from renyinp.applied.reports.comparison import score_lines

pytestmark = pytest.mark.filterwarnings("ignore::renyinp.Notice")
FORMATS = ROOT / "tests/formats"
LEVEL, NOISE = 3.0, 1.5


def trial(series, seed):
    """The curve of arm b is three times that of arm a. Each patient has a level, and `room` does nothing."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"id": np.arange(series).repeat(6), "day": np.tile(np.arange(6), series)})
    table["arm"] = np.where(table.id % 2, "b", "a")
    table["room"] = rng.normal(size=series).repeat(6)
    curve = (20 + table.day) * np.where(table.arm == "b", 3, 1)
    return table.assign(kg=curve + rng.normal(0, LEVEL, series).repeat(6) + rng.normal(0, NOISE, len(table)))


@pytest.fixture(scope="module")
def model():
    return renyinp.fit(trial(80, 0), task="id", x=["day", "arm", "room"], y="kg", steps=50, members=1)


def test_the_variances_and_effects_are_those_that_made_the_data(model):
    figure = Figure()
    found = renyinp.summary(model, plot=figure)
    (variation,) = found.variation.itertuples()
    assert variation.between_share == pytest.approx(LEVEL**2 / (LEVEL**2 + NOISE**2), abs=0.12)
    assert variation.between_share + variation.within_share + variation.noise_share == pytest.approx(1)
    assert variation.noise_std == pytest.approx(NOISE, rel=0.25)
    expected = found.effects.set_index(["input", "value"]).expected
    assert expected["arm"].to_dict() == pytest.approx({"a": 22.5, "b": 67.5}, abs=2.5)
    assert expected["day"].iloc[[0, -1]].tolist() == pytest.approx([20, 25], abs=2.5)
    assert np.ptp(expected["room"]) < 0.15 * np.ptp(expected["arm"])
    assert len(figure.axes) == 3 and len({axes.get_ylim() for axes in figure.axes}) == 1
    assert str(model.summary()) == str(found) and "A model of 80 series, by id." in str(found)


def test_an_effect_is_told_with_its_direction_and_its_levels():
    table = trial(30, 0).assign(day=lambda rows: 5 - rows.day)
    effects, held = (
        renyinp.fit(table, task="id", x=["day", "arm"], y="kg", steps=30, members=1).summary().facts["Effects"]
    )
    told = re.fullmatch(r"kg: by arm, (.+) at a, (.+) at b; by day, (.+) at 0, (.+) at 5\.", effects)
    assert [float(each) for each in told.groups()] == pytest.approx([22.5, 67.5, 25, 20], abs=2.5)
    assert held == "The other inputs are held at day = 2.5; arm = a."


def test_with_four_visits_the_most_noise_is_that_of_the_second_differences():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": np.arange(60).repeat(4), "day": np.tile(np.arange(4), 60)})
    table["y"] = 50 + 2 * table.day + rng.normal(0, 8, 60).repeat(4) + rng.normal(0, 8, len(table))
    (variation,) = renyinp.fit(table, task="id", x="day", y="y", steps=100, members=1).summary().variation.itertuples()
    second_differences = np.diff(table.y.to_numpy().reshape(60, 4), 2)
    assert variation.most_noise_std == pytest.approx(second_differences.std() / 6**0.5, rel=0.2)


def test_a_groups_effect_is_seen_though_known_points_reveal_it(model):
    scores = renyinp.score(model, trial(8, 1), importance=True)
    rows = scores.set_index("input")
    assert rows.increase_if_new.arm > 5 * abs(rows.increase_if_new.room)
    assert next(line for line in score_lines(scores) if line.startswith("  arm"))[-1].isdigit()


def test_forecasts_are_scored_apart_from_gaps(model):
    table = trial(6, 2)
    scores = renyinp.score(model, table, context=3).set_index("method")
    assert [name for name in scores if name.startswith("crps_from")] == ["crps_from_1", "crps_from_2", "crps_from_3"]
    levels = (np.arange(100) + 0.5) / 100
    filled = renyinp.predict(model, table.assign(kg=table.kg.where(table.day < 2)), quantiles=levels)
    errors = (table.kg.to_numpy()[:, None] - filled.filter(like="kg_q").to_numpy())[table.day >= 2]
    crps = 2 * np.maximum(levels * errors, (levels - 1) * errors).mean()
    assert scores.crps_from_2.model == pytest.approx(crps, rel=0.03)


def test_a_shared_season_is_given_in_the_users_units():
    rng = np.random.default_rng(0)
    days = np.tile(np.arange(40), 6)
    table = pd.DataFrame(
        {"id": np.arange(6).repeat(40), "date": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")}
    )
    table["y"] = 5 * np.sin(2 * np.pi * days / 7) + rng.normal(size=len(days))
    (sentence,) = renyinp.fit(table, task="id", x="date", y="y", steps=1, members=1).summary().facts["Seasons"]
    assert sentence.endswith(" days.") and float(sentence.split()[-2]) == pytest.approx(7, rel=0.03)


@pytest.mark.parametrize(
    ("name", "told", "has_effects"),
    [
        ("1/table-network.safetensors", "kg is not transformed", True),
        ("2/clinic", "visit, from 0 days to 49 days", True),
        ("2/every_kind", "relapse has 2 levels (binary)", True),
        ("2/experiment", "noise, and the rest signal", True),
        ("2/stations", "lon, from 170.105 to 188.343", True),
        ("4/campaigns", "between campaigns", True),
        ("4/shops", "cycles of 7 and 365.2 steps", False),
        ("4/runs", "for 40 steps of 4 tasks", False),
        ("pretrained", "only synthetic series", False),
    ],
)
def test_every_kind_of_model_has_a_summary_and_a_short_repr(name, told, has_effects, command, tmp_path):
    path = name if name == "pretrained" else FORMATS / name
    printed = " ".join(command("summary", path).out.split())
    assert told in printed and "Methods We used renyinp" in printed
    model = renyinp.load(path)
    assert len(repr(model).split("\n")) == 3
    assert model.summary().effects.empty != has_effects
    if name in ("2/clinic", "4/shops"):
        drawn = command("summary", path, "--plot", tmp_path / "effects.png")
        assert "Methods" in drawn.out
        assert (tmp_path / "effects.png").exists() == has_effects == ("no picture" not in drawn.err)


def test_a_users_names_cannot_act_on_the_terminal():
    model = renyinp.load(FORMATS / "4/plants")
    run = model.run.replace(data=model.run.data.replace(task="\x1b[2J\nplant", x=("day", "\x1b[2Jfeed")))
    renamed = replace(model, run=run)
    assert "\x1b" not in repr(renamed) + str(renamed.summary()) and len(repr(renamed).split("\n")) == 3
