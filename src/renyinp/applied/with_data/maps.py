"""The maps that `predict` is asked for: their fields, their cells, and their totals."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from renyinp.applied import refusals
from renyinp.applied.fields.expert.warnings import check_places, some_rows
from renyinp.applied.fields.jobs.map_results import Maps
from renyinp.applied.fields.jobs.maps import Mapper
from renyinp.applied.inputs.grids.cells import Grid, evenly_spaced, like_dataset, like_table
from renyinp.applied.inputs.grids.in_time import with_next_fields
from renyinp.applied.inputs.grids.netcdf import as_dataset, has_dask, is_gridded, xarray
from renyinp.applied.inputs.grids.regions import cell_areas, totals_by_field
from renyinp.applied.inputs.observations.frames import UserFrame
from renyinp.applied.inputs.observations.names import series_of
from renyinp.applied.inputs.observations.sums import Sums
from renyinp.applied.inputs.observations.tables import Names
from renyinp.applied.inputs.spreadsheets.limits import MAX_CELLS, check_size
from renyinp.applied.jobs.answers import Request
from renyinp.applied.jobs.columns import ResultColumn
from renyinp.applied.jobs.rows import Job
from renyinp.applied.jobs.sensors import MAX_CELLS as MOST_CELLS_A_TOTAL
from renyinp.applied.jobs.sensors import evenly_thinned
from renyinp.applied.reports.choice import shown_series
from renyinp.applied.reports.destinations import Destinations
from renyinp.applied.reports.maps import MAX_ROWS, Picture
from renyinp.applied.with_data.fields import ModelWithFields
from renyinp.errors import InputError, notify
from renyinp.training.plots.canvas import Sheet

_LEAST_CELLS_A_REGION = 25
_FAR_IN_SPACINGS = 2
_NOTED_SHARE = 0.1


class Atlas:
    """A map of each of the data's fields or, with a `horizon`, of each that comes next."""

    def __init__(self, loaded: ModelWithFields, horizon: int | None, step: str | float | None) -> None:
        self.loaded = loaded
        survey = loaded.context.survey
        self.axes = survey.axes
        self.fields = np.arange(len(survey.times))
        if horizon is not None:
            survey, self.axes, self.fields = with_next_fields(survey, horizon, step)
        self.context = replace(loaded.context, survey=survey)
        self.template = as_dataset(loaded.given.template) if is_gridded(loaded.given.template) else None
        self.grid = self._grid()

    def write(
        self, columns: list[ResultColumn], request: Request, files: Destinations, series: Names, escape: bool
    ) -> Any:
        loaded = self.loaded
        survey = self.context.survey
        shown = (
            shown_series(survey.names, series, len(survey.columns.y), self.fields, MAX_ROWS)
            if files.plot
            else self.fields
        )
        found = self._mapped(Mapper(loaded.panel, survey, columns, request))
        outputs = loaded.grid.outputs if loaded.grid else []
        attributes = as_dataset(loaded.given.data).attrs if loaded.grid else {}
        maps = Maps(survey, self.axes, self.grid.axes, columns, found, outputs, attributes)

        def draw(sheet: Sheet) -> None:
            x = self.grid.coordinates(survey.columns) if survey.columns.space else self.context.inputs_at(self.grid)
            pictures = [
                Picture(
                    self.context.title(field),
                    self.context.known(field),
                    x,
                    np.asarray(found[field - self.fields[0]]),
                )
                for field in shown.tolist()
            ]
            loaded.draw(sheet, pictures, columns)

        frame = cache(lambda: loaded.in_its_dialect(maps.frame()))
        if files.is_netcdf:
            files.write_dataset(maps.dataset(), draw)
        else:
            files.write(frame() if files.out else pd.DataFrame(), draw, escape)
        if loaded.grid is None and self.template is None:
            return loaded.table.source.restored(frame(), same_rows=False)
        return maps.data_array() if isinstance(loaded.given.data, xarray().DataArray) else maps.dataset()

    def totals(self, sums: Sums) -> Job:
        """The job of the maps' totals. A large map is thinned, and each cell kept stands for those nearest to it."""
        survey = self.context.survey
        areas = cell_areas(self.grid, survey.columns) if survey.columns.space else None
        refusals.refuse([refusals.SCATTERED] if areas is None else [], {"--total area": sums.measure == "area"})
        sizes = np.ones(len(self.grid.is_wanted)) if areas is None or sums.measure == "sum" else areas
        regions = [UserFrame(None, self.grid.axes.frame).column(name) for name in sums.by or ()]
        places = [np.asarray(each) for each in self._places()]
        cells, sizes = self._thinned(places[0], sizes, series_of(regions, len(sizes))[1])
        if self.loaded.given.resolution is not None:
            self._note_cells_far_from_the_stations(places[0][cells], sizes)
        check_size(len(self.fields) * len(cells), 1, "the cells of the totals")
        by_field = zip(self.fields.tolist(), places, strict=True)
        x = np.vstack([self.context.at_its_time(field, own[cells]) for field, own in by_field])
        observations = survey.observations.with_rows(survey.runs[self.fields].repeat(len(cells)), x)
        every = np.tile(np.arange(len(cells)), len(self.fields))
        field_of = np.arange(len(self.fields)).repeat(len(cells))
        regions = [region.iloc[cells[every]] for region in regions]
        totals = totals_by_field(observations, self.axes.frame, field_of, regions, sums.measure, sizes[every])
        return Job(observations, [], totals.frame, cells=totals)

    def _note_cells_far_from_the_stations(self, places: np.ndarray, sizes: np.ndarray) -> None:
        """Note a box that lies mostly outside the surveyed region, as one around a river's banks does."""
        positions = self.context.survey.columns.positions
        stations = np.unique(positions(self.context.region()), axis=0)
        tree = KDTree(stations)
        spacing = np.median(tree.query(stations, [min(4, len(stations))])[0])
        share = np.average(tree.query(positions(places))[0] > _FAR_IN_SPACINGS * spacing, weights=sizes)
        if share > _NOTED_SHARE:
            advice = "for the region itself, give its cells with --like"
            notify(f"the totals are over a box, {share:.0%} of which lies far from every station; {advice}")

    def _thinned(self, places: np.ndarray, sizes: np.ndarray, region_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cells to add up, and the size that each stands for. A place that is listed twice counts once."""
        is_repeated = pd.DataFrame(places).assign(region=region_of).duplicated().to_numpy()
        valid = np.flatnonzero(np.isfinite(places).all(1) & ~is_repeated)
        if len(valid) <= MOST_CELLS_A_TOTAL:
            return valid, sizes[valid]
        kept = []
        kept_sizes = []
        for region in np.unique(region_of[valid]):
            own = valid[region_of[valid] == region]
            nearness = self.context.model.encoder.places(self.context.at_its_time(0, places[own])).nearness
            chosen = evenly_thinned(nearness, max(_LEAST_CELLS_A_REGION, MOST_CELLS_A_TOTAL * len(own) // len(valid)))
            kept.append(own[chosen])
            kept_sizes.append(np.bincount(KDTree(nearness[chosen]).query(nearness)[1], sizes[own], len(chosen)))
        notify(f"each total is taken from {sum(map(len, kept)):,} of the {len(valid):,} cells, evenly spread")
        return np.concatenate(kept), np.concatenate(kept_sizes)

    def _mapped(self, mapper: Mapper) -> list[Any]:
        survey = self.context.survey
        has_a_lazy_template = self.template is not None and has_dask(self.template)
        if survey.is_lazy or (has_a_lazy_template and self.loaded.given.may_be_lazy):
            shape = tuple(self.grid.axes.sizes.values())
            return mapper.lazily(self.fields.tolist(), self._checked(self._places()), shape, self.loaded.screening)
        if len(self.fields) * len(self.grid.is_wanted) * len(mapper.columns) > MAX_CELLS:
            raise InputError(
                f"the maps would hold over {MAX_CELLS:,} numbers; take fewer fields or cells, or give Dask arrays"
            )
        return mapper.eagerly(self.fields.tolist(), self._checked(self._places()))

    def _places(self) -> list[Any]:
        """For each field, its cells' inputs but the time. On the data's own grid, those may differ by field."""
        given = self.loaded.given
        survey = self.context.survey
        if given.template is not None or given.resolution is not None:
            return [self.context.inputs_at(self.grid)] * len(self.fields)
        is_wanted = self.grid.is_wanted[:, None]
        return [np.where(is_wanted, survey.blocks[field][:, survey.columns.place], np.nan) for field in self.fields]

    def _checked(self, places: list[Any]) -> list[Any]:
        """The places, after warnings about any that are unlike those of training. A lazy survey is not read."""
        model = self.context.model
        survey = self.context.survey
        asked = some_rows(places[0]) if isinstance(places[0], np.ndarray) else model.outline
        check_places(model.encoder, model.outline, survey.observations.x[survey.measured], asked)
        return places

    def _grid(self) -> Grid:
        given = self.loaded.given
        own = self.loaded.grid
        columns = self.context.survey.columns
        if self.template is not None:
            return like_dataset(self.template, columns)
        if given.template is not None:
            return like_table(given.template, columns, self.loaded.spelling)
        if own is not None and given.resolution is None:
            return self.context.without_blanks(Grid.of(own.cells, columns, own.coordinates))
        box = evenly_spaced(columns, self.context.region(), given.resolution)
        if own is not None and not columns.is_on_sphere:
            box = box._replace(axes=box.axes._replace(projection=own.cells.projection))
        return self.context.without_blanks(box, of_the_same_cells=False)
