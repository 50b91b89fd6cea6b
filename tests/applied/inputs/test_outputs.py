"""Where results go: no input is lost, a failure comes first, and users' text stays text."""

import csv
import io
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import lines_table, narrow, small_run
from matplotlib import font_manager
from matplotlib.figure import Figure

import renyinp
from renyinp import InputError, Notice, TrainedModel
from renyinp.applied.inputs.spreadsheets.writer import write_csv
from renyinp.training.atomic import write_text
from renyinp.training.plots.predictions import draw_curve

TINY = {"model": narrow("gpnp"), "members": 1, "steps": 3, "training": {"validation_tasks": 8}}
COLUMNS = {"task": "id", "x": "day", "y": "kg"}


@pytest.fixture(scope="module")
def model():
    return renyinp.fit(lines_table(), **COLUMNS, **TINY)


@pytest.fixture
def table(tmp_path):
    lines_table(seed=1).to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


def test_an_input_is_known_by_any_path(model, table, tmp_path):
    before = table.read_bytes()
    (tmp_path / "link.csv").symlink_to(table)
    for out in (tmp_path / "nope/../table.csv", tmp_path / "link.csv"):
        with pytest.raises(InputError, match="is an input"):
            renyinp.predict(model, table, out=out)
        with pytest.raises(InputError, match="is an input"):
            renyinp.fit(table, **COLUMNS, **TINY, out=out, overwrite=True)
    assert table.read_bytes() == before and not (tmp_path / "nope").exists()


@pytest.mark.parametrize("folder", ["table.csv", "x" * 300])
def test_an_output_that_cannot_be_written_is_refused_before_any_work(model, table, tmp_path, folder):
    out, absent = tmp_path / folder / "out", tmp_path / "absent.csv"
    for job in (
        lambda: renyinp.fit(absent, **COLUMNS, out=out),
        lambda: renyinp.predict(model, absent, out=out.with_suffix(".csv")),
        lambda: renyinp.predict(model, absent, plot=out.with_suffix(".png")),
        lambda: renyinp.score(model, absent, plot=out.with_suffix(".png")),
        lambda: renyinp.plot(model, out.with_suffix(".png"), absent),
        lambda: renyinp.train(small_run(), out, on_progress=pytest.fail),
        lambda: renyinp.reproduce("table1", out, budget="smoke", on_progress=pytest.fail),
    ):
        with pytest.raises(InputError, match="can't be written"):
            job()


def test_a_result_that_another_program_holds_is_named_and_kept(tmp_path, monkeypatch):
    def refuse(scratch, target):
        raise PermissionError(13, "Access is denied", str(scratch), None, str(target))

    (tmp_path / "out.csv").write_text("old")
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(PermissionError, match="has it open") as error:
        write_text(tmp_path / "out.csv", "new")
    assert error.value.filename == str(tmp_path / "out.csv")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.csv", "old")]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_files_open_under_a_path_that_is_not_utf8(model, table, tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    model.save(folder / "model.safetensors")
    pd.read_csv(table).to_parquet(tmp_path / "table.parquet")
    shutil.copy(tmp_path / "table.parquet", folder)
    filled = renyinp.predict(folder, folder / "table.parquet", out=folder / "out.parquet")
    assert filled.kg_mean.equals(renyinp.predict(model, table).kg_mean) and (folder / "out.parquet").exists()


def test_a_line_break_in_a_cell_starts_no_row():
    cells, file = ["a\r=1+1", "b\n=1+1", "plain"], io.StringIO(newline="")
    write_csv(pd.DataFrame({"note\r=2": cells, "y": 1.5}), file)
    rows = list(csv.reader(io.StringIO(file.getvalue(), newline="")))
    assert rows == [["note\r=2", "y"], *([cell, "1.5"] for cell in cells)]


def test_escape_codes_reach_a_file_but_not_a_terminal():
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    frame, terminal, file = pd.DataFrame({"\x1b[2Jid": ["\x1b]0;x\x07"]}), Terminal(), io.StringIO()
    write_csv(frame, terminal)
    write_csv(frame, file)
    assert (terminal.getvalue(), file.getvalue()) == ("\\x1b[2Jid\n\\x1b]0;x\\x07\n", "\x1b[2Jid\n\x1b]0;x\x07\n")


def test_names_that_no_font_has_get_one_note(model, tmp_path, monkeypatch):
    own = [font for font in font_manager.fontManager.ttflist if "mpl-data" in font.fname]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", own)
    with pytest.warns(UserWarning) as said:
        renyinp.predict(model, lines_table(2, seed=1).assign(id=["北京"] * 8 + ["上海"] * 8), plot=tmp_path / "p.png")
    assert [each.category for each in said] == [Notice] and "Noto Sans CJK" in str(said[0].message)


def test_the_truth_is_drawn_in_order_whatever_order_a_source_gives():
    run, axes = small_run(), Figure().add_subplot()
    task = run.data.source("test").sample(1, renyinp.method.streams.generator(0, "test")).trimmed()
    draw_curve(axes, TrainedModel(run, run.build(), 0, 0.0), run.data, task)
    (truth,) = (line for line in axes.lines if line.get_label() == "truth")
    assert list(truth.get_xdata()) == sorted(task.target.x.flatten().tolist()) != task.target.x.flatten().tolist()


def test_a_fit_resumes_and_is_recognised_on_a_cpu_whose_last_digits_differ(tmp_path, monkeypatch):
    arguments, heard = COLUMNS | TINY | {"out": tmp_path / "model.safetensors"}, []

    def stop(progress):
        if progress.step >= 2:
            raise KeyboardInterrupt

    monkeypatch.setattr("renyinp.training.trainer.CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        renyinp.fit(lines_table(), **arguments, on_progress=stop)
    exact = np.arcsinh
    monkeypatch.setattr(np, "arcsinh", lambda values: exact(values) * (1 + 1e-14))
    renyinp.fit(lines_table(), **arguments, on_progress=heard.append)
    assert heard[0].step >= 2
    renyinp.fit(lines_table(), **arguments, on_progress=pytest.fail)
    with pytest.raises(InputError, match="not the result of this fit"):
        renyinp.fit(lines_table(), **arguments, bounds=(0, None))
