"""A batch of measurements for each series, with what the model expects of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.replicates import are_among, means_by_setting
from renyinp.applied.inputs.observations.results import check_free
from renyinp.applied.inputs.observations.splits import Split
from renyinp.applied.jobs.answers import Request, checked_routes
from renyinp.applied.jobs.columns import level_statistics, result_columns, result_frame
from renyinp.applied.jobs.measurements import FEW, NOTHING_TO_GAIN, PATHS, Choice, most_informative, most_promising
from renyinp.applied.jobs.panel import Panel
from renyinp.applied.jobs.sensors import least_variance
from renyinp.applied.jobs.summaries import path_names, statistics_for, summarise
from renyinp.errors import InputError, notify
from renyinp.training.scores.metrics import INTERVAL


class Region(NamedTuple):
    """Where a model's error counts, if that is not just at the candidates."""

    panel: Panel
    observations: Observations
    split: Split
    """A split whose context has every station, and whose queries are the candidates and then the cells."""
    areas: np.ndarray
    """The area of each cell."""


@dataclass(frozen=True)
class Offer:
    observations: Observations
    """The known rows, followed by the candidates."""
    splits: list[Split]
    """A split for each batch to be suggested."""
    frame: pd.DataFrame
    """The candidates in the user's terms."""
    made: Callable[[Split], Observations]
    """The measurements that a batch must improve on."""
    region: Callable[[], Region] | None = None
    backdrop: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    """The places of a map on which to show the choice."""

    @property
    def first(self) -> int:
        return len(self.observations.x) - len(self.frame)


class Goal(NamedTuple):
    name: str
    outputs: list[int]
    size: int


def suggestions(panel: Panel, offer: Offer, goal: Goal, request: Request) -> pd.DataFrame:
    """The chosen candidates, indexed by their places among all, with their ranks, gains and predictions."""
    observations = offer.observations
    schema = observations.schema
    columns = result_columns(schema, INTERVAL)
    check_free(offer.frame, ["rank", "gain", *(column.name(schema) for column in columns)])
    checked_routes(panel, observations, offer.splits)
    choices = _choices(panel, offer, goal, request)
    splits = [
        split._replace(query=split.query[places]) for split, (places, _) in zip(offer.splits, choices, strict=True)
    ]
    _note_poor_choices(observations, splits, choices, goal.size)

    rows = np.concatenate([split.query for split in splits])
    ranks = np.concatenate([np.arange(len(split.query)) + 1 for split in splits])
    gains = np.concatenate([choice.gains for choice in choices])
    found = summarise(
        panel, observations, splits, Request(statistics_for(INTERVAL) | level_statistics(schema), request.draws)
    )
    predicted = result_frame(schema, columns, found).set_axis(np.sort(rows) - offer.first)
    chosen = pd.DataFrame({"rank": ranks, "gain": gains}, rows - offer.first)
    return pd.concat([offer.frame.loc[chosen.index], chosen, predicted.loc[chosen.index]], axis=1)


def _choices(panel: Panel, offer: Offer, goal: Goal, request: Request) -> list[Choice]:
    if goal.name == "learn" and offer.region:
        return [_for_a_region(offer.region(), goal)]
    request = replace(request, draws=request.draws._replace(paths=PATHS, coarse=goal.size <= FEW))
    found = summarise(panel, offer.observations, offer.splits, request)
    paths = np.stack([found[name][:, goal.outputs] for name in path_names(PATHS)])
    return [_from_paths(offer, split, goal, paths[:, split.query - offer.first]) for split in offer.splits]


def _for_a_region(region: Region, goal: Goal) -> Choice:
    (route,) = region.panel.routes(region.observations, [region.split])
    (prediction,) = region.panel.predictions(region.observations, route)
    sites, cells = np.split(prediction.rows.argsort(), [len(region.split.query) - len(region.areas)])
    latents = [latent for output in goal.outputs for latent in prediction.units.latents_of_outputs[output]]
    return least_variance(prediction.belief, latents, sites, cells, region.areas, goal.size)


def _from_paths(offer: Offer, split: Split, goal: Goal, paths: np.ndarray) -> Choice:
    if np.isnan(paths).any():
        return Choice([], np.zeros(0))
    if goal.name == "learn":
        return most_informative(paths, goal.size)
    sign = 1 if goal.name == "max" else -1
    made = offer.made(split)
    values = made.y[:, goal.outputs[0]]
    best = np.fmax.reduce(sign * means_by_setting(made.x, made.y)[:, goal.outputs[0]], initial=-np.inf)
    is_measured = are_among(offer.observations.x[split.query], made.x[~np.isnan(values)])
    return most_promising(sign * paths[..., 0], best, goal.size, is_measured)


def _note_poor_choices(
    observations: Observations, splits: Sequence[Split], choices: Sequence[Choice], count: int
) -> None:
    series = np.array([split.series for split in splits])
    sizes = np.array([len(choice.places) for choice in choices])
    if not sizes.any():
        raise InputError(NOTHING_TO_GAIN)
    if len(short := series[sizes < count]):
        notify(
            f"there are fewer than {count} candidates that are new or worth repeating for {observations.listed(short)}"
        )
    if len(hopeless := series[[len(choice.gains) > 0 and choice.gains[0] <= 0 for choice in choices]]):
        notify(f"no candidate is expected to gain anything in {observations.listed(hopeless)}")
