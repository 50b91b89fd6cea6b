"""One rule for codes and typos, in forecasts, tables and fields."""

import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, dated, shops, weather

import renyinp
from renyinp import Notice
from renyinp.applied.inputs.outliers import Circumstances, typos_in

COLUMNS = {"x": "date", "y": "y"}


@pytest.fixture(scope="module")
def model():
    return renyinp.load("pretrained", device="cpu")


def steady(length=100, level=20.0, noise=1.0):
    return level + np.random.default_rng(0).normal(0, noise, length)


def with_values(y, rows, values):
    changed = np.array(y, float)
    changed[rows] = values
    return changed


def left_out(y, inputs=None):
    places = np.arange(len(y), dtype=float)[:, None]
    circumstances = Circumstances(np.zeros(len(y), int), places, inputs and (lambda rows: inputs[0][rows, None]), (7,))
    return np.flatnonzero(typos_in(y, circumstances, by_series=True)).tolist()


@pytest.mark.parametrize("code", [-999, -9999.9, 999, 65535, 1e20, 888, -1])
@pytest.mark.parametrize("rows", [[96, 97], [10, 50, 90], range(30, 100), range(0, 100, 3)], ids=str)
def test_a_repeated_code_is_missing_however_often_it_comes(code, rows):
    for y in (steady(), steady().round()):
        assert left_out(with_values(y, rows, code)) == list(rows)


def test_what_its_neighbours_its_season_or_its_inputs_bear_out_is_real():
    flags = np.isin(np.arange(100), [13, 60])
    assert left_out(with_values(steady(), [40, 41], [200, 230])) == []
    assert left_out(with_values(steady(), [98, 99], 0)) == []
    assert left_out(with_values(steady(), range(3, 100, 7), 500)) == []
    for peaks in ([200, 200], [200, 260]):
        assert left_out(with_values(steady(), flags, peaks)) == [13, 60]
        assert left_out(with_values(steady(), flags, peaks), [flags * 1.0]) == []
        assert left_out(with_values(steady(), flags, peaks), [np.roll(flags, 5) * 1.0]) == [13, 60]


def test_data_that_are_wild_by_nature_lose_nothing():
    rng = np.random.default_rng(0)
    for _ in range(20):
        assert left_out(rng.lognormal(0, 1.5, 200)) == []
        assert left_out(rng.poisson(0.3, 200) * rng.choice([1, 1, 1, 24.0], 200)) == []
        assert left_out(rng.normal(900, 80, 200).round()) == []
    assert left_out(np.repeat([0.25, 0.5, 0.6, 0.7, 0.75, 1, 1.25, 20], 10)) == []


@pytest.mark.parametrize("rows", [[96, 97], [10, 50, 90], [98, 99]], ids=str)
def test_codes_are_named_and_change_neither_a_forecast_nor_its_dates(model, rows):
    table = dated(with_values(steady(), rows, -999), "D")
    with pytest.warns(Notice, match=f"left out {len(rows)} values.* in row {rows[0]}, -999 in .*{rows[-1]}; keep_"):
        found = renyinp.predict(model, table, **COLUMNS, horizon=7)
    assert found.date[0] == pd.Timestamp("2000-04-10")
    assert found.y_mean.between(19.5, 20.5).all() and found.y_std.between(0.8, 1.4).all()
    assert renyinp.predict(model, table, **COLUMNS, horizon=7, keep_outliers=True).y_std.min() > 10


@pytest.mark.parametrize(("row", "value"), [(64, 1000), (65, -9999), (20, 1e4)])
def test_a_lone_typo_is_named_and_does_little_harm(model, row, value):
    table = shops(1)
    clean = renyinp.predict(model, table, **COLUMNS, horizon=12)
    with pytest.warns(Notice, match=f"left out 1 value far from all others.* in row {row}"):
        found = renyinp.predict(model, table.assign(y=with_values(table.y, row, value)), **COLUMNS, horizon=12)
    assert (found.y_mean - clean.y_mean).abs().max() < 5 and (found.y_std / clean.y_std).max() < 1.6


@pytest.mark.parametrize("peaks", [[500, 500], [490, 520]], ids=str)
@pytest.mark.parametrize("has_dates", [True, False])
def test_two_decembers_are_a_peak(model, peaks, has_dates):
    table = dated(with_values(steady(24, 100, 5), [11, 23], peaks))
    with warnings.catch_warnings(action="error"):
        found = renyinp.predict(model, table if has_dates else table.assign(date=table.index), **COLUMNS, horizon=12)
    assert found.y_mean[11] > 400 and found.y_mean[:11].max() < 140


def test_a_peak_that_other_shops_share_is_real(model):
    table = shops(3, 18)
    with warnings.catch_warnings(action="error"):
        renyinp.predict(
            model, table.assign(y=table.y.mask(table.date == "2000-11", 9 * table.y)), task="shop", **COLUMNS, horizon=1
        )


