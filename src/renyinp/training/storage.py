"""One safetensors file with a JSON header: the format of models and of training checkpoints."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import safetensors.torch
import torch
from torch import Tensor

from renyinp.errors import InputError
from renyinp.training.atomic import replacing

FORMAT_VERSION = 5
"""The newest format that can be read. A file states the lowest version that fits it, so older releases open more."""
_KEY = "renyinp"
_LENGTH_BYTES = 8
_LONGEST_HEADER = 100_000_000


def write(path: Path, kind: str, header: Mapping[str, Any], tensors: Mapping[str, Tensor], version: int = 1) -> None:
    """Write atomically. The same contents always give the same bytes."""
    stored = {
        name: tensor.detach().cpu().clone(memory_format=torch.contiguous_format) for name, tensor in tensors.items()
    }
    contents = {"format_version": version, "kind": kind, **header}
    contents["sha256"] = _checksum(contents, stored)
    # One metadata entry, because safetensors writes several in no fixed order.
    data = safetensors.torch.save(stored, {_KEY: json.dumps(contents)})
    with replacing(path) as scratch:
        scratch.write_bytes(data)


def read_header(path: Path, kind: str) -> dict[str, Any]:
    """The header of a file that is of that kind, and not from a later release."""
    with path.open("rb") as file:
        return _header_of(file, path, kind)


def holds(path: Path, kind: str) -> bool:
    """Whether a sound header says that the file is of that kind."""
    try:
        return bool(read_header(path, kind))
    except InputError:
        return False


def read(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The header and the tensors, checked against their checksum."""
    with path.open("rb") as file:
        header = _header_of(file, path, kind)
        file.seek(0)
        try:
            tensors = safetensors.torch.load(file.read())
        except safetensors.SafetensorError:
            raise InputError(f"{path} is damaged: its tensors can't be read") from None
    if header.pop("sha256", None) != _checksum(header, tensors):
        raise InputError(f"{path} is damaged: its contents don't match their checksum")
    return header, tensors


def _header_of(file: BinaryIO, path: Path, kind: str) -> dict[str, Any]:
    """Parse and check the header of an open file. Only that is read, since another process may replace `path`.

    safetensors' own reader needs a UTF-8 path, and maps the file, which Windows then won't let be replaced.
    """
    try:
        length = min(int.from_bytes(file.read(_LENGTH_BYTES), "little"), _LONGEST_HEADER)
        entries = json.loads(file.read(length))
        header = json.loads(entries.pop("__metadata__")[_KEY])
        version = int(header["format_version"])
        end = max((each["data_offsets"][1] for each in entries.values()), default=0)
        if file.seek(0, os.SEEK_END) != _LENGTH_BYTES + length + end:
            raise ValueError("the tensors are cut short")
    except (KeyError, TypeError, ValueError, AttributeError):
        raise InputError(f"{path} is damaged, or is not a renyinp {kind}") from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, newer than the {FORMAT_VERSION} that this renyinp reads; "
            "upgrade renyinp"
        )
    if header.get("kind") != kind:
        raise InputError(f"{path} is a {header.get('kind')}, not a {kind}")
    return header


def _checksum(header: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name].flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()
