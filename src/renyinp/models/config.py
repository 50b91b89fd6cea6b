"""The settings of a model, from which its network is built."""

from typing import Annotated, Any, ClassVar

from pydantic import Field

from renyinp.distributions import NeuralProcess
from renyinp.errors import InputError
from renyinp.nn.interval_reader import IntervalReader
from renyinp.records import Named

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
    """The training settings that differ from the paper's for this model."""
    by_domain: ClassVar[dict[str, dict[str, Any]]] = {}
    """The defaults that differ on a "table", or on "digits" or "colour" images."""

    def build(self, inputs: int, outputs: int) -> NeuralProcess:
        """A new network for that many input and output columns."""
        raise NotImplementedError

    def build_for_intervals(self, inputs: int, outputs: int) -> NeuralProcess:
        """A new network for counts, levels or censored values. `outputs` counts their latent values."""
        return IntervalReader(self.build(inputs, 2 * outputs))

    @classmethod
    def defaults(cls, domain: str, objective: str) -> dict[str, Any]:
        """The paper's settings for a kind of data and an objective."""
        return dict(cls.by_domain.get(domain, {}))


def check_heads(width: int, heads: int) -> None:
    if width % heads:
        raise InputError(f"width must be a multiple of heads, but it is {width} with {heads} heads")
