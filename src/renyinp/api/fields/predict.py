"""`predict` for fields: their blanks filled in, or maps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from renyinp.api.fields.opening import Question
from renyinp.data.schema import TableSchema
from renyinp.decisions.thresholds import Lines, threshold_statistics, thresholds_of
from renyinp.errors import InputError
from renyinp.fields.arrays import ArraySurvey
from renyinp.fields.covariates import Covariates
from renyinp.fields.doubts import check_places, check_scales
from renyinp.fields.grids import Grid, evenly_spaced, like_dataset, like_table
from renyinp.fields.inputs import Opened
from renyinp.fields.maps import Column, Mapper
from renyinp.fields.netcdf import as_dataset, has_dask, is_gridded, xarray
from renyinp.fields.results import Maps, names_of
from renyinp.fields.situation import Situation
from renyinp.fields.tables import TableSurvey
from renyinp.observations.results import check_free, index_levels, own_rows
from renyinp.observations.tables import Names
from renyinp.prediction.summaries import path_names, statistics_for
from renyinp.report.destinations import Destinations
from renyinp.report.maps import Picture, draw_fields, shown_fields
from renyinp.spreadsheets.limits import MAX_CELLS, check_size
from renyinp.training.cluster import Cluster
from renyinp.training.loop import counting


@dataclass(frozen=True)
class Wanted:
    """Each is as `predict` describes it."""

    quantiles: Sequence[float]
    samples: int = 0
    above: Lines = None
    below: Lines = None
    like: Any = None
    resolution: float | None = None
    covariates: Any = None
    series: Names = ()
    escape: bool = True

    def mapper(self, situation: Situation, question: Question) -> Mapper:
        outputs, statistics, samples = (
            situation.survey.columns.y,
            statistics_for(self.quantiles),
            path_names(self.samples),
        )
        columns = [Column(at, name, name) for at in range(len(outputs)) for name in (*statistics, *samples)]
        spelling = replace(question.spelling, remembered=situation.model.description.habits)
        for line in thresholds_of(TableSchema(task=(), x=(), y=outputs), self.above, self.below, spelling):
            # Each output is predicted alone, so to its own predictive it is the first.
            statistics[line.at_row] = next(iter(threshold_statistics([line._replace(output=0)]).values()))
            columns.append(Column(line.output, line.at_row, f"p_{line.name}"))
        screens = situation.survey.is_lazy and not question.keep_outliers
        return Mapper(situation.model, statistics, samples, columns, question.seed, screens)


def predict_fields(question: Question, wanted: Wanted, files: Destinations, cluster: Cluster) -> Any:
    if wanted.like is not None and wanted.resolution is not None:
        raise InputError("give either --like or --resolution, not both")
    like = as_dataset(wanted.like) if is_gridded(wanted.like) else None
    covariates = Covariates(wanted.covariates, like, question.data if is_gridded(question.data) else None)
    situation, opened = question.opened(covariates, keep_lazy=not cluster.is_used)
    mapper, shown = wanted.mapper(situation, question), shown_fields(situation, wanted.series) if files.plot else []
    grid = _grid(question, wanted, like, situation, opened)
    if grid is None:
        assert isinstance(opened, TableSurvey)
        return _filled(question, wanted, files, cluster, situation, opened, mapper)

    survey, is_own_grid = situation.survey, wanted.like is None and wanted.resolution is None
    is_lazy = not cluster.is_used and (survey.is_lazy or (like is not None and has_dask(like)))
    if not is_lazy and len(survey.blocks) * len(grid.is_wanted) * len(mapper.columns) > MAX_CELLS:
        raise InputError(
            f"the maps would hold over {MAX_CELLS:,} numbers; take fewer fields or cells, or give Dask arrays"
        )
    if is_own_grid:
        places = [
            np.where(grid.is_wanted[:, None], block[:, : survey.columns.covariates.stop], np.nan)
            for block in survey.blocks
        ]
    else:
        places = [situation.inputs_at(grid, covariates)] * len(survey.blocks)
    check_places(situation, np.asarray(places[0]) if isinstance(places[0], np.ndarray) else situation.model.outline)
    if is_lazy:
        found = mapper.lazily(situation, places, tuple(grid.axes.sizes.values()))
    else:
        found = mapper.eagerly(situation, places, cluster, counting("predict", question.on_progress))
        check_scales(situation, found)
    outputs = opened.outputs if isinstance(opened, ArraySurvey) else []
    maps = Maps(survey, grid.axes, mapper.columns, found, outputs, as_dataset(question.data).attrs if outputs else {})

    def draw(path: Path, scratch: Path) -> None:
        pictures = [Picture(at, grid.coordinates(survey.columns), np.asarray(found[at])) for at in shown]
        draw_fields(path, scratch, situation, pictures, mapper.columns)

    frame = cache(maps.frame)
    if files.is_netcdf:
        files.write_dataset(maps.dataset(), draw)
    else:
        files.write(frame() if files.out else pd.DataFrame(), draw, wanted.escape)
    if isinstance(opened, TableSurvey) and like is None:
        return opened.parsed.source.restored(frame(), same_rows=False)
    return maps.data_array() if isinstance(question.data, xarray().DataArray) else maps.dataset()


def _grid(question: Question, wanted: Wanted, like: Any, situation: Situation, opened: Opened) -> Grid | None:
    columns = situation.survey.columns
    if like is not None:
        return like_dataset(like, columns)
    if wanted.like is not None:
        return like_table(
            wanted.like, columns, replace(question.spelling, remembered=situation.model.description.habits)
        )
    if wanted.resolution is not None:
        box = evenly_spaced(columns, situation.region(), wanted.resolution)
        if isinstance(opened, ArraySurvey) and not columns.is_on_sphere:
            box = box._replace(axes=box.axes._replace(projection=opened.cells.projection))
        return situation.without_blanks(box, of_the_same_cells=False)
    if isinstance(opened, ArraySurvey):
        return situation.without_blanks(Grid.of(opened.cells, columns, opened.coordinates))
    return None


def _filled(
    question: Question,
    wanted: Wanted,
    files: Destinations,
    cluster: Cluster,
    situation: Situation,
    opened: TableSurvey,
    mapper: Mapper,
) -> Any:
    """The table's own rows, with the statistics beside them."""
    if files.is_netcdf:
        raise InputError("a NetCDF file holds a map, so give --like or --resolution, or write a table")
    survey, parsed, given = opened.survey, opened.parsed, own_rows(opened.parsed, files.typed_cells)
    check_free(given, names := names_of(survey, mapper.columns))
    check_size(len(given), len(names), "the result")
    # Sorted places make compact chunks, each of which needs few patches. It also keeps samples from the rows' order.
    orders = [np.lexsort(block[:, survey.columns.covariates.stop - 1 :: -1].T) for block in survey.blocks]
    places = [
        block[order, : survey.columns.covariates.stop] for block, order in zip(survey.blocks, orders, strict=True)
    ]
    rows = survey.rows()
    check_places(
        situation, rows[np.isnan(rows[:, len(survey.columns.inputs) :]).any(1), : survey.columns.covariates.stop]
    )
    found = mapper.eagerly(situation, places, cluster, counting("predict", question.on_progress))
    check_scales(situation, found)
    values = np.empty((len(given), len(names)))
    for own, order, each in zip(opened.rows, orders, found, strict=True):
        values[own[order]] = each[:-1].T
    filled = pd.concat([given, pd.DataFrame(values, given.index, names)], axis=1)

    def draw(path: Path, scratch: Path) -> None:
        pictures = [Picture(at, places[at], found[at]) for at in shown_fields(situation, wanted.series)]
        draw_fields(path, scratch, situation, pictures, mapper.columns)

    levels = index_levels(parsed) if files.out else []
    files.write(filled.reset_index(levels) if levels else filled, draw, wanted.escape)
    return parsed.source.restored(filled, same_rows=True)
