"""What `suggest` chooses among for fields: the sites of new sensors, or the next runs of an experiment."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from renyinp.applied.experiments.factors.domain import Domain
from renyinp.applied.experiments.factors.learning import space_of, spellings_in
from renyinp.applied.experiments.factors.runs import in_the_users_terms, merged
from renyinp.applied.inputs.grids.arrays import ArraySurvey
from renyinp.applied.inputs.grids.cells import Grid, evenly_spaced, like_dataset, like_table
from renyinp.applied.inputs.grids.netcdf import as_dataset, is_gridded
from renyinp.applied.inputs.grids.opening import Opened
from renyinp.applied.inputs.grids.regions import cell_areas
from renyinp.applied.inputs.grids.survey import Axes
from renyinp.applied.inputs.grids.tables import TableSurvey
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import asking
from renyinp.applied.inputs.spreadsheets.spelling import Spelling
from renyinp.applied.jobs.panel import Panel
from renyinp.applied.jobs.sensors import evenly_thinned
from renyinp.applied.jobs.suggestions import Offer, Region
from renyinp.applied.with_data.field_context import FieldContext
from renyinp.applied.with_data.model_with_data import Given
from renyinp.errors import InputError, notify

MAX_STATIONS = 5000
_RUNS = 512


class SiteSearch:
    """The sites to choose among. One batch is chosen for all the fields, and its predictions are for the last."""

    def __init__(
        self, given: Given, spelling: Spelling, context: FieldContext, opened: Opened, candidates: Any
    ) -> None:
        self.context = context
        self.last = len(context.survey.times) - 1
        has_a_region = candidates is None or given.template is not None or given.resolution is not None
        region = _region(given, spelling, context, opened) if has_a_region else None
        self.sites = (
            region if region and candidates is None else like_table(candidates, context.survey.columns, spelling)
        )
        self.region = region or self.sites
        self.at_sites = context.inputs_at(self.sites)
        self.at_cells = context.inputs_at(self.region)
        self.allowed = self._spread_over(self.at_sites)
        if candidates is not None and len(self.allowed) < len(_distinct(self.at_sites)):
            notify(f"the candidates were thinned evenly to {len(self.allowed):,}")

    def offer(self, panel: Panel) -> Offer:
        survey = self.context.survey
        if self.last:
            notify(
                f"every place with a value is a station; the predictions are for {survey.listed(np.array([self.last]))}"
            )
        observations, split = asking(
            survey.known_for(self.last), self.context.at_its_time(self.last, self.at_sites[self.allowed])
        )
        frame = self.sites.axes.frame.iloc[self.allowed].reset_index(drop=True)
        made = self.context.known(self.last)
        return Offer(observations, [split], frame, lambda _: made, partial(self._to_map, panel), self.at_cells)

    def _to_map(self, panel: Panel) -> Region:
        """The region whose variance is to fall. Every station counts, since a variance doesn't depend on the values."""
        context = self.context
        columns = context.survey.columns
        known = context.known()
        places = pd.DataFrame(known.x[:, :2] if columns.space else known.x)
        stations = known.select(np.flatnonzero(~places.duplicated(keep="last")))
        if len(stations.x) > MAX_STATIONS:
            raise InputError(
                f"suggest takes up to {MAX_STATIONS:,} stations, not {len(stations.x):,}; give those near the region"
            )
        stations = replace(stations, x=context.at_its_time(self.last, stations.x[:, columns.place]))
        cells = self._spread_over(self.at_cells)
        asked = context.at_its_time(self.last, np.vstack([self.at_sites[self.allowed], self.at_cells[cells]]))
        areas = cell_areas(self.region, columns) if columns.space else None
        without_own_rows = replace(panel, experts=(replace(context.expert, own=None),))
        return Region(
            without_own_rows, *asking(stations, asked), np.ones(len(cells)) if areas is None else areas[cells]
        )

    def _spread_over(self, x: np.ndarray) -> np.ndarray:
        valid = _distinct(x)
        places = self.context.model.encoder.places(self.context.at_its_time(self.last, x[valid]))
        return valid[evenly_thinned(places.nearness)]


def _region(given: Given, spelling: Spelling, context: FieldContext, opened: Opened) -> Grid:
    columns = context.survey.columns
    if not columns.space:
        return _runs_within(context, opened)
    if is_gridded(given.template):
        return like_dataset(as_dataset(given.template), columns, is_mask=True)
    if given.template is not None:
        return like_table(given.template, columns, spelling)
    if isinstance(opened, ArraySurvey) and given.resolution is None and len(opened.cells.sizes) == 2:
        return context.without_blanks(Grid.of(opened.cells, columns, opened.coordinates))
    notify("sensors may go anywhere in the box around the stations; --mask or --candidates keeps them to a region")
    box = evenly_spaced(columns, context.region(), given.resolution)
    return context.without_blanks(box, of_the_same_cells=False)


def _runs_within(context: FieldContext, opened: Opened) -> Grid:
    """Runs that fill the space of training evenly."""
    assert isinstance(opened, TableSurvey)
    schema = context.survey.columns.table_schema
    outline = context.model.outline
    for name, kind in zip(schema.x, schema.inputs, strict=True):
        if kind.kind not in ("number", "category"):
            raise InputError(f"{name!r} is a {kind.kind}, so give the runs to choose among as --candidates")
    space = space_of(Observations.of_numbers(schema, outline, outline[:, :0]), {})
    x = Domain(space, schema, outline[0]).spread(_RUNS, np.random.default_rng(0)) if space.factors else outline
    notify("the candidates fill the ranges of the inputs so far; --candidates gives others")
    frame = in_the_users_terms(x, schema, merged([spellings_in(opened.table.source, schema.x)]))
    return Grid(Axes({"run": len(x)}, {}, frame), dict(zip(schema.x, x.T, strict=True)), np.ones(len(x), bool))


def _distinct(x: np.ndarray) -> np.ndarray:
    """The rows that have every input, without those that are listed again."""
    return np.flatnonzero(np.isfinite(x).all(1) & ~pd.DataFrame(x).duplicated().to_numpy())
