"""A researcher's own data from a path."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from renyinp.errors import InputError, some_of
from renyinp.training.data.own import OwnData
from renyinp.training.data.own_functions import Functions
from renyinp.training.data.own_images import Images

_NEEDED = "arrays of numbers named x and y, or one named images"


def data_at(path: Path, settings: dict[str, Any]) -> OwnData:
    """The images of a folder, or the functions or images of an .npz file."""
    if path.is_dir():
        return Images(path, **settings)
    if not path.exists():
        raise InputError(f"there is no file or folder {path}")
    if path.suffix.lower() != ".npz":
        raise InputError(f"{path} is not an .npz file or a folder of images; for a table, use fit")
    try:
        with np.load(path) as file:
            names = {name.lower(): name for name in file}
            arrays = {name: file[names[name]] for name in names.keys() & {"x", "y", "images"}}
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path} is damaged, or holds objects; it needs {_NEEDED}, padded with NaN") from None
    if "images" in arrays:
        return Images(arrays["images"], path=str(path), **settings)
    if arrays.keys() != {"x", "y"}:
        raise InputError(f"{path} needs {_NEEDED}, but it has {some_of(list(names.values())) or 'none'}")
    return Functions(arrays["x"], arrays["y"], path=str(path), **settings)
