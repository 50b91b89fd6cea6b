"""What one expert had learned, and all have now: warps, floors, kinds, inputs, totals and horizons."""

import re

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import xarray as xr
from helpers import ROOT, dated, lines_table, narrow, shops, weather
from matplotlib.figure import Figure

import renyinp
from renyinp import InputError, Notice
from renyinp.applied.forecasts.filters.both_ways import Interpolation
from renyinp.applied.forecasts.filters.forecasts import Question
from renyinp.applied.forecasts.filters.histories import History
from renyinp.applied.jobs.expert import Draws

pytestmark = pytest.mark.filterwarnings("ignore::renyinp.Notice")

DATED = {"x": "date", "y": "y"}
SPACE = {"space": ["east", "north"], "y": "y"}
STORED = ROOT / "tests/formats/2/weather/model.safetensors"


def hidden_field(count=260, seed=0):
    """Metres from a far origin, and a smooth latent value of about a standard normal's size."""
    rng = np.random.default_rng(seed)
    east, north = rng.uniform(0, 6, (2, count))
    latent = 1.4 * np.sin(east) * np.cos(north) + 0.3 * (east - 3) + rng.normal(0, 0.25, count)
    return pd.DataFrame({"east": 178_000 + 500 * east, "north": 330_000 + 500 * north, "latent": latent})


def predicted(table, known=110, **options):
    model = renyinp.fit(table[:known], **SPACE, steps=80, **options)
    return renyinp.predict(model, table[known:].assign(truth=table.y, y=np.nan), below=0.4 if "load" in table else None)


def test_a_skewed_field_is_warped_and_stays_positive():
    found = predicted(hidden_field().assign(y=lambda rows: np.exp(1.3 * rows.latent)))
    widths = found["y_q0.95"] - found["y_q0.05"]
    assert found["y_q0.05"].min() > 0 and widths.corr(found.y_mean) > 0.9
    assert found.truth.between(found["y_q0.05"], found["y_q0.95"]).mean() == pytest.approx(0.9, abs=0.08)


def test_a_map_of_rain_has_dry_places_and_no_negative_mean():
    found = predicted(hidden_field().assign(y=lambda rows: 5 * rows.latent.clip(0)))
    assert found.y_mean.min() >= 0 and found["y_q0.95"][found.latent < -1].median() == 0


def test_a_field_reads_a_limit_as_a_limit():
    load = np.exp(hidden_field().latent).round(3)
    found = predicted(hidden_field().assign(load=load, y=load.astype(str).where(load > 0.4, "<0.4")))
    assert (found["y_p_below_0.4"] - (found.load < 0.4)).pow(2).mean() < 0.09
    assert found["y_q0.95"][found.latent < -1.5].median() < 0.5


def test_a_field_of_yes_and_no_gives_calibrated_chances():
    table = hidden_field()
    found = predicted(table.assign(y=np.where(table.latent > 0.5, "yes", "no")))
    is_yes = found.truth == "yes"
    assert (found.y_mean - is_yes).pow(2).mean() < 0.5 * is_yes.var() and found.y_mean.mean() == pytest.approx(
        is_yes.mean(), abs=0.08
    )


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.8])
def test_pretrained_forecasts_the_rate_of_yes(rate):
    table = shops(12, 60).assign(y=np.where(np.random.default_rng(0).random(720) < rate, "yes", "no"))
    assert renyinp.predict("pretrained", table, task="shop", **DATED, horizon=3).y_mean.mean() == pytest.approx(
        rate, abs=0.06
    )


def test_pretrained_and_a_tuned_forecaster_follow_a_weekly_yes():
    table = dated(np.arange(140) % 7 > 4, "D").assign(y=lambda rows: rows.y.map({0: "shut", 1: "open"}))
    kinds = {"y": "binary:shut,open"}
    tuned = renyinp.fit(table, **DATED, kinds=kinds, horizon=7, steps=5)
    for found in (
        renyinp.predict("pretrained", table, **DATED, kinds=kinds, horizon=7),
        renyinp.predict(tuned, table, horizon=7),
    ):
        assert found.y_mean[:5].max() < 0.15 and found.y_mean[5:].min() > 0.6


