"""The step on which a series goes on, and where its forecast starts."""

import numpy as np
import pandas as pd
import pytest
from helpers import dated, shops

from renyinp import InputError, Notice, backtest, load, predict

COLUMNS = {"x": "date", "y": "y"}
NAMED = ["250us", "15min", "h", "D", "B", "2B", "3B", "W-WED", "4W", "30D", "MS", "ME", "QS", "QE", "YS", "YE"]
NAMED += ["BME", "BMS", "BQE", "BQS-FEB", "BYE", "SME", "SMS", "SMS-16", "WOM-3FRI", "bh"]
OTHERS = [
    pd.offsets.Easter(),
    pd.offsets.LastWeekOfMonth(weekday=3),
    pd.offsets.FY5253(weekday=5, startingMonth=1),
    pd.offsets.FY5253Quarter(weekday=5, startingMonth=1, qtr_with_extra_week=4),
    pd.offsets.CustomBusinessDay(weekmask="Mon Thu"),
    pd.DateOffset(months=1, day=30),
]


@pytest.fixture(scope="module")
def model():
    return load("pretrained", device="cpu")


def at_times(times, y=None):
    return pd.DataFrame({"date": times, "y": np.arange(len(times)) % 3.0 if y is None else y})


@pytest.mark.parametrize("step", [*NAMED, *OTHERS], ids=str)
@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_each_series_goes_on_by_its_own_step_though_a_row_is_absent(model, step, zone):
    table = dated(np.arange(90.0) % 3, step, start="2020-01-30", zone=zone)
    assert predict(model, table[:70].drop(33), **COLUMNS, horizon=20).date.tolist() == table.date[70:].tolist()


def test_last_business_days_go_on_as_such_though_a_holiday_moved_one(model):
    ends = pd.date_range("2020-01-01", "2023-04-30", freq="BME").to_series().replace("2021-05-31", "2021-05-28")
    for step in (None, "month", "BME"):
        found = predict(model, at_times(ends[:-4]), **COLUMNS, horizon=4, step=step)
        assert found.date.astype(str).tolist() == ["2023-01-31", "2023-02-28", "2023-03-31", "2023-04-28"]


def test_a_season_of_half_months_is_followed(model):
    table = dated(50 + 10 * np.sin(2 * np.pi * np.arange(96) / 24), "SME")
    np.testing.assert_allclose(predict(model, table[:84], **COLUMNS, horizon=12).y_mean, table.y[84:], atol=0.3)


@pytest.mark.parametrize("known", [40, 80])
def test_shifts_keep_their_hours_and_their_pattern_when_the_clocks_change(model, known):
    times = pd.date_range("2024-03-16", periods=100, freq="6h").tz_localize("Europe/Berlin")
    table = at_times(times, 10.0 + times.hour)
    found = predict(model, table[:known], **COLUMNS, horizon=100 - known)
    assert found.date.tolist() == times[known:].tolist()
    np.testing.assert_allclose(found.y_mean, table.y[known:], atol=0.2)
    from_arrays = model.predict(times[:known], table.y[:known], times[known:]).mean[:, 0]
    np.testing.assert_allclose(from_arrays, found.y_mean, rtol=1e-4)


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_a_shop_gets_rows_and_totals_for_its_opening_hours_alone(model, zone):
    hours = pd.date_range("2024-03-04", periods=6 * 168, freq="h")
    closing = np.select([hours.day_of_week < 5, hours.day_of_week == 5], [17, 13], 0)
    times = hours[(hours.hour >= 9) & (hours.hour <= closing)].tz_localize(zone)
    table = at_times(times, times.hour + np.random.default_rng(0).normal(0, 0.1, len(times)))
    found = predict(model, table[:-50], **COLUMNS, horizon=50)
    assert found.date.tolist() == times[-50:].tolist()
    np.testing.assert_allclose(found.y_mean, times[-50:].hour, atol=0.3)
    days = predict(model, table[:-50], **COLUMNS, horizon=50, total="day")
    assert days.complete.all() and days.y_mean.tolist() == pytest.approx([117] * 5 + [55], abs=1.5)
    assert backtest(model, table, **COLUMNS, horizon=9, windows=2).forecasts.date.tolist() == times[-18:].tolist()


