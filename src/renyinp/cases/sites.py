"""What `suggest` chooses among for fields: the sites of new sensors, or the next runs of an experiment."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy

from renyinp.cases.case import Given
from renyinp.cases.situation import Situation
from renyinp.errors import InputError, notify
from renyinp.experts.panel import Panel
from renyinp.jobs.sensors import evenly_thinned
from renyinp.jobs.suggestions import Offer, Region
from renyinp.observations.columns import level_labels
from renyinp.observations.splits import asking
from renyinp.spreadsheets.spelling import Spelling
from renyinp.surveys.arrays import ArraySurvey
from renyinp.surveys.cells import Grid, evenly_spaced, like_dataset, like_table
from renyinp.surveys.netcdf import as_dataset, is_gridded
from renyinp.surveys.opening import Opened
from renyinp.surveys.regions import cell_areas
from renyinp.surveys.survey import Axes
from renyinp.surveys.tables import TableSurvey

MAX_STATIONS = 5000
_RUNS = 512


class SiteSearch:
    """One batch is chosen for all the fields, and its predictions are for the last."""

    def __init__(self, given: Given, spelling: Spelling, situation: Situation, opened: Opened, candidates: Any) -> None:
        self.situation = situation
        self.last = len(situation.survey.times) - 1
        has_a_region = candidates is None or given.template is not None or given.resolution is not None
        region = _region(given, spelling, situation, opened) if has_a_region else None
        self.sites = (
            region if region and candidates is None else like_table(candidates, situation.survey.columns, spelling)
        )
        self.region = region or self.sites
        self.at_sites = situation.inputs_at(self.sites)
        self.at_cells = situation.inputs_at(self.region)
        self.allowed = self._spread_over(self.at_sites)
        if candidates is not None and len(self.allowed) < len(_distinct(self.at_sites)):
            notify(f"the candidates were thinned evenly to {len(self.allowed):,}")

    def offer(self, panel: Panel) -> Offer:
        survey = self.situation.survey
        if self.last:
            notify(
                f"every place with a value is a station; the predictions are for {survey.listed(np.array([self.last]))}"
            )
        observations, split = asking(
            survey.known_for(self.last), self.situation.at_its_time(self.last, self.at_sites[self.allowed])
        )
        frame = self.sites.axes.frame.iloc[self.allowed].reset_index(drop=True)
        made = self.situation.known(self.last)
        return Offer(observations, [split], frame, lambda _: made, partial(self._to_map, panel), self.at_cells)

    def _to_map(self, panel: Panel) -> Region:
        """A variance depends on where the stations are, and not on what they read. So every one counts, as of now."""
        situation = self.situation
        columns = situation.survey.columns
        known = situation.known()
        places = pd.DataFrame(known.x[:, :2] if columns.space else known.x)
        stations = known.select(np.flatnonzero(~places.duplicated(keep="last")))
        if len(stations.x) > MAX_STATIONS:
            raise InputError(
                f"suggest takes up to {MAX_STATIONS:,} stations, not {len(stations.x):,}; give those near the region"
            )
        stations = replace(stations, x=situation.at_its_time(self.last, stations.x[:, columns.place]))
        cells = self._spread_over(self.at_cells)
        asked = situation.at_its_time(self.last, np.vstack([self.at_sites[self.allowed], self.at_cells[cells]]))
        areas = cell_areas(self.region, columns) if columns.space else None
        without_own_rows = replace(panel, experts=(replace(situation.expert, own=None),))
        return Region(
            without_own_rows, *asking(stations, asked), np.ones(len(cells)) if areas is None else areas[cells]
        )

    def _spread_over(self, x: np.ndarray) -> np.ndarray:
        valid = _distinct(x)
        places = self.situation.model.encoder.places(self.situation.at_its_time(self.last, x[valid]))
        return valid[evenly_thinned(places.nearness)]


def _region(given: Given, spelling: Spelling, situation: Situation, opened: Opened) -> Grid:
    columns = situation.survey.columns
    if not columns.space:
        return _runs_within(situation, opened)
    if is_gridded(given.template):
        return like_dataset(as_dataset(given.template), columns, is_mask=True)
    if given.template is not None:
        return like_table(given.template, columns, spelling)
    if isinstance(opened, ArraySurvey) and given.resolution is None and len(opened.cells.sizes) == 2:
        return situation.without_blanks(Grid.of(opened.cells, columns, opened.coordinates))
    notify("sensors may go anywhere in the box around the stations; --mask or --candidates keeps them to a region")
    box = evenly_spaced(columns, situation.region(), given.resolution)
    return situation.without_blanks(box, of_the_same_cells=False)


def _runs_within(situation: Situation, opened: Opened) -> Grid:
    """Runs that fill the ranges of training evenly. A tenth of the values lie at each end, where the best often do."""
    columns = situation.survey.columns
    outline = situation.model.outline
    values = {}
    typed = {}
    unit = (1.25 * scipy.stats.qmc.Sobol(len(columns.x), seed=0).random(_RUNS) - 0.125).clip(0, 1)
    for name, kind, known, share in zip(columns.x, columns.kinds, outline.T, unit.T, strict=True):
        if kind.kind not in ("number", "category"):
            raise InputError(f"{name!r} is a {kind.kind}, so give the runs to choose among as --candidates")
        levels = np.unique(known)
        span = np.ptp(known)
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
    cells = pd.Series(opened.table.source.column(name).dropna().unique(), dtype=object)
    spellings = dict(zip(level_labels(cells), cells, strict=True))
    return np.array([spellings.get(level, level) for level in levels], object)


def _distinct(x: np.ndarray) -> np.ndarray:
    """The rows that have every input, without those that are listed again."""
    return np.flatnonzero(np.isfinite(x).all(1) & ~pd.DataFrame(x).duplicated().to_numpy())
