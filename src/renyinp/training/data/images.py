"""Images as functions from a pixel's position to its intensity."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

import numpy as np
import torch
from jaxtyping import UInt8
from torch import Tensor

from renyinp.errors import InputError
from renyinp.method.streams import DataSplit
from renyinp.method.tasks import Points
from renyinp.training.data.bank import BankSource
from renyinp.training.data.config import DataConfig
from renyinp.training.data.files import OfficialFile, find
from renyinp.training.data.sizes import Sizes

IMAGE_SIZES = Sizes(min_context=3, max_context=196, min_targets=3, max_points=199)
_VALIDATION_IMAGES = 2000
_MARGIN = 0.25
"""How far outside an image's x or y a value may lie without a warning."""


def pixel_places(positions: Tensor, height: int, width: int) -> Tensor:
    """The x of the pixels with these numbers, counted row by row: (row, column), each in [−1, 1]."""
    steps = torch.tensor([2 / max(1, height - 1), 2 / max(1, width - 1)], dtype=torch.float32)
    return torch.stack([positions // width, positions % width], -1).float() * steps - 1


def pixel_values(intensities: Tensor) -> Tensor:
    """The y of pixels whose intensities run from 0 to 255."""
    return intensities.float() / 255 - 0.5


@dataclass(frozen=True)
class ImageBank:
    """Images as a bank of functions: x is (row, column) in [−1, 1], and y is intensity / 255 − 0.5."""

    images: UInt8[Tensor, "images height width channels"]

    @property
    def lengths(self) -> Tensor:
        return torch.full((len(self.images),), self.images.shape[1:3].numel())

    def points(self, functions: Tensor, positions: Tensor) -> Points:
        y = pixel_values(self.images.flatten(1, 2)[functions[:, None], positions])
        return Points(pixel_places(positions, *self.images.shape[1:3]), y, torch.ones_like(y, dtype=torch.bool))

    def source(self, sizes: Sizes) -> BankSource:
        return BankSource(self, sizes, plotted_points=self.images.shape[1:3].numel())


class Pictures(DataConfig):
    """Any data set of images."""

    sizes: Sizes = IMAGE_SIZES

    @property
    def shape(self) -> tuple[int, int]:
        return 2, 3 if self.domain == "colour" else 1

    @property
    def usual_brightness(self) -> tuple[float, float]:
        """The range of the images' mean intensities, from 0 to 255. The paper's digits are light on black."""
        return 0.0, 255.0 if self.domain == "colour" else 110.0

    def doubts(self, x: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
        return {
            "this model of images takes a row and a column from -1 to 1": (np.abs(x) > 1 + _MARGIN).any(1),
            "this model of images takes intensity / 255 - 0.5": (np.abs(y) > 0.5 + _MARGIN).any(1),
        }


class Collection(NamedTuple):
    splits: dict[str, np.ndarray]
    counts: tuple[int, ...]
    """How many images the files hold, to tell the official set from a sample."""


class ImageData(Pictures):
    """One of the paper's sets of images, read from its official files."""

    sample: str | None = None
    """A hash of the images if the files hold only a sample of the official set. `located` fills it in."""

    official_title: ClassVar[str]
    official_counts: ClassVar[tuple[int, ...]]
    files: ClassVar[tuple[OfficialFile, ...]]

    @classmethod
    def read(cls, paths: tuple[Path, ...]) -> Collection:
        """The images of each split, from the paths of `files`."""
        raise NotImplementedError

    @property
    def title(self) -> str:
        return self.official_title + (" sample" if self.sample else "")

    @property
    def label(self) -> str:
        return self.name + ("-sample" if self.sample else "")

    def located(self, data_dir: Path | None) -> Self:
        return self.replace(sample=self._load(data_dir)[1])

    def test_tasks(self, data_dir: Path | None) -> int:
        return len(self.images("test", data_dir))

    def images(self, split: str, data_dir: Path | None) -> Tensor:
        images = self._load(data_dir)[0].splits[split]
        if not len(images):
            raise InputError(f"the {self.official_title} files have no images for the {split} split")
        return torch.from_numpy(images)

    def open(self, split: DataSplit, data_dir: Path | None) -> BankSource:
        return ImageBank(self.images(split, data_dir)).source(self.sizes)

    def _load(self, data_dir: Path | None) -> tuple[Collection, str | None]:
        paths = tuple(find(file, self.name, data_dir) for file in self.files)
        return _read_once(type(self), paths, tuple((path.stat().st_mtime_ns, path.stat().st_size) for path in paths))


@lru_cache(maxsize=4)
def _read_once(kind: type[ImageData], paths: tuple[Path, ...], stamps: object) -> tuple[Collection, str | None]:
    """The images and, for a sample, their hash. `stamps` only keys the cache, so that a changed file is read again."""
    collection = kind.read(paths)
    if collection.counts == kind.official_counts:
        return collection, None
    digest = hashlib.sha256()
    for images in collection.splits.values():
        digest.update(images.tobytes())
    return collection, digest.hexdigest()[:10]


def with_validation(train: np.ndarray, test: np.ndarray) -> dict[str, np.ndarray]:
    """Hold out evenly spaced training images for validation: a tenth, and at most about 2,000."""
    held_out = np.arange(len(train)) % max(10, len(train) // _VALIDATION_IMAGES) == 0
    return {"train": train[~held_out], "validation": train[held_out], "test": test}
