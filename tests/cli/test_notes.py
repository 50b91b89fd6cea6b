"""A note names flags in the command, and arguments in Python."""

import ast
import inspect
import re
import warnings

import pandas as pd
import pytest
import typer
from helpers import ROOT

import renyinp
from renyinp import Notice, cli
from renyinp.applied.inputs.observations.output_kinds import output_of

FLAG = re.compile(r"(?<!\S)--[a-z][a-z-]*")


def possible_notes(node):
    """The sentences under a node of the source, other than docstrings and errors."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and len(node.value.split()) > 2:
        yield node.value
    is_a_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if not is_a_docstring and not isinstance(node, ast.Raise):
        for child in ast.iter_child_nodes(node):
            yield from possible_notes(child)


def test_every_flag_in_a_note_becomes_an_argument_of_each_function_whose_command_has_the_flag():
    package = ROOT / "src/renyinp"
    files = {*package.rglob("*.py")} - {*package.glob("cli/*.py"), package / "applied/refusals.py"}
    notes = [note for file in files for note in possible_notes(ast.parse(file.read_text("utf-8")))]
    flags = {flag for note in notes for flag in FLAG.findall(note)}
    assert {"--keep-outliers", "--bounds", "--no-escape", "--category", "--dates"} <= flags
    assert [note for note in notes if FLAG.search(str(Notice(note)))] == []

    commands = typer.main.get_command(cli.app).commands
    for flag in flags:
        argument = str(Notice(flag)).partition("=")[0]
        verbs = [
            verb
            for verb in commands.keys() & set(renyinp.__all__)
            if any(flag in (*each.opts, *each.secondary_opts) for each in commands[verb].params)
        ]
        taking = [verb for verb in verbs if argument in inspect.signature(getattr(renyinp, verb)).parameters]
        # The commands `train` and `tune` put some of their flags in a `Run`.
        assert taking and set(verbs) - set(taking) <= {"train", "tune", "bench"}, flag


@pytest.mark.parametrize("name", ["--task", "a --keep-outliers b", "it's --x", '"it\'s" --x', "\\", "--kind a=b"])
def test_a_users_quoted_text_is_never_respelt(name):
    note = "the table's series {!r} and {!r} end before the series' own step; give {}"
    assert str(Notice(note.format(name, name, "--bounds 0:"))) == note.format(name, name, "bounds=(0, None)")


@pytest.mark.parametrize("name", ["sick", "is it's --x", "größe=1"])
def test_the_kind_in_a_note_can_be_pasted_into_python(name):
    with pytest.warns(Notice) as said:
        output_of(pd.Series(["at <=5 days", "more"], name=name), None)
    pasted = re.search("kinds=(.*) turns", str(said[0].message))[1]
    assert ast.literal_eval(pasted) == {name: "binary:more,at <=5 days"}


def test_the_same_note_names_a_flag_in_the_command_and_an_argument_in_python(command, tmp_path):
    path = tmp_path / "t.csv"
    pd.DataFrame({"t": range(12), "y": [1.5, 2.5, 2.1, 1.7, -999, 2.2, 1.9, 2.4, 1.6, 2.0, 2.3, None]}).to_csv(path)
    assert "; --keep-outliers keeps" in command("predict", "pretrained", path, "--x", "t", "--y", "y").err
    with warnings.catch_warnings(record=True, action="always") as said:
        renyinp.predict("pretrained", path, x="t", y="y")
    notes = " ".join(str(each.message) for each in said)
    assert "; keep_outliers=True keeps" in notes and "--" not in notes
