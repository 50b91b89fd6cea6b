"""Results depend on no setting of the process, and the process is left as it was."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pandas as pd
import pytest
import torch
from helpers import lines_table, narrow, small_run, write_images

import renyinp
from renyinp import InputError, Notice
from renyinp.training import capture, devices

TINY = {"task": "id", "x": "day", "y": "kg", "members": 2, "steps": 4, "training": {"validation_tasks": 8}}


@contextmanager
def float64_by_default():
    torch.set_default_dtype(torch.float64)
    try:
        yield
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


def table_job(model="gpnp", seed=0):
    fitted = renyinp.fit(lines_table(), **TINY, model=narrow(model), seed=seed)
    filled = renyinp.predict(fitted, lines_table(2, seed=1), samples=2)
    return pd.concat([filled, renyinp.score(fitted, lines_table(3, seed=1))])


def test_the_default_type_changes_no_fit_or_prediction():
    def job():
        return table_job(), renyinp.predict("pretrained", lines_table(1), x="day", y="kg", samples=2)

    with float64_by_default():
        found = job()
    for one, other in zip(found, job(), strict=True):
        pd.testing.assert_frame_equal(one, other, check_exact=True)


def test_a_callers_modes_change_no_fit_prediction_or_suggestion():
    runs = pd.DataFrame({"a": range(8), "b": [3, 1, 4, 1, 5, 9, 2, 6], "y": [2.5, 7.1, 1.8, 8.2, 2.8, 1.8, 2.8, 4.6]})

    def job():
        regressor = renyinp.NeuralProcessRegressor(steps=2, random_state=0).fit(runs[["a", "b"]], runs.y)
        return [
            table_job(),
            renyinp.suggest("pretrained", runs, x=["a", "b"], y="y", goal="max"),
            pd.DataFrame(regressor.predict(runs[["a", "b"]])),
            pd.DataFrame(renyinp.load("pretrained").predict(runs.a, runs.y, [2.5]).mean.numpy()),
        ]

    with torch.no_grad(), torch.inference_mode(), torch.autocast("cpu"), pytest.warns(Notice) as notices:
        found = job()
        assert torch.is_inference_mode_enabled() and torch.is_autocast_enabled("cpu")
    assert notices[0].filename == __file__
    with pytest.warns(Notice):
        for one, other in zip(found, job(), strict=True):
            pd.testing.assert_frame_equal(one, other, check_exact=True)


@pytest.mark.parametrize(
    ("model", "data"),
    [
        ("np", {"name": "rbf", "context_noise": 0.3}),
        (narrow("anp", landmarks=3, flow_layers=1), "svhn"),
        ("tnpd", {"name": "lotka-volterra", "series": 5}),
        ("banp", "matern"),
        ("vnp", "periodic"),
        ("rtnp", "synthetic"),
    ],
)
def test_nor_does_it_change_a_run(model, data, tmp_path):
    write_images(tmp_path / "data")

    def job(name):
        runs = small_run(model, data, steps=2, validations=1).sweep(seeds=2)
        result, _ = renyinp.train(runs, tmp_path / name, data_dir=tmp_path / "data")
        return renyinp.evaluate(result.path, tasks=4, particles=3, data_dir=tmp_path / "data")

    with float64_by_default():
        found = job("float64")
    assert found == job("float32")


def test_fits_in_threads_give_what_they_do_alone_and_leave_torch_as_it_was():
    def state():
        return torch.get_rng_state().tolist(), torch.backends.cuda.flash_sdp_enabled(), torch.is_grad_enabled()

    jobs, before = [("gpnp", 0), ("gpnp", 1), ("tnpd", 2)], state()
    with ThreadPoolExecutor(len(jobs), initializer=torch.set_num_threads, initargs=(1,)) as pool:
        together = list(pool.map(lambda job: table_job(*job), jobs))
    for job, found in zip(jobs, together, strict=True):
        pd.testing.assert_frame_equal(found, table_job(*job), check_exact=True)
    assert state() == before


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a GPU that is listed and can't compute")
def test_a_gpu_that_cannot_compute_is_passed_over_with_a_note(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with pytest.warns(Notice, match="using the CPU"):
        assert devices.choose_device("auto") == torch.device("cpu")
    with pytest.raises(InputError, match="can't compute on cuda"):
        devices.choose_device("cuda")


def test_a_graph_is_recorded_and_replayed_on_its_own_device(monkeypatch):
    current, seen = ["cuda:0"], []

    @contextmanager
    def entered(device):
        current.append(str(device))
        yield
        current.pop()

    class StandIn:
        def __init__(self, *arguments, **options):
            seen.append(current[-1])

        wait_stream = replay = __enter__ = __exit__ = __init__

    monkeypatch.setattr(torch.cuda, "device", entered)
    for name in ("Stream", "current_stream", "stream", "CUDAGraph", "graph", "graph_pool_handle"):
        monkeypatch.setattr(torch.cuda, name, StandIn)
    capture.GraphRecorder(torch.device("cuda:1"))(StandIn)()
    assert set(seen) == {"cuda:1"}
