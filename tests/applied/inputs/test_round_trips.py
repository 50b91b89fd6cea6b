"""A result opens where its table came from, can be given back, and takes the place of nothing else."""

import csv
import errno
import io
import stat
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, observations_in, shops

import renyinp
from renyinp import InputError
from renyinp.applied.inputs.spreadsheets.writer import write_table
from renyinp.training.atomic import replacing, write_text

pytestmark = pytest.mark.filterwarnings("ignore::renyinp.Notice")
on_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX's modes and links")

SHOPS = {"task": "shop", "x": "date", "y": "y"}
FLAGS = ("--task", "shop", "--x", "date", "--y", "y")
RUNS = pd.DataFrame(
    {
        "heat": [40, 55.5, 70, 85, 100, 60, 90, 45],
        "time": [3, 1, 4, 2, 5, 5, 1, 2],
        "yield": [20.5, 31, 47.25, 52, 44, 35, 49, 24],
    }
)


def two_shops(*names):
    table = shops(2, 20).round({"y": 2})
    return table.assign(shop=table.shop.map(dict(zip(["s0", "s1"], names, strict=True))))


def cells_in(text, separator):
    return list(csv.DictReader(io.StringIO(text), delimiter=separator))


@pytest.mark.parametrize(
    ("separator", "decimal", "name", "written"),
    [(";", ",", "a.csv", ";"), (",", ",", "a.csv", ","), ("|", ".", "a.txt", "|"), ("\t", ",", "a.csv", ";")],
)
def test_a_result_has_its_tables_separator_and_decimal_mark(command, tmp_path, separator, decimal, name, written):
    table = two_shops("1.5", "b").assign(y=lambda rows: rows.y.where(rows.index != 19))
    table.to_csv(tmp_path / "in.csv", index=False, sep=separator, decimal=decimal)
    expected = renyinp.predict("pretrained", table, **SHOPS)
    renyinp.predict("pretrained", tmp_path / "in.csv", **SHOPS, out=tmp_path / name)
    printed = command("predict", "pretrained", tmp_path / "in.csv", *FLAGS).out
    for text, own in (((tmp_path / name).read_text(), written), (printed, separator)):
        found = pd.read_csv(io.StringIO(text), sep=own, decimal=decimal, dtype={"shop": str})
        np.testing.assert_allclose(found[["y", "y_mean"]], expected[["y", "y_mean"]], rtol=1e-6)
        assert found.shop[0] == "1.5"


def test_every_command_writes_in_the_tables_dialect(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    two_shops("a", "b").to_csv("sales.csv", index=False, sep=";", decimal=",")
    RUNS.to_csv("runs.csv", index=False, sep=";", decimal=",")
    command("backtest", "pretrained", "sales.csv", *FLAGS, "--horizon", 2, "--windows", 1, "--out", "tested.csv")
    command("anomalies", "pretrained", "sales.csv", *FLAGS, "--out", "odd.csv")
    factors = ("--x", "heat", "--x", "time", "--y", "yield", "--goal", "max")
    plate = command("suggest", "pretrained", "runs.csv", *factors, "--front", "front.csv").out
    assert Path("front.csv").read_text() == "heat;time;yield\n85;2;52\n"
    for text, column in (
        (Path("tested.csv").read_text(), "mean"),
        (Path("odd.csv").read_text(), "y_expected"),
        (plate, "yield_mean"),
    ):
        assert "," in cells_in(text, ";")[0][column] and "." not in text.split("\n", 1)[1]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("München", {"encoding": "cp1252"}),
        ("München", {"encoding": "utf-16"}),
        ("Köln", {"decimal": ","}),
        ("+44 London", {}),
    ],
)
def test_a_forecast_is_read_back_with_the_options_of_its_table(tmp_path, name, options):
    two_shops(name, "Bonn").to_csv(tmp_path / "sales.csv", index=False, **options)
    given = SHOPS | options
    out = tmp_path / "next.csv"
    renyinp.predict("pretrained", tmp_path / "sales.csv", **given, horizon=3, origin="2001-05-01", out=out)
    assert name in out.read_text("utf-8")
    found = renyinp.verify(out, tmp_path / "sales.csv", **given).forecasts
    assert found.shop.value_counts().to_dict() == {name: 3, "Bonn": 3} and found["mean"].between(50, 200).all()


def test_names_that_were_escaped_are_the_same_names(tmp_path):
    rows = pd.DataFrame({"id": "+ctrl", "arm": ["-salt", "@home"], "day": [1, 2], "=kg": ["-5%", "7%"]})
    write_table(rows.assign(day=[3, 4]), tmp_path / "plate.csv")
    header, pasted = (tmp_path / "plate.csv").read_text().split("\n", 1)
    assert pasted.startswith("'+ctrl,'-salt,3,'-5%")
    (tmp_path / "runs.csv").write_text(f"{header}\n{rows.to_csv(index=False, header=False)}{pasted}")
    found = observations_in(tmp_path / "runs.csv", "id", ["arm", "day"], "=kg")
    assert found.names == ["+ctrl"] and found.schema.inputs[0].levels == ("-salt", "@home")
    assert found.y[:, 0].tolist() == [-0.05, 0.07] * 2


@pytest.mark.parametrize("front", ["p.csv", "absent/../P.csv"])
def test_no_two_outputs_share_a_name(tmp_path, front):
    outputs = {"out": tmp_path / "p.csv", "front": tmp_path / front}
    with pytest.raises(InputError, match="another output"):
        renyinp.suggest("pretrained", RUNS, x=["heat", "time"], y="yield", goal="max", **outputs)
    assert not list(tmp_path.iterdir())


def test_a_suffix_never_gets_another_format(command, tmp_path):
    for arguments in (("compare", tmp_path), ("results", tmp_path), ("predict", "pretrained", "absent.csv")):
        status, _, message = command(*arguments, "--out", tmp_path / "t.tex")
        assert status == 1 and "can't be written as .tex" in message
    assert not list(tmp_path.iterdir())


@on_posix
def test_an_overwritten_file_keeps_its_mode_and_a_link_its_target(tmp_path):
    model = renyinp.load(ROOT / "tests/formats/1/clinic/model.safetensors")
    for name, write in (("model", model.save), ("t.csv", lambda path: write_table(RUNS, path))):
        target, link = tmp_path / name, tmp_path / f"latest-{name}"
        target.write_text("old")
        target.chmod(0o640)
        link.symlink_to(name)
        write(link)
        assert link.is_symlink() and target.read_bytes() != b"old" and stat.S_IMODE(target.stat().st_mode) == 0o640
    with replacing(target) as scratch:
        assert stat.S_IMODE(scratch.stat().st_mode) == 0o600


def test_a_full_disk_names_the_file_and_keeps_the_old_one(tmp_path):
    write_text(path := tmp_path / "out.csv", "old")
    with pytest.raises(OSError, match="No space") as error, replacing(path):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert error.value.filename == str(path) and [each.read_text() for each in tmp_path.iterdir()] == ["old"]
