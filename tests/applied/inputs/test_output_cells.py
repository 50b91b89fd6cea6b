"""What each output is taken for, and how its cells are read."""

import numpy as np
import pandas as pd
import pytest

from renyinp import InputError, Notice
from renyinp.applied.inputs.observations.declarations import Declared
from renyinp.applied.inputs.observations.tables import named_columns, read_known_table, read_new_table

pytestmark = pytest.mark.filterwarnings("ignore::renyinp.Notice")


def read(cells, kind=None, censored=None, exposure=None, **columns):
    table = pd.DataFrame({"t": range(len(cells)), "y": cells, **columns})
    declared = Declared({} if kind is None else {"Y": kind}, censored, exposure)
    return read_new_table(table, named_columns(None, "t", "y"), declared=declared).observations


def values(observations):
    return np.nan_to_num(observations.y[:, 0], nan=-9).tolist()


@pytest.mark.parametrize(
    "cells",
    [
        [1, 0, None, 1],
        ["1", "0", "NA", "1.0"],
        ["yes", "no", "", " YES "],
        ["Y", "no", "None", "yes"],
        [True, False, None, True],
        ["TRUE", "FALSE", "-", "true"],
        ["positive", "negative", None, "Positive"],
        ["sick", "healthy", None, "sick"],
        pd.array([True, False, None, True], "boolean"),
    ],
)
def test_two_values_are_binary_however_they_are_spelt(cells):
    with pytest.warns(Notice, match="y_mean is the probability of '(?i:1|yes|true|positive|sick|y)'"):
        observations = read(cells)
    assert observations.schema.outputs[0].kind == "binary" and values(observations) == [1, 0, -9, 1]


def test_a_later_table_may_spell_yes_and_no_otherwise():
    for first, later in ((["no", "yes"], [1, 0]), ([0, 1], ["Yes", "N"]), ([False, True], ["1", "0"])):
        table = pd.DataFrame({"t": [0, 1], "y": later})
        assert values(read_known_table(table, read(first).schema).observations) == [1, 0]


@pytest.mark.parametrize(
    ("cells", "kind", "levels", "numbers"),
    [
        (["b", "A", "c", "a ", "A"], None, ("A", "b", "c"), [1, 0, 2, 0, 0]),
        (["none", "Severe", "NA"], "ordinal:none,mild,severe", ("none", "mild", "severe"), [1, 3, -9]),
        (["low", "high"], ["low", "high", "top"], ("low", "high", "top"), [1, 2]),
        (pd.Categorical(["z", "a"], ["z", "m", "a"], ordered=True), None, ("z", "m", "a"), [1, 3]),
        ([5, 1, 2, 10], "ordinal", (*"123456789", "10"), [5, 1, 2, 10]),
        (["0,5", "1,5", "2"], "ordinal", ("0.5", "1.5", "2"), [0.5, 1.5, 2]),
        ([1, 3], "ordinal:3,2,1", ("3", "2", "1"), [3, 1]),
        ([30, 10, 20], "category", ("10", "20", "30"), [2, 0, 1]),
        ([2, 1], "binary", ("1", "2"), [1, 0]),
        (["ill", "well"], "binary:well,ill", ("well", "ill"), [1, 0]),
    ],
)
def test_levels_and_their_order(cells, kind, levels, numbers):
    observations = read(cells, kind)
    assert observations.schema.outputs[0].levels == levels and values(observations) == numbers


def test_small_whole_numbers_stay_real_with_a_suggestion():
    with pytest.warns(Notice, match="kinds={'y': 'count'}"):
        assert read([0, 3, 1, 7]).schema.output_kinds == ()
    assert values(read(["None", "None", "None", "2.5", "30"])) == [-9, -9, -9, 2.5, 30]
    assert read([0, 1, 1], "real").schema.output_kinds == ()


def test_each_censored_cell_has_its_own_limit_and_side():
    observations = read(["<50", "< 0,5", ">750.000,5", "≤ 20", "12,5", ">=3", ""])
    assert values(observations) == [50, 0.5, 750000.5, 20, 12.5, 3, -9]
    assert observations.sides[:, 0].tolist() == [-1, -1, 1, -1, 0, 1, 0]
    flagged = read([50, 0.5, 750000.5, 20, 12.5, 3, None], censored="f", f=[1, "below", 2, "yes", 0, ">", None])
    assert flagged.fingerprint() == observations.fingerprint() != read([50, 0.5, 750000.5, 20, 12.5, 3]).fingerprint()


def test_a_censored_count_knows_whether_it_may_equal_its_limit():
    assert values(read(["<5", "≤5", ">5", ">=5", "<2.5", "5"], "count")) == [5, 6, 5, 4, 3, 5]
    assert values(read([5, 5, 5], "count", censored="f", f=[1, 2, 0])) == [6, 4, 5]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ([1, -2, 3], {"kind": "count"}, "'y' has '-2' in row 1, but a count is a whole"),
        ([1, 2, 2.5], {"kind": "count"}, "'2.5' in row 2, but a count"),
        (["3", "<0"], {"kind": "count"}, "row 1, but no count is below 0"),
        ([0, 1, 0, 1, 2], {"kind": "binary"}, "'2' in row 4, but it is binary, with the levels '0', '1'"),
        (["yes", "no", "yes", "no", "maybe"], {"kind": "binary"}, "'maybe' in row 4"),
        (["low", "hihg"], {"kind": ["low", "high"]}, "'hihg' in row 1, but it is ordinal"),
        (["a", "b", "c"], {"kind": "ordinal"}, "a, b, c. need an order; .* y=ordinal:LOW"),
        (["a", "b"], {"kind": "ordinal:a,b,A"}, "name one of them twice"),
        (["yes", "no"] * 20 + ["yse"], {}, "'yse' in row 40, but it is binary"),
        (["a", "a"], {}, "has 1 level"),
        ([f"x{at}" for at in range(30)], {}, "30 level.* from 2 to 20"),
        (["1.5", "2.5", "high"], {}, "'high' in row 2, which is not a number"),
        (["12 kg", "13 kg", "14 kg"], {}, "which is not a number"),
        (["1.5", "2.5", "<LOD"], {}, "'<LOD' in row 2, which has no number; write its limit"),
        ([1, 2], {"kind": "poisson"}, "choose from real, count, binary, ordinal, category"),
        ([1.5, 2], {"censored": "f", "f": [0, -1]}, "'f' has '-1' in row 1, but a flag must be"),
        ([1.5, None], {"censored": "f", "f": [0, 1]}, "needs the limit there"),
        (["<1", "2"], {"censored": "f", "f": [2, 0]}, "on the other side"),
        ([1.5, 2], {"censored": "g"}, "unknown column 'g'"),
        (["no", "yes"], {"censored": "f", "f": [0, 1]}, "only real numbers and counts can be censored"),
        ([1, 2], {"exposure": "e", "e": [1, -1]}, "'e' has '-1' in row 1, but an exposure can't be negative"),
        ([1, 2], {"exposure": "e", "e": [0, 1]}, "row 0, so the count there must be 0"),
        ([1, 2, 3], {"exposure": "e", "e": [2, 1, None]}, "row 2, but every count needs its exposure"),
        ([1, 2], {"exposure": "e", "e": [2, 1], "kind": "real"}, "an exposure multiplies a count"),
    ],
)
def test_what_a_kind_forbids_is_named(cells, options, message):
    with pytest.raises(InputError, match=message):
        read(cells, **options)
