"""`backtest`: how well a model would have forecast a table's own recent past."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from renyinp.errors import InputError
from renyinp.evaluation.backtest import Backtest, scored
from renyinp.fitting.backtesting import honest_forecasts
from renyinp.observations.frames import Table
from renyinp.observations.new_rows import NewRows
from renyinp.observations.results import frame_of, index_levels
from renyinp.observations.screening import blanked
from renyinp.observations.tables import Names, ParsedTable
from renyinp.observations.timetable import Timetable
from renyinp.prediction.answers import Request
from renyinp.prediction.windows import rolling_windows
from renyinp.report.choice import shown_series
from renyinp.report.destinations import Destinations
from renyinp.report.forecasts import draw_backtest
from renyinp.spreadsheets.spelling import Spelling
from renyinp.trained import TrainedModel, as_model
from renyinp.trained.files import file_of
from renyinp.trained.tables import read_table_for
from renyinp.training.cluster import Cluster
from renyinp.training.loop import OnProgress, counting

_PANELS = 9


def backtest(
    model: TrainedModel | str | PathLike[str],
    table: Table,
    *,
    horizon: int,
    windows: int = 3,
    task: Names | None = None,
    x: Names = (),
    y: Names = (),
    out: str | PathLike[str] | None = None,
    plot: str | PathLike[str] | None = None,
    series: Names = (),
    keep_outliers: bool = False,
    seed: int = 0,
    device: str = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    dates: str | None = None,
    on_progress: OnProgress | None = None,
) -> Backtest:
    """Forecast the table's last windows, each from the rows before it, beside seasonal naive and a drift.

    The result has the data frames `scores`, `by_lead` and `by_series`, with `quantile_loss`, `mase`, `coverage_80`
    and `coverage_90`, and the model's `forecasts`. A model that was fitted to those windows is fitted again without
    them, or refused.

    - `model`: What `fit` returned, the path of a model, or "pretrained".
    - `table`: A frame or a path, as for `fit`.
    - `horizon`: How many steps each window has.
    - `windows`: How many there are. They lie end to end, up to the table's last known value.
    - `task`, `x`, `y`: For "pretrained", the columns, as for `predict`.
    - `out`: A .csv, .tsv, .xlsx or .parquet file for `forecasts`.
    - `plot`: A .png, .pdf or .svg file for the scores by lead, and the forecasts of some series.
    - `series`: The names of the series to draw.
    - `keep_outliers`: As for `predict`. Without it, no forecast is scored against such a value.
    - `seed`, `device`, `workers`, `scheduler`, `encoding`, `decimal`, `dates`, `on_progress`: As for `predict`.
    """
    files = Destinations(out, plot, table, file_of(model))
    request = Request({}, seed=seed, map=Cluster(workers, scheduler).map, on_progress=counting("backtest", on_progress))
    model = as_model(model, device)
    parsed = read_table_for(model, table, task, x, y, Spelling(encoding, decimal, dates))
    if parsed.observations.sides is not None or any(output.levels for output in parsed.observations.schema.outputs):
        raise InputError("a backtest needs exact numbers or counts; for levels and censored values, use score")
    observations, hidden = parsed.observations, rolling_windows(Timetable(parsed.observations), horizon, windows)
    if plot is not None:
        tested = np.unique([window.split.series for window in hidden])
        shown = shown_series(observations.names, series, observations.y.shape[1], tested, _PANELS)

    screening = model.screening(keep_outliers)
    forecasts = honest_forecasts(model, observations, hidden, screening, request, on_progress)
    found = scored(forecasts, observations.names)
    result = replace(found, forecasts=_in_the_users_terms(parsed, found.forecasts))

    def draw(path: Path, scratch: Path) -> None:
        screened = replace(parsed, observations=blanked(observations, screening.typos(observations)))
        draw_backtest(path, scratch, screened, shown, found)

    files.write(result.forecasts, draw)
    return result


def _in_the_users_terms(table: ParsedTable, forecasts: pd.DataFrame) -> pd.DataFrame:
    rows, observations = forecasts.row.to_numpy(), table.observations
    inputs = frame_of(table, NewRows(observations.series[rows], observations.x[rows], rows))
    inputs, own = inputs.reset_index(drop=not index_levels(table)), forecasts.drop(columns=["series", "row"])
    # A user's own column may be called `window` too.
    inputs = inputs.rename(columns={name: f"{name} (given)" for name in own})
    return pd.concat([inputs, own.reset_index(drop=True)], axis=1)
