"""The settings of a model, from which its network is built."""

from collections.abc import Iterable
from typing import Annotated, Any, ClassVar

from pydantic import Field
from torch import nn

from renyinp.errors import InputError
from renyinp.method.distributions import NeuralProcess
from renyinp.method.layers.mlp import sharpen
from renyinp.method.models.wrappers import IntervalReader
from renyinp.method.records import Named

Width = Annotated[int, Field(ge=1, le=4096)]
Depth = Annotated[int, Field(ge=1, le=64)]
DecoderDepth = Annotated[int, Field(ge=2, le=64)]
SizeOrZero = Annotated[int, Field(ge=0, le=4096)]
"""A size at which 0 leaves the part out."""
Floor = Annotated[float, Field(ge=0, lt=1)]

TABLE_FLOOR = 1e-3
"""The least predictive std on a table, as a share of the output's own. The paper's 0.1 would hide precise data."""


class ModelConfig(Named):
    """Subclass it with a default `name`, your settings and a `build` method to add a model."""

    family: ClassVar[str] = "model"
    default_objective: ClassVar[str] = "renyi"
    default_training: ClassVar[dict[str, Any]] = {}
    """The training settings in which this model differs from the paper's protocol."""
    by_domain: ClassVar[dict[str, dict[str, Any]]] = {}
    """The defaults that differ on a "table", or on "digits" or "colour" images."""

    def build(self, inputs: int, outputs: int) -> NeuralProcess:
        """A new network for that many input and output columns."""
        raise NotImplementedError

    def build_for_intervals(self, inputs: int, outputs: int) -> NeuralProcess:
        """A new network for counts, levels or censored values. `outputs` counts their latent values."""
        return IntervalReader(self.build(inputs, 2 * outputs))

    @property
    def is_plug_in(self) -> bool:
        """Whether a researcher's own file defines this model."""
        return not type(self).__module__.startswith("renyinp.")

    @classmethod
    def defaults(cls, domain: str, objective: str) -> dict[str, Any]:
        """The paper's settings for a kind of data and an objective."""
        return dict(cls.by_domain.get(domain, {}))


class Sharpened(ModelConfig):
    """The settings of a model whose first layers can start with steep slopes in x, which speeds up training."""

    first_slope: Annotated[float, Field(ge=0, le=1000)] = 0.0
    """The steepest slope with which each layer that reads x starts; 0 leaves those layers as torch makes them."""
    first_reach: Annotated[float, Field(gt=0)] = 2.0
    """How far from 0 the ReLU kinks of the layers that read x start. It should be about the range of x."""

    def sharpen(self, layers: Iterable[nn.Module], inputs: int, first_column: int = 0) -> None:
        for layer in layers if self.first_slope else ():
            sharpen(layer, slice(first_column, first_column + inputs), self.first_slope, self.first_reach)


def check_heads(width: int, heads: int) -> None:
    if width % heads:
        raise InputError(f"width must be a multiple of heads, but it is {width} with {heads} heads")
