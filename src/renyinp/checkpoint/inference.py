"""Running a trained network on a user's points."""

import warnings

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from renyinp.data import DataConfig
from renyinp.data.columns import Column
from renyinp.distributions import Likelihood, NeuralProcess
from renyinp.distributions.mixture import joined
from renyinp.errors import InputError, Notice, check_range
from renyinp.streams import generator
from renyinp.tasks import Points, Query

PARTICLES = 50
"""The paper's number of latent draws at test time."""
_PARTICLES_A_MEMBER = 3
MAX_PARTICLES = 4096
QUERY_CHUNK = 4096
NO_UNIT = "with one distinct value, the drift and the spread are guesses from its size"
PAIRS_AT_ONCE = 2**19


def as_task(
    network: NeuralProcess, data: DataConfig, context_x: ArrayLike, context_y: ArrayLike, x: ArrayLike
) -> tuple[Points, Query]:
    """A standardised batch of one task, in float64."""
    inputs, outputs = data.columns
    known_y = _matrix("context_y", context_y, () if network.portable else outputs)
    known_x, asked = _matrix("context_x", context_x, inputs, data.inputs), _matrix("x", x, inputs, data.inputs)
    if len(known_x) != len(known_y):
        raise InputError(f"context_x has {len(known_x)} rows, but context_y has {len(known_y)}")
    if not (known_x.isfinite().all() and asked.isfinite().all()) or known_y.isinf().any():
        raise InputError("inputs must be finite numbers, and outputs finite or NaN")
    for reason, rows in data.doubts(torch.cat([known_x, asked]).numpy(), known_y.numpy()).items():
        if rows.any():
            warnings.warn(f"don't trust this prediction: {reason}", Notice, stacklevel=3)
    if network.portable:
        distinct = min(len(values[~values.isnan()].unique()) for values in known_y.T)
        if distinct == 0:
            raise InputError("this model takes its units from the context, so each output needs a known value")
        if distinct == 1:
            warnings.warn(f"don't trust this prediction: {NO_UNIT}", Notice, stacklevel=3)
    rows, units = _context_rows(network, known_x.numpy(), known_y.numpy(), data.axis), data.units
    known_x, known_y = known_x[rows], known_y[rows]
    context = Points(units.x.standardise(known_x), units.y.standardise(known_y), ~known_y.isnan())
    query = Query(units.x.standardise(asked)[None], torch.ones(1, len(asked), dtype=torch.bool))
    return context.map(lambda part: part[None]).cleaned(), query


def _context_rows(network: NeuralProcess, x: np.ndarray, y: np.ndarray, axis: int) -> np.ndarray:
    """The distinct rows that have an output, in order of x, and no more than the network takes."""
    rows = np.lexsort([*y.T[::-1], *x.T[::-1], x[:, axis]])
    rows = rows[~np.isnan(y[rows]).all(1) & is_new(np.hstack([x, y])[rows])]
    if not (kept := thinned(np.arange(len(rows)), len(rows), network)).all():
        warnings.warn(f"the context was thinned to {network.max_context} evenly spread points", Notice, stacklevel=4)
    return rows[kept]


def is_new(rows: np.ndarray) -> np.ndarray:
    """Which of some sorted rows differ from the one before. A model would take each copy as more evidence."""
    same = (rows[1:] == rows[:-1]) | (np.isnan(rows[1:]) & np.isnan(rows[:-1]))
    return np.append(True, ~same.all(1))[: len(rows)]


def default_particles(network: NeuralProcess) -> int:
    """Most of an ensemble's spread is between its members, so it needs few draws of each."""
    members = len(network.members())
    return PARTICLES if members == 1 else _PARTICLES_A_MEMBER * members


def thinned(place: np.ndarray, count: np.ndarray | int, network: NeuralProcess) -> np.ndarray:
    """Whether to keep the point at `place` of `count` sorted ones, so that the network's limit is met evenly."""
    limit = np.minimum(count, network.max_context or count)
    return (place + 1) * limit // np.maximum(count, 1) > place * limit // np.maximum(count, 1)


