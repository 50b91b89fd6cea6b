"""`suggest` for fields: where to put new sensors, or which runs of an experiment to make next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import qmc

from renyinp.api.fields.opening import Question, refuse
from renyinp.api.fields.predict import Wanted
from renyinp.decisions.measurements import NOTHING_TO_GAIN, PATHS, Choice, most_promising
from renyinp.errors import InputError, notify
from renyinp.fields.arrays import ArraySurvey
from renyinp.fields.covariates import Covariates
from renyinp.fields.doubts import check_places, listed
from renyinp.fields.grids import Grid, evenly_spaced, like_dataset, like_table
from renyinp.fields.inputs import Opened
from renyinp.fields.maps import answer_of
from renyinp.fields.netcdf import as_dataset, is_gridded
from renyinp.fields.posterior import Draws
from renyinp.fields.results import names_of
from renyinp.fields.sensors import evenly_thinned, least_variance
from renyinp.fields.situation import Situation
from renyinp.fields.survey import Axes
from renyinp.fields.tables import TableSurvey
from renyinp.metrics.scores import INTERVAL
from renyinp.observations.columns import level_labels
from renyinp.observations.replicates import are_among
from renyinp.observations.results import check_free
from renyinp.report.destinations import Destinations
from renyinp.report.maps import Picture, draw_fields
from renyinp.training.cluster import Cluster

_RUNS = 512


@dataclass(frozen=True)
class Search:
    """Each is as `suggest` describes it."""

    count: int
    goal: str
    candidates: Any
    mask: Any
    resolution: float | None
    covariates: Any


def suggest_places(
    question: Question, search: Search, outputs_among: Callable[[Sequence[str]], list[int]], files: Destinations
) -> Any:
    """`outputs_among` picks, from the outputs' names, the numbers of those that the goal is about."""
    mask = as_dataset(search.mask) if is_gridded(search.mask) else None
    covariates = Covariates(search.covariates, mask, question.data if is_gridded(question.data) else None)
    situation, opened = question.opened(covariates)
    columns, last = situation.survey.columns, len(situation.survey.blocks) - 1
    outputs, spelling = (
        outputs_among(columns.y),
        replace(question.spelling, remembered=situation.model.description.habits),
    )
    if search.candidates is None:
        sites = region = _region(question, search, mask, situation, opened)
    else:
        sites = like_table(search.candidates, columns, spelling)
        region = _region(question, search, mask, situation, opened) if mask or search.resolution else sites
    at_sites, at_cells = (situation.inputs_at(each, covariates) for each in (sites, region))
    check_places(situation, at_sites)
    allowed, cells = (_spread_over(situation, each) for each in (at_sites, at_cells))
    if search.candidates is not None and len(allowed) < len(_distinct(at_sites)):
        notify(f"the candidates were thinned evenly to {len(allowed):,}")
    if last:
        notify(f"every place with a value is a station; the predictions are for {listed(situation, np.array([last]))}")

    is_by_degrees = columns.is_on_sphere and len(region.axes.sizes) == 2
    areas = np.cos(np.radians(at_cells[cells, 1])).clip(1e-6) if is_by_degrees else np.ones(len(cells))
    places, gains = _chosen(situation, search, outputs, at_sites[allowed], at_cells[cells], areas, question.seed)
    if not places:
        raise InputError(NOTHING_TO_GAIN)
    if len(places) < search.count:
        notify(f"only {len(places)} of the candidates are new or worth repeating")
    if gains[0] <= 0:
        notify("no candidate is expected to gain anything")
    chosen, mapper = allowed[places], Wanted(INTERVAL).mapper(situation, question)

    def predicted(x: np.ndarray) -> np.ndarray:
        return mapper.eagerly(situation, [x[:0]] * last + [x], Cluster(), None)[-1]

    frame = sites.axes.frame.iloc[chosen].reset_index(drop=True)
    check_free(frame, ["rank", "gain", *(names := names_of(situation.survey, mapper.columns))])
    added = pd.DataFrame(
        {"rank": np.arange(len(chosen)) + 1, "gain": gains}
        | dict(zip(names, predicted(at_sites[chosen]), strict=False))
    )
    result = pd.concat([frame, added], axis=1)

    def draw(path: Path, scratch: Path) -> None:
        x = at_cells if columns.space else at_sites[chosen]
        picture = Picture(last, region.coordinates(columns) if columns.space else x, predicted(x), at_sites[chosen])
        draw_fields(path, scratch, situation, [picture], mapper.columns)

    files.write(result, draw)
    return opened.parsed.source.restored(result, same_rows=False) if isinstance(opened, TableSurvey) else result