@pytest.mark.filterwarnings("ignore::renyinp.Notice")
def test_a_code_reaches_no_gap_total_crossing_backtest_or_array(model):
    coded = dated(with_values(steady(40), [20, 36], -999), "D")
    blank = coded.assign(y=coded.y.where(coded.y > 0))
    for options in ({"below": 0}, {"horizon": 20, "total": "month"}):
        found, expected = (renyinp.predict(model, each, **COLUMNS, **options) for each in (coded, blank))
        pd.testing.assert_frame_equal(found.filter(like="y_"), expected.filter(like="y_"))
    assert renyinp.predict(model, coded, **COLUMNS).y.equals(coded.y)
    pd.testing.assert_frame_equal(
        *(renyinp.backtest(model, each, **COLUMNS, horizon=3).scores for each in (coded, blank))
    )
    assert model.predict([1, 2, 3], [20, -999, 21], [2]).mean.item() == pytest.approx(20.5, abs=1)
    assert set(renyinp.anomalies(model, coded, **COLUMNS).rows.query("tail_probability < 1e-3").index) == {20, 36}


def test_a_code_in_an_input_is_missing_too(model):
    heat = steady(105, 15, 5)
    table = dated([*(100 + 3 * heat[:100]), *[np.nan] * 5], "D").assign(heat=with_values(heat, [30, 70], -999))
    with pytest.warns(Notice, match="'heat' has -999 in 2 rows"):
        found = renyinp.predict(model, table, x=["date", "heat"], y="y", horizon=5)
    np.testing.assert_allclose(found.y_mean, 100 + 3 * heat[100:], atol=2)


@pytest.mark.filterwarnings("ignore::renyinp.Notice")
def test_a_fitted_table_model_ignores_a_code_among_its_known_values():
    folder = ROOT / "tests/formats/2/every_kind"
    table = pd.read_csv(folder / "new.csv")
    found, expected = (
        renyinp.predict(folder / "model.safetensors", table.assign(kg=with_values(table.kg, 1, value))).kg_mean
        for value in (-999, np.nan)
    )
    np.testing.assert_allclose(found, expected)


@pytest.mark.filterwarnings("ignore::renyinp.Notice")
def test_codes_in_the_training_of_fields_or_at_a_station_change_no_map():
    table, today = weather(8), weather(1, 15, seed=1)
    is_coded = np.random.default_rng(0).random(len(table)) < 0.02
    maps = []
    for value in (-999, np.nan):
        model = renyinp.fit(
            table.assign(temp=table.temp.mask(is_coded, value)), task="day", space=["lon", "lat"], y="temp", steps=5
        )
        maps.append(renyinp.predict(model, today.assign(temp=with_values(today.temp, 4, value)), resolution=3))
    pd.testing.assert_frame_equal(*maps)
    with pytest.warns(Notice, match=r"left out 1 value .* in series '1': 'temp' is 170 at \(.*\)"):
        renyinp.predict(model, today[:5].assign(temp=with_values(today.temp[:5], 4, 170)))


@pytest.mark.filterwarnings("ignore::renyinp.Notice")
@pytest.mark.parametrize("peaks", [[500, 700, 900], [700, 900]], ids=str)
def test_neighbours_that_are_all_high_are_a_hot_spot(peaks):
    places = np.random.default_rng(0).uniform(0, 100, (80, 2))
    places[:3] = [[50, 50], [52, 50], [51, 52]]
    soil = pd.DataFrame(places, columns=["east", "north"]).assign(
        lead=with_values(steady(80, 20, 3), range(len(peaks)), peaks)
    )
    model = renyinp.fit(soil, space=["east", "north"], y="lead")
    spot, far = renyinp.predict(
        model, soil, like=pd.DataFrame({"east": [51, 5], "north": [50, 5]}), above=400
    ).itertuples()
    assert spot.lead_mean > 400 and spot.lead_p_above_400 > 0.5 and far.lead_p_above_400 < 0.05


def test_a_station_that_is_always_high_is_real():
    values = with_values(steady(600), range(7, 600, 100), [500, 510, 495, 505, 490, 515])
    stations = np.tile(np.random.default_rng(0).random((100, 2)), (6, 1))
    assert not typos_in(values, Circumstances(np.arange(600) // 100, stations), by_series=False).any()


def test_a_typo_is_found_among_amounts_that_come_near_0():
    wind = np.random.default_rng(0).weibull(2, 2000) * 11
    assert left_out(with_values(wind, 1998, 500)) == [1998]
    assert left_out(with_values(wind, [5, 90, 700], [-9, -1, -9])) == [5, 90, 700]
    assert left_out(with_values(wind.round(), [5, 90], -1)) == []


def test_zeros_far_from_all_else_are_a_fill_value_on_a_map():
    places, kelvin = np.random.default_rng(0).random((100, 2)), with_values(steady(100, 280, 5), range(60), 0)
    assert typos_in(kelvin, Circumstances(np.zeros(100, int), places, may_stop=False), by_series=False).sum() == 60
