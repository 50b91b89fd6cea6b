"""The units of the latent values of counts, levels and limits."""

import numpy as np
import torch
from torch import Tensor

from renyinp.applied.inputs.observations.observations import Observations
from renyinp.method.distributions import Gaussian
from renyinp.method.distributions.intervals import Intervals
from renyinp.training.data.links import Link
from renyinp.training.data.units import Scale, Units

_EM_STEPS = 40
_MOST_ROWS = 20_000


def latent_values(observations: Observations, links: tuple[Link, ...]) -> np.ndarray:
    """A typical value of each latent in each usable row, by which to scale it. A level needs no scale, and gets 0."""
    rows = observations.usable_rows
    y = observations.y[rows]
    values = np.hstack([y, np.zeros((len(y), sum(link.latents - 1 for link in links)))])
    for at, link in enumerate(links):
        if link.kind == "count" and observations.schema.has_exposure:
            exposure = observations.x[rows, -1]
            values[:, at] = (y[:, at] + 0.25) / np.where(exposure > 0, exposure, np.nan)
        elif link.kind != "real":
            values[:, at] = y[:, at] + 0.25 if link.kind == "count" else 0
    return values


def with_standard_latents(units: Units, ends: Tensor) -> Scale:
    """The scale of y under which the intervals of each warped latent are likeliest for a standard normal value.

    The scale is found by EM, since the limits alone give a wrong mean and std where many values are censored or 0.
    `ends` are the intervals' ends in these `units`, as `Points` hold them. An absent end is NaN or infinite.
    """
    ends = ends[:: max(1, len(ends) // _MOST_ROWS)].double()
    intervals = Intervals.between(*ends.chunk(2, -1))
    weights = intervals.mask / intervals.mask.sum(0).clamp(min=1)
    mean, std = torch.zeros(2, ends.shape[1] // 2, dtype=torch.float64) + torch.tensor([[0], [1]])
    for _ in range(_EM_STEPS):
        within = intervals.truncated(Gaussian(mean, std))
        mean = (weights * within.mean).sum(0)
        std = (weights * ((within.mean - mean).square() + within.std.square())).sum(0).sqrt().clamp(min=0.01)
    bends = [
        bend and bend.replace(offset=bend.offset + bend.gain * shift, gain=bend.gain * factor)
        for bend, shift, factor in zip(units.y.bends, mean.tolist(), std.tolist(), strict=False)
    ]
    return units.y.replace(bends=bends)