def _region(question: Question, search: Search, mask: Any, situation: Situation, opened: Opened) -> Grid:
    columns = situation.survey.columns
    if not columns.space:
        refuse("an experiment, which has no map", mask=search.mask, resolution=search.resolution)
        return _runs_within(situation, opened)
    if search.mask is not None:
        refuse("use beside --mask, which has cells of its own", resolution=search.resolution)
        return (
            like_table(search.mask, columns, question.spelling)
            if mask is None
            else like_dataset(mask, columns, is_mask=True)
        )
    if isinstance(opened, ArraySurvey) and search.resolution is None and len(opened.cells.sizes) == 2:
        return situation.without_blanks(Grid.of(opened.cells, columns, opened.coordinates))
    notify("sensors may go anywhere in the box around the stations; --mask or --candidates keeps them to a region")
    box = evenly_spaced(columns, situation.region(), search.resolution)
    return situation.without_blanks(box, of_the_same_cells=False)


def _runs_within(situation: Situation, opened: Opened) -> Grid:
    """Runs that fill the ranges of training evenly. A tenth of the values lie at each end, where the best often do."""
    columns, outline, values, typed = situation.survey.columns, situation.model.outline, {}, {}
    unit = (1.25 * qmc.Sobol(len(columns.x), seed=0).random(_RUNS) - 0.125).clip(0, 1)
    for name, kind, known, share in zip(columns.x, columns.kinds, outline.T, unit.T, strict=True):
        if kind.kind not in ("number", "category"):
            raise InputError(f"{name!r} is a {kind.kind}, so give the runs to choose among as --candidates")
        levels, span = np.unique(known), np.ptp(known)
        if kind.levels or (len(levels) == 2 and set(levels) == {0, 1}):
            values[name] = levels[(share * len(levels)).astype(int).clip(max=len(levels) - 1)]
        else:
            digits = 0 if not (known % 1).any() and span >= 10 else 2 - int(np.floor(np.log10(span or 1)))
            values[name] = (levels[0] + share * span).round(digits)
        typed[name] = _as_spelt(kind.levels, name, opened)[values[name].astype(int)] if kind.levels else values[name]
    notify("the candidates fill the ranges of the inputs so far; --candidates gives others")
    frame = pd.DataFrame(typed)
    return Grid(Axes({"run": _RUNS}, {}, frame), values, ~frame.duplicated().to_numpy())


def _as_spelt(levels: Sequence[str], name: str, opened: Opened) -> np.ndarray:
    """A model knows its levels in lower case."""
    assert isinstance(opened, TableSurvey)
    cells = pd.Series(opened.parsed.source.column(name).dropna().unique(), dtype=object)
    spellings = dict(zip(level_labels(cells), cells, strict=True))
    return np.array([spellings.get(level, level) for level in levels], object)


def _distinct(x: np.ndarray) -> np.ndarray:
    """The rows that have every input, without those that are listed again."""
    return np.flatnonzero(np.isfinite(x).all(1) & ~pd.DataFrame(x).duplicated().to_numpy())


def _spread_over(situation: Situation, x: np.ndarray) -> np.ndarray:
    valid, description = _distinct(x), situation.model.description
    places = description.scales.places(description.columns, np.column_stack([x[valid], np.zeros(len(valid))]))
    return valid[evenly_thinned(places.nearness)]


def _chosen(
    situation: Situation,
    search: Search,
    outputs: list[int],
    sites: np.ndarray,
    cells: np.ndarray,
    areas: np.ndarray,
    seed: int,
) -> Choice:
    survey, model, columns = situation.survey, situation.model, situation.survey.columns
    stations = pd.DataFrame(situation.stations()[:, : columns.covariates.stop])
    stations = stations.drop_duplicates([0, 1], keep="last") if columns.space else stations.drop_duplicates()
    known, sites, cells = (np.column_stack([x, np.full(len(x), survey.times[-1])]) for x in (stations, sites, cells))
    if search.goal == "learn":
        return least_variance(model, outputs, known, sites, cells, areas, search.count)
    blocks, sign, (low, high) = (
        situation.known(len(survey.blocks) - 1),
        1 if search.goal == "max" else -1,
        model.description.bounds[outputs[0]],
    )
    paths = answer_of(model, outputs[0], blocks, sites, Draws(PATHS, seed, seed)).samples.numpy()
    rows = np.vstack(blocks[:2])
    values = rows[:, len(columns.inputs) + outputs[0]]
    is_measured = are_among(sites[:, :-1], rows[~np.isnan(values), : columns.covariates.stop])
    best = np.fmax.reduce(sign * values, initial=-np.inf)
    return most_promising(sign * paths.clip(-np.inf if low is None else low, high), best, search.count, is_measured)
