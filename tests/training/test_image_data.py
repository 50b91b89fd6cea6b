import functools
import gzip
import hashlib
import http.server
import threading
import zipfile

import numpy as np
import pytest
import scipy.io
import torch
from helpers import idx_bytes, write_images

from renyinp import InputError, Notice, Run
from renyinp.extend import DataConfig
from renyinp.method.streams import generator
from renyinp.training.data.files import OfficialFile, find
from renyinp.training.data.image_sets import MNIST

NAMES = ["mnist", "emnist", "svhn", "celeba"]


@pytest.fixture
def written(tmp_path):
    return write_images(tmp_path)


@pytest.mark.parametrize(("name", "side", "channels"), list(zip(NAMES, [32, 28, 32, 32], [1, 1, 3, 3], strict=True)))
def test_tasks_are_pixels_of_one_image(tmp_path, written, name, side, channels):
    data = DataConfig.parse(name)
    context, whole = data.source("test", tmp_path).whole(1, generator(0, "test"))
    assert whole.y.shape == (1, side**2, channels) and data.shape == (2, channels)
    torch.testing.assert_close(whole.x[0, [0, side - 1, -1]], torch.tensor([[-1.0, -1], [-1, 1], [1, 1]]))
    image = ((whole.y + 0.5) * 255).round().byte().view(side, side, channels)
    assert any(torch.equal(image, each) for each in data.images("test", tmp_path))
    rows, columns = ((context.x[context.present] + 1) * (side - 1) / 2).round().long().T
    torch.testing.assert_close(context.y[context.present], image[rows, columns] / 255 - 0.5)


def test_mnist_is_resized_bilinearly_and_validation_is_held_out(tmp_path, written):
    data, original = MNIST(), torch.from_numpy(written["mnist/t10k-images-idx3-ubyte.gz"]).float()
    expected = torch.nn.functional.interpolate(original[:, None], 32, mode="bilinear")[:, 0]
    torch.testing.assert_close(data.images("test", tmp_path)[..., 0].float(), expected, atol=1.01, rtol=0)
    both = torch.cat([data.images("train", tmp_path), data.images("validation", tmp_path)])
    assert len(both) == len(both.unique(dim=0)) == 94


def test_emnist_is_upright_and_split_by_class(tmp_path, written):
    upright = torch.from_numpy(written["emnist/emnist-balanced-test-images-idx3-ubyte.gz"]).mT[..., None]
    data = DataConfig.parse("emnist")
    assert torch.equal(data.images("test", tmp_path), upright[11:])
    assert torch.equal(data.replace(test_classes="seen").images("test", tmp_path), upright[:11])
    assert len(data.images("train", tmp_path)) + len(data.images("validation", tmp_path)) == 22


def test_svhn_keeps_rows_columns_and_colours_apart(tmp_path, written):
    assert np.array_equal(DataConfig.parse("svhn").images("test", tmp_path)[5], written["svhn/test_32x32.mat"][..., 5])


def test_celeba_uses_the_official_splits_and_no_crop(tmp_path, written):
    test = DataConfig.parse("celeba").images("test", tmp_path)
    assert test[:, 20, 16, 0].tolist() == pytest.approx([150, 175, 200], abs=3)
    assert (test[:, 0, :, 2] > 240).all()


@pytest.mark.parametrize(
    ("name", "title"),
    list(zip(NAMES, ["MNIST sample", "EMNIST sample", "colour sample", "CelebA sample"], strict=True)),
)
def test_a_sample_never_goes_by_the_real_sets_name(tmp_path, written, name, title):
    data = DataConfig.parse(name).located(tmp_path)
    assert data.title == title
    assert "-sample-" in Run(model="np", data=data).name


def test_files_with_the_official_counts_are_the_real_set(tmp_path, written, monkeypatch):
    monkeypatch.setattr(MNIST, "official_counts", (94, 47))
    assert MNIST().located(tmp_path) == MNIST()


