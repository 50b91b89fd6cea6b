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


def next_months(model, sales, past, future):
    """The forecasts at some pairs of a price and a discount."""
    price, discount = np.vstack([past, future]).T
    table = dated(np.append(sales, np.full(len(future), np.nan)), "MS").assign(price=price, discount=discount)
    return predict(model, table, x=["date", "price", "discount"], y="y", horizon=len(future), keep_outliers=True)


@pytest.mark.parametrize(("months", "usual"), [([46, 47], 0), ([20, 35], 0), ([20, 35], 2)])
def test_inputs_that_fit_two_sales_exactly_leave_the_next_one_unsure(model, months, usual):
    sales, past = usual * np.random.default_rng(0).lognormal(0, 0.02, 48), np.zeros((48, 2))
    sales[months], past[months] = [26.4, 37.9], [[1600, 14.6], [1657, 13.1]]
    found = next_months(model, sales, past, [[1687, 12.2], [1647, 12.9], [1916, 13.4]])
    assert (found["y_q0.05"] < 26.4).all() and (found["y_q0.95"] > 37.9).all() and (found.y_mean < 100).all()


def test_sales_that_come_only_with_a_price_vary_as_those_sales_have(model):
    rng = np.random.default_rng(0)
    is_sold = rng.random(120) < 0.12
    sales = is_sold * rng.uniform(10, 50, 120)
    found = next_months(model, sales, np.outer(is_sold, [1600, 0]), [[1600, 0], [0, 0]])
    assert found.y_std[0] == pytest.approx(sales[is_sold].std(), rel=0.3) and found["y_q0.95"][1] < 10


@pytest.mark.parametrize("zeros", [0, 4])
def test_a_price_of_0_keeps_the_forecast_near_what_the_series_has_sold(model, zeros):
    rng = np.random.default_rng(0)
    regular, discount = rng.uniform(1600, 1700, 48), rng.uniform(0, 50, 48)
    sales = 100 * np.exp((1650 - regular) / 100) * rng.lognormal(0, 0.05, 48)
    sales[5 : 5 + 10 * zeros : 10] = 0
    found = next_months(model, sales, np.column_stack([regular - 16 * discount, discount]), [[0, 0]])
    assert found.y_mean.item() < 2 * sales.max()


def test_a_price_that_has_only_risen_as_sales_grew_does_not_multiply_them_at_0(model):
    rng = np.random.default_rng(0)
    price = 1000 + np.linspace(0, 500, 48) + rng.normal(0, 15, 48)
    sales = 100 * np.exp(np.linspace(0, 2.5, 48) - (price - 1000) / 200) * rng.lognormal(0, 0.02, 48)
    found = next_months(model, sales, np.outer(price, [1, 0]), [[0, 0]])
    assert sales[-1] < found.y_mean.item() < 3 * sales.max()


def test_a_series_of_zeros_may_sell_once_it_has_a_price(model):
    unpriced, priced = next_months(model, np.zeros(48), np.zeros((48, 2)), [[0, 0], [1800, 10]])["y_q0.95"]
    assert unpriced == 0 and priced > 1
