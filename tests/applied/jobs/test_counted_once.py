"""In a total or a group, each thing counts once, and nothing is missing in silence."""

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, shops, weather

import renyinp

pytestmark = pytest.mark.filterwarnings("ignore::renyinp.Notice")

SHOPS = {"task": "shop", "x": "date", "y": "y"}
WEATHER = ROOT / "tests/formats/2/weather/model.safetensors"


def test_a_place_that_is_listed_twice_counts_once_in_each_of_its_regions():
    places = pd.DataFrame({"lon": [175, 178, 175, 175], "lat": -10, "region": ["a", "a", "a", "b"]})
    found = renyinp.predict(WEATHER, weather(1), like=places, total="sum", by="region")
    expected = renyinp.predict(WEATHER, weather(1), like=places.drop(2), total="sum", by="region")
    assert found.predicted_rows.tolist() == [2, 1]
    pd.testing.assert_frame_equal(found, expected)


def test_a_row_that_was_pasted_twice_counts_once():
    for model, table, names, y in ((WEATHER, weather(1), {}, "temp"), ("pretrained", shops(1, 12), SHOPS, "y")):
        found = renyinp.predict(model, pd.concat([table, table[:1]]), **names, total="sum")
        assert found[f"{y}_mean"].item() == pytest.approx(table[y].sum())


def test_a_region_with_a_store_that_has_no_value_is_not_complete():
    table = shops(3, 20).assign(region=lambda rows: np.where(rows.shop == "s0", "east", "west"))
    table.loc[table.shop == "s2", "y"] = np.nan
    found = renyinp.predict("pretrained", table, **SHOPS, horizon=1, total="month", by="region")
    assert dict(zip(found.region, found.complete, strict=True)) == {"east": True, "west": False}


def test_a_backtests_groups_may_have_any_letter_case():
    table = shops(1, 20).assign(deal=["Yes", "no", "yes ", None] * 5)
    found = renyinp.backtest("pretrained", table, **SHOPS, horizon=4, windows=1, by="deal").by_group
    assert dict(zip(found.group, found.rows, strict=True)) == {"deal Yes": 2, "deal no": 1, "deal blank": 1}
