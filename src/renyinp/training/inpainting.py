"""Completing a picture from some of its pixels."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from renyinp.method.distributions import Predictive
from renyinp.method.streams import generator
from renyinp.method.tasks import Points, Query
from renyinp.training.data.images import IMAGE_SIZES, pixel_places, pixel_values
from renyinp.training.particles import prior_particles
from renyinp.training.paths import PathSampler
from renyinp.training.trained_network import TrainedNetwork

_MOST_READ = 1024
_LONGEST_SIDE = 128
"""A larger picture is predicted at this size and enlarged, since a model knows no finer detail than its images had."""


@dataclass(frozen=True)
class Inpainting:
    """A completed picture. Intensities run from 0 to 255, as [height, width], with a last axis for colour."""

    mean: np.ndarray
    """The known pixels as they were, and the predicted mean of the others."""
    std: np.ndarray
    """The predictive std of each pixel, and 0 where it is known."""
    samples: np.ndarray
    """Plausible completions without noise, on a first axis."""
    known: np.ndarray
    """Which pixels were given."""


def completed(model: TrainedNetwork, pixels: np.ndarray, known: np.ndarray, samples: int, seed: int) -> Inpainting:
    """`pixels` are bytes of [height, width, channels]. The model reads a random thousand or so of the known ones."""
    height, width, channels = pixels.shape
    given = np.flatnonzero(known)
    most = min(_MOST_READ, model.network.max_context or _MOST_READ)
    read = np.random.default_rng(seed).choice(given, min(most, len(given)), replace=False)
    y = pixel_values(torch.from_numpy(pixels.reshape(-1, channels)[read]))[None]
    context = Points(pixel_places(torch.from_numpy(read), height, width)[None], y, torch.ones_like(y, dtype=torch.bool))

    grid = [min(side, _LONGEST_SIDE) for side in (height, width)]
    x = pixel_places(torch.arange(grid[0] * grid[1]), *grid)[None]
    query = Query(x, torch.ones(x.shape[:2], dtype=torch.bool))
    predictive = Predictive(prior_particles(model.network, context, query, None, seed))
    sampler = PathSampler(generator(seed, "noise", 1), IMAGE_SIZES.max_context, noise=False)
    paths = sampler.sample(model.network, context, query, samples)[:, 0] if samples else y[:0]

    def as_pictures(values: Tensor) -> np.ndarray:
        on_the_grid = values.mT.reshape(-1, channels, *grid)
        enlarged = torch.nn.functional.interpolate(on_the_grid, (height, width), mode="bilinear", align_corners=True)
        return 255 * enlarged.permute(0, 2, 3, 1).numpy(force=True)

    is_known = known[..., None]
    filled = np.where(is_known, pixels, as_pictures(torch.cat([predictive.mean, *paths[:, None]]) + 0.5).clip(0, 255))
    std = np.where(is_known, 0, as_pictures(predictive.std)[0])
    if channels == 1:
        filled, std = filled[..., 0], std[..., 0]
    return Inpainting(filled[0], std, filled[1:], known)
