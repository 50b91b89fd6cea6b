"""`suggest`: what to measure next."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from renyinp.api.fields.opening import Model, Question, any_model, refuse
from renyinp.api.fields.suggest import Search, suggest_places
from renyinp.data.table import TableData
from renyinp.decisions.measurements import (
    FEW,
    GOALS,
    MAX_COUNT,
    NOTHING_TO_GAIN,
    PATHS,
    Choice,
    most_informative,
    most_promising,
)
from renyinp.errors import InputError, check_range, notify, unknown
from renyinp.fields.inputs import named_parts
from renyinp.fields.netcdf import Gridded
from renyinp.metrics.scores import INTERVAL
from renyinp.observations.candidates import as_candidates, candidates_in, read_candidates
from renyinp.observations.declarations import by_output
from renyinp.observations.frames import Table
from renyinp.observations.horizon import ends_of, horizon_rows
from renyinp.observations.new_rows import check_axis
from renyinp.observations.observations import Observations
from renyinp.observations.replicates import are_among
from renyinp.observations.results import check_free
from renyinp.observations.tables import Names
from renyinp.observations.timetable import Timetable
from renyinp.prediction.answers import Request
from renyinp.prediction.columns import level_statistics, result_columns
from renyinp.prediction.jobs import job_at
from renyinp.prediction.summaries import path_names, quantile_name
from renyinp.report.choice import shown_series
from renyinp.report.destinations import Destinations
from renyinp.report.panels import Drawing, Places, draw_panels
from renyinp.spreadsheets.spelling import Spelling
from renyinp.trained import TrainedModel
from renyinp.trained.files import file_of
from renyinp.trained.tables import read_table_for
from renyinp.training.loop import OnProgress, counting


def suggest(
    model: Model,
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
    space: Names = (),
    time: str | None = None,
    covariates: Gridded | None = None,
    mask: Table | Gridded | None = None,
    resolution: float | None = None,
    out: str | PathLike[str] | None = None,
    plot: str | PathLike[str] | None = None,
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
    - `task`, `x`, `y`, `space`, `time`, `covariates`: As for `predict`.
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
    files, model = (
        Destinations(out, plot, table, candidates, mask, covariates, file_of(model)),
        any_model(model, device),
    )
    question = Question(
        model,
        table,
        named_parts(task, space, x, time, y),
        spelling := Spelling(encoding, decimal, dates),
        seed,
        on_progress,
        keep_outliers,
    )
    if question.is_about_fields(looks_ahead=horizon is not None, asks_for_other_inputs=True):
        refuse("fields or experiments", horizon=horizon, series=series)
        search = Search(count, goal, candidates, mask, resolution, covariates)
        return suggest_places(question, search, partial(_outputs_for, goal, output), files)
    refuse("series; a map needs --space", mask=mask, resolution=resolution, covariates=covariates)
    assert isinstance(model, TrainedModel)
    parsed = read_table_for(model, table, task, x, y, spelling)
    ends = ends_of(parsed, None, spelling)
    parsed = replace(parsed, observations=model.screening(keep_outliers).screened(parsed.observations))
    observations, schema = parsed.observations, parsed.observations.schema
    outputs = _outputs_for(goal, output, schema.y)
    if plot is not None:
        check_axis(schema)
    if goal != "learn" and schema.outputs[outputs[0]].kind == "category":
        raise InputError(f"column {schema.y[outputs[0]]!r} is a category, which has no greatest or least level")
    trained = model.run.data if isinstance(model.run.data, TableData) else None
    if horizon is not None:
        ahead = horizon_rows(Timetable(observations, step, ends), horizon, model.details.varying_inputs)
        new, frame = as_candidates(parsed, ahead)
    elif candidates is None:
        new, frame = candidates_in(parsed, trained, model.details.varying_inputs)
    else:
        new, frame = read_candidates(
            candidates,
            parsed,
            replace(spelling, remembered=parsed.habits.over(model.details.habits)),
            model.details.varying_inputs,
        )
    job, columns = job_at(parsed, new), result_columns(schema, [*map(quantile_name, INTERVAL)], [])
    check_free(frame, ["rank", "gain", *columns])
    shown = None if plot is None else shown_series(job.names, series, len(schema.y), job.groups)

    counter = counting("suggest", on_progress)
    request = Request(level_statistics(schema), PATHS, seed=seed, on_progress=counter, coarse_paths=count <= FEW)
    found = job.answered(model.predictor, INTERVAL, request)
    paths, parts = np.stack([found.pop(name)[:, outputs] for name in path_names(PATHS)]), []
    for number, rows in enumerate(observations.by_series(np.arange(len(new.series)), new.series)):
        if len(rows):
            places, gains = _chosen(goal, paths[:, rows], new.x[rows], observations, number, outputs[0], count)
            parts.append(pd.DataFrame({"rank": np.arange(len(places)) + 1, "gain": gains}, rows[np.array(places, int)]))
    chosen = pd.concat(parts)
    if chosen.empty:
        raise InputError(NOTHING_TO_GAIN)
    if len(short := np.flatnonzero(np.bincount(new.series[chosen.index], minlength=len(job.names)) < count)):
        notify(
            f"there are fewer than {count} candidates that are new or worth repeating for {observations.listed(short)}"
        )
    if len(hopeless := new.series[chosen.index[(chosen["rank"] == 1) & (chosen.gain <= 0)]]):
        notify(f"no candidate is expected to gain anything in {observations.listed(hopeless)}")
    predicted = pd.DataFrame({name: column(found) for name, column in columns.items()})
    result = pd.concat([frame.loc[chosen.index], chosen, predicted.loc[chosen.index]], axis=1).reset_index(drop=True)

    def draw(path: Path, scratch: Path) -> None:
        assert shown is not None
        reach = Places(new.series, new.x[:, schema.along])
        drawing = Drawing.of_curves(model.predictor, parsed, shown, None, INTERVAL, seed, reach)
        draw_panels(path, scratch, drawing, shown, Places(*(part[chosen.index] for part in reach)))

    files.write(result, draw)
    return parsed.source.restored(result, same_rows=False)


def _outputs_for(goal: str, output: str | None, names: Sequence[str]) -> list[int]:
    named = by_output({} if output is None else {output: True}, names)
    outputs = [at for at, is_named in enumerate(named) if is_named or output is None]
    if goal != "learn" and len(outputs) > 1:
        raise InputError(f"--goal {goal} is about one output; give --output with one of {', '.join(names)}")
    return outputs


def _chosen(
    goal: str,
    paths: np.ndarray,
    candidates: np.ndarray,
    observations: Observations,
    series: int,
    output: int,
    count: int,
) -> Choice:
    if goal == "learn":
        return most_informative(paths, count)
    sign = 1 if goal == "max" else -1
    known = (observations.series == series) & ~np.isnan(observations.y[:, output])
    best = np.max(sign * observations.y[known, output], initial=-np.inf)
    return most_promising(sign * paths[..., 0], best, count, are_among(candidates, observations.x[known]))
