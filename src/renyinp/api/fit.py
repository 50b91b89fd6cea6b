"""`fit`: from a table of related series to a model."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from renyinp.atomic import check_output_file
from renyinp.data.schema import UNNAMED_SERIES
from renyinp.data.table import TableData
from renyinp.data.units import Bounds
from renyinp.devices import choose_device
from renyinp.errors import InputError, unknown
from renyinp.fitting.ensemble import fit_ensemble, plan_fit
from renyinp.fitting.saving import fit_into, history_path, model_path
from renyinp.fitting.settings import Alpha, FitSettings, Settings
from renyinp.observations.frames import Table
from renyinp.observations.tables import Names, ParsedTable, as_names, named_columns, read_new_table
from renyinp.spreadsheets.spelling import Spelling
from renyinp.trained import TrainedModel, as_model
from renyinp.trained.files import file_of
from renyinp.trained.tables import names_agree, read_table_for
from renyinp.training.trainer import OnProgress

_ALIGNMENTS = ("start", "none")


def fit(
    table: Table,
    *,
    task: Names | None = None,
    x: Names = (),
    y: Names = (),
    out: str | PathLike[str] | None = None,
    categories: Names = (),
    bounds: Mapping[str, Bounds] | Bounds | None = None,
    align: str | None = None,
    start: TrainedModel | str | PathLike[str] | None = None,
    model: Settings | None = None,
    members: int | None = None,
    objective: Settings | Sequence[Settings] | None = None,
    alpha: Alpha | Sequence[Alpha] | None = None,
    particles: int | None = None,
    steps: int | None = None,
    training: Mapping[str, Any] | None = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    encoding: str = "utf-8",
    decimal: str | None = None,
    dates: str | None = None,
    on_progress: OnProgress | None = None,
) -> TrainedModel:
    """Learn from many related series, and return the model. Its `held_out` has its scores beside three baselines.

    The series are dealt into five folds, and each network holds one out. The held-out series choose when to stop,
    how wide the intervals are and, of several objectives or values of α, the best.

    - `table`: A pandas, polars or Arrow frame, or a CSV, Excel or Parquet file. It has a row for each observation.
    - `task`: The column that tells the series apart, or several that do so together.
    - `x`: The inputs: numbers, dates or categories. A series runs along the first that changes within it.
    - `y`: The outputs, which are numbers. A blank is a missing value.
    - `out`: Where to save the model. With it, a fit that was stopped resumes, and one that finished changes nothing.
    - `categories`: The inputs whose numbers are only labels. A column of text is a category without this.
    - `bounds`: For each named output, its least and greatest possible value, of which one may be None.
      A pair alone bounds every output.
    - `align`: "start" measures time from each series' first row, as for patients who enrol on different days.
    - `start`: An earlier fit to go on from, whose columns then need not be named. The command calls it `--from`.
    - `model`: The network's name or settings, as in a `Run`. The default is "gpnp".
    - `members`: How many networks are averaged, from 1 to 5. The default is 5 for "gpnp", and otherwise 1.
    - `objective`: Its name or settings, or several to choose among. The default is "renyi".
    - `alpha`: The objective's α, from 0 to 2 or "anneal", or several to choose among.
    - `particles`: The latent draws for each training task. The default is 4.
    - `steps`: How long to train. The default is 400, and 10 more for each series, up to 2,000.
    - `training`: Other training settings, as in a `Run`.
    - `seed`: The same seed gives the same model.
    - `device`: "auto", "cpu", "cuda" or "cuda:N".
    - `overwrite`: Whether to replace a model at `out` that came from other data or settings.
    - `encoding`: That of a text file, such as "cp1252".
    - `decimal`: "." or ",", for numbers such as 1.020 that could be either.
    - `dates`: "dmy", "mdy" or "ymd", for dates such as 03/04/24; or "none", so that 202012 stays a number.
    - `on_progress`: A function that is told each step's progress.
    """
    device = str(choose_device(device))
    if align not in (None, *_ALIGNMENTS):
        raise unknown("alignment", align, _ALIGNMENTS)
    path = None if out is None else model_path(out)
    if path is not None:
        for output in (path, history_path(path)):
            check_output_file(output, table, file_of(start))
    spelling, earlier = Spelling(encoding, decimal, dates), None if start is None else as_model(start, "cpu")
    if earlier is not None:
        parsed = _read_as_before(earlier, table, task, x, y, align, spelling)
    elif as_names(task) and as_names(x) and as_names(y):
        named = named_columns(task, x, y).replace(align=align or "none")
        parsed = read_new_table(table, named, spelling, as_names(categories))
    else:
        raise InputError("name the table's columns with --task, --x and --y")

    settings = FitSettings(bounds, earlier, model, members, objective, alpha, particles, steps, training or {}, seed)
    plan = plan_fit(parsed, settings)
    if path is None:
        return fit_ensemble(plan, device, on_progress)
    return fit_into(path, plan, overwrite, device, on_progress)


def _read_as_before(
    earlier: TrainedModel, table: Table, task: Names | None, x: Names, y: Names, align: str | None, spelling: Spelling
) -> ParsedTable:
    data = earlier.run.data
    if not isinstance(data, TableData) or earlier.baseline is None:
        raise InputError("a fit can go on only from a model that this version's fit made")
    if not names_agree(data, None if data.task == UNNAMED_SERIES else task, x, y):
        columns = f"series {', '.join(data.series_columns)}, inputs {', '.join(data.x)} and outputs {', '.join(data.y)}"
        raise InputError(f"the earlier model has {columns}; name the same, in that order")
    if align not in (None, data.align):
        raise InputError(f"the earlier model was fitted with --align {data.align}, and a fit that goes on keeps that")
    return read_table_for(earlier, table, task, spelling=spelling)
