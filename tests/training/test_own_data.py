"""A researcher's own functions and images, and filling in a picture."""

import json
import math

import numpy as np
import pytest
import torch
from helpers import small_run
from PIL import Image, ImageOps

import renyinp
from renyinp import Functions, Images, InputError, Notice, Run, nn
from renyinp.extend import Gaussian, NeuralProcess, Particles
from renyinp.training.data import own

pytestmark = pytest.mark.filterwarnings("ignore:the .* test tasks are splits")

X = np.linspace(0, 1, 12)
Y = np.random.default_rng(0).normal(size=(20, 1)) * np.sin(6 * X)
PIXELS = np.random.default_rng(0).integers(0, 100, (12, 6, 9), np.uint8)
SPLITS = ("train", "validation", "test")


def write_folder(folder, images=PIXELS):
    (folder / "more").mkdir(parents=True)
    for at, image in enumerate(images):
        Image.fromarray(image).save(folder / ("more" if at % 2 else "") / f"{at}.{'PNG' if at % 3 else 'bmp'}")
    (folder / "._0.png").write_text("resource fork")
    (folder / "labels.txt").write_text("0")
    return folder


def test_every_form_of_the_same_functions_is_the_same_data(tmp_path):
    each_x = np.tile(X, (20, 1))
    padded = [np.pad(part, ((0, 0), (0, 3)), constant_values=np.nan) for part in (each_x, Y)]
    np.savez(tmp_path / "curves.npz", X=X, y=Y)
    forms = [
        Functions(X, Y),
        Functions(X.tolist(), Y.tolist()),
        Functions(torch.tensor(each_x)[..., None], torch.tensor(Y, requires_grad=True)[..., None]),
        Functions(list(each_x[:, ::-1]), list(Y[::-1, ::-1])),
        Functions(*padded),
        tmp_path / "curves.npz",
    ]
    runs = [Run(model="np", data=each) for each in forms]
    assert len(set(runs)) == len({run.name for run in runs}) == 1
    others = [Functions(X, Y + 1e-3), Functions(X, Y, test=0.2), Functions(X, Y, standardise=False)]
    assert len({Run(model="np", data=each).name for each in [*others, forms[0]]}) == 4


def test_no_function_or_copy_of_one_is_in_two_splits():
    data = Functions(X, np.concatenate([Y, Y]))
    seen = [{each.tobytes() for each in data.arrays(split)} for split in SPLITS]
    assert [len(each) for each in seen] == [16, 2, 2] and len(set.union(*seen)) == 20
    assert len(Functions(X, Y, test=1).arrays("test")) == 20
    with pytest.raises(InputError, match="left for the train split"):
        Functions(X, Y[:2]).source("train")


def test_other_units_change_only_the_units_of_the_results(tmp_path, monkeypatch):
    # The split follows the values' hashes, so both sets are given the same one.
    monkeypatch.setattr(own.Contents, "of", lambda arrays, layout: own.Contents(arrays, np.arange(20), f"{arrays[0]}"))
    runs = [small_run(data=Functions(x, y)) for x, y in ((X, Y), (2000 + 50 * X, 300 + 100 * Y))]
    plain, scaled = renyinp.train(runs, tmp_path)
    first, second = (renyinp.evaluate(result.path, tasks=8) for result in (plain, scaled))
    assert (second.target_ll + math.log(100), second.rmse / 100) == pytest.approx((first.target_ll, first.rmse), 0.01)
    expected = 300 + 100 * plain.load().predict([0.2], [1], [0.5]).mean
    assert scaled.load().predict([2010], [400], [2025]).mean.item() == pytest.approx(expected.item(), abs=0.5)
    with pytest.warns(Notice, match="inputs far from all those of training"):
        scaled.load().predict([0.2], [400], [0.5])


