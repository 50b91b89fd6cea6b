"""Numbers, dates and names as people type them: each is read rightly, or refused with its cause."""

import datetime
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import observations_in

from renyinp import InputError, Notice
from renyinp.applied.inputs.observations.columns import kind_of
from renyinp.applied.inputs.spreadsheets.dates import to_moments
from renyinp.applied.inputs.spreadsheets.excel import Percentage
from renyinp.applied.inputs.spreadsheets.numbers import to_numbers
from renyinp.applied.inputs.spreadsheets.spelling import Habits, Spelling


def numbers(cells, separator=None, **spelling):
    return to_numbers([pd.Series(cells, name="y")], Spelling(**spelling), separator).columns[0].tolist()


def inputs(cells, **spelling):
    return observations_in(pd.DataFrame({"id": "a", "x": cells, "y": 1}), "id", "x", "y", **spelling)


def moments(cells, **spelling):
    read = inputs(cells, **spelling)
    assert read.schema.inputs[0].kind == "date"
    return [str(each).removesuffix("T00:00") for each in read.axis.astype("datetime64[s]").astype("datetime64[m]")]


def workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,000.5", "2"], [1000.5, 2]),
        (["1\u00a0000,5", "1\u202f250"], [1000.5, 1250]),
        (["$1,200.00", "-$5", "($7.50)", "3"], [1200, -5, -7.5, 3]),
        (["1.200,50 €", "7 €"], [1200.5, 7]),
        (["1.125", "2.375"], [1.125, 2.375]),
        ([1.125, "3,5", 2], [1.125, 3.5, 2]),
    ],
)
def test_numbers_in_their_usual_spellings(cells, expected):
    assert numbers(cells) == expected


def test_a_percentage_is_a_fraction_as_in_a_spreadsheet():
    with pytest.warns(Notice, match="12% is 0.12"):
        assert numbers(["12%", "7.5 %", "0", 0.25]) == [0.12, 0.075, 0, 0.25]


@pytest.mark.filterwarnings("ignore::renyinp.Notice")
@pytest.mark.parametrize(
    ("earlier", "whole"),
    [
        (["0", "0", "0", "0", "1", "80"], 100),
        (["0.1", "0.9", "0.4", "0.7", "-99"], 1),
        (["250%", "300%"], 1),
        ([Percentage(2.5), Percentage(3)], 1),
    ],
)
def test_a_later_percentage_is_in_the_units_of_the_earlier_table(earlier, whole):
    out_of_100 = to_numbers([pd.Series(earlier, dtype=object, name="Yield")], Spelling()).out_of_100
    later = pd.Series(["45%", Percentage(0.07), "0"], name="yield")
    (found,) = to_numbers([later], Spelling(remembered=Habits(out_of_100=out_of_100))).columns
    assert found == pytest.approx([0.45 * whole, 0.07 * whole, 0])


@pytest.mark.parametrize(
    ("cells", "separator", "message"),
    [
        (["950", "990", "1.020", "1.080"], ";", "'1.020' in row 2, whose point may mark decimals or thousands"),
        (["950", "990", "1.020", "1.080"], "\t", "--decimal"),
        (["950", "1,020"], ";", "--decimal"),
        (["1.020", "1.080"], ";", "--decimal"),
        (["12%", "12"], ",", "one unit"),
        (["$12", "€12"], ",", "one unit"),
    ],
)
def test_a_number_that_could_mean_two_things_is_refused(cells, separator, message):
    with pytest.raises(InputError, match=message):
        numbers(cells, separator)


def test_an_option_comes_before_the_cells_and_those_before_what_is_remembered():
    german = Habits(decimal=",")
    assert (
        numbers(["950", "1.020"], ";", decimal=",") == numbers(["950", "1.020"], ";", remembered=german) == [950, 1020]
    )
    assert numbers(["1.310", "2.5"], remembered=german) == [1.31, 2.5]
    assert numbers(["1.310"], decimal=".", remembered=german) == numbers(["1,310"], ";") == [1.31]
    with pytest.warns(Notice, match="decimal comma of the model's table"):
        assert numbers(["1.310"], ",", remembered=german) == [1310]


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_workbooks_number_is_never_parsed_again(tmp_path, decimal):
    rows = [["id", "day", "kg"], ["a", 1.125, 1.125], ["a", 2, 2.375], ["a", 3, "3,5"]]
    read = observations_in(workbook(tmp_path / "t.xlsx", rows), decimal=decimal)
    assert (read.axis.tolist(), read.y[:, 0].tolist()) == ([1.125, 2, 3], [1.125, 2.375, 3.5])


