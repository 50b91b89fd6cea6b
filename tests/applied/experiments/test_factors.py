"""The space of an experiment: as stated, as learned from a table, and as runs that can be made."""

import numpy as np
import pandas as pd
import pytest
from helpers import observations_in

import renyinp
from renyinp import InputError
from renyinp.applied.experiments.factors import stated
from renyinp.applied.experiments.factors.domain import Domain
from renyinp.applied.experiments.factors.learning import are_campaigns, space_of
from renyinp.applied.experiments.factors.space import Space
from renyinp.applied.experiments.factors.stated import limits_in
from renyinp.training.data.schema import Column, TableSchema

pytestmark = pytest.mark.filterwarnings("ignore::renyinp.Notice")

SHARE = {"from": 0, "to": 1}
MIXTURE = {
    "limits": ["oil + water + wax = 1", "2 * wax <= oil", "layers + 0.1 heat <= 12"],
    "oil": SHARE,
    "water": {"from": 0.2, "to": 0.7},
    "wax": SHARE,
    "layers": {"from": 1, "to": 8, "whole": True},
    "heat": {"from": 20, "to": 90, "step": 2.5},
    "rate": {"from": 1e-5, "to": 0.1, "log": True},
    "time": [1, 4, 24],
}


def domain_of(entries):
    schema = TableSchema(task=(), x=[name for name in entries if name != "limits"], y=["y"])
    schema = schema.replace(kinds=[Column()] * len(schema.x))
    return Domain(stated.overruled(Space(), entries, schema.x), schema, np.full(len(schema.x), np.nan))


def design(factors, count=8):
    return renyinp.suggest("pretrained", goal="max", y="y", factors=factors, count=count)


@pytest.mark.parametrize(
    ("text", "weights", "low", "high"),
    [
        ("a + 2*B <= 3", {"a": 1, "b": 2}, None, 3),
        ("a ≥ b − 1e-2", {"a": 1, "b": -1}, -0.01, None),
        ("1 = .5 a + flow-rate", {"a": -0.5, "flow-rate": -1}, -1, -1),
    ],
)
def test_a_limit_is_read_as_it_is_written(text, weights, low, high):
    (limit,) = limits_in(text, ["a", "b", "flow-rate"])
    assert (limit.weights, limit.low, limit.high) == (weights, low, high)


def test_every_run_of_a_space_can_be_made():
    domain, rng = domain_of(MIXTURE), np.random.default_rng(0)
    spread = domain.spread(512, rng)
    runs = pd.DataFrame(np.vstack([spread, domain.near(spread, 0.2, rng)]), columns=domain.schema.x)
    assert len(runs) > 500
    np.testing.assert_allclose(runs.oil + runs.water + runs.wax, 1, atol=1e-9)
    assert (2 * runs.wax <= runs.oil + 1e-9).all() and (runs.layers + runs.heat / 10 <= 12 + 1e-9).all()
    assert runs.water.between(0.2, 0.7).all() and (runs.wax >= 0).all() and runs.rate.between(1e-5, 0.1).all()
    assert set(runs.layers) == set(range(1, 9)) and set(runs.time) == {1, 4, 24} and not (runs.heat % 2.5).any()
    assert 0.35 < (runs.rate < 1e-3).mean() < 0.65


def test_a_small_space_is_listed_whole():
    domain = domain_of({"a": [0, 1, 2, 3], "b": {"from": 0, "to": 0.3, "step": 0.1}, "limits": "a + 10 b < 3"})
    runs = domain.spread(100, np.random.default_rng(0)).tolist()
    assert runs == [[0, 0], [0, 0.1], [0, 0.2], [1, 0], [1, 0.1], [2, 0]]


@pytest.mark.parametrize("unit", [1e-19, 1, 1e19])
@pytest.mark.parametrize("step", [0, 100])
def test_a_strict_limit_is_strict_in_any_units(unit, step):
    heat = {"from": 600 * unit, "to": 1200 * unit, "step": step * unit}
    runs = design({"anneal": heat, "sinter": heat, "limits": "anneal < sinter"}, 21)
    assert len(runs) == 21 and (runs.sinter - runs.anneal).min() > 0.9 * unit
    assert all(float(f"{each:.4g}") == each for each in runs.anneal if each not in heat.values())


