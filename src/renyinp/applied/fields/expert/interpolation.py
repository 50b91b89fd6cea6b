"""Carrying what is known at some places to any others, by ordinary kriging from the nearest few."""

from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from renyinp.applied.gp.matern import distances, matern

NEIGHBOURS = 16
_TRIED_PLACES = 300
_LENGTHS = (2, 6, 20)
_NUGGETS = (1e-4, 0.01, 0.1, 0.4, 1.5)
"""The lengths are in spacings of the places."""


class Neighbours(NamedTuple):
    numbers: Tensor
    among: Tensor
    distance: Tensor
    fading: Tensor
    """Extra noise that grows without bound as a neighbour is about to be replaced, so that the result has no jumps."""

    @classmethod
    def of(cls, tree: KDTree, position: Tensor, skipped: int = 0) -> "Neighbours":
        count = min(NEIGHBOURS, tree.n - skipped)
        distance, numbers = map(torch.from_numpy, tree.query(position.numpy(), range(skipped + 1, skipped + count + 2)))
        offsets = torch.from_numpy(tree.data[numbers[:, :-1].numpy()]) - position[:, None]
        near = distance[:, :-1] / (distance[:, -1:] * (1 + 1e-6) + 1e-300)
        return cls(numbers[:, :-1], distances(offsets, offsets), distance[:, :-1], near**8 / (1 - near**2))


class Interpolator(NamedTuple):
    length: float
    nugget: float
    variance: float = 1.0

    def weights(self, neighbours: Neighbours) -> tuple[Tensor, Tensor]:
        """The neighbours' weights, which add up to 1, and the variance of the error."""
        across, among = (matern(each / self.length, 1.5) for each in (neighbours.distance, neighbours.among))
        # A neighbour's usual error sets the scale of its fading.
        noise = self.nugget + (self.nugget + 1 - across) * neighbours.fading
        towards, level = torch.linalg.solve(
            among + noise.diag_embed(), torch.stack([across, across * 0 + 1], -1)
        ).unbind(-1)
        lacking = (1 - towards.sum(-1, keepdim=True)) / level.sum(-1, keepdim=True)
        weights = towards + lacking * level
        error = 1 + self.nugget - (weights * across).sum(-1) + lacking[:, 0]
        return weights, self.variance * error.clamp(min=self.nugget)

    @classmethod
    def best_for(cls, tree: KDTree, values: Tensor) -> "Interpolator":
        """The interpolator that best predicts rows of `values` from each other. Its variance sums the columns."""
        tried = np.random.default_rng(0).permutation(tree.n)[:_TRIED_PLACES]
        neighbours = Neighbours.of(tree, torch.from_numpy(tree.data[tried]), skipped=1)
        spacing = float(neighbours.distance[:, :4].mean())
        found = []
        for length, nugget in product(_LENGTHS, _NUGGETS):
            weights, variances = cls(length * spacing, nugget).weights(neighbours)
            errors = (blended(values, neighbours, weights) - values[tried]).square().sum(-1)
            found.append((float(errors.mean()), cls(length * spacing, nugget, float((errors / variances).mean()))))
        return min(found)[1]


def blended(values: Tensor, neighbours: Neighbours, weights: Tensor) -> Tensor:
    return torch.nn.functional.embedding_bag(neighbours.numbers, values, mode="sum", per_sample_weights=weights)