def test_a_workbooks_date_keeps_its_day_and_month_beside_text(tmp_path):
    rows = [["id", "day", "kg"], ["a", datetime.datetime(2024, 3, 4), 1], ["a", "03/25/2024", 2]]
    assert observations_in(workbook(tmp_path / "t.xlsx", rows)).axis.tolist() == [1709510400, 1711324800]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12/31/68", "12/31/69"], ["1968-12-31", "1969-12-31"]),
        (["31-Dec-68", "31-Dec-69"], ["1968-12-31", "1969-12-31"]),
        (["12/31/99", "12/31/00"], ["1999-12-31", "2000-12-31"]),
        (["12/31/70", "12/31/24"], ["1970-12-31", "2024-12-31"]),
        (["10:00 GMT+2", "10:00 UTC+01:00"], ["1970-01-01T08:00", "1970-01-01T09:00"]),
        (["2024-03-04 10:00 GMT+2", "4 Mar 2024 10:00 UTC-03:30"], ["2024-03-04T08:00", "2024-03-04T13:30"]),
        (["Mon Mar 04 2024 10:00:00 GMT+0200 (EET)", "2024-03-04 10:00 UTC"], ["2024-03-04T08:00", "2024-03-04T10:00"]),
        (["2020Q1", "2020-Q2", "Q3 2020"], ["2020-01-01", "2020-04-01", "2020-07-01"]),
        (["2020M01", "2020M12"], ["2020-01-01", "2020-12-01"]),
        (["2020-W53", "2021-W01"], ["2020-12-28", "2021-01-04"]),
        (["Dec-19", "Jan-20", "Feb-20"], ["2019-12-01", "2020-01-01", "2020-02-01"]),
        (pd.period_range("2020Q4", periods=2, freq="Q"), ["2020-10-01", "2021-01-01"]),
    ],
)
def test_dates_in_their_usual_spellings(cells, expected):
    assert moments(cells) == expected


@pytest.mark.parametrize(
    "cells",
    [["12.2020", "01.2021"], [12.202, 1.2021], ["202012", "202101"], [202012, 202101], ["2020.12", "2021.01"]],
)
def test_months_that_look_like_numbers_are_months_unless_the_user_says_not(cells):
    with pytest.warns(Notice, match='read as months.*dates="none"'):
        assert moments(cells) == ["2020-12-01", "2021-01-01"]
    assert inputs(cells, dates="none").axis.tolist() == [float(cell) for cell in cells]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "cells",
    [[1.2, 2.2, 3.2], [1.205, 2.195], [2020.0, 2020.25, 2020.5], [2000.01, 2000.02], [200001, 204507], [1990, 1991]],
)
def test_other_numbers_stay_numbers(cells):
    assert inputs(cells).axis.tolist() == cells


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([202051, 202052, 202053, 202101], "the weeks of years"),
        (["2020.3", "2020.4", "2021.1"], "the quarters of years"),
        (["Jan-30", "Jan-31", "Feb-01"], "a day of a month"),
        ([f"12/31/{year:02}" for year in range(100)], "century can't be told"),
        (["2024-03-04 10:00 CST"], "only a name"),
    ],
)
def test_a_date_that_could_mean_two_things_is_refused(cells, message):
    with pytest.raises(InputError, match=message):
        inputs(cells)


def test_a_remembered_order_and_century_settle_a_later_table():
    first = to_moments(pd.Series(["12/31/60", "12/31/75"]), Spelling())
    later = to_moments(pd.Series(["03/04/65"]), Spelling(remembered=first.habits))
    assert str(later.seconds[0].astype("datetime64[s]")) == "1965-03-04T00:00:00"


def test_spaces_that_look_alike_make_one_series_and_letter_case_is_pointed_out():
    table = pd.DataFrame({"id": ["North store", "North\u00a0store", "North  store\u200b"], "day": [1, 2, 3], "kg": 1})
    assert observations_in(table).names == ["North store"]
    with pytest.warns(Notice, match="'A' and 'a', which are two series"):
        assert observations_in(table.assign(id=["a", "A", "a"])).names == ["A", "a"]
    with pytest.warns(Notice, match="'placebo' and 'placebo.', which are two levels"):
        inputs(["placebo", "Placebo."])


def test_several_columns_name_a_series_together():
    table = pd.DataFrame({"store": ["a / b", "a", "a", "a"], "item": ["c", "b / c", "d", "d"], "day": 1, "kg": 1})
    np.testing.assert_array_equal(observations_in(table, task=["store", "item"]).series, [2, 0, 1, 1])


@pytest.mark.parametrize(
    "cells",
    [
        [2024030923, 2024030924],
        ["2024030923", "2024031000"],
        [202403092300.0, 202403100000],
        [20240309230000, 20240310000000],
    ],
)
def test_hours_that_are_typed_as_one_number_are_dates(cells):
    assert moments(cells) == ["2024-03-09T23:00", "2024-03-10"]
    assert inputs(cells, dates="none").schema.inputs[0].kind == "number"


def test_a_spreadsheets_serial_numbers_are_dates_if_their_name_or_their_steps_say_so():
    hours, months = (45360 + np.arange(23, 31) / 24).round(4), [45292, 45323, 45352, 45383, 45413, 45444]
    with pytest.warns(Notice, match="read as a spreadsheet's dates"):
        assert moments(hours)[:3] == ["2024-03-09T23:00", "2024-03-10", "2024-03-10T01:00"]
        assert moments(months)[:2] == ["2024-01-01", "2024-02-01"]
        named = observations_in(pd.DataFrame({"id": "a", "Order Date": ["45360"], "y": 1}), "id", "order date", "y")
    assert named.axis[0] == pd.Timestamp("2024-03-09").timestamp()
    for mileage in (45360 + np.arange(20), 45360 + 2.5 * np.arange(20)):
        assert inputs(mileage).schema.inputs[0].kind == "number"


def test_names_with_digits_are_a_category_with_no_advice_to_write_numbers():
    names = pd.Series(["5-phenylisoxazole", "4-phenylisoxazole", "3,5-dimethylisoxazole", "K2CO3"])
    with warnings.catch_warnings(action="error"):
        assert len(kind_of(names, Spelling()).levels) == 4
    with pytest.warns(Notice, match="write plain numbers or dates"):
        kind_of(pd.Series(["dose 5", "dose 10", "dose 20"]), Spelling())
