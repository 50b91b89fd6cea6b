"""`predict`: from a table with blanks to a table, a file and a picture."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from renyinp.api.fields.opening import Model, Question, any_model, refuse
from renyinp.api.fields.predict import Wanted, predict_fields
from renyinp.data.table import TableData
from renyinp.data.units import Bounds
from renyinp.decisions.thresholds import (
    Lines,
    crossings,
    threshold_columns,
    threshold_statistics,
    thresholds_of,
    warn_of_floors,
    warn_of_short_series,
)
from renyinp.errors import InputError
from renyinp.fields.inputs import named_parts
from renyinp.fields.netcdf import Gridded
from renyinp.fitting.bounds import within_bounds
from renyinp.metrics.scores import INTERVAL
from renyinp.observations.frames import Table
from renyinp.observations.horizon import ends_of, known_until
from renyinp.observations.new_rows import check_axis, grid_rows
from renyinp.observations.results import check_free, index_levels, own_rows
from renyinp.observations.sums import Sums
from renyinp.observations.tables import Names
from renyinp.observations.timetable import Timetable
from renyinp.prediction.answers import Request
from renyinp.prediction.columns import level_statistics, result_columns
from renyinp.prediction.jobs import filling_job, horizon_job, job_at
from renyinp.prediction.summaries import path_names, statistics_for
from renyinp.report.choice import MAX_PANELS, shown_series
from renyinp.report.decisions import CROSSING_ROWS, draw_crossings
from renyinp.report.destinations import Destinations
from renyinp.report.forecasts import draw_forecasts, draw_totals
from renyinp.report.panels import Drawing, Places, draw_panels
from renyinp.spreadsheets.limits import check_size
from renyinp.spreadsheets.spelling import Spelling
from renyinp.spreadsheets.writer import check_table_format
from renyinp.trained import TrainedModel
from renyinp.trained.files import file_of
from renyinp.trained.tables import read_table_for
from renyinp.training.cluster import Cluster
from renyinp.training.loop import OnProgress, counting


def predict(
    model: Model,
    table: Table | Gridded,
    *,
    task: Names | None = None,
    x: Names = (),
    y: Names = (),
    space: Names = (),
    time: str | None = None,
    covariates: Gridded | None = None,
    like: Table | Gridded | None = None,
    resolution: float | None = None,
    quantiles: float | Sequence[float] = (0.05, 0.95),
    samples: int = 0,
    grid: int | None = None,
    horizon: int | None = None,
    step: str | float | None = None,
    origin: object = None,
    total: Names = (),
    by: Names = (),
    above: Lines = None,
    below: Lines = None,
    crossed: bool = True,
    bounds: Mapping[str, Bounds] | Bounds | None = None,
    out: str | PathLike[str] | None = None,
    plot: str | PathLike[str] | None = None,
    series: Names = (),
    escape: bool = True,
    keep_outliers: bool = False,
    particles: int | None = None,
    seed: int = 0,
    device: str = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    dates: str | None = None,
    on_progress: OnProgress | None = None,
) -> pd.DataFrame | Any:
    """Predict every row of a table, or the next steps of each series.

    Within each series, the rows that have an output are what the model is given. The result is
    the table, of the same type and with the same index, plus `{y}_mean`, `{y}_std` and a column
    such as `{y}_q0.05` for each quantile. These describe a new observation, noise included.
    The mean of a binary output is a probability. An ordinal or a category gets `{y}_p_{level}` for each level.

    A map is a long table or, if the data or `like` is a grid, a Dataset of those variables. For a DataArray it is
    a DataArray, with a `statistic` dimension. It is lazy if either is backed by Dask.

    - `model`: What `fit` returned, the path of a model, or "pretrained".
    - `table`: A frame or a path, or for fields a grid, as for `fit`. Leave an output blank where you want an answer.
    - `task`: For "pretrained", the column or columns that tell several series apart. A fitted model knows its own.
    - `x`: For "pretrained", the column of time, and then any further inputs, such as a price.
      Or up to eight inputs of an experiment.
    - `y`: For "pretrained", the output columns.
    - `space`, `time`: For "pretrained", as for `fit`. For a model of fields, this table's names for those columns.
    - `covariates`: A grid that has the further inputs of a field, such as height.
    - `like`: Make a map on the cells of this grid that aren't blank, or at the places in this table.
    - `resolution`: Or on cells of this size, in the units of the coordinates.
    - `quantiles`: Levels between 0 and 1.
    - `samples`: How many sample paths to add, as `{y}_sample1` onwards. Each is coherent within a series.
    - `grid`: Predict this many evenly spaced rows for each series, in place of the table's.
      Dates fall on the series' own step.
    - `horizon`: Predict this many steps after each series' last known value, in place of the table's rows.
      An input that changes over time is taken from rows at those steps whose outputs are blank.
    - `step`: That of the horizon, such as "month", "business-day" or "15 minutes", pandas' name for one, or a number.
      The default is each series' own.
    - `origin`: Forecast the steps after this time, for every series, from the values up to it.
    - `total`: Add the horizon up over each "day", "week", "month", "quarter" or "year", with its known values,
      or over the whole "horizon"; over all "series"; or, as a pair, over both.
    - `by`: Add the series up within the groups that these columns name.
    - `above`: A line, or a dict of one or several for each named output. It adds `{y}_p_above_{line}`, the probability
      of a value above it at each row, and `{y}_crossed_above_{line}`, that of one at or before the row.
    - `below`: The same for values below a line.
    - `crossed`: Whether to add the `crossed` columns, whose sample paths take a network a second or two a series.
    - `bounds`: For "pretrained" or a tuned forecaster, as for `fit`. With (None, None), a series that has never been
      negative may be forecast below 0.
    - `out`: A .csv, .tsv, .xlsx or .parquet file to write the result to, or .nc for a map.
    - `plot`: A .png, .pdf or .svg file to draw the series in.
    - `series`: The names of the series to draw. The default is the first 24.
    - `escape`: Whether text that a spreadsheet would run as a formula gets a leading apostrophe in CSV.
    - `keep_outliers`: Whether to take codes such as −999, and values that look like typos, as real.
    - `particles`: The latent draws. The default is 3 for each network of an ensemble, and otherwise 50.
    - `seed`: The same seed gives the same result.
    - `device`: "auto", "cpu", "cuda" or "cuda:N". With "auto", a model that is loaded already stays where it is.
    - `workers`: Share the forecasts, or a map's chunks, among this many local processes.
    - `scheduler`: Or among the workers of the Dask cluster at this address.
    - `encoding`: That of a text file, such as "cp1252".
    - `decimal`: "." or ",", for numbers such as 1.020. A fitted model remembers its own table's.
    - `dates`: "dmy", "mdy", "ymd" or "none", as for `fit`. A fitted model remembers its own table's order.
    - `on_progress`: A function that is told how many values are done.
    """
    sums, levels = Sums.of(total, by), np.atleast_1d(np.asarray(quantiles, float))
    _check_options(grid, horizon, step, origin, sums, series, plot)
    if sums is not None and (above is not None or below is not None):
        raise InputError("--above and --below are about single values; for a total, give --samples and count those")
    names = [name for name in statistics_for(levels) if name not in ("mean", "std")], path_names(samples)
    inputs, model = (table, like, covariates, file_of(model)), any_model(model, device)
    question = Question(
        model,
        table,
        named_parts(task, space, x, time, y),
        Spelling(encoding, decimal, dates),
        seed,
        on_progress,
        keep_outliers,
    )
    if question.is_about_fields(horizon is not None or grid is not None, asks_for_other_inputs=like is not None):
        refuse(
            "fields or experiments; give blank rows, --like or --resolution",
            grid=grid,
            horizon=horizon,
            particles=particles,
        )
        refuse("fields or experiments; give it to fit", bounds=bounds)
        wanted = Wanted(levels.tolist(), samples, above, below, like, resolution, covariates, series, escape)
        return predict_fields(
            question, wanted, Destinations(out, plot, *inputs, maps=True), Cluster(workers, scheduler)
        )
    refuse("series; a map needs --space", like=like, resolution=resolution, covariates=covariates)
    assert isinstance(model, TrainedModel)
    files = Destinations(out, plot, *inputs)
    given = read_table_for(model, table, task, x, y, question.spelling)
    ends = ends_of(given, origin, replace(question.spelling, remembered=model.details.habits))
    known = given.observations if origin is None else known_until(given.observations, ends)
    parsed = replace(given, observations=model.screening(keep_outliers).screened(known))
    schema = parsed.observations.schema
    if plot is not None and not (above or below):
        check_axis(schema)
    predictor = within_bounds(model.predictor, parsed.observations, bounds)
    lines = thresholds_of(schema, above, below, Spelling(decimal=decimal, remembered=parsed.habits))
    trained = model.run.data if isinstance(model.run.data, TableData) and grid is not None else None

    if horizon is not None:
        job = horizon_job(
            parsed, Timetable(parsed.observations, step, ends), horizon, sums, model.details.varying_inputs
        )
    elif grid is not None:
        job = job_at(parsed, grid_rows(parsed, grid, trained, model.details.varying_inputs))
    else:
        job = filling_job(parsed, own_rows(given, files.typed_cells))
    columns = result_columns(schema, *names) | threshold_columns(schema, lines, crossed)
    _check_result(job.rows, list(columns), out)
    panels = (len(lines), job.groups, CROSSING_ROWS) if lines else (len(schema.y), job.groups, MAX_PANELS)
    shown = job.groups if plot is None else shown_series(job.names, series, *panels)

    # A plot's band is between the outer quantiles, or else the 90% interval.
    band = (levels.min(), levels.max()) if len(set(levels)) > 1 else INTERVAL
    sharing, counter = Cluster(workers, scheduler).map, counting("predict", on_progress)
    request = Request(
        level_statistics(schema) | threshold_statistics(lines), samples, particles, seed, sharing, counter
    )
    found = job.answered(predictor, [*levels, *band] if plot else levels, request)
    if lines:
        warn_of_short_series(predictor, parsed.observations)
        warn_of_floors(predictor, parsed.observations, lines)
    if lines and crossed:
        found |= crossings(predictor, job, lines, found, request, past_counts=horizon is None)
    added = pd.DataFrame({name: column(found) for name, column in columns.items()}, job.rows.index)
    filled = pd.concat([job.rows, added], axis=1)

    def draw(path: Path, scratch: Path) -> None:
        if job.cells is not None:
            return draw_totals(path, scratch, parsed, shown, job.cells, found, band)
        places = Places(job.observations.series[job.asked], job.observations.axis[job.asked])
        paths = [found[name] for name in path_names(samples)]
        if lines:
            return draw_crossings(path, scratch, Drawing(parsed, places, found, band, paths), shown, lines)
        if horizon is not None and job.new is not None:
            return draw_forecasts(path, scratch, parsed, shown, job.new, found, band)
        curves = Drawing.of_curves(predictor, parsed, shown, trained, band, seed)
        return draw_panels(path, scratch, replace(curves, paths=paths, path_places=places), shown)

    levels_read = [] if sums or out is None else index_levels(parsed)
    files.write(filled.reset_index(levels_read) if levels_read else filled, draw, escape)
    return parsed.source.restored(filled, same_rows=job.new is None)


def _check_options(
    grid: int | None, horizon: int | None, step: object, origin: object, sums: Sums | None, series: Names, plot: object
) -> None:
    if grid is not None and horizon is not None:
        raise InputError("give either --grid or --horizon, not both")
    if horizon is None and (step is not None or origin is not None or sums is not None):
        raise InputError("--step, --origin, --total and --by describe a forecast, so they need --horizon")
    if series and plot is None:
        raise InputError("--series picks the panels of a picture, so it needs --plot")


def _check_result(rows: pd.DataFrame, columns: list[str], out: str | PathLike[str] | None) -> None:
    check_size(len(rows), len(columns), "the result")
    check_free(rows, columns)
    if out is not None:
        check_table_format(Path(out), len(rows))
