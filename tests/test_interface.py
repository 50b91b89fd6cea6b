"""A program that was written against a release keeps working."""

import json

import pytest
from helpers import ROOT
from interface import interface

RELEASES = sorted(ROOT.glob("tests/formats/*/interface.json"))
NEVER_PROMISED = {"renyinp.TrainedModel.predictor", "renyinp.FieldModel"}
"""An undocumented method, and a constructor whose arguments no user could make."""


def breaks(released, current):
    """What a caller of the released form could no longer do."""
    by_position = [[name for name, positional, _ in each if positional] for each in (released, current)]
    defaults = {name: default for name, _, default in current}
    found = [
        f"{name} is gone, or has another default"
        for name, _, default in released
        if name not in defaults or default not in ("required", defaults[name])
    ]
    found += [
        f"{name} is newly required"
        for name, _, default in current
        if default == "required" and name not in {each[0] for each in released}
    ]
    if by_position[1][: len(by_position[0])] != by_position[0]:
        found.append("the positional arguments have moved")
    return found


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.parent.name)
def test_every_released_name_argument_setting_and_flag_is_still_there(release):
    released = json.loads(release.read_text("utf-8"))
    current = interface()
    promised = released.keys() - NEVER_PROMISED
    assert promised - current.keys() == set()
    assert {path: found for path in promised if (found := breaks(released[path], current[path]))} == {}


@pytest.mark.parametrize(
    "current",
    [
        [["a", True, "required"]],
        [["a", True, "required"], ["b", True, "2"]],
        [["a", True, "required"], ["c", True, "0"], ["b", True, "1"]],
        [["a", True, "required"], ["b", True, "1"], ["c", False, "required"]],
    ],
)
def test_a_lost_changed_moved_or_newly_required_argument_is_a_break(current):
    assert breaks([["a", True, "required"], ["b", True, "1"]], current)
