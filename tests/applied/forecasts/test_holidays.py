"""Holidays act as days off, on each series' own steps, and a fitted model keeps their calendar."""

import warnings

import holidays
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT

import renyinp
from renyinp import Notice
from renyinp.applied.inputs.observations.holidays import calendar_of

pytestmark = pytest.mark.filterwarnings("ignore::renyinp.Notice")

US = holidays.country_holidays("US")
GERMANY = holidays.country_holidays("DE")


def among(calendar, dates):
    return np.array([date in calendar for date in dates])


def noisy(dates, means, std=1.5):
    return pd.DataFrame(
        {"date": dates, "y": means + np.random.default_rng(0).normal(0, std, len(dates)) * (means != 0)}
    )


def forecast(table, place, horizon, **options):
    return renyinp.predict("pretrained", table, x="date", y="y", horizon=horizon, holidays=place, **options)


def holds(found, truth):
    return ((found["y_q0.05"] <= truth) & (truth <= found["y_q0.95"])).all()


def test_a_holiday_is_a_day_off_and_takes_nothing_from_a_weekend():
    """Christmas has twice halved the workdays beside it. The third time, a Saturday follows it."""
    dates = pd.date_range("2013-07-01", "2015-12-26")
    level = np.linspace(16, 21, len(dates))
    usual = np.where(dates.day_of_week > 4, level / 5, level)
    is_beside = (dates.month == 12) & dates.day.isin([24, 26]) & (dates.day_of_week < 5)
    means = np.where(among(US, dates), level / 10, np.where(is_beside, usual / 2, usual))
    found = forecast(noisy(dates, means, 0.2)[:-3], "US", 3)
    np.testing.assert_allclose(found.y_mean, means[-3:], rtol=0.2)
    assert holds(found, means[-3:])


def test_a_holiday_takes_nothing_from_the_night():
    hours = pd.date_range("2023-09-01", "2023-11-23 23:00", freq="h")
    is_off = (hours.day_of_week > 4) | among(US, hours.date) | (hours.hour < 7) | (hours.hour > 18)
    found = forecast(noisy(hours, np.where(is_off, 20.0, 100))[:-24], "US", 24)
    np.testing.assert_allclose(found.y_mean, 20, rtol=0.25)


def test_a_shop_that_shuts_on_holidays_sells_nothing_on_the_next():
    dates = pd.date_range("2021-01-01", "2023-09-04")
    found = forecast(noisy(dates, 100.0 * ~among(US, dates))[:-2], "US", 2)
    np.testing.assert_allclose(found.y_mean, [100, 0], atol=3)


def test_a_holiday_on_a_new_weekday_has_a_wider_interval():
    """The fourth of July was a Tuesday in 2017 and 2023, and was no Thursday from 2020 until 2024."""
    dates = pd.date_range("2017-01-01", "2024-07-03")
    table = noisy(dates, np.where(dates.day_of_week > 4, 60, 100.0) * np.where(among(US, dates), 0.5, 1))
    known = forecast(table[table.date < "2023-07-04"], "US", 1)
    new = forecast(table[table.date > "2020"], "US", 1)
    assert new.y_std.item() > 1.5 * known.y_std.item() and holds(new, 50) and holds(known, 50)


def test_the_first_holiday_of_a_series_is_unknown():
    found = forecast(noisy(pd.date_range("2023-07-10", "2023-09-01"), np.array(100.0)), "US", 3)
    assert found.y_std[0] < 3 and holds(found[2:], 50)


@pytest.mark.parametrize("on_labour_day", [40, 100])
def test_two_holidays_on_one_day_make_one_day_off(on_labour_day):
    dates = pd.date_range("2004-01-01", "2008-04-30")
    means = np.where((dates.month == 5) & (dates.day == 1), on_labour_day, np.where(among(GERMANY, dates), 40, 100))
    assert forecast(noisy(dates, means), "DE", 1).y_mean.item() == pytest.approx(40, abs=2)


