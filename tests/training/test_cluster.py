"""Real Dask clusters of two worker processes, on loopback with no dashboard."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from distributed import LocalCluster
from helpers import ROOT, small_run

import renyinp
from renyinp.cli.settings import read_settings
from renyinp.training import trainer
from renyinp.training.cluster import Cluster

SMALL = """
model = { name = "np", width = 16, latent = 4 }
data = { name = "rbf" }
objective = { particles = 2 }
training = { steps = 400, batch_size = 4, validation_tasks = 8 }
"""


ON_LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}


def outcomes(folder):
    return {path.parent.name: json.loads(path.read_text())["validation_ll"] for path in folder.glob("*/run.json")}


def until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(n_workers=2, threads_per_worker=1, **ON_LOOPBACK) as cluster:
        yield cluster.scheduler_address


def test_a_cluster_gives_the_scores_of_one_process_also_for_a_users_own_parts(scheduler, tmp_path):
    runs, heard = [*small_run().sweep([0, 0.7]), small_run("linear", "sines", {"name": "tempered"})], []
    renyinp.train(runs, tmp_path / "alone")
    renyinp.train(runs, tmp_path / "shared", scheduler=scheduler, on_progress=heard.append)
    assert len(outcomes(tmp_path / "alone")) == 3 and heard
    assert outcomes(tmp_path / "shared") == pytest.approx(outcomes(tmp_path / "alone"), rel=1e-5)


def test_tune_and_reproduce_on_a_cluster(scheduler, tmp_path):
    places = {"alone": None, "shared": scheduler}
    curves = [
        renyinp.tune(small_run(steps=4), tmp_path / name, alphas=[0, 1], scheduler=where).curve
        for name, where in places.items()
    ]
    assert curves[1].validation_ll.tolist() == pytest.approx(curves[0].validation_ll.tolist(), rel=1e-4)
    for name, where in places.items():
        renyinp.reproduce("table1", tmp_path / name, budget="smoke", steps=10, only="np,rbf", scheduler=where)
    alone, shared = (
        {
            path.name: json.loads(path.read_text())["trials"]["test"]["target_ll"]
            for path in tmp_path.glob(f"{name}/records/*")
        }
        for name in places
    )
    assert len(alone) > 1 and shared == pytest.approx(alone, abs=1e-3)


def test_a_killed_worker_a_killed_client_and_a_rival_command_lose_and_repeat_nothing(
    tmp_path, monkeypatch, command, scheduler
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "small.toml").write_text(SMALL)
    # A worker imports this script too, and so saves at every chance.
    (tmp_path / "often.py").write_text(
        f"import {trainer.__name__} as trainer\n"
        "trainer.CHECKPOINT_SECONDS = 0\n"
        "if __name__ == '__main__':\n    from renyinp.cli import main\n    main()\n"
    )
    sweep = ["train", "--seeds", "2", "--config", "small.toml"]

    def start(out, *flags):
        return subprocess.Popen(
            [sys.executable, "often.py", *sweep, "--out", out, *flags], cwd=tmp_path, stdout=subprocess.PIPE
        )

    def done():
        return {name: steps for name, (steps, _) in trainer.Folder(tmp_path / "out").checkpoints().items()}

    client = start("out", "--workers", "2")
    try:
        until(lambda: len(done()) == 2 and min(done().values()) > 0)
        behind = min(done(), key=done().get)
        for child in psutil.Process(client.pid).children():
            if any(file.path.endswith(f"{behind}/.lock") for file in child.open_files()):
                child.kill()
                killed = child
        until(lambda: not killed.is_running())
        before = done()[behind]
        until(lambda: done()[behind] > before)
        family = psutil.Process(client.pid).children()
    finally:
        os.kill(client.pid, signal.SIGKILL)
        client.wait()
        client.stdout.close()
    assert len(outcomes(tmp_path / "out")) < 2
    until(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in family))

    with ThreadPoolExecutor() as threads:
        runs = renyinp.Run(**read_settings(tmp_path / "small.toml")).sweep(seeds=2)
        rivals = [threads.submit(renyinp.train, runs, tmp_path / "out", scheduler=scheduler) for _ in range(2)]
        assert [len(rival.result()) for rival in rivals] == [2, 2]
    assert command(*sweep, "--out", "alone").status == 0
    assert outcomes(tmp_path / "out") == pytest.approx(outcomes(tmp_path / "alone"), abs=0.02)
    for history in tmp_path.glob("out/*/history.jsonl"):
        assert [json.loads(line)["step"] for line in history.read_text().splitlines()] == list(range(50, 401, 50))


def test_a_scheduler_that_stops_is_named_in_one_line(monkeypatch):
    monkeypatch.setattr("renyinp.training.cluster._CONNECT_SECONDS", 2)
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", **ON_LOOPBACK) as cluster:
        results = Cluster(scheduler=cluster.scheduler_address).map(abs, range(-9, 0))
        assert next(results) == 9
    with pytest.raises(renyinp.InputError, match="scheduler stopped answering"):
        list(results)


def test_local_workers_leave_the_callers_environment_as_it_was(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    before = dict(os.environ)
    assert list(Cluster(workers=1).map(abs, [-1])) == [1] and dict(os.environ) == before


def test_without_the_flags_dask_is_not_imported(tmp_path):
    script = (
        "import sys, helpers, renyinp as r; r.train(helpers.small_run(), sys.argv[1]); r.reproduce, r.tune\n"
        "sys.exit(bool({'dask', 'distributed'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path], cwd=ROOT / "tests").returncode == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [({"workers": 0}, "from 1"), ({"workers": 2, "scheduler": "x"}, "not both"), ({"scheduler": ""}, "is empty")],
)
def test_a_mistake_in_the_flags_is_named(tmp_path, options, message):
    with pytest.raises(renyinp.InputError, match=message):
        renyinp.train(small_run(), tmp_path, **options)
