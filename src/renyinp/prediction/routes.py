"""Which part of a model answers each row: the forecaster if it lies ahead of a regular series, or else the network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from renyinp.data.units import Bounds
from renyinp.errors import notify
from renyinp.forecasting.forecasts import Question, in_batches
from renyinp.forecasting.histories import MAX_HISTORY
from renyinp.forecasting.network import Forecaster
from renyinp.observations.observations import Observations
from renyinp.prediction.questions import Timeline, can_forecast, question_of, rows_ahead, timeline_of
from renyinp.prediction.splits import Split

_SPLITS_AT_ONCE = 2048


@dataclass(frozen=True)
class Forecasting:
    """A model's forecaster, and where it is used."""

    network: Forecaster
    start: float = -np.inf
    """A series that ends before this place on the axis is left to the network, which was trained on what came next."""
    bounds: tuple[Bounds, ...] = ()

    def assumes_a_floor(self, output: int) -> bool:
        """Unless it is given a lower bound, a series that has never been negative stops at 0."""
        return not self.bounds or self.bounds[output][0] is None


class Ahead(NamedTuple):
    place: int
    """That of its split, among all."""
    timeline: Timeline
    rows: np.ndarray


class Routes(NamedTuple):
    to_network: list[Split]
    ahead: list[Ahead]

    @property
    def rows(self) -> np.ndarray:
        return np.concatenate([split.query for split in self.to_network] + [each.rows for each in self.ahead])


class Asked(NamedTuple):
    """A batch of questions, and whose each of their leads is."""

    questions: list[Question]
    places: np.ndarray
    rows: np.ndarray
    outputs: np.ndarray


def routes_of(
    observations: Observations, splits: Sequence[Split], forecasting: Forecasting | None, window: int | None = None
) -> Routes:
    """The network reads a regular series of over `window` rows in parts, since thinning would hide a cycle."""
    if forecasting is None:
        return Routes(list(splits), [])
    routes, shortened = Routes([], []), []
    for place, split in enumerate(splits):
        is_censored = observations.sides is not None and observations.sides[split.context].any()
        timeline = timeline_of(observations, split.context) if len(split.context) and not is_censored else None
        if timeline is None or not can_forecast(observations, timeline):
            routes.to_network.append(split)
            continue
        is_ahead = rows_ahead(observations, timeline, split.query)
        is_ahead &= observations.axis[split.context[-1]] >= forecasting.start
        if is_ahead.any():
            routes.ahead.append(Ahead(place, timeline, split.query[is_ahead]))
            shortened += [split.series] * (len(timeline.rows) < len(split.context))
        if not is_ahead.all():
            routes.to_network.extend(in_windows(observations, split._replace(query=split.query[~is_ahead]), window))
    if shortened:
        notify(f"the forecasts of {observations.listed(np.array(shortened))} read only the last {MAX_HISTORY:,} steps")
    return routes


def asked_of(
    observations: Observations, ahead: Sequence[Ahead], bounds: Sequence[Bounds], paths: int = 0
) -> Iterator[Asked]:
    outputs = range(observations.y.shape[1])
    for start in range(0, len(ahead), _SPLITS_AT_ONCE):
        pairs = [(each, output) for each in ahead[start : start + _SPLITS_AT_ONCE] for output in outputs]
        questions = [question_of(observations, each.timeline, output, each.rows, bounds) for each, output in pairs]
        for batch in in_batches(questions, paths):
            owners = [pairs[at] for at in batch]
            counts = [len(each.rows) for each, _ in owners]
            yield Asked(
                [questions[at] for at in batch],
                np.repeat([each.place for each, _ in owners], counts),
                np.concatenate([each.rows for each, _ in owners]),
                np.repeat([output for _, output in owners], counts),
            )


def in_windows(observations: Observations, split: Split, window: int | None) -> list[Split]:
    """Each row is answered from a window of the context, in whose middle half it lies."""
    if window is None or len(split.context) <= window:
        return [split]
    nearest = observations.axis[split.context].searchsorted(observations.axis[split.query])
    starts = (nearest // (window // 2) * (window // 2) - window // 4).clip(0, len(split.context) - window)
    parts = [
        split._replace(context=split.context[start : start + window], query=split.query[starts == start])
        for start in np.unique(starts)
    ]
    lacks_an_output = any(np.isnan(observations.y[part.context]).all(0).any() for part in parts)
    return [split] if lacks_an_output else parts
