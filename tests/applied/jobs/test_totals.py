"""Totals over periods and over series."""

import numpy as np
import pandas as pd
import pytest
from helpers import dated, shops

from renyinp import InputError, Notice, load, predict

COLUMNS = {"task": "shop", "x": "date", "y": "y"}


@pytest.fixture(scope="module")
def model():
    return load("pretrained", device="cpu")


def test_a_years_total_is_its_known_months_plus_the_paths_of_the_rest(model, tmp_path):
    table = shops()
    rows = predict(model, table, **COLUMNS, horizon=18, samples=1000)
    found = predict(model, table, **COLUMNS, horizon=18, total="Year", samples=2, plot=tmp_path / "totals.png")
    paths = rows.filter(like="sample").groupby([rows.shop, rows.date.dt.year]).sum()
    known = table.groupby([table.shop, table.date.dt.year]).y.sum().reindex(paths.index, fill_value=0)
    assert found.date.astype(str).tolist() == ["2005-01-01", "2006-01-01"] * 4 and found.complete.all()
    assert (found.known_rows.tolist(), found.predicted_rows.tolist()) == ([6, 0] * 4, [6, 12] * 4)
    np.testing.assert_allclose(found["y_q0.95"], known + paths.quantile(0.95, axis=1), rtol=1e-6)
    np.testing.assert_allclose(found.y_sample2, known + paths.y_sample2, rtol=1e-6)


def test_a_blank_in_the_past_is_filled_and_an_absent_row_or_a_cut_period_is_marked(model):
    table = shops(1)
    whole = predict(model, table, **COLUMNS, horizon=6, total="year")
    blank = predict(model, table.assign(y=table.y.where(table.index != 62)), **COLUMNS, horizon=6, total="year")
    assert blank.complete[0] and blank.predicted_rows[0] == 7 and abs(blank.y_mean[0] - whole.y_mean[0]) < 25
    for rows, horizon in ((table.drop(62), 6), (table, 5)):
        with pytest.warns(Notice, match="'complete' is False for 1 of 1 total"):
            assert not predict(model, rows, **COLUMNS, horizon=horizon, total="year").complete[0]


@pytest.mark.parametrize("shared", [0.0, 0.8])
def test_a_total_over_series_is_as_uncertain_as_their_errors_are_together(model, shared):
    table = shops(20, 120, shared)
    rows, total = (predict(model, table, **COLUMNS, horizon=1, total=over) for over in ((), "series"))
    assert total.y_std[0] / rows.y_std.mean() == pytest.approx((20 + 20 * 19 * shared) ** 0.5, rel=0.25)
    assert total.y_mean[0] == pytest.approx(rows.y_mean.sum(), rel=0.005)


def test_groups_count_a_series_that_is_known_further_as_known(model):
    table = shops().assign(region=lambda rows: np.where(rows.shop < "s2", "north", "south")).drop(65)
    with pytest.warns(Notice, match="False for 1 of 5"):
        found = predict(model, table, **COLUMNS, horizon=2, by="region")
    assert found.region.tolist() == ["north"] * 3 + ["south"] * 2
    assert (found.known_rows.tolist(), found.complete.tolist()) == ([1, 0, 0, 0, 0], [True, True, False, True, True])


def test_days_and_weeks_are_those_of_the_local_clock(model):
    table = dated(1 + np.arange(24 * 10) % 24 / 100, "h", "2024-03-20", "Europe/Berlin")
    found = predict(model, table, x="date", y="y", horizon=47, total="day")
    assert (found.predicted_rows.tolist(), found.complete.all()) == ([24, 23], True)
    assert str(predict(model, table, x="date", y="y", horizon=47, total="week").date[0]) == "2024-03-25 00:00:00"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"total": "decade"}, "unknown total 'decade'"),
        ({"total": ["year", "month"]}, "one period"),
        ({"total": "year", "horizon": None}, "need --horizon"),
        ({"by": "odd"}, "changes within series 's0'"),
        ({"total": "year", "x": "number"}, "needs dates"),
    ],
)
def test_a_total_that_means_nothing_is_refused(model, options, message):
    table = shops().assign(odd=lambda rows: rows.index % 2, number=lambda rows: rows.index % 66)
    with pytest.raises(InputError, match=message):
        predict(model, table, **COLUMNS | {"horizon": 2} | options)


def test_series_with_plain_numbers_add_up_step_by_step(model):
    table = pd.DataFrame(
        {"shop": np.repeat(["a", "b"], 12), "date": np.tile(np.arange(12) / 10, 2), "y": np.arange(24.0)}
    )
    found = predict(model, table, **COLUMNS, horizon=2, total="series")
    assert found.date.tolist() == [1.2, 1.3] and found.y_mean.tolist() == pytest.approx([36, 38], abs=0.5)
