"""What many fields say of each place: its usual value, how much it varies, and which places vary with it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from scipy.spatial import KDTree
from torch import Tensor

from renyinp.fields.interpolation import NEIGHBOURS, Interpolator, Neighbours, blended
from renyinp.fields.places import Places

MAX_PATTERNS = 64
LEAST_FIELDS, _LEAST_SHARE, _LEAST_STATIONS = 4, 0.1, 6
_AT_ONCE = 8192
_COMPARED, _OWN_MISFIT = 500, 0.4
"""Values are of a field of training if it misses them by under this share of what the next nearest does."""
_PRIOR_FIELDS = 0.3
"""A station's variance is drawn towards the usual one as if by this many more fields."""


class Sites(NamedTuple):
    """Places with what the climate says of them. Values are in the output's standardised units."""

    places: Places
    usual: Float[Tensor, " sites"]
    unusual_covariates: Float[Tensor, "sites covariates"]
    """Each less what the stations around would suggest, as a peak among valley stations has for its height."""
    log_spread: Float[Tensor, " sites"]
    patterns: Float[Tensor, "sites patterns"]
    """The product of two sites' patterns is their covariance over the fields of training."""
    doubts: Float[Tensor, "sites 2"]
    """The variances that interpolation leaves in the usual value and in the patterns. They are 0 at a full station."""

    def select(self, rows: Tensor | np.ndarray | slice) -> "Sites":
        return Sites(self.places.select(rows), *(part[rows] for part in self[1:]))