@pytest.mark.parametrize(("last", "expected"), [("2020-04-30", 140), ("2021-04-29", 100)], ids=["Friday", "Saturday"])
def test_the_step_after_a_holiday_is_a_markets_next_trading_day(last, expected):
    dates = pd.bdate_range("2016-01-01", last)
    table = noisy(dates, np.where(among(GERMANY, dates - pd.offsets.BDay()), 140, 100))
    monday = forecast(table[~among(GERMANY, dates)], "DE", 2).iloc[1]
    assert monday.y_mean == pytest.approx(expected, abs=4)


def test_a_weekly_series_keeps_its_weeks_beside_a_daily_one():
    weeks = pd.date_range("2018-01-01", "2024-03-18", freq="7D")
    is_before_easter = np.array([(week + pd.offsets.Easter() - week).days < 7 for week in weeks])
    weekly = noisy(weeks, np.where(is_before_easter, 150, 100)).assign(shop="weekly")
    daily = noisy(pd.date_range("2022-01-01", "2024-03-18"), np.array(100.0)).assign(shop="daily")
    found = forecast(pd.concat([daily, weekly]), "US", 2, task="shop")
    np.testing.assert_allclose(found.y_mean, [100, 100, 150, 100], atol=4)


@pytest.mark.parametrize("step", ["MS", "ME"])
def test_the_lunar_new_year_counts_in_its_own_month(step):
    months = pd.date_range("2010-01-01", "2023-03-31", freq=step)
    is_its_month = months.month == np.where(months.year.isin([2012, 2014, 2017, 2020, 2023]), 1, 2)
    found = forecast(noisy(months, np.where(is_its_month, 70, 100))[:-3], "CN", 3)
    np.testing.assert_allclose(found.y_mean, [70, 100, 100], atol=3)


def test_a_stored_model_does_not_ask_the_installed_package(monkeypatch):
    folder = ROOT / "tests/formats/5/shops"
    calendar_of.cache_clear()
    monkeypatch.delattr(holidays, "country_holidays")
    found = renyinp.predict(folder / "model.safetensors", folder / "new.csv", holidays="de")
    np.testing.assert_allclose(found.sales_mean, pd.read_csv(folder / "newcomer.csv").sales_mean, rtol=1e-3)


def test_a_year_that_the_calendar_lacks_is_noted_and_nothing_else_is():
    table = noisy(pd.date_range("2023-01-01", periods=30), np.array(100.0))
    with warnings.catch_warnings(action="error"):
        forecast(table, "IN", 1)
        forecast(table, "de-augsburg", 1)
    with pytest.warns(Notice, match="holidays of IN are known in full only from"):
        forecast(table.assign(date=table.date + pd.DateOffset(years=70)), "IN", 1)


@pytest.mark.parametrize(
    ("place", "holiday", "in_lieu"), [("TH", "2021-05-01", "2021-05-03"), ("KR", "2021-10-09", "2021-10-11")]
)
def test_a_day_in_lieu_counts_as_its_own_holiday(place, holiday, in_lieu):
    def names_on(date):
        return [name for name, days in calendar_of(place).days.items() if np.datetime64(date).astype(int) in days]

    assert names_on(in_lieu) == names_on(holiday) != []


def test_the_days_between_christmas_and_new_year_are_learned_and_at_first_have_a_wide_interval():
    """The horizon stops short of New Year's Day, which must not matter."""
    dates = pd.date_range("2013-07-01", "2015-12-28")
    workday = np.where((dates.month == 12) & (dates.day > 25), 14, 20)
    table = noisy(dates, np.where(among(US, dates), 3, np.where(dates.day_of_week > 4, 5.0, workday)), 0.2)[:-8]
    learned, first = (forecast(past, "US", 8) for past in (table, table[table.date > "2015-02"]))
    np.testing.assert_allclose(learned.y_mean[[0, 7]], [20, 14], rtol=0.05)
    assert holds(learned[7:], 14) and holds(first[7:], 14) and not holds(first[:1], 14)