def test_pretrained_puts_about_the_right_share_below_a_limit():
    values = np.random.default_rng(0).normal(10, 2, 200).round(2)
    table = dated(values).assign(y=np.where(values < 9, "<9", values.astype(str)))
    found = renyinp.predict("pretrained", table, **DATED, horizon=1, below=9, crossed=False)
    assert found.y_p_below_9.item() == pytest.approx(scipy.stats.norm.cdf(9, 10, 2), abs=0.1)


def test_three_weeks_of_sales_are_never_negative_unless_they_may_be():
    table = dated([1000, 90_000, 40_000], "W")
    assert renyinp.predict("pretrained", table, **DATED, horizon=2, samples=20).filter(like="y_").min(axis=None) == 0
    assert renyinp.predict("pretrained", table, **DATED, horizon=2, bounds=(None, None))["y_q0.05"].max() < 0


def test_a_promotion_counts_in_a_gap_and_is_no_anomaly():
    rng = np.random.default_rng(0)
    promo = rng.random(150) < 0.1
    table = dated((100 + rng.normal(0, 3, 150)) * (1 + promo), "D").assign(promo=promo * 1)
    names = {"x": ["date", "promo"], "y": "y"}
    gap = np.flatnonzero(promo)[3]
    filled = renyinp.predict("pretrained", table.assign(y=table.y.mask(table.index == gap)), **names)
    assert filled.y_mean[gap] == pytest.approx(200, abs=8)
    ranked = renyinp.anomalies("pretrained", table.assign(y=table.y.mask(table.index == gap, 100)), **names).rows
    assert ranked.index[0] == gap and ranked.tail_probability.iloc[1] > 1e-3


def test_a_gap_in_a_random_walk_is_a_brownian_bridge():
    y = np.random.default_rng(0).normal(size=600).cumsum()
    y[301:308] = np.nan
    found = Interpolation([Question(History(y, may_be_negative=True), np.arange(301, 308) - 599)])
    along = np.arange(1, 8) / 8
    np.testing.assert_allclose(found.mixture.mean, y[300] + along * (y[308] - y[300]), atol=0.3)
    np.testing.assert_allclose(found.mixture.std, np.sqrt(8 * along * (1 - along)), rtol=0.2)
    assert np.corrcoef(found.paths(Draws(2000))[:, 2:4].T)[0, 1] == pytest.approx((3 * 4 / (4 * 5)) ** 0.5, abs=0.12)


def test_the_filters_fill_a_long_series_gaps_with_honest_intervals():
    steps = np.arange(1500)
    truth = (
        50
        + 10 * np.sin(2 * np.pi * steps / 7)
        + np.random.default_rng(0).normal(0, [1, 0.2], (1500, 2)).cumsum(0)[:, 1]
    )
    truth += np.random.default_rng(1).normal(size=1500)
    found = renyinp.predict("pretrained", dated(np.where(steps % 5 == 2, np.nan, truth), "D"), **DATED)[2::5]
    assert (found.y_mean - truth[2::5]).std() < 1.2
    assert ((found["y_q0.05"] < truth[2::5]) & (truth[2::5] < found["y_q0.95"])).mean() == pytest.approx(0.9, abs=0.06)


def test_the_area_the_mean_and_the_peak_of_known_rows_are_exact():
    table = pd.DataFrame({"id": list("aaabb"), "hour": [0, 1, 3, 0, 2], "y": [0.0, 4, 2, 1, 3]})
    expected = {"area": [8, 4], "mean": [2, 2], "peak": [4, 3], "sum": [6, 4]}
    for measure, values in expected.items():
        found = renyinp.predict("pretrained", table, task="id", x="hour", y="y", total=measure, above=3.5)
        assert found.id.tolist() == ["a", "b"] and found.y_mean.tolist() == pytest.approx(values)
        assert found["y_p_above_3.5"].tolist() == [float(value > 3.5) for value in values]


def test_a_peak_without_noise_is_lower_and_nearer_to_the_truth():
    hours = np.arange(300)
    table = pd.DataFrame(
        {"hour": hours, "y": 10 + 3 * np.sin(hours / 8) + np.random.default_rng(1).normal(0, 0.7, 300)}
    )
    options = {"x": "hour", "y": "y", "total": "peak"}
    noisy, smooth = (
        renyinp.predict("pretrained", table, **options, noise=noise).y_mean.item() for noise in (True, False)
    )
    assert smooth == pytest.approx(13, abs=0.6) and noisy > smooth + 0.3