@dataclass(frozen=True, eq=False)
class Climate:
    """It has no stations if there were too few fields, or if no place was measured often."""

    stations: Float[Tensor, "stations axes"]
    means: Float[Tensor, "stations columns"]
    """The usual value, the log of the spread, and then the usual covariates."""
    patterns: Float[Tensor, "stations patterns"]
    doubts: Float[Tensor, "stations 2"]
    settings: Float[Tensor, "2 3"]
    """Those of the interpolators of `means` and of `patterns`."""
    strengths: Float[Tensor, "fields patterns"]
    """A field of training is the usual values, plus the patterns times its strengths."""
    _latest: dict[bytes, tuple[Tensor, ...]] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def none(cls) -> "Climate":
        return cls(*torch.zeros(6, 0, 0, dtype=torch.float64))

    @classmethod
    def learned(cls, places: Places, values: Tensor, fields: np.ndarray) -> "Climate":
        """`fields` numbers each value's field."""
        fields, station = np.unique(fields, return_inverse=True)[1], station_numbers(places)
        count = fields.max(initial=-1) + 1
        visits = np.bincount(np.unique(station * count + fields) // max(1, count))
        is_regular = visits >= max(LEAST_FIELDS, _LEAST_SHARE * count)
        if is_regular.sum() < _LEAST_STATIONS:
            return cls.none()
        kept = is_regular[station]
        places, values, fields = places.select(kept), values[kept], fields[kept]
        station = (is_regular.cumsum() - 1)[station[kept]]
        stations = _means_by(station, places.position)
        table = _means_by(station * count + fields, values[:, None], len(stations) * count).view(-1, count)
        table = table[:, table.isfinite().any(0)]
        tree, seen = KDTree(stations.numpy()), table.isfinite().sum(1)

        usual = _usual_values(table)
        squares = (table - usual[:, None]).square().nansum(1)
        typical = (squares.sum() / (seen - 1).sum()).clamp(min=1e-12)
        variance = (squares + _PRIOR_FIELDS * typical) / (seen - 1 + _PRIOR_FIELDS)
        anomalies, unknown = _completed(table - usual[:, None], stations, tree)
        usual, anomalies = usual + anomalies.mean(1), anomalies - anomalies.mean(1, keepdim=True)
        left, sizes, right = torch.linalg.svd(anomalies / (table.shape[1] - 1) ** 0.5, full_matrices=False)
        patterns = (left * sizes)[:, :MAX_PATTERNS].contiguous()

        means = torch.column_stack([usual, variance.log() / 2, _means_by(station, places.covariates)])
        settings = [Interpolator.best_for(tree, each) for each in (_without_covariates(means), patterns)]
        strengths = right[:MAX_PATTERNS].T * (table.shape[1] - 1) ** 0.5
        doubts = torch.column_stack([unknown / seen, unknown])
        return cls(stations, means, patterns, doubts, torch.tensor(settings, dtype=torch.float64), strengths)

    @property
    def typical_log_spread(self) -> float:
        return float(self.means[:, 1].mean()) if len(self.stations) else 0.0

    @property
    def spacing(self) -> float:
        """The usual distance from a station to its nearest few."""
        return float(np.median(self._tree.query(self.stations.numpy(), [2, 3, 4])[0])) if len(self.stations) else 0.0

    def at(self, places: Places) -> Sites:
        if not len(self.stations):
            zeros = places.time.new_zeros(len(places.time), 2)
            return Sites(places, zeros[:, 0], places.covariates, zeros[:, 0], zeros[:, :0], zeros)
        # The maps of many fields ask for the same places again and again.
        found = self._latest.get(key := places.position.numpy().tobytes())
        if found is None:
            parts = [self._described(position) for position in places.position.split(_AT_ONCE)]
            found = tuple(map(torch.cat, zip(*parts, strict=True)))
            if len(self._latest) > 4:
                self._latest.clear()
            self._latest[key] = found
        means, patterns, doubts = found
        return Sites(places, means[:, 0], places.covariates - means[:, 2:], means[:, 1], patterns, doubts)

    def unseen(self, known: Sites, values: Tensor, asked: Sites) -> tuple[Sites, Sites]:
        """The sites under a climate that has forgotten those fields of training which are among the values.

        The patterns explain their own fields perfectly, which would make any interval there far too narrow.
        """
        if not len(self.stations) or not len(asked.usual):
            return known, asked
        is_kept, times = torch.ones(len(self.strengths), dtype=torch.bool), known.places.time
        at_a_station = self.is_station(known.places.position)
        for time in sorted(times.unique().tolist(), key=lambda time: abs(time - float(asked.places.time[0]))):
            rows = (at_a_station & (times == time)).nonzero()[:, 0]
            rows = rows[:: max(1, len(rows) // _COMPARED)]
            misfits = ((values - known.usual)[rows] - self.strengths @ known.patterns[rows].T).square().sum(-1)
            (best, second), (field, _) = misfits.topk(2, largest=False)
            if best < _OWN_MISFIT * second and is_kept.sum() > LEAST_FIELDS:
                is_kept[field] = False
        if is_kept.all():
            return known, asked
        kept = self.strengths[is_kept]
        variances, directions = torch.linalg.eigh(kept.T.cov())
        root = directions * variances.clamp(min=0).sqrt() @ directions.T
        known, asked = (
            each._replace(usual=each.usual + each.patterns @ kept.mean(0), patterns=each.patterns @ root)
            for each in (known, asked)
        )
        return known, asked

    def is_station(self, position: Tensor) -> Tensor:
        return self._nearest(position)[1] if len(self.stations) else torch.zeros(len(position), dtype=torch.bool)

    def __getstate__(self) -> dict:
        """A worker is sent no more than it needs."""
        return {name: value for name, value in vars(self).items() if name != "_tree"} | {"_latest": {}}

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.stations.numpy())

    def _nearest(self, position: Tensor) -> tuple[Tensor, Tensor]:
        """The nearest station, and whether the place is that one but for rounding."""
        distance, nearest = map(torch.from_numpy, self._tree.query(position.numpy()))
        return nearest, distance < 2e-4 * self.settings[:, 0].min()

    def _described(self, position: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        nearest, is_station = self._nearest(position)
        means, patterns, doubts = (part[nearest] for part in (self.means, self.patterns, self.doubts))
        if (new := ~is_station).any():
            neighbours = Neighbours.of(self._tree, position[new])
            for at, (found, known) in enumerate([(means, self.means), (patterns, self.patterns)]):
                weights, doubts[new, at] = Interpolator(*self.settings[at].tolist()).weights(neighbours)
                found[new] = blended(known, neighbours, weights)
            means[:, 1].clamp_(*self.means[:, 1].aminmax())
        return means, patterns, doubts


def station_numbers(places: Places) -> np.ndarray:
    """The same for all the rows at one position."""
    return np.unique(places.nearness.round(7) + 0.0, axis=0, return_inverse=True)[1].ravel()


def _means_by(groups: np.ndarray, values: Tensor, count: int | None = None) -> Tensor:
    """NaN for a group with no values."""
    sizes = torch.from_numpy(np.bincount(groups, minlength=count or 0))
    return (
        values.new_zeros(len(sizes), values.shape[1]).index_add_(0, torch.from_numpy(groups), values) / sizes[:, None]
    )


def _usual_values(table: Tensor) -> Tensor:
    """Each station's mean, allowing for whether the fields that it missed were high or low."""
    usual = table.nanmean(1)
    for _ in range(10 if table.isnan().any() else 0):
        levels = (table - usual[:, None]).nanmean(0)
        usual = (table - levels + levels.mean()).nanmean(1)
    return usual


def _completed(anomalies: Tensor, stations: Tensor, tree: KDTree) -> tuple[Tensor, Tensor]:
    """With each field's gaps kriged, and for each station the variance that its gaps leave unknown."""
    is_known, filled, unknown = anomalies.isfinite(), anomalies.clone(), torch.zeros_like(anomalies)
    if is_known.all():
        return filled, unknown[:, 0]
    interpolator = Interpolator.best_for(tree, anomalies.where(is_known, anomalies.nanmean(0)) / len(is_known.T) ** 0.5)
    for at, known in enumerate(is_known.T):
        for gaps in filter(len, (~known).nonzero()[:, 0].split(_AT_ONCE * 16 // NEIGHBOURS)):
            neighbours = Neighbours.of(KDTree(stations[known].numpy()), stations[gaps])
            weights, unknown[gaps, at] = interpolator.weights(neighbours)
            filled[gaps, at] = blended(anomalies[known, at, None], neighbours, weights)[:, 0]
    return filled, unknown.mean(1)


def _without_covariates(means: Tensor) -> Tensor:
    """The usual values, less the part that a straight line through the covariates explains."""
    usual, covariates = means[:, :1], means[:, 2:] - means[:, 2:].mean(0)
    ridge = torch.eye(covariates.shape[1], dtype=means.dtype)
    return usual - covariates @ torch.linalg.solve(covariates.T @ covariates + ridge, covariates.T @ usual)