def test_a_run_follows_the_contents_of_its_file_and_not_its_path(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.npz", "b.npz"):
        np.savez(name, x=X, y=Y)
    (tmp_path / "run.toml").write_text("[training]\nvalidation_tasks = 4")
    train = ["train", "--model", "cnp", "--steps", 2, "--config", "run.toml", "--out", "runs", "--data"]
    first = command(*train, "a.npz")
    assert first.status == 0 and command(*train, "b.npz").out == first.out
    own._latest.clear()
    scores = json.loads(command("evaluate", "runs", "--tasks", 4, "--json").out)
    np.savez("a.npz", x=X, y=2 * Y)
    own._latest.clear()
    assert "a.npz, which is not here or has changed" in command("evaluate", "runs").err
    assert json.loads(command("evaluate", "runs", "--data", "b.npz", "--tasks", 4, "--json").out) == scores
    assert command(*train, "a.npz").out != first.out


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (X[:5], Y, "5 points in x, but 12 in y"),
        ([X] * 3, Y, "x has 3 functions, but y has 20"),
        (X, Y[0], r"y must be \[functions, points\]"),
        (X, Y + np.inf, "infinite"),
        (X, Y * np.nan, "no function has a point"),
        (X.astype(str), Y, "must hold numbers"),
        (1.7e9 + 1000 * X, Y, "subtract its offset"),
        (1.7e9 + X + 1e6 * np.arange(20)[:, None], Y, "x varies by only 1 in a function"),
        (1.7e9 + X, Y, "subtract its offset"),
    ],
)
def test_wrong_functions_are_refused_with_the_cause(x, y, message):
    with pytest.raises(InputError, match=message):
        Functions(x, y)


def test_a_wrong_file_is_refused_with_the_cause(tmp_path):
    np.savez(tmp_path / "other.npz", a=X)
    np.savez(tmp_path / "ragged.npz", x=np.array([X, X[:3]], object), y=Y)
    (tmp_path / "cut.npz").write_bytes((tmp_path / "other.npz").read_bytes()[:40])
    (tmp_path / "table.csv").write_text("x,y")
    (tmp_path / "empty").mkdir()
    causes = {"other.npz": "it has 'a'", "ragged.npz": "holds objects", "cut.npz": "damaged", "table.csv": "use fit"}
    for name, cause in (causes | {"empty": "no pictures", "absent.npz": "there is no file"}).items():
        with pytest.raises(InputError, match=cause):
            Run(data=str(tmp_path / name))


