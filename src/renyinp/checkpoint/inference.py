"""Running a trained network on a user's points."""

import warnings

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from renyinp.data import DataConfig
from renyinp.distributions import Gaussian, NeuralProcess
from renyinp.errors import InputError, Notice, check_range
from renyinp.streams import generator
from renyinp.tasks import Points, Query

PARTICLES = 50
"""The paper's number of latent draws at test time."""
MAX_PARTICLES = 4096
QUERY_CHUNK = 4096


def as_task(data: DataConfig, context_x: ArrayLike, context_y: ArrayLike, x: ArrayLike) -> tuple[Points, Query]:
    """A standardised batch of one task."""
    inputs, outputs = data.columns
    known_x, known_y = _matrix("context_x", context_x, inputs), _matrix("context_y", context_y, outputs)
    asked = _matrix("x", x, inputs)
    if len(known_x) != len(known_y):
        raise InputError(f"context_x has {len(known_x)} rows, but context_y has {len(known_y)}")
    if not (known_x.isfinite().all() and asked.isfinite().all()) or known_y.isinf().any():
        raise InputError("inputs must be finite numbers, and outputs finite or NaN")
    for reason, rows in data.doubts(torch.cat([known_x, asked]).numpy(), known_y.numpy()).items():
        if rows.any():
            warnings.warn(f"don't trust this prediction: {reason}", Notice, stacklevel=3)
    units = data.units
    context = Points(units.x.standardise(known_x), units.y.standardise(known_y), ~known_y.isnan())
    query = Query(units.x.standardise(asked)[None], torch.ones(1, len(asked), dtype=torch.bool))
    return context.map(lambda part: part[None]).cleaned(), query


def prior_particles(network: NeuralProcess, context: Points, query: Query, particles: int, seed: int) -> Gaussian:
    """The likelihood of each particle, on the CPU.

    All tasks and points share one draw of the noise. That changes no marginal, and makes a point's
    answer the same wherever it stands in a table. For the same reason, a model whose queries depend
    on each other is also asked at the context, as it was in training.
    """
    check_range("particles", particles, 1, MAX_PARTICLES)
    device = next(network.parameters()).device
    noise = network.noise.draw(particles, 1, 1, generator(seed, "noise")).to(device)
    context, (x, mask) = context.map(lambda part: part.to(device)), (part.to(device) for part in query)
    skipped = 0 if network.independent_queries else context.slots
    if skipped:
        x, mask = torch.cat([context.x, x], 1), torch.cat([context.present, mask], 1)
    shape = (-1, len(x), x.shape[1] if network.noise.per_point else 1, -1)
    with torch.no_grad():
        likelihood = network(context, Query(x, mask), noise.expand(shape)).likelihood
    return Gaussian(*(part[:, :, skipped:].cpu() for part in likelihood))


def query_chunks(network: NeuralProcess, slots: int) -> list[slice]:
    """Pieces of a long query that keep memory flat, where the model allows it to be cut."""
    size = QUERY_CHUNK if network.independent_queries else max(slots, 1)
    return [slice(start, start + size) for start in range(0, max(slots, 1), size)]


def predict_one(network: NeuralProcess, context: Points, query: Query, particles: int, seed: int) -> Gaussian:
    """`prior_particles` for a batch of one task, without the task axis."""
    parts = [
        prior_particles(network, context, Query(query.x[:, chunk], query.mask[:, chunk]), particles, seed)
        for chunk in query_chunks(network, query.slots)
    ]
    return Gaussian(*(torch.cat(pieces, 2)[:, 0] for pieces in zip(*parts, strict=True)))


def _matrix(name: str, values: ArrayLike, names: tuple[str, ...]) -> Tensor:
    """A data frame that has the model's columns is read by name, and anything else by position."""
    columns = len(names)
    if set(names) <= set(getattr(values, "columns", ())):
        values = values[list(names)]  # type: ignore[index, call-overload]
    try:
        array = np.array(values.detach().cpu().tolist() if isinstance(values, Tensor) else values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    if array.size == 0 or (array.ndim < 2 and columns == 1):
        array = array.reshape(-1, columns)
    if array.ndim != 2 or array.shape[1] != columns:
        raise InputError(f"{name} must have a row for each point and {columns} column(s), not the shape {array.shape}")
    return torch.from_numpy(array)