@pytest.mark.parametrize(("step", "octane", "count"), [(0, 97.5, 8), (0.01, 97.5, 8), (0, 99, 1)])
def test_a_blend_that_exists_is_found(step, octane, count):
    limits = ["a + b + c + d + f + g = 1", f"87 a + 89 b + 91 c + 92 d + 95 f + 99 g >= {octane}"]
    shares = design(dict.fromkeys("abcdfg", SHARE | {"step": step}) | {"limits": limits})[list("abcdfg")]
    assert len(shares) == count and (shares @ [87, 89, 91, 92, 95, 99] >= octane - 1e-9).all()
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert shares.equals(shares.round(2))


def test_twelve_times_are_put_in_rising_order():
    names = [f"t{at}" for at in range(12)]
    runs = design(dict.fromkeys(names, SHARE | {"to": 60}) | {"limits": " < ".join(names)})[names]
    assert len(runs) == 8 and (np.diff(runs) > 0).all()


def test_the_only_run_among_listed_values_and_steps_is_found():
    whole = {"from": 0, "to": 400, "whole": True}
    domain = domain_of({"a": [1, 10, 100], "b": whole, "c": whole, "limits": ["a + 401 b + 997 c = 4800", "b < c"]})
    assert domain.spread(128, np.random.default_rng(0)).tolist() == [[10, 2, 4]]


def test_a_first_design_gives_every_level_its_turn_among_ten_million_combinations():
    runs = design({name: [f"{name}{at}" for at in range(10)] for name in "abcdefg"}, 10)
    assert runs[list("abcdefg")].nunique().min() >= 7
    assert runs.chance.isna().all()


@pytest.mark.parametrize(
    ("factors", "words"),
    [
        ({}, "empty"),
        ({"a": []}, "no settings"),
        ({"a": {"from": 3, "to": 1}}, "no setting from 3 to 1"),
        ({"a": {"from": 0.2, "to": 0.8, "whole": True}}, "no setting"),
        ({"a": {"from": 0, "too": 1}}, "'too', but takes only"),
        ({"a": {"from": 0, "to": 1, "log": True}}, "above 0"),
        ({"a": {"from": 0, "to": float("nan")}}, "must be a number"),
        ({"a": "40-100"}, "write the range"),
        ({"a": SHARE, "b": SHARE, "Limit": ["a + b >= 3"]}, "no run within"),
        ({"a": SHARE, "b": SHARE, "limits": ["a < b", "b < a"]}, "no run within"),
        (dict.fromkeys("abc", SHARE | {"step": 0.01}) | {"limits": "a + b + c = 0.995"}, "no run within"),
        ({"a": ["x", "X "]}, "listed twice"),
        ({"a": SHARE, "b": SHARE, "limits": ["a + b >= 3"]}, "no run within"),
        ({"a": SHARE, "b": SHARE, "limits": ["a + c <= 1"]}, "in terms of a, b"),
        ({"a": SHARE, "b": SHARE, "limits": ["a * b <= 1"]}, "can't read the limit"),
    ],
)
def test_a_wrong_space_gets_one_line(factors, words):
    with pytest.raises(InputError, match=words) as error:
        design(factors)
    assert "\n" not in str(error.value)


def test_a_table_shows_its_shares_whole_numbers_lists_and_the_properties_of_levels():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.dirichlet([2, 2, 2], 90), columns=["a", "b", "c"]).assign(
        id=np.repeat(list("pqr"), 30),
        size=np.repeat([1.0, 2, 4], 30),
        layers=rng.integers(2, 40, 90),
        heat=rng.choice([25, 60, 95], 90),
        ligand=rng.choice(["x", "y", "z"], 90),
        kg=rng.normal(size=90),
    )
    table["cone"] = table.ligand.map({"x": 118.0, "y": 145, "z": 182})
    observations = observations_in(table, x=["a", "b", "c", "size", "layers", "heat", "ligand", "cone"])
    space = space_of(observations, {})
    assert are_campaigns(observations)
    assert {factor.name for factor in space.factors} == {"a", "b", "c", "layers", "heat", "ligand"}
    assert [(set(limit.weights), limit.low, limit.high) for limit in space.limits] == [({"a", "b", "c"}, 1, 1)]
    assert (space.factor("layers").step, space.factor("heat").values) == (1, (25, 60, 95))
    assert space.factor("ligand").descriptions == {"cone": (118, 145, 182)}


def test_courses_in_time_are_no_campaigns():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": np.repeat(list("pqr"), 20), "day": np.tile(np.arange(20), 3)})
    table = table.assign(price=rng.normal(size=60), kg=rng.normal(size=60))
    assert not are_campaigns(observations_in(table, x=["day", "price"]))
