"""Between a user's units and the standardised ones that a network sees."""

import torch
from torch import Tensor

from renyinp.distributions import Likelihood
from renyinp.records import Record


class Scale(Record):
    """value = shift + scale · standardised, for each column."""

    shift: tuple[float, ...]
    scale: tuple[float, ...]

    @classmethod
    def identity(cls, columns: int) -> "Scale":
        return cls(shift=(0.0,) * columns, scale=(1.0,) * columns)

    def standardise(self, values: Tensor) -> Tensor:
        """The result is in float64, where a large offset such as a timestamp's loses no digits."""
        shift, scale = self._tensors(values)
        return (values - shift) / scale

    def restore(self, standardised: Tensor) -> Tensor:
        shift, scale = self._tensors(standardised)
        return shift + scale * standardised

    def restore_likelihood(self, likelihood: Likelihood) -> Likelihood:
        shift, scale = self._tensors(likelihood[0])
        return likelihood.affine(shift, scale)

    def _tensors(self, like: Tensor) -> Tensor:
        return torch.tensor([self.shift, self.scale], dtype=torch.float64, device=like.device)


class Units(Record):
    x: Scale
    y: Scale
