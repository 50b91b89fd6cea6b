"""MNIST, EMNIST, SVHN and CelebA. The paper trains on each for 200 epochs, in batches of 100."""

from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
from PIL import Image
from torch import Tensor

from renyinp.training.data.config import RunLength
from renyinp.training.data.files import OfficialFile, damaged
from renyinp.training.data.image_files import read_celeba, read_idx, read_partition, read_svhn, resized
from renyinp.training.data.images import Collection, ImageData, with_validation

_MNIST = "https://ossci-datasets.s3.amazonaws.com/mnist/"
_EMNIST = "https://biometrics.nist.gov/cs_links/EMNIST/gzip.zip"
_SVHN = "http://ufldl.stanford.edu/housenumbers/"
_CELEBA = "https://mmlab.ie.cuhk.edu.hk/projects/CelebA.html (non-commercial use only)"
_TRAINING_CLASSES = 11


class MNIST(ImageData):
    """MNIST's digits, resized to 32 × 32."""

    name: str = "mnist"

    domain: ClassVar = "digits"
    protocol: ClassVar = RunLength(120_000, 100, 10_000)
    official_title: ClassVar = "MNIST"
    official_counts: ClassVar = (60_000, 10_000)
    files: ClassVar = tuple(
        OfficialFile(name, _MNIST + name, md5)
        for name, md5 in [
            ("train-images-idx3-ubyte.gz", "f68b3c2dcbeaaa9fbdd348bbdeb94873"),
            ("t10k-images-idx3-ubyte.gz", "9fb629c4189551a2d022fa330f9573f3"),
        ]
    )

    @classmethod
    def read(cls, paths: tuple[Path, ...]) -> Collection:
        train, test = (
            np.stack([resized(Image.fromarray(image)) for image in read_idx(path, file, (28, 28))])[..., None]
            for path, file in zip(paths, cls.files, strict=True)
        )
        return Collection(with_validation(train, test), (len(train), len(test)))


class EMNIST(ImageData):
    """EMNIST's balanced set, at 28 × 28. Training and validation see classes 0 to 10."""

    name: str = "emnist"
    test_classes: Literal["unseen", "seen"] = "unseen"
    """Test on classes 11 to 46, or on the test images of the training classes."""

    domain: ClassVar = "digits"
    protocol: ClassVar = RunLength(52_800, 100, 14_400)
    official_title: ClassVar = "EMNIST"
    official_counts: ClassVar = (112_800, 18_800)
    files: ClassVar = tuple(
        OfficialFile(name, _EMNIST, "58c8d27c78d21e728a6bc7b3cc06412e", f"gzip/{name}")
        for split in ("train", "test")
        for name in (f"emnist-balanced-{split}-{part}-ubyte.gz" for part in ("images-idx3", "labels-idx1"))
    )

    def images(self, split: str, data_dir: Path | None) -> Tensor:
        return super().images("seen test" if (split, self.test_classes) == ("test", "seen") else split, data_dir)

    @classmethod
    def read(cls, paths: tuple[Path, ...]) -> Collection:
        (train, train_seen) = cls._labelled(paths, 0)
        (test, test_seen) = cls._labelled(paths, 2)
        splits = with_validation(train[train_seen], test[~test_seen]) | {"seen test": test[test_seen]}
        return Collection(splits, (len(train), len(test)))

    @classmethod
    def _labelled(cls, paths: tuple[Path, ...], at: int) -> tuple[np.ndarray, np.ndarray]:
        """The upright images, and which are of the training classes."""
        images = read_idx(paths[at], cls.files[at], (28, 28))
        labels = read_idx(paths[at + 1], cls.files[at + 1], ())
        if len(labels) != len(images) or labels.max() > 46:
            reason = f"it should hold a class from 0 to 46 for each of {len(images)} images"
            raise damaged(paths[at + 1], cls.files[at + 1], reason)
        return np.ascontiguousarray(images.transpose(0, 2, 1))[..., None], labels < _TRAINING_CLASSES


class SVHN(ImageData):
    name: str = "svhn"

    domain: ClassVar = "colour"
    protocol: ClassVar = RunLength(146_600, 100, 26_032)
    official_title: ClassVar = "SVHN"
    official_counts: ClassVar = (73_257, 26_032)
    files: ClassVar = (
        OfficialFile("train_32x32.mat", _SVHN + "train_32x32.mat", "e26dedcc434d2e4c54c9b2d4a06d8373"),
        OfficialFile("test_32x32.mat", _SVHN + "test_32x32.mat", "eb5a983be6a315427106f1b164d9cef3"),
    )

    # Other colour images are often stored in this format, so a sample is not even named after the set.
    @property
    def title(self) -> str:
        return "colour sample" if self.sample else self.official_title

    @property
    def label(self) -> str:
        return "colour-sample" if self.sample else self.name

    @classmethod
    def read(cls, paths: tuple[Path, ...]) -> Collection:
        train, test = map(read_svhn, paths, cls.files)
        return Collection(with_validation(train, test), (len(train), len(test)))


class CelebA(ImageData):
    """CelebA's faces in the official splits, resized to 32 × 32 with no crop. The user must download them."""

    name: str = "celeba"

    domain: ClassVar = "colour"
    protocol: ClassVar = RunLength(325_600, 100, 19_962)
    official_title: ClassVar = "CelebA"
    official_counts: ClassVar = (162_770, 19_867, 19_962)
    files: ClassVar = (
        OfficialFile("img_align_celeba.zip", _CELEBA),
        OfficialFile("list_eval_partition.txt", _CELEBA),
    )

    @classmethod
    def read(cls, paths: tuple[Path, ...]) -> Collection:
        names = read_partition(paths[1], cls.files[1])
        images = [read_celeba(paths[0], cls.files[0], split) for split in names]
        return Collection(dict(zip(("train", "validation", "test"), images, strict=True)), tuple(map(len, names)))
