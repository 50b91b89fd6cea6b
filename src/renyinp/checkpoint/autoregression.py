"""Coherent samples and a joint likelihood from any model, by feeding points back in as context."""

from collections.abc import Iterator

import torch
from torch import Tensor

from renyinp.checkpoint.inference import PAIRS_AT_ONCE, decode, query_chunks
from renyinp.distributions import NeuralProcess, Predictive
from renyinp.tasks import Points, Query

_SINGLY = 32
_LEAST_FED_BACK = 16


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
    network: NeuralProcess, context: Points, query: Query, count: int, trained_context: int, generator: torch.Generator
) -> Tensor:
    """`count` paths for each task, as [count, tasks, points, outputs].

    The points that lie farthest from all others come first. They are fed back until the context is
    as long as any in training, beyond which a model can't be trusted. The rest are drawn given those.
    """
    fed_back = min(query.slots, max(_LEAST_FED_BACK, trained_context - context.slots))
    order, longest = _spread_out(context, query, fed_back), context.slots + fed_back
    ordered = Query(query.x.take_along_dim(order[..., None], 1), query.mask.gather(1, order))
    chunks = query_chunks(network, query.slots - fed_back, longest)
    rest = [slice(fed_back + part.start, fed_back + part.stop) for part in chunks if query.slots > fed_back]
    rows = longest + min(query.slots - fed_back, chunks[0].stop)

    tasks, members = len(query.x), network.members()
    member = (torch.arange(count) + (torch.randint(len(members), (), generator=generator) if members[1:] else 0)) % len(
        members
    )
    paths = query.x.new_empty(count * tasks, query.slots, context.y.shape[-1])
    for at, one in enumerate(members):
        for group in (
            (member == at)
            .repeat_interleave(tasks)
            .nonzero()[:, 0]
            .split(max(1, PAIRS_AT_ONCE // max(1, longest * rows)))
        ):
            known = Points(*(part[group % tasks] for part in context))
            for block in (*blocks(fed_back), *rest) if len(group) else ():
                asked = Query(*(part[:, block][group % tasks] for part in ordered))
                noise = one.noise.draw(1, len(group), asked.slots, generator)
                drawn = Predictive(decode(one, known, asked, noise)).sample(1, generator)[0].to(paths)
                paths[group, block] = drawn
                if block.stop <= fed_back:
                    known = known.join(Points(asked.x, drawn, asked.mask[..., None].expand_as(drawn)).cleaned())
    return paths.unflatten(0, (count, tasks)).take_along_dim(order.argsort()[None, ..., None], 2)


def _spread_out(context: Points, query: Query, count: int) -> Tensor:
    """An order of each query whose first `count` points are each the farthest from the known ones and those before."""
    x, (tasks, slots) = query.x, query.mask.shape
    distance = torch.full((tasks, slots), torch.inf, dtype=x.dtype).where(query.mask, -1)
    for point, real in zip(context.x.unbind(1), context.present.unbind(1), strict=True):
        distance = distance.minimum((x - point[:, None]).square().sum(-1).where(real[:, None], torch.inf))
    rank = torch.full((tasks, slots), count)
    for place in range(count):
        chosen = distance.argmax(1, keepdim=True)
        distance = distance.minimum((x - x.take_along_dim(chosen[..., None], 1)).square().sum(-1)).scatter(
            1, chosen, -2
        )
        rank.scatter_(1, chosen, place)
    return rank.argsort(stable=True)
