"""The steps of `predict` for rows and totals: which are asked for, their answers, and their picture."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from renyinp.applied.forecasts.jobs.explanations import part_columns, parts_of
from renyinp.applied.inputs.observations.horizon import ends_of, horizon_rows
from renyinp.applied.inputs.observations.new_rows import grid_rows
from renyinp.applied.inputs.observations.periods import periods_of
from renyinp.applied.inputs.observations.results import ORIGIN, check_free, index_levels, origins_of, own_rows
from renyinp.applied.inputs.observations.sums import Cells, Sums
from renyinp.applied.inputs.observations.tables import Names, ParsedTable
from renyinp.applied.inputs.observations.timetable import Timetable
from renyinp.applied.inputs.spreadsheets.limits import check_size
from renyinp.applied.inputs.spreadsheets.writer import check_table_format
from renyinp.applied.jobs.answers import Request
from renyinp.applied.jobs.columns import ResultColumn, level_statistics, result_columns, result_frame
from renyinp.applied.jobs.panel import Panel
from renyinp.applied.jobs.rows import Job, filling_job, job_at
from renyinp.applied.jobs.summaries import Summaries, statistics_for, summarise
from renyinp.applied.jobs.thresholds import (
    Threshold,
    crossings,
    threshold_columns,
    threshold_statistics,
    warn_of_thresholds,
)
from renyinp.applied.jobs.totals import totals_of
from renyinp.applied.reports.choice import shown_series
from renyinp.applied.reports.decisions import CROSSING_ROWS, draw_crossings
from renyinp.applied.reports.destinations import Destinations
from renyinp.applied.reports.forecasts import draw_forecasts, draw_parts, draw_totals, draw_whole_totals
from renyinp.applied.reports.panels import Drawing, RowPlaces
from renyinp.applied.with_data.model_with_data import Findings, ModelWithData
from renyinp.applied.with_data.series import ModelWithSeries
from renyinp.errors import notify
from renyinp.training.data.schema import TableSchema
from renyinp.training.plots.canvas import Sheet
from renyinp.training.scores.metrics import INTERVAL


@dataclass(frozen=True)
class Wanted:
    quantiles: list[float]
    lines: list[Threshold]
    crossed: bool
    request: Request
    explain: bool = False

    def __post_init__(self) -> None:
        statistics_for(self.quantiles)

    @property
    def band(self) -> tuple[float, float]:
        """The levels of a plot's band: the outer quantiles, or else the 90% interval."""
        return (min(self.quantiles), max(self.quantiles)) if len(set(self.quantiles)) > 1 else INTERVAL

    def columns(self, schema: TableSchema, crossed: bool = False) -> list[ResultColumn]:
        return result_columns(schema, self.quantiles, self.request.draws.paths) + threshold_columns(self.lines, crossed)

    def request_for(self, schema: TableSchema) -> Request:
        statistics = statistics_for(self.quantiles) | level_statistics(schema) | threshold_statistics(self.lines)
        return replace(self.request, statistics=statistics)


class Asked(NamedTuple):
    panel: Panel
    job: Job
    along: ParsedTable | None = None
    """The screened table, if the rows run along its axis."""
    timetable: Timetable | None = None
    """The timetable, if the rows are a forecast."""

    @property
    def is_ahead(self) -> bool:
        return self.timetable is not None


def within(loaded: ModelWithData, grid: int | None, sums: Sums | None, typed_cells: bool) -> Asked:
    """The table's own rows, or a grid over each series."""
    along = replace(loaded.table, observations=loaded.observations) if loaded.runs_along_an_axis else None
    if isinstance(loaded, ModelWithSeries) and grid is not None:
        job = job_at(
            loaded.screened_table, grid_rows(loaded.screened_table, grid, loaded.trained, loaded.model.varying_inputs)
        )
    else:
        job = filling_job(loaded.observations, own_rows(loaded.table, typed_cells))
    if sums is None:
        return Asked(loaded.panel, job, along)
    if not np.isnan(job.observations.y[job.asked]).any():
        advice = "for a whole curve or map, add blank rows, or give --grid, --like or --resolution"
        notify(f"no row is blank, so each total is only of the rows that were measured; {advice}")
    return Asked(loaded.panel, job.added_up(loaded.whole_totals(job, sums)), along)


def ahead(loaded: ModelWithData, horizon: int, step: str | float | None, origin: object, sums: Sums | None) -> Asked:
    in_time = loaded.in_time()
    ends = ends_of(in_time.table, origin, loaded.spelling)
    table, panel = in_time.until(None if origin is None else ends)
    timetable = Timetable(table.observations, step, ends)
    new = horizon_rows(timetable, horizon, in_time.varying_inputs, panel.forecasts_new_series)
    if sums is None:
        return Asked(panel, job_at(table, new), table, timetable)
    observations = table.observations.with_rows(new.series, new.x)
    cells = periods_of(table, timetable, new, observations, sums)
    return Asked(panel, Job(observations, [], cells.frame, new, cells), table, timetable)


