"""How much to stretch each output, so that its 90% intervals cover 90% of the values that its network never saw.

There is one stretch for all values. Gaps and forecasts, and within them each size of context, depart from it
as far as the held-out series clearly show. Levels have no intervals, so their latent values are not stretched.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import FORECAST, SCORED_CONTEXT, Split, every_forecast, hiding
from renyinp.applied.tables.expert.batches import points_at
from renyinp.applied.tables.expert.reader import Reader
from renyinp.applied.tables.networks.ensemble import SIZE_CLASSES, Ensemble, forecast_share, size_class, stretched
from renyinp.method.distributions import Likelihood, Predictive
from renyinp.method.distributions.intervals import Intervals, as_values
from renyinp.method.distributions.mixture import joined
from renyinp.method.streams import generator, uniform
from renyinp.method.tasks import Points
from renyinp.training.data.units import Scale
from renyinp.training.devices import device_of
from renyinp.training.scores.metrics import NOMINAL, covered

CALIBRATED_SERIES = 200
"""The most series that calibrate a model, and give its held-out scores."""
DRAWS = 4
_LEAST = math.log(0.05)
_MOST = math.log(3)
_LEAST_SHARED = math.log(0.9)
"""The least log of the shared stretch. Any further narrowing is kept apart, and denied to an unfamiliar series."""
_TRUST_IN_COUNTS = 0.5
"""The share of its log stretch that a count gets. Small counts say little of it, and all of it over-covers."""
_BISECTIONS = 9
_LONG_CONTEXT = 64
_RESAMPLES = 40
_LEAST_SERIES = 8


class HeldOut(NamedTuple):
    """A member, and splits of the series that it never saw."""

    reader: Reader
    splits: list[Split]


def calibrated(members: Sequence[HeldOut], observations: Observations, seed: int) -> Ensemble:
    ensemble = Ensemble([member.reader.network for member in members], members[0].reader.data.shape[1])
    with_intervals = [at for at, output in enumerate(observations.schema.outputs) if not output.levels]
    if not with_intervals:
        return ensemble.to(device_of(ensemble))
    values = pd.concat([frame for place in range(len(members)) for frame in _needs(members, place, observations, seed)])
    for output in np.intersect1d(values.output, with_intervals).tolist():
        own = values[values.output == output]
        shared, further = _log_stretches(own, np.random.default_rng(abs(seed)))
        if observations.schema.outputs[output].kind == "count":
            shared = _TRUST_IN_COUNTS * shared
            further = _TRUST_IN_COUNTS * further
        if not ensemble.scales_noise:
            further = further.clip(min=_LEAST_SHARED - shared)
        ensemble.stretch[output] = math.exp(shared)
        ensemble.gap_stretch[:, output], ensemble.forecast_stretch[:, output] = torch.from_numpy(np.exp(further))
    return ensemble.to(device_of(ensemble))


def _needs(members: Sequence[HeldOut], place: int, observations: Observations, seed: int) -> list[pd.DataFrame]:
    """A row for each of one member's hidden values, with the log of the stretch that it needs. Splits count alike."""
    reader, scored_splits = members[place]
    neighbour = members[place - 1].reader
    splits = _wider_splits(scored_splits, observations, seed)
    frames = []
    draws = generator(seed, "validation")
    for batch in reader.batches(observations, splits):
        target = points_at(observations, batch.rows, batch.query.mask.numpy())
        likelihood = reader.particles(batch, DRAWS, seed)
        gap = likelihood.mean.mean(0) - neighbour.particles(batch, DRAWS, seed).mean.mean(0)
        context, query = reader.standardised(batch)
        context = as_values(context, gap.shape[-1])
        if reader.data.links:
            given = Points(batch.query.x, target.y, target.mask)
            target = reader.data.units.standardised(given, torch.from_numpy(observations.sides_at(batch.rows)))
            is_covered = partial(_covers_intervals, Intervals.of(target), uniform(gap.shape, draws))
            target = as_values(target, gap.shape[-1])
        else:
            is_covered = partial(_covers_values, reader.data.units.y, target.y)
        columns = {
            "need": _least_log_stretch(is_covered, likelihood, _offsets(gap, len(members))),
            "weight": 1 / target.mask.sum(1, keepdim=True).double(),
            "output": torch.arange(target.y.shape[-1]),
            "series": torch.tensor([splits[at].series for at in batch.places])[:, None, None],
            "is_forecast": forecast_share(context, query) > 0.5,
            "size_class": size_class(context)[:, None],
        }
        frames.append(
            pd.DataFrame({name: each.expand_as(target.y)[target.mask].numpy() for name, each in columns.items()})
        )
    return frames


