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
    network: NeuralProcess, context: Points, x: Tensor, count: int, trained_context: int, generator: torch.Generator
) -> Tensor:
    """`count` paths at `x`, as [count, points, outputs], for a batch of one task.

    The points that lie farthest from all others come first. They are fed back until the context is
    as long as any in training, beyond which a model can't be trusted. The rest are drawn given those.
    """
    fed_back = min(len(x), max(_LEAST_FED_BACK, trained_context - context.slots))
    order, longest = _spread_out(context.x[context.present], x, fed_back), context.slots + fed_back
    rest = [
        slice(fed_back + part.start, fed_back + part.stop) for part in query_chunks(network, len(x) - fed_back, longest)
    ]
    rows = longest + min(len(x), rest[0].stop - fed_back)
    paths = []
    for group in torch.empty(count).split(max(1, PAIRS_AT_ONCE // max(1, longest * rows))):
        known, drawn = Points(*(part.expand(len(group), -1, -1) for part in context)), []
        for block in (*blocks(fed_back), *rest):
            at = x[order[block]].expand(len(group), -1, -1)
            noise = network.noise.draw(1, len(group), at.shape[1], generator)
            likelihood = decode(network, known, Query(at, torch.ones(at.shape[:2], dtype=torch.bool)), noise)
            drawn.append(Predictive(likelihood).sample(1, generator)[0].to(x.dtype))
            if block.stop <= fed_back:
                known = known.join(Points(at, drawn[-1], torch.ones_like(drawn[-1], dtype=torch.bool)))
        paths.append(torch.cat(drawn, 1))
    return torch.cat(paths)[:, order.argsort()]


def _spread_out(known: Tensor, x: Tensor, count: int) -> Tensor:
    """An order of `x` whose first `count` points are each the farthest from the known ones and those before."""
    distance, first = torch.full((len(x),), torch.inf, dtype=x.dtype), []
    for point in known:
        distance = distance.minimum((x - point).square().sum(-1))
    for _ in range(count):
        first.append(int(distance.argmax()))
        distance = distance.minimum((x - x[first[-1]]).square().sum(-1))
        distance[first[-1]] = -1
    return torch.cat([torch.tensor(first, dtype=torch.long), (distance >= 0).nonzero()[:, 0]])