def test_every_form_of_the_same_images_is_the_same_data(tmp_path):
    np.savez(tmp_path / "pixels.npz", images=PIXELS)
    arrays = [PIXELS / 255, PIXELS.astype(float), PIXELS.astype(np.uint16) * 257, PIXELS[..., None].repeat(3, -1)]
    forms = [*map(Images, [PIXELS, torch.tensor(PIXELS)[:, None], *arrays]), tmp_path / "pixels.npz"]
    (run,) = {Run(model="np", data=each) for each in [*forms, write_folder(tmp_path / "images")]}
    assert run.model == Run(model="np", data="mnist").model and run.training.batch_size == 100
    assert Run(model="np", data=Images(np.stack([PIXELS, PIXELS, 0 * PIXELS], 1))).model.encoder_depth == 6
    with pytest.raises(InputError, match=r"these run from -0\.5"):
        Images(PIXELS / 255 - 0.5)
    with pytest.warns(Notice, match="brightest pixel is 16"):
        Images(PIXELS // 6)


def test_a_task_has_the_pixels_of_an_oblong_image_at_their_places():
    _, (x, y, _) = Images(PIXELS[:1], test=1).source("test").whole(1, torch.Generator())
    assert x[0, [0, 8, 9, -1]].tolist() == [[-1, -1], [-1, 1], [pytest.approx(-0.6), -1], [1, 1]]
    np.testing.assert_allclose(y.view(6, 9), PIXELS[0] / 255 - 0.5, atol=1e-6)


def test_pictures_of_several_sizes_are_resized_with_a_note(tmp_path):
    with pytest.warns(Notice, match="resized 13 images to 32 × 32"):
        data = Images(write_folder(tmp_path / "images", [*PIXELS, np.zeros((80, 70), np.uint8)]))
    assert {image.shape for image in data.arrays("train")} == {(32, 32, 1)}
    assert Images(PIXELS, size=4).arrays("test")[0].shape == (4, 4, 1)


class NearestPixel(NeuralProcess):
    def __init__(self):
        super().__init__()
        self.std = torch.nn.Parameter(torch.tensor(0.1))

    def forward(self, context, query, noise, guide=None):
        mean = context.y.take_along_dim(torch.cdist(query.x, context.x).argmin(-1, keepdim=True), 1)[None]
        return Particles.from_prior(Gaussian(mean, self.std.expand_as(mean)))


@pytest.mark.parametrize("scale", [1, 30])
def test_a_hole_is_filled_from_the_right_places_in_the_units_of_the_file(scale):
    model = nn.Model.around(Run(model="cnp", data=Images(PIXELS)), NearestPixel())
    image = np.kron(np.repeat([[20] * 5 + [80] * 5], 6, 0), np.ones((scale, scale))).astype(np.uint8)
    hole = np.zeros(image.shape, bool)
    hole[scale : 3 * scale, scale : 2 * scale] = hole[3 * scale : 4 * scale, 7 * scale : 9 * scale] = True
    found = renyinp.inpaint(model, np.where(hole, 255, image), hole, samples=2)
    np.testing.assert_allclose(found.mean, image, atol=0.01)
    np.testing.assert_allclose(found.std, 25.5 * hole, atol=0.01)
    assert (found.samples[:, ~hole] == image[~hole]).all() and (found.samples[0] != found.samples[1]).any()
    assert renyinp.inpaint(model, image, hole, known=7, samples=0).known[~hole].sum() == 7


def test_the_command_reads_pictures_as_a_viewer_shows_them(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (result,) = renyinp.train(small_run(data=write_folder(tmp_path / "images"), steps=2), "runs")
    assert command("plot", "runs", "--out", "runs.png", "--tasks", 1).status == 0
    picture = Image.fromarray(PIXELS[0])
    picture.save("plain.png")
    Image.fromarray(PIXELS[0].astype(np.uint16) * 257).save("deep.png")
    picture.convert("RGBA").save("rgba.png")
    exif = Image.Exif()
    exif[0x0112] = 3
    picture.rotate(180).save("turned.png", exif=exif)
    ImageOps.invert(picture).save("negative.png")
    hole = np.zeros((6, 9), np.uint8)
    hole[2:4, 1:5] = 1
    Image.fromarray(255 * hole).save("white.png")
    Image.fromarray(np.stack([0 * hole, 255 - 255 * hole], -1)).save("clear.png")
    Image.fromarray(np.stack([255 * hole, 255 * hole], -1)).save("stroke.png")
    Image.fromarray(np.stack([PIXELS[0], 255 - 255 * hole], -1)).save("erased.png")
    expected = renyinp.inpaint(result.path, PIXELS[0], hole).mean.round()
    np.testing.assert_array_equal(renyinp.inpaint(result.path, "erased.png").mean.round(), expected)
    assert not renyinp.inpaint(result.path, "erased.png", known=45).known[hole > 0].any()
    for image, mask in [("plain", "stroke"), ("deep", "erased"), ("rgba", "clear"), ("turned", "white")]:
        status, out, err = command("inpaint", "runs", f"{image}.png", "--mask", f"{mask}.png", "--out", "filled.png")
        assert (status, err) == (0, "filled in 8 of 54 pixels\n")
        np.testing.assert_array_equal(Image.open("filled.png"), expected)
    assert [Image.open(path).size for path in out.split()] == [(9, 6)] * 5
    assert "invert it" in command("inpaint", "runs", "negative.png", "--known", 50, "--out", "filled.png").err
    with pytest.warns(Notice, match="takes intensity / 255"):
        result.load().predict([[0, 0]], [200], [[0, 0.5]])

    picture.resize((4, 4)).save("small.png")
    Image.new("L", (9, 6)).save("black.png")
    for arguments, cause in [
        (["plain.png", "--mask", "small.png", "--out", "a.png"], "the mask has 4 × 4 pixels, but the image has 9 × 6"),
        (["plain.png", "--mask", "black.png", "--out", "a.png"], "all one shade"),
        (["plain.png", "--known", 55, "--out", "a.png"], "from 1 to 54"),
        (["plain.png", "--out", "a.png"], "say what to fill in"),
        (["plain.png", "--known", 5, "--out", "plain.png"], "is an input"),
        (["images/labels.txt", "--known", 5, "--out", "a.png"], "not a picture"),
    ]:
        status, _, err = command("inpaint", "runs", *arguments)
        assert status == 1 and cause in err
    assert (
        "needs a model of images" in command("inpaint", "pretrained", "plain.png", "--known", 5, "--out", "a.png").err
    )
