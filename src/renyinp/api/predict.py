"""`predict`: from a table with blanks to a table, a file and a picture."""

from collections.abc import Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from renyinp.atomic import check_output_file, replacing
from renyinp.data.table import TableData
from renyinp.errors import InputError
from renyinp.metrics.scores import INTERVAL
from renyinp.observations.frames import Table
from renyinp.observations.new_rows import grid_rows
from renyinp.observations.results import index_levels
from renyinp.observations.sums import Sums
from renyinp.observations.tables import Names
from renyinp.prediction.answers import Request
from renyinp.prediction.jobs import filling_job, horizon_job, job_at
from renyinp.prediction.summaries import path_names, statistics_for
from renyinp.report.canvas import check_format
from renyinp.report.choice import shown_series
from renyinp.report.forecasts import draw_forecasts, draw_totals
from renyinp.report.panels import Paths, draw_panels
from renyinp.spreadsheets.limits import check_size
from renyinp.spreadsheets.spelling import Spelling
from renyinp.spreadsheets.writer import check_table_format, has_typed_cells, write_table
from renyinp.trained import TrainedModel, as_model
from renyinp.trained.files import file_of
from renyinp.trained.tables import read_table_for
from renyinp.training.cluster import Cluster
from renyinp.training.loop import OnProgress, counting


def predict(
    model: TrainedModel | str | PathLike[str],
    table: Table,
    *,
    task: Names | None = None,
    x: Names = (),
    y: Names = (),
    quantiles: float | Sequence[float] = (0.05, 0.95),
    samples: int = 0,
    grid: int | None = None,
    horizon: int | None = None,
    step: str | float | None = None,
    total: Names = (),
    by: Names = (),
    out: str | PathLike[str] | None = None,
    plot: str | PathLike[str] | None = None,
    series: Names = (),
    escape: bool = True,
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

    - `model`: What `fit` returned, the path of a model, or "pretrained".
    - `table`: A frame or a path, as for `fit`. Leave an output blank where you want an answer.
    - `task`: For "pretrained", the column or columns that tell several series apart. A fitted model knows its own.
    - `x`: For "pretrained", the column of time, and then any further inputs, such as a price.
    - `y`: For "pretrained", the output columns.
    - `quantiles`: Levels between 0 and 1.
    - `samples`: How many sample paths to add, as `{y}_sample1` onwards. Each is coherent within a series.
    - `grid`: Predict this many evenly spaced rows for each series, in place of the table's.
      Dates fall on the series' own step.
    - `horizon`: Predict this many steps after each series' last known value, in place of the table's rows.
      An input that changes over time is taken from rows at those steps whose outputs are blank.
    - `step`: That of the horizon, such as "month", "business-day" or "15 minutes", or a number.
      The default is each series' own.
    - `total`: Add the horizon up over each "day", "week", "month", "quarter" or "year", with its known values,
      or over the whole "horizon"; over all "series"; or, as a pair, over both.
    - `by`: Add the series up within the groups that these columns name.
    - `out`: A .csv, .tsv, .xlsx or .parquet file to write the result to.
    - `plot`: A .png, .pdf or .svg file to draw the series in.
    - `series`: The names of the series to draw. The default is the first 24.
    - `escape`: Whether text that a spreadsheet would run as a formula gets a leading apostrophe in CSV.
    - `particles`: The latent draws. The default is 3 for each network of an ensemble, and otherwise 50.
    - `seed`: The same seed gives the same result.
    - `device`: "auto", "cpu", "cuda" or "cuda:N". A model that is loaded already stays where it is.
    - `workers`: Share the forecasts among this many local processes.
    - `scheduler`: Or among the workers of the Dask cluster at this address.
    - `encoding`: That of a text file, such as "cp1252".
    - `decimal`: "." or ",", for numbers such as 1.020. A fitted model remembers its own table's.
    - `dates`: "dmy", "mdy", "ymd" or "none", as for `fit`. A fitted model remembers its own table's order.
    - `on_progress`: A function that is told how many values are done.
    """
    sums, levels = Sums.of(total, by), np.atleast_1d(np.asarray(quantiles, float))
    _check_options(grid, horizon, step, sums, series, plot)
    names = [*statistics_for(levels), *path_names(samples)]
    for path, check in ((out, check_table_format), (plot, check_format)):
        if path is not None:
            check_output_file(Path(path), table, file_of(model))
            check(Path(path))
    model = as_model(model, device)
    parsed = read_table_for(model, table, task, x, y, Spelling(encoding, decimal, dates))
    trained = model.run.data if isinstance(model.run.data, TableData) and grid is not None else None

    if horizon is not None:
        job = horizon_job(parsed, horizon, step, sums, model.details.varying_inputs)
    elif grid is not None:
        job = job_at(parsed, grid_rows(parsed, grid, trained, model.details.varying_inputs))
    else:
        job = filling_job(parsed, typed_cells=out is not None and has_typed_cells(Path(out)))
    columns = {f"{output}_{name}": (name, at) for at, output in enumerate(job.observations.schema.y) for name in names}
    _check_result(job.rows, list(columns), out)
    shown = None if plot is None else shown_series(job.names, series, job.observations.y.shape[1], job.groups)

    # A plot's band is between the outer quantiles, or else the 90% interval.
    band = (levels.min(), levels.max()) if len(set(levels)) > 1 else INTERVAL
    sharing, counter = Cluster(workers, scheduler).map, counting("predict", on_progress)
    request = Request({}, samples, particles, seed, sharing, counter)
    found = job.answered(model.predictor, [*levels, *band] if plot else levels, request)
    added = pd.DataFrame({column: found[name][:, at] for column, (name, at) in columns.items()}, job.rows.index)
    filled = pd.concat([job.rows, added], axis=1)
    # The picture keeps its scratch name until the table is written, so that a failure leaves neither.
    with ExitStack() as pending:
        if plot is not None and shown is not None:
            files = Path(plot), pending.enter_context(replacing(Path(plot)))
            if job.cells is not None:
                draw_totals(*files, parsed, shown, job.cells, found, band)
            elif horizon is not None and job.new is not None:
                draw_forecasts(*files, parsed, shown, job.new, found, band)
            else:
                asked = job.observations.series[-len(filled) :], job.observations.axis[-len(filled) :]
                drawn = Paths(*asked, [found[name] for name in path_names(samples)])
                draw_panels(*files, model.predictor, parsed, shown, trained, band, drawn, seed)
        if out is not None:
            levels_read = [] if sums else index_levels(parsed)
            write_table(filled.reset_index(levels_read) if levels_read else filled, Path(out), escape=escape)
    return parsed.source.restored(filled, same_rows=job.new is None)


def _check_options(
    grid: int | None, horizon: int | None, step: object, sums: Sums | None, series: Names, plot: object
) -> None:
    if grid is not None and horizon is not None:
        raise InputError("give either --grid or --horizon, not both")
    if horizon is None and (step is not None or sums is not None):
        raise InputError("--step, --total and --by describe a forecast, so they need --horizon")
    if series and plot is None:
        raise InputError("--series picks the panels of a picture, so it needs --plot")


def _check_result(rows: pd.DataFrame, columns: list[str], out: str | PathLike[str] | None) -> None:
    check_size(len(rows), len(columns), "the result")
    if taken := [name for name in columns if name in rows.columns]:
        raise InputError(f"the table already has a column {taken[0]!r}; rename or remove it")
    if out is not None:
        check_table_format(Path(out), len(rows))
