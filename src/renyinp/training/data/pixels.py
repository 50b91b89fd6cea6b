"""Pictures as users have them, in files or arrays, turned into bytes of [height, width, channels]."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from renyinp.errors import InputError, notify

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
_DIM = 32
"""Pixels that all lie below this are more likely to have another scale than to be that dark."""


def pictures_in(folder: Path) -> list[Path]:
    """The pictures under a folder. Hidden files, such as the copies that macOS leaves in archives, are not."""
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}")
    found = [path for path in folder.rglob("[!.]*") if path.suffix.lower() in SUFFIXES and path.is_file()]
    if not found:
        raise InputError(f"{folder} holds no pictures; they must end in one of {', '.join(SUFFIXES)}")
    return found


def read_picture(path: Path) -> np.ndarray:
    """A picture as a viewer shows it: upright, and on white where it is transparent. A grey one has one channel."""
    return read_with_transparency(path)[0]


def read_with_transparency(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The picture as `read_picture` gives it, and which of its pixels are mostly transparent."""
    try:
        with Image.open(path) as stored:
            picture = ImageOps.exif_transpose(stored)
            is_deep = picture.mode[0] in "IF"
            array = np.asarray(picture if is_deep else picture.convert("RGBA"))
    except (Image.DecompressionBombError, SyntaxError, ValueError, OSError) as error:
        raise InputError(
            f"{path}: {getattr(error, 'strerror', None) or 'it is not a picture that can be read'}"
        ) from None
    pixels = as_bytes(array[..., None]) if is_deep else _on_white(array)
    is_clear = np.zeros(array.shape, bool) if is_deep else array[..., 3] < 128
    return (pixels if (pixels != pixels[..., :1]).any() else pixels[..., :1]), is_clear


def channels_last(pixels: np.ndarray) -> np.ndarray:
    """An array whose last three axes are height, width and channels, or else torch's channels, height and width."""
    if pixels.shape[-1] in (1, 3, 4):
        return pixels
    if pixels.shape[-3] in (1, 3, 4):
        return np.moveaxis(pixels, -3, -1)
    raise InputError(f"a picture has 1, 3 or 4 channels, but these have the shape {list(pixels.shape[-3:])}")


def as_bytes(pixels: np.ndarray) -> np.ndarray:
    """Intensities from 0 to 255, with no channel for transparency. They may come as 0 to 1, or in 16 bits."""
    least, most = float(pixels.min()), float(pixels.max())
    white = 1 if most <= 1 else 65_535 if pixels.dtype == np.uint16 else 255
    if not 0 <= least <= most <= white:
        raise InputError(f"pixels must run from 0 to 1, or from 0 to 255, but these run from {least:g} to {most:g}")
    if 0 < most * 255 / white < _DIM:
        notify(f"the brightest pixel is {most:g} of {white:,}; if that should be white, divide the pixels by it")
    scaled = pixels if pixels.dtype == np.uint8 and white == 255 else np.rint(pixels * (255 / white)).astype(np.uint8)
    return _on_white(scaled) if scaled.shape[-1] == 4 else scaled


def _on_white(pixels: np.ndarray) -> np.ndarray:
    shade = (255 - pixels[..., :3]).astype(np.uint16) * pixels[..., 3:] // 255
    return 255 - shade.astype(np.uint8)
