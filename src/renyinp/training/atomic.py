"""Atomic writes, and checks that an output can be written before any work is done."""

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
    """Yield a scratch path that replaces `path` once the block ends without an error.

    A file keeps its mode and, where that is allowed, its owner. A symbolic link stays, and its target is replaced.
    """
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file name")
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{target.name[:_SCRATCH_NAME_LENGTH]}.{secrets.token_hex(4)}.tmp")
    try:
        if path.exists() and not path.is_file():
            # A device or a pipe, such as /dev/stdout, must be written to and never replaced.
            yield path
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        if old := target.exists() and target.stat():
            # The file that it replaces may be private, so no one else may read it meanwhile.
            scratch.touch(0o600)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if old:
            # Windows has no `chown`.
            with suppress(OSError, AttributeError):
                os.chown(scratch, old.st_uid, old.st_gid)
            scratch.chmod(old.st_mode)
        scratch.replace(target)
    except OSError as error:
        if error.errno and str(error.filename or scratch) == str(scratch):
            # The user has never heard of the scratch file, and the error of a full disk names no file at all.
            raise OSError(error.errno, _reason(error), str(path)) from None
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def check_output_file(path: Path, *others: object) -> None:
    """Refuse an output that is one of a job's `others`, its inputs and further outputs, or that can't be written."""
    with _naming(path):
        # `absent/../table.csv` doesn't exist yet, but it will be the table once its folders are made.
        target = Path(os.path.realpath(path))
        if target.is_dir():
            raise InputError(f"{path} is a folder; give a file name")
        if path.exists() and not path.is_file():
            return
        if any(_is_same_file(target, Path(other)) for other in others if isinstance(other, str | os.PathLike)):
            raise InputError(f"{path} is an input or another output of this command; give the output another name")
        if target.exists():
            # On Windows, this fails while a spreadsheet has the file open.
            target.open("rb+").close()
        _try_writing_in(target.parent)


def check_output_folder(path: Path) -> None:
    """Refuse a folder that could not be made, or written in."""
    with _naming(path):
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file; the output must be a folder")
        _try_writing_in(Path(os.path.realpath(path)))


def _is_same_file(target: Path, other: Path) -> bool:
    """Whether two paths are one file. Names that differ only in letter case are, on Windows and macOS."""
    if target.exists() and other.exists():
        return target.samefile(other)
    return str(target).lower() == os.path.realpath(other).lower()


def _try_writing_in(folder: Path) -> None:
    """Raise an `OSError` if the folder, or its nearest parent that exists, can't be written in. Nothing is created."""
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
