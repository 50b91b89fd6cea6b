"""`fit`: from a table or a grid to a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

from renyinp.api.opening import file_of
from renyinp.applied import refusals
from renyinp.applied.experiments.fit import aim_of_a_fit, held_out_regrets
from renyinp.applied.experiments.jobs.aims import Goals
from renyinp.applied.fit import Job, Naming, choose_job, fit_to_fields, fit_to_series
from renyinp.applied.fitting.settings import Alpha, FitSettings, Settings
from renyinp.applied.inputs.grids.covariates import Covariates
from renyinp.applied.inputs.grids.netcdf import Gridded, is_gridded
from renyinp.applied.inputs.grids.opening import named_parts, open_new
from renyinp.applied.inputs.observations.declarations import Declared, Kinds
from renyinp.applied.inputs.observations.frames import Table
from renyinp.applied.inputs.observations.tables import Names
from renyinp.applied.inputs.observations.timetable import with_holidays
from renyinp.applied.inputs.spreadsheets.spelling import Spelling
from renyinp.applied.models import TrainedModel, as_model
from renyinp.applied.models.fields import FieldModel
from renyinp.applied.saved_fit import Destination, history_path, model_path
from renyinp.errors import unknown
from renyinp.method.streams import in_default_modes
from renyinp.training.atomic import check_output_file
from renyinp.training.data.units import Bounds
from renyinp.training.devices import choose_device
from renyinp.training.trainer import OnProgress

_ALIGNMENTS = ("start", "none")


@in_default_modes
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
    kinds: Kinds | None = None,
    censored: str | Mapping[str, str] | None = None,
    exposure: str | None = None,
    bounds: Mapping[str, Bounds] | Bounds | None = None,
    align: str | None = None,
    horizon: int | None = None,
    goal: Goals | None = None,
    holidays: str | None = None,
    sold_out: str | None = None,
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

    The series are split into five folds, and each network holds one out. The held-out series choose when to stop,
    how wide the intervals are and, of several objectives or values of α, the best.
    Networks that lose to the pooled GP there give way to it, unless you give any setting from `model` to `training`
    other than `steps`. The model's `summary()` says if they did.

    With a `horizon`, from "pretrained", or on long series with a regular step, it learns to forecast:
    a neural process learns from all the series, and is blended with the filters.
    The model's `backtest` then has that part's scores on the table's last windows.

    With `space`, a grid, or no `task`, it learns fields or a single experiment, and returns a `FieldModel`. Such a fit
    takes none of the settings from `exposure` to `training` but `bounds` and `steps`, which is 400.

    - `table`: A pandas, polars or Arrow frame, or a CSV, Excel or Parquet file. It has a row for each observation.
      Or a DataArray, a Dataset or a NetCDF file, whose longitude, latitude and only variable need not be named.
    - `task`: The column that tells the series apart, or several that do so together.
    - `x`: The inputs: numbers, dates or categories. A series runs along the first that changes within it.
    - `y`: The outputs. A blank is a missing value, and a cell such as `<50` or `>750000` is censored.
    - `space`: The two coordinates of a field. A longitude and a latitude are known by their names.
    - `time`: In place of a `task`, a column of dates or numbers by which neighbouring fields inform each other.
    - `covariates`: A grid with the inputs of `x` that the table lacks, such as height.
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
    - `goal`: For campaigns of experiments: "max" or "min" or, of several outputs, a dict such as {"yield": "max"}.
      The model's `regrets` then say how soon it finds the best run of held-out campaigns, beside two simple rules.
    - `holidays`: With `horizon`, as for `predict`. The model remembers it.
    - `sold_out`: As for `predict`. The model remembers it.
    - `start`: "pretrained", or an earlier fit, whose columns then need not be named. The command calls it `--from`.
    - `model`: The network's name or settings, as in a `Run`. The default is "lgp-table".
    - `members`: How many networks are averaged, from 1 to 5. The default is 5 for "lgp-table" and "gpnp", and else 1.
    - `objective`: Its name or settings, or several to choose among. The default is "renyi-marginal".
    - `alpha`: The objective's α, from 0 to 2 or "anneal", or several to choose among.
    - `particles`: The latent draws for each training task. The default is 4, or 8 for campaigns.
    - `steps`: How long to train. The default is 40, and 4 more for each series, up to 600.
      With `horizon`, the default is 600.
    - `training`: Other training settings, as in a `Run`.
    - `keep_outliers`: Whether to learn from codes such as −999, and from values that look like typos.
    - `seed`: The same seed gives the same model.
    - `device`: "auto", "cpu", "cuda" or "cuda:N". Fields have small matrices, so for them "auto" is the CPU.
    - `overwrite`: Whether to replace a model at `out` that came from other data or settings.
    - `encoding`: The encoding of a text file, such as "cp1252".
    - `decimal`: "." or ",", for numbers such as 1.020 that could be either.
    - `dates`: "dmy", "mdy" or "ymd", for dates such as 03/04/24; or "none", so that 202012 stays a number.
    - `on_progress`: A function that is called with each stage's progress, as for `train`.
    """
    choose_device(device)
    if align not in (None, *_ALIGNMENTS):
        raise unknown("alignment", align, _ALIGNMENTS)
    path = None if out is None else model_path(out)
    for output in () if path is None else (path, history_path(path)):
        check_output_file(output, table, covariates, file_of(start))

    may_forecast = horizon is not None or start is not None
    job = choose_job(table, task, space, time, may_forecast)
    subjects = [refusals.FIT_TO_SERIES if job is Job.SERIES else refusals.FIT_TO_FIELDS]
    if not may_forecast:
        subjects.append(refusals.NO_FORECASTER)
    if is_gridded(table):
        subjects.append(refusals.GRID)
    of_columns = {"--covariates": covariates, "--category": categories, "--censored": censored, "--exposure": exposure}
    of_series = {"--align": align, "--horizon": horizon, "--holidays": holidays, "--sold-out": sold_out, "--goal": goal}
    of_networks = {"--from": start, "--model": model, "--members": members}
    of_training = {"--objective": objective, "--alpha": alpha, "--particles": particles, "--config": training}
    refusals.refuse(subjects, of_columns | of_series | of_networks | of_training)

    settings = FitSettings(
        bounds=bounds,
        earlier=None if start is None else as_model(start, "cpu"),
        model=model,
        members=members,
        objective=objective,
        alpha=alpha,
        particles=particles,
        steps=steps,
        training=training or {},
        seed=seed,
        horizon=horizon,
        keep_outliers=keep_outliers,
        has_a_goal=goal is not None,
    )
    declared = Declared({} if kinds is None else kinds, censored, exposure, sold_out)
    spelling = Spelling(encoding, decimal, dates)
    destination = Destination(path, overwrite, device, on_progress)
    if job in (Job.FIELDS, Job.ONE_FUNCTION):
        columns = named_parts(task, space, x, time, y)
        opened = open_new(table, columns, spelling, Covariates(covariates), declared, categories)
        return fit_to_fields(opened, settings, destination)
    naming = Naming(task, x, y, categories, align, declared)
    parsed = naming.read(table, spelling, settings)
    aim = None if goal is None else aim_of_a_fit(goal, parsed.observations, settings)
    parsed = replace(parsed, observations=with_holidays(parsed.observations, holidays))
    fitted = fit_to_series(parsed, settings, destination)
    if aim is None:
        return fitted
    return replace(fitted, regrets=held_out_regrets(fitted, parsed.observations, aim, settings))
