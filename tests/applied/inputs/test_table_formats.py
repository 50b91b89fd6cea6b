"""Dates, categories, workbooks and Parquet, in and out."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import lines_table, narrow, observations_in

from renyinp import InputError, Notice, fit, load, predict
from renyinp.applied.inputs.spreadsheets import limits

TINY = {"model": narrow("gpnp"), "members": 2, "steps": 3, "training": {"validation_tasks": 8}}
DAYS = pd.to_datetime(["2024-03-04", "2024-03-25"])


def inputs_of(values, **options):
    return observations_in(pd.DataFrame({"id": "a", "x": values, "y": 1}), "id", "x", "y", **options)


def visits(seed=0):
    table = lines_table(8, seed=seed)
    arm = np.where(table.id.astype(int) % 2, "none", "High dose")
    return table.assign(arm=arm, day=pd.Timestamp("2024-03-10") + pd.to_timedelta(table.day, "D"))


@pytest.fixture(scope="module")
def model():
    return fit(visits(), task="id", x=["arm", "day"], y="kg", **TINY)


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%d.%m.%y",
        "%m/%d/%y %I:%M %p",
        "%d %b %Y",
        "%B %d, %Y",
        "%d-%b-%y",
        "%Y%m%d",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d 02:00+02:00",
        " %d-%m-%Y %H:%M ",
    ],
)
def test_every_spelling_of_a_date_is_the_same_moment(spelling):
    assert inputs_of(DAYS.strftime(spelling)).x[:, 0].tolist() == [1709510400, 1711324800]


def test_typed_dates_times_of_day_and_months():
    for typed in (DAYS, DAYS.date, DAYS.tz_localize("UTC").tz_convert("Asia/Tokyo")):
        assert inputs_of(typed).x[:, 0].tolist() == [1709510400, 1711324800]
    assert (
        inputs_of(["0:30", "13:00:10"]).x[:, 0].tolist()
        == inputs_of(pd.to_timedelta([1800, 46810], "s")).x[:, 0].tolist()
    )
    assert {inputs_of([month]).x.item() for month in ("2024-04", "Apr 2024", "04/2024")} == {1711929600}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["01/01/2024", "03/04/2024"], "column 'x' has '03/04/2024' in row 1, whose day or month"),
        (["13/04/2024", "04/13/2024"], "'13/04/2024' in row 0 with the day first, but .* in row 1"),
        (["24-03-15"], "year may come first or last"),
        (["2024-01-01", "2024-02-30"], "'2024-02-30' in row 1, which is not a date"),
        (["2024-01-01", "2024-13-01"], "not a date"),
        (["2024-01-01", "2024-01-02", "today"], "'today' in row 2, which is not a date"),
        (["1", "2", "<0.5"], "'<0.5' in row 2, which is not a number"),
        (["a" * (number + 1) for number in range(101)], "101 levels"),
    ],
)
def test_an_unclear_input_is_named(values, message):
    with pytest.raises(InputError, match=message):
        inputs_of(values)


def test_numbers_with_units_are_not_taken_for_a_category_in_silence():
    with pytest.warns(Notice, match="text such as '5 mg', so it is a category"):
        inputs_of(["5 mg", "10 mg"])
    assert inputs_of(["caf\u00e9", "CAFE\u0301"]).x.tolist() == [[0], [0]]


def test_the_order_of_a_date_can_be_given():
    moments = [
        inputs_of([text], dates=order).x.item()
        for order, text in [("dmy", "04/03/24"), ("mdy", "03/04/2024"), ("ymd", "24-03-04")]
    ]
    assert moments == [1709510400] * 3


def test_dates_and_unix_times_give_the_same_model(model):
    def in_seconds(table):
        return table.assign(day=(table.day - pd.Timestamp(0)).dt.total_seconds())

    other = fit(in_seconds(visits()), task="id", x=["arm", "day"], y="kg", **TINY)
    np.testing.assert_allclose(predict(other, in_seconds(visits(1))).kg_mean, predict(model, visits(1)).kg_mean)


def test_a_category_is_read_in_any_case_and_from_one_row_of_its_task(model):
    table = visits(1)
    sparse = table.assign(arm=(" " + table.arm.str.upper()).where(table.index % 8 == 0))
    assert predict(model, sparse).kg_mean.equals(predict(model, table).kg_mean)
    assert not predict(model, table.assign(arm="none")).kg_mean.equals(predict(model, table).kg_mean)
    with pytest.warns(Notice, match="series '002': a category that training didn't have"):
        predict(model, table.assign(arm=table.arm.where(table.id != "002", "placebo")))


def test_arrays_take_dates_and_levels_too(model):
    rows = visits(1).head(8)
    np.testing.assert_allclose(model.predict(rows, rows, rows).mean[:, 0], predict(model, rows).kg_mean, rtol=1e-6)


def test_a_grid_keeps_each_tasks_own_inputs(model):
    grid = predict(model, visits(1).query("day < '2024-03-12'"), grid=8)
    assert list(grid.columns[:4]) == ["id", "arm", "day", "kg_mean"] and len(grid) == 8 * 8
    first = grid[grid.id == "001"]
    assert set(first.arm) == {"none"} and first.day.tolist() == pd.date_range("2024-03-10", "2024-03-17").tolist()


def test_all_formats_give_the_same_answer(model, tmp_path):
    table = visits(1).assign(kg=lambda rows: rows.kg.where(rows.index % 3 > 0))
    table.to_csv(tmp_path / "a.csv", index=False)
    table.to_csv(tmp_path / "b.TSV", index=False, sep="\t", decimal=",", date_format="%d.%m.%Y", na_rep="n/a")
    table.set_index("id").to_parquet(tmp_path / "c.parquet")
    with pd.ExcelWriter(tmp_path / "d.xlsx", engine="openpyxl") as book:
        pd.DataFrame({"about": ["the trial"]}).to_excel(book, sheet_name="Notes")
        table.assign(id=table.id.astype(int)).to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "Weights"
        for cell in book.sheets["Data"]["B"]:
            cell.number_format = "000"
    expected = predict(model, table)
    for path in sorted(tmp_path.iterdir()):
        filled = predict(model, path)
        assert filled.id.tolist() == table.id.tolist() and filled.kg_mean.equals(expected.kg_mean)
        np.testing.assert_array_equal(pd.to_numeric(filled.kg).astype(float), table.kg)


def test_workbooks_and_parquet_get_numbers_as_numbers_and_formulas_as_text(model, tmp_path):
    table = visits(1).assign(note="=1+1", id=lambda rows: "1" + rows.id)
    table.to_csv(tmp_path / "in.csv", index=False)
    filled = predict(model, tmp_path / "in.csv", out=tmp_path / "out.xlsx")
    cells = dict(zip(filled.columns, openpyxl.load_workbook(tmp_path / "out.xlsx").active[2], strict=True))
    assert [(cells[name].value, cells[name].data_type) for name in ("note", "id", "kg")] == [
        ("=1+1", "s"),
        ("1000", "s"),
        (table.kg[0], "n"),
    ]
    predict(model, tmp_path / "in.csv", out=tmp_path / "out.parquet")
    assert (
        pd.read_parquet(tmp_path / "out.parquet")[["id", "kg"]].to_numpy().tolist()
        == table[["id", "kg"]].to_numpy().tolist()
    )
    assert cells["day"].value == datetime.datetime(2024, 3, 10)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.xls"])
def test_a_file_that_is_not_what_its_name_says_is_refused(model, tmp_path, name):
    (tmp_path / name).write_text("id,arm,day,kg\n")
    with pytest.raises(InputError, match=name):
        predict(model, tmp_path / name)


@pytest.mark.parametrize(("limit", "noun"), [("MAX_ROWS", "rows"), ("MAX_COLUMNS", "columns"), ("MAX_CELLS", "cells")])
def test_a_table_past_a_limit_is_refused(model, monkeypatch, limit, noun):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match=f"limit of 3 {noun}"):
        predict(model, visits(1))


def test_a_failure_leaves_neither_output(model, tmp_path):
    table = pd.concat([visits(1), pd.DataFrame(1, range(64), ["twice"] * 2)], axis=1)
    with pytest.raises(InputError, match="two columns named 'twice'"):
        predict(model, table, out=tmp_path / "out.parquet", plot=tmp_path / "out.png")
    assert not list(tmp_path.iterdir())


def test_the_file_holds_the_whole_model(model, tmp_path):
    model.save(tmp_path / "model")
    again = load(tmp_path / "model")
    pd.testing.assert_frame_equal(predict(again, visits(1)), predict(model, visits(1)))
    pd.testing.assert_frame_equal(again.held_out, model.held_out, check_dtype=False)
    assert again.seen.equal(model.seen) and again.baseline.gps[4].last.equal(model.baseline.gps[4].last)


def test_a_model_of_durations_refuses_bare_numbers():
    table = lines_table().assign(day=lambda rows: pd.to_timedelta(rows.day, "D"))
    fitted = fit(table, task="id", x="day", y="kg", bounds=(0, None), **TINY)
    assert predict(fitted, table.astype({"day": str})).kg_mean.equals(predict(fitted, table).kg_mean)
    with pytest.raises(InputError, match="fitted to durations"):
        predict(fitted, lines_table())
    with pytest.raises(InputError, match="fitted to durations"):
        fitted.predict(table.day[:2], table.kg[:2], [3, 4])
    with pytest.raises(InputError, match="the model comes first"):
        predict(table, fitted)


def test_series_at_different_dates_get_advice_and_grids_of_their_own():
    table = visits().assign(day=lambda rows: rows.day + pd.to_timedelta(30 * rows.id.astype(int), "D"))
    with pytest.warns(Notice, match="different values of 'day'"):
        fitted = fit(table, task="id", x="day", y="kg", **TINY)
    assert predict(fitted, table.iloc[8:10], grid=8).day.tolist() == table.day[8:16].tolist()


def test_a_formula_that_was_never_calculated_is_pointed_out(model, tmp_path):
    visits(1).astype({"kg": object}).assign(kg=lambda rows: rows.kg.where(rows.index > 0, "=1+1")).to_excel(
        tmp_path / "t.xlsx", engine="openpyxl"
    )
    with pytest.warns(Notice, match="formulas with no stored result"):
        predict(model, tmp_path / "t.xlsx")


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz"])
def test_a_compressed_table_is_read_unless_it_is_damaged_or_too_large(tmp_path, monkeypatch, suffix):
    lines_table(40).to_csv(path := tmp_path / f"sales.csv.{suffix}", index=False)
    assert observations_in(path).fingerprint() == observations_in(lines_table(40)).fingerprint()
    whole = path.read_bytes()
    monkeypatch.setattr("renyinp.applied.inputs.spreadsheets.reader.MAX_BYTES", len(whole))
    with pytest.raises(InputError, match="unpacks to over the limit"):
        observations_in(path)
    path.write_bytes(whole[:40])
    with pytest.raises(InputError, match="is damaged"):
        observations_in(path)


@pytest.mark.parametrize(("limit", "size"), [("MAX_ROWS", 96), ("MAX_CELLS", 3 * 96)])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_file_one_past_a_limit_is_refused_before_it_is_parsed(tmp_path, monkeypatch, limit, size, ending):
    (tmp_path / "t.csv").write_bytes(
        f"A title{ending}{lines_table().to_csv(index=False, lineterminator=ending)}".encode()
    )
    monkeypatch.setattr(limits, limit, size)
    assert len(observations_in(tmp_path / "t.csv").x) == 96
    monkeypatch.setattr(limits, limit, size - 1)
    monkeypatch.setattr("renyinp.applied.inputs.spreadsheets.reader._frame_of", lambda *_: pytest.fail("it was parsed"))
    with pytest.raises(InputError, match="over the limit"):
        observations_in(tmp_path / "t.csv")
