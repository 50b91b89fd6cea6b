"""What many fields say of each place: its usual value, how much it varies, and which places vary with it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from scipy.spatial import KDTree
from torch import Tensor

from renyinp.applied.fields.expert.interpolation import NEIGHBOURS, Interpolator, Neighbours, blended
from renyinp.applied.fields.expert.places import Places
from renyinp.applied.fields.expert.season import YearlyCycle

MAX_PATTERNS = 64
LEAST_FIELDS = 4
_LEAST_SHARE = 0.1
_LEAST_STATIONS = 6
_AT_ONCE = 8192
_SPARE_STATIONS = 2
_OWN_MISFIT = 0.05
"""Values are of a field of training if the patterns explain them to within this share, with stations to spare."""
_PRIOR_FIELDS = 0.3
"""A station's variance is drawn towards the usual one as if by this many more fields."""


class Locations(NamedTuple):
    """Places with what the climate says of them. Values are in the output's standardised units."""

    places: Places
    usual: Float[Tensor, " sites"]
    unusual_covariates: Float[Tensor, "sites covariates"]
    """The covariates less what the stations around would suggest, such as a peak's height above valley stations."""
    log_spread: Float[Tensor, " sites"]
    patterns: Float[Tensor, "sites patterns"]
    """The product of two sites' patterns is their covariance over the fields of training."""
    unknown: Float[Tensor, "sites 2"]
    """The variances that interpolation leaves in the usual value and in the patterns: 0 at a station with no gaps."""

    @property
    def tensors(self) -> tuple[Tensor, ...]:
        return *self.places, *self[1:]

    @classmethod
    def of_tensors(cls, tensors: Iterable[Tensor]) -> "Locations":
        position, covariates, time, *described = tensors
        return cls(Places(position, covariates, time), *described)