def test_a_regions_mean_and_area_follow_from_its_map(monkeypatch):
    table = weather(2, seed=1)
    cells = renyinp.predict(STORED, table, resolution=1).query("day == 1")
    weights = np.cos(np.radians(cells.lat))
    found = renyinp.predict(STORED, table, resolution=1, total="mean", above=0, noise=False, plot=Figure())
    assert found.day.tolist() == [1, 2] and found.temp_p_above_0.tolist() == [1, 1]
    assert found.temp_mean[0] == pytest.approx(np.average(cells.temp_mean, weights=weights), abs=0.05)
    assert 0 < found.temp_std[0] < 0.5 * cells.temp_std.mean()
    monkeypatch.setattr("renyinp.applied.with_data.maps.MOST_CELLS_A_TOTAL", 100)
    area = renyinp.predict(STORED, table, resolution=1, total="area").temp_mean[0]
    assert area == pytest.approx((cells.temp_mean * weights).sum() * 111.19**2, rel=0.02)


def test_regions_have_a_total_each_and_scattered_places_no_area():
    places = pd.DataFrame({"lon": [172, 173, 185], "lat": -10, "zone": ["west", "west", "east"]})
    cells = renyinp.predict(STORED, weather(1, seed=1), like=places).groupby("zone").temp_mean.sum()
    found = renyinp.predict(STORED, weather(1, seed=1), like=places, by="zone").set_index("zone")
    np.testing.assert_allclose(found.temp_mean, cells, rtol=0.02)
    with pytest.raises(InputError, match="--total area is not for scattered places"):
        renyinp.predict(STORED, weather(1), like=places, total="area")


@pytest.fixture(scope="module")
def months():
    table = weather(48, 8)
    table["temp"] += 15 * np.sin(np.pi * table.day / 6)
    table["day"] = pd.date_range("2001-01-01", periods=48, freq="MS")[table.day - 1]
    return renyinp.fit(table, time="day", space=["lon", "lat"], y="temp", steps=60), table


def test_fields_have_a_horizon_at_their_stations_and_as_maps(months):
    model, table = months
    ahead = renyinp.predict(model, table, horizon=2)
    assert sorted(set(ahead.day.astype(str))) == ["2005-01-01", "2005-02-01"] and len(ahead) == 16
    blank = renyinp.predict(model, pd.concat([table, ahead[["lon", "lat", "day"]]]))[-16:]
    np.testing.assert_allclose(blank.temp_mean, ahead.temp_mean)
    mapped = renyinp.predict(model, table, horizon=2, like=table[:8][["lon", "lat"]], plot=Figure())
    both = mapped.merge(ahead, on=["lon", "lat", "day"], validate="1:1")
    assert len(both) == 16 and both.temp_mean_x.tolist() == pytest.approx(both.temp_mean_y.tolist())


def test_a_grids_next_fields_keep_its_calendar():
    times = xr.date_range("2001-01-01", periods=8, freq="MS", calendar="360_day", use_cftime=True)
    sea = xr.DataArray(
        np.random.default_rng(0).normal(size=(8, 3, 3)), {"time": times, "lat": [0, 1, 2], "lon": [5, 6, 7]}, name="sst"
    )
    found = renyinp.predict(renyinp.fit(sea, time="time", steps=3), sea, horizon=1)
    assert (
        str(found.time.item()) == "2001-09-01 00:00:00"
        and found.time.dt.calendar == "360_day"
        and found.notnull().all()
    )


def test_a_backtest_of_fields_refits_and_follows_their_season(months, command, tmp_path):
    model, table = months
    model.save(tmp_path / "m.safetensors")
    table.to_csv(tmp_path / "t.csv", index=False)
    _, out, err = command(
        "backtest", tmp_path / "m.safetensors", tmp_path / "t.csv", "--horizon", 3, "--plot", tmp_path / "b.png"
    )
    losses = {name: float(loss) for name, loss in re.findall(r"^  (\D+?) +([\d.]+) .*%$", out, re.MULTILINE)}
    assert losses["model"] < 1.3 * losses["seasonal mean"] and losses["model"] < 0.4 * losses["persistence"]
    assert "fitted again to the rows before them" in err


