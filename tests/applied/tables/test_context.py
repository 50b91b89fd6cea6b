"""Which rows a model reads, and what it makes of a series that is unlike those of training."""

import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import observations_in
from hypothesis import given
from hypothesis import strategies as st

from renyinp import Notice, fit, predict
from renyinp.applied.tables.expert.batches import like_sized
from renyinp.applied.tables.expert.context import chosen_rows

QUICK = {"task": "id", "members": 1, "steps": 60, "training": {"validation_tasks": 32}}
pytestmark = [pytest.mark.filterwarnings("ignore::renyinp.Notice"), pytest.mark.usefixtures("untrained_baseline")]


def lines(count, noise, seed):
    rng, x = np.random.default_rng(seed), np.arange(20)
    y = rng.normal(50, 5, (count, 1)) + rng.normal(0, 0.5, (count, 1)) * x + rng.normal(0, noise, (count, 20))
    return pd.DataFrame({"id": np.arange(y.size) // 20, "x": np.tile(x, count), "y": y.ravel()})


def coverage(model, table, known):
    filled = predict(model, table.assign(y=table.y.where(known)))[~known]
    return table.y[~known].between(filled["y_q0.05"], filled["y_q0.95"]).mean()


def counted(x, y):
    read = observations_in(pd.DataFrame({"id": "a", "day": x, "kg": y}))
    return sorted(read.y[read.known, 0].tolist())


@pytest.fixture(scope="module")
def model():
    return fit(lines(40, 0.2, 0), x="x", y="y", **QUICK | {"members": 2})


@given(st.integers(0, 1000), st.integers(1, 200), st.integers(3, 40))
def test_every_output_keeps_rows_within_the_limit(seed, rows, limit):
    rng = np.random.default_rng(seed)
    y = np.where(rng.random((rows, 3)) < rng.random(3) ** 3, 1.0, np.nan)
    y = y[~np.isnan(y).all(1)]
    kept = chosen_rows(np.arange(len(y), dtype=float)[:, None], y, limit)
    assert len(set(kept)) == len(kept) <= limit
    assert ((~np.isnan(y[kept])).sum(0) >= np.minimum((~np.isnan(y)).sum(0), limit // 3)).all()


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(1, 50)), max_size=40))
def test_the_batcher_takes_each_task_once_and_keeps_to_the_capacity(sizes):
    contexts, queries = np.array(sizes, int).reshape(-1, 2).T
    batches = list(like_sized(contexts, queries, lambda context, asked: 120 // (context + asked)))
    assert sorted(place for batch in batches for place in batch) == list(range(len(sizes)))
    assert all(len(batch) * (contexts[batch].max() + queries[batch].max()) <= 120 for batch in batches)


def test_a_rare_output_is_not_thinned_away():
    x = np.arange(1024)
    table = pd.DataFrame({"t": x, "a": np.sin(x / 50), "b": np.where(x % 100 == 0, 1005 + np.cos(x), np.nan)})
    filled = predict("pretrained", table, x="t", y=["a", "b"], particles=2)
    assert filled.b_mean.between(1003, 1007).all() and filled.b_std.max() < 3


def test_nor_is_it_for_a_fitted_model():
    rng = np.random.default_rng(0)
    history = lines(30, 0.2, 0).assign(b=lambda rows: rng.normal(1000, 20, 30)[rows.id] + rng.normal(0, 1, len(rows)))
    x = np.linspace(0, 19, 1024)
    b = np.where(np.arange(1024) % 100 == 0, 1025 + np.cos(x), np.nan)
    fitted = fit(history, x="x", y=["y", "b"], **QUICK | {"steps": 30})
    found = fitted.predict(x, np.column_stack([50 + rng.normal(0, 0.2, 1024), b]), [10.0])
    assert found.mean[0, 1].item() == pytest.approx(1025, abs=1.5) and found.std[0, 1] < 3


def test_replicates_count_and_copies_do_not():
    assert counted([1] * 10 + [2] * 10, [0] * 9 + [1] + [0] * 10) == [0] * 19 + [1]
    assert counted([1] * 20 + [2], [5] * 20 + [6]) == [5, 6]
    assert counted([1, 1, 2, 2] * 2, [1, 2, 3, 4] * 2) == [1, 2, 3, 4]
    assert counted([1, 1, 2, 2] + [3] * 20, [1, 2, 3, 4] + [5] * 20) == [1, 2, 3, 4, 5, 5]


@pytest.mark.parametrize("places", [8, 512])
def test_mostly_zeros_and_mostly_ones_are_told_apart_thinned_or_not(places):
    x, rare = np.repeat(np.arange(places), 10), np.tile([0] * 9 + [1], places)
    table = pd.concat([pd.DataFrame({"id": name, "x": x, "y": y}) for name, y in (("low", rare), ("high", 1 - rare))])
    means = predict("pretrained", table, task="id", x="x", y="y", grid=5, particles=2).groupby("id").y_mean.mean()
    assert means.to_dict() == pytest.approx({"low": 0.1, "high": 0.9}, abs=0.15)


@pytest.mark.parametrize("noise", [1, 4, 40])
def test_a_series_own_misfit_widens_its_intervals_and_is_named(model, noise):
    table = lines(60, noise, 1)
    with pytest.warns(Notice, match="'y' scatters up to .* in series '0'.* the intervals there are wider"):
        assert 0.85 < coverage(model, table, table.x % 2 == 0) < 0.97
    assert 0.85 < coverage(model, table, table.x < 10) < 0.97


def test_two_values_at_one_place_that_disagree_give_a_wide_interval(model):
    with pytest.warns(Notice, match="scatters"):
        low, high = model.predict([3, 3], [48, 62], [3]).quantile([0.05, 0.95])
    assert low < 48 and high > 62


def test_an_ordinary_series_keeps_the_noise_of_training_whatever_its_neighbours(model):
    ordinary, wild = lines(20, 0.2, 1), lines(1, 4, 2).assign(id=99)
    with warnings.catch_warnings(action="error"):
        alone = predict(model, ordinary)
    np.testing.assert_allclose(predict(model, pd.concat([ordinary, wild])).y_std[:400], alone.y_std, rtol=1e-4)
    assert alone.y_std.max() < 0.4


def test_a_network_that_cannot_widen_says_not_to_trust_it(monkeypatch):
    # Here the baseline's GP is the judge, so it must be trained.
    monkeypatch.undo()
    fitted = fit(lines(40, 0.2, 0), x="x", y="y", **QUICK | {"model": "rtnp", "steps": 40})
    with pytest.warns(Notice, match="scatters .* don't trust the intervals"):
        predict(fitted, lines(1, 4, 1))


def dosed(count, seed, missing=0.0):
    """The level is set by a dose that is the same throughout a series."""
    rng = np.random.default_rng(seed)
    table = lines(count, 0.2, seed).query("x < 8").assign(dose=lambda rows: rng.normal(0, 1, count)[rows.id])
    table = table.assign(y=10 * table.dose + rng.normal(0, 0.5, len(table)))
    return table.assign(dose=table.dose.where(table.id >= missing * count))


@pytest.mark.parametrize("missing", [0.0, 0.3])
def test_a_missing_input_is_unknown_and_not_typical(missing):
    fitted = fit(dosed(100, 0, missing), x=["x", "dose"], y="y", **QUICK)
    complete, blank, nothing = dosed(60, 1), dosed(60, 1, 1.0), np.zeros(480, bool)
    with pytest.warns(Notice, match="'dose' is missing in 480 rows of series '0'"):
        assert coverage(fitted, blank, pd.Series(nothing, blank.index)) > 0.8
    widths = [predict(fitted, each.assign(y=np.nan)).y_std.median() for each in (complete, blank)]
    assert widths[0] < 3 and 7 < widths[1] < 16
    assert coverage(fitted, blank, blank.x < 4) > 0.8
    assert predict(fitted, blank.assign(y=blank.y.where(blank.x < 4))).y_std.median() < 1.5
    paths = predict(fitted, blank.head(8).assign(y=np.nan), samples=48).filter(like="sample").to_numpy()
    assert paths.mean(0).std() > 6 > 3 * paths.std(0).mean()


def test_a_blank_in_an_input_that_varied_is_not_filled_from_the_row_above():
    rng = np.random.default_rng(0)
    table = lines(30, 0.2, 0).assign(
        price=lambda rows: rng.normal(0, 1, len(rows)), y=lambda rows: rows.y + 5 * rows.price
    )
    fitted, rows = fit(table, x=["x", "price"], y="y", **QUICK), table.head(12)
    lone = pd.DataFrame({"id": 0, "x": [0, 1], "price": [0.5, np.nan], "y": [52, np.nan]})
    assert predict(fitted, lone).y_std[1] > 3 and predict(fitted, lone.assign(price=np.nan)).y_std[1] > 3
    gap = rows.assign(price=rows.price.where(rows.x != 3))
    torch.testing.assert_close(
        fitted.predict(gap, gap, rows[9:]).std, fitted.predict(*[rows.drop(3)] * 2, rows[9:]).std
    )
