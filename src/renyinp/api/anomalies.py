"""`anomalies`: the values and the series of a table that its model finds least probable."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from renyinp.api.fields.anomalies import FieldJudge
from renyinp.api.fields.opening import Model, Question, any_model, refuse
from renyinp.decisions.anomalies import Judge, Tails
from renyinp.errors import InputError, counted, notify
from renyinp.fields.covariates import Covariates
from renyinp.fields.inputs import named_parts
from renyinp.fields.netcdf import Gridded
from renyinp.observations.frames import Table
from renyinp.observations.levels import as_given
from renyinp.observations.observations import Observations
from renyinp.observations.results import check_free, index_levels, own_rows
from renyinp.observations.tables import Names, ParsedTable
from renyinp.prediction.warnings import warn_of_inputs
from renyinp.report.anomalies import READ_COLUMNS
from renyinp.report.choice import shown_series
from renyinp.report.decisions import draw_anomalies
from renyinp.report.destinations import Destinations
from renyinp.spreadsheets.spelling import Spelling
from renyinp.trained import TrainedModel
from renyinp.trained.files import file_of
from renyinp.trained.tables import read_table_for
from renyinp.training.loop import OnProgress, counting

_PANELS = 12


@dataclass(frozen=True)
class Anomalies:
    rows: pd.DataFrame
    """The table's rows, the least probable first, with `{y}_expected`, `tail_probability` and that of their series."""
    series: pd.DataFrame
    """A row for each series, the least probable first, with its `tail_probability` and its number of `rows`."""


def anomalies(
    model: Model,
    table: Table,
    *,
    task: Names | None = None,
    x: Names = (),
    y: Names = (),
    space: Names = (),
    time: str | None = None,
    covariates: Gridded | None = None,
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
) -> Anomalies:
    """Rank a table's rows, and its series, by how improbable they are.

    Each known value is predicted without itself, and without any value nearby that is clearly wrong. Its tail
    probability is the chance of one as far out, on either side. So among 1,000 sound rows, about one is below 0.001.
    The result has the pandas frames `rows` and `series`. A file's rows are indexed by their `line`.

    - `model`: What `fit` returned, the path of a model, or "pretrained".
    - `table`: A frame or a path, as for `fit`. It may be the table that the model was fitted to.
    - `task`, `x`, `y`, `space`, `time`, `covariates`: As for `predict`.
    - `out`: A .csv, .tsv, .xlsx or .parquet file for `rows`.
    - `plot`: A .png, .pdf or .svg file for the least probable series.
    - `series`: The names of other series to draw.
    - `keep_outliers`: Whether codes and likely typos help to predict the others at first. They are ranked either way.
    - `seed`, `device`, `encoding`, `decimal`, `dates`, `on_progress`: As for `predict`.
    """
    files, model = Destinations(out, plot, table, covariates, file_of(model)), any_model(model, device)
    question = Question(
        model,
        table,
        named_parts(task, space, x, time, y),
        Spelling(encoding, decimal, dates),
        seed,
        on_progress,
        keep_outliers,
    )
    of_fields = FieldJudge(question, Covariates(covariates)) if question.is_about_fields() else None
    if of_fields is None:
        refuse("series", covariates=covariates)
        assert isinstance(model, TrainedModel)
        parsed = read_table_for(model, table, task, x, y, question.spelling)
    else:
        parsed = of_fields.parsed
    observations, given = parsed.observations, own_rows(parsed, files.typed_cells)
    if not len(observations.known):
        raise InputError("the table has no known value to judge")
    check_free(given, ["tail_probability", *(f"{name}_expected" for name in observations.schema.y)])
    named = shown_series(observations.names, series, observations.y.shape[1]) if series and not of_fields else None
    if of_fields:
        tails, of_series = of_fields.tails()
    else:
        assert isinstance(model, TrainedModel)
        warn_of_inputs(model.predictor, observations)
        judge = Judge(model.predictor, observations, seed, counting("anomalies", on_progress))
        of_series = judge.series(tails := judge.rows(model.screening(keep_outliers).typos(observations)))
    if len(unjudged := observations.known[np.isnan(tails.of_rows[observations.known])]):
        where = f"{counted(len(unjudged), 'row')} of {observations.listed(observations.series[unjudged])}"
        notify(f"this model needs two other values of a series to judge one, so it leaves out {where}")
    rows = given.set_axis(observations.labels).assign(**_row_columns(observations, tails, of_series))
    ranked = np.argsort(of_series, kind="stable")
    result = Anomalies(
        rows.iloc[np.argsort(tails.of_rows, kind="stable")],
        _by_series(parsed, of_series).iloc[ranked].reset_index(drop=True),
    )

    read = [parsed.source.column(name).name for name in observations.schema.column_names]
    result.rows.attrs[READ_COLUMNS] = [name for name in read if name in given] + list(rows.columns[given.shape[1] : -1])

    def draw(path: Path, scratch: Path) -> None:
        if of_fields:
            return of_fields.draw(path, scratch, tails, series)
        worst = ranked[: max(1, _PANELS // observations.y.shape[1])]
        if named is None and len(worst) < len(ranked):
            notify(f"the plot shows the least probable {len(worst)} of {len(ranked):,} series; --series picks others")
        return draw_anomalies(path, scratch, parsed, worst if named is None else named, tails)

    levels = (
        ["line"] if parsed.source.is_file and rows.index.name == "line" and "line" not in rows else index_levels(parsed)
    )
    files.write(result.rows.reset_index(levels) if levels else result.rows, draw)
    return result


def _row_columns(observations: Observations, tails: Tails, of_series: np.ndarray) -> dict:
    schema, columns = observations.schema, {}
    for at, (name, output) in enumerate(zip(schema.y, schema.outputs, strict=True)):
        columns[f"{name}_expected"] = as_given(tails.expected[:, at], output, by_name=True)
        if len(schema.y) > 1:
            columns[f"{name}_tail_probability"] = np.exp(tails.log_probabilities[:, at])
    of_rows = np.exp(tails.of_rows)
    return columns | {"tail_probability": of_rows, "series_tail_probability": np.exp(of_series)[observations.series]}


def _by_series(table: ParsedTable, of_series: np.ndarray) -> pd.DataFrame:
    observations = table.observations
    firsts = np.unique(observations.series, return_index=True)[1]
    names = [
        table.source.column(name).iloc[firsts].reset_index(drop=True) for name in observations.schema.series_columns
    ]
    return pd.concat(
        [*names, pd.DataFrame({"rows": observations.known_counts, "tail_probability": np.exp(of_series)})], axis=1
    )
