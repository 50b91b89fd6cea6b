"""A small forecast of each kind of series, and what `predict --horizon` makes of a table."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from helpers import dated, shops
from PIL import Image

from renyinp import InputError, Notice, backtest, elnino, load, predict

COLUMNS = {"x": "date", "y": "y"}


@pytest.fixture(scope="module")
def model():
    return load("pretrained", device="cpu")


def kinds():
    """By name: the step, the horizon, the expected values, their noise, and the error allowed."""
    year, months, days = np.arange(8760 + 48), np.arange(132), np.arange(400)
    hours = year[:1500]
    return {
        "a year of hours": ("h", 48, 20 + 5 * np.sin(2 * np.pi * year / 24), 0.2, 0.08),
        "a day and a week": ("h", 168, 20 + 5 * np.sin(2 * np.pi * hours / 24) - 6 * (hours % 168 > 119), 0.3, 0.25),
        "a season that grows": ("MS", 12, 100 * 1.015**months * (1 + 0.3 * np.sin(np.pi * months / 6)), 1, 25),
        "growth": ("YS", 3, 10 * 1.2 ** np.arange(27), 0.1, 250),
        "a level shift": ("D", 14, 50.0 + 30 * (days > 370) - 100, 1, 1),
        "a year of days": ("D", 180, 10 * np.sin(2 * np.pi * np.arange(1300) / 365.25), 1, 0.8),
    }


@pytest.mark.parametrize("kind", kinds())
@pytest.mark.parametrize("missing", [0, 0.2])
def test_it_forecasts(model, kind, missing):
    step, horizon, expected, noise, allowed = kinds()[kind]
    rng = np.random.default_rng(0)
    y = expected + rng.normal(0, noise, len(expected))
    past = dated(y[:-horizon], step)
    found = predict(
        model, past[(rng.random(len(past)) >= missing) | (past.index > len(past) - 3)], **COLUMNS, horizon=horizon
    )
    assert found.date.tolist() == dated(y, step).date[-horizon:].tolist()
    assert np.abs(found.y_mean - expected[-horizon:]).mean() < allowed
    assert pd.Series(y[-horizon:]).between(found["y_q0.05"], found["y_q0.95"]).mean() >= 0.65
    assert found.y_std.mean() < 3 * (noise + allowed)


def test_intermittent_counts_are_never_negative_and_mostly_0(model):
    past = dated(np.random.default_rng(0).poisson(0.2, 300), "D")
    found = predict(model, past, **COLUMNS, horizon=14, quantiles=[0.01, 0.5, 0.99], samples=20)
    assert (found[["y_q0.01", "y_q0.5"]] == 0).all(axis=None) and found["y_q0.99"].between(0.8, 3.5).all()
    assert found.y_mean.mean() == pytest.approx(0.2, abs=0.08) and found.filter(like="sample").min(axis=None) == 0


def test_a_cycle_is_found_in_plain_numbers(model):
    x = np.arange(240) / 10
    found = model.predict(x[:200], np.sin(3 * x[:200]) + np.random.default_rng(0).normal(0, 0.05, 200), x[200:])
    assert np.abs(found.mean[:, 0].numpy() - np.sin(3 * x[200:])).mean() < 0.1


def test_a_price_and_a_holiday_come_from_the_blank_rows(model):
    rng = np.random.default_rng(0)
    table = dated(np.zeros(214), "D").assign(
        price=rng.uniform(4, 6, 214), kind=rng.choice(["plain", "feast"], 214, p=[0.8, 0.2])
    )
    expected = 200 - 20 * table.price + 30 * (table.kind == "feast")
    table["y"] = (expected + rng.normal(0, 1, 214))[:200]
    columns = {"x": ["date", "price", "kind"], "y": "y", "horizon": 14}
    found = predict(model, table, **columns)
    assert (
        np.abs(found.y_mean.to_numpy() - expected[200:]).max() < 2
        and found.price.tolist() == table.price[200:].tolist()
    )
    for lacking in (table[:210], table.assign(price=table.price.where(table.index != 205))):
        with pytest.raises(InputError, match="'price' changes over time, so the forecast needs it at each step"):
            predict(model, lacking, **columns)


def test_a_step_can_be_given_and_an_irregular_series_needs_one(model):
    table = dated([3, 1, 4, 1, 5, 9, 2, 6], "ME")
    assert predict(model, table, **COLUMNS, horizon=2, step="2 Months").date.astype(str).tolist() == [
        "2000-10-31",
        "2000-12-31",
    ]
    visits = pd.DataFrame({"t": [0, 1.3, 2, 5.1], "y": [1, 2, 3, 4]})
    assert predict(model, visits, x="t", y="y", horizon=2, step=0.5).t.tolist() == [5.6, 6.1]
    for rows, options, message in (
        (visits, {}, "no regular step in the series; if an absent row means 0"),
        (visits, {"step": "month"}, "must be a number above 0"),
        (pd.DataFrame({"t": [1, 1, 2, 2, 3, 4], "y": range(6)}), {}, "give --task"),
        (visits, {"grid": 5}, "either --grid or --horizon"),
        (visits, {"horizon": 10**6}, "horizon must be from 1 to 10,000"),
    ):
        with pytest.raises(InputError, match=message):
            predict(model, rows, x="t", y="y", **{"horizon": 2} | options)


def test_a_horizon_blank_rows_and_arrays_agree_whatever_the_other_series(model):
    table = shops()
    one = table[table.shop == "s1"]
    ahead = predict(model, table, task="shop", **COLUMNS, horizon=6).query("shop == 's1'")
    with_blanks = pd.concat([one, ahead[["shop", "date"]]], ignore_index=True)
    filled, from_arrays = predict(model, with_blanks, **COLUMNS), model.predict(one.date, one.y, with_blanks.date)
    np.testing.assert_allclose(filled.y_mean[-6:], ahead.y_mean, rtol=1e-4)
    np.testing.assert_allclose(from_arrays.mean[:, 0], filled.y_mean, rtol=1e-3)
    np.testing.assert_allclose(from_arrays.quantile(0.95)[:, 0], filled["y_q0.95"], rtol=1e-4)
    np.testing.assert_allclose(from_arrays.cdf(filled["y_q0.05"].to_numpy()), 0.05, atol=1e-3)


def test_paths_have_the_forecasts_own_quantiles_and_wander_as_the_series_does(model):
    x, y = np.arange(212.0), np.random.default_rng(0).normal(size=200).cumsum()
    paths, predictive = model.sample(x[:200], y, x[200:], 4000), model.predict(x[:200], y, x[200:])
    for level in (0.05, 0.5, 0.9):
        assert (paths < predictive.quantile(level)).double().mean(0).sub(level).abs().max() < 0.03
    # A random walk's steps 6 and 12 have a correlation of the root of a half.
    assert torch.corrcoef(paths[:, [5, 11], 0].T)[0, 1].item() == pytest.approx(0.5**0.5, abs=0.1)


def test_a_very_long_series_keeps_its_latest(model, monkeypatch):
    monkeypatch.setattr("renyinp.applied.inputs.observations.timelines.MAX_HISTORY", 100)
    table = dated(np.random.default_rng(0).normal(size=300), "h")
    with pytest.warns(Notice, match="read only the last"):
        found = predict(model, table, **COLUMNS, horizon=3)
    pd.testing.assert_frame_equal(found, predict(model, table[-100:], **COLUMNS, horizon=3))


def test_short_flat_and_empty_series_are_answered_or_named(model):
    odd = [
        dated([0] * 20).assign(shop="flat"),
        dated([4, 5, 7]).assign(shop="short"),
        dated([np.nan]).assign(shop="new"),
    ]
    with pytest.warns(Notice) as notes:
        found = predict(model, pd.concat([shops(), *odd]), task="shop", **COLUMNS, horizon=2).set_index("shop")
    assert {str(note.message)[:22] for note in notes} > {"left out series 'new':", "don't trust 'y' in ser"}
    assert found.y_mean["flat"].max() < 0.1 and found.y_mean["short"].between(4, 12).all()


def test_workers_give_the_same_forecasts_and_paths(model):
    table = pd.concat([shops(), dated(np.arange(10.0)).assign(shop="young")])
    alone, shared = (predict(model, table, task="shop", **COLUMNS, horizon=3, samples=2, workers=n) for n in (None, 1))
    pd.testing.assert_frame_equal(alone, shared)


def test_the_command_draws_the_chosen_series_and_polars_comes_back(command, model, tmp_path):
    shops().to_csv(tmp_path / "shops.csv", index=False)
    arguments = (
        "predict",
        "pretrained",
        tmp_path / "shops.csv",
        "--task",
        "shop",
        "--x",
        "date",
        "--y",
        "y",
        "--horizon",
        4,
    )
    done = command(*arguments, "--plot", tmp_path / "ahead.png", "--series", "S2")
    expected = predict(model, pl.from_pandas(shops()), task="shop", **COLUMNS, horizon=4)
    np.testing.assert_allclose(pd.read_csv(io.StringIO(done.out)).y_mean, expected["y_mean"].to_numpy())
    assert done.err == "" and Image.open(tmp_path / "ahead.png").height < 500
    assert "unknown series 's9'" in command(*arguments, "--plot", tmp_path / "other.png", "--series", "s9").err


def test_what_could_mislead_a_planner_is_named(model):
    table, flagged = shops(2), dated([*range(30), np.nan]).assign(sale=[0] * 30 + [1])
    for rows, options, message in (
        (table[:66], {"step": "day"}, "is not the amount in the new step"),
        (table[:100], {"task": "shop"}, "'s1' end long before the table's"),
        (table[:66].sample(40, random_state=0), {}, "have no row, and are taken as unknown"),
        (flagged, {"x": ["date", "sale"]}, "'sale' takes values there unlike any in its past"),
    ):
        with pytest.warns(Notice, match=message):
            predict(model, rows, **COLUMNS | options, horizon=1)
    for rows, options, message in (
        (table[:66], {"step": "day", "total": "month"}, "a total adds up a series' own steps"),
        (table[:131], {"task": "shop", "total": ["horizon", "series"]}, "their horizons cover other times"),
    ):
        with pytest.raises(InputError, match=message):
            predict(model, rows, **COLUMNS | options, horizon=1)


def test_a_tide_and_a_cycle_of_years_are_found_with_dates_as_with_numbers(model):
    rng = np.random.default_rng(0)
    for step, period, length, horizon, allowed in (("h", 12.42, 720, 48, 0.08), ("YS", 11, 90, 22, 0.2)):
        expected = 20 + 5 * np.sin(2 * np.pi * np.arange(length + horizon) / period)
        table = dated(expected[:length] + rng.normal(0, 0.2, length), step, start="1900-01-01")
        with_dates, with_numbers = (
            predict(model, rows, **COLUMNS, horizon=horizon).y_mean for rows in (table, table.assign(date=table.index))
        )
        assert np.sqrt(np.mean((with_dates - expected[length:]) ** 2)) < allowed
        np.testing.assert_allclose(with_dates, with_numbers, atol=0.02)


def test_the_level_of_a_series_that_is_far_from_0_changes_little():
    sea = elnino().assign(date=lambda rows: pd.to_datetime(rows[["year", "month"]].assign(day=1)))
    celsius, *others = (
        backtest("pretrained", sea.assign(y=sea.sst + level), **COLUMNS, horizon=12).scores.quantile_loss[0]
        for level in (0, 273.15, 3e9, -3e9)
    )
    assert others == pytest.approx([celsius] * 3, rel=0.03) and others == pytest.approx([others[0]] * 3, rel=1e-3)


def test_a_fall_towards_0_is_named_and_passes_it_if_it_may(command, model, tmp_path):
    table = dated(np.arange(310, 10, -10))
    with pytest.warns(Notice, match="stops at 0"):
        predict(model, shops(1), **COLUMNS, horizon=2, below=0)
    table.to_csv(tmp_path / "balance.csv", index=False)
    flags = ["--x", "date", "--y", "y", "--horizon", 12, "--below", 0]
    for bounds, last in ((":", -100), ("-50:", -50)):
        done = command("predict", "pretrained", tmp_path / "balance.csv", *flags, f"--bounds={bounds}")
        found = pd.read_csv(io.StringIO(done.out)).iloc[-1]
        assert done.err == "" and found.y_p_below_0 > 0.95 and found.y_mean == pytest.approx(last, abs=10)


def test_whole_numbered_times_come_back_whole(command, model, tmp_path):
    table = pd.DataFrame({"week": np.arange(1, 21), "y": np.arange(20.0) % 3})
    assert predict(model, table, x="week", y="y", horizon=2).week.dtype == np.int64
    assert predict(model, pl.from_pandas(table), x="week", y="y", horizon=2)["week"].dtype == pl.Int64
    assert predict(model, table, x="week", y="y", horizon=2, step=0.5).week.tolist() == [20.5, 21]
    table.to_csv(tmp_path / "weeks.csv", index=False)
    done = command("predict", "pretrained", tmp_path / "weeks.csv", "--x", "week", "--y", "y", "--horizon", 1)
    assert done.out.splitlines()[1].startswith("21,")
