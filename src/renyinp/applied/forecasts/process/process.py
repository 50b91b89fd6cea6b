"""A neural process that was trained on a table's series, and how far its forecasts are trusted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from renyinp.applied.forecasts.process.layout import Layout, Squash
from renyinp.applied.forecasts.process.lgp import LatentGP
from renyinp.applied.forecasts.process.quantile_grid import (
    OUTER,
    QuantileGrid,
    grid_of,
    stretched,
    with_straight_tails,
)
from renyinp.applied.forecasts.process.windows import context_offsets, points_at
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import Split
from renyinp.applied.inputs.observations.timelines import LEAST_HISTORY
from renyinp.applied.jobs.expert import Draws
from renyinp.method.distributions import Predictive
from renyinp.method.records import Record
from renyinp.method.streams import generator, normal
from renyinp.method.tasks import Points, Query
from renyinp.training.run import Run

_PARTICLES = 12
_MOST_WIDENING = 2.5
_STDS_OF_A_LEVEL = 2
"""How far from the level of its labels a series with no values may plausibly lie."""
_QUERIES_AT_ONCE = 256
_SERIES_AT_ONCE = 8
_ROWS_TO_WARM_UP = 1000
"""The inputs' running means start so many rows before a context."""


class Blend(Record):
    """How the process and the filters are blended. The process's share falls from 1 as a series grows."""

    share: float = 0.5
    half_life: float = 16.0
    """After so many more known values, the share has gone half of its way."""
    stretch: float = 1.0
    stretch_if_new: float = 1.0

    def newness(self, known: np.ndarray) -> np.ndarray:
        return 0.5 ** ((known - LEAST_HISTORY + 1).clip(0) / self.half_life)

    def shares(self, known: np.ndarray) -> np.ndarray:
        return self.share + (1 - self.share) * self.newness(known)

    def stretches(self, known: np.ndarray) -> np.ndarray:
        return self.stretch + (self.stretch_if_new - self.stretch) * self.newness(known)


class OwnForecast(NamedTuple):
    """The process's forecast before blending, at the queries of some splits laid end to end."""

    grid: QuantileGrid
    known: np.ndarray
    """How many values each query's series has."""
    leads: np.ndarray
    novelty: np.ndarray
    excess: np.ndarray
    """How many powers of e a query's 1% or 99% quantile lies past the range that is plausible for its series."""
    faintness: np.ndarray
    """How many powers of e a query's series lies below the values that the process can tell from 0."""


