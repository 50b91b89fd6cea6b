"""`fit`: from a table of related series to a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

from renyinp.api.fields.fit import JOB, fit_to_fields
from renyinp.api.fields.opening import refuse
from renyinp.atomic import check_output_file
from renyinp.data.schema import UNNAMED_SERIES
from renyinp.data.units import Bounds
from renyinp.devices import choose_device
from renyinp.errors import InputError, unknown
from renyinp.fields.covariates import Covariates
from renyinp.fields.inputs import named_parts, open_new
from renyinp.fields.model import FieldModel
from renyinp.fields.netcdf import Gridded, is_gridded
from renyinp.fitting.ensemble import fit_ensemble, plan_fit
from renyinp.fitting.horizons import has_long_series, plan_horizon, tune_pretrained
from renyinp.fitting.saving import fit_into, history_path, model_path, tune_into
from renyinp.fitting.settings import Alpha, FitSettings, Settings
from renyinp.observations.declarations import Declared
from renyinp.observations.frames import Table
from renyinp.observations.tables import Names, ParsedTable, as_names, named_columns, read_new_table
from renyinp.spreadsheets.spelling import Spelling
from renyinp.trained import TrainedModel, as_model
from renyinp.trained.files import file_of
from renyinp.trained.tables import names_agree, read_table_for
from renyinp.training.trainer import OnProgress

_ALIGNMENTS = ("start", "none")


def fit(
    table: Table | Gridded,
    *,
    task: Names | None = None,
    x: Names = (),
    y: Names = (),
    space: Names = (),
    time: str | None = None,
    covariates: Gridded | None = None,
    out: str | PathLike[str] | None = None,
    categories: Names = (),
    kinds: Mapping[str, str | Sequence[object]] | None = None,
    censored: str | Mapping[str, str] | None = None,
    exposure: str | None = None,
    bounds: Mapping[str, Bounds] | Bounds | None = None,
    align: str | None = None,
    horizon: int | None = None,
    start: TrainedModel | str | PathLike[str] | None = None,
    model: Settings | None = None,
    members: int | None = None,
    objective: Settings | Sequence[Settings] | None = None,
    alpha: Alpha | Sequence[Alpha] | None = None,
    particles: int | None = None,
    steps: int | None = None,
    training: Mapping[str, Any] | None = None,
    keep_outliers: bool = False,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    encoding: str = "utf-8",
    decimal: str | None = None,
    dates: str | None = None,
    on_progress: OnProgress | None = None,
) -> TrainedModel | FieldModel:
    """Learn from many related series, and return the model. Its `held_out` has its scores beside three baselines.

    The series are dealt into five folds, and each network holds one out. The held-out series choose when to stop,
    how wide the intervals are and, of several objectives or values of α, the best.

    With a `horizon`, from "pretrained", or on long series with a regular step, it tunes the shipped forecaster.
    The model's `backtest` then has that part's scores on the table's last windows.

    With `space`, a grid, or no `task`, it learns fields or a single experiment, and returns a `FieldModel`. That takes
    none of the settings from `censored` to `training` but `bounds` and `steps`, which is 400.

    - `table`: A pandas, polars or Arrow frame, or a CSV, Excel or Parquet file. It has a row for each observation.
      Or a DataArray, a Dataset or a NetCDF file, whose longitude, latitude and only variable need not be named.
    - `task`: The column that tells the series apart, or several that do so together.
    - `x`: The inputs: numbers, dates or categories. A series runs along the first that changes within it.
    - `y`: The outputs. A blank is a missing value, and a cell such as `<50` or `>750000` is censored.
    - `space`: The two coordinates of a field. A longitude and a latitude are known by their names.
    - `time`: In place of a `task`, a column of dates or numbers by which neighbouring fields inform each other.
    - `covariates`: A grid that has those of `x` that the table lacks, such as height.
    - `out`: Where to save the model. With it, a fit that was stopped resumes, and one that finished changes nothing.
    - `categories`: The inputs whose numbers are only labels. A column of text is a category without this.
    - `kinds`: For each named output: "real", "count", "binary", "ordinal" or "category", or a list of its grades
      from the lowest. Without it, 0 and 1 or two words are binary, other text is a category, and the rest is real.
    - `censored`: The column that flags values as limits: 1 where the truth is below, and 2 where it is above.
      With several outputs, a dict of such columns by output.
    - `exposure`: The column that multiplies the counts, such as the days at risk.
    - `bounds`: For each named output, its least and greatest possible value, of which one may be None.
      A pair alone bounds every output.
    - `align`: "start" measures time from each series' first row, as for patients who enrol on different days.
    - `horizon`: Learn to forecast this many steps. Unless the network's settings are given, nothing else is trained.
    - `start`: "pretrained", or an earlier fit, whose columns then need not be named. The command calls it `--from`.
    - `model`: The network's name or settings, as in a `Run`. The default is "gpnp".
    - `members`: How many networks are averaged, from 1 to 5. The default is 5 for "gpnp", and otherwise 1.
    - `objective`: Its name or settings, or several to choose among. The default is "renyi".
    - `alpha`: The objective's α, from 0 to 2 or "anneal", or several to choose among.
    - `particles`: The latent draws for each training task. The default is 4.
    - `steps`: How long to train. The default is 400, and 10 more for each series, up to 2,000.
      The forecaster's default is 600.
    - `training`: Other training settings, as in a `Run`.
    - `keep_outliers`: Whether to learn from codes such as −999, and from values that look like typos.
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
            check_output_file(output, table, covariates, file_of(start))
    spelling, is_alone = Spelling(encoding, decimal, dates), not as_names(task) and horizon is None and start is None
    if is_alone or as_names(space) or time is not None or is_gridded(table):
        refuse(JOB, censored=censored, exposure=exposure, align=align, horizon=horizon, **{"from": start})
        refuse(
            JOB, model=model, members=members, objective=objective, alpha=alpha, particles=particles, config=training
        )
        opened = open_new(table, named_parts(task, space, x, time, y), spelling, Covariates(covariates), categories)
        return fit_to_fields(
            opened,
            path,
            kinds=kinds or {},
            bounds=bounds,
            steps=steps,
            keep_outliers=keep_outliers,
            seed=seed,
            overwrite=overwrite,
            on_progress=on_progress,
        )
    refuse("a fit with no --space", covariates=covariates)
    earlier = None if start is None else as_model(start, "cpu")
    from_shipped = earlier is not None and earlier.columns is None and earlier.forecaster is not None
    declared = Declared({} if kinds is None else kinds, censored, exposure)
    if earlier is not None and not from_shipped:
        if declared != Declared():
            raise InputError("a fit that goes on from another keeps its kinds of output, its flags and its exposure")
        parsed = _read_as_before(earlier, table, task, x, y, align, spelling)
    elif as_names(x) and as_names(y):
        named = named_columns(task, x, y).replace(align=align or "none")
        parsed = read_new_table(
            table, named, spelling, as_names(categories), declared, horizon is not None or from_shipped
        )
    else:
        raise InputError("name the table's columns with --task, --x and --y")

    settings = FitSettings(
        bounds,
        earlier,
        model,
        members,
        objective,
        alpha,
        particles,
        steps,
        training or {},
        seed,
        horizon,
        keep_outliers,
    )
    are_plain = not parsed.observations.schema.output_kinds
    if settings.tunes_only_the_forecaster():
        tuning = plan_horizon(parsed, settings)
        return (
            tune_pretrained(tuning, device, on_progress)
            if path is None
            else tune_into(path, tuning, overwrite, device, on_progress)
        )
    plan = plan_fit(parsed, settings)
    if horizon is not None or (model is None and are_plain and has_long_series(parsed)):
        plan = replace(plan, horizon=plan_horizon(parsed, settings, beside_a_table_model=True))
    if path is None:
        return fit_ensemble(plan, device, on_progress)
    return fit_into(path, plan, overwrite, device, on_progress)


def _read_as_before(
    earlier: TrainedModel, table: Table, task: Names | None, x: Names, y: Names, align: str | None, spelling: Spelling
) -> ParsedTable:
    data = earlier.columns
    if data is None or (earlier.baseline is None and earlier.forecaster is None):
        raise InputError("a fit can go on only from pretrained, or from a model that this version's fit made")
    if not names_agree(data, None if data.task == UNNAMED_SERIES else task, x, y):
        columns = f"series {', '.join(data.series_columns)}, inputs {', '.join(data.x)} and outputs {', '.join(data.y)}"
        raise InputError(f"the earlier model has {columns}; name the same, in that order")
    if align not in (None, data.align):
        raise InputError(f"the earlier model was fitted with --align {data.align}, and a fit that goes on keeps that")
    parsed = read_table_for(earlier, table, task, spelling=spelling)
    if parsed.observations.sides is not None and not data.output_kinds:
        raise InputError("the earlier model was fitted to no censored value, so fit this table without --from")
    return parsed
