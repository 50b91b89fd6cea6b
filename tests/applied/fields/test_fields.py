"""From a table of stations, or the runs of an experiment, to maps and decisions."""

import warnings

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import scipy.linalg
import scipy.stats
import torch
from helpers import ROOT, weather

import renyinp
from renyinp import InputError, Notice

pytestmark = pytest.mark.filterwarnings("ignore::renyinp.Notice")

COLUMNS = {"task": "day", "space": ["lon", "lat"], "y": "temp"}
FLAGS = ["--task", "day", "--space", "lon", "--space", "lat", "--y", "temp"]
STORED = ROOT / "tests/formats/2/weather/model.safetensors"
"""A fit to `weather(30)`, with no covariate."""


def today(known=12, days=1):
    table = weather(days, seed=1)
    return table.assign(truth=table.temp, temp=table.temp.where(table.index % 30 < known))


def design(runs=30, seed=0):
    rng = np.random.default_rng(seed)
    heat, minutes, stirring = rng.uniform([100, 10, 0], [200, 60, 5], (runs, 3)).T.round(1)
    best = 80 - ((heat - 170) / 15) ** 2 + 0.2 * minutes
    return pd.DataFrame(
        {"heat": heat, "minutes": minutes, "stirring": stirring, "gain_pct": best + rng.normal(0, 0.3, runs)}
    )


def test_the_commands_go_from_stations_to_a_map_that_beats_kriging(command, tmp_path):
    table, model, picture = tmp_path / "t.csv", tmp_path / "m.safetensors", tmp_path / "map.png"
    weather().to_csv(table, index=False)
    fitted = command("fit", table, *FLAGS, "--x", "height", "--steps", 50, "--out", model)
    assert fitted.status == 0 and "temp, at new places, over" in fitted.err and "loses" not in fitted.err
    scores = renyinp.load(model).held_out.set_index(["places", "method"]).crps
    assert scores["stations", "model"] < scores["new places", "model"] < 0.9 * scores["new places", "kriging"]
    before = model.stat().st_mtime_ns
    assert command("fit", table, *FLAGS, "--x", "height", "--steps", 50, "--out", model).status == 0
    assert "--overwrite" in command("fit", table, *FLAGS, "--out", model).err and model.stat().st_mtime_ns == before

    today().to_csv(table, index=False)
    assert "a map needs 'height' at every cell" in command("predict", model, table, "--resolution", 1).err
    pd.DataFrame({"lon": 180, "lat": -10, "height": [0, 900]}).to_csv(tmp_path / "places.csv", index=False)
    mapped = command(
        "predict", model, table, "--like", tmp_path / "places.csv", "--plot", picture, "--out", tmp_path / "o.csv"
    )
    assert mapped.status == 0 and picture.exists()
    assert pd.read_csv(tmp_path / "o.csv").temp_mean.diff()[1] == pytest.approx(-6, abs=1.5)


def test_a_stored_model_predicts_as_it_did_and_its_intervals_hold():
    found = renyinp.predict(STORED, today(days=20)).query("temp != temp")
    assert 0.82 < found.truth.between(found["temp_q0.05"], found["temp_q0.95"]).mean() < 0.98
    assert (found.temp_mean - found.truth).std() < 0.35
    expected = pd.read_csv(STORED.with_name("predictions.csv"))
    pd.testing.assert_frame_equal(renyinp.predict(STORED, today()), expected, rtol=1e-4)


@pytest.mark.parametrize("stations", [30, 12])
def test_a_field_of_training_gets_no_narrower_intervals_than_a_new_one(stations):
    table = weather(8)
    model = renyinp.fit(table, **COLUMNS, steps=20)
    first = table[:30].sort_values(["lon", "lat"])[["lon", "lat", "temp"]].to_numpy()
    places, (process,), (shift,), (scale,) = (
        model.encoder.places(first),
        model.processes,
        model.units.y.shift,
        model.units.y.scale,
    )
    values, some = torch.from_numpy(first[:, 2] - shift) / scale, slice(stations)
    strengths = process.climate.strengths_if_seen(places.select(some), values[some], is_seen=False)
    forgotten = process.forgetting([strengths]).locations(places)
    assert process.climate.strengths_if_seen(places.select(some), values[some] + 0.5 / scale, is_seen=False) is None
    others = table[30:].pivot(index="day", columns=["lon", "lat"], values="temp").sort_index(axis=1).to_numpy()
    np.testing.assert_allclose(forgotten.usual * scale + shift, others.mean(0))
    np.testing.assert_allclose(forgotten.patterns @ forgotten.patterns.T * scale**2, np.cov(others.T), atol=1e-8)
    old, new = (renyinp.predict(model, each, resolution=5).temp_std.mean() for each in (table, weather(8, seed=1)))
    assert old == pytest.approx(new, rel=0.2)


