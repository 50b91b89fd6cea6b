"""Results come back in the user's own terms: their frame's type, index, zone and step."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from helpers import lines_table, narrow

from renyinp import InputError, NeuralProcessRegressor, Notice, fit, load, predict, score

TINY = {"model": narrow("gpnp"), "members": 1, "steps": 3, "training": {"validation_tasks": 8}}
COLUMNS = {"task": "id", "x": "day", "y": "kg"}
pytestmark = pytest.mark.filterwarnings("ignore::renyinp.Notice")


def dated(seed=0):
    return lines_table(8, seed=seed).assign(
        day=lambda rows: pd.Timestamp("2024-03-10") + pd.to_timedelta(rows.day, "D")
    )


@pytest.fixture(scope="module")
def model():
    return fit(dated(), **COLUMNS, **TINY)


def new_times(times, points, **options):
    """The grid over a series whose last row is blank."""
    table = pd.DataFrame({"t": times, "y": [*np.sin(np.arange(len(times) - 1)), np.nan]})
    return predict("pretrained", table, x="t", y="y", grid=points, particles=1, **options).t


def test_a_polars_frame_gives_the_same_model_and_comes_back_as_one(model):
    frame = pl.from_pandas(dated(1)).with_columns(pl.col("day").cast(pl.Date), pl.col("id").cast(pl.Categorical))
    assert fit(pl.from_pandas(dated()), **COLUMNS, **TINY).run == model.run
    filled, grid = predict(model, frame), predict(model, frame.lazy(), grid=3)
    assert filled.select(frame.columns).equals(frame) and grid.collect_schema()["day"] == pl.Date
    np.testing.assert_allclose(filled["kg_mean"], predict(model, dated(1)).kg_mean)
    np.testing.assert_allclose(
        model.predict(frame[:8], frame[:8], frame["day"][:8]).mean[:, 0], filled["kg_mean"][:8], 1e-6
    )
    pd.testing.assert_frame_equal(score(model, frame), score(model, dated(1)))
    with pytest.raises(InputError, match="a data frame or a path, not a list"):
        predict(model, [1, 2])


def test_series_and_time_may_stand_in_the_index(model, tmp_path):
    indexed = dated(1).set_index(["id", "day"])
    assert fit(dated().set_index(["id", "day"]), **COLUMNS, **TINY).run == model.run
    filled = predict(model, indexed, out=tmp_path / "out.csv")
    assert filled.index.equals(indexed.index) and list(filled.columns[:2]) == ["kg", "kg_mean"]
    np.testing.assert_array_equal(filled.kg_mean, predict(model, dated(1)).kg_mean)
    assert list(pd.read_csv(tmp_path / "out.csv").columns[:3]) == ["id", "day", "kg"]
    assert predict(model, indexed.kg, grid=8).index.equals(indexed.index)


def test_a_workbooks_dates_booleans_and_text_come_back_typed(model, tmp_path):
    table = dated(1).assign(ok=lambda rows: rows.kg > 1000, code="12", seen=datetime.date(2020, 1, 2))
    table.to_excel(tmp_path / "in.xlsx", index=False)
    filled = predict(model, tmp_path / "in.xlsx", out=tmp_path / "out.xlsx")
    assert [filled[name].dtype.kind for name in ("day", "kg", "ok", "seen")] == ["M", "f", "b", "M"]
    first = [cell.value for cell in openpyxl.load_workbook(tmp_path / "out.xlsx").active[2][:6]]
    assert first == [
        "000",
        datetime.datetime(2024, 3, 10),
        table.kg[0],
        table.ok[0],
        "12",
        datetime.datetime(2020, 1, 2),
    ]
    assert isinstance(first[3], bool)


def test_a_model_remembers_its_tables_decimal_mark_and_order_of_dates(tmp_path):
    table = dated().assign(kg=lambda rows: [f"{kg:,.1f}".translate(str.maketrans(",.", ".,")) for kg in rows.kg + 300])
    table.to_csv(tmp_path / "old.csv", sep=";", index=False, date_format="%d.%m.%Y")
    fit(tmp_path / "old.csv", **COLUMNS, **TINY, out=tmp_path / "model")
    (tmp_path / "new.csv").write_text("id;day;kg\na;11.03.2024;1.310\n")
    filled = predict(load(tmp_path / "model"), tmp_path / "new.csv", out=tmp_path / "out.parquet")
    assert (filled.day[0], filled.kg[0]) == (pd.Timestamp("2024-03-11"), 1310)


@pytest.mark.parametrize("step", ["MS", "ME", "QS", "YE", "B", "W", "D", "6h", "15min"])
@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_new_rows_fall_on_the_series_own_step_and_keep_its_zone(step, zone):
    every = pd.date_range("2021-03-15", periods=20, freq=step, tz=zone)
    given = every.delete([3, 12, 13, 14, 15, 16, 17, 18])
    with pytest.warns(Notice, match="fewer than 50"):
        assert new_times(given, 50).tolist() == every.tolist()
    few = new_times(given, 7)
    assert len(few) == 7 and few.isin(every).all() and str(few.dt.tz) == str(zone)


def test_new_rows_keep_periods_durations_and_the_middle_of_the_month():
    for every in (
        pd.period_range("2020Q1", periods=9, freq="Q"),
        pd.timedelta_range(0, periods=9, freq="2D"),
        pd.date_range("2021-01-01 09:30", periods=9, freq="MS") + pd.Timedelta(days=14),
    ):
        assert new_times(every.delete([5, 6]), 9).tolist() == every.tolist()


def test_new_rows_of_a_zoned_file_keep_its_offsets(tmp_path):
    days = pd.date_range("2021-03-25", periods=7, tz="Europe/Berlin").map(pd.Timestamp.isoformat)
    pd.DataFrame({"t": days.delete(5), "y": [1, 3, 2, 4, 3, None]}).to_csv(tmp_path / "in.csv", index=False)
    for name in ("out.csv", "out.xlsx"):
        predict("pretrained", tmp_path / "in.csv", x="t", y="y", grid=7, out=tmp_path / name)
    for written in (pd.read_csv(tmp_path / "out.csv"), pd.read_excel(tmp_path / "out.xlsx")):
        assert written.t.str.replace(" ", "T").tolist() == days.tolist()


def test_a_grid_says_when_it_holds_a_varying_input():
    table = lines_table().assign(dose=lambda rows: rows.day % 3)
    fitted = fit(table, task="id", x=["day", "dose"], y="kg", **TINY)
    with pytest.warns(Notice, match="hold 'dose' at the last value"):
        assert predict(fitted, table.head(3), grid=8).dose.tolist() == [0, 1, 2, 2, 2, 2, 2, 2]


def enrolled(seed):
    """Yearly visits for seven years, from days of enrolment that are spread over ten."""
    table = lines_table(20, seed=seed)
    starts = pd.Timestamp("2000-01-01") + pd.to_timedelta(183 * table.id.astype(int), "D")
    return table.assign(day=starts + pd.to_timedelta(364 * table.day, "D"), since=364.0 * 86_400 * table.day)


def test_series_that_start_apart_get_advice_and_no_rows_before_their_start():
    with pytest.warns(Notice, match='give align="start"'):
        fitted = fit(enrolled(0), **COLUMNS, **TINY)
    last = enrolled(1).tail(8)
    assert predict(fitted, last.head(3), grid=8).day.tolist() == last.day.tolist()


def test_aligning_is_giving_the_time_since_each_start(tmp_path):
    aligned, by_hand = (
        fit(enrolled(0), **COLUMNS, **TINY, align="start"),
        fit(enrolled(0), task="id", x="since", y="kg", **TINY),
    )
    new = enrolled(1).assign(kg=lambda rows: rows.kg.where(rows.index % 8 < 3))
    expected = predict(by_hand, new)
    np.testing.assert_allclose(predict(aligned, new).kg_mean, expected.kg_mean)
    grid = predict(aligned, new.dropna(), grid=8, plot=tmp_path / "plot.png")
    assert grid.day.tolist() == new.day.tolist()
    np.testing.assert_allclose(grid.kg_mean, expected.kg_mean, rtol=1e-6)
    last = new.tail(8)
    np.testing.assert_allclose(
        aligned.predict(last.day, last.kg, last.day).mean[:, 0], expected.kg_mean[-8:], rtol=1e-6
    )


def test_the_regressor_aligns_as_fit_does():
    table, new = enrolled(0), enrolled(1).tail(8)
    regressor = NeuralProcessRegressor(**TINY, align="start").fit(table[["day"]], table.kg, groups=table.id)
    expected = fit(table, **COLUMNS, **TINY, align="start").predict(new.day[:3], new.kg[:3], new.day).mean[:, 0]
    found = regressor.condition(new[["day"]][:3], new.kg[:3]).predict(new[["day"]])
    np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_each_row_of_a_lazy_frame_gets_its_own_answer_though_their_order_changes_each_time(model):
    frame, seeds = pl.from_pandas(dated(1)), iter(range(9))
    lazy = frame.lazy().map_batches(
        lambda rows: rows.sample(fraction=1, shuffle=True, seed=next(seeds)), slice_pushdown=False
    )
    found = predict(model, lazy).collect().sort("id", "day")
    np.testing.assert_allclose(found["kg_mean"], predict(model, frame)["kg_mean"])