def test_a_shop_that_is_shut_on_sundays_gets_no_forecast_for_one_nor_does_its_new_branch(model):
    table = dated(np.arange(70.0) % 7, "D", start="2024-01-01").query("y < 6").assign(shop="old")
    found = predict(model, pd.concat([table, table[-5:].assign(shop="new")]), task="shop", **COLUMNS, horizon=7)
    assert found.date.dt.day_of_week.tolist() == [0, 1, 2, 3, 4, 5, 0] * 2
    assert found.y_mean[7:].tolist() == pytest.approx([0, 1, 2, 3, 4, 5, 0], abs=0.1)


@pytest.mark.filterwarnings("ignore::renyinp.Notice")
@pytest.mark.parametrize(("step", "length"), [("h", 60), ("h", 400), ("D", 30)])
def test_rows_that_are_absent_at_random_close_no_hour(model, step, length):
    table, rng = dated(np.arange(length + 30.0) % 3, step), np.random.default_rng(0)
    series = [table[:length][np.append(rng.random(length - 1) > 0.3, True)].assign(shop=at) for at in range(20)]
    found = predict(model, pd.concat(series), task="shop", **COLUMNS, horizon=30)
    assert found.date.tolist() == table.date[length:].tolist() * 20


@pytest.mark.filterwarnings("ignore::renyinp.Notice")
@pytest.mark.parametrize("missing", [np.nan, -999])
def test_a_series_that_is_mostly_missing_keeps_the_step_of_its_rows(model, missing):
    rng = np.random.default_rng(0)
    values = np.where(rng.random(100) < 0.85, missing, 20 + rng.normal(size=100))
    table = dated([*values, 20, np.nan, np.nan], "D")
    found = predict(model, table[:-2], **COLUMNS, horizon=2)
    assert found.date.tolist() == table.date[-2:].tolist()
    assert found.y_mean.tolist() == pytest.approx([20, 20], abs=1)


def test_paydays_that_weekends_move_are_half_a_month_apart(model):
    due = pd.date_range("2021-01-01", periods=53, freq="SME")
    paid = [pd.offsets.BDay().rollback(date) for date in due[:50]]
    assert predict(model, at_times(paid), **COLUMNS, horizon=3).date.tolist() == due[50:].tolist()


def test_a_grid_keeps_a_step_of_microseconds(model):
    table = dated([1, 2, 3, 2, 1, 2, 3, 2, np.nan], "250us", start="2024-03-09 15:00")
    assert predict(model, table.drop(6), **COLUMNS, grid=9).date.tolist() == table.date.tolist()


def test_an_origin_is_shared_by_series_that_end_apart_and_hides_what_follows(model):
    table = shops(2, 40)
    table.loc[77:, "y"] = np.nan
    with pytest.warns(Notice, match="'s1' end before the table's.*origin="):
        apart = predict(model, table, task="shop", **COLUMNS, horizon=6).query("shop == 's1'")
    shared = predict(model, table, task="shop", **COLUMNS, horizon=3, origin="30 April 2003")
    assert shared.date.astype(str).tolist() == ["2003-05-01", "2003-06-01", "2003-07-01"] * 2
    np.testing.assert_allclose(shared.y_mean[3:], apart.y_mean[3:], rtol=1e-4)
    total = predict(model, table, task="shop", **COLUMNS, horizon=3, origin="2003-04", total=["horizon", "series"])
    assert total.y_mean[0] == pytest.approx(shared.y_mean.sum(), rel=0.01)

    earlier = predict(model, table, task="shop", **COLUMNS, horizon=3, origin=pd.Timestamp("2002-06-01"))
    pd.testing.assert_frame_equal(
        earlier, predict(model, table.query("date <= '2002-06'"), task="shop", **COLUMNS, horizon=3)
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"origin": "soon"}, "the origin must be a date"),
        ({"origin": "1990-01-01"}, "no known value to forecast from"),
        ({"origin": "2003-01-01", "horizon": None}, "need --horizon"),
        ({"step": "year", "horizon": 10_000}, "would pass the year"),
        ({"step": "fortnight"}, "the step must be one of"),
    ],
)
@pytest.mark.filterwarnings("ignore::renyinp.Notice")
def test_a_bad_origin_or_step_is_refused(model, options, message):
    with pytest.raises(InputError, match=message):
        predict(model, shops(1), **COLUMNS, **{"horizon": 2} | options)


@pytest.mark.filterwarnings("ignore::renyinp.Notice")
@pytest.mark.parametrize("outage", [range(150, 156), range(144, 192)], ids=str)
def test_one_outage_closes_no_hour_and_no_day(model, outage):
    table = dated(np.arange(480.0) % 3, "h", start="2024-03-06")
    assert predict(model, table[:312].drop(outage), **COLUMNS, horizon=168).date.tolist() == table.date[312:].tolist()