def test_fill_values_are_left_out_of_a_fit_and_a_typo_in_an_experiment_is_found():
    table = weather(2)
    with pytest.warns(Notice, match="left out 1 value far from all others.*'temp' is -999 at"):
        model = renyinp.fit(table.assign(temp=table.temp.mask(table.index == 3, -999)), **COLUMNS, steps=3)
    assert model.held_out.rmse.max() < 10
    runs = design()
    runs.loc[5, "gain_pct"] *= 30
    found = renyinp.anomalies("pretrained", runs, x=["heat", "minutes"], y="gain_pct").rows
    assert found.index[0] == 5 and found.tail_probability.iloc[0] < 1e-10


def test_a_replicated_design_of_few_settings_is_fitted():
    wool, tension = np.repeat([["a", "a", "b", "b"], ["low", "high"] * 2], 4, axis=1)
    breaks = 20 + 10 * (wool == "a") + 5 * (tension == "low") + np.random.default_rng(0).normal(size=16)
    table = pd.DataFrame({"wool": wool, "tension": tension, "breaks": breaks})
    best = renyinp.suggest(renyinp.fit(table, x=["wool", "tension"], y="breaks", steps=60), table, goal="min")
    assert (best.wool[0], best.tension[0]) == ("b", "high")


def test_a_map_crosses_the_date_line_whichever_way_longitudes_are_written():
    table = today()
    found = renyinp.predict(STORED, table, resolution=2, samples=2, above=19)
    assert found.lon.min() == 170 and found.lon.max() == 190 and len(found) == 11 * found.lat.nunique()
    assert ((found.temp_p_above_19 > 0.5) == (found.temp_mean > 19)).mean() > 0.95
    other = renyinp.predict(STORED, table.assign(lon=table.lon % 360)[::-1], resolution=2, above=19)
    pd.testing.assert_frame_equal(other, found[other.columns], atol=1e-6)


def test_sample_maps_are_coherent_and_have_the_stated_spread():
    places = pd.DataFrame({"lon": [180, 180.05, 171], "lat": [-12, -12, -19]})
    found = renyinp.predict(STORED, today(known=1), like=places, samples=400)
    samples = found.filter(like="sample").to_numpy()
    np.testing.assert_allclose(samples.std(1), found.temp_std, rtol=0.2)
    assert np.corrcoef(samples)[0, 1] > max(0.6, np.corrcoef(samples)[0, 2] + 0.2)


def test_with_a_time_yesterday_informs_today():
    dated = weather(24, 16, memory=0.95).assign(
        day=lambda rows: pd.Timestamp("2024-01-01") + pd.to_timedelta(rows.day, "D")
    )
    model = renyinp.fit(dated[:-32], space=["lat", "lon"], x="day", y="temp", steps=40)
    table = dated[-32:].assign(temp=dated.temp.where(dated.day < dated.day.max()))
    informed, alone = (renyinp.predict(model, each)[-16:] for each in (table, table[-16:]))
    assert informed.temp_std.mean() < 0.8 * alone.temp_std.mean()
    assert (informed.temp_mean - dated.temp).abs().mean() < 1.5


def test_fields_are_in_the_order_of_their_numbers_and_several_outputs_keep_their_bounds():
    table = weather(11, 12).assign(day=lambda rows: rows.day.astype(str), rain=lambda rows: (rows.temp - 17).clip(0))
    model = renyinp.fit(table, **COLUMNS | {"y": ["temp", "rain"]}, bounds={"rain": (0, None)}, steps=10)
    found = renyinp.predict(model, table, resolution=5, samples=1, below={"rain": 1})
    assert list(found.day.unique()) == [str(day) for day in range(1, 12)]
    assert found.filter(like="rain").min().min() == 0 and found.rain_p_below_1.corr(found.rain_mean) < -0.5


