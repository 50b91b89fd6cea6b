"""`predict`: from a table with blanks to a table, a file and a picture."""

from collections.abc import Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from renyinp.atomic import check_output_file
from renyinp.data.table import TableData
from renyinp.errors import InputError
from renyinp.observations.frames import Table
from renyinp.observations.new_rows import grid_rows
from renyinp.observations.results import frame_of, index_levels, own_rows
from renyinp.observations.tables import Names
from renyinp.prediction.splits import at_new_rows, filling_in
from renyinp.prediction.summaries import path_names, statistics_for, summarise
from renyinp.prediction.warnings import warn_about
from renyinp.report.canvas import check_format
from renyinp.report.panels import Paths, panels
from renyinp.spreadsheets.limits import check_size
from renyinp.spreadsheets.spelling import Spelling
from renyinp.spreadsheets.writer import check_table_format, has_typed_cells, write_table
from renyinp.trained import TrainedModel, as_model
from renyinp.trained.files import file_of
from renyinp.trained.tables import read_table_for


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
    out: str | PathLike[str] | None = None,
    plot: str | PathLike[str] | None = None,
    escape: bool = True,
    particles: int | None = None,
    seed: int = 0,
    device: str = "auto",
    encoding: str = "utf-8",
    decimal: str | None = None,
    dates: str | None = None,
) -> pd.DataFrame | Any:
    """Predict every row of a table. Within each series, the rows that have an output are what the model is given.

    The result is the table, of the same type and with the same index, plus `{y}_mean`, `{y}_std` and a column
    such as `{y}_q0.05` for each quantile. These describe a new observation, noise included.

    - `model`: What `fit` returned, the path of a model, or "pretrained".
    - `table`: A frame or a path, as for `fit`. Leave an output blank where you want an answer.
    - `task`: For "pretrained", the column or columns that tell several series apart. A fitted model knows its own.
    - `x`: For "pretrained", the input column.
    - `y`: For "pretrained", the output columns.
    - `quantiles`: Levels between 0 and 1.
    - `samples`: How many sample paths to add, as `{y}_sample1` onwards. Each is coherent within a series.
    - `grid`: Predict this many evenly spaced rows for each series, in place of the table's.
      Dates fall on the series' own step.
    - `out`: A .csv, .tsv, .xlsx or .parquet file to write the result to.
    - `plot`: A .png, .pdf or .svg file to draw the series in.
    - `escape`: Whether text that a spreadsheet would run as a formula gets a leading apostrophe in CSV.
    - `particles`: The latent draws. The default is 3 for each network of an ensemble, and otherwise 50.
    - `seed`: The same seed gives the same result.
    - `device`: "auto", "cpu", "cuda" or "cuda:N". A model that is loaded already stays where it is.
    - `encoding`: That of a text file, such as "cp1252".
    - `decimal`: "." or ",", for numbers such as 1.020. A fitted model remembers its own table's.
    - `dates`: "dmy", "mdy", "ymd" or "none", as for `fit`. A fitted model remembers its own table's order.
    """
    statistics, paths, source = statistics_for(quantiles), path_names(samples), file_of(model)
    for path, check in ((out, check_table_format), (plot, check_format)):
        if path is not None:
            check_output_file(Path(path), table, source)
            check(Path(path))
    model = as_model(model, device)
    parsed = read_table_for(model, table, task, x, y, Spelling(encoding, decimal, dates))
    trained = model.run.data if isinstance(model.run.data, TableData) and grid is not None else None

    if grid is None:
        observations, splits = parsed.observations, filling_in(parsed.observations)
        rows = own_rows(parsed, typed_cells=out is not None and has_typed_cells(Path(out)))
    else:
        new = grid_rows(parsed, grid, trained, model.details.varying_inputs)
        (observations, splits), rows = at_new_rows(parsed.observations, new), frame_of(parsed, new)
    columns = {
        f"{output}_{name}": (name, at)
        for at, output in enumerate(observations.schema.y)
        for name in [*statistics, *paths]
    }
    _check_result(rows, list(columns), out)
    warn_about(model.predictor, parsed.observations)

    found = summarise(model.predictor, observations, splits, statistics, samples, particles, seed)
    added = pd.DataFrame({column: found[name][:, at] for column, (name, at) in columns.items()}, rows.index)
    filled = pd.concat([rows, added], axis=1)
    # The picture keeps its scratch name until the table is written, so that a failure leaves neither.
    with ExitStack() as pending:
        if plot is not None:
            drawn = Paths(
                observations.series[-len(rows) :], observations.axis[-len(rows) :], [found[name] for name in paths]
            )
            pending.enter_context(panels(Path(plot), model.predictor, parsed, trained, quantiles, drawn, seed))
        if out is not None:
            levels = index_levels(parsed)
            write_table(filled.reset_index(levels) if levels else filled, Path(out), escape=escape)
    return parsed.source.restored(filled, same_rows=grid is None)


def _check_result(rows: pd.DataFrame, columns: list[str], out: str | PathLike[str] | None) -> None:
    check_size(len(rows), len(columns), "the result")
    if taken := [name for name in columns if name in rows.columns]:
        raise InputError(f"the table already has a column {taken[0]!r}; rename or remove it")
    if out is not None:
        check_table_format(Path(out), len(rows))
