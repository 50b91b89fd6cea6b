"""What a series' past can't decide widens its forecast, and what tells nothing leaves it as it is."""

import numpy as np
import pandas as pd
import pytest
from helpers import dated
from scipy.signal import lfilter

from renyinp import Notice, load, predict
from renyinp.applied.forecasts.filters.seasons import periods_in

pytestmark = pytest.mark.filterwarnings("ignore::renyinp.Notice")
COLUMNS = {"x": "date", "y": "y"}
WEEKS = pd.date_range("2023-02-06", periods=104, freq="W-MON")
DECEMBER = 1 + 0.45 * (WEEKS.month == 12)


@pytest.fixture(scope="module")
def model():
    return load("pretrained", device="cpu")


def next_december(model, shapes, known=91):
    """Each store's share of intervals that hold, and its forecast and width as shares of the truth."""
    rng = np.random.default_rng(0)
    table = pd.concat(
        pd.DataFrame({"store": at, "date": WEEKS, "y": rng.uniform(50, 500) * shape * rng.normal(1, 0.05, len(WEEKS))})
        for at, shape in enumerate(shapes)
    )
    found = predict(model, table[table.date < WEEKS[known]], task="store", **COLUMNS, horizon=9).merge(table)
    low, high = found["y_q0.05"], found["y_q0.95"]
    scores = found.assign(holds=found.y.between(low, high), share=found.y_mean / found.y, width=(high - low) / found.y)
    return scores[scores.date.dt.month == 12].groupby("store")[["holds", "share", "width"]].mean()


@pytest.mark.parametrize("known", [91, 97])
def test_stores_that_share_a_peak_expect_it_again_and_one_without_it_does_not(model, known):
    scores = next_december(model, [1] + [DECEMBER] * 19, known)
    assert scores.holds[1:].mean() > 0.85 and scores.share[1:].mean() == pytest.approx(1, abs=0.1)
    assert scores.share[0] == pytest.approx(1, abs=0.1) and scores.width[0] < 0.3


def test_a_young_store_learns_the_peak_from_the_others(model):
    young = np.where(WEEKS > "2024-04", DECEMBER, np.nan)
    scores = next_december(model, [young] + [DECEMBER] * 6)
    assert scores.holds[0] == 1 and scores.share[0] == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("known", [91, 95])
def test_a_lone_peak_widens_its_anniversary(model, known):
    assert next_december(model, [DECEMBER], known).holds[0] >= 0.75
    assert next_december(model, [1], known).width[0] < 0.3


@pytest.mark.parametrize("start", ["2023-12-01", "2024-09-01"])
def test_a_shift_that_stores_share_is_no_peak(model, start):
    scores = next_december(model, [1 + 0.45 * (start < WEEKS)] * 10).mean()
    assert scores.holds > 0.8 and scores.share == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize(("length", "swing", "newest"), [(34, 0, 41), (34, 0, 1000), (300, 0, 70), (60, 30, 60)])
def test_the_interval_reaches_the_old_level_and_the_newest_value(model, length, swing, newest):
    y = 100 + swing * np.sin(np.pi * np.arange(length) / 6) + np.random.default_rng(0).normal(0, 3, length)
    with pytest.warns(Notice, match="newest value of the series is far from its forecast"):
        found = predict(model, dated([*y, newest]), **COLUMNS, horizon=12, quantiles=[0.05, 0.5, 0.95]).iloc[-1]
    assert found["y_q0.05"] < min(100, newest) + 1 and found["y_q0.95"] > max(100, newest) - 1
    assert found["y_q0.5"] == pytest.approx(100, abs=6)


@pytest.mark.parametrize("zeros", [9, 35])
def test_a_first_sale_may_be_a_launch(model, zeros):
    found = predict(model, dated([0] * zeros + [15]), **COLUMNS, horizon=4)
    assert found["y_q0.05"].max() == 0 and found["y_q0.95"].min() > 14


@pytest.mark.parametrize("sales", [[505, 309], [505.5, 309.2], [505.5, 309.2, 420, 380], [3, 2]])
def test_a_launch_is_known_from_its_second_sale(model, sales):
    with pytest.warns(Notice, match="left out 34 zeros"):
        found = predict(model, dated([0] * 34 + sales), **COLUMNS, horizon=2)
    assert found.y_mean.between(min(sales) / 2, max(sales)).all() and found["y_q0.95"].min() > max(sales)


def test_a_path_keeps_to_one_level_and_an_irregular_series_has_both_too(model):
    rng = np.random.default_rng(0)
    y = [*rng.normal(100, 3, 34), 41]
    is_low = (model.sample(np.arange(35), y, np.arange(35, 41), 500)[..., 0] < 70).double()
    assert 0.1 < is_low.mean() < 0.5 and (is_low.std(1) == 0).double().mean() > 0.95
    low, high = model.predict(np.sort(rng.uniform(0, 30, 35)), y, [10, 33]).quantile([0.05, 0.95])[..., 0]
    assert low[0] > 85 and low[1] < 42 and high.min() > 100 and high.max() < 115


def test_a_newest_value_that_its_input_explains_is_no_leap(model):
    promotion = np.isin(np.arange(104), [40, 99])
    y = 100 + 200 * promotion + np.random.default_rng(0).normal(0, 3, 104)
    table = dated([*y[:100], *[np.nan] * 4], "D").assign(promotion=promotion * 1.0)
    assert predict(model, table, x=["date", "promotion"], y="y", horizon=4)["y_q0.95"].max() < 125


def test_the_turns_of_a_smooth_series_are_no_cycle(model):
    rng = np.random.default_rng(0)
    smooth = 500 + lfilter([1], [1, -0.8], rng.normal(size=(60, 90))).cumsum(1)
    assert np.mean([bool(periods_in(y[:80])) for y in smooth]) < 0.25
    assert all(np.isclose(periods_in(y + 8 * np.sin(np.pi * np.arange(90) / 6)), 12, 0.05).any() for y in smooth[:5])
    table = pd.DataFrame(smooth).stack().rename_axis(["series", "date"]).rename("y").reset_index()
    found = predict(model, table[table.date < 80], task="series", **COLUMNS, horizon=10).merge(table)
    assert found.y.between(found["y_q0.05"], found["y_q0.95"]).mean() > 0.8


@pytest.mark.parametrize(("offset", "unit"), [(3e9, 1), (-1e9, 1), (1e-9, 1e-15)])
def test_an_offset_and_a_unit_change_no_forecast(model, offset, unit):
    wave = 10 * np.sin(np.pi * np.arange(48) / 6) + np.random.default_rng(0).normal(0, 2, 48)
    plain, moved = (predict(model, dated(y), **COLUMNS, horizon=12) for y in (wave, offset + unit * wave))
    for column in ("y_mean", "y_q0.05", "y_q0.95"):
        np.testing.assert_allclose((moved[column] - offset) / unit, plain[column], atol=0.02)


@pytest.mark.parametrize("rate", [5, 12])
def test_a_run_of_zeros_that_chance_cannot_explain_hides_no_demand(model, rate):
    sales = np.random.default_rng(1).poisson(rate, 240) * ~np.isin(np.arange(240), range(190, 225))
    with pytest.warns(Notice, match="left out 35 zeros"):
        found = predict(model, dated(sales, "D"), **COLUMNS, horizon=14)
    assert found.y_mean.mean() == pytest.approx(rate, rel=0.15)
