"""Running a network on standardised points, from and to the CPU."""

from functools import partial

import torch
from torch import Tensor

from renyinp.errors import check_range
from renyinp.method.distributions import Likelihood, LowRankGaussian, NeuralProcess
from renyinp.method.distributions.mixture import joined
from renyinp.method.distributions.particles import marginals
from renyinp.method.streams import generator
from renyinp.method.tasks import Points, Query
from renyinp.training.devices import computing_in, device_of

PARTICLES = 50
"""The paper's number of latent draws at test time."""
MAX_PARTICLES = 4096
_PARTICLES_A_MEMBER = 3


def default_particles(network: NeuralProcess) -> int:
    """How many particles a prediction draws. An ensemble's spread is mostly between members, so each needs few."""
    members = len(network.members())
    return members * (network.usual_particles or (PARTICLES if members == 1 else _PARTICLES_A_MEMBER))


def prior_particles(
    network: NeuralProcess, context: Points, query: Query, particles: int | None, seed: int
) -> Likelihood:
    """The likelihood at the query for each of some draws from the prior.

    All tasks and points share one draw of the noise. That changes no marginal, and makes a point's
    answer the same wherever it stands in a table.
    """
    particles = default_particles(network) if particles is None else particles
    check_range("particles", particles, 1, MAX_PARTICLES)
    noise = network.noise.draw(particles, 1, 1, generator(seed, "noise"))
    parts = []
    for chunk in query_chunks(network, query.slots, context.slots):
        part = Query(query.x[:, chunk], query.mask[:, chunk])
        shared = noise.expand(-1, len(part.x), part.slots if network.noise.per_point else 1, -1)
        parts.append(run_network(network, context, part, shared))
    return joined(parts, -2) if len(parts) > 1 else parts[0]


def run_network(network: NeuralProcess, context: Points, query: Query, noise: Tensor) -> Likelihood:
    """The marginal likelihoods at the query, on the CPU."""
    moved = partial(as_read_by, network)
    device = device_of(network)
    with torch.set_grad_enabled(query.x.requires_grad and torch.is_grad_enabled()), computing_in("float32", device):
        likelihood = predicted(network, context.map(moved), Query(*map(moved, query)), moved(noise))
    return marginals(likelihood).map(Tensor.cpu)


def predicted(network: NeuralProcess, context: Points, query: Query, noise: Tensor) -> Likelihood | LowRankGaussian:
    """The prior particles' likelihoods at the query. A VNP is also queried at the context, as in training."""
    if not network.is_queried_at_the_context:
        return network(context, query, noise).likelihood
    both = Query(*(torch.cat(parts, 1) for parts in zip(context.query, query, strict=True)))
    return network(context, both, noise).likelihood.map(lambda part: part[..., context.slots :, :])


def as_read_by(network: NeuralProcess, part: Tensor) -> Tensor:
    """The tensor on the network's device, and in its precision."""
    precision = torch.float32 if part.is_floating_point() and not network.portable else None
    return part.to(device_of(network), precision)


def query_chunks(network: NeuralProcess, slots: int, context: int) -> list[slice]:
    """Pieces of a long query that keep memory flat, where the model allows it to be cut."""
    size = network.rows_at_once(context) if network.independent_queries else max(slots, 1)
    return [slice(start, start + size) for start in range(0, max(slots, 1), size)]
