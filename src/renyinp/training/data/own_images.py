"""A researcher's own images, from an array or a folder."""

from os import PathLike
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from PIL import Image
from pydantic import Field

from renyinp.errors import InputError, check_range, counted, notify
from renyinp.method.streams import DataSplit
from renyinp.training.data.bank import BankSource
from renyinp.training.data.config import DataConfig, RunLength
from renyinp.training.data.image_files import SIDE
from renyinp.training.data.images import IMAGE_SIZES, ImageBank, Pictures
from renyinp.training.data.own import Contents, OwnData, as_array
from renyinp.training.data.pixels import as_bytes, channels_last, pictures_in, read_picture
from renyinp.training.data.sizes import Sizes

MAX_SIDE = 256
_LARGEST_KEPT_SIDE = 64
_EPOCHS = 200
_BATCH = 100
_LEAST_STEPS = 10_000


class Images(OwnData, Pictures):
    """Your own images, as the data of a `Run`. Models take the paper's settings for digits, or for colour.

    - `images`: A folder, with any subfolders, or an array of [images, height, width], with any channels last or second.
      Pixels run from 0 to 1 or from 0 to 255, and are kept to 8 bits.
    - `size`: Resize the images to this many pixels a side. By default, images of one size up to 64 × 64 stay
      as they are, and any others become 32 × 32.
    - `validation`, `test`, `sizes`: As for `Functions`.
    """

    name: str = "own-images"
    sizes: Sizes = IMAGE_SIZES
    size: Annotated[int, Field(ge=2, le=MAX_SIDE)] | None = None
    count: int
    is_colour: bool
    brightness: tuple[float, float]

    derived: ClassVar = {"path", "size", "count", "is_colour", "brightness"}

    def __init__(self, images: Any = None, **settings: Any) -> None:
        if "fingerprint" in settings:
            super().__init__(**settings)
            return
        if settings.get("size") is not None:
            check_range("size", settings["size"], 2, MAX_SIDE)
        pixels = _stacked(images, settings.get("size"))
        contents = Contents.of(list(pixels), layout=pixels.shape[1:])
        means = pixels.mean((1, 2, 3))
        found = {"count": len(pixels), "is_colour": pixels.shape[-1] == 3, "brightness": (means.min(), means.max())}
        if isinstance(images, str | PathLike):
            settings["path"] = str(images)
        super().__init__(fingerprint=contents.fingerprint, **settings | found)
        self.holding(contents)

    @property
    def domain(self) -> str:  # type: ignore[override]
        return "colour" if self.is_colour else "digits"

    @property
    def protocol(self) -> RunLength:  # type: ignore[override]
        """The paper's 200 epochs, but no fewer steps than a model needs to learn anything."""
        return RunLength(max(_LEAST_STEPS, _EPOCHS * self.count // _BATCH), _BATCH)

    @property
    def usual_brightness(self) -> tuple[float, float]:
        return self.brightness

    def read_again(self, path: Path) -> OwnData:
        return DataConfig.parse({"name": path, "size": self.size})  # type: ignore[return-value]

    def open(self, split: DataSplit, data_dir: Path | None) -> BankSource:
        return ImageBank(torch.from_numpy(np.stack(self.arrays(split)))).source(self.sizes)


def _stacked(images: Any, size: int | None) -> np.ndarray:
    """The images as bytes of [images, height, width, channels], with one channel unless some have colour."""
    each: Any
    if isinstance(images, str | PathLike):
        each = map(read_picture, pictures_in(Path(images)))
    else:
        array = as_array("images", images)
        if array.ndim not in (3, 4) or not array.size:
            raise InputError(
                f"images must be [images, height, width], with or without channels, not {list(array.shape)}"
            )
        each = as_bytes(channels_last(array[..., None] if array.ndim == 3 else array))
    shapes = set()
    kept = []
    # A large image shrinks as it is read, so that a folder of photographs need not fit in memory.
    for image in each:
        shapes.add(image.shape[:2])
        kept.append(_resized(image, size or SIDE) if size or max(image.shape[:2]) > _LARGEST_KEPT_SIDE else image)
    if size is None and shapes != {kept[0].shape[:2]}:
        notify(f"resized {counted(len(kept), 'image')} to {SIDE} × {SIDE} pixels; the data's setting size changes that")
        kept = [_resized(image, SIDE) for image in kept]
    channels = 3 if any((image != image[..., :1]).any() for image in kept) else 1
    return np.stack([np.broadcast_to(image[..., :channels], (*image.shape[:2], channels)) for image in kept])


def _resized(image: np.ndarray, side: int) -> np.ndarray:
    picture = Image.fromarray(image[..., 0] if image.shape[-1] == 1 else image)
    return np.atleast_3d(np.asarray(picture.resize((side, side), Image.Resampling.BILINEAR)))
