"""`predict`: from a table with blanks to a table, a file and a picture."""

from collections.abc import Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path

import pandas as pd

from renyinp.atomic import refuse_to_overwrite
from renyinp.checkpoint import TrainedModel, opened
from renyinp.checkpoint.model import model_file
from renyinp.data.table import TableData
from renyinp.report.canvas import check_format
from renyinp.report.panels import panels
from renyinp.tabular.grids import grid_of
from renyinp.tabular.opening import check_context, read_for, voice_doubts
from renyinp.tabular.parsing import Names, Spelling, Table, as_list
from renyinp.tabular.predicting import checked_levels, predicted
from renyinp.tabular.writing import check_output, has_typed_cells, with_plain_numbers, write_table


def predict(
    model: TrainedModel | str | PathLike[str],
    table: Table,
    *,
    task: str | None = None,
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
) -> pd.DataFrame:
    """Predict every row of a table. Within each task, the rows that have an output are the context.

    The result is the table, with its index, plus `{y}_mean`, `{y}_std`, a column such as `{y}_q0.05` for
    each quantile, and `{y}_sample1` onwards for `samples` coherent paths. With `grid`, it has that many evenly
    spaced rows for each task in place of the table's. `out` also writes it to a file, and `plot` draws it.
    A fitted model knows its columns. The model "pretrained" needs `x` and `y`, and `task` for several series.
    """
    levels, source = checked_levels(quantiles), model if isinstance(model, TrainedModel) else model_file(model)
    for path, check in ((out, check_output), (plot, check_format)):
        if path is not None:
            refuse_to_overwrite(Path(path), table, source)
            check(Path(path))
    model = opened(model, device)
    data, series = (
        model.run.data,
        read_for(model, table, task, as_list(x), as_list(y), Spelling(encoding, decimal, dates)),
    )
    trained = data if isinstance(data, TableData) and grid is not None else None
    asked = series if grid is None else grid_of(series, grid, trained)
    if out is not None:
        check_output(Path(out), len(asked.x))
    check_context(series, model)
    voice_doubts(series, model)

    added = predicted(model, series, asked, levels, samples, particles, seed)
    if grid is None and not isinstance(table, pd.DataFrame):
        filled = pd.concat(
            [with_plain_numbers(series, out is not None and has_typed_cells(Path(out))), added], axis=1
        ).reset_index(drop=True)
    else:
        filled = pd.concat([asked.frame, added], axis=1)
    # The picture keeps its scratch name until the table is written, so that a failure leaves neither.
    with ExitStack() as pending:
        if plot is not None:
            pending.enter_context(panels(Path(plot), model, series, trained, levels, asked, added, seed))
        if out is not None:
            write_table(filled, Path(out), series.columns[0], escape=escape)
    return filled
