"""Coherent sample paths from any model, by feeding drawn points back in as context."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import itemgetter

import torch
from torch import Tensor

from renyinp.method.distributions import NeuralProcess, Predictive
from renyinp.method.distributions.process import PAIRS_AT_ONCE
from renyinp.method.tasks import Points, Query
from renyinp.training.particles import as_read_by, query_chunks, run_network

_SINGLY = 32
_LEAST_FED_BACK = 16

AsContext = Callable[[Points], Points]


def blocks(points: int) -> Iterator[slice]:
    """Slices of a path's points: the first 32 one by one, and then a sixteenth of those done so far at a time.

    >>> len(list(blocks(30))), len(list(blocks(1000)))
    (30, 93)
    """
    start = 0
    while start < points:
        stop = min(points, start + (1 if start < _SINGLY else start // 16))
        yield slice(start, stop)
        start = stop


@dataclass(frozen=True)
class PathSampler:
    """Draws sample paths autoregressively, starting with the points that lie farthest from all others.

    Drawn points are fed back until the context is as long as any in training, beyond which a model can't be trusted.
    The remaining points are then drawn independently, given that context.
    """

    generator: torch.Generator
    trained_context: int
    as_context: AsContext | None = None
    """For a context of intervals: the map from a path's latent values to the intervals that are fed back."""
    noise: bool = True
    """Whether paths have observation noise. If not, a path is the predictive mean given the points fed back."""

    def sample(self, network: NeuralProcess, context: Points, query: Query, count: int) -> Tensor:
        """`count` paths for each task, as [count, tasks, points, latents]."""
        fed_back = min(query.slots, max(_LEAST_FED_BACK, self.trained_context - context.slots))
        order = _spread_out(context, query, fed_back)
        ordered = Query(query.x.take_along_dim(order[..., None], 1), query.mask.gather(1, order))

        # A draw is one path of one task. Each path keeps to one member of an ensemble.
        tasks = len(query.x)
        members = network.members()
        first_member = torch.randint(len(members), (), generator=self.generator) if len(members) > 1 else 0
        member_of_draw = ((torch.arange(count) + first_member) % len(members)).repeat_interleave(tasks)
        remaining = query.slots - fed_back if self.noise else query.slots
        draws_at_once = _draws_at_once(network, context.slots + fed_back, remaining)
        paths = query.x.new_empty(count * tasks, query.slots, self._latents(context))
        for number, member in enumerate(members):
            own_draws = (member_of_draw == number).nonzero()[:, 0]
            for draws in filter(len, own_draws.split(draws_at_once)):
                task = draws % tasks
                asked = Query(ordered.x[task], ordered.mask[task])
                paths[draws] = self._one_path_each(member, context.map(itemgetter(task)), asked, fed_back)
        return paths.unflatten(0, (count, tasks)).take_along_dim(order.argsort()[None, ..., None], 2)

    def _one_path_each(self, network: NeuralProcess, known: Points, query: Query, fed_back: int) -> Tensor:
        """Draw the first `fed_back` points block by block, each given those before it, and then the rest."""
        path = query.x.new_empty(len(query.x), query.slots, self._latents(known))
        moved = partial(as_read_by, network)
        network = network.settled_on(known.map(moved), moved(network.noise.draw(1, len(known.x), 1, self.generator)))

        def predictive_at(block: slice) -> Predictive:
            asked = Query(query.x[:, block], query.mask[:, block])
            noise = network.noise.draw(1, len(asked.x), asked.slots, self.generator)
            return Predictive(run_network(network, known, asked, noise))

        for block in blocks(fed_back):
            path[:, block] = predictive_at(block).sample(1, self.generator)[0]
            mask = query.mask[:, block, None].expand_as(path[:, block])
            drawn = Points(query.x[:, block], path[:, block], mask).cleaned()
            known = known.join(self.as_context(drawn) if self.as_context else drawn)
        first = fed_back if self.noise else 0
        for chunk in query_chunks(network, query.slots - first, known.slots) if first < query.slots else ():
            block = slice(first + chunk.start, first + chunk.stop)
            predictive = predictive_at(block)
            path[:, block] = predictive.sample(1, self.generator)[0] if self.noise else predictive.mean
        return path

    def _latents(self, context: Points) -> int:
        return context.y.shape[-1] // (2 if self.as_context else 1)


def _draws_at_once(network: NeuralProcess, longest_context: int, remaining: int) -> int:
    """How many paths fit in memory at once. The largest call pairs the final context with itself and one chunk."""
    chunk = min(remaining, query_chunks(network, remaining, longest_context)[0].stop)
    return max(1, PAIRS_AT_ONCE // max(1, longest_context * (longest_context + chunk)))


def _spread_out(context: Points, query: Query, count: int) -> Tensor:
    """The query's indices in farthest-point order: each of the first `count` is farthest from the points before it."""
    x = query.x
    (tasks, slots) = query.mask.shape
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