def predicted(
    loaded: ModelWithData, asked: Asked, wanted: Wanted, files: Destinations, series: Names, escape: bool
) -> Any:
    if asked.job.cells is not None and asked.along is not None:
        asked = asked._replace(job=asked.job.added_up(_without_idle_rows(loaded, asked.job, asked.job.cells)))
    job = asked.job
    schema = job.observations.schema
    crossed = bool(wanted.lines) and wanted.crossed and job.cells is None and asked.along is not None
    columns = wanted.columns(schema, crossed) + (part_columns(job.observations) if wanted.explain else [])
    check_size(len(job.rows), len(columns), "the result")
    check_free(job.rows, [column.name(schema) for column in columns])
    if files.out is not None:
        check_table_format(files.out, len(job.rows))
    shown = job.groups if files.plot is None else _shown(loaded, asked, wanted, series)

    found = _answered(
        asked, replace(wanted, quantiles=[*wanted.quantiles, *wanted.band]) if files.plot else wanted, crossed
    )
    filled = pd.concat([job.rows, result_frame(schema, columns, found).set_axis(job.rows.index)], axis=1)
    if asked.is_ahead and asked.along and job.new and job.cells is None:
        check_free(filled, [ORIGIN])
        filled[ORIGIN] = origins_of(asked.along, job.new)
    filled = loaded.in_its_dialect(filled)
    findings = Findings(job, columns, found, wanted.band)
    levels = [] if job.cells is not None or files.out is None else index_levels(asked.along or loaded.table)
    files.write(
        filled.reset_index(levels) if levels else filled,
        lambda sheet: _draw(sheet, loaded, asked, wanted, shown, findings),
        escape,
    )
    has_the_tables_rows = job.new is None and job.cells is None
    return loaded.table.source.restored(filled, same_rows=True) if has_the_tables_rows else loaded.restored(filled)


def _without_idle_rows(loaded: ModelWithData, job: Job, cells: Cells) -> Cells:
    """The totals' cells without the zeros that say nothing of demand. No prediction may replace those non-sales."""
    given = loaded.unscreened.y
    is_idle = np.zeros(len(cells.of_rows), bool)
    is_idle[: len(given)] = (given == 0).all(1) & np.isnan(job.observations.y[: len(given)]).all(1)
    return cells._replace(of_rows=np.where(is_idle, -1, cells.of_rows))


def _answered(asked: Asked, wanted: Wanted, crossed: bool) -> Summaries:
    panel, job, _, timetable = asked
    if job.cells is not None:
        found = totals_of(panel, job.observations, job.cells, wanted.quantiles, wanted.lines, wanted.request)
    else:
        found = summarise(panel, job.observations, job.splits, wanted.request_for(job.observations.schema), warn=True)
    warn_of_thresholds(panel, job.observations, wanted.lines)
    if crossed:
        found |= crossings(panel, job, wanted.lines, found, wanted.request, past_counts=not asked.is_ahead)
    if wanted.explain and timetable and job.new:
        found |= parts_of(panel, timetable, job.new, found["mean"], wanted.request_for(job.observations.schema))
    return found


def _shown(loaded: ModelWithData, asked: Asked, wanted: Wanted, series: Names) -> np.ndarray:
    job = asked.job
    if job.cells is None and asked.along is not None and wanted.lines:
        return shown_series(job.names, series, len(wanted.lines), job.groups, CROSSING_ROWS)
    if job.cells is not None or asked.is_ahead:
        return shown_series(job.names, series, job.observations.y.shape[1], job.groups)
    return loaded.shown(series, job.groups)


def _draw(
    sheet: Sheet, loaded: ModelWithData, asked: Asked, wanted: Wanted, shown: np.ndarray, findings: Findings
) -> None:
    job, _, found, band = findings
    table = asked.along
    if job.cells is not None and table is not None and asked.is_ahead and len(job.rows) > len(job.groups):
        draw_totals(sheet, table, shown, job.cells, found, band, wanted.lines)
    elif job.cells is not None:
        draw_whole_totals(sheet, job.observations.schema.y, shown, job.cells, found, band, wanted.lines)
    elif table is not None and job.new is not None and wanted.explain:
        draw_parts(sheet, table, shown, job.new, found, part_columns(job.observations))
    elif table is not None and wanted.lines:
        paths = [values for name, values in found.items() if name.startswith("sample")]
        drawing = Drawing(table, RowPlaces.of_rows(job.observations, job.asked), found, band, paths)
        draw_crossings(sheet, drawing, shown, wanted.lines)
    elif table is not None and job.new is not None and asked.is_ahead:
        draw_forecasts(sheet, table, shown, job.new, found, band)
    else:
        loaded.draw_rows(sheet, shown, findings)
