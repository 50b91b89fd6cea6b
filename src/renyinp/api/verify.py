"""`verify`: how saved forecasts fared against what then happened."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from renyinp.applied.forecasts.jobs.backtest import beside_the_baselines
from renyinp.applied.forecasts.jobs.forecast_scores import DECILES, Backtest, scored
from renyinp.applied.forecasts.jobs.naive import FOR_SERIES
from renyinp.applied.forecasts.jobs.windows import Window, likely_origins, windows_from
from renyinp.applied.inputs.observations.declarations import Declared, Kinds
from renyinp.applied.inputs.observations.frames import Table, open_frame
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.results import ORIGIN, forecasts_in_the_users_terms
from renyinp.applied.inputs.observations.row_groups import row_groups
from renyinp.applied.inputs.observations.screening import Screening
from renyinp.applied.inputs.observations.tables import (
    Names,
    ParsedTable,
    named_columns,
    read_known_table,
    read_new_table,
)
from renyinp.applied.inputs.observations.timetable import Timetable
from renyinp.applied.inputs.spreadsheets.cells import column_key, is_filled, tidy_text
from renyinp.applied.inputs.spreadsheets.spelling import Spelling
from renyinp.applied.jobs.summaries import Summaries, quantile_name
from renyinp.applied.refusals import refuse, subjects_of_kinds
from renyinp.errors import InputError, counted, notify


def verify(
    forecasts: Table,
    table: Table,
    *,
    x: Names,
    y: str,
    task: Names | None = None,
    kinds: Kinds | None = None,
    by: Names = (),
    keep_outliers: bool = False,
    encoding: str = "utf-8",
    decimal: str | None = None,
    dates: str | None = None,
) -> Backtest:
    """Score saved forecasts against what then happened, beside forecasts that need no model.

    The result is as for `backtest`. The quantile loss is over the nine deciles, or else the quantiles that there are.
    MASE is the error of the median or, without one, of the mean.

    - `forecasts`: A frame or a file that `predict` wrote. Its column `forecast_origin` or `origin` says when each
      forecast was made, and the baselines start there too. Without one, a note says which origins were assumed.
    - `table`: A frame or a path, with the series' past and what then happened.
    - `x`, `y`, `task`, `kinds`: The table's columns, as for `predict`, with one output.
    - `by`, `keep_outliers`, `encoding`, `decimal`, `dates`: As for `backtest`.
    """
    spelling = Spelling(encoding, decimal, dates)
    happened = read_new_table(table, named_columns(task, x, y), spelling, (), Declared(kinds or {}), True)
    observations = happened.observations
    refuse(subjects_of_kinds([observations.schema.outputs[0].kind]), {"verify": True})
    saved, levels = _read(forecasts, happened, replace(spelling, remembered=happened.habits))
    matched = _with_rows_and_windows(saved, observations)
    if not (windows := windows_from(observations, matched)):
        raise InputError("the baselines need six values of a series, on a regular step, up to a forecast's origin")
    if unscored := len(saved) - sum(len(window.leads) for window in windows):
        notify(f"left out {counted(unscored, 'forecast')}: each lacks a number, its actual value or enough history")
    if not set(DECILES) <= set(levels):
        notify(f"the loss is over only {counted(len(levels), 'quantile')}, so it can't be compared with a backtest's")
    statistics = matched.set_index(["window", "row"])[["mean", *map(quantile_name, levels)]]

    def look_up(screened: Observations, usable: Sequence[Window]) -> Summaries:
        keys = [(window.number, row) for window in usable for row in window.split.query]
        return {str(name): values.to_numpy()[:, None] for name, values in statistics.loc[keys].items()}

    screening = Screening(keep_outliers, by_series=True)
    compared = beside_the_baselines(look_up, observations, windows, screening, FOR_SERIES, levels)
    result = scored(compared, observations.names, row_groups(happened, by, spelling), levels)
    return replace(result, forecasts=forecasts_in_the_users_terms(happened, result.forecasts))


def _with_rows_and_windows(saved: pd.DataFrame, observations: Observations) -> pd.DataFrame:
    """The forecasts whose values are known, each with that `row`, an `origin`, and a `window` that counts back."""
    known = observations.known
    actual = pd.DataFrame({"series": observations.series[known], "time": observations.axis[known], "row": known})
    if actual.duplicated(["series", "time"]).any():
        Timetable(observations).check_regular()
    matched = actual.merge(saved[saved.drop(columns="origin").notna().all(axis=1)], on=["series", "time"])
    if matched.empty:
        raise InputError("the table has no value yet for any series and time that was forecast")
    if len(unsaid := matched[matched.origin.isna()]):
        matched.loc[unsaid.index, "origin"] = likely_origins(
            observations, unsaid.row.to_numpy(), unsaid["mean"].to_numpy()
        )
    matched["window"] = matched.groupby("series").origin.rank(method="dense", ascending=False).astype(int)
    return matched.drop_duplicates(["window", "row"])


def _read(forecasts: Table, happened: ParsedTable, spelling: Spelling) -> tuple[pd.DataFrame, list[float]]:
    """The forecasts and their quantile levels. A series that the table lacks is −1, and an unknown `origin` NaN."""
    schema = happened.observations.with_only_its_axis().schema
    (output,) = schema.y
    source = open_frame(forecasts, [*schema.series_columns, *schema.x, f"{output}_mean"], spelling.encoding)
    if source.has("predicted_rows"):
        raise InputError("these forecasts are totals; verify takes those of single steps")
    pattern = re.compile(re.escape(column_key(f"{output}_q")) + r"(0\.\d+)")
    levels = sorted(float(found[1]) for name in source.frame if (found := pattern.fullmatch(column_key(name))))
    if not levels:
        raise InputError(f"the forecasts need columns such as {output}_mean and {output}_q0.05, as predict writes them")
    statistics = ["mean", *map(quantile_name, levels)]
    # A table of flights has an `origin` of its own.
    origins = [name for name in (ORIGIN, "origin") if source.has(name) and not happened.source.has(name)][:1]
    times = [*schema.x, *origins]
    outputs = [f"{output}_{statistic}" for statistic in statistics]
    schema = schema.replace(x=times, kinds=schema.inputs * len(times), y=outputs, output_kinds=())
    try:
        for name in schema.column_names:
            source.column(name)
        parsed = read_known_table(forecasts, schema, spelling, range(len(times)))
    except InputError as error:
        raise InputError(f"in the forecasts, {error}") from None
    read = parsed.observations
    saved = pd.DataFrame(read.y, columns=statistics).assign(series=read.series, time=read.axis)
    saved["origin"] = read.x[:, 1] if origins else _last_given(parsed, output)
    if saved.duplicated(["series", "time", "origin"]).any():
        advice = f"if they are several series give --task, and if they have several origins add a column {ORIGIN}"
        raise InputError(f"the forecasts repeat a value of {schema.x[0]!r}; {advice}")
    if (is_past := saved.time <= saved.origin).any():
        notify(f"left out {counted(int(is_past.sum()), 'row')} up to the last known value, since they are no forecasts")
    numbers = pd.Index(happened.observations.names).get_indexer(pd.Index(read.names))
    if (numbers < 0).any():
        notify(f"the table lacks {read.listed(np.flatnonzero(numbers < 0))}")
    return saved.assign(series=numbers[read.series])[~is_past], levels


def _last_given(forecasts: ParsedTable, output: str) -> np.ndarray:
    """Where `predict` filled in a table's blanks, the time of each row's series' last value. Otherwise NaN."""
    read = forecasts.observations
    is_given = is_filled(tidy_text(forecasts.source.column(output))) if forecasts.source.has(output) else False
    times = np.where(is_given & ~np.all(is_given), read.axis, np.nan)
    return pd.Series(times).groupby(read.series).transform("max").to_numpy()
