"""One safetensors file with a JSON header: the format of models and of training checkpoints."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from renyinp.atomic import replacing
from renyinp.errors import InputError

FORMAT_VERSION = 1
_KEY = "renyinp"


def write(path: Path, kind: str, header: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> None:
    """Write atomically. The same contents always give the same bytes."""
    stored = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    contents = {"format_version": FORMAT_VERSION, "kind": kind, **header}
    contents["sha256"] = _checksum(contents, stored)
    # One metadata entry, because safetensors writes several in no fixed order.
    data = safetensors.torch.save(stored, {_KEY: json.dumps(contents)})
    with replacing(path) as scratch:
        scratch.write_bytes(data)


def read_header(path: Path, kind: str) -> dict[str, Any]:
    """The header of a file that is of that kind, and not from a later release."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})[_KEY])
        version = int(header["format_version"])
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
        raise InputError(f"{path} is damaged, or is not a renyinp {kind}") from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, newer than the {FORMAT_VERSION} that this renyinp reads; "
            "upgrade renyinp"
        )
    if header.get("kind") != kind:
        raise InputError(f"{path} is a {header.get('kind')}, not a {kind}")
    return header


def read(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The header and the tensors, checked against their checksum."""
    header, tensors = read_header(path, kind), safetensors.torch.load(path.read_bytes())
    if header.pop("sha256", None) != _checksum(header, tensors):
        raise InputError(f"{path} is damaged: its contents don't match their checksum")
    return header, tensors


def _checksum(header: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name].flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()
