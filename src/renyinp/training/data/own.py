"""What a researcher's own data have in common: a name that follows their contents, and a split by those."""

import hashlib
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from pydantic import Field, PrivateAttr, SerializationInfo, SerializerFunctionWrapHandler, model_serializer

from renyinp.errors import InputError, counted
from renyinp.method.streams import DataSplit
from renyinp.training.data.config import DataConfig
from renyinp.training.data.source import TaskSource

Share = Annotated[float, Field(ge=0, le=1)]
Channels = Annotated[int, Field(ge=1, le=4096)]
_KEPT_DATA_SETS = 4


class OwnLoop(DataConfig):
    """Stands for the data of a researcher's own training loop, of which only the shape is known."""

    name: str = "own-loop"
    x_channels: Channels
    y_channels: Channels

    listed: ClassVar = False

    @property
    def shape(self) -> tuple[int, int]:
        return self.x_channels, self.y_channels

    def open(self, split: DataSplit, data_dir: Path | None) -> TaskSource:
        raise InputError("this model was trained in a loop of your own, so name the data to test it on")


class Contents(NamedTuple):
    """Some functions, an array each, in the order of their hashes. So the order in which they came changes nothing."""

    arrays: list[np.ndarray]
    ranks: np.ndarray
    """The place of each function's hash among the distinct ones. Copies share a rank, and so a split."""
    fingerprint: str

    @classmethod
    def of(cls, arrays: Sequence[np.ndarray], layout: object) -> "Contents":
        """`layout` is whatever else is needed to read the arrays' bytes."""
        hashes = np.array([hashlib.sha256(array.tobytes()).hexdigest() for array in arrays])
        order = hashes.argsort()
        fingerprint = hashlib.sha256(f"{layout} {''.join(hashes[order])}".encode()).hexdigest()[:16]
        return cls([arrays[at] for at in order], np.unique(hashes[order], return_inverse=True)[1], fingerprint)


_latest: dict[str, Contents] = {}
"""The data that were last given, by fingerprint, so that a model loaded in the same process finds its own."""


class OwnData(DataConfig):
    """Data that the user gave. The settings hold a hash of their contents, and none of their values."""

    fingerprint: str
    validation: Share = 0.1
    test: Share = 0.1
    """The shares of the functions that are held out."""
    path: str | None = None
    """Where the data were read from, to find them again."""

    listed: ClassVar = False
    derived: ClassVar = {"path"}
    """The fields that the contents decide, or that don't matter to training. They are no part of a run's name."""

    _contents: Contents | None = PrivateAttr(None)

    @model_serializer(mode="wrap")
    def _dump(self, usual: SerializerFunctionWrapHandler, info: SerializationInfo) -> dict[str, Any]:
        """A dump without defaults is what names a run."""
        return {key: value for key, value in usual(self).items() if not (info.exclude_defaults and key in self.derived)}

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> str:
        return self.model_dump_json(exclude_defaults=True)

    @property
    def label(self) -> str:
        return self.name.removeprefix("own-")

    @property
    def title(self) -> str:
        return f"{self.label} {self.fingerprint[:6]}"

    def replace(self, **changes: Any) -> Self:
        return super().replace(**changes).holding(self._contents)

    def holding(self, contents: Contents | None) -> Self:
        self._contents = contents
        if contents is not None:
            _latest[contents.fingerprint] = _latest.pop(contents.fingerprint, contents)
            for stale in list(_latest)[:-_KEPT_DATA_SETS]:
                del _latest[stale]
        return self

    def located(self, data_dir: Path | None) -> Self:
        """These settings with their contents, which a run that was read from a file lacks."""
        contents = self._contents or _latest.get(self.fingerprint)
        if contents is None and self.path and Path(self.path).exists():
            contents = self.read_again(Path(self.path))._contents
        if contents is None or contents.fingerprint != self.fingerprint:
            where = (
                "arrays that it doesn't hold" if self.path is None else f"{self.path}, which is not here or has changed"
            )
            raise InputError(f"the model was trained on {where}; give the data to test it on")
        return self.holding(contents)

    def read_again(self, path: Path) -> "OwnData":
        return DataConfig.parse(path)  # type: ignore[return-value]

    def arrays(self, split: DataSplit) -> list[np.ndarray]:
        arrays = split_of(self.located(None)._contents, split, self.validation, self.test)  # type: ignore[arg-type]
        if not arrays:
            raise InputError(
                f"none of the {self.label} is left for the {split} split; "
                "training needs three that differ, and shares for validation and test that sum to less than 1"
            )
        return arrays


def split_of(contents: Contents, split: DataSplit, validation: float, test: float) -> list[np.ndarray]:
    """The functions of one split. Those with the least hashes are for testing, and the next for validation."""
    distinct = int(contents.ranks[-1]) + 1
    tested, validated = (math.ceil(round(share * distinct, 6)) for share in (test, validation))
    ends = {"test": (0, tested), "validation": (tested, tested + validated), "train": (tested + validated, distinct)}
    start, stop = contents.ranks.searchsorted(ends[split])
    return contents.arrays[start:stop]


def as_array(name: str, values: Any) -> np.ndarray:
    """A tensor, an array or nested lists of numbers as an array."""
    if isinstance(values, torch.Tensor):
        values = values.detach().cpu()
        values = values.double() if values.dtype == torch.bfloat16 else values
    try:
        array = np.asarray(values)
    except (ValueError, RuntimeError):
        raise InputError(f"the parts of {name} must all have one shape") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold numbers, not {counted(array.size, 'value')} of type {array.dtype}")
    return array
