"""Writes that happen completely or not at all, and the checks that come before any work."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from renyinp.errors import InputError

_SCRATCH_NAME_LENGTH = 48
"""How much of a file's name its scratch name keeps, so that a name near the system's limit still fits."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block ends without an error."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file name")
    if path.exists() and not path.is_file():
        # A device or a pipe, such as /dev/stdout, must be written to and never replaced.
        yield path
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name[:_SCRATCH_NAME_LENGTH]}.{secrets.token_hex(4)}.tmp")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        if str(error.filename) == str(scratch):
            # The user has never heard of the scratch file.
            raise OSError(error.errno, _reason(error), str(path)) from None
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def check_output_file(path: Path, *inputs: object) -> None:
    """Refuse an output that is one of a job's input files, or that could not be written."""
    with _naming(path):
        # `absent/../table.csv` doesn't exist yet, but it will be the table once its folders are made.
        target = Path(os.path.realpath(path))
        if target.is_dir():
            raise InputError(f"{path} is a folder; give a file name")
        if target.is_file():
            files = [given for given in inputs if isinstance(given, str | os.PathLike) and Path(given).exists()]
            if any(map(target.samefile, files)):
                raise InputError(f"{path} is an input of this command; give the output another name")
            # On Windows, this fails while a spreadsheet has the file open.
            target.open("rb+").close()
        elif path.exists():
            return
        _try_writing_in(target.parent)


def check_output_folder(path: Path) -> None:
    """Refuse a folder that could not be made, or written in."""
    with _naming(path):
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file; the output must be a folder")
        _try_writing_in(Path(os.path.realpath(path)))


def _try_writing_in(folder: Path) -> None:
    """This leaves nothing behind, so it tries the nearest folder that exists."""
    nearest = next(each for each in (folder, *folder.parents) if each.exists())
    tempfile.TemporaryFile(dir=nearest).close()


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} can't be written: {_reason(error)}") from None


def _reason(error: OSError) -> str:
    hint = "; if another program has it open, close it there" if isinstance(error, PermissionError) else ""
    return f"{error.strerror}{hint}"