@dataclass(frozen=True, eq=False)
class Climate:
    """The stations' means and covariance over many fields. It is empty if no place was measured often."""

    stations: Float[Tensor, "stations axes"]
    means: Float[Tensor, "stations columns"]
    """The usual value, the log of the spread, and then the usual covariates."""
    patterns: Float[Tensor, "stations patterns"]
    doubts: Float[Tensor, "stations 2"]
    """The variances that gaps leave in the usual value and in the patterns. Stored models pin this name."""
    settings: Float[Tensor, "2 3"]
    """The settings of the interpolators of `means` and of `patterns`."""
    fields: Float[Tensor, ""]
    """The number of fields of training. Only their mean and covariance are kept, from which none can be rebuilt."""
    season: YearlyCycle | None = None
    _latest: dict[bytes, tuple[Tensor, ...]] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def none(cls) -> "Climate":
        return cls(*torch.zeros(5, 0, 0, dtype=torch.float64), torch.tensor(0))  # type: ignore[call-arg]

    @classmethod
    def learned(cls, places: Places, values: Tensor, fields: np.ndarray, year: float | None = None) -> "Climate":
        """The climate of some values. `fields` numbers each one's field, and `year` is a year in steps, for dates."""
        fields = np.unique(fields, return_inverse=True)[1]
        station = station_numbers(places)
        count = fields.max(initial=-1) + 1
        visits = np.bincount(np.unique(station * count + fields) // max(1, count))
        is_regular = visits >= max(LEAST_FIELDS, _LEAST_SHARE * count)
        if is_regular.sum() < _LEAST_STATIONS:
            return cls.none()
        kept = is_regular[station]
        places = places.select(kept)
        values = values[kept]
        fields = fields[kept]
        station = (is_regular.cumsum() - 1)[station[kept]]
        stations = _means_by(station, places.position)
        table = _means_by(station * count + fields, values[:, None], len(stations) * count).view(-1, count)
        has_values = table.isfinite().any(0)
        table = table[:, has_values]
        tree = KDTree(stations.numpy())
        seen = table.isfinite().sum(1)

        usual = _usual_values(table)
        squares = (table - usual[:, None]).square().nansum(1)
        typical = (squares.sum() / (seen - 1).sum()).clamp(min=1e-12)
        variance = (squares + _PRIOR_FIELDS * typical) / (seen - 1 + _PRIOR_FIELDS)
        anomalies, unknown = _completed(table - usual[:, None], stations, tree)
        usual = usual + anomalies.mean(1)
        anomalies = anomalies - anomalies.mean(1, keepdim=True)
        left, sizes, right = torch.linalg.svd(anomalies / (table.shape[1] - 1) ** 0.5, full_matrices=False)
        patterns = (left * sizes)[:, :MAX_PATTERNS].contiguous()

        means = torch.column_stack([usual, variance.log() / 2, _means_by(station, places.covariates)])
        settings = [Interpolator.best_for(tree, each) for each in (_without_covariates(means), patterns)]
        variances = torch.column_stack([unknown / seen, unknown])
        season = None
        if year is not None:
            times = _means_by(fields, places.time[:, None], count)[has_values, 0]
            strengths = right[:MAX_PATTERNS].T * (len(times) - 1) ** 0.5
            season = YearlyCycle.learned(strengths, sizes[:MAX_PATTERNS], times, year)
        interpolators = torch.tensor(settings, dtype=torch.float64)
        return cls(stations, means, patterns, variances, interpolators, torch.tensor(table.shape[1]), season)

    @property
    def typical_log_spread(self) -> float:
        return float(self.means[:, 1].mean()) if len(self.stations) else 0.0

    @property
    def spacing(self) -> float:
        """The usual distance from a station to its nearest few."""
        return float(np.median(self._tree.query(self.stations.numpy(), [2, 3, 4])[0])) if len(self.stations) else 0.0

    def at(self, places: Places) -> Locations:
        if not len(self.stations):
            zeros = places.time.new_zeros(len(places.time), 2)
            return Locations(places, zeros[:, 0], places.covariates, zeros[:, 0], zeros[:, :0], zeros)
        # The maps of many fields ask for the same places again and again.
        found = self._latest.get(key := places.position.numpy().tobytes())
        if found is None:
            parts = [self._described(position) for position in places.position.split(_AT_ONCE)]
            found = tuple(map(torch.cat, zip(*parts, strict=True)))
            if len(self._latest) > 4:
                self._latest.clear()
            self._latest[key] = found
        means, patterns, unknown = found
        return Locations(places, means[:, 0], places.covariates - means[:, 2:], means[:, 1], patterns, unknown)

    def in_season(self, places: Places, forgotten: Tensor | None = None) -> Locations:
        """The climate at some places in the season of their times, without any `forgotten` fields."""
        all_year = self.at(places)
        sites = all_year if forgotten is None else self.without(forgotten, all_year)
        if self.season is None:
            return sites
        usual = sites.usual + (all_year.patterns * self.season.at(places.time)).sum(1)
        return sites._replace(usual=usual, patterns=sites.patterns @ self.season.rest)

    def strengths_if_seen(self, places: Places, values: Tensor, is_seen: bool) -> Tensor | None:
        """How strong each pattern is in one field, if it `is_seen` in training or its values show that it was.

        While the patterns are complete, they explain a field of training exactly, and its leverage is 1.
        """
        count = int(self.fields)
        if not len(self.stations) or not (is_seen or count <= min(MAX_PATTERNS + 1, len(values) - _SPARE_STATIONS)):
            return None
        nearest, is_station = self._nearest(places.position)
        anomalies = (values - self.means[nearest, 0])[is_station]
        patterns = self.patterns[nearest[is_station]]
        strengths = torch.linalg.pinv(patterns, rtol=1e-7) @ anomalies
        leverage = strengths.square().sum() * count / (count - 1) ** 2
        misfit = (anomalies - patterns @ strengths).norm() / anomalies.norm()
        is_explained = len(anomalies) >= count + _SPARE_STATIONS and max(misfit, abs(leverage - 1)) < _OWN_MISFIT
        return strengths if is_seen or is_explained else None

    def without(self, forgotten: Float[Tensor, "fields patterns"], sites: Locations) -> Locations:
        """The sites under a climate that lacks some fields of training, given by their strengths.

        The patterns explain their own fields perfectly, which would make any interval there far too narrow.
        Over all the fields, the strengths have a mean of 0 and a covariance of 1, so those of the others follow.
        """
        count = int(self.fields)
        kept = count - len(forgotten)
        mean = -forgotten.sum(0) / kept
        squares = (count - 1) * torch.eye(len(mean), dtype=mean.dtype) - forgotten.T @ forgotten
        variances, directions = torch.linalg.eigh((squares - kept * mean.outer(mean)) / (kept - 1))
        root = directions * variances.clamp(min=0).sqrt() @ directions.T
        return sites._replace(usual=sites.usual + sites.patterns @ mean, patterns=sites.patterns @ root)

    def is_station(self, position: Tensor) -> Tensor:
        return self._nearest(position)[1] if len(self.stations) else torch.zeros(len(position), dtype=torch.bool)

    def __getstate__(self) -> dict:
        """The state without its caches, so that a worker is sent no more than it needs."""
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
        means, patterns, unknown = (part[nearest] for part in (self.means, self.patterns, self.doubts))
        if (new := ~is_station).any():
            neighbours = Neighbours.of(self._tree, position[new])
            for at, (found, known) in enumerate([(means, self.means), (patterns, self.patterns)]):
                weights, unknown[new, at] = Interpolator(*self.settings[at].tolist()).weights(neighbours)
                found[new] = blended(known, neighbours, weights)
            means[:, 1].clamp_(*self.means[:, 1].aminmax())
        return means, patterns, unknown


def station_numbers(places: Places) -> np.ndarray:
    """Each row's station: a number that all the rows at one position share."""
    return np.unique(places.nearness.round(7) + 0.0, axis=0, return_inverse=True)[1].ravel()


def _means_by(groups: np.ndarray, values: Tensor, count: int | None = None) -> Tensor:
    """The mean of each group's rows, or NaN for a group with none."""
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
    """The anomalies with each field's gaps kriged, and for each station the variance that its gaps leave unknown."""
    is_known = anomalies.isfinite()
    filled = anomalies.clone()
    unknown = torch.zeros_like(anomalies)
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
    usual = means[:, :1]
    covariates = means[:, 2:] - means[:, 2:].mean(0)
    ridge = torch.eye(covariates.shape[1], dtype=means.dtype)
    return usual - covariates @ torch.linalg.solve(covariates.T @ covariates + ridge, covariates.T @ usual)
