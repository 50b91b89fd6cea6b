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

_VALIDATION_IMAGES = 2000


@dataclass(frozen=True)
class ImageBank:
    """Images as a bank of functions: x is (row, column) in [−1, 1], and y is intensity / 255 − 0.5."""

    images: UInt8[Tensor, "images side side channels"]

    @property
    def lengths(self) -> Tensor:
        return torch.full((len(self.images),), self.images.shape[1] ** 2)

    def points(self, functions: Tensor, positions: Tensor) -> Points:
        side = self.images.shape[1]
        x = torch.stack([positions // side, positions % side], -1).float() * (2 / (side - 1)) - 1
        y = self.images.flatten(1, 2)[functions[:, None], positions].float() / 255 - 0.5
        return Points(x, y, torch.ones_like(y, dtype=torch.bool))


class Collection(NamedTuple):
    splits: dict[str, np.ndarray]
    counts: tuple[int, ...]
    """How many images the files hold, to tell the official set from a sample."""


class ImageData(DataConfig):
    sizes: Sizes = Sizes(min_context=3, max_context=196, min_targets=3, max_points=199)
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
    def shape(self) -> tuple[int, int]:
        return 2, 3 if self.domain == "colour" else 1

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
        return BankSource(ImageBank(self.images(split, data_dir)), self.sizes)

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
