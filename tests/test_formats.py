"""What each released format version wrote still opens, and predicts the same. Never change these files."""

import json
import shutil

import pandas as pd
import pytest
import torch
from helpers import ROOT, lines_table

import renyinp
from renyinp.applied.tables.fit.warps import with_output_warps
from renyinp.paper.record import read_record

VERSIONS = [ROOT / "tests/formats" / str(version) for version in (1, 2, 4)]
MODELS = [
    pytest.param(folder / name, expected, id=f"{folder.name}-{name}")
    for folder in VERSIONS
    for name, expected in json.loads((folder / "expected.json").read_text()).items()
]


@pytest.mark.parametrize(("path", "expected"), MODELS)
def test_a_stored_model_predicts_the_same(path, expected):
    found = renyinp.load(path, device="cpu").predict(*expected["arguments"], particles=10)
    for name, values in {"mean": found.mean, "std": found.std, "upper": found.quantile(0.9)}.items():
        assert values.flatten().tolist() == pytest.approx(expected[name], rel=1e-4, abs=1e-5)


@pytest.mark.parametrize(("version", "count", "step"), [("1", 7, 50), ("4", 1, 20)])
def test_a_stored_run_folder_skips_what_finished_and_resumes_the_rest(version, count, step, tmp_path):
    folder = ROOT / "tests/formats" / version
    runs = shutil.copytree(folder / "runs", tmp_path / "runs")
    finished = [renyinp.load(path).run for path in runs.glob("*/model.safetensors")]
    assert len(renyinp.train(finished, runs, on_progress=pytest.fail)) == count
    unfinished, heard = json.loads((folder / "unfinished.json").read_text()), []
    (result,) = renyinp.train(renyinp.Run(**unfinished["run"]), runs, device="cpu", on_progress=heard.append)
    assert heard[0].step == step and result.validation_ll == pytest.approx(unfinished["validation_ll"], abs=1e-3)


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/formats/*/record.json")), ids=lambda path: path.parent.name)
def test_a_stored_record_keeps_its_settings_and_its_scores(path):
    stored, record = json.loads(path.read_text()), read_record(path)
    assert record.trials == stored["trials"]
    for part, settings in record.run.model_dump(mode="json", exclude={"seed"}).items():
        assert stored["run"][part].items() <= settings.items()


def test_a_table_model_stored_with_no_baseline_is_still_scored():
    scores = renyinp.score(VERSIONS[0] / "table-network.safetensors", lines_table(seed=1))
    assert scores.method.tolist() == ["model", "GP per task"] and scores.crps.between(1, 50).all()


CLINIC = VERSIONS[0] / "clinic"
"""A fit to dates, a category, two outputs and a bound: its tables, its settings, and what its release made of them."""


def test_a_stored_table_model_predicts_and_scores_the_same():
    model, expected = CLINIC / "model.safetensors", pd.read_csv(CLINIC / "predicted.csv")
    filled = renyinp.predict(model, CLINIC / "new.csv")
    assert list(filled.columns) == list(expected.columns)
    pd.testing.assert_frame_equal(filled.iloc[:, 5:], expected.iloc[:, 5:], rtol=1e-4, atol=1e-4)
    scores, expected = renyinp.score(model, CLINIC / "later.csv"), pd.read_csv(CLINIC / "scores.csv")
    scores = scores.iloc[:, : expected.shape[1]]
    assert list(scores.columns) == list(expected.columns)
    # The release scored a value at its bound by a density, and let the baselines pass the bound.
    unbounded, own = scores.output == "kg", scores.method == "model"
    pd.testing.assert_frame_equal(scores[unbounded], expected[unbounded], rtol=1e-3, atol=1e-4, check_dtype=False)
    assert scores.crps[own].tolist() == pytest.approx(expected.crps[own].tolist(), rel=1e-3)


def test_a_stored_fit_that_did_not_finish_resumes(tmp_path, monkeypatch):
    folder, heard = shutil.copytree(CLINIC, tmp_path / "clinic"), []
    arguments = json.loads((folder / "fit.json").read_text()) | {"table": folder / "history.csv", "device": "cpu"}
    finished = renyinp.load(folder / "model.safetensors")
    stored = finished.run.data

    def with_the_stored_last_digits(*arguments, **options):
        """The release named a run by every digit of its units, and the last ones vary with the CPU."""
        found = with_output_warps(*arguments, **options).units
        values = torch.linspace(1, 100, 50, dtype=torch.float64)[:, None].expand(-1, stored.shape[1])
        torch.testing.assert_close(found.y.standardise(values), stored.units.y.standardise(values))
        return stored

    monkeypatch.setattr("renyinp.applied.tables.fit.plan.with_output_warps", with_the_stored_last_digits)
    resumed = renyinp.fit(**arguments, out=folder / "unfinished.safetensors", on_progress=heard.append)
    assert heard[0].step >= 20 and resumed.validation_ll == pytest.approx(finished.validation_ll, abs=0.01)


def test_a_stored_model_keeps_its_alignment_its_two_series_columns_and_its_tables_spelling():
    folder = VERSIONS[1] / "clinic"
    with pytest.warns(renyinp.Notice):
        filled = renyinp.predict(folder / "model.safetensors", folder / "new.csv")
    pd.testing.assert_frame_equal(filled.iloc[:, 7:], pd.read_csv(folder / "predicted.csv"), rtol=1e-4, atol=1e-4)


@pytest.mark.filterwarnings("ignore::renyinp.Notice")
def test_a_stored_model_keeps_its_kinds_its_levels_and_its_exposure():
    folder = VERSIONS[1] / "ward"
    filled, expected = (
        renyinp.predict(folder / "model.safetensors", folder / "new.csv"),
        pd.read_csv(folder / "predicted.csv"),
    )
    pd.testing.assert_frame_equal(filled.filter(regex="_mean|_std|_p_"), expected, rtol=1e-3, atol=1e-4)


FITS = [
    pytest.param(path.parent, id="-".join(path.parts[-3:-1]))
    for path in sorted(ROOT.glob("tests/formats/*/*/calls.json"))
]
"""Each has a table, the arguments of its fit, the model, and the calls that gave its release's answers."""


