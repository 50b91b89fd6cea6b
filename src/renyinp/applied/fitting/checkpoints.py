"""What a fit has done so far, kept beside its model's file until that is written."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from renyinp.training import storage

_KIND = "part of a fit"


@dataclass(frozen=True)
class Checkpoints:
    """Named tensors in a folder, or nowhere if there is none. A `name` must hold every setting that they depend on."""

    folder: Path | None = None

    def read(self, name: str) -> dict[str, Tensor] | None:
        path = self.path(name)
        return storage.read(path, _KIND)[1] if path and path.exists() else None

    def write(self, name: str, tensors: Mapping[str, Tensor]) -> None:
        if path := self.path(name):
            storage.write(path, _KIND, {}, tensors)

    def path(self, name: str) -> Path | None:
        return self.folder and self.folder / f"{hashlib.sha256(name.encode()).hexdigest()[:16]}.safetensors"