def test_an_unpacked_file_is_read_too(tmp_path, written):
    expected, packed = MNIST().images("test", tmp_path), tmp_path / "mnist/t10k-images-idx3-ubyte.gz"
    packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
    packed.unlink()
    assert torch.equal(MNIST().images("test", tmp_path), expected)


@pytest.mark.parametrize("harm", ["remove", "empty", "cut", "page"])
@pytest.mark.parametrize("name", NAMES)
def test_a_missing_or_damaged_file_is_named_with_where_to_get_it(tmp_path, written, name, harm):
    for path in sorted((tmp_path / name).iterdir()):
        whole = path.read_bytes()
        path.unlink()
        if harm != "remove":
            path.write_bytes(
                {"empty": b"", "cut": whole[: len(whole) // 2], "page": b"<html>Not found</html>" * 9}[harm]
            )
        with pytest.raises(InputError, match=rf"{path.name} is (missing|damaged).*http"):
            DataConfig.parse(name).source("test", tmp_path)
        path.write_bytes(whole)


def test_files_of_the_wrong_structure_are_refused(tmp_path, written):
    (tmp_path / "mnist/t10k-images-idx3-ubyte.gz").write_bytes(idx_bytes(np.zeros(900, np.uint8)))
    (tmp_path / "emnist/emnist-balanced-test-labels-idx1-ubyte.gz").write_bytes(idx_bytes(np.zeros(3, np.uint8)))
    scipy.io.savemat(tmp_path / "svhn/test_32x32.mat", {"X": np.zeros((4, 32, 32, 3), np.uint8)})
    (tmp_path / "celeba/list_eval_partition.txt").write_text("000000.jpg 0\n000001.jpg 1\nlost.jpg 2\n")
    for name, cause in zip(NAMES, ["28 × 28", "each of 47 images", "32 × 32 × 3", "lost.jpg"], strict=True):
        with pytest.raises(InputError, match=cause):
            DataConfig.parse(name).source("test", tmp_path)


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder, and its address on a local server."""
    monkeypatch.setenv("RENYINP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (folder := tmp_path / "served").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_download_is_checked_unpacked_and_cached(served):
    folder, address = served
    with zipfile.ZipFile(folder / "all.zip", "w") as archive:
        archive.writestr("gzip/one.gz", b"contents")
    checksum = hashlib.md5((folder / "all.zip").read_bytes()).hexdigest()
    file = OfficialFile("one.gz", f"{address}/all.zip", checksum, "gzip/one.gz")
    with pytest.warns(Notice, match="downloading"):
        path = find(file, "set", None)
    (folder / "all.zip").unlink()
    assert path.read_bytes() == b"contents" and find(file, "set", None) == path


@pytest.mark.filterwarnings("ignore:downloading")
@pytest.mark.parametrize(("name", "cause"), [("there", "checksum is wrong"), ("absent", "HTTPError")])
def test_a_failed_download_leaves_nothing(served, tmp_path, name, cause):
    folder, address = served
    (folder / "there").write_bytes(b"other contents")
    with pytest.raises(InputError, match=f"{cause}.*{address}"):
        find(OfficialFile(name, f"{address}/{name}", "0" * 32), "set", None)
    assert not any((tmp_path / "cache/set").iterdir())


def test_a_data_sets_own_folder_is_told_from_the_one_above_it(tmp_path):
    (tmp_path / "there").write_bytes(b"")
    with pytest.raises(InputError, match="in a folder named set, and --data-dir is the folder above"):
        find(OfficialFile("there", "nowhere"), "set", tmp_path)


def test_nothing_is_downloaded_into_a_users_folder_or_against_a_licence(served, tmp_path):
    folder, address = served
    (folder / "there").write_bytes(b"")
    for md5, data_dir in ((hashlib.md5(b"").hexdigest(), tmp_path), (None, None)):
        with pytest.raises(InputError, match="is missing"):
            find(OfficialFile("there", f"{address}/there", md5), "set", data_dir)
