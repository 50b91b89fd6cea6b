"""A field's belief as a differentiable function of the inputs."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from renyinp.applied.fields.expert.climate import Locations
from renyinp.applied.fields.expert.process import Known, Process
from renyinp.applied.fields.expert.reading import Encoder
from renyinp.applied.jobs.expert import Differentiable
from renyinp.method.distributions import Gaussian, Likelihood

_STEP = 1e-6
"""The step of a finite difference, as a share of the input's size."""
_ROWS_AT_ONCE = 512


def differentiable(encoder: Encoder, processes: Sequence[Process], known: Sequence[Known]) -> Differentiable:
    def belief_at(inputs: Tensor) -> tuple[Likelihood, Tensor]:
        particles = []
        roots = []
        for process, values in zip(processes, known, strict=True):
            particles.append(process.particles(values, _locations(encoder, process, inputs.flatten(0, 1)))[0])
            parts = inputs.split(max(1, _ROWS_AT_ONCE // inputs.shape[1]))
            roots.append(torch.cat([_correlation_roots(encoder, process, values, part) for part in parts]))
        return Gaussian(*(torch.stack(parts, -1) for parts in zip(*particles, strict=True))), torch.stack(roots, 1)

    return belief_at


def _correlation_roots(encoder: Encoder, process: Process, known: Known, inputs: Tensor) -> Tensor:
    batch, count = inputs.shape[:2]
    if count == 1:
        return inputs.new_ones(batch, 1, 1)
    posteriors = process.posteriors(known, _locations(encoder, process, inputs.flatten(0, 1)))
    every = torch.arange(batch * count)
    covariance = torch.stack(
        [each.covariance(every)[1] + each.asked.noise_variance.diag() for each in posteriors]
    ).mean(0)
    within_each_batch = covariance.view(batch, count, batch, count).diagonal(dim1=0, dim2=2).permute(2, 0, 1)
    return torch.nn.functional.normalize(torch.linalg.cholesky(within_each_batch), dim=-1)


def _locations(encoder: Encoder, process: Process, x: Tensor) -> Locations:
    """The climate at `x`. Its neighbours are found outside torch, so its slopes come from finite differences."""
    here = x.detach().numpy()
    described = process.locations(encoder.places(here)).tensors
    moving = list(described)
    for at, kind in enumerate(encoder.columns.kinds if x.requires_grad else ()):
        if kind.levels:
            continue
        step = _STEP * max(1e-3, np.abs(here[:, at]).max())
        moved = process.locations(encoder.places(here + step * (np.arange(x.shape[1]) == at))).tensors
        nothing = x[:, at] - x[:, at].detach()
        for number, (before, after) in enumerate(zip(described, moved, strict=True)):
            moving[number] = moving[number] + (after - before) / step * nothing.view(-1, *[1] * (before.dim() - 1))
    return Locations.of_tensors(moving)