def test_a_stopped_fit_of_fields_resumes_to_the_same_model(tmp_path, monkeypatch):
    options = {
        "table": weather(6, 10),
        "task": "day",
        "space": ["lon", "lat"],
        "y": "temp",
        "steps": 12,
        "device": "cpu",
    }
    renyinp.fit(**options, out=tmp_path / "whole")

    def stop(progress):
        if progress.step == 7:
            raise KeyboardInterrupt

    monkeypatch.setattr("renyinp.applied.fields.fit.kernels.CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        renyinp.fit(**options, out=tmp_path / "stopped", on_progress=stop)
    heard = []
    renyinp.fit(**options, out=tmp_path / "stopped", on_progress=heard.append)
    assert [each.step for each in heard] == list(range(7, 13))
    assert (tmp_path / "stopped").read_bytes() == (tmp_path / "whole").read_bytes() and len(
        list(tmp_path.iterdir())
    ) == 2


def test_a_users_figure_is_drawn_on_with_titles_in_words_and_ticks_apart():
    table = hidden_field(40).assign(y=lambda rows: rows.latent, north=lambda rows: 3 * rows.north)
    model = renyinp.fit(table, **SPACE, steps=4)
    figure = Figure(figsize=(12, 5))
    renyinp.predict(model, table, resolution=300, above=3.5, plot=figure)
    figure.draw_without_rendering()
    maps = [axes for axes in figure.axes if axes.get_title()]
    assert [axes.get_title() for axes in maps] == ["y\nmean", "y\nstandard deviation", "y\nchance of being above 3.5"]
    boxes = [each.get_window_extent() for each in maps[0].get_xticklabels()]
    assert figure.get_figwidth() == 12 and not any(map(lambda left, right: left.overlaps(right), boxes, boxes[1:]))


def test_a_field_that_may_turn_negative_says_how_to_allow_it():
    table = hidden_field(40).assign(y=lambda rows: rows.latent - rows.latent.min() + 0.01)
    with pytest.warns(Notice, match="has never been negative, so it stops at 0"):
        model = renyinp.fit(table, **SPACE, steps=4)
    assert renyinp.predict(model, table, quantiles=1e-4, bounds=(None, None))["y_q0.0001"].min() < 0


def test_the_paths_of_a_noisy_series_keep_to_its_intervals():
    model = renyinp.fit(lines_table(), task="id", x="day", y="kg", model=narrow("gpnp"), members=1, steps=2)
    rows = lines_table(1, 12, seed=1).assign(day=lambda rows: rows.day / 2)
    rows["kg"] = (rows.kg + 4 * (-1) ** (rows.index // 3)).where(rows.index % 3 == 0)
    found = renyinp.predict(model, rows, samples=100)
    assert (found.filter(like="sample").std(axis=1) / found.kg_std).between(0.6, 1.3).all()


def test_an_amount_that_errs_by_factors_is_as_improbable_at_a_tenth_as_at_ten_times():
    sales = 1000 * np.exp(np.random.default_rng(0).normal(0, 0.4, 300))
    sales[[100, 200]] = 100, 10_000
    ranked = renyinp.anomalies("pretrained", dated(sales, "D"), **DATED, keep_outliers=True).rows
    assert set(ranked.index[:2]) == {100, 200} and ranked.tail_probability.iloc[2] > 1e-3


def test_a_picture_of_filled_gaps_shows_their_promotions():
    promo = np.arange(80) % 9 == 4
    table = dated((100 + np.random.default_rng(0).normal(0, 3, 80)) * (1 + promo), "D").assign(promo=promo * 1)
    figure = Figure()
    found = renyinp.predict("pretrained", table.assign(y=table.y.drop(40)), x=["date", "promo"], y="y", plot=figure)
    np.testing.assert_allclose(figure.axes[0].lines[0].get_ydata(), found.y_mean)


def test_a_total_says_when_it_is_not_over_what_was_meant():
    along_a_river = hidden_field(60).assign(y=lambda rows: rows.latent, north=lambda rows: rows.east + rows.north / 10)
    model = renyinp.fit(along_a_river, **SPACE, steps=4)
    with pytest.warns(Notice, match="of which lies far from every station"):
        renyinp.predict(model, along_a_river, resolution=500, total="mean")
    with pytest.warns(Notice, match="only of the rows that were measured"):
        renyinp.predict("pretrained", dated([1, 3, 2]), **DATED, total="area")
