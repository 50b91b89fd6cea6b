"""What `make gpu` relies on, as far as a CPU can show it."""

import runpy
import subprocess
import sys

import pytest
import torch
from helpers import ROOT, weather

from renyinp import InputError, fit, load, predict
from renyinp.applied.models.files import any_model

EXTRAS = ["botorch", "cf_units", "dask", "distributed", "netCDF4", "polars", "xarray", "zuko"]


def test_the_tests_for_a_gpu_are_collected_without_the_extras():
    files = runpy.run_path(str(ROOT / "benchmarks/gpu.py"))["gpu_test_files"]()
    program = f"import sys, pytest; sys.modules.update(dict.fromkeys({EXTRAS})); sys.exit(pytest.main(sys.argv[1:]))"
    options = ["--collect-only", "-q", "-o", "addopts=", "-m", "gpu", "-p", "no:cacheprovider"]
    done = subprocess.run([sys.executable, "-c", program, *options, *files], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0 and "[cuda" in done.stdout


def test_a_loaded_model_is_copied_to_the_device_that_is_asked_for(monkeypatch):
    model = load("pretrained", device="cpu")
    assert any_model(model, "auto") is model and any_model(model, "cpu") is model
    with pytest.raises(InputError, match="there is no device cuda:99"):
        predict(model, "absent.csv", x="x", y="y", device="cuda:99")
    monkeypatch.setattr("renyinp.applied.models.files.choose_device", torch.device)
    moved = any_model(model, "meta")
    assert [{weight.device.type for weight in each.network.parameters()} for each in (model, moved)] == [
        {"cpu"},
        {"meta"},
    ]


@pytest.mark.gpu
def test_a_field_fitted_on_a_gpu_is_the_cpus():
    options = {"table": weather(6, 10), "task": "day", "space": ["lon", "lat"], "y": "temp", "steps": 12}
    here, there = (fit(**options, device=device).processes[0].kernels[0] for device in ("cpu", "cuda"))
    torch.testing.assert_close(here.state_dict(), there.state_dict(), atol=1e-4, rtol=1e-4)
