"""A neural process as an expert. It claims every row."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
from torch import Tensor

from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import LEFT_OUT, Split
from renyinp.applied.inputs.observations.timelines import timeline_of
from renyinp.applied.jobs.expert import Belief, Claim, Differentiable, Draws, Expert, Marginals
from renyinp.applied.tables.expert import warnings
from renyinp.applied.tables.expert.batches import Batch
from renyinp.applied.tables.expert.correlations import differentiable
from renyinp.applied.tables.expert.reader import Reader
from renyinp.method.distributions import Likelihood
from renyinp.method.streams import generator
from renyinp.training.data.units import Units
from renyinp.training.particles import query_chunks

_WINDOW_AROUND_A_LEFT_OUT_ROW = 96

StandIn = Callable[[Batch], Likelihood]


@dataclass(frozen=True)
class NeuralExpert(Expert):
    reader: Reader
    units: Units
    has_filters_beside: bool = False
    """Whether filters answer the far future. The network then reads a long, regular series in windows."""
    stand_in: StandIn | None = None
    """A baseline that answers in the network's place, from just the rows that the network would read."""
    affordable_paths = 100
    travels = False

    @property
    def needs_values(self) -> bool:  # type: ignore[override]
        return self.reader.network.portable and self.stand_in is None

    def takes_for_an_amount(self, output: int) -> bool:
        """Whether to keep an output from going below 0. A fitted model goes by the least value of training."""
        bends = self.reader.data.units.y.bends
        return self.needs_values or bool(bends and (bend := bends[output]) and bend.low >= 0)

    def beliefs(self, observations: Observations, claims: Sequence[Claim]) -> Iterator[Belief]:
        parts = [self._in_windows(observations, claim.split) for claim in claims]
        places = np.arange(len(claims)).repeat([len(each) for each in parts])
        for batch in self.reader.batches(observations, [split for each in parts for split in each]):
            counts = batch.query.mask.sum(1).numpy()
            yield _BatchBelief(self, batch, batch.real_rows, places[batch.places].repeat(counts))

    def warn_of_inputs(self, observations: Observations, claims: Sequence[Claim]) -> None:
        warnings.warn_of_inputs(self.reader, observations, [claim.split for claim in claims])

    def warn_of_values(self, observations: Observations, claims: Sequence[Claim]) -> None:
        warnings.warn_of_values(self.reader, observations, [claim.split for claim in claims])

    def differentiable(self, observations: Observations, seed: int) -> Differentiable:
        return differentiable(self.reader, observations, seed)

    def _in_windows(self, observations: Observations, split: Split) -> list[Split]:
        """The split, cut into windows around its queries wherever thinning would hide a cycle or a row's neighbours."""
        network = self.reader.network
        window = network.max_context
        if split.kind == LEFT_OUT and not network.portable:
            window = _WINDOW_AROUND_A_LEFT_OUT_ROW
        if window is None or len(split.context) <= window:
            return [split]
        if split.kind == LEFT_OUT or (self.has_filters_beside and timeline_of(observations, split.context)):
            return _windows(observations, split, window)
        return [split]


def _windows(observations: Observations, split: Split, window: int) -> list[Split]:
    """Splits of `window` context rows, such that each query lies in the middle half of its own."""
    nearest = observations.axis[split.context].searchsorted(observations.axis[split.query])
    starts = (nearest // (window // 2) * (window // 2) - window // 4).clip(0, len(split.context) - window)
    order = starts.argsort(kind="stable")
    distinct, firsts = np.unique(starts[order], return_index=True)
    parts = [
        split._replace(context=split.context[start : start + window], query=query)
        for start, query in zip(distinct, np.split(split.query[order], firsts[1:]), strict=True)
    ]
    lacks_an_output = any(np.isnan(observations.y[part.context]).all(0).any() for part in parts)
    return [split] if lacks_an_output else parts


@dataclass
class _BatchBelief(Belief):
    expert: NeuralExpert
    batch: Batch
    rows: np.ndarray
    places: np.ndarray

    def marginals(self, particles: int | None, seed: int) -> Iterator[Marginals]:
        reader = self.expert.reader
        stand_in = self.expert.stand_in
        is_real = self.batch.query.mask.numpy()
        numbers = is_real.cumsum().reshape(is_real.shape) - 1
        for chunk in query_chunks(reader.network, self.batch.query.slots, self.batch.context.slots):
            part = self.batch.queries(chunk)
            likelihood = reader.mixed(stand_in, part) if stand_in else reader.particles(part, particles, seed)
            without_padding = itemgetter((..., part.query.mask, slice(None)))
            yield Marginals(numbers[:, chunk][is_real[:, chunk]], likelihood.map(without_padding))

    def paths(self, draws: Draws) -> Tensor:
        source = generator(draws.seed, "noise", 1 + int(self.batch.places[0]))
        return self.expert.reader.paths(self.batch, draws, source)[:, self.batch.query.mask]
