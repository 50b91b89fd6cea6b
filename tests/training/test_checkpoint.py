import json

import numpy as np
import pandas as pd
import pytest
import safetensors
import safetensors.torch
import torch
from helpers import small_run

from renyinp import InputError, Run, TrainedModel, load, train
from renyinp.method.distributions import process
from renyinp.training import storage
from renyinp.training.atomic import replacing


@pytest.fixture
def saved(tmp_path):
    run = small_run("tnpd")
    model = TrainedModel(run, run.build(), step=3, validation_ll=-1.0)
    model.save(tmp_path / "model.safetensors")
    return model, tmp_path / "model.safetensors"


def test_the_path_alone_gives_the_same_model(saved):
    model, path = saved
    for place in (path, path.parent, str(path)):
        loaded = load(place, device="cpu")
        assert (loaded.run, loaded.step) == (model.run, 3)
        assert torch.equal(loaded.predict([0], [1], [0.5]).mean, model.predict([0], [1], [0.5]).mean)


def test_the_header_is_plain_json_with_the_whole_configuration(saved):
    with safetensors.safe_open(saved[1], "pt") as opened:
        header = json.loads(opened.metadata()["renyinp"])
    assert header["format_version"] == 1
    assert header["run"]["model"]["noise"] == 32 and header["run"]["data"]["noise_std"] == 0.02
    assert Run(**header["run"]) == saved[0].run


@pytest.mark.parametrize(
    "harm",
    [
        lambda contents: b"",
        lambda contents: contents[:100],
        lambda contents: contents[:-1],
        lambda contents: contents[:-5] + bytes([contents[-5] ^ 1]) + contents[-4:],
        lambda contents: contents.replace(b'\\"noise\\": 32', b'\\"noise\\": 31'),
        lambda contents: safetensors.torch.save({"weight": torch.zeros(1)}),
    ],
)
def test_a_damaged_file_gets_a_clear_error(saved, harm):
    saved[1].write_bytes(harm(saved[1].read_bytes()))
    with pytest.raises(InputError, match=r"model\.safetensors is damaged"):
        load(saved[1])


def test_a_newer_file_asks_for_an_upgrade(saved):
    storage.write(saved[1], "model", {}, {"weight": torch.ones(1)}, storage.FORMAT_VERSION + 1)
    with pytest.raises(InputError, match=r"newer than.*upgrade"):
        load(saved[1])


def test_a_folder_must_hold_exactly_one_model(tmp_path):
    with pytest.raises(InputError, match="holds no"):
        load(tmp_path)
    train(small_run(steps=1).sweep(seeds=2), tmp_path)
    with pytest.raises(InputError, match="holds 2 models"):
        load(tmp_path)


def test_a_failed_write_leaves_the_old_file(saved):
    before = saved[1].read_bytes()
    with pytest.raises(RuntimeError), replacing(saved[1]) as scratch:
        scratch.write_text("half")
        raise RuntimeError
    assert saved[1].read_bytes() == before and list(saved[1].parent.iterdir()) == [saved[1]]


def test_arrays_of_every_usual_kind_give_the_same_prediction(saved):
    model, x, y = saved[0], [0.0, 0.5, 1.0], [1.0, 0.25, -1.0]
    expected = model.predict(x, y, x).mean
    assert expected.shape == (3, 1)
    for kind in (np.array, pd.Series, pd.DataFrame, torch.tensor, lambda values: np.array(values[::-1])[::-1, None]):
        assert torch.equal(model.predict(kind(x), kind(y), kind(x)).mean, expected)
    torch.testing.assert_close(model.predict([*x, 2], [*y, np.nan], x).mean, expected, atol=1e-5, rtol=0)
    assert model.predict([], [], x).std.isfinite().all()


def test_flat_values_are_one_for_each_point(saved):
    predictive, y = saved[0].predict([0], [1], [0.1, 0.2, 0.3]), [1.0, 2.0, 3.0]
    for flat in (y, np.array(y), torch.tensor(y)):
        assert torch.equal(predictive.log_prob(flat), predictive.log_prob(torch.tensor(y)[:, None]))
        assert predictive.cdf(flat).shape == (3, 1)


def test_a_long_query_is_cut_in_pieces_with_the_same_result(saved, monkeypatch):
    x = np.linspace(-1, 1, 33)
    whole = saved[0].predict([0], [1], x, particles=17).particles
    monkeypatch.setattr(process, "ROWS_AT_ONCE", 16)
    torch.testing.assert_close(saved[0].predict([0], [1], x, particles=17).particles, whole, atol=1e-5, rtol=0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1], [1], [0]), "2 rows"),
        (([0], [1], [[0, 1]]), "1 column"),
        (([0], ["a"], [0]), "numbers"),
        (([np.nan], [1], [0]), "finite"),
    ],
)
def test_bad_arrays_are_named(saved, arguments, message):
    with pytest.raises(InputError, match=message):
        saved[0].predict(*arguments)


@pytest.mark.gpu
def test_a_model_written_on_a_gpu_predicts_the_same_on_a_cpu(tmp_path):
    (result,) = train(small_run(), tmp_path, device="cuda")
    means = [load(result.path, device=device).predict([0], [1], [0.5]).mean for device in ("cuda", "cpu")]
    torch.testing.assert_close(*means, atol=1e-4, rtol=0)


@pytest.mark.parametrize("read", [storage.read_header, lambda *arguments: storage.read(*arguments)[0]])
def test_a_file_that_is_replaced_while_it_is_read_is_not_called_damaged(tmp_path, monkeypatch, read):
    path, loads = tmp_path / "checkpoint.safetensors", json.loads
    storage.write(path, "checkpoint", {"step": 1}, {"weights": torch.ones(2)})

    def replace_and_load(text):
        storage.write(path, "checkpoint", {"step": 1000}, {"weights": torch.ones(50)})
        return loads(text)

    monkeypatch.setattr(storage.json, "loads", replace_and_load)
    assert read(path, "checkpoint")["step"] == 1
