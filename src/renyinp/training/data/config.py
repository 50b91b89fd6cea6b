"""The settings of a data set, from which its sources are opened."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from renyinp.errors import InputError
from renyinp.method.models.wrappers import Moments
from renyinp.method.records import Named, as_settings
from renyinp.method.streams import DataSplit
from renyinp.training.data.links import Link
from renyinp.training.data.schema import Column
from renyinp.training.data.sizes import Sizes
from renyinp.training.data.source import TaskSource
from renyinp.training.data.units import Scale, Units, WarpShape
from renyinp.training.data.wrappers import LinkedSource, NoisyContext

_COUNT_WARP = WarpShape(low=0, high=1e9, offset=1, gain=1)
"""The warp of a count, which makes its latent value about its logarithm."""


class RunLength(NamedTuple):
    """How long the paper trains on a data set, and on how many tasks it tests."""

    steps: int = 100_000
    batch_size: int = 16
    test_tasks: int = 48_000


class DataConfig(Named):
    """Subclass it with a default `name`, your settings and an `open` method to add a source of tasks."""

    sizes: Sizes = Sizes()
    context_noise: Annotated[float, Field(ge=0, le=1)] = 0.0
    """β in y ← (1 − β) y + β ε, on the context alone. Table 4 uses 0.3."""

    family: ClassVar[str] = "data"
    domain: ClassVar[str] = "series"
    """Picks a model's defaults: "series", "table", or "digits" or "colour" for images."""
    protocol: ClassVar[RunLength] = RunLength()

    @model_validator(mode="before")
    @classmethod
    def _complete_sizes(cls, settings: Any) -> Any:
        if isinstance(settings, Mapping) and isinstance(settings.get("sizes"), Mapping):
            return {**settings, "sizes": cls.model_fields["sizes"].default.replace(**settings["sizes"])}
        return settings

    @classmethod
    def parse(cls, given: Any, defaults: Mapping[str, Any] | None = None) -> Self:
        """A data set from its name, the path of an .npz file or a folder of images, or a mapping with such a `name`."""
        settings = {} if isinstance(given, cls) else as_settings(given)
        name = settings.pop("name", None)
        is_unknown = isinstance(name, str) and name.lower() not in cls.members | cls.homes
        if isinstance(name, PathLike) or (is_unknown and (Path(name).exists() or not _is_a_word(name))):
            from renyinp.training.data.own_files import data_at

            return data_at(Path(name), settings)  # type: ignore[return-value]
        return super().parse(given, defaults)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of inputs and of outputs. A category counts once for each of its latent values."""
        return 1, sum(link.latents for link in self.links) or 1

    @property
    def links(self) -> tuple[Link, ...]:
        """The link of each output, or none if all are real numbers that are known exactly."""
        return ()

    @property
    def title(self) -> str:
        """The name under which results are shown."""
        return self.name

    @property
    def label(self) -> str:
        """The data's part of the name of a run's folder."""
        return self.name

    @property
    def columns(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The names of the inputs and of the outputs, for a plot's axes."""
        x, y = (
            (letter,) if count == 1 else tuple(f"{letter}{index + 1}" for index in range(count))
            for letter, count in zip("xy", (self.shape[0], len(self.links) or self.shape[1]), strict=True)
        )
        return x, y

    @property
    def axis(self) -> int:
        """The index of the input that a function runs along, which the network gets first."""
        return 0

    @property
    def units(self) -> Units:
        """How the tasks' numbers relate to those that a user gives and gets."""
        y = Scale.identity(self.shape[1])
        if any(is_count := [link.kind == "count" for link in self.links]):
            is_count += [False] * (self.shape[1] - len(is_count))
            y = y.replace(bends=[_COUNT_WARP if each else None for each in is_count])
        return Units(x=Scale.identity(self.shape[0]), y=y, links=self.links)

    @property
    def moments(self) -> Moments | None:
        """The means and stds by which the network standardises these tasks, if it does."""
        return None

    def unscaled(self) -> Self:
        """These settings, for a network that reads the tasks as they are."""
        return self

    @property
    def inputs(self) -> tuple[Column, ...]:
        """What each of a user's input columns holds."""
        return (Column(),) * len(self.columns[0])

    def doubts(self, x: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
        """Warnings about a prediction: for each one's text, a mask of the rows of x or y, in the user's units."""
        return {}

    def test_tasks(self, data_dir: Path | None) -> int:
        """How many tasks make a full test."""
        return self.protocol.test_tasks

    def open(self, split: DataSplit, data_dir: Path | None) -> TaskSource:
        """The clean tasks of one split. A generator of fresh functions can ignore both arguments."""
        raise NotImplementedError

    def located(self, data_dir: Path | None) -> Self:
        """These settings, completed by whatever identifies the files found in `data_dir`."""
        return self

    def source(self, split: DataSplit, data_dir: Path | None = None) -> TaskSource:
        clean = self.open(split, data_dir)
        if self.links and self.context_noise:
            raise InputError("context_noise needs outputs that are real numbers, and known exactly")
        if self.links:
            return LinkedSource(clean, self.units)
        return NoisyContext(clean, self.context_noise) if self.context_noise else clean


Data = str | PathLike[str] | Mapping[str, Any] | DataConfig


def _is_a_word(name: str) -> bool:
    return Path(name).stem == name
