"""Backtests, and fits that learn to forecast."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import dated, narrow, shops
from PIL import Image

from renyinp import InputError, Notice, backtest, fit, load, predict, score
from renyinp.applied.forecasts.fit.process import RelatedPlan
from renyinp.applied.forecasts.process.windows import Windows
from renyinp.applied.reports.backtests import backtest_lines

COLUMNS = {"task": "shop", "x": "date", "y": "y"}
TINY = {"model": narrow("gpnp"), "members": 1, "steps": 3, "training": {"validation_tasks": 8}}


@pytest.fixture(scope="module")
def fitted():
    return fit(shops(8), **COLUMNS, horizon=6, steps=20, bounds=(0, 500))


def test_the_scores_are_those_of_forecasts_from_the_rows_before_each_origin():
    table, levels = shops(1), np.arange(1, 10) / 10
    found, losses, errors = backtest("pretrained", table, **COLUMNS, horizon=6, windows=2), [], []
    for origin in (54, 60):
        y, actual = table.y.to_numpy()[:origin], table.y.to_numpy()[origin : origin + 6]
        scale = np.abs(y[12:] - y[:-12]).mean()
        gaps = (
            actual[:, None]
            - predict("pretrained", table[:origin], **COLUMNS, horizon=6, quantiles=levels).iloc[:, 4:13].to_numpy()
        )
        losses.append(2 * np.maximum(levels * gaps, (levels - 1) * gaps).mean(1) / scale)
        line = y[-1] + (y[-1] - y[0]) / (origin - 1) * np.arange(1, 7)
        errors.append([np.abs(actual - guess).mean() / scale for guess in (y[-12:-6], line)])
    assert found.scores.method.tolist() == ["model", "seasonal naive", "drift"]
    np.testing.assert_allclose(found.scores.mase[1:], np.mean(errors, 0))
    np.testing.assert_allclose(found.by_lead.query("method == 'model'").quantile_loss, np.mean(losses, 0), rtol=1e-3)
    by_window = found.by_window.query("method == 'model'")
    np.testing.assert_allclose(by_window.quantile_loss, np.mean(losses, 1)[::-1], rtol=1e-3)
    covered = found.forecasts.eval("`q0.05` <= actual <= `q0.95`").groupby(found.forecasts.window).mean()
    assert by_window.coverage_90.tolist() == covered.tolist()
    assert "".join(f"{share:>10.1%}" for share in covered) in "".join(backtest_lines(found))
    assert (
        found.forecasts.date.tolist() == table.date[54:].tolist()
        and found.forecasts.window.tolist() == [2] * 6 + [1] * 6
    )


@pytest.mark.filterwarnings("ignore::renyinp.Notice")
def test_nothing_after_an_origin_reaches_a_scale_a_glitch_rule_or_a_weight():
    table = shops()
    table.loc[10, "y"] = 1e5
    # These later values would set every scale, make the series negative, and let the early glitch pass for a tail.
    changed = table.assign(y=table.y.where(table.date < "2004-07", np.random.default_rng(0).normal(0, 1e5, len(table))))
    for make in (lambda rows: "pretrained", lambda rows: fit(rows, **COLUMNS, horizon=6, steps=20)):
        first, second = (
            backtest(make(rows), rows, **COLUMNS, horizon=6, windows=2).forecasts for rows in (table, changed)
        )
        pd.testing.assert_frame_equal(
            *(each.query("window == 2").drop(columns="actual") for each in (first, second)), rtol=1e-4
        )
        assert not np.allclose(*(each.query("window == 1")["mean"] for each in (first, second)), rtol=0.1)


def test_a_backtest_of_dates_that_a_fit_saw_is_that_of_a_fit_without_them(fitted):
    with pytest.warns(Notice, match="fitted again"):
        again = backtest(fitted, shops(8), horizon=6, windows=2).scores
    earlier = fit(shops(8).query("date < '2004-07'"), **COLUMNS, horizon=6, steps=20, bounds=(0, 500))
    assert earlier.related is not None
    pd.testing.assert_frame_equal(again, backtest(earlier, shops(8), horizon=6, windows=2).scores, rtol=1e-4)


def test_a_fit_trains_once_and_backtests_a_stage_that_saw_no_row_of_the_windows(monkeypatch):
    stages = []

    def noted(layout, observations, series):
        stages.append({len(rows) for rows in series})
        return Windows(layout, observations, series)

    monkeypatch.setattr("renyinp.applied.forecasts.fit.process.Windows", noted)
    monkeypatch.setattr(RelatedPlan, "finished", lambda plan, first, *arguments: first)
    model = fit(shops(8), **COLUMNS, horizon=6, steps=5)
    assert stages == [{66 - 2 * 6}]
    unaware = replace(model, details=model.details.replace(tuning=model.details.tuning.replace(end=0)))
    pd.testing.assert_frame_equal(backtest(unaware, shops(8), horizon=6, windows=2).scores, model.backtest, rtol=1e-4)


def test_a_process_that_loses_on_its_held_out_rows_gives_way_to_the_filters(monkeypatch):
    def slightly_worse(trial, process, blends):
        return np.array([-0.1 * blend.share for blend in blends])

    monkeypatch.setattr("renyinp.applied.forecasts.fit.blending._Trial.log_evidence", slightly_worse)
    model = fit(shops(8), **COLUMNS, horizon=6, steps=5)
    assert model.related.blend.share == 0
    ours, shipped = (predict(each, shops(8), **COLUMNS, horizon=6) for each in (model, "pretrained"))
    np.testing.assert_allclose(ours.y_mean, shipped.y_mean, rtol=2e-3)


def test_a_table_too_small_for_a_process_gets_the_forecasts_of_pretrained():
    with pytest.warns(
        Notice, match="about 400 rows on a regular step, so the forecasts are those of the filters alone"
    ):
        model = fit(shops(2), **COLUMNS, horizon=6)
    ours, shipped = (predict(each, shops(2), **COLUMNS, horizon=6) for each in (model, "pretrained"))
    pd.testing.assert_frame_equal(ours, shipped)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [("_LONGEST_HORIZON", 5, "a horizon of at most 5 steps"), ("_trained", lambda *given: None, "diverged")],
)
def test_a_fit_that_trains_no_process_names_the_cause(monkeypatch, name, value, cause):
    monkeypatch.setattr(f"renyinp.applied.forecasts.fit.process.{name}", value)
    with pytest.warns(Notice, match=cause):
        assert fit(shops(8), **COLUMNS, horizon=6).related is None


def test_a_stopped_fit_goes_on_from_its_first_stage(fitted, tmp_path):
    def stop_in_the_last_stage(progress):
        if progress.runs[0].startswith("Finishing"):
            raise KeyboardInterrupt

    options = COLUMNS | {"horizon": 6, "steps": 20, "bounds": (0, 500), "out": tmp_path / "model.safetensors"}
    with pytest.raises(KeyboardInterrupt):
        fit(shops(8), **options, on_progress=stop_in_the_last_stage)
    titles = set()
    resumed = fit(shops(8), **options, on_progress=lambda progress: titles.update(progress.runs))
    assert titles == {"Finishing the neural process on all rows"}
    pd.testing.assert_frame_equal(predict(resumed, shops(8), horizon=3), predict(fitted, shops(8), horizon=3))


def test_a_model_that_cannot_be_fitted_again_is_refused(fitted):
    for model in (fit(shops(), **COLUMNS, **TINY), fit(shops(8, seed=1), start=fitted, steps=2)):
        with pytest.raises(InputError, match="fitted to rows that the backtest hides"):
            backtest(model, shops(), horizon=6)
    honest = fit(shops().query("date < '2004'"), **COLUMNS, **TINY)
    with pytest.warns(Notice, match="outside the range of training"):
        assert backtest(honest, shops(), horizon=6).scores.series.tolist() == [4] * 3


def test_a_fitted_model_is_saved_whole_keeps_its_bounds_and_is_not_fitted_twice(fitted, tmp_path):
    out = tmp_path / "model.safetensors"
    fitted.save(out)
    stored = fit(shops(8), **COLUMNS, horizon=6, steps=20, bounds=(0, 500), out=out, on_progress=pytest.fail)
    pd.testing.assert_frame_equal(stored.backtest, fitted.backtest)
    pd.testing.assert_frame_equal(predict(stored, shops(), horizon=3), predict(fitted, shops(), horizon=3))
    rising = dated(np.linspace(100, 499, 30)).assign(shop="new")
    assert predict(stored, rising, horizon=9)["y_q0.95"].max() == 500 and score(stored, shops(seed=1)).crps[0] < 20
    with pytest.raises(InputError, match="not the result of this fit"):
        fit(shops(), **COLUMNS, horizon=3, steps=20, out=out)
    with pytest.raises(InputError, match="only learns to forecast"):
        fit(shops(), **COLUMNS, start="pretrained", alpha=0.3)


def test_long_dated_series_get_a_forecaster_beside_the_table_model(tmp_path):
    table = shops(months=78)
    past, future = table.query("date < '2005-07'"), table.query("date >= '2005-07'")
    fit(past, **COLUMNS, members=1, steps=3, training={"validation_tasks": 8}, out=tmp_path / "model.safetensors")
    model = load(tmp_path / "model.safetensors")
    assert np.abs(predict(model, past, horizon=12).y_mean.to_numpy() - future.y).mean() < 4
    assert model.held_out is not None and model.backtest.mase[0] < model.backtest.mase[1]
    assert np.isfinite(predict(model, past[:5].assign(shop="new", y=np.nan)).y_mean).all()


def test_the_commands(command, tmp_path):
    table, model = tmp_path / "shop.csv", tmp_path / "model.safetensors"
    shops(1).to_csv(table, index=False)
    done = command("fit", table, "--x", "date", "--y", "y", "--from", "pretrained", "--steps", 5, "--out", model)
    assert "A backtest of 12 steps ahead" in done.err and "better baseline, seasonal naive" in done.err
    arguments = ("backtest", model, table, "--horizon", 12, "--windows", 1)
    printed = command(*arguments, "--plot", tmp_path / "past.png", "--out", tmp_path / "past.csv").out
    found = json.loads(command(*arguments, "--json").out)
    assert (
        f"{found['scores'][0]['quantile_loss']:.3f}" in printed and "11-12" in printed and len(found["by_lead"]) == 36
    )
    assert len(pd.read_csv(tmp_path / "past.csv")) == 12 and Image.open(tmp_path / "past.png").width > 800
    assert "needs a series with 6 known values" in command("backtest", model, table, "--horizon", 64).err
