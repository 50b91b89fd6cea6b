"""A spreadsheet's totals are known by their sums, and honest numbers that happen to add up are not taken for them."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import observations_in, shops

import renyinp
from renyinp import Notice
from renyinp.applied.inputs.observations.frames import open_frame

SHOPS = {"task": "shop", "x": "date", "y": "y"}
RUNS = "R1,40,20.5\nR2,60,31.2\nR3,80,47.9\nR4,100,44\n"


def left_out(tmp_path, text):
    """The numbers of the lines, of which the header is the first."""
    (tmp_path / "t.csv").write_text(text, "utf-8")
    with warnings.catch_warnings(record=True, action="always") as said:
        kept = open_frame(tmp_path / "t.csv", [], "utf-8").frame.index
    lines = sorted(set(range(2, text.count("\n") + 1)) - set(kept))
    assert len(said) == bool(lines) and all(f"line {line}" in str(said[0].message) for line in lines)
    return lines


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (f"run,heat,y\n{RUNS}Total,280,143.6\n", [6]),
        (f"run,heat,y\n{RUNS}合計,,143.6\n", [6]),
        (f"run,heat,y\n{RUNS}Total 2024,280,143.7\n", [6]),
        (f"run,heat,y\nYhteensä,280,143.6\n{RUNS}", [2]),
        (f"run,heat,y\n{RUNS}Total,280,143.6\nR5,70,\n", [6]),
        (f"run,heat,y\n{RUNS}R5,90,45\n,370,188.6\n", [7]),
        (f"run,heat,y\n{RUNS}R5,90,45\nTotal,74,188.6\n", [7]),
        (f"run,heat,y\n{RUNS}Sum,280,143.6\nR5,50,25\nR6,90,45.5\nPart,140,70.5\nAll,420,214.1\n", [6, 9, 10]),
        ("ligand,cone\nPPh3,145\nXPhos,210\ndppf,110\nTotal,465\n", [5]),
        ("heat\n40\n50\n60\n70\n80\n90\n100\n490\n", [9]),
        ("Tag;Umsatz\n01.03.2024;1.200,50 €\n02.03.2024;990 €\n03.03.2024;1.010 €\nSumme;3.200,50 €\n", [5]),
    ],
)
def test_a_row_of_totals_is_left_out_and_named(tmp_path, text, lines):
    assert left_out(tmp_path, text) == lines


@pytest.mark.parametrize(
    "text",
    [
        "arm,dose\nlow,10\nmid,20\nhigh,30\n",
        "dose,y\n10,5.2\n20,10.1\n30,15.3\n",
        "dose,y\n10,5.2\n20,10.1\n30,15.3\n40,20.2\n100,50.8\n",
        "dose,y\n10,5\n20,7\n30,failed\n",
        "well,dose\nstock,100\n" + "".join(f"A{at},{100 / 2**at:.1f}\n" for at in range(1, 11)),
        "size\n" + "".join(f"{2**at}\n" for at in range(16)),
        "run,a,b\nR1,-1,-1\nR2,1,-1\nR3,-1,1\nR4,1,1\ncentre,0,0\n",
        "day,sold\n" + "".join(f"2024-03-{day:02},{day % 3}\n" for day in range(1, 31)) + "2024-03-31,30\n",
        "month,sold\nJan 2024,11\nFeb 2024,12\nMar 2024,15\nApr 2024,38\n",
        "trade,sober,drinks\nbaker,11,9\ntailor,14,12\nsmith,12,10\nmason,15,8\nlabourer,52,85\n",
        "name,size\nsun,2e30\nproton,2e-27\nelectron,9e-31\nmuon,2e-28\ngrain,6e-5\n",
        "ligand,hits\nA,1\nB,1\nC,0\nD,1\nE,3\n",
    ],
)
def test_honest_numbers_that_add_up_are_kept(tmp_path, text):
    assert left_out(tmp_path, text) == []


def test_runs_and_candidates_with_totals_give_the_plate_that_they_give_without():
    rng = np.random.default_rng(0)
    runs = pd.DataFrame({"heat": rng.integers(40, 101, 9), "time": rng.integers(1, 9, 9)})
    runs["yield"] = (runs.heat / 2 + runs.time + rng.normal(size=9)).round(1)
    candidates = pd.DataFrame({"heat": [45, 65, 85, 95], "time": [2, 8, 3, 6]})
    options = {"x": ["heat", "time"], "y": "yield", "goal": "max", "count": 2}
    expected = renyinp.suggest("pretrained", runs, candidates=candidates, **options)
    for table in (runs, candidates):
        table.loc["Total"] = table.sum()
    with pytest.warns(Notice, match="left out row Total: a row of totals"):
        found = renyinp.suggest("pretrained", runs, candidates=candidates, **options)
    pd.testing.assert_frame_equal(found, expected)


def with_total(table, by=("date",), **names):
    return pd.concat([table, table.groupby(list(by), as_index=False).y.sum().assign(**names)], ignore_index=True)


def test_a_series_of_totals_is_not_added_to_its_parts():
    table = shops(3, 20)
    expected = renyinp.predict("pretrained", table.round({"y": 0}), **SHOPS, horizon=2, total="series")
    table = with_total(table, shop="Gesamt").round({"y": 0})
    with pytest.warns(Notice, match="left out series 'Gesamt'"):
        found = renyinp.predict("pretrained", table, **SHOPS, horizon=2, total="series")
    pd.testing.assert_frame_equal(found, expected)
    with pytest.warns(Notice, match="left out series 'Gesamt'"):
        filled = renyinp.predict("pretrained", pl.from_pandas(table), **SHOPS)
    assert filled["y"].to_list() == table.y[:60].tolist()


def test_the_totals_of_regions_are_left_out_too():
    stores = shops(4, 12).assign(region=lambda rows: np.where(rows.shop < "s2", "east", "west"))
    table = with_total(stores, ("region", "date"), shop="all")
    table = pd.concat([table, with_total(stores, shop="sum", region="country")[len(stores) :]])
    with pytest.warns(Notice, match="a series of totals"):
        names = observations_in(table, ["region", "shop"], "date", "y").names
    assert names == ["east / s0", "east / s1", "west / s2", "west / s3"]


@pytest.mark.parametrize(
    "make",
    [
        lambda rng, wave: [wave, 2 * wave, 3 * wave],
        lambda rng, wave: [wave, wave, 0 * wave],
        lambda rng, wave: rng.normal([[10], [10], [20]], 0.3, (3, len(wave))).round(),
        lambda rng, wave: rng.poisson([[0.2], [0.2], [0.4]], (3, len(wave))),
    ],
)
def test_honest_series_that_add_up_are_kept(make):
    rng = np.random.default_rng(0)
    for _ in range(10):
        values = np.ravel(make(rng, rng.uniform(10, 90, 8).round(1)))
        table = pd.DataFrame({"id": np.repeat([*"abc"], 8), "day": np.tile(range(8), 3), "kg": values})
        assert observations_in(table).names == [*"abc"]
