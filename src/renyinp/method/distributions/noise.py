"""The randomness that a model asks for. It is drawn outside the model and passed in."""

from typing import NamedTuple

from jaxtyping import Float
from torch import Tensor

from renyinp.method import streams


class Noise(NamedTuple):
    """The noise that a model needs: `width` standard normal or U(0, 1) values a particle, a task or a query point."""

    width: int
    per_point: bool = False
    uniform: bool = False

    def draw(
        self, particles: int, tasks: int, points: int, generator: streams.Randomness
    ) -> Float[Tensor, "particles tasks points width"]:
        """Draw the noise. Its points axis has length 1 unless `per_point`, and a width of 0 gives one particle."""
        shape = (particles if self.width else 1, tasks, points if self.per_point else 1, self.width)
        return streams.uniform(shape, generator) if self.uniform else streams.normal(shape, generator)