def _offsets(gap: Tensor, members: int) -> Tensor:
    """Two offsets that vary as much as all the members' means do about their average, from the gap between two.

    If a member's mean has the variance v, a gap has 2 v, and a departure from the average has (1 − 1 / members) v.
    """
    return torch.stack([gap, -gap]) * math.sqrt((1 - 1 / members) / 2)


def _wider_splits(splits: list[Split], observations: Observations, seed: int) -> list[Split]:
    """The gaps of `splits`, a forecast of each series from every short context, and longer contexts of both kinds."""
    series = np.unique([split.series for split in splits])
    longer = [each for each in hiding(observations, series, seed, _LONG_CONTEXT) if len(each.context) > SCORED_CONTEXT]
    return [each for each in splits if each.kind != FORECAST] + every_forecast(observations, series, seed) + longer


def _least_log_stretch(is_covered: Callable[[Likelihood], Tensor], likelihood: Likelihood, offsets: Tensor) -> Tensor:
    """The log of the least stretch that covers each value, by bisection.

    The ensemble will be wider than one member, by as much as the members disagree. So the member's prediction
    is repeated at each of the `offsets` of their means.
    """
    low, high = (torch.full_like(offsets[0], end, dtype=torch.float64) for end in (_LEAST, _MOST))
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        own = stretched(likelihood, middle.exp())
        inside = is_covered(joined([own.affine(offset, 1) for offset in offsets], -4))
        low = low.where(inside, middle)
        high = middle.where(inside, high)
    return high


def _covers_values(scale: Scale, y: Tensor, likelihood: Likelihood) -> Tensor:
    return covered(scale.predictive(likelihood), y)[0] > 0


def _covers_intervals(intervals: Intervals, draws: Tensor, likelihood: Likelihood) -> Tensor:
    """Whether each interval is covered, by its randomised PIT. Without the `draws`, a 0 would always be covered."""
    latent = Predictive(likelihood)
    low = latent.cdf(intervals.low).where(intervals.has_low, 0)
    high = latent.cdf(intervals.high).where(intervals.has_high, 1)
    return (low + draws * (high - low) - 0.5).abs() <= NOMINAL / 2


def _log_stretches(values: pd.DataFrame, rng: np.random.Generator) -> tuple[float, np.ndarray]:
    """One output's shared log stretch, and its further one as [gaps and forecasts, size classes]."""
    # The same series chose when to stop, which flatters them. A wider margin over-covers on small tables.
    wanted = NOMINAL + min(0.005, 0.25 / values.series.nunique())
    is_short = values.size_class < len(SIZE_CLASSES)
    short = values[is_short] if is_short.any() else values
    overall = _quantile(short.need, short.weight, wanted)
    stretches = np.full((2, len(SIZE_CLASSES) + 1), overall)
    for is_forecast, by_size in zip((False, True), stretches, strict=True):
        by_size[:] = _own_stretch(short[short.is_forecast == is_forecast], overall, wanted, rng)
        for size, of_kind in enumerate(by_size.copy()):
            group = values[(values.is_forecast == is_forecast) & (values.size_class == size)]
            by_size[size] = _own_stretch(group, of_kind, wanted, rng)
    shared = max(overall, _LEAST_SHARED)
    return shared, stretches - shared


def _own_stretch(group: pd.DataFrame, usual: float, wanted: float, rng: np.random.Generator) -> float:
    """A group's log stretch, shrunk towards the usual one, and wholly so within 1.5 standard errors (James–Stein)."""
    names, series = np.unique(group.series, return_inverse=True)
    if len(names) < _LEAST_SERIES:
        return usual
    resampled = rng.exponential(size=(_RESAMPLES, len(names)))
    error = np.std([_quantile(group.need, group.weight * weights[series], wanted) for weights in resampled])
    departure = _quantile(group.need, group.weight, wanted) - usual
    return usual + departure * (1 - (1.5 * error / departure) ** 2) if abs(departure) > 1.5 * error else usual


def _quantile(values: pd.Series, weights: pd.Series, level: float) -> float:
    return float(np.quantile(values.to_numpy(), level, weights=weights.to_numpy(), method="inverted_cdf"))
