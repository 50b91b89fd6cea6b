"""What a forecast makes of further inputs, within their range in the past and beyond it."""

import numpy as np
import pandas as pd
import pytest
from helpers import dated

from renyinp import Notice, load, predict

pytestmark = pytest.mark.filterwarnings("ignore::renyinp.Notice")


@pytest.fixture(scope="module")
def model():
    return load("pretrained", device="cpu")


def next_week(model, past, values):
    """The forecast at each of some values of the input."""
    future = dated(np.full(len(past) + 1, np.nan), "W")[-1:]
    scenarios = [pd.concat([past, future.assign(z=value)]).assign(scenario=at) for at, value in enumerate(values)]
    return predict(model, pd.concat(scenarios), task="scenario", x=["date", "z"], y="y", horizon=1)


def juice(seed):
    """Mostly at a regular price that moves by a cent or two, with deep cuts."""
    rng = np.random.default_rng(seed)
    price = np.where(rng.random(120) < 0.6, 4.5 + rng.integers(0, 3, 120) / 100, rng.uniform(2, 4.4, 120))
    return dated(1500 * (price / 4.5) ** -3 * rng.lognormal(0, 0.35, 120), "W").assign(z=price)


@pytest.mark.parametrize("seed", range(5))
def test_sales_keep_falling_past_the_highest_price_and_grow_less_sure(model, seed):
    found = next_week(model, juice(seed), [4.5, 4.6, 5.4, 6, 45])
    assert (found.y_mean[:4].diff()[1:] < 0).all() and 0 < found.y_mean[4] < found.y_mean[0]
    assert (found.y_std / found.y_mean).is_monotonic_increasing
    assert found.y_std[3] / found.y_mean[3] > 1.2 * found.y_std[0] / found.y_mean[0]


def test_a_price_far_from_the_past_is_named(model):
    with pytest.warns(Notice, match="'z' takes values there unlike any in its past"):
        next_week(model, juice(0), [5.4])


def test_a_promotion_raises_sales_by_a_share_of_what_they_have_grown_to(model):
    rng = np.random.default_rng(0)
    is_on = (rng.random(100) < 0.25) & (np.arange(100) < 60)
    sales = np.linspace(100, 1000, 100) * (1 + is_on) * rng.lognormal(0, 0.03, 100)
    plain, promoted = next_week(model, dated(sales, "W").assign(z=is_on), [0, 1]).itertuples()
    assert promoted.y_mean / plain.y_mean == pytest.approx(2, abs=0.1)
    assert promoted.y_std / plain.y_std == pytest.approx(2, abs=0.1)


def test_a_real_bend_is_learned_and_goes_on_outwards_with_wider_intervals(model):
    rng = np.random.default_rng(0)
    heat = rng.permutation(np.linspace(0, 30, 300))
    past = dated(5 * np.abs(heat - 15) - 20 + rng.normal(0, 1, 300), "W").assign(z=heat)
    found = next_week(model, past, [-5, 2, 15, 28, 35])
    np.testing.assert_allclose(found.y_mean, [80, 45, -20, 45, 80], atol=5)
    assert found.y_std[[0, 4]].min() > 1.5 * found.y_std[1:4].max()


def test_promotions_that_differ_from_each_other_get_wider_intervals(model):
    rng = np.random.default_rng(0)
    is_on = rng.random(200) < 0.25
    sales = 100 * (1 + 2 * is_on) * rng.lognormal(0, np.where(is_on, 0.3, 0.05))
    promoted = next_week(model, dated(sales, "W").assign(z=is_on), [1])
    assert (promoted.y_std / promoted.y_mean).item() == pytest.approx(0.3, abs=0.08)