@dataclass(frozen=True)
class RelatedProcess:
    run: Run
    network: LatentGP
    blend: Blend

    @property
    def layout(self) -> Layout:
        assert isinstance(self.run.data, Layout)
        return self.run.data

    @property
    def usual_share(self) -> float:
        return float(self.blend.shares(np.array(self.layout.usual_length)))

    @property
    def share_in_words(self) -> str:
        return (
            f"The neural process has a weight of {self.usual_share:.0%} beside the filters, and more for a new series."
        )

    def blended(self, own: OwnForecast, filters: QuantileGrid | None) -> QuantileGrid:
        """The blend. Past its horizon or the range of its inputs or series, the process gives way, or else widens."""
        stretches = self.blend.stretches(own.known)
        horizons = (own.leads / self.layout.horizon).clip(1)
        grid = own.grid
        if filters is None:
            widening = horizons**0.25 * (1 + own.novelty / 2)
            stretches = stretches * widening.clip(max=_MOST_WIDENING)
        else:
            doubt = (1 + own.novelty**2 + own.excess**2) * np.exp(2 * own.faintness)
            shares = self.blend.shares(own.known) / horizons**2 / doubt
            grid = filters.lerp(grid, torch.from_numpy(shares)[:, None])
        return stretched(grid, torch.from_numpy(stretches)[:, None])

    @torch.no_grad()
    def forecast(self, observations: Observations, splits: Sequence[Split]) -> OwnForecast:
        grids = []
        ranges = []
        for context, query in self._batches(observations, splits):
            pieces = []
            for x, mask in zip(*(part.split(_QUERIES_AT_ONCE, 1) for part in query), strict=True):
                likelihood = self.network(context, Query(x, mask), self._noise(len(x))).likelihood
                pieces.append(grid_of(Predictive(likelihood).components))
            grids.append(torch.cat(pieces, 2)[:, query.mask])
            ranges.append(self._plausible_ranges(context, query))
        axis = observations.axis
        leads = [
            axis[query] - (axis[context[-1]] if len(context) else axis[query].min()) for _, context, query, *_ in splits
        ]
        counts = [len(split.query) for split in splits]
        least, most = np.concatenate(ranges, 1).repeat(counts, 1)
        columns = zip(self.layout.outputs, torch.cat(grids, 1).unbind(-1), least.T, most.T, strict=True)
        values, excess = np.stack([squash.undone(grid.numpy(), *ends) for squash, grid, *ends in columns], -1)
        faintness = [
            max(map(Squash.faintness, self.layout.outputs, observations.y[split.context].T)) for split in splits
        ]
        return OwnForecast(
            grid=with_straight_tails(torch.from_numpy(values)),
            excess=excess[OUTER:-OUTER].max((0, 2)),
            faintness=np.repeat(faintness, counts),
            known=np.repeat([least_known(observations, split) for split in splits], counts),
            leads=np.concatenate(leads) / self.layout.step,
            novelty=self.layout.novelty(observations, np.concatenate([split.query for split in splits])),
        )

    @torch.no_grad()
    def normal_scores(self, observations: Observations, split: Split, draws: Draws) -> Tensor:
        """Standard normal draws, correlated as one series' queries are, as [paths, queries, outputs]."""
        context, query = next(self._batches(observations, [split]))
        posterior = self.network.posterior(context, query, self._noise(1))
        signal, noise = (part[0].double() for part in self.network.joint_covariance(posterior))
        variances, directions = torch.linalg.eigh(signal + draws.noise * noise.diag_embed())
        source = generator(draws.seed, "noise", int(split.series))
        shocks = normal((*variances.shape, draws.paths), source) * variances.clamp(min=0).sqrt()[..., None]
        stds = (signal.diagonal(dim1=-2, dim2=-1).clamp(min=0) + noise).sqrt()
        return (directions @ shocks / stds[..., None]).permute(2, 1, 0)

    def _plausible_ranges(self, context: Points, query: Query) -> np.ndarray:
        """Ranges, as [2, series, outputs], that hold 0, the known values and, if those are few, the labels' level."""
        prior = self.network.prior
        level, variance = prior.levels(query.x[:, :1, prior.numbers.stop :].long())
        known = context.mask.sum(1, keepdim=True)
        margin = _STDS_OF_A_LEVEL * variance.sqrt() / (1 + known)
        of_training = torch.tensor([(squash.low, squash.high) for squash in self.layout.outputs]).T
        values = torch.cat([context.y, torch.cat([level - margin, level + margin], 1).clamp(*of_training)], 1)
        is_used = torch.cat([context.mask, known < LEAST_HISTORY, known < LEAST_HISTORY], 1)
        zeros = self.layout.zeros
        used = np.where(is_used, values, zeros)
        return np.stack([used.min(1).clip(max=zeros), used.max(1).clip(zeros)])

    def _noise(self, tasks: int) -> Tensor:
        """The particles' noise, the same for every series so that its answer doesn't depend on the others."""
        return self.network.noise.draw(_PARTICLES, 1, 1, generator(0, "noise")).expand(-1, tasks, -1, -1)

    def _batches(self, observations: Observations, splits: Sequence[Split]) -> Iterator[tuple[Points, Query]]:
        for start in range(0, len(splits), _SERIES_AT_ONCE):
            pairs = [self._points(observations, split) for split in splits[start : start + _SERIES_AT_ONCE]]
            context, asked = (_stacked(side) for side in zip(*pairs, strict=True))
            yield context, asked.query

    def _points(self, observations: Observations, split: Split) -> tuple[Points, Points]:
        layout = self.layout
        past = split.context[-(layout.reach + _ROWS_TO_WARM_UP) :]
        order = observations.axis[split.query].argsort(stable=True)
        x = layout.inputs_of(observations, np.append(past, split.query[order]))
        y = np.pad(layout.values_of(observations, past), [(0, len(order)), (0, 0)])
        offsets = context_offsets(layout)
        origin = x[len(past) :, 0][:1]
        context, asked = (
            points_at(x, y, rows[None], np.ones((1, len(rows)), bool), origin)
            for rows in (len(past) - 1 - offsets[offsets < len(past)], len(past) + order.argsort())
        )
        return context, asked


def least_known(observations: Observations, split: Split) -> int:
    """How many values the context has of its rarest output."""
    return int((~np.isnan(observations.y[split.context])).sum(0).min())


def _stacked(points: Sequence[Points]) -> Points:
    slots = max(each.slots for each in points)
    return Points(*map(torch.cat, zip(*(each.resized(slots) for each in points), strict=True)))
