"""`inpaint`: filling in a picture with a model of images."""

import math
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from renyinp.api.opening import AnyModel, file_of, opened
from renyinp.errors import InputError, check_range, notify, unknown
from renyinp.method.streams import in_default_modes
from renyinp.training.atomic import check_output_file, replacing
from renyinp.training.data import DataConfig
from renyinp.training.data.images import Pictures
from renyinp.training.data.own import OwnLoop, as_array
from renyinp.training.data.pixels import SUFFIXES, as_bytes, channels_last, read_with_transparency
from renyinp.training.inpainting import Inpainting, completed

Picture = ArrayLike | str | PathLike[str]
MAX_SAMPLES = 16
_BRIGHTNESS_MARGIN = 40


@in_default_modes
def inpaint(
    model: AnyModel,
    image: Picture,
    mask: Picture | None = None,
    *,
    known: int | None = None,
    samples: int = 3,
    out: str | PathLike[str] | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Inpainting:
    """Fill in a picture. The result has its `mean`, its `std`, some `samples`, and which pixels were `known`.

    Its intensities always run from 0 to 255.

    - `model`: A model of images, its path, or a module of `renyinp.nn` that was trained on `Images`.
    - `image`: A picture file of any size, or an array whose pixels run from 0 to 1, or from 0 to 255.
    - `mask`: A file or an array of the same size. What is white or True in it is filled in. In a file with
      transparency, the smaller of the clear and the painted parts is. With no mask, what was erased is filled in.
    - `known`: Keep only this many pixels, chosen at random outside any mask.
    - `samples`: How many plausible completions to draw.
    - `out`: A picture file for the mean. Beside `filled.png` go `filled-spread.png`, in which white is a std of half
      the range, and `filled-sample-1.png` and so on.
    - `seed`, `device`: As for `evaluate`.
    """
    check_range("samples", samples, 0, MAX_SAMPLES)
    check_range("seed", seed, 0, 2**63 - 1)
    paths = [] if out is None else output_paths(Path(out), samples)
    for path in paths:
        check_output_file(path, file_of(model), image, mask)
    trained = opened(model, device)
    data = trained.run.data
    if not isinstance(data, Pictures | OwnLoop) or data.shape not in ((2, 1), (2, 3)):
        raise InputError(f"inpaint needs a model of images, but this one was trained on {data.title}")
    pixels, is_clear = _pixels("image", image)
    pixels = _with_channels(pixels, data.shape[1])
    # A picture that is mostly transparent is a drawing with no background, and has nothing erased.
    is_known = ~(is_clear & (is_clear.mean() < 0.5) if mask is None else _hole(mask, is_clear.shape))
    if known is not None:
        check_range("known", known, 1, int(is_known.sum()))
        is_known.flat[np.random.default_rng(seed).permutation(np.flatnonzero(is_known))[known:]] = False
    elif is_known.all():
        raise InputError("say what to fill in: erase it, or give a mask or the number of known pixels")
    _note_unusual_brightness(pixels[is_known], data)
    found = completed(trained, pixels, is_known, samples, seed)
    spread = 2 * np.atleast_3d(found.std).mean(-1)
    for path, values in zip(paths, [found.mean, spread, *found.samples], strict=False):
        with replacing(path) as scratch:
            picture = Image.fromarray(values.round().clip(0, 255).astype(np.uint8))
            picture.save(scratch, Image.registered_extensions()[path.suffix.lower()])
    return found


def output_paths(out: Path, samples: int) -> list[Path]:
    """The files of the mean, the spread and each sample."""
    if out.suffix.lower() not in SUFFIXES:
        raise unknown("picture format", out.suffix, SUFFIXES)
    parts = ["spread", *(f"sample-{number}" for number in range(1, samples + 1))]
    return [out, *(out.with_stem(f"{out.stem}-{part}") for part in parts)]


def _pixels(name: str, given: Picture) -> tuple[np.ndarray, np.ndarray]:
    """The picture's bytes, and where a file is transparent."""
    if isinstance(given, str | PathLike):
        return read_with_transparency(Path(given))
    array = as_array(name, given)
    if array.ndim not in (2, 3) or not array.size:
        raise InputError(f"the {name} must be [height, width], with or without channels, not {list(array.shape)}")
    pixels = as_bytes(channels_last(np.atleast_3d(array)))
    return pixels, np.zeros(pixels.shape[:2], bool)


def _with_channels(pixels: np.ndarray, channels: int) -> np.ndarray:
    if pixels.shape[-1] > channels:
        notify("this model knows only grey images, so the picture was made grey")
        return np.array(Image.fromarray(pixels).convert("L"))[..., None]
    return pixels.repeat(channels // pixels.shape[-1], -1)


def _hole(mask: Picture, shape: tuple[int, ...]) -> np.ndarray:
    """The pixels to fill in. With transparency, they may be a hole in a picture or a stroke on an empty layer."""
    pixels, is_clear = _pixels("mask", mask)
    if is_clear.shape != shape:
        sizes = (" × ".join(map(str, reversed(each))) for each in (is_clear.shape, shape))
        raise InputError("the mask has {} pixels, but the image has {}".format(*sizes))
    shade = pixels.max(-1)
    hole = is_clear ^ (is_clear.mean() > 0.5) if is_clear.any() else shade > shade.max() / 2
    if hole.all() or not hole.any():
        raise InputError("the mask is all one shade; make it white where to fill in, and black elsewhere")
    return hole


def _note_unusual_brightness(known: np.ndarray, data: DataConfig) -> None:
    """A dark digit on white paper is the usual cause. The mean of a few pixels is allowed its own error."""
    if not isinstance(data, Pictures):
        return
    least, most = data.usual_brightness
    margin = _BRIGHTNESS_MARGIN + 255 / math.sqrt(len(known))
    if not least - margin <= known.mean() <= most + margin:
        notify(
            f"don't trust this result: the known pixels have a mean of {known.mean():.0f}, but the images of training "
            f"had from {least:.0f} to {most:.0f}; if the picture is their negative, invert it"
        )