def test_new_sensors_go_where_there_are_none_and_stay_in_their_mask(tmp_path):
    table = weather(1, seed=1).query("lon > 0")
    chosen = renyinp.suggest(STORED, table, count=3, resolution=1, plot=tmp_path / "next.png")
    assert chosen.lon.min() > 180 and list(chosen["rank"]) == [1, 2, 3] and 0 < chosen.gain.sum() < 1
    assert not chosen.duplicated(["lon", "lat"]).any()
    mask = pd.DataFrame({"lon": [171.0, 172, 173], "lat": -10.0})
    assert set(renyinp.suggest(STORED, table, count=2, mask=mask).lon) < set(mask.lon)


def test_score_and_anomalies_take_fields(command, tmp_path):
    table = weather(6, seed=2)
    scores = renyinp.score(STORED, table, importance=True, plot=tmp_path / "score.png")
    crps = scores.dropna(subset="crps").set_index("method").crps
    assert crps["model"] < 0.6 * crps["kriging"] and scores.increase.max() > 1
    table.loc[40, "temp"] += 5
    found = renyinp.anomalies(STORED, table, plot=tmp_path / "odd.png")
    assert found.rows.index[0] == 40 and found.rows.tail_probability.iloc[1] > 1e-4 and found.series.day[0] == 2
    in_fahrenheit = table.assign(temp=table.temp.where(table.day != 5, 1.8 * table.temp + 32))[60:]
    assert renyinp.anomalies(STORED, in_fahrenheit).series.query("tail_probability < 1e-3").day.tolist() == [5]
    assert "it has no network" in command("evaluate", STORED).err


def test_one_experiment_needs_no_task_and_its_model_keeps_its_rows():
    inputs, later = ["heat", "minutes", "stirring"], design(40, seed=1)
    model = renyinp.fit(design(), x=inputs, y="gain_pct", steps=160)
    found = renyinp.predict(model, later.assign(gain_pct=np.nan))
    assert (found.gain_pct_mean - later.gain_pct).std() < 0.15 * later.gain_pct.std()
    assert later.gain_pct.between(found["gain_pct_q0.05"], found["gain_pct_q0.95"]).mean() >= 0.8
    best = renyinp.suggest(model, design(), goal="max").iloc[0]
    assert 155 < best.heat < 185 and best.minutes > 55
    rises = renyinp.score(model, later, importance=True).set_index("input").increase
    assert rises["heat"] > rises["minutes"] > 10 * abs(rises["stirring"])


def test_pretrained_takes_an_experiment_of_up_to_eight_inputs(tmp_path):
    table = design(34).assign(mixer=["new", "old"] * 17)
    table["truth"] = table.gain_pct + 10 * (table.mixer == "new")
    table["gain_pct"] = table.truth.where(table.index < 30)
    found = renyinp.predict(
        "pretrained", table, x=["heat", "minutes", "mixer"], y="gain_pct", plot=tmp_path / "runs.png"
    )
    assert (found.gain_pct_mean - found.truth)[30:].abs().max() < 2
    wide = pd.DataFrame(np.random.default_rng(0).random((12, 10)), columns=list("abcdefghiy"))
    with pytest.raises(InputError, match="up to 8 inputs"):
        renyinp.predict("pretrained", wide, x=list("abcdefghi"), y="y")