def prior_particles(
    network: NeuralProcess, context: Points, query: Query, particles: int | None, seed: int
) -> Likelihood:
    """The likelihood of each particle.

    All tasks and points share one draw of the noise. That changes no marginal, and makes a point's
    answer the same wherever it stands in a table.
    """
    particles = default_particles(network) if particles is None else particles
    check_range("particles", particles, 1, MAX_PARTICLES)
    noise = network.noise.draw(particles, 1, 1, generator(seed, "noise"))
    return decode(
        network, context, query, noise.expand(-1, len(query.x), query.slots if network.noise.per_point else 1, -1)
    )


def decode(network: NeuralProcess, context: Points, query: Query, noise: Tensor) -> Likelihood:
    """Run the network from and to the CPU. One whose queries depend on each other is also asked at the context."""
    device = next(network.parameters()).device

    def moved(part: Tensor) -> Tensor:
        return part.to(device, torch.float32 if part.is_floating_point() and not network.portable else None)

    skipped, (x, mask) = 0 if network.independent_queries else context.slots, query
    if skipped:
        x, mask = torch.cat([context.x, x], 1), torch.cat([context.present, mask], 1)
    with torch.set_grad_enabled(query.x.requires_grad and torch.is_grad_enabled()):
        likelihood = network(context.map(moved), Query(moved(x), moved(mask)), moved(noise)).likelihood
    return points_from(likelihood, skipped).map(Tensor.cpu)


def points_from(likelihood: Likelihood, start: int) -> Likelihood:
    return likelihood.map(lambda part: part[..., start:, :])


def rows_at_once(network: NeuralProcess, context: int) -> int:
    """A network with a limit on its context also holds a tensor of all pairs of rows and context points."""
    return min(QUERY_CHUNK, PAIRS_AT_ONCE // max(1, min(context, network.max_context or 1)))


def query_chunks(network: NeuralProcess, slots: int, context: int) -> list[slice]:
    """Pieces of a long query that keep memory flat, where the model allows it to be cut."""
    size = rows_at_once(network, context) if network.independent_queries else max(slots, 1)
    return [slice(start, start + size) for start in range(0, max(slots, 1), size)]


def predict_one(network: NeuralProcess, context: Points, query: Query, particles: int | None, seed: int) -> Likelihood:
    """`prior_particles` for a batch of one task, without the task axis."""
    parts = [
        prior_particles(network, context, Query(query.x[:, chunk], query.mask[:, chunk]), particles, seed)
        for chunk in query_chunks(network, query.slots, context.slots)
    ]
    return joined(parts, -2).map(lambda part: part.squeeze(-3))


def _matrix(name: str, values: ArrayLike, names: tuple[str, ...], kinds: tuple[Column, ...] = ()) -> Tensor:
    """A data frame that has the model's columns is read by name, and anything else by position. No names allow any."""
    if names and set(names) <= set(getattr(values, "columns", ())):
        values = values[list(names)]  # type: ignore[index, call-overload]
    try:
        array = values.detach().cpu().double().numpy() if isinstance(values, Tensor) else values
        table = pd.DataFrame(
            array if isinstance(array, pd.DataFrame | pd.Series | pd.Index | list) else np.atleast_1d(array)
        )
        columns = len(names) or max(1, table.shape[1])
        if table.empty:
            return torch.empty(0, columns, dtype=torch.float64)
        if table.shape[1] != columns:
            raise InputError(
                f"{name} must have a row for each point and {columns} column(s), not the shape {np.shape(array)}"
            )
        numbers = [kind.numbers(table.iloc[:, at]) for at, kind in enumerate(kinds or [Column()] * columns)]
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers, or the dates and levels of training: {error}") from None
    return torch.from_numpy(np.stack(numbers, 1))
