"""Readers of the official image files, which check each file's structure."""

import gzip
import math
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import scipy
from PIL import Image

from renyinp.training.data.files import OfficialFile, damaged

SIDE = 32


def read_idx(path: Path, file: OfficialFile, item: tuple[int, ...]) -> np.ndarray:
    """An IDX file of unsigned bytes whose items have the shape `item`."""
    try:
        contents = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        magic, count, *shape = struct.unpack_from(f">{2 + len(item)}I", contents)
    except (gzip.BadGzipFile, EOFError, zlib.error, struct.error):
        raise damaged(path, file, "it is cut short, or is not an IDX file") from None
    if magic != 0x0801 + len(item) or tuple(shape) != item:
        raise damaged(path, file, f"its header is not that of {'28 × 28 images' if item else 'labels'}")
    values = np.frombuffer(contents, np.uint8, offset=4 * (2 + len(item)))
    if not count or values.size != count * math.prod(item):
        raise damaged(path, file, f"its header counts {count} items, but {values.size} bytes follow")
    return values.reshape(count, *item)


def read_svhn(path: Path, file: OfficialFile) -> np.ndarray:
    try:
        images = scipy.io.loadmat(path, variable_names=["X"])["X"]
    except (scipy.io.matlab.MatReadError, OSError, ValueError, TypeError, KeyError, IndexError, zlib.error):
        raise damaged(path, file, "it is cut short, or is not a MATLAB file with an array X") from None
    if images.ndim != 4 or images.shape[:3] != (SIDE, SIDE, 3) or images.dtype != np.uint8 or not images.size:
        raise damaged(path, file, f"X is {images.dtype} of shape {images.shape}, not bytes of 32 × 32 × 3 × n")
    return np.ascontiguousarray(images.transpose(3, 0, 1, 2))


def read_partition(path: Path, file: OfficialFile) -> list[list[str]]:
    """CelebA's file names for training, validation and test."""
    splits: dict[str, list[str]] = {"0": [], "1": [], "2": []}
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        match line.split():
            case []:
                continue
            case [name, split] if split in splits:
                splits[split].append(name)
            case _:
                raise damaged(path, file, f"line {number} is not a file name and then 0, 1 or 2")
    if not all(splits.values()):
        raise damaged(path, file, "one of its three splits is empty")
    return list(splits.values())


def read_celeba(path: Path, file: OfficialFile, names: list[str]) -> np.ndarray:
    """The named JPEGs of the archive, resized with no crop."""
    images = np.empty((len(names), SIDE, SIDE, 3), np.uint8)
    name = ""
    try:
        with zipfile.ZipFile(path) as archive:
            members = {member.rpartition("/")[2]: member for member in archive.namelist()}
            for index, name in enumerate(names):
                images[index] = resized(Image.open(archive.open(members[name])).convert("RGB"))
    except (zipfile.BadZipFile, KeyError, OSError, zlib.error):
        raise damaged(path, file, f"{name} can't be read from it" if name else "it is not a zip archive") from None
    return images


def resized(image: Image.Image) -> np.ndarray:
    return np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR))
