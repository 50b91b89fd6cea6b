import json
import multiprocessing
import os
import signal
from pathlib import Path

import pytest
from helpers import small_run

from renyinp import InputError, train
from renyinp.training import loop, trainer
from renyinp.training.folder import Folder

RUNS = small_run(objective={"alpha": "anneal"}, steps=100, validations=2).sweep(seeds=2)


def train_until_signalled(out, number, writes):
    """Train with a checkpoint after every step, and send itself the signal once so many files are in place."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    trainer.CHECKPOINT_SECONDS = loop._REPORT_SECONDS = 0
    replace = Path.replace
    count = iter(range(writes))

    def replace_or_die(self, target):
        if next(count, None) is None:
            os.kill(os.getpid(), number)
        return replace(self, target)

    Path.replace = replace_or_die
    train(RUNS, out, device="cpu")


def outputs(results):
    return [(result.path.read_bytes(), (result.folder / "history.jsonl").read_text()) for result in results]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return outputs(train(RUNS, tmp_path_factory.mktemp("undisturbed"), device="cpu"))


# Each step writes three files, and the end writes seven: the last two cases fall among those.
@pytest.mark.parametrize(("number", "writes"), [(signal.SIGINT, 180), (signal.SIGKILL, 307), (signal.SIGKILL, 308)])
def test_a_killed_run_resumes_bit_for_bit(tmp_path, undisturbed, number, writes):
    # Each process is forked from one that has imported torch already.
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload([trainer.__name__, "torch.fx.experimental.symbolic_shapes"])
    doomed = processes.Process(target=train_until_signalled, args=(tmp_path, number, writes))
    doomed.start()
    doomed.join()
    assert doomed.exitcode == (-number if number == signal.SIGKILL else 1)
    steps = []
    results = train(RUNS, tmp_path, device="cpu", on_progress=lambda progress: steps.append(progress.step))
    assert steps[0] > 30
    assert outputs(results) == undisturbed
    assert not any((tmp_path / ".checkpoints").iterdir())


def interrupt(runs, folder, monkeypatch):
    def stop(progress):
        if progress.step == 20:
            raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "_REPORT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train(runs, folder, device="cpu", on_progress=stop)
    monkeypatch.undo()


def test_a_seed_can_be_added_to_an_interrupted_stack(tmp_path, monkeypatch):
    interrupt(RUNS[:1], tmp_path, monkeypatch)
    starts = {}
    train(RUNS, tmp_path, on_progress=lambda progress: starts.setdefault(progress.runs, progress.step))
    assert starts == {(RUNS[0].name,): 20, (RUNS[1].name,): 0}


def test_a_damaged_checkpoint_is_named(tmp_path, monkeypatch):
    interrupt(RUNS, tmp_path, monkeypatch)
    (checkpoint,) = (tmp_path / ".checkpoints").iterdir()
    checkpoint.write_bytes(checkpoint.read_bytes()[:-9])
    with pytest.raises(InputError, match=f"{checkpoint.name} is damaged.*remove it"):
        train(RUNS, tmp_path)


def test_a_finished_run_is_neither_trained_again_nor_overwritten(tmp_path):
    (first,) = train(small_run(), tmp_path)
    written = first.path.stat().st_mtime_ns
    assert train(small_run(), tmp_path, on_progress=pytest.fail) == [first]
    (other,) = train(small_run(learning_rate=1e-2), tmp_path)
    assert other.folder != first.folder and first.path.stat().st_mtime_ns == written


def test_a_finished_model_that_was_damaged_is_named_and_can_be_made_again(tmp_path):
    (result,) = train(small_run(), tmp_path, device="cpu")
    whole = result.path.read_bytes()
    result.path.write_bytes(whole[:500])
    with pytest.raises(InputError, match=r"damaged.*remove it"):
        train(small_run(), tmp_path)
    result.path.unlink()
    assert train(small_run(), tmp_path, device="cpu")[0].path.read_bytes() == whole


def test_the_history_is_json_lines(undisturbed):
    lines = [json.loads(line) for line in undisturbed[0][1].splitlines()]
    assert [(line["step"], round(line["alpha"], 1)) for line in lines] == [(50, 0.5), (100, 0)]
    assert all(isinstance(line[key], float) for line in lines for key in ("loss", "validation_ll", "learning_rate"))


def test_a_run_that_another_process_holds_is_refused(tmp_path):
    with Folder(tmp_path).locked(RUNS[:1]), pytest.raises(InputError, match="another process"):
        train(RUNS, tmp_path)
