"""Saved forecasts are scored as a backtest's are, each from its own origin."""

import numpy as np
import pandas as pd
import pytest
from helpers import dated, shops

import renyinp
from renyinp import InputError, Notice
from renyinp.applied.reports.backtests import backtest_lines

pytestmark = pytest.mark.filterwarnings("ignore::renyinp.Notice")

DATED = {"x": "date", "y": "y"}
SHOPS = DATED | {"task": "shop"}
LEVELS = [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95]
WALK = dated(100 + np.random.default_rng(0).normal(size=50).cumsum(), "W")


def repeating(lag):
    """A log of forecasts that only repeat the value from `lag` steps before."""
    last = WALK.y.shift(lag)
    return pd.DataFrame({"date": WALK.date, "y_mean": last, "y_q0.05": last - 1.6, "y_q0.95": last + 1.6})[30:]


def mase_over_naive(log):
    scores = renyinp.verify(log, WALK, **DATED).scores.set_index("method").mase
    return scores["model"] / scores["seasonal naive"]


def test_a_log_of_forecasts_scores_as_a_backtest_of_its_windows_does(tmp_path):
    table = shops(2, 30)
    log = pd.concat(
        renyinp.predict("pretrained", table, **SHOPS, horizon=3, origin=origin, quantiles=LEVELS)
        for origin in ("2001-12-01", "2002-03-01")
    )
    assert log.forecast_origin.astype(str).tolist() == ["2001-12-01"] * 6 + ["2002-03-01"] * 6
    log.sample(frac=1, random_state=0).to_csv(tmp_path / "log.csv", index=False)
    verified = renyinp.verify(tmp_path / "log.csv", table, **SHOPS)
    tested = renyinp.backtest("pretrained", table, **SHOPS, horizon=3, windows=2)
    pd.testing.assert_frame_equal(verified.by_lead, tested.by_lead, rtol=1e-4)


def test_forecasts_of_one_step_from_several_origins_are_all_scored():
    log = pd.concat(repeating(lag).assign(origin=WALK.date.shift(lag)) for lag in (1, 2))
    assert renyinp.verify(log, WALK, **DATED).forecasts.lead.value_counts().to_dict() == {1: 20, 2: 20}
    assert mase_over_naive(log) == pytest.approx(1)
    with pytest.raises(InputError, match="add a column forecast_origin"):
        mase_over_naive(log.drop(columns="origin"))


@pytest.mark.parametrize("log", [repeating(1), repeating(3), repeating(1)[::4], repeating(1).assign(y=WALK.y)])
def test_repeating_the_last_value_is_no_better_than_the_last_value_though_the_log_has_no_origins(log):
    assert mase_over_naive(log) == pytest.approx(1)


def test_one_forecast_with_no_origin_is_taken_as_one():
    table = shops(2, 40)
    saved = renyinp.predict("pretrained", table, **SHOPS, horizon=12, origin="2002-04-01")
    with pytest.warns(Notice, match="taken as made together"):
        found = renyinp.verify(saved.drop(columns="forecast_origin"), table, **SHOPS)
    pd.testing.assert_frame_equal(found.by_lead, renyinp.verify(saved, table, **SHOPS).by_lead)


@pytest.mark.parametrize("first", [0, 10])
def test_of_a_filled_table_only_the_rows_after_its_last_value_are_forecasts(first):
    given = WALK.assign(y=WALK.y.where((WALK.index < 38) & (WALK.index != 20)))[first:]
    found = renyinp.verify(renyinp.predict("pretrained", given, **DATED), WALK, **DATED).forecasts
    assert found.date.tolist() == WALK.date[38:].tolist() and found.lead.tolist() == list(range(1, 13))


def test_two_actual_values_for_one_step_are_refused():
    with pytest.raises(InputError, match="'date' repeats a value"):
        renyinp.verify(repeating(1), pd.concat([WALK, WALK[-3:].assign(y=90)]), **DATED)


def test_a_fault_in_the_forecasts_is_said_to_be_theirs():
    with pytest.raises(InputError, match="in the forecasts, unknown column 'date'"):
        mase_over_naive(repeating(1).drop(columns="date"))
    with pytest.warns(Notice, match="left out 1 forecast:"):
        mase_over_naive(repeating(1).assign(y_mean=lambda log: log.y_mean.where(log.index != 40)))


def test_a_series_that_had_hardly_sold_decides_neither_the_verdict_nor_the_bias():
    table = shops(20, 40).assign(month=lambda rows: rows.groupby("shop").cumcount())
    tiny = table.shop == "s0"
    table.loc[tiny, "y"] = np.select([table.month[tiny] == 20, table.month[tiny] >= 36], [0.1, 10], 0)
    # The forecasts are 1 too high, except that the tiny series is three times as far off as any baseline.
    log = table[table.month >= 36].assign(y_mean=lambda rows: rows.y + np.where(rows.shop == "s0", 30, 1))
    saved = log.drop(columns="y").assign(**{f"y_q{level}": log.y_mean for level in LEVELS})
    found = renyinp.verify(saved, table, **SHOPS, keep_outliers=True)
    scores = found.scores.set_index("method")
    assert found.by_series.mase.max() > 1000 and scores.quantile_loss.idxmin() == "model"
    assert (found.by_lead.query("method == 'model'").mase < 1.5).all()
    assert scores.bias["model"] == pytest.approx(log.y_mean.sum() / log.y.sum() - 1)


def test_a_series_on_which_a_baseline_makes_no_error_is_not_infinitely_behind():
    table = shops(2, 40).assign(month=lambda rows: rows.groupby("shop").cumcount())
    table["y"] = table.y.where(table.shop == "s1", 1.0 * (table.month == 20))
    found = renyinp.backtest("pretrained", table, **SHOPS, horizon=3, windows=1)
    assert found.by_series.quantile_loss.min() == 0 and "inf" not in "".join(backtest_lines(found))


def test_zeros_before_a_launch_that_then_faltered_are_not_called_far_from_the_others():
    table = dated([0] * 12 + [26.4, 37.9, 0, 1.5, 0, 30.2], "MS")
    saved = table[14:].drop(columns="y").assign(**{"y_mean": 30, "y_q0.05": 10, "y_q0.95": 50})
    table = pd.concat([table.assign(shop="new"), shops(1, 18)])
    saved = pd.concat([saved.assign(shop="new"), saved.assign(shop="s0")])
    with pytest.warns(Notice) as notes:
        renyinp.verify(saved, table, **SHOPS)
    said = " ".join(str(note.message) for note in notes)
    assert "left out 12 zeros" in said and "far from all others" not in said