@pytest.mark.filterwarnings("ignore::renyinp.Notice")
@pytest.mark.parametrize("folder", FITS)
def test_a_stored_fit_gives_its_answers_also_after_it_is_saved_again(folder, tmp_path):
    renyinp.load(folder / "model.safetensors").save(tmp_path / "model.safetensors")
    for name, (verb, table, options) in json.loads((folder / "calls.json").read_text())["answers"].items():
        expected = pd.read_csv(folder / f"{name}.csv").filter(regex="_mean|_std|_p_")
        for place in (folder, tmp_path):
            found = getattr(renyinp, verb)(place / "model.safetensors", folder / table, **options)
            pd.testing.assert_frame_equal(found[expected.columns], expected, rtol=1e-3, atol=1e-4)


def test_the_newest_format_has_a_stored_fit():
    assert list(ROOT.glob(f"tests/formats/{renyinp.training.storage.FORMAT_VERSION}/*/calls.json"))


def test_settings_give_a_run_the_name_that_the_release_gave_it():
    named = json.loads((ROOT / "tests/formats/4/run_names.json").read_text())
    assert [renyinp.Run(**settings).name for settings in named.values()] == list(named)


def test_a_stored_baseline_with_no_warp_scores_the_same_once_saved_again(tmp_path):
    renyinp.load(CLINIC / "model.safetensors").save(tmp_path / "model.safetensors")
    scores = (renyinp.score(folder / "model.safetensors", CLINIC / "later.csv") for folder in (CLINIC, tmp_path))
    pd.testing.assert_frame_equal(*scores)