def test_a_single_fields_model_is_not_mixed_with_another_days_values():
    first, second = (day.assign(temp=day.temp + 20 * at) for at, (_, day) in enumerate(weather(2).groupby("day")))
    model = renyinp.fit(first, space=["lon", "lat"], y="temp", steps=20)
    with pytest.warns(Notice, match="taken as another field"):
        assert renyinp.predict(model, second).temp_mean.mean() == pytest.approx(second.temp.mean(), abs=1)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: rows.rename(columns={"lon": "lat", "lat": "lon"}), {}, "are 'lon' and 'lat' swapped"),
        (lambda rows: rows.assign(lon=rows.lon * 1000), {}, "a longitude lies from -360 to 360"),
        (lambda rows: rows.assign(lat=rows.lat.where(rows.index != 3)), {}, "every row needs one"),
        (lambda rows: rows.assign(lat="south"), {}, "must be plain numbers"),
        (lambda rows: rows.assign(temp=np.nan), {}, "'temp' has no valid value"),
        (lambda rows: rows[:5], {}, "5 different places"),
        (lambda rows: rows, {"space": "lon"}, "give --space twice"),
        (lambda rows: rows, {"model": "convnp"}, "--model is not for a fit with --space"),
    ],
)
def test_a_fit_refuses_bad_input_with_its_cause(change, options, message):
    with pytest.raises(InputError, match=message):
        renyinp.fit(change(weather(2)), **COLUMNS | options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resolution": 1e-4}, "from 1 to 10,000,000 cells"),
        ({"resolution": 1e-320}, "from 1 to 10,000,000 cells"),
        ({"resolution": 0}, "a positive number"),
        ({"resolution": 1000}, "wider than the whole region"),
        ({"horizon": 3}, "--horizon is not for fields"),
        ({"out": "map.nc"}, "give --like or --resolution"),
        ({"y": "rain"}, "name no others"),
    ],
)
def test_a_prediction_refuses_bad_options_with_their_cause(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        renyinp.predict(STORED, today(), **options)


def test_coordinates_that_are_swapped_against_training_are_refused():
    table = weather(1).assign(lon=lambda rows: rows.lon % 360 - 150)
    model = renyinp.fit(table, space=["lon", "lat"], y="temp", steps=4)
    with pytest.raises(InputError, match="among them if 'lon' and 'lat' are swapped"):
        renyinp.predict(model, table.rename(columns={"lon": "lat", "lat": "lon"}))
    with pytest.raises(InputError, match="if the sign of 'lon' is changed"):
        renyinp.predict(model, table.assign(lon=-table.lon))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.assign(temp=rows.temp.mask(rows.index == 2, -99)), "left out 1 value.*'temp' is -99 "),
        (lambda rows: rows.assign(temp=rows.temp / 1000), "if that is another unit, convert it"),
        (lambda rows: rows.assign(temp=rows.temp * 1.8 + 32), "other units"),
        (lambda rows: rows.assign(lat=rows.lat + 40), "far outside the region of training"),
        (lambda rows: rows.assign(temp=np.nan), "no value is known in field '1'"),
    ],
)
def test_doubtful_input_gets_a_note(change, message):
    with pytest.warns(Notice, match=message):
        renyinp.predict(STORED, change(today()))


def test_a_saved_model_holds_only_the_mean_and_the_covariance_of_its_fields(tmp_path):
    """Fields that are mixed by a rotation have the same of both, so the file can't tell which it was given."""
    table = weather(8)
    fields = table.temp.to_numpy().reshape(8, 30)
    apart = scipy.linalg.null_space(np.ones((1, 8)))
    rotation = apart @ scipy.stats.ortho_group.rvs(7, random_state=0) @ apart.T + 1 / 8
    climates = []
    for values in (fields, rotation @ fields):
        renyinp.fit(table.assign(temp=values.ravel()), **COLUMNS, steps=1).save(tmp_path / "m.safetensors")
        tensors = safetensors.numpy.load_file(tmp_path / "m.safetensors")
        assert tensors["own_rows"].size == 0
        climates.append({name: np.abs(each) for name, each in tensors.items() if ".climate." in name})
    for name, each in climates[0].items():
        np.testing.assert_allclose(each, climates[1][name], atol=1e-6)


def test_an_old_model_says_that_it_holds_its_fields_until_it_is_saved_again(tmp_path):
    with pytest.warns(Notice, match="its training data can be rebuilt"):
        model = renyinp.load(STORED)
    with warnings.catch_warnings(action="error"):
        model.save(tmp_path / "m.safetensors")
        renyinp.load(tmp_path / "m.safetensors")
    assert "0.climate.strengths" not in safetensors.numpy.load_file(tmp_path / "m.safetensors")


@pytest.mark.parametrize("name", ["experiment/model.safetensors", "regressor.safetensors"])
def test_saving_a_model_that_keeps_its_rows_says_so(name, tmp_path):
    with pytest.warns(Notice, match=r"holds \d+ rows of your table"):
        renyinp.load(ROOT / "tests/formats/2" / name).save(tmp_path / "m.safetensors")
