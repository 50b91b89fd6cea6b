"""What has never been negative stops at 0, in forecasts and tables alike, but that guess never makes a certainty."""

import numpy as np
import pandas as pd
import pytest
from helpers import narrow

import renyinp

pytestmark = pytest.mark.filterwarnings("ignore::renyinp.Notice")

COLUMNS = {"x": "day", "y": "y"}
FALL = 20 - 0.6 * np.arange(31)
"""A temperature, which is −6.4 two weeks later."""


def two_weeks_ahead(values, **options):
    table = pd.DataFrame({"day": pd.date_range("2024-10-01", periods=len(values)), "y": values})
    return renyinp.predict("pretrained", table, **COLUMNS, horizon=14, **options).iloc[-1]


@pytest.mark.parametrize(("noise", "steady_days"), [(0.01, 0), (0.3, 0), (1, 0), (0.3, 60)])
def test_a_fall_towards_0_has_an_interval_that_holds_both_a_floor_and_none(noise, steady_days):
    values = np.append(np.full(steady_days, 20), FALL)
    values += noise * np.random.default_rng(0).normal(size=len(values))
    with pytest.warns(renyinp.Notice, match="'y' has never been negative but heads below 0"):
        found = two_weeks_ahead(values, below=0, samples=200)
    assert -15 < found["y_q0.05"] < -6 and 0 <= found["y_q0.95"] < 15
    assert 0.2 < found.y_p_below_0 < 0.41
    assert (found.filter(like="sample") < 0).mean() == pytest.approx(found.y_p_below_0, abs=0.07)


def test_stated_bounds_settle_the_floor():
    assert two_weeks_ahead(FALL, bounds=(0, None))["y_q0.05"] == 0
    assert two_weeks_ahead(FALL, bounds=(None, None))["y_q0.95"] == pytest.approx(-6.4, abs=0.5)


def test_a_series_that_rests_at_0_or_slows_as_it_nears_it_keeps_its_floor():
    assert two_weeks_ahead(np.append(FALL, [1, 0, 0]))["y_q0.05"] == 0
    assert two_weeks_ahead(20 * 0.93 ** np.arange(31))["y_q0.05"] >= 0


def test_other_series_that_rest_at_0_show_the_floor():
    table = pd.DataFrame({"product": np.arange(62) // 31, "day": np.arange(62) % 31, "y": [*FALL, *np.arange(31) % 2]})
    assert renyinp.predict("pretrained", table, task="product", **COLUMNS, horizon=14)["y_q0.05"].min() == 0


def test_arrays_get_the_same_uncertain_floor():
    found = renyinp.load("pretrained").predict(np.arange(31.0), FALL, np.array([44.0]))
    assert found.quantile(0.05).item() < -6 and found.quantile(0.95).item() >= 0


def test_a_first_negative_value_is_unlikely_and_not_impossible():
    table = pd.DataFrame({"site": "a", "day": np.arange(20), "y": 2 + np.random.default_rng(0).normal(0, 0.8, 20)})
    table.loc[5, "y"] = -0.2
    assert np.isfinite(renyinp.score("pretrained", table, task="site", **COLUMNS).ll).all()
    assert 1e-4 < renyinp.anomalies("pretrained", table, task="site", **COLUMNS).rows.tail_probability[5] < 0.1


@pytest.mark.usefixtures("untrained_baseline")
def test_a_table_that_has_never_been_negative_stops_at_0():
    rng = np.random.default_rng(0)
    ages = np.tile(np.arange(5), 12)
    scores = 1 + rng.exponential(10, 12).repeat(5) * ages * rng.lognormal(0, 0.5, 60)
    table = pd.DataFrame({"child": np.arange(60) // 5, "age": ages, "y": scores})
    model = renyinp.fit(table, task="child", x="age", y="y", model=narrow("gpnp"), members=1, steps=2)
    new = pd.DataFrame({"child": "new", "age": [0, 1, 4, 8], "y": [1.5, *[np.nan] * 3]})
    assert renyinp.predict(model, new, quantiles=0.01)["y_q0.01"].min() == 0
    assert renyinp.predict(model, new, quantiles=0.01, bounds=(None, None))["y_q0.01"].min() < 0
