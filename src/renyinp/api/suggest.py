"""`suggest`: what to measure next."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from renyinp.cases.case import Given, Search
from renyinp.cases.opening import AnyModel, open_case
from renyinp.errors import InputError, check_range, unknown
from renyinp.experts.interface import Draws
from renyinp.jobs.answers import Request
from renyinp.jobs.measurements import GOALS, MAX_COUNT
from renyinp.jobs.suggestions import Goal, suggestions
from renyinp.observations.declarations import Kinds, by_output
from renyinp.observations.frames import Table
from renyinp.observations.tables import Names
from renyinp.refusals import refuse, subjects_of_kinds
from renyinp.report.canvas import Plot
from renyinp.report.destinations import Destinations
from renyinp.spreadsheets.spelling import Spelling
from renyinp.surveys.netcdf import Gridded
from renyinp.surveys.opening import named_parts
from renyinp.trained.files import file_of
from renyinp.training.loop import OnProgress, counting


def suggest(
    model: AnyModel,
    table: Table | Gridded,
    *,
    count: int = 1,
    goal: str = "learn",
    output: str | None = None,
    candidates: Table | None = None,
    horizon: int | None = None,
    step: str | float | None = None,
    task: Names | None = None,
    x: Names = (),
    y: Names = (),
    kinds: Kinds | None = None,
    space: Names = (),
    time: str | None = None,
    covariates: Gridded | None = None,
    mask: Table | Gridded | None = None,
    resolution: float | None = None,
    out: str | PathLike[str] | None = None,
    plot: Plot = None,
    series: Names = (),
    keep_outliers: bool = False,
    seed: int = 0,
    device: str = "auto",
    encoding: str = "utf-8",
    decimal: str | None = None,
    dates: str | None = None,
    on_progress: OnProgress | None = None,
) -> pd.DataFrame | Any:
    """Choose the next measurements of each series, as a batch whose members don't repeat one another.

    The result has their inputs, their `rank` within the series, what `predict` says there, and the `gain` that each
    adds to those before it: the share of the error that it removes, or the expected improvement on the best value.

    For fields it places new sensors, one batch for them all, and a `gain` is a share of the map's variance.

    - `model`: What `fit` returned, the path of a model, or "pretrained".
    - `table`: A frame or a path, with what has been measured so far.
    - `count`: How many to choose for each series, up to 50.
    - `goal`: "learn" leaves the least error at all the candidates. "max" and "min" look for the best value.
    - `output`: The one that the goal is about. "learn" is about all of them unless this is given.
    - `candidates`: A frame or a path with the inputs to choose among, for every series or for those that it names.
      The default is the table's blank rows or, if it has none, 50 evenly spaced places.
    - `horizon`, `step`: Or choose among the next steps of each series, as `predict` would make them.
    - `task`, `x`, `y`, `kinds`, `space`, `time`, `covariates`: As for `predict`.
    - `mask`: For fields, a grid that is true or not 0 in the region to map, or a table of its places.
      Sensors may go anywhere in it, unless there are `candidates`.
    - `resolution`: Or the size of the cells of a box around the stations.
    - `out`: A .csv, .tsv, .xlsx or .parquet file to write the result to.
    - `plot`, `series`, `keep_outliers`, `seed`, `device`: As for `predict`.
    - `encoding`, `decimal`, `dates`, `on_progress`: The same.
    """
    check_range("count", count, 1, MAX_COUNT)
    if goal not in GOALS:
        raise unknown("goal", goal, GOALS)
    if (horizon is not None and candidates is not None) or (horizon is None and step is not None):
        raise InputError("give either --candidates or --horizon, and --step only with --horizon")
    if mask is not None and resolution is not None:
        raise InputError("give either --mask or --resolution, not both")
    files = Destinations(out, plot, table, candidates, mask, covariates, file_of(model))
    columns = named_parts(task, space, x, time, y)
    given = Given(
        table,
        columns,
        Spelling(encoding, decimal, dates),
        kinds,
        keep_outliers,
        seed,
        on_progress,
        covariates,
        None,
        mask,
        resolution,
    )
    options = {"suggest": True, "suggest --horizon": horizon, "suggest --series": series, "--mask": mask}
    case = open_case(model, device, given, options)
    schema = case.unscreened.schema
    outputs = _outputs_for(goal, output, schema.y)
    refuse(subjects_of_kinds([schema.outputs[outputs[0]].kind]), {f"--goal {goal}": True})

    offer = case.offer(Search(candidates, horizon, step))
    offered = np.array([split.series for split in offer.splits])
    shown = case.shown(series, offered) if plot and case.runs_along_an_axis else offered
    request = Request({}, Draws(seed=seed), on_progress=counting("suggest", on_progress))
    chosen = suggestions(case.panel, offer, Goal(goal, outputs, count), request)
    result = chosen.reset_index(drop=True)
    files.write(result, lambda sheet: case.draw_suggestions(sheet, shown, offer, chosen.index.to_numpy()))
    return case.restored(result)


def _outputs_for(goal: str, output: str | None, names: Sequence[str]) -> list[int]:
    named = by_output({} if output is None else {output: True}, names)
    outputs = [at for at, is_named in enumerate(named) if is_named or output is None]
    if goal != "learn" and len(outputs) > 1:
        raise InputError(f"--goal {goal} is about one output; give --output with one of {', '.join(names)}")
    return outputs
