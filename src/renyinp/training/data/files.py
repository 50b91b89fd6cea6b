"""Finding a data set's official files: in the user's folder, or in a cache that downloads fill."""

import os
import shutil
import warnings
import zipfile
from pathlib import Path
from typing import NamedTuple

import pooch

from renyinp.errors import InputError, MissingData, Notice
from renyinp.training.atomic import replacing

SHIPPED = Path(__file__).parent / "tables"


class OfficialFile(NamedTuple):
    name: str
    url: str
    md5: str | None = None
    """The file's checksum, or None where the licence leaves the download to the user."""
    member: str | None = None
    """The file's path inside the zip archive at `url`, if it comes in one."""

    @property
    def origin(self) -> str:
        return f"get {self.member} from inside {self.url}" if self.member else f"get it from {self.url}"


def cache_folder() -> Path:
    """Where downloads and simulations are kept: RENYINP_CACHE, or the system's cache folder."""
    return Path(os.environ.get("RENYINP_CACHE") or pooch.os_cache("renyinp"))


def find(file: OfficialFile, folder: str, data_dir: Path | None) -> Path:
    """The path of the file, under `data_dir` or in the cache. Only with no `data_dir` is a missing file downloaded."""
    home = (data_dir or cache_folder()) / folder
    places = [home / file.name, home / file.name.removesuffix(".gz"), home / (file.member or file.name)]
    for path in places:
        if path.is_file():
            return path
    if data_dir is not None and (data_dir / file.name).is_file():
        raise MissingData(f"{file.name} must be in a folder named {folder}, and --data-dir is the folder above that")
    if data_dir is not None or file.md5 is None:
        raise MissingData(f"{places[0]} is missing; {file.origin}")
    _download(file, places[0])
    return places[0]


def damaged(path: Path, file: OfficialFile, reason: object) -> InputError:
    return InputError(f"{path} is damaged ({reason}); {file.origin}")


def _download(file: OfficialFile, path: Path) -> None:
    name = file.url.rpartition("/")[2]
    if not (path.parent / name).exists():
        warnings.warn(f"downloading {file.url} to {path.parent}", Notice, stacklevel=2)
    pooch.get_logger().setLevel("WARNING")
    try:
        fetched = pooch.retrieve(file.url, f"md5:{file.md5}", name, path.parent)
    except (OSError, ValueError) as error:
        reason = "its checksum is wrong" if "MD5 hash" in str(error) else type(error).__name__
        raise MissingData(f"could not download {name} ({reason}); {file.origin}, and put it at {path}") from None
    if file.member:
        with zipfile.ZipFile(fetched) as archive, replacing(path) as scratch, scratch.open("wb") as target:
            shutil.copyfileobj(archive.open(file.member), target)
