"""`score`: a model beside its baselines, on series that it hasn't seen."""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from renyinp.api.fields.opening import Model, Question, any_model, refuse
from renyinp.api.fields.score import score_fields
from renyinp.atomic import check_output_file
from renyinp.errors import InputError, check_range, notify
from renyinp.evaluation.baselines import methods, methods_without_a_pool
from renyinp.evaluation.comparison import summary, try_methods
from renyinp.evaluation.importance import importances
from renyinp.fields.covariates import Covariates
from renyinp.fields.inputs import named_parts
from renyinp.fields.netcdf import Gridded
from renyinp.fitting.description import constant_outputs
from renyinp.fitting.scales import standardising
from renyinp.observations.frames import Table
from renyinp.observations.observations import Observations
from renyinp.observations.tables import Names
from renyinp.prediction.splits import SCORED_CONTEXT, hiding
from renyinp.prediction.warnings import warn_about
from renyinp.report.canvas import check_format
from renyinp.report.comparison import CONSTANT
from renyinp.report.scores import draw_comparison
from renyinp.spreadsheets.spelling import Spelling
from renyinp.trained import TrainedModel
from renyinp.trained.files import file_of
from renyinp.trained.tables import read_table_for

MAX_SCORED_CONTEXT = 100
MAX_SCORED_SERIES = 1000


def score(
    model: Model,
    table: Table | Gridded,
    *,
    task: Names | None = None,
    x: Names = (),
    y: Names = (),
    space: Names = (),
    time: str | None = None,
    covariates: Gridded | None = None,
    context: int = SCORED_CONTEXT,
    importance: bool = False,
    plot: str | PathLike[str] | None = None,
    keep_outliers: bool = False,
    seed: int = 0,
    device: str = "auto",
    encoding: str = "utf-8",
    decimal: str | None = None,
    dates: str | None = None,
) -> pd.DataFrame:
    """Hide points of each series, and score the model and its baselines on them.

    Each series is split ten times: seven times at random, and three times as a forecast. The result has a row for
    each `output` and `method`, with `crps`, `ll`, `rmse` and `coverage` (of the 90% interval), their standard
    errors such as `crps_se`, and the number of series as `tasks`. Counts and levels also get `log_loss`, and their
    `crps` again under its own name, `rps` or `brier`. Levels get a `calibration_error`.

    Fields are scored beside kriging, apart for the `places` that are "new places" and those that are "stations".

    - `model`: What `fit` returned, the path of a model, or "pretrained".
    - `table`: A frame or a path, as for `fit`, of series that the model hasn't seen.
    - `task`: For "pretrained", the column or columns that tell several series apart.
    - `x`: For "pretrained", the input column.
    - `y`: For "pretrained", the output columns.
    - `space`, `time`, `covariates`: For fields, as for `predict`.
    - `context`: Each split leaves from 1 to this many points known, up to 100.
    - `importance`: Whether to add a row for the model with each `input` shuffled, with the `increase` of its CRPS.
    - `plot`: A .png, .pdf or .svg file for the calibration, and the error by the number of known points.
    - `keep_outliers`: As for `predict`.
    - `seed`: The same seed hides the same points.
    - `device`: "auto", "cpu", "cuda" or "cuda:N".
    - `encoding`: That of a text file, such as "cp1252".
    - `decimal`: "." or ",", as for `predict`.
    - `dates`: "dmy", "mdy", "ymd" or "none", as for `predict`.
    """
    check_range("context", context, 1, MAX_SCORED_CONTEXT)
    if plot is not None:
        check_format(Path(plot))
        check_output_file(Path(plot), table, covariates, file_of(model))
    model = any_model(model, device)
    question = Question(
        model,
        table,
        named_parts(task, space, x, time, y),
        Spelling(encoding, decimal, dates),
        seed,
        keep_outliers=keep_outliers,
    )
    if question.is_about_fields():
        refuse("fields or experiments", context=context != SCORED_CONTEXT)
        return score_fields(question, Covariates(covariates), importance, None if plot is None else Path(plot))
    refuse("series", covariates=covariates)
    assert isinstance(model, TrainedModel)
    parsed = read_table_for(model, table, task, x, y, question.spelling)
    observations = model.screening(keep_outliers).screened(parsed.observations)
    predictor = model.predictor
    splits = hiding(observations, _series_to_score(model, observations, seed), seed, context)
    warn_about(predictor, observations)
    constant = constant_outputs(observations)

    if model.baseline is None:
        compared = methods_without_a_pool(
            predictor,
            standardising(observations.with_only_its_axis().x if predictor.forecasting else observations.x),
            standardising(observations.y),
            seed,
        )
    else:
        compared = methods(predictor, model.baseline, seed)
    tried, schema = try_methods(compared, predictor, observations, splits), observations.schema
    shuffled = importances(predictor, observations, splits, tried, seed) if importance else None
    if plot is not None:
        draw_comparison(Path(plot), tried, schema, shuffled)
    scores = pd.concat([summary(tried, schema.y, schema.output_kinds), shuffled], ignore_index=True)
    scores.attrs |= {CONSTANT: constant} if constant else {}
    return scores


def _series_to_score(model: TrainedModel, observations: Observations, seed: int) -> np.ndarray:
    series = observations.usable_series
    if not len(series):
        raise InputError("the table has no series with two or more known rows, so there is nothing to hide")
    if (seen := np.flatnonzero(np.isin(observations.digests(), model.seen))).size:
        notify(f"the model was fitted to {observations.listed(seen)}, so it will look too good")
    if len(series) <= MAX_SCORED_SERIES:
        return series
    notify(f"scoring {MAX_SCORED_SERIES:,} of the {len(series):,} series, at random")
    return np.random.default_rng(abs(seed)).choice(series, MAX_SCORED_SERIES, replace=False)
