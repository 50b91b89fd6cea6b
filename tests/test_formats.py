"""What each released format version wrote still opens, and predicts the same. Never change these files."""

import json
import shutil

import pytest
from helpers import ROOT, lines_table

import renyinp
from renyinp.checkpoint.file import FORMAT_VERSION
from renyinp.experiments.record import read_record

VERSIONS = [ROOT / "tests/formats" / str(version) for version in range(1, FORMAT_VERSION + 1)]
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


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_a_stored_run_folder_skips_what_finished_and_resumes_the_rest(folder, tmp_path):
    runs = shutil.copytree(folder / "runs", tmp_path / "runs")
    finished = [renyinp.load(path).run for path in runs.glob("*/model.safetensors")]
    assert len(renyinp.train(finished, runs, on_progress=pytest.fail)) == 7
    unfinished, heard = json.loads((folder / "unfinished.json").read_text()), []
    (result,) = renyinp.train(renyinp.Run(**unfinished["run"]), runs, device="cpu", on_progress=heard.append)
    assert heard[0].step == 50 and result.validation_ll == pytest.approx(unfinished["validation_ll"], abs=1e-3)
    assert read_record(folder / "record.json").trials["test"]["tasks"] == 2000


def test_a_table_model_stored_with_no_baseline_is_still_scored():
    scores = renyinp.score(VERSIONS[0] / "table-network.safetensors", lines_table(seed=1))
    assert scores.method.tolist() == ["model", "GP per task"] and scores.crps.between(1, 50).all()
