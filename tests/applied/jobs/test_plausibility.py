"""No expert leaves what a series and its peers make plausible, however awkward the series and its inputs."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import narrow

import renyinp
from renyinp.applied.forecasts.fit.process import RelatedPlan
from renyinp.applied.forecasts.process.windows import Windows
from renyinp.applied.inputs.observations.tables import named_columns, read_new_table

pytestmark = [pytest.mark.filterwarnings("ignore::renyinp.Notice"), pytest.mark.usefixtures("untrained_baseline")]

COLUMNS = {"task": "product", "x": ["month", "price"], "y": "y"}
HORIZON = 4
MONTHS = pd.date_range("2020-01-01", periods=36 + HORIZON, freq="MS")
STEPS = np.arange(len(MONTHS))

SHAPES = {
    "steady": lambda rng: np.ones(len(STEPS)),
    "sparse": lambda rng: (rng.random(len(STEPS)) < rng.uniform(0.1, 0.7)) * rng.lognormal(0, 1, len(STEPS)),
    "jumping": lambda rng: np.where(rng.integers(20, 36) > STEPS, 1, 10 ** rng.uniform(-3, 3)),
    "relaunched": lambda rng: (rng.integers(3, 20) > STEPS) / 100 + (rng.integers(25, 36) <= STEPS),
    "launched": lambda rng: 1.0 * (rng.integers(25, 36) <= STEPS),
    "spiking": lambda rng: np.where(rng.random(len(STEPS)) < 0.1, 100, 1),
}
"""What multiplies a product's usual sales at each step."""
PRICES = {
    "usual": lambda price, y: price,
    "0 for no sale": lambda price, y: price * (y > 0),
    "0 ahead": lambda price, y: price * (STEPS < 36),
    "in cents ahead": lambda price, y: price * np.where(STEPS < 36, 1, 100),
    "in cents once": lambda price, y: price * np.where(STEPS == 33, 100, 1),
    "nearly fixed": lambda price, y: np.where(STEPS < 36, 2 + price / 1000, price / 2),
}


def products(seed, prices=PRICES):
    """Every shape with every kind of price. Their sizes span four powers of ten, and the least are counted."""
    rng = np.random.default_rng(seed)
    parts = []
    for shape, factors in SHAPES.items():
        for kind in prices:
            price = rng.lognormal(0.7, 0.15, len(STEPS))
            y = (10 ** rng.uniform(0, 4) * factors(rng) * rng.lognormal(0, 0.2, len(STEPS)) * (2 / price) ** 2).round()
            rows = {"month": MONTHS, "price": PRICES[kind](price, y), "y": y}
            parts.append(pd.DataFrame({"product": f"{shape}, {kind}, {seed}"} | rows))
    return pd.concat(parts, ignore_index=True)


TRAINING = pd.concat([products(seed, ["usual", "0 for no sale"]) for seed in (100, 101)], ignore_index=True)


@pytest.fixture(scope="module")
def observations():
    return read_new_table(TRAINING, named_columns(**COLUMNS), is_for_forecasts=True).observations


@pytest.fixture(scope="module")
def forecasters(observations):
    """The wild one stands for any network that training might leave: it is far too high, and far too unsure."""
    shipped = renyinp.load("pretrained")
    process = RelatedPlan(HORIZON, steps=2, seed=0).fitted(observations, shipped.forecaster, None)
    network = deepcopy(process.network)
    network.prior.network[-1].bias.add_(3)
    wild = replace(process, network=network, blend=process.blend.replace(share=1))
    return {"filters": shipped, "process": replace(shipped, related=process), "wild": replace(shipped, related=wild)}


def forecasts(model, known, seed):
    """With each product's greatest known value as `top`, and how many months it has `sold` in."""
    table = products(seed)
    table = table[table.month >= MONTHS[-HORIZON - known]]
    table = table.assign(y=table.y.where(table.month < MONTHS[-HORIZON]))
    found = renyinp.predict(model, table, **COLUMNS, horizon=HORIZON)
    assert len(found) == HORIZON * len(SHAPES) * len(PRICES)
    known = table.groupby("product").y.agg(top="max", sold=lambda y: (y > 0).sum())
    return found.join(known.clip(lower=1), "product")


def check_plausible(found, top):
    assert (found["y_q0.05"] >= 0).all() and (found["y_q0.05"] <= found["y_q0.95"]).all()
    np.testing.assert_array_less(found.y_mean / top, 15)
    np.testing.assert_array_less(found["y_q0.95"] / top, 50)


@pytest.mark.parametrize("known", [36, 10, 3])
@pytest.mark.parametrize(("seed", "name"), list(enumerate(["filters", "process", "wild"])))
def test_a_forecast_stays_near_what_its_series_or_a_new_ones_peers_have_shown(forecasters, seed, name, known):
    found = forecasts(forecasters[name], known, seed)
    is_new = (found.sold < 6) & (name != "filters")
    check_plausible(found, found.top.clip(lower=is_new * TRAINING.y.max()))


def test_a_filled_gap_stays_near_what_its_series_has_shown():
    table = products(4)
    table["y"] = table.y.mask(table.month.isin(MONTHS[[10, 33, 37]]))
    found = renyinp.predict("pretrained", table, **COLUMNS)
    check_plausible(found, table.groupby("product").y.transform("max").clip(lower=1))


def test_a_table_model_stays_near_its_training_or_has_an_interval_that_reaches_it():
    model = renyinp.fit(TRAINING[TRAINING.month >= MONTHS[-12]], **COLUMNS, model=narrow("gpnp"), members=1, steps=2)
    found = forecasts(model, 8, seed=5)
    top = found.top.clip(lower=TRAINING.y.max())
    is_far = found.price > 10 * TRAINING.price.max()
    check_plausible(found[~is_far], top[~is_far])
    assert is_far.any() and (found["y_q0.05"] < top)[is_far].all()


def test_a_sparse_field_stays_near_its_values_or_has_an_interval_that_reaches_them():
    table = products(6, ["usual"]).query("product.str.startswith('sparse')").assign(east=STEPS)
    model = renyinp.fit(table, space=["east", "price"], y="y", steps=4)
    asked = pd.DataFrame({"east": [20.5, 45, 4000, 20], "price": [2, 0, 2, 200]})
    found = renyinp.predict(model, pd.concat([table, asked], ignore_index=True))
    check_plausible(found[:-2], table.y.max())
    assert (found["y_q0.05"][-2:] < table.y.max()).all()


def test_the_process_never_learns_from_a_context_that_is_a_run_of_zeros(forecasters, observations):
    layout = forecasters["process"].related.layout
    windows = Windows(layout, observations, observations.by_series(observations.known))
    context, _ = windows.sample(300, torch.Generator().manual_seed(0))
    known, zeros = (each.sum((1, 2)) for each in (context.mask, context.mask & (context.y == layout.zeros.item())))
    assert zeros.max() > 10 and known[zeros == known].max() == 1
