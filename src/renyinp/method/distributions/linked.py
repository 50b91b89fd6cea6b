"""The distribution of several outputs of different kinds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter, itemgetter, methodcaller

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from renyinp.errors import InputError
from renyinp.method.distributions.discrete import LevelPredictive
from renyinp.method.distributions.predictive import Predictive
from renyinp.method.distributions.warp import Warp, WarpedPredictive


@dataclass(frozen=True)
class LinkedPredictive(Predictive):
    """The predictive distribution of mixed outputs. `particles` has their latent values, and `parts` one for each."""

    parts: tuple[Predictive, ...]
    observed: Callable[[Tensor], Tensor]
    """The map from latent values to the outputs."""

    @property
    def mean(self) -> Tensor:
        return self.by_output(attrgetter("mean"))

    @property
    def std(self) -> Tensor:
        return self.by_output(attrgetter("std"))

    def log_prob(self, y: Tensor | ArrayLike) -> Tensor:
        return self.by_output(lambda part, own: part.log_prob(own), y)

    def cdf(self, y: Tensor | ArrayLike) -> Tensor:
        return self.by_output(lambda part, own: part.cdf(own), y)

    def log_below(self, y: Tensor) -> Tensor:
        return self.by_output(lambda part, own: part.log_below(own), y)

    def log_above(self, y: Tensor) -> Tensor:
        return self.by_output(lambda part, own: part.log_above(own), y)

    def has_mass_at(self, y: Tensor) -> Tensor:
        return self.by_output(lambda part, own: part.has_mass_at(own), y)

    def level_probabilities(self, output: int = 0) -> Tensor:
        if not isinstance(part := self.parts[output], LevelPredictive):
            return super().level_probabilities(output)
        return part.probabilities

    def restore(self, values: Tensor) -> Tensor:
        return self.observed(values)

    def affine(self, shift: Tensor | float, scale: Tensor | float) -> Predictive:
        raise InputError("counts, levels and censored values have no other units")

    def by_output(self, function: Callable[..., Tensor], *values: Tensor | ArrayLike) -> Tensor:
        """Call `function` on each output's distribution and its column of any `values`, and join the results."""
        tensors = [self._values(each) for each in values]
        columns = [each.expand(*each.shape[:-1], len(self.parts)).split(1, -1) for each in tensors]
        return torch.cat([function(*arguments) for arguments in zip(self.parts, *columns, strict=True)], -1)

    def _quantile(self, level: float) -> Tensor:
        return self.by_output(methodcaller("_quantile", level))

    def _values(self, y: Tensor | ArrayLike) -> Tensor:
        values = torch.as_tensor(y, dtype=torch.float64)
        return values[:, None] if values.dim() == 1 and len(self.parts) == 1 else values


def parts_of(predictive: Predictive) -> Sequence[Predictive]:
    """The distribution of each output, with a last axis of length 1."""
    if isinstance(predictive, LinkedPredictive):
        return predictive.parts
    outputs = predictive.particles[0].shape[-1]
    picks = [itemgetter((..., slice(at, at + 1))) for at in range(outputs)]
    if not isinstance(predictive, WarpedPredictive):
        return [Predictive(predictive.particles.map(pick)) for pick in picks]
    fields = [part.expand(*part.shape[:-1], outputs) for part in predictive.warp]
    return [WarpedPredictive(predictive.particles.map(pick), Warp(*map(pick, fields))) for pick in picks]
