"""Coherent sample paths from any model, by feeding drawn points back in as context."""

from collections.abc import Callable, Iterator
from operator import itemgetter

import torch
from torch import Tensor

from renyinp.distributions import NeuralProcess, Predictive
from renyinp.distributions.process import PAIRS_AT_ONCE
from renyinp.prediction.particles import query_chunks, run_network
from renyinp.tasks import Points, Query

_SINGLY = 32
_LEAST_FED_BACK = 16

AsContext = Callable[[Points], Points]


def blocks(points: int) -> Iterator[slice]:
    """One point at a time at first, and then a sixteenth of those done so far, which by then lie between them.

    >>> len(list(blocks(30))), len(list(blocks(1000)))
    (30, 93)
    """
    start = 0
    while start < points:
        stop = min(points, start + (1 if start < _SINGLY else start // 16))
        yield slice(start, stop)
        start = stop


def sample_paths(
    network: NeuralProcess,
    context: Points,
    query: Query,
    count: int,
    trained_context: int,
    generator: torch.Generator,
    as_context: AsContext | None = None,
) -> Tensor:
    """`count` paths for each task, as [count, tasks, points, outputs].

    The points that lie farthest from all others come first. They are fed back until the context is
    as long as any in training, beyond which a model can't be trusted. The rest are drawn given those.
    Where the context holds intervals, the paths are of latent values, and `as_context` gives their intervals.
    """
    fed_back = min(query.slots, max(_LEAST_FED_BACK, trained_context - context.slots))
    order = _spread_out(context, query, fed_back)
    ordered = Query(query.x.take_along_dim(order[..., None], 1), query.mask.gather(1, order))

    # A draw is one path of one task. Each path keeps to one member of an ensemble.
    tasks, members = len(query.x), network.members()
    first_member = torch.randint(len(members), (), generator=generator) if len(members) > 1 else 0
    member_of_draw = ((torch.arange(count) + first_member) % len(members)).repeat_interleave(tasks)
    draws_at_once = _draws_at_once(network, context.slots + fed_back, query.slots - fed_back)
    paths = query.x.new_empty(count * tasks, query.slots, context.y.shape[-1] // (2 if as_context else 1))
    for number, member in enumerate(members):
        own_draws = (member_of_draw == number).nonzero()[:, 0]
        for draws in filter(len, own_draws.split(draws_at_once)):
            task = draws % tasks
            known, asked = context.map(itemgetter(task)), Query(ordered.x[task], ordered.mask[task])
            paths[draws] = _one_path_each(member, known, asked, fed_back, generator, as_context)
    return paths.unflatten(0, (count, tasks)).take_along_dim(order.argsort()[None, ..., None], 2)


def _one_path_each(
    network: NeuralProcess,
    known: Points,
    query: Query,
    fed_back: int,
    generator: torch.Generator,
    as_context: AsContext | None,
) -> Tensor:
    """Draw the first `fed_back` points block by block, each given those before it, and then the rest given them all."""
    path = query.x.new_empty(len(query.x), query.slots, known.y.shape[-1] // (2 if as_context else 1))

    def draw(block: slice) -> Points:
        asked = Query(query.x[:, block], query.mask[:, block])
        noise = network.noise.draw(1, len(asked.x), asked.slots, generator)
        path[:, block] = Predictive(run_network(network, known, asked, noise)).sample(1, generator)[0]
        return Points(asked.x, path[:, block], asked.mask[..., None].expand_as(path[:, block])).cleaned()

    for block in blocks(fed_back):
        known = known.join(as_context(draw(block)) if as_context else draw(block))
    if query.slots > fed_back:
        for chunk in query_chunks(network, query.slots - fed_back, known.slots):
            draw(slice(fed_back + chunk.start, fed_back + chunk.stop))
    return path


def _draws_at_once(network: NeuralProcess, longest_context: int, remaining: int) -> int:
    """The largest call pairs the final context with itself and with a chunk of the points that aren't fed back."""
    chunk = min(remaining, query_chunks(network, remaining, longest_context)[0].stop)
    return max(1, PAIRS_AT_ONCE // max(1, longest_context * (longest_context + chunk)))


def _spread_out(context: Points, query: Query, count: int) -> Tensor:
    """An order of each query whose first `count` points are each the farthest from the known ones and those before."""
    x, (tasks, slots) = query.x, query.mask.shape
    distance = torch.full((tasks, slots), torch.inf, dtype=x.dtype).where(query.mask, -1)
    for point, real in zip(context.x.unbind(1), context.present.unbind(1), strict=True):
        distance = distance.minimum((x - point[:, None]).square().sum(-1).where(real[:, None], torch.inf))
    rank = torch.full((tasks, slots), count)
    for place in range(count):
        chosen = distance.argmax(1, keepdim=True)
        to_chosen = (x - x.take_along_dim(chosen[..., None], 1)).square().sum(-1)
        # Padding has −1, so it comes after every real point, and before any that is taken again.
        distance = distance.minimum(to_chosen).scatter(1, chosen, -2)
        rank.scatter_(1, chosen, place)
    return rank.argsort(stable=True)
