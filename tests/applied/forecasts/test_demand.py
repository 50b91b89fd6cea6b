"""What a demand planner needs: counts, launches, holidays, explanations, and scores that flatter nothing."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from helpers import dated, lines_table, shops
from matplotlib.figure import Figure

import renyinp
from renyinp import InputError, Notice
from renyinp.applied.forecasts.filters.shared_effects import Amounts, SharedEffects
from renyinp.applied.inputs.observations.holidays import calendar_of
from renyinp.applied.inputs.outliers import Circumstances
from renyinp.applied.inputs.outliers.idle import idle_zeros

pytestmark = pytest.mark.filterwarnings("ignore::renyinp.Notice")

DATED = {"x": "date", "y": "y"}
PROMOTED = {"x": ["date", "promo"], "y": "y"}


def many(values, step="W"):
    return pd.concat([dated(own, step).assign(shop=at) for at, own in enumerate(values)], ignore_index=True)


def test_rare_sales_have_poissons_mean_and_spread():
    table = many(np.random.default_rng(0).poisson(0.3, (40, 104)))
    rows = renyinp.predict("pretrained", table, task="shop", **DATED, horizon=1, kinds={"y": "count"}, above=0)
    assert rows.y_p_above_0.mean() == pytest.approx(1 - np.exp(-0.3), abs=0.02)
    totals = renyinp.predict("pretrained", table, task="shop", **DATED, horizon=8, total="horizon")
    assert totals.y_mean.mean() == pytest.approx(2.4, abs=0.2)
    assert 0 <= totals["y_q0.95"].mean() - scipy.stats.poisson.ppf(0.95, 2.4) < 1.2


def test_counts_follow_their_week_a_new_rate_and_each_other():
    rng = np.random.default_rng(0)
    week = np.array([0.2, 1, 1, 1, 1, 1, 4])
    rates = np.tile(week, 40) * np.where(np.arange(280) < 210, 0.5, 1)
    table = many(rng.poisson(rates * rng.gamma(2, 0.5, 280), (12, 280)).clip(max=16), "D")
    rows = renyinp.predict("pretrained", table, task="shop", **DATED, horizon=7)
    np.testing.assert_allclose(rows.groupby("date").y_mean.mean(), week, rtol=0.4)
    totals = renyinp.predict("pretrained", table, task="shop", **DATED, horizon=7, total="series")
    as_if_apart = rows.groupby("date").y_std.agg(np.linalg.norm).to_numpy()
    assert (totals.y_std / as_if_apart).min() > 1.4
    rate = renyinp.predict("pretrained", table, task="shop", **DATED, horizon=7, samples=50, noise=False)
    assert (rate.filter(like="sample").std(axis=1) / rate.y_std).median() == pytest.approx(0.35, abs=0.2)


@pytest.mark.parametrize("zeros", [range(42), range(57), range(52, 57)], ids=str)
def test_zeros_before_a_launch_and_out_of_stock_count_as_blanks(zeros):
    table = dated(np.random.default_rng(0).normal(200, 15, 60).round(), "W")
    zeroed, blank = (table.assign(y=table.y.mask(table.index.isin(zeros), value)) for value in (0, np.nan))
    with pytest.warns(Notice, match=f"left out {len(zeros)} zeros, in the series from row {zeros[0]}"):
        found = renyinp.predict("pretrained", zeroed, **DATED, horizon=3)
    pd.testing.assert_frame_equal(found, renyinp.predict("pretrained", blank, **DATED, horizon=3))
    kept = renyinp.predict("pretrained", zeroed, **DATED, horizon=3, keep_outliers=True)
    assert found["y_q0.05"].min() > 100 and kept.y_std.mean() > 1.5 * found.y_std.mean()


def test_a_backtest_scores_no_week_out_of_stock():
    table = dated(np.where(np.isin(np.arange(60), [52, 53, 54]), 0, 200 + np.arange(60) % 3), "W")
    assert renyinp.backtest("pretrained", table, **DATED, horizon=10, windows=1).forecasts.actual.min() == 200


def test_six_weeks_and_three_inputs_make_no_wild_forecast():
    inputs = {
        "price": [5.0, 4.8, 4.9, 5.0, 4.6, 5.0, 4.2, 5.2],
        "deal": [0, 1, 1, 0, 1, 1, 0, 0],
        "feat": [0, 0, 0, 0, 1, 0, 1, 0],
    }
    table = dated([3840, 8000, 6784, 5056, 28480, 5504, np.nan, np.nan], "W").assign(**inputs)
    assert renyinp.predict("pretrained", table, x=["date", *inputs], y="y", horizon=2).y_mean.max() < 60_000


def test_small_counts_learn_a_promotion_and_ignore_an_idle_holiday():
    rng = np.random.default_rng(0)
    promo = np.append(rng.random(398) < 0.15, [False, True])
    sales = rng.poisson(np.where(promo, 3, 0.4)).astype(float)
    table = dated(np.append(sales[:-2], [np.nan] * 2), "D").assign(promo=promo * 1)
    found = renyinp.predict("pretrained", table, **PROMOTED, horizon=2, holidays="US")
    np.testing.assert_allclose(found.y_mean, [0.4, 3], rtol=0.2)
    assert "constant rate" in set(renyinp.backtest("pretrained", table[:-2], **DATED, horizon=2).scores.method)


def test_a_years_total_counts_the_months_before_a_launch_as_0():
    table = dated([0] * 15 + [200, 210, 190, 205, 195, 200], "MS")
    total = renyinp.predict("pretrained", table, **DATED, horizon=3, total="year")
    assert total.y_mean.item() == pytest.approx(1800, rel=0.03)


@pytest.mark.parametrize(
    ("zeros", "level", "is_flagged"),
    [
        (np.arange(70) % 7 > 4, 200, False),
        (np.arange(70) % 12 < 2, 200, False),
        (np.arange(70) >= 64, 200, False),
        (np.arange(70) == 30, 200, False),
        (np.arange(70) < 9, 2, False),
        (np.isin(np.arange(70), [30, 31, 32]), 200, True),
    ],
    ids=["weekends", "winters", "not ended", "one day", "small counts", "flagged"],
)
def test_other_zeros_are_real(zeros, level, is_flagged):
    y = np.where(zeros, 0, level + np.arange(70.0) % 3)
    inputs = (lambda rows: zeros[rows, None] * 1.0) if is_flagged else None
    assert not idle_zeros(y, Circumstances(np.zeros(70, int), np.arange(70.0)[:, None], inputs, (7, 12))).ended.any()


def with_holidays(days=1500):
    """A shop halves on Thanksgiving, is a half busier the day after, and doubles at Easter."""
    table = dated(200 + np.random.default_rng(0).normal(0, 5, days), "D")
    named = calendar_of("US").days
    day = table.date.to_numpy("datetime64[D]").astype(int)
    thanksgiving = named["Thanksgiving Day"] if "Thanksgiving Day" in named else named["Thanksgiving"]
    factor = (
        1 - np.isin(day, thanksgiving) / 2 + np.isin(day - 1, thanksgiving) / 2 + np.isin(day, named["Easter Sunday"])
    )
    return table.assign(y=table.y * factor)


@pytest.mark.parametrize(("day", "expected"), [("2003-04-20", [200, 400, 200]), ("2003-11-27", [200, 100, 300])])
def test_moving_holidays_are_learned_by_name_with_the_days_around_them(day, expected):
    origin = pd.Timestamp(day) - pd.Timedelta(days=2)
    found = renyinp.predict(
        "pretrained", with_holidays(), **DATED, horizon=3, origin=origin, holidays="us", explain=True
    )
    np.testing.assert_allclose(found.y_mean, expected, rtol=0.08)
    np.testing.assert_allclose(found.y_holidays, np.subtract(expected, 200), atol=25)


def test_a_holiday_is_no_anomaly_and_a_fit_remembers_its_country(tmp_path):
    table = with_holidays()
    plain, told = (renyinp.anomalies("pretrained", table, **DATED, holidays=each).rows for each in (None, "US"))
    assert (plain.tail_probability < 1e-6).sum() >= 8 and told.tail_probability.min() > 1e-6
    renyinp.fit(table[100:469], **DATED, horizon=3, holidays="US", steps=1, out=tmp_path / "m")
    assert renyinp.predict(tmp_path / "m", table[100:469], horizon=2).y_mean[1] > 300


def test_holidays_that_do_nothing_leave_a_forecast_as_it_was():
    table = promoted()
    plain, told = (renyinp.predict("pretrained", table, **PROMOTED, horizon=7, holidays=each) for each in (None, "US"))
    np.testing.assert_allclose(told.y_mean, plain.y_mean, rtol=0.02)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("pretrained", {"holidays": "Narnia"}, "a country's code"),
        ("pretrained", {"holidays": "DE-XX"}, "DE has .*BY"),
        ("pretrained", {"holidays": "US", "x": "number"}, "needs dates"),
        ("pretrained-1", {"holidays": "US"}, "not for a model with no forecaster"),
        ("pretrained", {"explain": True, "total": "horizon"}, "no --total"),
    ],
)
def test_a_mistake_is_named(model, options, message):
    with pytest.raises(InputError, match=message):
        renyinp.predict(model, dated(np.arange(20.0)).assign(number=range(20)), **DATED | options, horizon=1)


def promoted(days=210, blank=7):
    """A level of 100 that rises, a weekend of 21 more, and promotions of 50 more."""
    rng = np.random.default_rng(0)
    steps = np.arange(days)
    promo = (rng.random(days) < 0.15) | (steps == days - 2)
    y = 100 + steps / 10 + 21 * (steps % 7 > 4) + 50 * promo + rng.normal(0, 1, days)
    return dated(np.where(steps < days - blank, y, np.nan), "D").assign(promo=promo * 1)


def test_an_explanation_finds_each_part_and_adds_up():
    figure = Figure()
    found = renyinp.predict("pretrained", promoted(), **PROMOTED, horizon=7, explain=True, plot=figure)
    np.testing.assert_allclose(found.y_level + found.y_season + found.y_from_promo, found.y_mean)
    np.testing.assert_allclose(found.y_level, 106 + np.arange(203, 210) / 10, atol=1.5)
    np.testing.assert_allclose(found.y_season, [-6] * 5 + [15] * 2, atol=1.5)
    np.testing.assert_allclose(found.y_from_promo, 50 * found.promo, atol=2)
    assert len(figure.axes[0].patches) == 14


def test_a_model_of_related_series_is_explained_too():
    table = lines_table()
    model = renyinp.fit(table, task="id", x="day", y="kg", steps=1, members=1)
    found = renyinp.predict(model, table[:12], horizon=2, explain=True)
    np.testing.assert_allclose(found.kg_level + found.kg_season, found.kg_mean)


def test_a_backtest_has_a_baseline_with_the_inputs_and_judges_promotions_apart():
    found = renyinp.backtest("pretrained", promoted(blank=0), **PROMOTED, horizon=14, by="promo")
    losses = found.scores.set_index("method").quantile_loss
    assert losses["model"] < losses["regression"] < 0.2 * losses["seasonal naive"]
    apart = found.by_group.set_index(["group", "method"])
    own = found.forecasts.query("promo == 1")
    assert apart.rows["promo 1", "model"] == len(own) and apart.bias["promo 1", "seasonal naive"] < -0.15
    assert apart.bias["promo 1", "model"] == pytest.approx(own["mean"].sum() / own.actual.sum() - 1, abs=1e-3)


def test_yes_or_no_is_backtested_beside_its_rates():
    table = dated(np.random.default_rng(0).random(300) < 0.3, "D")
    scores = renyinp.backtest("pretrained", table, **DATED, horizon=20).scores
    assert scores.method.tolist() == ["model", "constant rate", "seasonal rate"] and scores.coverage_90.isna().all()
    assert scores.quantile_loss[0] == pytest.approx(scores.quantile_loss[1], rel=0.1)


def test_saved_forecasts_score_as_a_backtest_of_their_window_does(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = shops(3, 40)
    table.to_csv("sales.csv", index=False)
    table.groupby("shop").head(34).to_csv("then.csv", index=False)
    names = ("--task", "shop", "--x", "date", "--y", "y")
    levels = "0.05,0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9,0.95"
    command("predict", "pretrained", "then.csv", *names, "--horizon", 8, "--quantiles", levels, "--out", "next.xlsx")
    verified = command("verify", "next.xlsx", "sales.csv", *names, "--json")
    tested = command("backtest", "pretrained", "sales.csv", *names, "--horizon", 6, "--windows", 1, "--json")
    assert "left out 6 forecasts" in verified.err
    pd.testing.assert_frame_equal(*(pd.DataFrame(json.loads(each.out)["by_lead"]) for each in (verified, tested)))


def test_verify_takes_the_quantiles_that_there_are_and_says_what_it_lacks():
    table = dated([1, 2, 1, 2, 1, 2, 1, 5.0])
    saved = table[-1:].drop(columns="y").assign(**{"y_mean": 3, "y_q0.05": 2, "y_q0.95": 4})
    model = renyinp.verify(saved, table, **DATED).scores.iloc[0]
    assert model.quantile_loss == pytest.approx(0.05 * 3 + 0.95) and (model.bias, model.coverage_90) == (-0.4, 0)
    for forecasts, rows, message in (
        (saved.drop(columns=["y_q0.05", "y_q0.95"]), table, "as predict writes them"),
        (saved, table[:-1], "no value yet"),
        (pd.concat([saved, saved]), table, "give --task"),
        (saved.assign(predicted_rows=3), table, "are totals"),
    ):
        with pytest.raises(InputError, match=message):
            renyinp.verify(forecasts, rows, **DATED)


def test_a_rota_is_not_taken_for_poisson_counts():
    found = renyinp.predict("pretrained", dated(np.tile([0, 2, 2, 3, 3, 2, 0], 12), "D"), **DATED, horizon=7)
    assert found.y_std.max() < 0.2


@pytest.mark.parametrize(
    ("values", "groups"),
    [
        ([" a", "b", None] * 8, {"kind a", "kind b", "kind blank"}),
        (np.arange(24) / 2, {"kind 0 to 2.5", "kind 3 to 5.5", "kind 6 to 8.5", "kind 9 to 11.5"}),
    ],
)
def test_rows_are_grouped_by_their_words_or_by_quarters_of_their_numbers(values, groups):
    table = dated(np.random.default_rng(0).normal(size=48)).assign(kind=list(values) * 2)
    assert (
        set(renyinp.backtest("pretrained", table, **DATED, horizon=24, windows=1, by="kind").by_group.group) == groups
    )


def test_a_series_that_never_had_a_promotion_takes_its_effect_from_the_others():
    rng = np.random.default_rng(0)
    promo = rng.random((8, 31)) < 0.25
    promo[0] = False
    promo[:, -1] = True
    sales = rng.uniform(50, 500, (8, 1)) * 2.0**promo * rng.lognormal(0, 0.1, promo.shape)
    sales[:, -1] = np.nan
    table = many(sales).assign(promo=promo.ravel() * 1)
    pooled, alone = (
        renyinp.predict("pretrained", rows, task="shop", **PROMOTED, horizon=1).y_mean[0] / np.nanmean(sales[0])
        for rows in (table, table[table.shop < 2])
    )
    assert pooled == pytest.approx(2, rel=0.12) and alone == pytest.approx(1, rel=0.12)


def test_a_shared_effect_is_an_elasticity_that_no_season_or_chance_explains():
    rng = np.random.default_rng(0)
    weekend = np.arange(140) % 7 > 4
    series = []
    for usual_price in np.geomspace(1, 100, 10):
        price = usual_price * rng.uniform(0.7, 1, 140) * np.where(weekend, 0.8, 1)
        y = price**-2 * np.where(weekend, 3, 1) * rng.lognormal(0, 0.1, 140)
        series.append(Amounts(y, np.column_stack([price, rng.normal(size=140)]), season=7))
    elasticity, of_noise = SharedEffects.of(series).weights
    assert elasticity == pytest.approx(-2, abs=0.1) and of_noise == 0


def test_a_sold_out_flag_says_that_demand_was_at_least_the_sales(command, tmp_path):
    table = dated(np.random.default_rng(0).normal(200, 30, 60).round(), "W")
    table = table.assign(y=table.y.clip(upper=190), empty=np.where(table.y > 190, "Yes", ""))
    marked = table.assign(y=np.where(table["empty"] == "Yes", ">=190", table.y.astype(str)))
    flagged = renyinp.predict("pretrained", table, **DATED, horizon=1, sold_out="empty")
    pd.testing.assert_frame_equal(flagged, renyinp.predict("pretrained", marked, **DATED, horizon=1))
    assert flagged.y_mean.item() > 190 > 185 > renyinp.predict("pretrained", table, **DATED, horizon=1).y_mean.item()
    renyinp.fit(table, **DATED, horizon=1, steps=1, sold_out="empty", out=tmp_path / "m")
    assert renyinp.predict(tmp_path / "m", table, horizon=1).y_mean.item() > 190
    table.assign(empty="maybe").to_csv(tmp_path / "t.csv")
    found = command(
        "backtest", "pretrained", tmp_path / "t.csv", "--x", "date", "--y", "y", "--horizon", 2, "--sold-out", "empty"
    )
    assert found.status and "where the stock ran out" in found.err


def test_the_unit_of_an_input_changes_no_forecast():
    rng = np.random.default_rng(0)
    price = rng.uniform(1, 2, (6, 31))
    promo = rng.random(price.shape) < 0.3
    sales = 100 / price**2 * 1.5**promo * rng.lognormal(0, 0.1, price.shape)
    sales[:, -1] = np.nan
    table = many(sales).assign(promo=promo.ravel() * 1)
    columns = {"task": "shop", "x": ["date", "price", "promo"], "y": "y", "horizon": 1}
    usual, tiny = (
        renyinp.predict("pretrained", table.assign(price=price.ravel() * unit), **columns) for unit in (1, 1e-15)
    )
    np.testing.assert_allclose(tiny.y_mean, usual.y_mean, rtol=1e-3)
